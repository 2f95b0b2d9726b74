"""The inputs that `card-scorer-2` adds: the mover's hand against the next seat's, card by card.

Saved models depend on these values. `feature_names.py` names them, in the same order.
"""

from agents.network.feature_names import (
    ACTION_FEATURES,
    COMPARED_ACTION,
    LADDER_STEPS,
    POSITION_FEATURES,
    SUIT_PATTERNS,
    names,
)
from agents.network.features import (
    DRAWN,
    HAND,
    LEAD,
    LEADING,
    NEXT,
    OPEN,
    PENDING,
    PHASE,
    TAKEN,
    UNSEEN,
    Boards,
    Setting,
    describe_action,
    describe_position,
)
from agents.tactics import cheapest_defence, fewest_leads, left_after_run
from fool_env.arrays import Bytes, Floats
from fool_env.engine.bitboards import (
    ALL_CARDS,
    CARDS,
    LONGEST_LEAD,
    PLAIN,
    RANKS,
    TRUMPS,
    TWOS,
    beaten_by,
    cards_of_ranks,
    held_ranks,
    odd_ranks,
    only_lowest,
    paired_ranks,
)
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import count, highest

_ACTION_SIZE = len(names(COMPARED_ACTION))
_PATTERN_CARDS = 3
_RANKS_FROM_THE_TOP = 9


@inline
def _put_ladder(out: Floats, at: int, mine: int, theirs: int, others: int) -> int:
    """Who holds the highest trump in play, the second highest, and so on."""
    trumps = (mine | theirs | others) & TRUMPS
    for step in range(LADDER_STEPS):
        top = (1 << highest(trumps | 1)) & trumps
        out[at + step] = (mine & top) != 0
        out[at + LADDER_STEPS + step] = (theirs & top) != 0
        trumps ^= top
    return at + 2 * LADDER_STEPS


@inline
def _put_suits(out: Floats, at: int, mine: int, theirs: int) -> int:
    """How many plain suits have each pattern of owners among their three highest cards."""
    out[at : at + SUIT_PATTERNS] = 0
    for shift in range(RANKS, CARDS, RANKS):
        cards, pattern = (mine | theirs) & (TRUMPS << shift), 1
        for _ in range(min(_PATTERN_CARDS, count(cards))):
            top = 1 << highest(cards)
            pattern = 2 * pattern + ((mine & top) != 0)
            cards ^= top
        out[at + pattern - 1] += 0.5
    return at + SUIT_PATTERNS


@inline
def _put_odd_ranks(out: Floats, at: int, cards: int) -> int:
    ranks = odd_ranks(cards)
    for step in range(_RANKS_FROM_THE_TOP):
        out[at + step] = (ranks >> (RANKS - 1 - step)) & 1
    return at + _RANKS_FROM_THE_TOP


@kernel
def _put_shape(out: Floats, at: int, cards: int, against: int, rivals: int) -> int:
    """Singles and pairs by what would beat them, and how far a run would get.

    `rivals` is the size of the other hand, of which `against` is the known part.
    """
    odd, paired = odd_ranks(cards), paired_ranks(cards)
    singles, in_pairs = cards & ((odd & ~paired) * TWOS), cards & (paired * TWOS)
    beatable, weak = beaten_by(against), beaten_by(against & PLAIN) & PLAIN
    left = left_after_run(cards, against) if cards and against else cards
    values = (
        0.4 * count(singles & weak),
        0.5 * count(singles & PLAIN & ~weak),
        0.5 * count(singles & TRUMPS),
        0.5 * count(singles & ~beatable),
        0.5 * count(odd & paired),
        0.25 * count(paired),
        0.2 * count(in_pairs & weak),
        0.4 * count(paired_ranks(cards & PLAIN & ~weak)),
        0.4 * count(held_ranks(in_pairs & ~beatable)),
        0.4 * count(paired & ~paired_ranks(cards & PLAIN)),
        0.5 * count(cheapest_defence(against & TRUMPS, cards)[0]),
        1.0 * (left == 0 and count(against) == rivals),
        0.125 * count(left),
        0.25 * fewest_leads(left),
    )
    for index in range(len(values)):
        out[at + index] = values[index]
    return at + len(values)


