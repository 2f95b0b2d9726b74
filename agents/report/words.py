"""What a person reads: names, turns, moves, refusals, chances, results and the rules in brief."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from fool_env import IllegalAction, InputError, Rules, View
from fool_env.cards import card_label
from fool_env.display import counted
from fool_env.drawing.snapshot import YOU as YOU
from fool_env.drawing.text import ShowCard
from fool_env.table import Table
from fool_env.turns import Turn

_MAX_NAME = 24
_CARD = re.compile(r"(?<![\w'])[2-9TJQKA][SHDC](?![\w'])")
_SWEEPS = {
    "centre": "captures the centre card",
    "added": "captures a card that joined the ring after the deal",
    "count": "makes the ninth capture of the game",
}


def printable(text: str) -> str:
    """Text without control characters, by which a file could send commands to the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def short_names(players: Sequence[str]) -> list[str]:
    """Names that fit a line and tell the seats apart."""
    names = [printable(name).strip() or "Seat" for name in players]
    names = [name if len(name) <= _MAX_NAME else f"...{name[3 - _MAX_NAME :]}" for name in names]
    return [f"{name} {seat}" if names.count(name) > 1 else name for seat, name in enumerate(names)]


def span(rules: Rules) -> float:
    """From the loser's return to the winner's."""
    return rules.players / (rules.players - 1)


def winning_chance(value: float, rules: Rules) -> float:
    """From 0 to 1, for the usual game: one with a single fool, or a single first player out.

    With two players a draw counts as half a win.
    """
    losers_return = -1 if rules.goal == "last_fool" else -1 / (rules.players - 1)
    return min(1.0, max(0.0, (value - losers_return) / span(rules)))


def points_lost(loss: float, rules: Rules) -> str:
    """A loss of expected return, in percentage points."""
    return f"{min(100, round(100 * loss / span(rules)))} points of winning chance"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _defence(lead: Sequence[str], actions: Sequence[str], show: ShowCard, take: str) -> str:
    """Answers to led cards, in playing order. `take` is that verb in the tense wanted."""
    parts = []
    for is_taken, run in groupby(zip(lead, actions, strict=False), lambda pair: pair[1] == "pass"):
        if is_taken:
            parts.append(f"{take} {' '.join(show(led) for led, _ in run)}")
        else:
            parts.append("beat " + listed([f"{show(led)} with {show(by)}" for led, by in run]))
    return ", then ".join(parts)


def turn_text(turn: Turn, show: ShowCard) -> str:
    """What the mover did, such as "led 6S 6H 9D"."""
    before, cards = turn.before, [show(card) for card in turn.actions if card != "pass"]
    if before.phase == "ring":
        drew = f"drew {show(str(before.drawn))}"
        return f"{drew} and captured {cards[0]}" if cards else f"{drew}, which joined the ring"
    if before.phase == "lead":
        return f"led {' '.join(cards)}"
    return _defence(before.lead, turn.actions, show, take="took")


def _swept(turn: Turn, show: ShowCard) -> tuple[str, int]:
    """The words for a sweep, and how many cards the turn brought to the hand."""
    before = turn.before
    table = [*before.ring, str(before.centre), str(before.drawn)]
    captured = [] if turn.actions == ("pass",) else [turn.actions[0], before.drawn]
    rest = " ".join(show(card) for card in table if card not in captured)
    cause = "" if turn.actions[0] in before.sweeping else ", having drawn the last card"
    return f"swept the table{cause}: {rest or 'nothing else was left'}", len(table)


def narrate(turn: Turn, names: Sequence[str], show: ShowCard) -> Iterator[str]:
    """A line for the turn, and one for each result of it, such as a sweep or a refill."""
    before, after, mover = turn.before, turn.after, names[turn.seat]
    yield f"{mover} {turn_text(turn, show)}."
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


def with_cards(text: str, show: ShowCard = card_label) -> str:
    """Format every card that a text of ours names. What is quoted stays as it was typed."""
    return _CARD.sub(lambda match: show(match[0]), text)


def move(table: Table, actions: Sequence[str], show: ShowCard = card_label) -> str:
    """The steps from here within one turn, such as "beat 7♠ with A♦, then take 6♥"."""
    cards = " ".join(show(card) for card in actions if card != "pass")
    if table.phase == "ring":
        drawn = show(str(table.drawn))
        return f"capture {cards} with {drawn}" if cards else f"add {drawn} to the ring"
    if table.phase == "lead":
        if not cards:
            return "close the lead"
        return f"add {cards} to the lead" if table.lead else f"lead {cards}"
    return _defence(table.lead[len(table.answers) :], actions, show, take="take")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def action_label(table: Table, action: str) -> str:
    """A card, or what `pass` means now, such as "Take 7♠"."""
    return capitalised(move(table, [action])) if action == "pass" else card_label(action)


def lead_prompt(table: Table) -> str:
    """It offers only the leads for which both hands are large enough."""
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


class Lesson(NamedTuple):
    title: str
    text: str
    phases: tuple[str, ...]
    """The phases of the game in which a newcomer needs it."""


def _aim(rules: Rules) -> str:
    loser = (
        "The last player left holding cards is the fool."
        if rules.goal == "last_fool"
        else "As soon as someone has no cards, all who still hold some have lost."
    )
    return (
        f"First you win a hand of cards from the table, then you race to get rid of it. {loser} "
        "A card beats a lower card of its suit (aces are high), and a trump beats every other suit."
    )


def _ring(rules: Rules) -> str:
    centre = "and in" if rules.ninth_card == "centre" else "but not the one in"
    refill = " and the refill that follows it" if rules.stock == "refill" else ""
    return (
        f"The open cards are those that lie face up in the ring, {centre} the centre. The centre "
        "card's suit is trumps. In turn, each player draws a card. If it beats an open card, they "
        "must capture one, and both go to their hand; if not, it joins the ring. "
        f"Whoever {_SWEEPS[rules.ninth_card]}, or draws the last card, sweeps up all that is left. "
        f"A player who has no cards after the sweep{refill} is out, and cannot lose. "
        "High cards and pairs make a good hand; a heap of low cards does not."
    )


def _bouts(rules: Rules) -> str:
    text = (
        "The attacker leads one card, or a pair and any card (7S 7H QD), or two pairs "
        "and any card, but never more cards than the defender holds. The defender beats or takes "
        "each one, and beaten cards leave the game. A defender who beats them all attacks next; "
        "one who takes any loses that turn."
    )
    if rules.stock == "refill":
        text += " Hands are refilled to five cards while the stock lasts."
    return text


def _end(rules: Rules) -> str:
    return (
        "If the last players run out of cards in the same bout, it is a draw. After "
        f"{rules.stalemate_after} bouts in a row without a discard, it is a stalemate. The loser "
        "deals the next game."
    )


def lessons(rules: Rules) -> list[Lesson]:
    """The rules in a few paragraphs, worded for the options in use."""
    return [
        Lesson("The aim", _aim(rules), ("ring", "lead", "defence")),
        Lesson("The ring", _ring(rules), ("ring",)),
        Lesson("The bouts", _bouts(rules), ("lead", "defence")),
        Lesson("The end", _end(rules), ()),
    ]
