"""One picture of a game or a view."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fool_env.drawing import narrow
from fool_env.drawing.layout import lay_out
from fool_env.drawing.snapshot import snapshot
from fool_env.drawing.svg import as_image, write_svg
from fool_env.game import Game, View


def to_svg(table: Game | View, *, players: Iterable[str] | None = None) -> str:
    """The card table as the text of an SVG document.

    Args:
        table: A game, with every hand open, or a view, with only what its seat has seen.
        players: A name for each seat.
    """
    return write_svg(lay_out(snapshot(table, players)))


def to_narrow_svg(table: Game | View) -> str:
    """The card table in one column, for a phone."""
    column, height = narrow.lay_out_narrow(snapshot(table, None))
    return write_svg(column, narrow.WIDTH, height)


def to_html(table: Game | View) -> str:
    """The card table as an element for a page or a notebook, trusted or not."""
    return as_image(to_svg(table))


def to_rgb(table: Game | View, *, players: Iterable[str] | None = None) -> NDArray[np.uint8]:
    """The card table as RGB pixels: an array of shape (672, 960, 3).

    Args:
        table: A game, with every hand open, or a view, with only what its seat has seen.
        players: A name for each seat. A letter outside ASCII shows as "?".
    """
    from fool_env.drawing.pixels import paint  # Pillow is slow to import.

    return np.array(paint(lay_out(snapshot(table, players))))
