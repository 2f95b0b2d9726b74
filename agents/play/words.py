"""What is said to the person: turns, moves to make, refusals, chances and results."""

import re
from collections.abc import Iterator, Sequence

from fool_env import IllegalAction, InputError, Rules, View
from fool_env.display import counted
from fool_env.drawing.text import ShowCard
from fool_env.table import Table
from fool_env.turns import Turn


def _span(rules: Rules) -> float:
    """From the loser's return to the winner's."""
    return rules.players / (rules.players - 1)


def winning_chance(value: float, rules: Rules) -> float:
    """From 0 to 1, for the usual game: one with a single fool, or a single first player out.

    With two players a draw counts as half a win.
    """
    losers_return = -1 if rules.goal == "last_fool" else -1 / (rules.players - 1)
    return min(1.0, max(0.0, (value - losers_return) / _span(rules)))


def points_lost(loss: float, rules: Rules) -> str:
    """A loss of expected return, in percentage points."""
    return f"{min(100, round(100 * loss / _span(rules)))} points of winning chance"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def defence(lead: Sequence[str], actions: Sequence[str], show: ShowCard, take: str) -> str:
    """Answers to led cards in words. `take` is that verb in the tense wanted."""
    answers = list(zip(lead, actions, strict=False))
    beaten = [f"{show(led)} with {show(card)}" for led, card in answers if card != "pass"]
    taken = [show(led) for led, card in answers if card == "pass"]
    parts = []
    if beaten:
        parts.append(f"beat {_listed(beaten)}")
    if taken:
        parts.append(f"{take} {' '.join(taken)}")
    return ", and ".join(parts)


def deed(turn: Turn, show: ShowCard) -> str:
    """What the mover did, such as "led 6S 6H 9D"."""
    before, cards = turn.before, [show(card) for card in turn.actions if card != "pass"]
    if before.phase == "ring":
        drew = f"drew {show(str(before.drawn))}"
        return f"{drew} and captured {cards[0]}" if cards else f"{drew}, which joined the ring"
    if before.phase == "lead":
        return f"led {' '.join(cards)}"
    return defence(before.lead, turn.actions, show, take="took")


def _swept(turn: Turn, show: ShowCard) -> tuple[str, int]:
    """The words for a sweep, and how many cards the turn brought to the hand."""
    before = turn.before
    table = [*before.ring, str(before.centre), str(before.drawn)]
    captured = [] if turn.actions == ("pass",) else [turn.actions[0], before.drawn]
    rest = " ".join(show(card) for card in table if card not in captured)
    cause = "" if turn.actions[0] in before.sweeping else ", having drawn the last card"
    return f"swept the table{cause}: {rest or 'nothing else was left'}", len(table)


def tell(turn: Turn, names: Sequence[str], show: ShowCard) -> Iterator[str]:
    """A line for the turn, and one for each thing that came of it."""
    before, after, mover = turn.before, turn.after, names[turn.seat]
    yield f"{mover} {deed(turn, show)}."
    if before.phase == "lead" or after.phase in ("ring", "defence"):
        return
    sizes = list(before.hand_sizes)  # As they would be without a refill.
    if before.phase == "ring":
        words, gained = _swept(turn, show)
        sizes[turn.seat] += gained
        yield f"{mover} {words}."
    else:
        sizes[turn.seat] += sum(1 if card == "pass" else -1 for card in turn.actions)
    for seat, size in enumerate(after.hand_sizes):
        if size > sizes[seat]:
            yield f"{names[seat]} drew {counted(size - sizes[seat], 'card')} from the stock."
        elif not size and (before.phase == "ring" or seat in (before.attacker, before.defender)):
            yield f"{names[seat]} went out, with no cards."
    if before.phase == "ring" and after.attacker is not None:
        trump = show(str(after.lowest_trump))
        yield f"{names[after.attacker]} showed the lowest trump, {trump}, to attack first."


_CARD = re.compile(r"(?<![\w'])[2-9TJQKA][SHDC](?![\w'])")


def dressed(text: str, show: ShowCard) -> str:
    """Show every card that a text of ours names. What is quoted stays as it was typed."""
    return _CARD.sub(lambda match: show(match[0]), text)


def move(table: Table, actions: Sequence[str], show: ShowCard) -> str:
    """The steps from here within one turn, such as "beat 7♠ with A♦, and take 6♥"."""
    cards = " ".join(show(card) for card in actions if card != "pass")
    if table.phase == "ring":
        drawn = show(str(table.drawn))
        return f"capture {cards} with {drawn}" if cards else f"add {drawn} to the ring"
    if table.phase == "lead":
        if not cards:
            return "close the lead"
        return f"add {cards} to the lead" if table.lead else f"lead {cards}"
    return defence(table.lead[len(table.answers) :], actions, show, take="take")


def leads(table: Table) -> str:
    """The leads for which both hands of this bout are large enough."""
    room = min(table.hand_sizes[seat or 0] for seat in (table.attacker, table.defender))
    shapes = ["one card", "a pair and a card", "two pairs and a card"][: (room + 1) // 2]
    return f"Lead {', or '.join(shapes)}."


def refusal(error: InputError) -> str:
    """Why the person's entry or click was refused. The cards in it have their standard names."""
    if not isinstance(error, IllegalAction) or error.reason is None:
        return str(error)
    if error.action == "pass":
        return error.reason
    reason = "you do not hold it" if error.kind == "not_held" else error.reason
    return f"you cannot play {error.action}: {reason}"


def with_full_stop(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def outcome(view: View) -> str:
    """How a finished game ended for this seat."""
    yours = view.returns[view.seat]
    if yours < 0:
        return "You lost."
    if yours > 0:
        return "You won!"
    return "Nobody lost."
