"""How a player of ours, or a `CompiledPlayer`, shows itself."""

import inspect
import os
from typing import Any

from fool_env.display import Displayed, Grid, Section
from fool_env.players.names import installed_name, name_of


class DisplayedPlayer(Displayed):
    """Prints as its name and settings. In a notebook, it also tells how it plays."""

    def _shown_name(self) -> str:
        return installed_name(type(self)) or name_of(self)

    def _shown_settings(self) -> dict[str, Any]:
        """The plain arguments of its constructor that it keeps, as `depth` or as `_depth`."""
        settings = {}
        for name in inspect.signature(type(self)).parameters:
            value = getattr(self, name, getattr(self, f"_{name}", None))
            if name not in ("name", "seed") and isinstance(value, str | int | float | os.PathLike):
                settings[name] = os.fspath(value) if isinstance(value, os.PathLike) else value
        return settings

    def _sections(self) -> list[Section]:
        summary = inspect.cleandoc(type(self).__doc__ or "").partition("\n\n")[0]
        heading = [f"Player {self._shown_name()}", summary.replace("`", "").replace("\n", " ")]
        rows = [[name, str(value)] for name, value in self._shown_settings().items()]
        return [heading, Grid("Settings", [["name", "value"], *rows])] if rows else [heading]

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self._shown_settings().items())
        name = self._shown_name()
        return f"<Player {name}: {settings}>" if settings else f"<Player {name}>"
