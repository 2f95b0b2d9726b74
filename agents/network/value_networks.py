"""The two value networks of `master`: for bouts between two open hands, and for the ring.

Each gives the log-odds that the player to move wins. Their inputs are all zero or one, so the first
layer is a sum of the rows that a position switches on. The shipped weights depend on the layout of
those rows. One flat array holds the bout network's weights, and then the ring network's.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from agents.network.dense import LANES, aligned, dense, inputs_above
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import (
    PLAIN,
    RANKS,
    TRUMPS,
    TWOS,
    beaten_by,
    cards_of_rank,
    cards_of_ranks,
    has_card,
    held_ranks,
    ids_above,
    odd_ranks,
    only_lowest,
    paired_ranks,
    victims,
    without_lowest,
)
from fool_env.jit import float_kernel, inline, kernel, shared
from fool_env.jit.intrinsics import count, highest, lowest, scratch

FOLDER = Path(__file__).parent / "trained/values"
WIDE, NARROW = 64, 32
CERTAIN = 100.0
"""The log-odds of a game that is won."""
MOST_USED = 96
"""Room for the rows of a position."""

_UPPER_SIZE = (WIDE + 1) * NARROW + NARROW + LANES


def size_of(rows: int) -> int:
    return _UPPER_SIZE + (rows + 1) * WIDE


def flat_weights(tensors: dict[str, Any]) -> Floats:
    """Of one network, as `forward` reads them."""
    names = ("narrow.bias", "narrow.weight", "head.weight", "head.bias")
    upper = [tensors[name].T for name in names]
    parts = [*upper, np.zeros(LANES - 1), tensors["bias"], tensors["rows.weight"]]
    return aligned([part.astype(np.float32) for part in parts])


@cache
def trained(*names: str) -> Floats:
    return aligned([flat_weights(load_file(FOLDER / f"{name}.safetensors")) for name in names])


@float_kernel
def forward(rows: Ints, weights: Floats) -> float:
    wide, narrow = scratch(WIDE, np.float32), scratch(NARROW, np.float32)
    active = scratch(WIDE, np.int64)
    dense(weights[_UPPER_SIZE:], None, rows, wide, WIDE)
    dense(weights, wide, active[: inputs_above(wide, 0, active)], narrow, NARROW)
    head = weights[(WIDE + 1) * NARROW :]
    total = head[NARROW]
    for unit in range(NARROW):
        total += max(narrow[unit], np.float32(0)) * head[unit]
    return total


@inline
def expected_return(log_odds: float) -> float:
    return np.tanh(log_odds / 2)


@inline
def return_among(players: int, value: float) -> float:
    """The return for a value, -1 to 1, between the last two holders. Exactly 0 is a draw."""
    chance = (1 + value) / 2
    return chance / (players - 1) - (1 - chance) if value else 0.0


# The bout network.

_PATTERN_RANKS, _PATTERN_CARDS = 9, 8
_PATTERNS = 2 << _PATTERN_CARDS
_KINDS_IN_BOUT = 4 * 4 * 3  # The plain cards of each hand, and who has the trump.
_COUNTS, _LARGEST_COUNT, _LARGEST_SIZE = 10, 11, 31
_ROWS_OF_A_HAND = _LARGEST_SIZE + 1 + _COUNTS * (_LARGEST_COUNT + 1)

_AT_BOUT_RANKS = 2 * _PATTERNS
_AT_HANDS = _AT_BOUT_RANKS + RANKS * _KINDS_IN_BOUT
BOUT_ROWS = _AT_HANDS + 2 * _ROWS_OF_A_HAND
BOUT_SIZE = size_of(BOUT_ROWS)


def _patterns() -> tuple[NDArray[np.int16], NDArray[np.int16]]:
    """A suit's ranks as digits of base three, and the pattern of each such number.

    A pattern is a one, and then a bit for the owner of each card, from the top.
    """
    places = np.arange(_PATTERN_RANKS)
    ternary = ((np.arange(2**_PATTERN_RANKS)[:, None] >> places) & 1) @ 3**places
    numbers = np.arange(3**_PATTERN_RANKS)
    patterns = np.ones_like(numbers)
    for place in reversed(places):
        owner = numbers // 3**place % 3
        grows = (owner > 0) & (patterns < _PATTERNS // 2)
        patterns[grows] = 2 * patterns[grows] + (owner[grows] == 1)
    return ternary.astype(np.int16), patterns.astype(np.int16)


_TERNARY, _PATTERN_OF = _patterns()


@inline
def _pattern(attacker: int, defender: int, suit_shift: int) -> int:
    shift, mask = suit_shift + RANKS - _PATTERN_RANKS, (1 << _PATTERN_RANKS) - 1
    number = _TERNARY[(attacker >> shift) & mask] + 2 * _TERNARY[(defender >> shift) & mask]
    return int(_PATTERN_OF[np.uint64(number)])


@inline
def _list_hand_rows(hand: int, other: int, first_row: int, used: Ints, n: int) -> int:
    """The size of a hand, and counts of its singles and pairs by what would beat them."""
    odd, paired = odd_ranks(hand), paired_ranks(hand)
    singles, in_pairs = hand & cards_of_ranks(odd & ~paired), hand & cards_of_ranks(paired)
    weak, beatable = beaten_by(other & PLAIN), beaten_by(other)
    counts = (
        count(hand & TRUMPS),
        count(odd),
        count(hand & ~beatable),
        count(hand & PLAIN & ~weak),
        count(singles & weak),
        count(singles & PLAIN & ~weak),
        count(singles & ~beatable),
        count(held_ranks(in_pairs & ~beatable)),
        count(held_ranks(in_pairs & PLAIN & ~weak)),
        count(paired_ranks(hand & ~weak)),
    )
    used[n] = first_row + min(count(hand), _LARGEST_SIZE)
    row = first_row + _LARGEST_SIZE + 1
    for index in range(_COUNTS):
        used[n + 1 + index] = row + min(counts[index], _LARGEST_COUNT)
        row += _LARGEST_COUNT + 1
    return n + 1 + _COUNTS


@inline
def list_bout_rows(attacker: int, defender: int, used: Ints) -> int:
    """Write the rows of a position at the start of a bout, and return how many there are."""
    used[0] = _pattern(attacker, defender, 0)
    for suit in range(1, 4):
        used[suit] = _PATTERNS + _pattern(attacker, defender, suit * RANKS)
    n = _list_hand_rows(attacker, defender, _AT_HANDS, used, 4)
    n = _list_hand_rows(defender, attacker, _AT_HANDS + _ROWS_OF_A_HAND, used, n)
    row, ranks = _AT_BOUT_RANKS, held_ranks(attacker | defender)
    while ranks:
        rank = highest(ranks)
        ours, theirs = (attacker >> rank) & TWOS, (defender >> rank) & TWOS
        trump = (ours & 1) + 2 * (theirs & 1)
        used[np.uint64(n)] = row + 16 * trump + 4 * count(ours & PLAIN) + count(theirs & PLAIN)
        n, row, ranks = n + 1, row + _KINDS_IN_BOUT, ranks ^ (1 << rank)
    return n


@kernel
def bout_odds(attacker: int, defender: int, weights: Floats) -> float:
    used = scratch(MOST_USED, np.int64)
    return forward(used[: list_bout_rows(attacker, defender, used)], weights)


@inline
def after_bout(attacker: int, defender: int, defence: int, weights: Floats) -> float:
    """The attacker's log-odds after a defence. `attacker` is the hand without the lead."""
    left = defender ^ defence
    if not (attacker and left):
        return CERTAIN * ((left != 0) - (attacker != 0))
    if defence & ~defender:
        return bout_odds(attacker, left, weights)
    return -bout_odds(left, attacker, weights)


