"""What both widgets have: a table with marks on its cards, which the browser's script shows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from anywidget import AnyWidget

from fool_env.drawing import narrow
from fool_env.drawing.pictures import as_image, write_svg
from fool_env.drawing.scene import ASPECT, Box, Card, Scene, corner
from fool_env.drawing.snapshot import Snapshot
from fool_env.drawing.wide import lay_out_wide

CHOICE, ADVICE = "#56c8ff", "#ff6ad5"
_STATIC = Path(__file__).parent / "static"
_SHARED_SCRIPTS = ("table.js", "kernel.js", "chart.js", "study.js")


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


def script(name: str) -> str:
    """A widget's script reaches the browser as one module, so the shared parts go before it."""
    return "\n".join((_STATIC / file).read_text("utf-8") for file in (*_SHARED_SCRIPTS, name))


class Board(AnyWidget):
    _css = (_STATIC / "style.css").read_text("utf-8")

    def _picture(self) -> str:
        raise NotImplementedError

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        """Where no widget runs, as on GitHub or in a notebook that is not trusted, a picture."""
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        return data | {"text/html": as_image(self._picture())}, metadata
