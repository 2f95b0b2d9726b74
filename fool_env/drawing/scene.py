"""What a picture is made of: colours, a few shapes that both SVG and Pillow can draw, and cards."""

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
PAPER, TRUMP_PAPER, PAPER_EDGE = "#fffefb", "#fff1c2", "#7d857f"
BACK, BACK_PATTERN = "#2b4a8b", "#8fa9dd"

ASPECT = 1.4  # A card's height over its width.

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


def suit_colour(suit: str) -> str:
    return RED if suit in "HD" else INK


def index_size(width: float) -> float:
    """The height of the rank in the corner. Small cards have it larger, to stay readable."""
    return min(0.43 * width, max(0.31 * width, 16))


def corner(width: float) -> tuple[float, float]:
    """The width and height of the part that must stay uncovered."""
    return 1.36 * index_size(width), 2.05 * index_size(width)


class Card(NamedTuple):
    """A card on the table, placed by its top left corner. Without a name it lies face down."""

    x: float
    y: float
    width: float
    name: str | None
    trump: bool = False
    sweeps: bool = False
    glow: str | None = None
    note: str = ""
    note_is_low: bool = False

    def note_box(self) -> Box:
        """The note is a tab on the card's top edge, or lies along its bottom edge."""
        span = max(corner(self.width)[0], 29, 9 * len(self.note))
        top = self.y - 12 + (self.width * ASPECT if self.note_is_low else 0)
        return Box(self.x - 2, top, span + 4, 15, 5, INK)

    def shapes(self) -> list[Shape]:
        x, y, width, height = self.x, self.y, self.width, self.width * ASPECT
        radius = width / 10
        shapes: list[Shape] = []
        if self.glow:
            shapes.append(Box(x - 4, y - 4, width + 8, height + 8, radius + 4, self.glow))
        paper = TRUMP_PAPER if self.trump else PAPER
        shapes.append(Box(x, y, width, height, radius, paper, RIM if self.glow else PAPER_EDGE))
        shapes += self._face(self.name) if self.name else self._back()
        if self.sweeps:
            size = 0.4 * width
            middle_x, middle_y = x + width - 0.3 * size, y + 0.3 * size
            shapes.append(Box(middle_x - size / 2, middle_y - size / 2, size, size, size / 2, RIM))
            shapes.append(Figure(middle_x, middle_y, "star", 0.76 * size, GOLD))
        if self.note:
            tab = self.note_box()
            text = Text(tab.x + tab.width / 2, tab.y + 11.5, self.note, 12, PAPER, bold=True)
            shapes += [tab, text]
        return shapes

    def _face(self, name: str) -> list[Shape]:
        rank, suit = name[0], name[1]
        size, colour = index_size(self.width), suit_colour(suit)
        column = self.x + corner(self.width)[0] / 2
        large = min(0.54 * self.width, 1.15 * (self.width - corner(self.width)[0]))
        inset = 0.08 * self.width + large / 2
        bottom = self.y + self.width * ASPECT
        index, height = ("10", 0.92 * size) if rank == "T" else (rank, size)
        return [
            Text(column, self.y + size, index, height, colour, bold=True),
            Figure(column, self.y + 1.54 * size, suit, 0.74 * size, colour),
            Figure(self.x + self.width - inset, bottom - inset, suit, large, colour),
        ]

    def _back(self) -> list[Shape]:
        x, y, width, height = self.x, self.y, self.width, self.width * ASPECT
        inset, ring = width / 14, width / 2
        return [
            Box(x + inset, y + inset, width - 2 * inset, height - 2 * inset, inset, BACK),
            Box(x + ring / 2, y + (height - ring) / 2, ring, ring, ring / 2, BACK, BACK_PATTERN, 2),
            Figure(x + width / 2, y + height / 2, "D", ring / 2, BACK_PATTERN),
        ]


Scene = list[Shape | Card]
"""A picture, from back to front."""