# The ring network: two players, a sweep by capturing the centre card, and the stock set aside.

Position = tuple[int, int, int, int, int]
"""Before a draw: the mover's hand, the other hand, the ring with the centre card, that card, and
the stock."""

LARGEST_DECK = 36
_RANKS, _LARGEST_STOCK = LARGEST_DECK // 4, LARGEST_DECK - 9
_OWNERS = 4  # The stock, the mover, the other player, or the ring.
_SHARES = np.cumsum(np.indices((4, 4, 4)).sum(axis=0) <= 3) - 1
"""Numbers the ways to share out a rank's three plain cards."""
_KINDS_IN_RING = (int(_SHARES[-1]) + 1) * _OWNERS
_TOP_CARDS, _ODDS_STEPS = 3, 25

_AT_SWEEPERS = BOUT_ROWS
_AT_RING_RANKS = _AT_SWEEPERS + 2 * _ROWS_OF_A_HAND
_AT_TOPS = _AT_RING_RANKS + _RANKS * _KINDS_IN_RING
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
    n = _list_hand_rows(mover | ring, other, _AT_SWEEPERS, used, n)
    n = _list_hand_rows(other | ring, mover, _AT_SWEEPERS + _ROWS_OF_A_HAND, used, n)
    for step in range(count(held_ranks(mover | other | ring | stock))):
        rank = RANKS - 1 - step
        plain = cards_of_rank(rank) & PLAIN
        share = _SHARES[16 * count(mover & plain) + 4 * count(other & plain) + count(ring & plain)]
        kind = share * _OWNERS + _owner(rank, mover, other, ring)
        used[n] = _AT_RING_RANKS + step * _KINDS_IN_RING + kind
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
