"""The settings of the arena's two options: the sequential test and the blunder rate."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from fool_env.engine.bitboards import CARDS
from fool_env.errors import InputError, shown, whole_number

_DEFAULT_NODES = 1_000_000


def _between(name: str, value: Any, low: float, high: float) -> float:
    number: Any = value
    if isinstance(value, bool) or not isinstance(value, Real) or not low < number < high:
        raise InputError(f"{name} must be above {low} and below {high:,}, not {shown(value)}")
    return float(value)


@dataclass(frozen=True)
class Sprt:
    """Test "the first entrant is stronger than the second by `margin` Elo".

    `alpha` is the chance to accept that if they are equal, `beta` to reject it if it is true.
    """

    margin: float
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        for name, high in (("margin", 1000), ("alpha", 0.5), ("beta", 0.5)):
            object.__setattr__(self, name, _between(name, getattr(self, name), 0, high))


@dataclass(frozen=True)
class Blunders:
    """Judge decisions with up to `max_cards` in play, each within `nodes` or `seconds`.

    Without either, the budget is a million nodes. Only a budget in nodes is repeatable.
    """

    max_cards: int = 24
    nodes: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_cards", whole_number("max_cards", self.max_cards, 2, CARDS))
        if self.seconds is not None:
            object.__setattr__(self, "seconds", _between("seconds", self.seconds, 0, 86_400))
        if self.nodes is not None:
            object.__setattr__(self, "nodes", whole_number("nodes", self.nodes, 1, 10**15))
        elif self.seconds is None:
            object.__setattr__(self, "nodes", _DEFAULT_NODES)
