"""The inputs of `master`'s network. All are zero or one, so a position is a list of rows.

Each player who is still in the game has a list: the rows of the table, and then those of its hand.
The shipped weights depend on this layout.
"""

import numpy as np
from numpy.typing import NDArray

from agents.network.afterstates import UNSEEN, Position, blanks
from agents.tactics import cheapest_defence
from fool_env.arrays import Ints
from fool_env.engine.bitboards import (
    ALL_CARDS,
    LONGEST_LEAD,
    PLAIN,
    RANKS,
    TRUMPS,
    TWOS,
    beaten_by,
    cards_of_ranks,
    held_ranks,
    ids_above,
    odd_ranks,
    paired_ranks,
    without_lowest,
)
from fool_env.engine.moves import is_lead
from fool_env.engine.state import (
    CAPTURES,
    CENTRE,
    HANDS,
    HIDDEN,
    IN_RING,
    LOWEST_TRUMP,
    MAX_PLAYERS,
    NINTH_CARD,
    NINTH_IS_COUNT,
    PHASE,
    PLAYER,
    PLAYERS,
    QUIET_BOUTS,
    RING,
    STALEMATE_AFTER,
    SWEEPING,
    left_of,
    stock_size,
)
from fool_env.jit import inline
from fool_env.jit.intrinsics import count, lowest

_AT_HAND, ROWS = 538, 3478
"""The rows of the table come first. A test checks both numbers."""
MOST_USED = 96
"""Room for the rows of one player."""

_LONG, _SHORT = 8, 6  # So many cards of a suit, from the top, are in a pattern.
_LOW_RANKS = 6
_COUNTS = 12

Rows = tuple[int, int]
"""The length of a list so far, and the first row of the next input."""


def _packed_bits() -> NDArray[np.uint8]:
    """At `128 * mask + bits`: those of seven bits that the mask has, moved together."""
    mask, bits = np.indices((128, 128)).reshape(2, -1)
    packed = np.zeros_like(mask)
    for place in reversed(range(7)):
        packed = np.where((mask >> place) & 1, 2 * packed + ((bits >> place) & 1), packed)
    return packed.astype(np.uint8)


_PACKED = _packed_bits()


@inline
def _one_of(used: Ints, at: Rows, value: int, values: int) -> Rows:
    """Add an input with so many values. The last stands for all larger ones too."""
    used[np.uint64(at[0])] = at[1] + min(value, values - 1)
    return at[0] + 1, at[1] + values


@inline
def _pair(used: Ints, at: Rows, first: int, firsts: int, second: int, seconds: int) -> Rows:
    value = min(first, firsts - 1) * seconds + min(second, seconds - 1)
    return _one_of(used, at, value, firsts * seconds)


@inline
def _pattern(ours: int, theirs: int, length: int) -> int:
    """Of the lowest 13 bits: a one, and then a bit for the owner of each card, from the top."""
    held, low = (ours | theirs) & TRUMPS, (1 << _LOW_RANKS) - 1
    upper = _PACKED[np.uint64(128 * (held >> _LOW_RANKS) + ((ours & TRUMPS) >> _LOW_RANKS))]
    lower = _PACKED[np.uint64(128 * (held & low) + (ours & low))]
    owners = (1 << count(held)) | (np.int64(upper) << count(held & low)) | np.int64(lower)
    return int(owners >> max(0, count(held) - length))


@inline
def _suits(used: Ints, at: Rows, ours: int, theirs: int, length: int) -> Rows:
    """The three plain suits share their rows."""
    n, row = _one_of(used, at, _pattern(ours, theirs, length), 2 << length)
    for suit in range(1, 4):
        pattern = _pattern(ours >> (suit * RANKS), theirs >> (suit * RANKS), length)
        used[np.uint64(n + suit - 1)] = row + pattern
    return n + 3, row + (2 << length)


