"""Run a user's .py file, so that it imports the modules beside it and not another player's."""

import ast
import importlib
import runpy
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from fool_env.errors import InputError
from fool_env.players.sources import (
    OUR_PACKAGES,
    imported_names,
    is_library,
    own_files,
    package_of,
    parsed,
)


def add_to_path(folder: Path) -> None:
    """Last, so that a file called `random.py` hides no library."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _is_taken(name: str, folder: Path) -> bool:
    """Whether the folder has this module, but `import` gives a user's module from elsewhere."""
    beside = PathFinder.find_spec(name, [str(folder)])
    if beside is None or name in (*OUR_PACKAGES, *sys.stdlib_module_names):
        return False
    usual = getattr(sys.modules.get(name), "__spec__", None) or PathFinder.find_spec(name)
    if usual is None:
        return False
    places = [usual.origin] if usual.origin else list(usual.submodule_search_locations or ())
    own = Path(beside.origin or folder / name).resolve()
    return any(not is_library(place) and Path(place).resolve() != own for place in places)


def _imports(tree: ast.AST) -> set[str]:
    return {package_of(name) for name, dots in imported_names(tree) if not dots}


def _taken_names(file: Path) -> set[str]:
    """The modules to load apart: if one name is taken, all beside the file, as they may use it."""
    folder, sources = file.parent, own_files(file)
    trees = [parsed(source) for source in sources]
    imported = set().union(*map(_imports, trees))
    taken = {name for name in imported if _is_taken(name, folder)}
    if not taken:
        return set()
    tops = {path.relative_to(folder).parts[0] for path in sources if path.is_relative_to(folder)}
    apart = taken | (imported & {top.removesuffix(".py") for top in tops})
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.FunctionDef) and (late := _imports(node) & apart):
            raise InputError(
                f"`{node.name}` imports {min(late)} as it runs, and another player has a module "
                f"called {min(taken)} too. Move that import to the top of its file, or rename one"
            )
    return apart


def _withdraw(names: set[str]) -> dict[str, Any]:
    loaded = [name for name in sys.modules if package_of(name) in names]
    return {name: sys.modules.pop(name) for name in loaded}


@contextmanager
def _apart(folder: Path, names: set[str]) -> Iterator[None]:
    """Within this block these names are the folder's modules, and afterwards as they were."""

    class Beside:
        @staticmethod
        def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
            if name not in names:
                return None
            spec = PathFinder.find_spec(name, [str(folder)])
            if spec and not spec.origin:  # A plain folder would gather its namesakes on the path.
                spec.submodule_search_locations = [str(folder / name)]
            return spec

    others = _withdraw(names)
    sys.meta_path.insert(0, Beside)
    try:
        yield
    finally:
        sys.meta_path.remove(Beside)
        for module in _withdraw(names).values():
            # Under a name that cannot be imported, it goes to workers whole.
            module.__name__ += f"-{secrets.token_hex(4)}"
        sys.modules.update(others)


def run_file(path: str) -> dict[str, Any]:
    """The names that the file defines."""
    file = Path(path).resolve()
    taken = _taken_names(file)
    if file.is_file() and not taken:
        add_to_path(file.parent)
    with _apart(file.parent, taken):
        return runpy.run_path(str(file))