@kernel
def compare_position(observation: Bytes, setting: Setting, boards: Boards, out: Floats) -> None:
    describe_position(observation, setting, boards, out)
    mine, theirs = boards[HAND] | boards[DRAWN] | boards[TAKEN], boards[NEXT]
    others = boards[OPEN] | boards[PENDING] | boards[UNSEEN]
    at = _put_ladder(out, POSITION_FEATURES, mine, theirs, others)
    at = _put_suits(out, at, mine, theirs)
    at = _put_odd_ranks(out, at, mine)
    at = _put_odd_ranks(out, at, theirs)
    at = _put_odd_ranks(out, at, mine ^ boards[OPEN])
    at = _put_odd_ranks(out, at, theirs ^ boards[OPEN])
    at = _put_shape(out, at, mine, theirs, boards[NEXT + 1])
    _put_shape(out, at, theirs, mine, count(mine))


@inline
def _cheapest_of(cards: int, ranks: int) -> int:
    """As a set: a card of the lowest of these ranks that is held, plain if possible; or none."""
    ranks &= held_ranks(cards)
    same = cards & cards_of_ranks(only_lowest(ranks))
    same = same & PLAIN if same & PLAIN else same
    return only_lowest(same)


@inline
def _filled_lead(lead: int, hand: int, limit: int) -> int:
    """The lead with partners for all but one of its odd ranks, and then with the lowest pairs."""
    rest = hand & ~lead
    for _ in range(count(odd_ranks(lead)) - 1):
        ranks = odd_ranks(lead) & odd_ranks(rest)  # A partner from these breaks no pair.
        rest ^= _cheapest_of(rest, ranks if ranks else odd_ranks(lead))
        lead |= hand & ~rest
    if odd_ranks(lead) == 0:
        rest ^= _cheapest_of(rest, odd_ranks(rest) if odd_ranks(rest) else TRUMPS)
        lead |= hand & ~rest
    for _ in range((limit - count(lead)) // 2):
        ranks = paired_ranks(rest)
        rest ^= _cheapest_of(rest, ranks)
        rest ^= _cheapest_of(rest, ranks)
    lead |= hand & ~rest
    return lead


@inline
def _put_whole_lead(out: Floats, at: int, lead: int, hand: int, theirs: int) -> None:
    """How a whole lead fares against the cheapest defence, and against one without trumps."""
    spent, unbeaten = cheapest_defence(lead, theirs)
    plain_spent, plain_unbeaten = cheapest_defence(lead, theirs & PLAIN)
    rest, after = hand & ~lead, (theirs ^ spent) | unbeaten
    values = (
        0.2 * count(lead),
        1.0 * (unbeaten != 0),
        0.5 * count(spent & TRUMPS),
        0.5 * count(lead & TRUMPS),
        0.3 * count(plain_unbeaten),
        0.25 * fewest_leads(rest),
        0.25 * fewest_leads(after),
        0.25 * fewest_leads((theirs ^ plain_spent) | plain_unbeaten),
        0.25 * fewest_leads(theirs | lead),
        0.5 * min(4, count(rest & ~beaten_by(after))),
    )
    for index in range(len(values)):
        out[at + index] = values[index]


@kernel
def compare_action(boards: Boards, action: int, out: Floats) -> None:
    mine, theirs = describe_action(boards, action, out)
    hidden = boards[NEXT + 1] - count(boards[NEXT])
    at = _put_shape(out, ACTION_FEATURES, mine, theirs, count(theirs) + hidden)
    at = _put_shape(out, at, theirs, mine, count(mine))
    out[at:_ACTION_SIZE] = 0
    if boards[PHASE] == LEADING:
        card = (1 << action) & ALL_CARDS
        lead = boards[LEAD] | card
        if card:
            lead = _filled_lead(lead, boards[HAND], min(LONGEST_LEAD, boards[NEXT + 1]))
        _put_whole_lead(out, at, lead, boards[HAND], boards[NEXT])
