"""The rules under which the whole game is solved."""

from fool_env.errors import InputError
from fool_env.rules import Rules, differences

_SOLVED = Rules(players=2, deck=16, stock="aside")
_BINDING = ("players", "deck", "stock")


def is_solved(rules: Rules) -> bool:
    return not differences(_SOLVED, rules, _BINDING)


def check_solved(rules: Rules, feature: str) -> None:
    """`feature` names what needs the solved game."""
    if misfit := differences(_SOLVED, rules, _BINDING):
        raise InputError(f"{feature} is only for the solved game, which has {misfit}")
