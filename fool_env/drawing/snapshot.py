"""The cards and words that a picture shows. It is drawn from these alone, so it leaks no others."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from fool_env.display import counted
from fool_env.errors import InputError, shown
from fool_env.game import Game, View
from fool_env.records.record import checked_names
from fool_env.records.syntax import default_name

Hand = tuple[str | None, ...]
"""None is a card that the viewer has not seen."""
YOU = "You"
"""The name of a person's seat. The table speaks to that seat, in place of giving its number."""


@dataclass(frozen=True)
class Snapshot:
    table: Game | View
    hands: tuple[Hand, ...]
    answers: tuple[str, ...]
    names: tuple[str, ...]
    bottom: int
    """The seat at the near side of the table."""


def _labels(players: Iterable[str] | None, table: Game | View) -> tuple[str, ...]:
    """What stands beside each seat's number."""
    names = checked_names(players, table.rules.players)
    if players is None and isinstance(table, View):
        return tuple("you" if seat == table.seat else "" for seat in range(len(names)))
    return tuple(
        "" if name == default_name(seat) else "".join(filter(str.isprintable, name))
        for seat, name in enumerate(names)
    )


def snapshot(table: Game | View, players: Iterable[str] | None = None) -> Snapshot:
    if not isinstance(table, Game | View):
        raise InputError(f"only a Game or a View can be drawn, not {shown(table)}")
    names = _labels(players, table)
    if isinstance(table, Game):
        return Snapshot(table.clone(), table.hands, table.answers, names, 0)
    hands = tuple(
        (None,) * (size - len(known)) + known
        for known, size in zip(table.known_hands, table.hand_sizes, strict=True)
    )
    return Snapshot(table, hands, table.answers, names, table.seat)


def end_of_bout(before: Snapshot, action: str) -> Snapshot | None:
    """The table with the last answer on it, which the engine clears in the same step.

    None unless this action is a bout's last answer.
    """
    table, seat = before.table, before.table.defender
    if seat is None or table.phase != "defence" or len(table.answers) + 1 < len(table.lead):
        return None
    hand = list(before.hands[seat])
    if action != "pass":
        hand.remove(action if action in hand else None)
    hands = (*before.hands[:seat], tuple(hand), *before.hands[seat + 1 :])
    return replace(before, hands=hands, answers=(*before.answers, action))


def clockwise(shot: Snapshot) -> list[int]:
    """The seats, from the one at the near side."""
    return [(shot.bottom + places) % len(shot.hands) for places in range(len(shot.hands))]


def heading(shot: Snapshot, seat: int) -> tuple[str, str]:
    """A seat's title, and the name beside it."""
    return (YOU, "") if shot.names[seat] == YOU else (f"Seat {seat}", shot.names[seat])


def role(shot: Snapshot, seat: int) -> str:
    """The word on a seat's tag, or an empty text."""
    table = shot.table
    if table.phase == "ring":
        if seat == table.current_player:
            return "draws"
        return "dealer" if seat == table.dealer else ""
    if table.is_over and table.returns[seat] < 0:
        return "fool"
    if seat in (table.attacker, table.defender):
        return "attacks" if seat == table.attacker else "defends"
    return "" if shot.hands[seat] else "out"


def stock_title(shot: Snapshot) -> str:
    is_aside = shot.table.phase != "ring" and shot.table.rules.stock == "aside"
    return "Aside" if is_aside else "Stock"


def nears_stalemate(shot: Snapshot) -> bool:
    return shot.table.quiet_bouts >= shot.table.rules.stalemate_after / 2


def ending(shot: Snapshot) -> tuple[str, str]:
    """The result of a finished game, and its reason."""
    table = shot.table
    fools = [seat for seat, value in enumerate(table.returns) if value < 0]
    if table.ending == "draw":
        return "A draw", "Nobody holds cards"
    if table.ending == "stalemate":
        return "Stalemate", f"{counted(table.quiet_bouts, 'bout')} without a discard"
    if len(fools) == 1:
        who = "You are" if shot.names[fools[0]] == YOU else f"Seat {fools[0]} is"
        return f"{who} the fool", f"Left with {counted(sum(table.hand_sizes), 'card')}"
    others = [str(seat) for seat in fools if shot.names[seat] != YOU]
    who = "Seats" if len(others) == len(fools) else "You and seat" + "s" * (len(others) > 1)
    return f"{len(fools)} fools", f"{who} {', '.join(others)} still hold cards"


def status(shot: Snapshot) -> str:
    table = shot.table
    if table.current_player is None:
        return "The game is over"
    mover, _ = heading(shot, table.current_player)
    has, it, s = ("have", "you", "") if mover == YOU else ("has", "it", "s")
    if table.phase == "ring":
        return f"{mover} {has} drawn, and capture{s} a card if {it} can"
    if table.phase == "lead":
        defender, _ = heading(shot, table.defender or 0)
        return f"{mover} lead{s} against {defender.lower()}"
    if len(shot.answers) < len(table.lead):
        return f"{mover} beat{s} the marked card, or take{s} it"
    taken = shot.answers.count("pass")
    return f"{mover} take{s} {counted(taken, 'card')}" if taken else f"{mover} beat{s} the lead"
