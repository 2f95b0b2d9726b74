"""The inputs of `card-scorer-1`, computed from an observation and nothing else.

One vector describes the position, and one describes each legal action. None of them names a plain
suit or a seat, so every card shares the same weights, and one network fits any number of players.
Saved models depend on these values: a change needs a new architecture beside this one.
`feature_names.py` names them, in the order in which they are written here.
"""

import numpy as np
from numpy.typing import NDArray

from agents.network.feature_names import ACTION, ACTION_FEATURES, starts
from agents.tactics import cheapest_beater, cheapest_defence, rank_sum
from fool_env.arrays import Bytes, Floats
from fool_env.engine.bitboards import (
    ALL_CARDS,
    CARDS,
    LONGEST_LEAD,
    PASS,
    PLAIN,
    RANKS,
    TRUMPS,
    beaten_by,
    cards_of_rank,
    cards_of_ranks,
    ids_above,
    ids_below,
    odd_ranks,
    only_lowest,
    pack_of,
    rank_of,
    suit_of,
    victims,
)
from fool_env.engine.moves import is_lead
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import count, gather, highest, lowest
from fool_env.observation import (
    AT_ANSWERS,
    AT_CAPTURES,
    AT_CENTRE,
    AT_DRAWN,
    AT_HAND,
    AT_LEAD,
    AT_PHASE,
    AT_QUIET_BOUTS,
    AT_RING,
    AT_SEATS,
    AT_STALEMATE_WARNING,
    AT_STOCK_SIZE,
    AT_SWEEPING,
    AT_TAKEN,
    AT_TO_ANSWER,
)
from fool_env.rules import Rules

Boards = NDArray[np.int64]
Setting = tuple[int, int, bool]
"""The number of players, the size of the deck, and whether hands are refilled."""

HAND, OPEN, SWEEPING, DRAWN, LEAD, PENDING, TAKEN, UNSEEN, LIVE, PHASE = range(10)
# The known cards of the seats in play, clockwise from the observer. Each is followed by its size.
NEXT, THIRD, PREVIOUS = 10, 12, 14
BOARDS_SIZE = 16

RING, LEADING, DEFENDING = 1, 2, 4  # Values of PHASE.


def setting_of(rules: Rules) -> Setting:
    return rules.players, rules.deck, rules.stock == "refill"


@kernel
def read_boards(observation: Bytes, setting: Setting, boards: Boards) -> None:
    players, deck, refill = setting
    at_discards = AT_SEATS + 4 * players + RANKS
    boards[:] = 0
    boards[HAND] = gather(observation, AT_HAND, CARDS)
    boards[OPEN] = gather(observation, AT_RING, CARDS) | gather(observation, AT_CENTRE, RANKS)
    boards[DRAWN] = gather(observation, AT_DRAWN, CARDS)
    boards[LEAD] = gather(observation, AT_LEAD, CARDS)
    answered = gather(observation, AT_TO_ANSWER, CARDS) - 1  # Every id below the card to answer.
    boards[PENDING] = boards[LEAD] & ~answered
    boards[TAKEN] = gather(observation, AT_TAKEN, CARDS)
    boards[PHASE] = gather(observation, AT_PHASE, 3)
    last_card = observation[AT_STOCK_SIZE] == 0
    boards[SWEEPING] = boards[OPEN] if last_card else gather(observation, AT_SWEEPING, CARDS)
    seen = boards[HAND] | boards[OPEN] | boards[DRAWN] | boards[LEAD]
    found = 0
    for place in range(1, players):
        cards = gather(observation, at_discards + (place + 1) * CARDS, CARDS)
        size = observation[AT_SEATS + place]
        seen |= cards
        if size or boards[PHASE] == RING or observation[AT_SEATS + 2 * players + place]:
            if found < 2:
                boards[NEXT + 2 * found], boards[NEXT + 2 * found + 1] = cards, size
            boards[PREVIOUS], boards[PREVIOUS + 1] = cards, size
            found += 1
    gone = gather(observation, at_discards, CARDS) | gather(observation, AT_ANSWERS, CARDS)
    if refill or boards[PHASE] == RING:
        boards[UNSEEN] = pack_of(deck) & ~seen & ~gone
    if refill and last_card and found == 1 and boards[PHASE] != RING:
        # With the stock gone, the only other hand holds every unseen card.
        boards[NEXT] = boards[PREVIOUS] = boards[NEXT] | boards[UNSEEN]
    boards[LIVE] = seen | boards[UNSEEN]


