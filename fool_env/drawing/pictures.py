"""One picture of a game or a view."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fool_env.drawing.layout import lay_out
from fool_env.drawing.snapshot import snapshot
from fool_env.drawing.svg import write_svg
from fool_env.game import Game, View


def to_svg(table: Game | View, *, players: Iterable[str] | None = None) -> str:
    """The card table as an SVG document. `players` gives a name for each seat."""
    return write_svg(lay_out(snapshot(table, players)))


def to_rgb(table: Game | View, *, players: Iterable[str] | None = None) -> NDArray[np.uint8]:
    """The same picture as an array of shape (672, 960, 3)."""
    from fool_env.drawing.pixels import paint  # Pillow is slow to import.

    return np.array(paint(lay_out(snapshot(table, players))))
