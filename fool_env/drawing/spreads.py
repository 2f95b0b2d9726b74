"""Find room for any number of cards: in a hand, and round the ring."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import combinations

import numpy as np

from fool_env.drawing.faces import ASPECT, corner

Point = tuple[float, float]
Spread = tuple[int, list[Point]]
"""The width of the cards, and the centre of each relative to the centre of the room."""

SMALLEST = 20
_GAP = 5
_ONE_RING = 22


def fan(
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
    """Clockwise from the top, evenly spaced as upright cards need it: wider apart up the sides."""
    angles = np.linspace(0, 2 * np.pi, 361)
    x, y = radius_x * np.sin(angles), -radius_y * np.cos(angles)
    way = np.cumsum([0, *np.maximum(abs(np.diff(x)), abs(np.diff(y)) / ASPECT)])
    stops = np.linspace(0, way[-1], count, endpoint=False)
    return list(
        zip(np.interp(stops, way, x).round(), np.interp(stops, way, y).round(), strict=True)
    )


@cache
def ring(count: int, room_width: float, room_height: float, largest: int) -> Spread:
    """The largest cards that lie apart round a centre card. Very many make two rings."""
    for width in range(largest, SMALLEST - 1, -2):
        height = width * ASPECT
        radius_y = (room_height - height) / 2
        radius_x = min((room_width - width) / 2, radius_y * max(1.35, count / 7))
        inner = 0 if count <= _ONE_RING else count * 2 // 5
        points = _oval(count - inner, radius_x, radius_y)
        points += _oval(inner, radius_x - 1.7 * width, radius_y - 1.3 * height)
        if all(
            abs(a[0] - b[0]) > width + 1 or abs(a[1] - b[1]) > height + 1
            for a, b in combinations([(0.0, 0.0), *points], 2)
        ):
            break
    return width, points
