"""Deal a game, and deal again the cards that a seat has not seen."""

import numpy as np

from fool_env.engine.bitboards import (
    ALL_CARDS,
    TRUMPS,
    held_ranks,
    odd_ranks,
    pack_of,
    without_lowest,
)
from fool_env.engine.chance import Rng, random_below, random_member
from fool_env.engine.moves import defence_actions, lead_actions, start_turn
from fool_env.engine.state import (
    ATTACKER,
    CENTRE,
    DEALER,
    DEALT,
    DECIDED,
    DECK,
    DEFENDER,
    DEFENDING,
    HANDS,
    HIDDEN,
    LEAD,
    LEADING,
    LEGAL,
    LOWEST_TRUMP,
    MAX_PLAYERS,
    NINTH_CARD,
    NINTH_IS_CENTRE,
    NOBODY,
    PHASE,
    PLAYERS,
    RING,
    SWEEPING,
    TRUMP,
    State,
    copy_state,
    late_draws,
    left_of,
    pack_order,
)
from fool_env.jit import inline, kernel, shared
from fool_env.jit.intrinsics import count, lowest, scratch

RING_SIZE = 8


@kernel
def lay_out(state: State, trump: int, dealer: int) -> None:
    """Start a game from the order of the pack."""
    for word in range(PLAYERS):
        state[word] = 0
    order = pack_order(state)
    for position in range(RING_SIZE):
        state[RING] |= 1 << order[position]
    state[CENTRE] = 1 << order[RING_SIZE]
    if state[NINTH_CARD] == NINTH_IS_CENTRE:
        state[SWEEPING] = state[CENTRE]
    state[DEALT] = RING_SIZE + 1
    state[TRUMP], state[DEALER] = trump, dealer
    state[ATTACKER] = state[DEFENDER] = NOBODY
    start_turn(state, left_of(state, dealer))


@inline
def _shuffle_in(state: State, start: int, cards: int, rng: Rng) -> None:
    """Put these cards into the pack in a random order, from position `start` on."""
    order = pack_order(state)
    for placed in range(count(cards)):
        other = start + random_below(rng, placed + 1)
        order[start + placed] = order[other]
        order[other] = lowest(cards)
        cards = without_lowest(cards)


@kernel
def deal(state: State, rng: Rng, dealer: int) -> None:
    """Shuffle and start a game. The dealer is chosen at random if it is NOBODY."""
    # Ids are relative to trumps, so the centre card and its suit are drawn first.
    pack, order = pack_of(state[DECK]), pack_order(state)
    centre = random_member(rng, pack & TRUMPS)
    _shuffle_in(state, 0, pack ^ (1 << centre), rng)
    order[state[DECK] - 1] = order[RING_SIZE]
    order[RING_SIZE] = centre
    trump, by_lot = random_below(rng, 4), random_below(rng, state[PLAYERS])
    lay_out(state, trump, by_lot if dealer == NOBODY else dealer)


@inline
def _take(rng: Rng, pool: int, n: int) -> int:
    taken = 0
    for _ in range(n):
        taken |= 1 << random_member(rng, pool & ~taken)
    return taken


@inline
def can_go_on_leading(state: State) -> bool:
    """An attacker in mid-lead has a card to add, and partners for all odd ranks but one."""
    lonely = odd_ranks(state[LEAD]) & ~held_ranks(state[HANDS + state[ATTACKER]])
    return count(lonely) <= 1 and (lead_actions(state) & ALL_CARDS) != 0


@shared
def redeal(state: State, seat: int, rng: Rng) -> None:
    """Determinise: deal again the cards that a seat has not seen, whatever their old places.

    Args:
        state: A game's state, which is changed in place.
        seat: The seat whose knowledge is kept.
        rng: The generator, which advances.
    """
    order = pack_order(state)
    own = state[HIDDEN] & state[HANDS + seat]
    unseen = state[HIDDEN] ^ own
    for position in range(state[DEALT], state[DECK]):
        unseen |= 1 << order[position]
    for position in range(state[DEALT]):
        order[position] = 0  # The past order would tell who drew what.

    early, late = scratch(MAX_PLAYERS, np.int64), scratch(MAX_PLAYERS, np.int64)
    for other in range(state[PLAYERS]):
        hidden = 0 if other == seat else count(state[HANDS + other] & state[HIDDEN])
        late[other] = min(hidden, late_draws(state, other))
        early[other] = hidden - late[other]
    # Cards held when the lowest trump was shown are not lower trumps.
    too_low = max(0, state[LOWEST_TRUMP] - 1)
    while True:
        pool = unseen
        for other in range(state[PLAYERS]):
            cards = _take(rng, pool & ~too_low, early[other])
            state[HANDS + other] = (state[HANDS + other] & ~unseen) | cards
            pool ^= cards
        for other in range(state[PLAYERS]):
            cards = _take(rng, pool, late[other])
            state[HANDS + other] |= cards
            pool ^= cards
        if state[PHASE] != LEADING or can_go_on_leading(state):
            break
    state[HIDDEN] = own | (unseen ^ pool)
    _shuffle_in(state, state[DEALT], pool, rng)
    if state[PHASE] == LEADING:
        state[LEGAL] = lead_actions(state)
    elif state[PHASE] == DEFENDING:
        state[LEGAL] = defence_actions(state)


@kernel
def conceal(state: State, seat: int, out: State) -> None:
    """Copy a state with stand-ins for unseen cards, so that it tells only what the seat knows."""
    rng = scratch(1, np.uint64)
    rng[0] = 0
    copy_state(state, out)
    redeal(out, seat, rng)


@kernel
def next_dealer(state: State) -> int:
    """Who deals after this finished game: the loser with most cards, or else the same dealer."""
    dealer = seat = state[DEALER]
    if state[PHASE] == DECIDED:
        most = 0
        for _ in range(state[PLAYERS]):
            seat = left_of(state, seat)
            if count(state[HANDS + seat]) > most:
                dealer, most = seat, count(state[HANDS + seat])
    return dealer
