"""What both widgets have: their scripts, recovery from interrupts, and a still picture."""

from collections.abc import Callable
from functools import partial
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

    def _recover(self, problem: str) -> None:
        """Show a table that takes clicks again, with this message."""
        raise NotImplementedError

    def _attempt(self, work: Callable[[], None]) -> None:
        """Do what the browser asked for. It waits for an answer, and no cell shows errors."""
        try:
            work()
        except KeyboardInterrupt:
            self._attempt(partial(self._recover, "Interrupted."))  # Another one may follow.
        except Exception as error:  # A user's player may raise anything.
            self._recover(f"{type(error).__name__}: {error}")

    def set_state(self, sync_data: dict[str, Any]) -> None:
        """Called when the browser changes a trait, such as the step of a replay."""
        self._attempt(partial(super().set_state, sync_data))

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        """Where no widget runs, as on GitHub or in a notebook that is not trusted, a picture."""
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        return data | {"text/html": as_image(self._picture())}, metadata
