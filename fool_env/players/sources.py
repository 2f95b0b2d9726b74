"""The source files of a user's own code, found by reading its imports without running them."""

import ast
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

OUR_PACKAGES = ("fool_env", "agents")


def package_of(module: str | None) -> str:
    return (module or "").partition(".")[0]


def is_ours(value: object) -> bool:
    """Whether this object's very class comes with round-fool."""
    return package_of(type(value).__module__) in OUR_PACKAGES


@cache
def _library_folders() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    # On Windows the list has the environment's own folder too, in which a user may work.
    return [Path(folder).resolve() for folder in folders if folder != sys.prefix]


@cache
def is_library(file: str | Path) -> bool:
    """Whether this file is Python's own, or was installed."""
    return any(map(Path(file).resolve().is_relative_to, _library_folders()))


def is_users_module(name: str | None, player: object) -> bool:
    """The package of the player's class is the user's even if it was installed."""
    package = package_of(name)
    if package in OUR_PACKAGES or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(name or ""), "__file__", None)
    is_home = package in (package_of(type(player).__module__), "__main__")
    return is_home or not (file and is_library(file))


def parsed(file: Path) -> ast.Module:
    """A file that cannot be read counts as empty: importing it is what reports the fault."""
    try:
        return ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ast.Module([], [])


def imported_names(tree: ast.AST) -> Iterator[tuple[str, int]]:
    """Each name that may be a module, with the number of dots before it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, 0) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = f"{node.module}." if node.module else ""
            yield from ((package + alias.name, node.level) for alias in node.names)


def module_files(name: str, folders: list[str]) -> Iterator[Path]:
    """The user's files that importing this dotted name from these folders would run."""
    for part in name.split("."):
        spec = PathFinder.find_spec(part, folders)
        if spec is None or (spec.origin and is_library(spec.origin)):
            return
        if spec.origin:
            yield Path(spec.origin).resolve()
        folders = list(spec.submodule_search_locations or ())


def own_files(file: Path) -> list[Path]:
    """This file, and those of the user's that it imports, directly or not."""
    files = [file.resolve()]
    for current in files:  # The list grows meanwhile.
        for name, dots in imported_names(parsed(current)):
            if dots:
                folders = [str(folder) for folder in current.parents[dots - 1 : dots]]
            elif package_of(name) in (*OUR_PACKAGES, *sys.stdlib_module_names):
                continue
            else:
                folders = [str(files[0].parent), *sys.path]
            files += [found for found in module_files(name, folders) if found not in files]
    return files
