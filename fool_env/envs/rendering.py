"""The render modes that the environments share."""

from typing import Any

from fool_env.errors import InputError, shown, suggestion
from fool_env.game import Game, View

RENDER_MODES = ["ansi", "human"]
RENDER_FPS = 2


class Renderer:
    def __init__(self, mode: str | None) -> None:
        if mode is not None and mode not in RENDER_MODES:
            raise InputError(f"unknown render_mode {shown(mode)}; {suggestion(mode, RENDER_MODES)}")
        self.mode = mode

    def render(self, table: Game | View) -> Any:
        if self.mode == "human":
            print(table, end="\n\n")
        return str(table) if self.mode == "ansi" else None

    def close(self) -> None:
        pass
