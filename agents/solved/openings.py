"""The starts of games: all of them, or a sample."""

from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from fool_env.cards import members
from fool_env.engine.bitboards import TRUMPS, pack_of
from fool_env.engine.dealing import RING_SIZE, lay_out
from fool_env.engine.jit import kernel
from fool_env.engine.state import State, pack_order
from fool_env.rules import Rules, blank_state

Packs = NDArray[np.int8]
"""A row of action ids for each deal, in dealing order."""


def all_packs(rules: Rules) -> Packs:
    """Each layout of ring and centre, with each first draw. All these are equally likely."""
    cards, layouts = members(pack_of(rules.deck)), []
    for centre in members(pack_of(rules.deck) & TRUMPS):
        others = [card for card in cards if card != centre]
        for ring in combinations(others, RING_SIZE):
            layouts.append([*ring, centre, *(card for card in others if card not in ring)])
    table, stock = np.split(np.array(layouts, np.int8), [RING_SIZE + 1], axis=1)
    packs = [np.hstack([table, np.roll(stock, turn, axis=1)]) for turn in range(stock.shape[1])]
    return np.stack(packs, axis=1).reshape(-1, rules.deck)


def random_packs(rules: Rules, deals: int, rng: np.random.Generator) -> Packs:
    cards = np.array(members(pack_of(rules.deck)), np.int8)
    centres = rng.choice(members(pack_of(rules.deck) & TRUMPS), deals)
    others = np.tile(cards, (deals, 1))[cards != centres[:, None]].reshape(deals, -1)
    return np.insert(rng.permuted(others, axis=1), RING_SIZE, centres, axis=1)


def trumps_and_dealers(suits_matter: bool, seats_matter: bool) -> NDArray[np.int64]:
    """A row for each way to start a game from one pack that a player can tell from the others."""
    ways = product(range(4 if suits_matter else 1), range(2 if seats_matter else 1))
    return np.array(list(ways), np.int64)


@kernel
def _lay_out_all(states: State, packs: Packs, ways: NDArray[np.int64]) -> None:
    for row in range(len(states)):
        order = pack_order(states[row])
        for place in range(packs.shape[1]):
            order[place] = packs[row, place]
        lay_out(states[row], ways[row, 0], ways[row, 1])


def openings(rules: Rules, packs: Packs, ways: NDArray[np.int64]) -> State:
    """A state for each pack, with the trump suit and the dealer in its row of `ways`."""
    states = np.tile(blank_state(rules), (len(packs), 1))
    _lay_out_all(states, packs, ways)
    return states
