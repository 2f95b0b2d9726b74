"""The settings of the arena's two options: the sequential test and the blunder rate."""

from dataclasses import dataclass

from fool_env.engine.bitboards import CARDS
from fool_env.errors import real_number, whole_number

_DEFAULT_NODES = 1_000_000


@dataclass(frozen=True)
class Sprt:
    """Test "the first entrant is stronger than the second by `margin` Elo".

    This is a sequential probability ratio test: the run stops as soon as it can tell.

    Args:
        margin: The difference to test for, in Elo.
        alpha: The chance to accept the claim if the two are equal.
        beta: The chance to reject it if it is true.
    """

    margin: float
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        for name, high in (("margin", 1000), ("alpha", 0.5), ("beta", 0.5)):
            number = real_number(name, getattr(self, name), above=0, below=high)
            object.__setattr__(self, name, number)


@dataclass(frozen=True)
class Blunders:
    """How the solver judges decisions, for the blunder rate.

    Args:
        max_cards: Only decisions with up to so many cards in play are solved.
        nodes: The budget for a decision. Without either budget, it is a million.
        seconds: A budget in time, which is not reproducible.
    """

    max_cards: int = 24
    nodes: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_cards", whole_number("max_cards", self.max_cards, 2, CARDS))
        if self.seconds is not None:
            seconds = real_number("seconds", self.seconds, above=0, below=86_400)
            object.__setattr__(self, "seconds", seconds)
        if self.nodes is not None:
            object.__setattr__(self, "nodes", whole_number("nodes", self.nodes, 1, 10**15))
        elif self.seconds is None:
            object.__setattr__(self, "nodes", _DEFAULT_NODES)
