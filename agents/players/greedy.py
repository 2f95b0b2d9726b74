"""The player `greedy`. Its play never changes, so that results stay comparable."""

from agents.tactics import cheapest, costliest, follow_plan
from fool_env.compiled import (
    ALL_CARDS,
    HANDS,
    IN_RING,
    LEAD,
    LEADING,
    LEGAL,
    PASS,
    PHASE,
    PLAYER,
    SWEEPING,
    CompiledPlayer,
    count,
    lowest,
)
from fool_env.engine.bitboards import PLAIN, cards_of_rank, paired_ranks
from fool_env.engine.chance import Rng
from fool_env.engine.moves import is_lead, lead_limit
from fool_env.engine.state import State
from fool_env.jit import inline, kernel
from fool_env.players.policies import Policy, Weights
from fool_env.rules import Rules


@inline
def _greedy_lead(hand: int, limit: int) -> int:
    if is_lead(hand, limit):
        return hand
    plain, lead = hand & PLAIN, 0
    pool = plain if plain else hand
    while count(pool) >= 3 and paired_ranks(pool) and count(lead) + 3 <= limit:
        rank = cards_of_rank(lowest(paired_ranks(pool)))
        for _ in range(2):
            card = 1 << cheapest(pool & rank)
            pool, lead = pool ^ card, lead | card
    return lead | (1 << cheapest(pool))


@kernel
def greedy_policy(state: State, rng: Rng, weights: Weights) -> int:
    cards = state[LEGAL] & ALL_CARDS
    if not cards:
        return PASS
    if state[PHASE] == IN_RING:
        quiet = cards & ~state[SWEEPING]
        return costliest(quiet if quiet else cards)
    if state[PHASE] == LEADING:
        hand = state[HANDS + state[PLAYER]] | state[LEAD]
        return follow_plan(state, _greedy_lead(hand, lead_limit(state)))
    return cheapest(cards)


class Greedy(CompiledPlayer):
    """The player "greedy": captures its costliest card, and leads and defends with its cheapest.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
    """

    def policy(self, rules: Rules) -> tuple[Policy, None]:
        return greedy_policy, None