@inline
def _counts(used: Ints, at: Rows, hand: int, other: int) -> Rows:
    """The size of a hand, and its singles and pairs by what would beat them."""
    odd, paired = odd_ranks(hand), paired_ranks(hand)
    singles, in_pairs = hand & cards_of_ranks(odd & ~paired), hand & cards_of_ranks(paired)
    weak, beatable = beaten_by(other & PLAIN), beaten_by(other)
    at = _one_of(used, at, count(hand), 32)
    at = _one_of(used, at, count(hand & TRUMPS), _COUNTS)
    at = _one_of(used, at, count(odd), _COUNTS)
    at = _one_of(used, at, count(hand & ~beatable), _COUNTS)
    at = _one_of(used, at, count(hand & PLAIN & ~weak), _COUNTS)
    at = _one_of(used, at, count(singles & weak), _COUNTS)
    at = _one_of(used, at, count(singles & PLAIN & ~weak), _COUNTS)
    at = _one_of(used, at, count(singles & ~beatable), _COUNTS)
    at = _one_of(used, at, count(held_ranks(in_pairs & ~beatable)), _COUNTS)
    at = _one_of(used, at, count(held_ranks(in_pairs & PLAIN & ~weak)), _COUNTS)
    return _one_of(used, at, count(paired_ranks(hand & ~weak)), _COUNTS)


@inline
def _ranks(used: Ints, at: Rows, hand: int, other: int, in_play: int) -> Rows:
    """Each rank of a hand, by its place from the top, with the other hand's cards of that rank."""
    (n, row), ranks, kinds = at, held_ranks(hand), 3 * 4 * 4
    while ranks:
        rank = lowest(ranks)
        ours, theirs = (hand >> rank) & TWOS, (other >> rank) & TWOS
        kind = 16 * ((ours & 1) + 2 * (theirs & 1)) + 4 * count(ours >> 1) + count(theirs >> 1)
        used[np.uint64(n)] = row + kinds * count(in_play >> (rank + 1)) + kind
        n, ranks = n + 1, without_lowest(ranks)
    return n, row + kinds * RANKS


@inline
def _partners(used: Ints, at: Rows, hand: int, lying: int, stock: int) -> Rows:
    """Each rank of a hand or of the ring, by the cards that may yet pair it."""
    (n, row), ranks, kinds = at, held_ranks(hand | lying), 4 * 3 * 3
    while ranks:
        rank = lowest(ranks)
        cards = TWOS << rank
        kind = 9 * min(count(hand & cards), 3) + 3 * min(count(lying & cards), 2)
        used[np.uint64(n)] = row + kinds * (rank >> 1) + kind + min(count(stock & cards), 2)
        n, ranks = n + 1, without_lowest(ranks)
    return n, row + kinds * 7


@inline
def _beaters_of_any(cards: int) -> int:
    beaters = TRUMPS if cards & PLAIN else 0
    for suit in range(4):
        in_suit = TRUMPS << (suit * RANKS)
        beaters |= in_suit & ids_above(lowest(cards & in_suit)) if cards & in_suit else 0
    return beaters


@inline
def _last_lead(hand: int, other: int) -> int:
    """1 if the whole hand is a lead against the other, and 2 if that could not even beat it."""
    if blanks(hand) or not is_lead(hand, min(LONGEST_LEAD, count(other))):
        return 0
    return 2 if cheapest_defence(hand, other & ALL_CARDS)[1] else 1


@inline
def list_players(position: Position, seats: Ints) -> int:
    """Write the seats that are still in the game, from the mover on. Return their number."""
    seat, n = position[PLAYER], 0
    for _ in range(position[PLAYERS]):
        seats[np.uint64(n)] = seat
        n += position[PHASE] == IN_RING or position[HANDS + seat] != 0
        seat = left_of(position, seat)
    return n


