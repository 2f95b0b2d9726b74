"""The order in which rule-based players part with cards: by rank, with trumps last."""

from fool_env.compiled import ALL_CARDS, LEAD, LEGAL, PASS, TRUMPS, highest, lowest
from fool_env.engine.bitboards import PLAIN, cards_of_rank, held_ranks
from fool_env.engine.jit import inline
from fool_env.engine.state import State


@inline
def cheapest(cards: int) -> int:
    """Of equal costs, the lowest id."""
    plain = cards & PLAIN
    if plain:
        return lowest(plain & cards_of_rank(lowest(held_ranks(plain))))
    return lowest(cards)


@inline
def costliest(cards: int) -> int:
    """Of equal costs, the lowest id."""
    trumps = cards & TRUMPS
    if trumps:
        return highest(trumps)
    return lowest(cards & cards_of_rank(highest(held_ranks(cards))))


@inline
def follow_plan(state: State, plan: int) -> int:
    """The next step of a planned lead. One that left the plan gets the cheapest legal card."""
    if (state[LEAD] & ~plan) == 0:
        return PASS if state[LEAD] == plan else cheapest(plan & ~state[LEAD])
    return cheapest(state[LEGAL] & ALL_CARDS)
