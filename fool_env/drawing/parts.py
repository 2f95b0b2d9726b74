"""What the wide layout and the narrow one have in common."""

from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from fool_env.cards import RANK_NAMES
from fool_env.display import counted
from fool_env.drawing import spreads
from fool_env.drawing.faces import ASPECT, Card, Scene
from fool_env.drawing.shapes import CHALK, FAINT, GOLD, RED, RIM, tag
from fool_env.drawing.snapshot import Snapshot


class Room(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def card_at(shot: Snapshot, name: str | None, x: float, y: float, width: float) -> Card:
    """A card placed by its centre."""
    trump = name is not None and name[1] == shot.table.trump
    sweeps = name in shot.table.sweeping
    return Card(x - width / 2, y - width * ASPECT / 2, width, name, trump, sweeps)


def clockwise(shot: Snapshot) -> list[int]:
    """The seats, from the one at the near side."""
    return [(shot.bottom + places) % len(shot.hands) for places in range(len(shot.hands))]


def _role(shot: Snapshot, seat: int) -> str:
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


def role_tag(shot: Snapshot, seat: int, x: float, y: float, size: float) -> Scene:
    role = _role(shot, seat)
    if not role:
        return []
    if role == "fool":
        return [*tag(x, y, role, RED, CHALK, size)]
    return [*tag(x, y, role, GOLD if seat == shot.table.current_player else FAINT, RIM, size)]


def shortened(name: str, room: float) -> str:
    """An SVG's font is the reader's, so the widths of letters are a guess."""
    ends = accumulate(7.3 if letter.islower() or letter <= "?" else 13 for letter in name[:200])
    fitting = sum(end <= room for end in ends)
    return name if fitting == len(name) else name[: max(0, fitting - 1)] + ".."


def hand(
    shot: Snapshot, seat: int, room: Room, widths: Iterable[int], least_rows: int = 1
) -> Scene:
    def order(card: str | None) -> tuple[int, int]:
        """By rank, so that pairs lie together, and with the trumps last."""
        return (card[1] == shot.table.trump, RANK_NAMES.index(card[0])) if card else (-1, 0)

    cards = sorted(shot.hands[seat], key=order)
    size, points = spreads.fan(len(cards), room.width, room.height, widths, least_rows)
    return [
        card_at(shot, card, room.x + room.width / 2 + dx, room.y + room.height / 2 + dy, size)
        for card, (dx, dy) in zip(cards, points, strict=True)
    ]


def lead(shot: Snapshot, middle: float, y: float, step: float, size: float) -> Scene:
    """The led cards in a row, `step` apart, each with its answer."""
    table = shot.table
    scene: Scene = []
    for index, name in enumerate(table.lead):
        x = middle + step * (index - (len(table.lead) - 1) / 2)
        answer = shot.answers[index] if index < len(shot.answers) else None
        waiting = name == table.to_answer and answer is None
        scene.append(card_at(shot, name, x, y, size)._replace(glow=GOLD if waiting else None))
        if answer == "pass":
            scene += tag(x, y + size * ASPECT / 2 + 17, "taken", RED, CHALK)
        elif answer:
            scene.append(card_at(shot, answer, x + 7, y + 0.8 * size, size))
    return scene


def stock_title(shot: Snapshot) -> str:
    is_aside = shot.table.phase != "ring" and shot.table.rules.stock == "aside"
    return "Aside" if is_aside else "Stock"


def nears_stalemate(shot: Snapshot) -> bool:
    return shot.table.quiet_bouts >= shot.table.rules.stalemate_after / 2


def ending(shot: Snapshot) -> tuple[str, str]:
    """The result of a finished game, and its reason."""
    table = shot.table
    fools = [str(seat) for seat, value in enumerate(table.returns) if value < 0]
    if table.ending == "draw":
        return "A draw", "Nobody holds cards"
    if table.ending == "stalemate":
        return "Stalemate", f"{counted(table.quiet_bouts, 'bout')} without a discard"
    if len(fools) == 1:
        return f"Seat {fools[0]} is the fool", f"Left with {counted(sum(table.hand_sizes), 'card')}"
    return f"{len(fools)} fools", f"Seats {', '.join(fools)} still hold cards"


def status(shot: Snapshot) -> str:
    table, mover = shot.table, f"Seat {shot.table.current_player}"
    if table.is_over:
        return "The game is over"
    if table.phase == "ring":
        return f"{mover} has drawn, and captures a card if it can"
    if table.phase == "lead":
        return f"{mover} leads against seat {table.defender}"
    if len(shot.answers) < len(table.lead):
        return f"{mover} beats the marked card, or takes it"
    taken = shot.answers.count("pass")
    return f"{mover} takes {counted(taken, 'card')}" if taken else f"{mover} beats the lead"
