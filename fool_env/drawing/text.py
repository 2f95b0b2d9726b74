"""A game or a view as text."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, zip_longest

from fool_env.cards import SUIT_NAMES, SUIT_WORDS
from fool_env.display import counted
from fool_env.game import Game, View
from fool_env.records.syntax import default_name

ShowCard = Callable[[str], str]

_CARDS_IN_A_ROW = 13


def _rows(cards: Sequence[str], show: ShowCard) -> list[str]:
    """The cards with a gap between suits. A suit is never split between rows."""
    rows: list[list[str]] = []
    room = 0
    for _, same_suit in groupby(cards, key=lambda card: card[1]):
        suit = list(map(show, same_suit))
        if len(suit) > room:
            rows.append([])
            room = _CARDS_IN_A_ROW
        rows[-1].append(" ".join(suit))
        room -= len(suit)
    return ["  ".join(row) for row in rows]


def _labelled(label: str, rows: Sequence[str]) -> Iterator[str]:
    for index, row in enumerate(rows or [""]):
        yield f"{' ' * len(label) if index else label}{row}".rstrip()


def _counts(table: Game | View) -> str:
    parts = [f"Trumps: {SUIT_WORDS[SUIT_NAMES.index(table.trump)]}", f"Stock: {table.stock_size}"]
    if table.phase != "ring":
        if table.rules.stock == "aside" and table.stock_size:
            parts[1] += " (out of play)"
        parts.append(f"Discarded: {len(table.discards)}")
    if table.quiet_bouts > table.rules.stalemate_after // 2 and not table.is_over:
        parts.append(f"Stalemate in: {table.rules.stalemate_after - table.quiet_bouts}")
    return "   ".join(parts)


def _ring(table: Game | View, show: ShowCard) -> Iterator[str]:
    by_centre = table.rules.ninth_card == "centre"
    yield from _labelled("  Ring:    ", _rows(table.ring, show) or ["empty"])
    note = "capturing it sweeps the table" if by_centre else "cannot be captured"
    yield f"  Centre:  {show(str(table.centre))}  ({note})"
    if table.sweeping and not by_centre:
        yield from _labelled("  Sweeps:  ", _rows(table.sweeping, show))
    yield f"  Drawn:   {show(str(table.drawn))}"


def _bout(table: Game | View, show: ShowCard) -> Iterator[str]:
    if table.phase == "lead" and table.lead:
        yield f"  Lead so far: {' '.join(map(show, table.lead))}"
    elif table.phase == "defence":
        for card, answer in zip_longest(table.lead, table.answers):
            if answer is None:
                fate = "to answer now" if card == table.to_answer else "waits"
            else:
                fate = "taken" if answer == "pass" else f"beaten by {show(answer)}"
            yield f"  Led: {show(card)}  {fate}"


def _hands(table: Game | View, names: Sequence[str], show: ShowCard) -> Iterator[str]:
    hands = table.hands if isinstance(table, Game) else table.known_hands
    roles = {table.attacker: "attacks", table.defender: "defends"}
    if table.phase == "ring":
        roles = {table.dealer: "dealt"}
    elif table.is_over:
        roles = {seat: "fool" for seat, value in enumerate(table.returns) if value < 0}
    labels = []
    for seat, size in enumerate(table.hand_sizes):
        role = roles.get(seat, "" if size or table.phase == "ring" else "out")
        cards = counted(size, "card")
        labels.append(f"{names[seat]} ({cards}, {role})" if role else f"{names[seat]} ({cards})")
    width = max(map(len, labels))
    for seat, (hand, size) in enumerate(zip(hands, table.hand_sizes, strict=True)):
        rows = _rows(hand, show)
        if unseen := size - len(hand):
            rows[-1:] = [f"{rows[-1]}  and {unseen} unseen" if rows else f"{unseen} unseen"]
        mark = ">" if seat == table.current_player else " "
        yield from _labelled(f"{mark} {labels[seat]:<{width}}  ", rows)


def result(table: Game | View, names: Sequence[str]) -> str:
    """How a finished game ended."""
    if table.ending == "draw":
        return "A draw: the last cards went together."
    if table.ending == "stalemate":
        return f"A stalemate: {counted(table.quiet_bouts, 'bout')} in a row without a discard."
    fools = [name for name, value in zip(names, table.returns, strict=True) if value < 0]
    title = "The fools" if len(fools) > 1 else "The fool"
    return f"{title}: {', '.join(fools)}."


def _status(table: Game | View, names: Sequence[str], show: ShowCard) -> str:
    if table.current_player is None:
        return result(table, names)
    if table.phase == "ring":
        task = f"to play the drawn {show(str(table.drawn))}"
    elif table.phase == "lead":
        task = "to add to the lead or close it" if table.lead else "to lead"
    else:
        task = f"to beat or take {show(str(table.to_answer))}"
    return f"{names[table.current_player]} {task}."


def table_lines(table: Game | View, names: Sequence[str], show: ShowCard) -> list[str]:
    """The cards on the table and in the hands."""
    middle = _ring(table, show) if table.phase == "ring" else _bout(table, show)
    return [_counts(table), *_hands(table, names, show), *middle]


def describe(table: Game | View, names: Sequence[str] = (), show: ShowCard = str) -> str:
    """The table, and who is to do what. `show` formats a card's name, such as in colour."""
    names = names or [default_name(seat) for seat in range(table.rules.players)]
    return "\n".join([*table_lines(table, names, show), _status(table, names, show)])
