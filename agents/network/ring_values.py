"""The ring between two players, when capturing the centre card sweeps and the stock is set aside.

A position here is the moment before a draw: the mover's hand, the other hand, the ring with the
centre card, the centre card, and the stock. The shipped weights depend on the layout of the rows.
"""

import numpy as np

from agents.network.bout_inputs import BOUT_ROWS, ROWS_OF_A_HAND, list_bout_rows, list_hand_rows
from agents.network.values import BOUT_SIZE, CERTAIN, MOST_USED, bout_odds, expected_return, forward
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import (
    PLAIN,
    RANKS,
    TRUMPS,
    cards_of_rank,
    has_card,
    held_ranks,
    ids_above,
    only_lowest,
    victims,
    without_lowest,
)
from fool_env.jit import inline, kernel, shared
from fool_env.jit.intrinsics import count, highest, lowest, scratch

Position = tuple[int, int, int, int, int]

LARGEST_DECK = 36
_RANKS, _LARGEST_STOCK = LARGEST_DECK // 4, LARGEST_DECK - 9
_OWNERS = 4  # The stock, the mover, the other player, or the ring.
_SHARES = np.cumsum(np.indices((4, 4, 4)).sum(axis=0) <= 3) - 1
"""Numbers the ways to share out a rank's three plain cards."""
_KINDS_OF_RANK = (int(_SHARES[-1]) + 1) * _OWNERS
_TOP_CARDS, _ODDS_STEPS = 3, 25

_AT_SWEEPERS = BOUT_ROWS
_AT_RANKS = _AT_SWEEPERS + 2 * ROWS_OF_A_HAND
_AT_TOPS = _AT_RANKS + _RANKS * _KINDS_OF_RANK
_AT_OPEN = _AT_TOPS + _OWNERS**_TOP_CARDS
_AT_STOCK = _AT_OPEN + (_RANKS + 1) ** 2
_AT_CENTRE = _AT_STOCK + (_LARGEST_STOCK + 1) * _RANKS
_AT_ODDS = _AT_CENTRE + _RANKS * _RANKS
RING_ROWS = _AT_ODDS + 2 * _ODDS_STEPS


@inline
def _after_sweep(sweeper: int, other: int, weights: Floats) -> float:
    """The sweeper's log-odds. The holder of the lowest trump attacks."""
    if not other:
        return -CERTAIN
    if lowest(sweeper) < lowest(other):
        return bout_odds(sweeper, other, weights)
    return -bout_odds(other, sweeper, weights)


@inline
def _owner(card: int, mover: int, other: int, ring: int) -> int:
    return has_card(mover, card) + 2 * has_card(other, card) + 3 * has_card(ring, card)


@inline
def _odds_step(log_odds: float) -> int:
    return int(min(max(2 * log_odds + _ODDS_STEPS / 2, 0), _ODDS_STEPS - 1))


@kernel
def list_ring_rows(position: Position, weights: Floats, used: Ints) -> int:
    """The hands as they are and as a sweep would make them, and where the other cards lie."""
    mover, other, ring, centre, stock = position
    n = list_bout_rows(mover, other, used)
    n = list_hand_rows(mover | ring, other, _AT_SWEEPERS, used, n)
    n = list_hand_rows(other | ring, mover, _AT_SWEEPERS + ROWS_OF_A_HAND, used, n)
    for step in range(count(held_ranks(mover | other | ring | stock))):
        rank = RANKS - 1 - step
        plain = cards_of_rank(rank) & PLAIN
        share = _SHARES[16 * count(mover & plain) + 4 * count(other & plain) + count(ring & plain)]
        kind = share * _OWNERS + _owner(rank, mover, other, ring)
        used[n] = _AT_RANKS + step * _KINDS_OF_RANK + kind
        n += 1
    for suit in range(1, 4):
        cards, tops = TRUMPS << (suit * RANKS), 0
        for step in range(_TOP_CARDS):
            tops = tops * _OWNERS + _owner(highest(cards) - step, mover, other, ring)
        lying = ring & cards
        capturers = count(stock & cards & ids_above(lowest(lying))) if lying else 0
        used[n], used[n + 1] = _AT_TOPS + tops, _AT_OPEN + count(lying) * (_RANKS + 1) + capturers
        n += 2
    sweepers = count(stock & TRUMPS & ids_above(lowest(centre)))
    used[n] = _AT_STOCK + count(stock) * _RANKS + sweepers
    used[n + 1] = _AT_CENTRE + (RANKS - 1 - lowest(centre)) * _RANKS + count(stock & TRUMPS)
    used[n + 2] = _AT_ODDS + _odds_step(_after_sweep(mover | ring, other, weights))
    used[n + 3] = _AT_ODDS + _ODDS_STEPS + _odds_step(_after_sweep(other | ring, mover, weights))
    return n + 4


@kernel
def ring_odds(position: Position, weights: Floats) -> float:
    used = scratch(MOST_USED, np.int64)
    return forward(used[: list_ring_rows(position, weights, used)], weights[BOUT_SIZE:])


@inline
def next_position(position: Position, drawn: int, captured: int) -> Position:
    """Both cards are sets. Without a capture, the drawn card joins the ring."""
    mover, other, ring, centre, stock = position
    if captured:
        return other, mover | drawn | captured, ring ^ captured, centre, stock & ~drawn
    return other, mover, ring | drawn, centre, stock & ~drawn


@inline
def is_swept(position: Position) -> bool:
    _, _, ring, centre, stock = position
    return (ring & centre) == 0 or stock == 0


@kernel
def after_turn(position: Position, weights: Floats) -> float:
    """The log-odds of the player whose turn has just led to this position."""
    if is_swept(position):
        waiting, sweeper, ring, _, _ = position
        return _after_sweep(sweeper | ring, waiting, weights)
    return -ring_odds(position, weights)


@shared
def best_capture(position: Position, drawn: int, weights: Floats) -> tuple[float, int]:
    """The mover's log-odds, and the card to capture as a set, which is empty if there is none."""
    options = victims(lowest(drawn)) & position[2]
    choice = only_lowest(options)
    best = after_turn(next_position(position, drawn, choice), weights)
    options = without_lowest(options)
    while options:
        value = after_turn(next_position(position, drawn, only_lowest(options)), weights)
        if value > best:
            best, choice = value, only_lowest(options)
        options = without_lowest(options)
    return best, choice


@kernel
def mean_over_draws(position: Position, weights: Floats) -> float:
    """The mover's expected return: the exact average, over the stock, of the best capture."""
    total, draws = 0.0, position[4]
    while draws:
        total += expected_return(best_capture(position, only_lowest(draws), weights)[0])
        draws = without_lowest(draws)
    return total / count(position[4])
