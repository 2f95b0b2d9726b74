"""The few shapes that a picture is made of, and that both SVG and Pillow can draw."""

from typing import Literal, NamedTuple

WIDTH, HEIGHT = 960, 672  # Multiples of 16, as video encoders like them.

FELT = "#1d6b4c"
CLOTH = "#237656"
PANEL = "#15523a"
RIM = "#0e3a29"
LINE = "#4f9879"
CHALK = "#f2f7f3"
FAINT = "#b0d2c1"
GOLD = "#ffcf4d"
INK = "#1d2127"
RED = "#c9222f"

FIGURES = {
    "S": "M50 0C38 20 6 36 6 60C6 82 34 86 46 70C45 84 41 92 33 100L67 100C59 92 55 84 54 70"
    "C66 86 94 82 94 60C94 36 62 20 50 0",
    "H": "M50 98C38 76 3 56 3 29C3 0 41 -6 50 24C59 -6 97 0 97 29C97 56 62 76 50 98",
    "D": "M50 0C39 18 26 35 10 50C26 65 39 82 50 100C61 82 74 65 90 50C74 35 61 18 50 0",
    "C": "M50 0C28 0 21 26 37 41C20 30 1 41 1 59C1 82 34 88 46 66C46 82 42 92 33 100L67 100"
    "C58 92 54 82 54 66C66 88 99 82 99 59C99 41 80 30 63 41C79 26 72 0 50 0",
    "star": "M50 0L63 33L99 36L71 59L80 94L50 75L20 94L29 59L1 36L37 33",
}
"""Closed SVG paths in a square of side 100. Suits are not text, so that they need no font."""


class Box(NamedTuple):
    """A rectangle with round corners. Its edge lies inside it."""

    x: float
    y: float
    width: float
    height: float
    radius: float
    fill: str
    edge: str | None = None
    edge_width: float = 1


class Figure(NamedTuple):
    """One of `FIGURES`, placed by its centre."""

    x: float
    y: float
    name: str
    size: float
    fill: str


class Text(NamedTuple):
    """One line. `y` is its baseline."""

    x: float
    y: float
    text: str
    size: float
    fill: str
    anchor: Literal["start", "middle", "end"] = "middle"
    bold: bool = False


Shape = Box | Figure | Text


def tag(x: float, y: float, text: str, fill: str, ink: str = INK, size: float = 13) -> list[Shape]:
    """A few words on a coloured label, placed by its centre."""
    width, height = size * (0.6 * len(text) + 1.2), size * 1.55
    return [
        Box(x - width / 2, y - height / 2, width, height, height / 2, fill),
        Text(x, y + 0.35 * size, text, size, ink, bold=True),
    ]
