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
