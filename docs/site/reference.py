"""What the API reference needs beyond autodoc: kernels, players by name, and commands."""

import dataclasses
import inspect
import io
import os
import sys
import textwrap
from contextlib import redirect_stdout, suppress
from importlib.metadata import entry_points
from typing import Any
from unittest import mock

from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.inspect import stringify_signature

from agents.cli import COMMANDS, main
from fool_env.players.names import ENTRY_POINTS


def _section(title: str, body: str) -> str:
    return f"{title}\n{'-' * len(title)}\n\n{body}\n\n"


class ShippedPlayers(SphinxDirective):
    def run(self) -> list[Any]:
        text = ""
        for point in entry_points(group=ENTRY_POINTS):
            place = f"{point.module}.{point.attr}"
            if inspect.isclass(point.load()):
                body = f".. autoclass:: {place}\n   :exclude-members: act, policy, reseed"
            else:
                body = f".. autofunction:: {place}"
            text += _section(point.name, body)
        return self.parse_text_to_nodes(text, allow_section_headings=True)


def _help_of(command: str) -> str:
    printed, width = io.StringIO(), mock.patch.dict(os.environ, COLUMNS="84")
    with width, redirect_stdout(printed), suppress(SystemExit):
        main([command, "--help"])
    return printed.getvalue()


class CommandHelp(SphinxDirective):
    def run(self) -> list[Any]:
        text = ""
        for command in COMMANDS:
            block = ".. code-block:: text\n\n" + textwrap.indent(_help_of(command), "   ")
            text += _section(f"fool {command}", block)
        return self.parse_text_to_nodes(text, allow_section_headings=True)


def _is_left_out(app: Sphinx, what: str, name: str, member: Any, skip: bool, options: Any) -> bool:
    """Of a class, only the methods and properties that we wrote. Its docstring has the fields."""
    if what == "module":
        return skip
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    return skip or package not in ("agents", "fool_env")


def _public_signature(
    app: Sphinx, what: str, name: str, member: Any, *rest: Any
) -> tuple[str, None] | None:
    """A dataclass's signature without its private fields. None leaves a signature as it is."""
    if not (inspect.isclass(member) and dataclasses.is_dataclass(member)):
        return None
    whole = inspect.signature(member)
    public = [field for field in whole.parameters.values() if not field.name.startswith("_")]
    return stringify_signature(whole.replace(parameters=public), show_annotation=False), None


def _check_completeness(app: Sphinx, environment: Any) -> None:
    """Autodoc passes over what it does not understand, such as a name that is imported lazily."""
    domain = environment.domains.python_domain
    for module in domain.modules:
        for name in sys.modules[module].__all__:
            if f"{module}.{name}" not in domain.objects:
                logging.getLogger(__name__).warning("the reference lacks %s.%s", module, name)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("autodoc-skip-member", _is_left_out)
    app.connect("autodoc-process-signature", _public_signature)
    app.connect("env-check-consistency", _check_completeness)
    app.add_directive("shipped-players", ShippedPlayers)
    app.add_directive("command-help", CommandHelp)
    return {"parallel_read_safe": True}
