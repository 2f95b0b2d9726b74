"""What both widgets have: their scripts, and a picture for where no script runs."""

from pathlib import Path
from typing import Any

from anywidget import AnyWidget

from fool_env.drawing.pictures import as_image

_STATIC = Path(__file__).parent / "static"
_SHARED_SCRIPTS = ("table.js", "kernel.js", "chart.js", "study.js")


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
