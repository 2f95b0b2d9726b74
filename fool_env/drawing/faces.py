"""How one playing card looks."""

from typing import NamedTuple

from fool_env.drawing.shapes import GOLD, INK, RED, RIM, Box, Figure, Shape, Text

ASPECT = 1.4
PAPER, TRUMP_PAPER, PAPER_EDGE = "#fffefb", "#fff1c2", "#7d857f"
BACK, BACK_PATTERN = "#2b4a8b", "#8fa9dd"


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
