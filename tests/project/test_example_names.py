"""The examples use public names only, so that a copy of one keeps working."""

import ast
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.project.test_public_names import MODULES

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))
PUBLIC_MODULES = {*MODULES, "fool_env.spiel"}
OUR_PACKAGES = ("fool_env", "agents", "benchmarks", "examples", "recipes", "tests")


def exported(module):
    """Read from the source, since a module may need an extra."""
    for node in ast.parse(Path(find_spec(module).origin).read_text(encoding="utf-8")).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return ast.literal_eval(node.value)
    raise AssertionError(f"{module} has no __all__")


def is_public(name):
    module, _, member = name.rpartition(".")
    if name in PUBLIC_MODULES or not name.startswith(OUR_PACKAGES):
        return True
    return member in exported(module) if module in PUBLIC_MODULES else False


def private_names(source):
    nodes, origins, found = list(ast.walk(ast.parse(source))), {}, set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            origins |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
    found.update(name for name in origins.values() if not is_public(name))
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, dot, rest = ast.unparse(node.value).partition(".")
            owner = origins.get(first, first) + dot + rest
            is_hidden = node.attr.startswith("_") and not node.attr.endswith("__")
            if is_hidden or (owner in PUBLIC_MODULES and not is_public(f"{owner}.{node.attr}")):
                found.add(f"{owner}.{node.attr}")
    return found


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_uses_public_names_only(path):
    assert private_names(path.read_text(encoding="utf-8")) == set()


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("import fool_env.engine.moves", "fool_env.engine.moves"),
        ("from fool_env.game import Game", "fool_env.game.Game"),
        ("from agents import search", "agents.search"),
        ("from benchmarks import timing", "benchmarks.timing"),
        ("import agents as ours; ours.solver.solve", "agents.solver"),
        ("import agents; agents.arena.tournament", "agents.arena.tournament"),
        ("game._state", "game._state"),
    ],
)
def test_a_private_name_is_found(source, name):
    assert private_names(source) == {name}
