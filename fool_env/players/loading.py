"""Run a user's .py file, so that it imports the modules beside it and not another player's."""

import ast
import importlib
import runpy
import secrets
import site
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from fool_env.errors import InputError
from fool_env.players.protocol import is_our_module


def add_to_path(folder: Path) -> None:
    """Last, so that a file called `random.py` hides no library."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _places(spec: Any) -> set[Path]:
    places = [spec.origin] if spec.origin else spec.submodule_search_locations or []
    return {Path(place).resolve() for place in places}


def _is_taken(name: str, folder: Path) -> bool:
    """Whether the folder has this module, but `import` gives a user's module from elsewhere."""
    if name in sys.stdlib_module_names or is_our_module(name):
        return False
    beside = PathFinder.find_spec(name, [str(folder)])
    usual = getattr(sys.modules.get(name), "__spec__", None) or PathFinder.find_spec(name)
    if beside is None or usual is None:
        return False
    # On Windows the list has the environment's own folder too, in which a user may work.
    installed = {site.getusersitepackages(), *site.getsitepackages()} - {sys.prefix}
    libraries = [Path(library).resolve() for library in installed]
    others = _places(usual) - _places(beside)
    return any(not any(map(place.is_relative_to, libraries)) for place in others)


class _Beside:
    """An import hook, by which these names are the modules in one folder."""

    def __init__(self, folder: Path, names: set[str]) -> None:
        self._folder, self._names = folder, names

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._names:
            return None
        spec = PathFinder.find_spec(name, [str(self._folder)])
        if spec and not spec.origin:  # A plain folder would gather its namesakes on the path.
            spec.submodule_search_locations = [str(self._folder / name)]
        return spec


def _withdraw(names: set[str]) -> dict[str, Any]:
    loaded = [name for name in sys.modules if name.partition(".")[0] in names]
    return {name: sys.modules.pop(name) for name in loaded}


def _check_no_late_import(file: Path, names: set[str]) -> None:
    """It would run when the names are another player's again."""
    functions = (
        n for n in ast.walk(ast.parse(file.read_bytes())) if isinstance(n, ast.FunctionDef)
    )
    for function in functions:
        for node in ast.walk(function):
            imported = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom) and not node.level:
                imported = [node.module or ""]
            if late := {name.partition(".")[0] for name in imported} & names:
                raise InputError(
                    f"`{function.name}` imports {min(late)} as it runs, and another player has a "
                    "module of that name too. Move that import to the top of its file"
                )


def run_file(path: str) -> dict[str, Any]:
    """The names that the file defines."""
    file = Path(path).resolve(strict=True)
    folder = file.parent
    beside = {other.stem for other in folder.iterdir() if other.suffix in ("", ".py")}
    beside = {name for name in beside if name.isidentifier()}
    taken = {name for name in beside if _is_taken(name, folder)}
    add_to_path(folder)
    if not taken:
        return runpy.run_path(str(file))
    # The folder's other modules may use a taken one, so those that are new are kept apart too.
    own = taken | {name for name in beside - sys.modules.keys() if _comes_from(name, folder)}
    hook, others = _Beside(folder, own), _withdraw(own)
    sys.meta_path.insert(0, hook)
    try:
        names = runpy.run_path(str(file))
    finally:
        sys.meta_path.remove(hook)
        loaded = _withdraw(own).values()
        sys.modules.update(others)
    for module in loaded:
        # Under a name that cannot be imported, it goes to workers whole.
        module.__name__ += f"-{secrets.token_hex(4)}"
    for source in filter(None, (file, *(module.__file__ for module in loaded))):
        if Path(source).suffix == ".py":
            _check_no_late_import(Path(source), taken)
    return names


def _comes_from(name: str, folder: Path) -> bool:
    spec = PathFinder.find_spec(name)
    return spec is not None and all(place.is_relative_to(folder) for place in _places(spec))
