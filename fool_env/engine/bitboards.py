"""Sets of cards as integers. Bit `13 * suit + rank` is a card, and suit 0 is trumps."""

from fool_env.engine.intrinsics import highest
from fool_env.engine.jit import inline

RANKS = 13
CARDS = 52
PASS = 52
ACTIONS = 53
LONGEST_LEAD = 5

TRUMPS = (1 << RANKS) - 1
ALL_CARDS = (1 << CARDS) - 1
PLAIN = ALL_CARDS & ~TRUMPS
PASS_BIT = 1 << PASS
TWOS = 1 | 1 << 13 | 1 << 26 | 1 << 39
"""A set of ranks times this is all the cards of those ranks."""


@inline
def pack_of(deck: int) -> int:
    """All the cards of a deck of this size: the highest ranks of each suit."""
    return (TRUMPS & -(1 << (RANKS - deck // 4))) * TWOS


@inline
def suit_of(card: int) -> int:
    """All the cards of this card's suit."""
    return TRUMPS << (card * 20 >> 8) * RANKS  # card // 13, for the ids that exist


@inline
def rank_of(card: int) -> int:
    return card - (card * 20 >> 8) * RANKS


@inline
def beaters(card: int) -> int:
    """All the cards that beat this one."""
    return suit_of(card) & -(2 << card) | (TRUMPS if card >= RANKS else 0)


@inline
def victims(card: int) -> int:
    """All the cards that this one beats."""
    return suit_of(card) & (1 << card) - 1 | (PLAIN if card < RANKS else 0)


@inline
def beaten_by(cards: int) -> int:
    """All the cards that one of these beats."""
    beaten = PLAIN if cards & TRUMPS else 0
    for shift in range(0, CARDS, RANKS):
        beaten |= (1 << highest(cards >> shift & TRUMPS | 1)) - 1 << shift
    return beaten


@inline
def held_ranks(cards: int) -> int:
    halves = cards | cards >> 26
    return (halves | halves >> 13) & TRUMPS


@inline
def odd_ranks(cards: int) -> int:
    """The ranks of which there are one or three cards."""
    halves = cards ^ cards >> 26
    return (halves ^ halves >> 13) & TRUMPS


@inline
def paired_ranks(cards: int) -> int:
    """The ranks of which there are two cards or more."""
    either, both = cards | cards >> 26, cards & cards >> 26
    return (both | both >> 13 | either & either >> 13) & TRUMPS
