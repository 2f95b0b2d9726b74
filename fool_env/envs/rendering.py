"""The render modes that the environments share."""

from typing import Any

from fool_env.drawing.pictures import to_rgb
from fool_env.drawing.screens import Screen, open_screen
from fool_env.errors import InputError, shown, suggestion
from fool_env.game import Game, View

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2


class Renderer:
    def __init__(self, mode: str | None) -> None:
        if mode is not None and mode not in RENDER_MODES:
            raise InputError(f"unknown render_mode {shown(mode)}; {suggestion(mode, RENDER_MODES)}")
        self.mode = mode
        self._screen: Screen | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self.mode,)  # A window cannot be copied.

    def render(self, table: Game | View) -> Any:
        if self.mode == "rgb_array":
            return to_rgb(table)
        if self.mode == "human":
            self._screen = self._screen or open_screen(1 / RENDER_FPS)
            self._screen.show(table)
        return str(table) if self.mode == "ansi" else None

    def close(self) -> None:
        if self._screen:
            self._screen.close()
        self._screen = None


class Rendered:
    """An environment whose `render_mode` can be changed at any time."""

    _renderer = Renderer(None)

    @property
    def render_mode(self) -> str | None:
        """ "ansi", "rgb_array", "human" or None. It can be assigned at any time."""
        return self._renderer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        renderer = self._new_renderer(mode)
        self._renderer.close()
        self._renderer = renderer

    def _new_renderer(self, mode: str | None) -> Renderer:
        return Renderer(mode)
