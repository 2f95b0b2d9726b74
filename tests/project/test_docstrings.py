"""`help()` and the API reference explain every public name, member and argument."""

import importlib
import inspect
import re
from functools import cached_property

import pytest

from fool_env.rules import FIELDS
from tests.project.test_public_names import CLASSES, MODULES, NOT_MADE_BY_USERS, is_ours

# They take what Gymnasium or Stable-Baselines3 passes on.
TAKE_ANY_KEYWORD = {
    "RoundFool-v1 vector.call",
    "RoundFool-v1 vector.close_extras",
    "agents.training.CardPolicy",
}
# Named by the libraries that read them.
CONVENTIONS = {"metadata"}


def explained(docstring):
    """The names that have an entry under `Args:` or `Attributes:`."""
    sections = re.findall(r"^(?:Args|Attributes):\n((?: .*\n?)+)", docstring or "", re.MULTILINE)
    return set(re.findall(r"^    \**(\w+): \S", "".join(sections), re.MULTILINE))


def argument_gaps(name, function, docstring):
    parameters = list(inspect.signature(function).parameters.values())
    if hasattr(function, "_defn"):  # Numba gives an intrinsic its typing context first.
        del parameters[0]
    known = {"self", *explained(docstring)}
    if re.search(
        r"^ +\*\*\w+: The fields of `Rules`", docstring or "", re.MULTILINE
    ):  # `Rules` explains them.
        known |= set(FIELDS)
    for parameter in parameters:
        if parameter.kind is parameter.VAR_KEYWORD and name not in TAKE_ANY_KEYWORD:
            yield f"{name} hides its options in **{parameter.name}"
        elif parameter.name not in known:
            yield f"{name} does not explain {parameter.name}"


def function_gaps(name, function):
    if docstring := inspect.getdoc(function):
        yield from argument_gaps(name, function, docstring)
    else:
        yield f"{name} has no docstring"


def class_gaps(name, kind):
    ours = list(filter(is_ours, kind.__mro__))
    docstring = inspect.cleandoc(vars(kind).get("__doc__") or "")
    if not docstring or docstring.startswith(f"{kind.__name__}("):  # A dataclass makes one up.
        yield f"{name} has no docstring"
    if name not in NOT_MADE_BY_USERS and any("__init__" in vars(base) for base in ours):
        yield from argument_gaps(name, kind.__init__, docstring)
    members = {member for base in ours for member in (*vars(base), *inspect.get_annotations(base))}
    for member in sorted(members - CONVENTIONS):
        found = inspect.getattr_static(kind, member, None)
        if member.startswith("_"):
            continue
        if inspect.isfunction(found) or isinstance(found, classmethod | staticmethod):
            yield from function_gaps(f"{name}.{member}", getattr(kind, member))
        elif isinstance(found, property | cached_property):
            if not inspect.getdoc(found):
                yield f"{name}.{member} has no docstring"
        elif not any(member in explained(inspect.getdoc(base)) for base in ours):
            yield f"{name} does not explain {member}"


def gaps(name, thing):
    return list(class_gaps(name, thing) if isinstance(thing, type) else function_gaps(name, thing))


def module_gaps(module):
    for name in module.__all__:
        if callable(thing := getattr(module, name)):
            yield from gaps(f"{module.__name__}.{name}", thing)
        elif name not in explained(inspect.getdoc(module)):
            yield f"{module.__name__} does not explain {name}"


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_is_explained(module):
    assert list(module_gaps(importlib.import_module(module))) == []


@pytest.mark.parametrize("name", CLASSES)
def test_every_environment_and_player_is_explained(name):
    module, _, member = CLASSES[name].partition(":")
    assert gaps(name, getattr(importlib.import_module(module), member)) == []


def test_gaps_are_found():
    def vague(size, seed, **options):
        """Mentions `seed` in passing.

        Args:
            size: How many.
        """

    assert gaps("f", vague) == ["f does not explain seed", "f hides its options in **options"]
    assert gaps("f", lambda: None) == ["f has no docstring"]