_AT_CAPTURE, _AT_LEADING, _AT_LEAD_DEFENCE, _AT_REMAINING_DEFENCE, _AT_ANSWER, _AT_HAND_AFTER = (
    starts(ACTION)[block]
    for block in ("capture", "lead", "lead_defence", "remaining_defence", "answer", "hand_after")
)

_SIX = 4


@inline
def _put_ranks(out: Floats, at: int, cards: int) -> int:
    """Trumps and plain cards by rank. Ranks below the six count as sixes."""
    low = cards_of_ranks(ids_below(_SIX + 1))
    out[at], out[at + 9] = count(cards & low & TRUMPS), 0.5 * count(cards & low & PLAIN)
    for step in range(1, 9):
        out[at + step] = (cards >> (_SIX + step)) & 1
        out[at + 9 + step] = 0.5 * count(cards & PLAIN & cards_of_rank(_SIX + step))
    return at + 18


@inline
def _put_hand(out: Floats, at: int, cards: int, size: int) -> int:
    odd = count(odd_ranks(cards)) + size - count(cards)
    out[at] = 0.125 * size
    out[at + 1] = 1 / (1 + size)
    out[at + 2] = 0.25 * odd
    out[at + 3] = odd == 1 and size <= LONGEST_LEAD
    out[at + 4] = 0.25 * max(odd, (size + 4) // 5)  # the fewest leads that empty it
    out[at + 5] = 0.4 * count(cards & TRUMPS)
    out[at + 6] = 0.02 * (12 * count(cards & PLAIN) - rank_sum(cards & PLAIN))
    return at + 7


@kernel
def _put_threat(out: Floats, at: int, cards: int, against: int) -> int:
    """How hard these cards are for the other hand to beat."""
    out[at] = 0.5 * min(4, count(cards & ~beaten_by(against)))
    out[at + 1] = 0.25 * count(cards & PLAIN & ~beaten_by(against & PLAIN))
    spent, unbeaten = cheapest_defence(cards, against)
    out[at + 2] = 0.25 * count(unbeaten)
    out[at + 3] = 0.25 * count(against & ~spent & PLAIN)
    return at + 4


@inline
def _put_defence(out: Floats, at: int, cards: int, hand: int, size: int) -> tuple[int, int]:
    """How the cheapest defence against these cards would go."""
    spent, unbeaten = cheapest_defence(cards, hand)
    out[at] = unbeaten != 0
    out[at + 1] = 0.5 * count(unbeaten)
    out[at + 2] = 0.5 * count(spent & TRUMPS)
    out[at + 3] = 0.04 * rank_sum(spent)
    out[at + 4] = cards != 0 and unbeaten == 0 and count(spent) == size
    return spent, unbeaten


@kernel
def describe_position(observation: Bytes, setting: Setting, boards: Boards, out: Floats) -> None:
    players, _, refill = setting
    hand, ring = boards[HAND], boards[PHASE] == RING
    held = hand | boards[DRAWN] | boards[TAKEN]
    table = boards[OPEN] | (boards[LEAD] if boards[PHASE] == LEADING else boards[PENDING])
    at = 0
    for cards in (held, table, boards[NEXT], boards[PREVIOUS] if players > 2 else 0):
        at = _put_ranks(out, at, cards)
    at = _put_ranks(out, at, boards[UNSEEN])
    at = _put_hand(out, at, held, count(held))
    at = _put_hand(out, at, table, count(table))
    for other in (NEXT, THIRD, PREVIOUS):
        cards, size = boards[other], boards[other + 1]
        at = _put_hand(out, at, cards, size)
        at = _put_threat(out, at, held, cards)
        at = _put_threat(out, at, cards, held)
        out[at] = 0.3 * (size - count(cards))
        at += 1
    at = _put_threat(out, at, boards[NEXT] if boards[THIRD] else 0, boards[THIRD])
    for size in (count(held), boards[NEXT + 1], boards[PREVIOUS + 1]):
        for small in range(6):
            out[at + small] = size == small
        at += 6
    defender = HAND if boards[PHASE] == DEFENDING else NEXT
    size = count(hand) if defender == HAND else boards[NEXT + 1]
    _put_defence(out, at, 0 if ring else table, boards[defender], size)
    at += 5

    others, smallest, largest, total = 0, CARDS, 0, 0
    for place in range(1, players):
        size = observation[AT_SEATS + place]
        if size or ring:
            others, total = others + 1, total + size
            smallest, largest = min(smallest, size), max(largest, size)
    for number in range(6):
        out[at + number] = others == number
    at += 6
    stock = observation[AT_STOCK_SIZE] if ring or refill else 0
    sweepers = 0  # the unseen cards that could sweep
    if ring and boards[SWEEPING]:
        sweepers = count(boards[UNSEEN] & TRUMPS & ids_above(lowest(boards[SWEEPING])))
    tail = (
        1.0 * ring,
        1.0 * (boards[PHASE] == LEADING),
        1.0 * (boards[PHASE] == DEFENDING),
        1 / (1 + smallest),
        0.1 * largest,
        0.05 * total,
        0.05 * stock,
        1 / (1 + stock),
        1.0 * (stock % players == 0 and ring),  # The last card would be ours.
        1.0 * (stock % players == 1 and ring),
        0.1 * observation[AT_CAPTURES] * ring,
        0.1 * min(10, observation[AT_QUIET_BOUTS]),
        0.1 * observation[AT_STALEMATE_WARNING],
        0.3 * sweepers,
        1 / (1 + sweepers),
        0.1 * highest((boards[SWEEPING] & TRUMPS) | 1),
        1.0 * (boards[TAKEN] != 0),
        0.3 * count(boards[LEAD]),
        0.3 * count(boards[TAKEN]),
        1.0 * (lowest(held) <= lowest(boards[LIVE] & ~boards[UNSEEN] & ~table)),
        1.0 * (highest(held & TRUMPS) == highest(boards[LIVE] & TRUMPS)),
        1.0 * (highest(boards[NEXT] & TRUMPS) == highest(boards[LIVE] & TRUMPS)),
        0.2 * count(boards[LIVE] & TRUMPS),
        0.05 * count(boards[LIVE]),
        0.1 * count(beaten_by(boards[DRAWN]) & table),
        1.0 * refill,
    )
    for index in range(len(tail)):
        out[at + index] = tail[index]


@inline
def _put_card(out: Floats, card: int, boards: Boards) -> None:
    rank, trump = rank_of(card), card < RANKS
    same_rank, suit = cards_of_rank(rank) ^ (1 << card), suit_of(card)
    above, below = suit & ids_above(card), suit & ids_below(card)
    peers = boards[LIVE] & (TRUMPS if trump else PLAIN)
    standing = count(peers & cards_of_ranks(ids_below(rank))) / max(1, count(peers))
    held = boards[HAND] | boards[DRAWN] | boards[TAKEN]
    answer = cheapest_beater(card, boards[NEXT])
    values = (
        1.0 * trump,
        0.2 * (rank - 8) * trump,
        0.2 * (rank - 8) * (not trump),
        standing,
        1.0 * (count(held & same_rank) & 1),
        0.5 * count(held & same_rank),
        1.0 * ((held & same_rank & TRUMPS) != 0),
        1.0 * (count(boards[LEAD] & same_rank) & 1),
        1.0 * (count(boards[NEXT] & same_rank) & 1),
        0.5 * count(held & above),
        0.5 * count(held & below),
        0.5 * count(boards[NEXT] & above),
        0.5 * count(boards[NEXT] & below),
        0.5 * count(boards[PREVIOUS] & above),
        0.5 * count(boards[PREVIOUS] & below),
        0.3 * count(boards[UNSEEN] & above),
        0.5 * count((boards[OPEN] | boards[PENDING]) & below),
        0.3 * count(boards[THIRD] & victims(card)),
        1.0 * (answer == 0),
        1.0 * ((answer & TRUMPS) != 0),
        0.1 * rank_sum(answer),
        0.3 * count(held & same_rank & PLAIN & ~beaten_by(boards[NEXT] & PLAIN)),
    )
    for index in range(len(values)):
        out[index] = values[index]


@kernel
def describe_action(boards: Boards, action: int, out: Floats) -> tuple[int, int]:
    """The card, and how the hands would stand once the bout had run its cheapest course.

    Return those hands: the mover's and the next seat's.
    """
    out[:ACTION_FEATURES] = 0
    card = (1 << action) & ALL_CARDS
    if action != PASS:
        _put_card(out, action, boards)
    mine, theirs, their_size = boards[HAND], boards[NEXT], boards[NEXT + 1]
    if boards[PHASE] == RING:
        sweeps = (card & boards[SWEEPING]) != 0
        mine |= card | boards[DRAWN] | (boards[OPEN] if sweeps else 0)
        theirs_known = boards[LIVE] & ~boards[UNSEEN] & ~boards[OPEN] & ~mine
        out[_AT_CAPTURE], out[_AT_CAPTURE + 1] = 1, sweeps
        out[_AT_CAPTURE + 2] = lowest(mine) < lowest(theirs_known)
    elif boards[PHASE] == LEADING:
        lead, mine = boards[LEAD] | card, mine ^ card
        spent, unbeaten = _put_defence(out, _AT_LEAD_DEFENCE, lead, theirs, their_size)
        theirs, their_size = (
            (theirs ^ spent) | unbeaten,
            their_size - count(spent) + count(unbeaten),
        )
        out[_AT_LEADING], out[_AT_LEADING + 1] = 1, action == PASS
        out[_AT_LEADING + 2] = is_lead(lead, LONGEST_LEAD)
        out[_AT_LEADING + 3] = is_lead(lead | mine, min(LONGEST_LEAD, boards[NEXT + 1]))
    else:
        led = only_lowest(boards[PENDING])
        taken, mine = boards[TAKEN] | (0 if card else led), mine ^ card
        rest = boards[PENDING] ^ led
        spent, unbeaten = _put_defence(out, _AT_REMAINING_DEFENCE, rest, mine, count(mine))
        mine = (mine ^ spent) | unbeaten | taken
        out[_AT_ANSWER], out[_AT_ANSWER + 1] = (taken | unbeaten) == 0, action == PASS
        out[_AT_ANSWER + 2] = card == cheapest_beater(lowest(led), boards[HAND])
        out[_AT_ANSWER + 3] = 0.2 * (rank_of(lowest(led)) - 8) + 2 * ((led & TRUMPS) != 0)
    at = _put_hand(out, _AT_HAND_AFTER, mine, count(mine))
    at = _put_threat(out, at, mine, theirs)
    attacker = theirs if boards[THIRD + 1] == 0 else boards[PREVIOUS]
    at = _put_threat(out, at, attacker, mine)
    out[at] = mine == 0
    out[at + 1] = 1 / (1 + their_size)
    out[at + 2] = is_lead(theirs, min(LONGEST_LEAD, count(mine))) and their_size == count(theirs)
    out[at + 3] = is_lead(mine, min(LONGEST_LEAD, their_size))
    out[at + 4] = 0.25 * count(odd_ranks(theirs))
    out[at + 5] = highest(mine & TRUMPS) > highest(theirs & TRUMPS)
    return mine, theirs