@inline
def list_table_rows(position: Position, in_play: int, used: Ints) -> int:
    """The rules, the stock and the ring. Return the number of rows."""
    stock, ring = position[UNSEEN], position[RING]
    bouts_left = position[STALEMATE_AFTER] - position[QUIET_BOUTS]
    at = _pair(used, (0, 0), position[PLAYERS] - 2, MAX_PLAYERS - 1, bouts_left - 1, 12)
    if not stock:
        return at[0]
    at = _one_of(used, at, stock_size(position), 44)
    at = _one_of(used, at, _pattern(stock, in_play, _SHORT), 2 << _SHORT)
    # Just after the sweep, whoever draws one of these would attack first.
    at = _one_of(used, at, count(stock & max(0, position[LOWEST_TRUMP] - 1)), 4)
    if position[PHASE] != IN_RING:
        return at[0]
    sweepers = count(stock & _beaters_of_any(position[SWEEPING]))
    at = _one_of(used, at, position[NINTH_CARD], 3)
    at = _pair(used, at, sweepers, 10, stock_size(position) >> 1, 14)
    at = _pair(
        used, at, count(ring), 12, 4 * count(stock & _beaters_of_any(ring)) // count(stock), 5
    )
    at = _one_of(used, at, count((in_play & TRUMPS) >> lowest(position[CENTRE])), RANKS + 1)
    at = _pair(used, at, count(ring & TRUMPS), 4, count(stock & TRUMPS), 10)
    for suit in range(1, 4):
        lying = ring & (TRUMPS << (suit * RANKS))
        _pair(used, at, count(lying), 5, count(stock & PLAIN & _beaters_of_any(lying)), 9)
        at = at[0] + 1, at[1]
    return at[0]


@inline
def list_hand_rows(
    position: Position, seats: Ints, place: int, in_play: int, used: Ints, n: int
) -> int:
    """From `used[n]` on, the rows of the player at `seats[place]`. Return the new end."""
    players, stock, lying = len(seats), position[UNSEEN], position[RING] | position[CENTRE]
    whole = position[HANDS + seats[place]]
    whole_left = position[HANDS + seats[place + 1 if place + 1 < players else 0]]
    hand, left = whole & ALL_CARDS, whole_left & ALL_CARDS
    seating = (players - 2) * MAX_PLAYERS + place
    at = _pair(used, (n, _AT_HAND), seating, 5 * MAX_PLAYERS, _last_lead(whole, whole_left), 3)
    at = _pair(used, at, count(whole), 8, count(whole_left), 8)
    at = _suits(used, at, hand, left, _LONG)
    at = _counts(used, at, hand, left)
    at = _ranks(used, at, hand, left, held_ranks(in_play))
    others = in_play & ~hand
    if others == left:
        return at[0]
    right = position[HANDS + seats[place - 1 if place else players - 1]] & ALL_CARDS
    at = _suits(used, at, hand, others, _SHORT)
    at = _pair(used, at, count(right), 8, count(right & ~beaten_by(hand)), 4)
    at = _one_of(used, at, count(right & PLAIN & ~beaten_by(hand & PLAIN)), 8)
    if not stock:
        return at[0]
    at = _pair(used, at, count(blanks(whole)), 6, 8 * count(stock & TRUMPS) // count(stock), 5)
    at = _pair(
        used, at, count(hand & position[HIDDEN]), 6, count(hand & position[HIDDEN] & TRUMPS), 3
    )
    at = _partners(used, at, hand, lying, stock)
    if position[PHASE] != IN_RING:
        return at[0]
    at = _suits(used, at, hand | lying, left, _SHORT - 1)
    at = _counts(used, at, hand | lying, left)
    sweepers = count(stock & _beaters_of_any(position[SWEEPING]))
    draws_last = (stock_size(position) - 1) % players == place
    at = _pair(used, at, place, MAX_PLAYERS, 12 * sweepers // count(stock), 8)
    at = _pair(used, at, draws_last, 2, sweepers, 4)
    if position[NINTH_CARD] == NINTH_IS_COUNT:
        to_go = 8 - position[CAPTURES]
        at = _pair(used, at, to_go, 9, (place + 8 * players - to_go) % players, MAX_PLAYERS)
    return at[0]
