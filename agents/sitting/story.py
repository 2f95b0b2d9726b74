"""Tell a turn in words. Only what every seat saw is told."""

from collections.abc import Iterator, Sequence

from fool_env.display import counted
from fool_env.drawing.text import ShowCard
from fool_env.turns import Turn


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
