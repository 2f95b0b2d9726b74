"""Sets of cards as integers. Bit `13 * suit + rank` is a card, and suit 0 is trumps."""

from fool_env.jit import inline
from fool_env.jit.intrinsics import highest

RANKS = 13
CARDS = 52
PASS = 52
ACTIONS = 53
LONGEST_LEAD = 5

TRUMPS = (1 << RANKS) - 1
ALL_CARDS = (1 << CARDS) - 1
PLAIN = ALL_CARDS & ~TRUMPS
PASS_BIT = 1 << PASS
TWOS = sum(1 << first for first in range(0, CARDS, RANKS))
"""A set of ranks times this is all the cards of those ranks."""

_TWO_SUITS = 2 * RANKS


@inline
def has_card(cards: int, card: int) -> bool:
    return ((cards >> card) & 1) != 0


@inline
def only_lowest(cards: int) -> int:
    """The set of just the card with the lowest id. It is empty if `cards` is."""
    return cards & -cards


@inline
def without_lowest(cards: int) -> int:
    return cards & (cards - 1)


@inline
def has_several(cards: int) -> bool:
    return without_lowest(cards) != 0


@inline
def ids_below(card: int) -> int:
    """The set of all lower ids."""
    return (1 << card) - 1


@inline
def ids_above(card: int) -> int:
    """The set of all higher ids, up to the end of the word."""
    return -(2 << card)


@inline
def cards_of_ranks(ranks: int) -> int:
    return ranks * TWOS


@inline
def cards_of_rank(rank: int) -> int:
    return TWOS << rank


@inline
def pack_of(deck: int) -> int:
    """All the cards of a deck of this size: the highest ranks of each suit."""
    return cards_of_ranks(TRUMPS & ~ids_below(RANKS - deck // 4))


@inline
def _suit_start(card: int) -> int:
    """The id of the two of this card's suit."""
    suit = (card * 20) >> 8  # card // 13 for the ids that exist, in fewer instructions
    return suit * RANKS


@inline
def suit_of(card: int) -> int:
    """All the cards of this card's suit."""
    return TRUMPS << _suit_start(card)


@inline
def rank_of(card: int) -> int:
    return card - _suit_start(card)


@inline
def beaters(card: int) -> int:
    """The set of all the cards that beat this one.

    Args:
        card: A card's id, from 0 to 51.
    """
    return (suit_of(card) & ids_above(card)) | (TRUMPS if card >= RANKS else 0)


@inline
def victims(card: int) -> int:
    """All the cards that this one beats."""
    return (suit_of(card) & ids_below(card)) | (PLAIN if card < RANKS else 0)


@inline
def beaten_by(cards: int) -> int:
    """All the cards that one of these beats."""
    beaten = PLAIN if cards & TRUMPS else 0
    for start in range(0, CARDS, RANKS):
        ranks = (cards >> start) & TRUMPS
        top = highest(ranks | 1)  # A void counts as a two, which beats nothing.
        beaten |= ids_below(top) << start
    return beaten


# These three lay the suits on top of each other, by halving twice.


@inline
def held_ranks(cards: int) -> int:
    halves = cards | (cards >> _TWO_SUITS)
    return (halves | (halves >> RANKS)) & TRUMPS


@inline
def odd_ranks(cards: int) -> int:
    """The ranks of which there are one or three cards."""
    halves = cards ^ (cards >> _TWO_SUITS)
    return (halves ^ (halves >> RANKS)) & TRUMPS


@inline
def paired_ranks(cards: int) -> int:
    """The ranks of which there are two cards or more."""
    either, both = cards | (cards >> _TWO_SUITS), cards & (cards >> _TWO_SUITS)
    return (both | (both >> RANKS) | (either & (either >> RANKS))) & TRUMPS
