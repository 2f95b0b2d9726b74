"""The order in which rule-based players part with cards: by rank, with trumps last."""

from fool_env.compiled import ALL_CARDS, LEAD, LEGAL, PASS, TRUMPS, highest, lowest
from fool_env.engine.bitboards import PLAIN, TWOS, held_ranks
from fool_env.engine.jit import inline
from fool_env.engine.state import State


@inline
def cheapest(cards: int) -> int:
    """Of equal costs, the lowest id."""
    plain = cards & PLAIN
    return lowest(plain & TWOS << lowest(held_ranks(plain))) if plain else lowest(cards)


@inline
def costliest(cards: int) -> int:
    """Of equal costs, the lowest id."""
    trumps = cards & TRUMPS
    return highest(trumps) if trumps else lowest(cards & TWOS << highest(held_ranks(cards)))


@inline
def follow_plan(state: State, plan: int) -> int:
    """The next step of a planned lead. One that left the plan gets the cheapest legal card."""
    if state[LEAD] & ~plan == 0:
        return PASS if state[LEAD] == plan else cheapest(plan & ~state[LEAD])
    return cheapest(state[LEGAL] & ALL_CARDS)
