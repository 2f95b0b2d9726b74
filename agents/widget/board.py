"""What both widgets have: a table with marks on its cards, which the browser's script shows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from anywidget import AnyWidget

from fool_env.drawing.faces import Card
from fool_env.drawing.layout import lay_out
from fool_env.drawing.snapshot import Snapshot
from fool_env.drawing.svg import write_svg

CHOICE, ADVICE = "#56c8ff", "#ff6ad5"
_STATIC = Path(__file__).parent / "static"


class Mark(NamedTuple):
    glow: str | None
    note: str = ""


def marked_svg(shot: Snapshot, marks: Mapping[str, Mark]) -> str:
    return write_svg(
        [
            item._replace(glow=marks[item.name].glow, note=marks[item.name].note)
            if isinstance(item, Card) and item.name and item.name in marks
            else item
            for item in lay_out(shot)
        ]
    )


def script(name: str) -> str:
    """A widget's script reaches the browser as one module, so the shared part is put before it."""
    return "\n".join((_STATIC / file).read_text("utf-8") for file in ("table.js", name))


class Board(AnyWidget):
    _css = (_STATIC / "style.css").read_text("utf-8")

    def _picture(self) -> str:
        raise NotImplementedError

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        """Viewers that run no widgets, such as GitHub's, show a still picture."""
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        return data | {"image/svg+xml": self._picture()}, metadata
