"""A picture of a game or a view: as SVG, with or without marked cards, or as pixels."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from fool_env.drawing import narrow
from fool_env.drawing.scene import (
    ASPECT,
    FIGURES,
    HEIGHT,
    WIDTH,
    Box,
    Card,
    Figure,
    Scene,
    Shape,
    corner,
)
from fool_env.drawing.snapshot import Snapshot, snapshot
from fool_env.drawing.wide import lay_out_wide
from fool_env.game import Game, View

CHOICE, ADVICE = "#56c8ff", "#ff6ad5"
_SHOWN_AT = 0.75  # Of the full size: this fits a notebook's cell.
_FONTS = "Helvetica,Arial,'Liberation Sans',sans-serif"


class Mark(NamedTuple):
    """What sets a card apart, such as the played one or a better one."""

    glow: str | None
    note: str = ""


def _element(tag: str, content: str = "", **attributes: str | float | None) -> str:
    written = ""
    for name, value in attributes.items():
        if value is not None:
            text = value if isinstance(value, str) else f"{value:.4g}"
            written += f' {name.replace("_", "-")}="{text}"'
    return f"<{tag}{written}>{content}</{tag}>" if content else f"<{tag}{written}/>"


def _box(box: Box) -> str:
    inset = box.edge_width / 2 if box.edge else 0  # SVG centres an edge on the outline.
    return _element(
        "rect",
        x=box.x + inset,
        y=box.y + inset,
        width=box.width - 2 * inset,
        height=box.height - 2 * inset,
        rx=box.radius - inset,
        fill=box.fill,
        stroke=box.edge,
        stroke_width=box.edge_width if box.edge else None,
    )


def _item(item: Shape | Card) -> str:
    if isinstance(item, Card):
        return _element("g", "".join(map(_item, item.shapes())), data_card=item.name)
    if isinstance(item, Box):
        return _box(item)
    if isinstance(item, Figure):
        left, top = item.x - item.size / 2, item.y - item.size / 2
        place = f"translate({left:.1f} {top:.1f})scale({item.size / 100:.3f})"
        return _element("path", d=FIGURES[item.name], transform=place, fill=item.fill)
    return _element(
        "text",
        escape(item.text),
        x=item.x,
        y=item.y,
        font_size=item.size,
        font_weight="bold" if item.bold else None,
        text_anchor=item.anchor,
        fill=item.fill,
    )


def as_image(svg: str) -> str:
    """An HTML image. A notebook that is not trusted hides SVG, but shows this."""
    address = "data:image/svg+xml," + quote(svg, safe=" /=:,()")
    return f'<img src="{address}" alt="The card table" style="max-width:100%">'


def write_svg(scene: Scene, width: float = WIDTH, height: float = HEIGHT) -> str:
    """Each open card is a group whose `data-card` is its name.

    There are no ids and no style sheet, so that many pictures can share a page.
    """
    return _element(
        "svg",
        "".join(map(_item, scene)),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        width=width * _SHOWN_AT,
        height=height * _SHOWN_AT,
        style="max-width:100%;height:auto",
        font_family=_FONTS,
    )


def to_svg(table: Game | View, *, players: Iterable[str] | None = None) -> str:
    """The card table as the text of an SVG document.

    Args:
        table: A game, with every hand open, or a view, with only what its seat has seen.
        players: A name for each seat.
    """
    return write_svg(lay_out_wide(snapshot(table, players)))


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

    return np.array(paint(lay_out_wide(snapshot(table, players))))


def _meets(box: Box, card: Card, width: float, height: float) -> bool:
    """Whether the box overlaps this much of the card, from its top left corner."""
    return -box.width < box.x - card.x < width and -box.height < box.y - card.y < height


def _with_mark(card: Card, mark: Mark, cards: list[Card]) -> Card:
    """In a hand of several rows, a note goes low if it would hide a suit in the row above."""
    place = cards.index(card)
    high = card._replace(glow=mark.glow, note=mark.note)
    low = high._replace(note_is_low=True)
    above = (other for other in cards[:place] if other.y < card.y)
    hides = any(_meets(high.note_box(), other, *corner(other.width)) for other in above)
    is_hidden = any(
        _meets(low.note_box(), other, other.width, other.width * ASPECT)
        for other in cards[place + 1 :]
    )
    return low if hides and not is_hidden else high


def _marked(scene: Scene, marks: Mapping[str, Mark]) -> Scene:
    cards = [item for item in scene if isinstance(item, Card)]
    return [
        _with_mark(item, marks[item.name], cards)
        if isinstance(item, Card) and item.name and item.name in marks
        else item
        for item in scene
    ]


def pictures(shot: Snapshot, marks: Mapping[str, Mark]) -> dict[str, str]:
    """The table in both layouts. The browser shows the one that suits its width."""
    column, height = narrow.lay_out_narrow(shot)
    return {
        "svg": write_svg(_marked(lay_out_wide(shot), marks)),
        "narrow": write_svg(_marked(column, marks), narrow.WIDTH, height),
    }
