"""What a picture shows. Pictures are made from this alone, so they cannot show more."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from fool_env.errors import InputError, shown
from fool_env.game import Game, View
from fool_env.records.record import checked_names
from fool_env.records.syntax import default_name

Hand = tuple[str | None, ...]
"""None is a card that the viewer has not seen."""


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
