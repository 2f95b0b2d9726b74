"""The table with marks on some cards, such as the played one and a better one."""

from collections.abc import Mapping
from typing import NamedTuple

from fool_env.drawing import narrow
from fool_env.drawing.pictures import write_svg
from fool_env.drawing.scene import ASPECT, Box, Card, Scene, corner
from fool_env.drawing.snapshot import Snapshot
from fool_env.drawing.wide import lay_out_wide

CHOICE, ADVICE = "#56c8ff", "#ff6ad5"


class Mark(NamedTuple):
    glow: str | None
    note: str = ""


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
