"""What the wide and the narrow layout share: room for any number of cards, hands and leads."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, combinations
from typing import NamedTuple

import numpy as np

from fool_env.cards import RANK_NAMES
from fool_env.drawing.scene import ASPECT, CHALK, FAINT, GOLD, RED, RIM, Card, Scene, corner, tag
from fool_env.drawing.snapshot import Snapshot, role

Point = tuple[float, float]
Spread = tuple[int, list[Point]]
"""The width of the cards, and the centre of each relative to the centre of the room."""

SMALLEST_CARD = 20
_GAP = 5
_MOST_IN_ONE_RING = 22


class Room(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def _fan(
    count: int, room_width: float, room_height: float, widths: Iterable[int], least_rows: int
) -> Spread:
    """Overlapping rows of cards whose corners all stay in sight, at one of these widths."""
    fits = []
    for width in widths:
        strip, band = corner(width)
        rows = max(least_rows, math.ceil(count / ((room_width - width) // strip + 1)))
        if width * ASPECT + (rows - 1) * band <= room_height:
            fits.append((width, rows))
    # Large cards read well, and so do few rows where the room is wide.
    row_cost = 6 if room_width > room_height else 0
    width, rows = max(fits, key=lambda fit: fit[0] - row_cost * fit[1])
    columns = math.ceil(count / rows)
    across = min(width + _GAP, (room_width - width) / max(1, columns - 1))
    down = min(width * ASPECT + _GAP, (room_height - width * ASPECT) / max(1, rows - 1))
    places = (divmod(index, columns) for index in range(count))
    return width, [
        (across * (column - (columns - 1) / 2), down * (row - (rows - 1) / 2))
        for row, column in places
    ]


def _oval(count: int, radius_x: float, radius_y: float) -> list[Point]:
    """Points clockwise from the top. Cards are tall, so they are further apart at the sides."""
    angles = np.linspace(0, 2 * np.pi, 361)
    x, y = radius_x * np.sin(angles), -radius_y * np.cos(angles)
    way = np.cumsum([0, *np.maximum(abs(np.diff(x)), abs(np.diff(y)) / ASPECT)])
    stops = np.linspace(0, way[-1], count, endpoint=False)
    return list(
        zip(np.interp(stops, way, x).round(), np.interp(stops, way, y).round(), strict=True)
    )


@cache
def ring_spread(count: int, room_width: float, room_height: float, largest: int) -> Spread:
    """The largest cards that fit round a centre card without overlap. Many cards make two rings."""
    for width in range(largest, SMALLEST_CARD - 1, -2):
        height = width * ASPECT
        radius_y = (room_height - height) / 2
        radius_x = min((room_width - width) / 2, radius_y * max(1.35, count / 7))
        inner = 0 if count <= _MOST_IN_ONE_RING else count * 2 // 5
        points = _oval(count - inner, radius_x, radius_y)
        points += _oval(inner, radius_x - 1.7 * width, radius_y - 1.3 * height)
        if all(
            abs(a[0] - b[0]) > width + 1 or abs(a[1] - b[1]) > height + 1
            for a, b in combinations([(0.0, 0.0), *points], 2)
        ):
            break
    return width, points


def card_at(shot: Snapshot, name: str | None, x: float, y: float, width: float) -> Card:
    """A card placed by its centre."""
    trump = name is not None and name[1] == shot.table.trump
    sweeps = name in shot.table.sweeping
    return Card(x - width / 2, y - width * ASPECT / 2, width, name, trump, sweeps)


def role_tag(shot: Snapshot, seat: int, x: float, y: float, size: float) -> Scene:
    word = role(shot, seat)
    if not word:
        return []
    if word == "fool":
        return [*tag(x, y, word, RED, CHALK, size)]
    return [*tag(x, y, word, GOLD if seat == shot.table.current_player else FAINT, RIM, size)]


def shortened(name: str, room: float) -> str:
    """The name, cut to fit. The reader's system picks the font, so letter widths are estimates."""
    ends = accumulate(7.3 if letter.islower() or letter <= "?" else 13 for letter in name[:200])
    fitting = sum(end <= room for end in ends)
    return name if fitting == len(name) else name[: max(0, fitting - 1)] + ".."


def hand_cards(
    shot: Snapshot, seat: int, room: Room, widths: Iterable[int], least_rows: int = 1
) -> Scene:
    def order(card: str | None) -> tuple[int, int]:
        """By rank, so that pairs lie together, and with the trumps last."""
        return (card[1] == shot.table.trump, RANK_NAMES.index(card[0])) if card else (-1, 0)

    cards = sorted(shot.hands[seat], key=order)
    size, points = _fan(len(cards), room.width, room.height, widths, least_rows)
    return [
        card_at(shot, card, room.x + room.width / 2 + dx, room.y + room.height / 2 + dy, size)
        for card, (dx, dy) in zip(cards, points, strict=True)
    ]


def lead_cards(shot: Snapshot, middle: float, y: float, step: float, size: float) -> Scene:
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
