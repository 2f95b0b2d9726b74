"""The network's inputs, computed from an observation and nothing else.

One vector describes the position, and one describes each legal action. None of them names a plain
suit or a seat, so every card shares the same weights, and one network fits any number of players.
Saved models depend on these values: a change needs a new architecture beside this one.
`layout.py` names them, in the order in which they are written here.
"""

import numpy as np
from numpy.typing import NDArray

from agents.network.layout import ACTION, ACTION_FEATURES, POSITION_FEATURES, starts
from agents.players.tactics import cheapest_beater, cheapest_defence, rank_sum
from fool_env.engine.bitboards import (
    ACTIONS,
    ALL_CARDS,
    CARDS,
    LONGEST_LEAD,
    PASS,
    PLAIN,
    RANKS,
    TRUMPS,
    TWOS,
    beaten_by,
    odd_ranks,
    pack_of,
    rank_of,
    suit_of,
    victims,
)
from fool_env.engine.intrinsics import count, gather, highest, lowest, scratch
from fool_env.engine.jit import inline, kernel
from fool_env.engine.moves import is_lead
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
    Bytes,
)
from fool_env.rules import Rules

Floats = NDArray[np.float32]
Masks = NDArray[np.bool_]
Scene = NDArray[np.int64]
Setting = tuple[int, int, bool]
"""The number of players, the size of the deck, and whether hands are refilled."""

_AT_CAPTURE, _AT_LEADING, _AT_LEAD_DEFENCE, _AT_REMAINING_DEFENCE, _AT_ANSWER, _AT_HAND_AFTER = (
    starts(ACTION)[block]
    for block in ("capture", "lead", "lead_defence", "remaining_defence", "answer", "hand_after")
)

# A scene is an observation as bitboards. NEXT, THIRD and PREVIOUS are the known cards of the seats
# in play, clockwise from the observer. The word after each is that hand's size.
_HAND, _OPEN, _SWEEPING, _DRAWN, _LEAD, _PENDING, _TAKEN, _UNSEEN, _LIVE, _PHASE = range(10)
_NEXT, _THIRD, _PREVIOUS = 10, 12, 14
SCENE_SIZE = 16
_RING, _LEADING, _DEFENDING = 1, 2, 4
_SIX = 4


@inline
def _put_ranks(out: Floats, at: int, cards: int) -> int:
    """Trumps and plain cards by rank. Ranks below the six count as sixes."""
    low = ((2 << _SIX) - 1) * TWOS
    out[at], out[at + 9] = count(cards & low & TRUMPS), 0.5 * count(cards & low & PLAIN)
    for step in range(1, 9):
        out[at + step] = cards >> _SIX + step & 1
        out[at + 9 + step] = 0.5 * count(cards & PLAIN & TWOS << _SIX + step)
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
def read_scene(observation: Bytes, setting: Setting, scene: Scene) -> None:
    players, deck, refill = setting
    at_discards = AT_SEATS + 4 * players + RANKS
    scene[:] = 0
    scene[_HAND] = gather(observation, AT_HAND, CARDS)
    scene[_OPEN] = gather(observation, AT_RING, CARDS) | gather(observation, AT_CENTRE, RANKS)
    scene[_DRAWN] = gather(observation, AT_DRAWN, CARDS)
    scene[_LEAD] = gather(observation, AT_LEAD, CARDS)
    scene[_PENDING] = scene[_LEAD] & -gather(observation, AT_TO_ANSWER, CARDS)
    scene[_TAKEN] = gather(observation, AT_TAKEN, CARDS)
    scene[_PHASE] = gather(observation, AT_PHASE, 3)
    last_card = observation[AT_STOCK_SIZE] == 0
    scene[_SWEEPING] = scene[_OPEN] if last_card else gather(observation, AT_SWEEPING, CARDS)
    seen = scene[_HAND] | scene[_OPEN] | scene[_DRAWN] | scene[_LEAD]
    found = 0
    for place in range(1, players):
        cards = gather(observation, at_discards + (place + 1) * CARDS, CARDS)
        size = observation[AT_SEATS + place]
        seen |= cards
        if size or scene[_PHASE] == _RING or observation[AT_SEATS + 2 * players + place]:
            if found < 2:
                scene[_NEXT + 2 * found], scene[_NEXT + 2 * found + 1] = cards, size
            scene[_PREVIOUS], scene[_PREVIOUS + 1] = cards, size
            found += 1
    gone = gather(observation, at_discards, CARDS) | gather(observation, AT_ANSWERS, CARDS)
    if refill or scene[_PHASE] == _RING:
        scene[_UNSEEN] = pack_of(deck) & ~seen & ~gone
    if refill and last_card and found == 1 and scene[_PHASE] != _RING:
        # With the stock gone, the only other hand holds every unseen card.
        scene[_NEXT] = scene[_PREVIOUS] = scene[_NEXT] | scene[_UNSEEN]
    scene[_LIVE] = seen | scene[_UNSEEN]


@kernel
def describe_position(observation: Bytes, setting: Setting, scene: Scene, out: Floats) -> None:
    players, _, refill = setting
    hand, ring = scene[_HAND], scene[_PHASE] == _RING
    held = hand | scene[_DRAWN] | scene[_TAKEN]
    table = scene[_OPEN] | (scene[_LEAD] if scene[_PHASE] == _LEADING else scene[_PENDING])
    at = 0
    for cards in (held, table, scene[_NEXT], scene[_PREVIOUS] if players > 2 else 0):
        at = _put_ranks(out, at, cards)
    at = _put_ranks(out, at, scene[_UNSEEN])
    at = _put_hand(out, at, held, count(held))
    at = _put_hand(out, at, table, count(table))
    for other in (_NEXT, _THIRD, _PREVIOUS):
        cards, size = scene[other], scene[other + 1]
        at = _put_hand(out, at, cards, size)
        at = _put_threat(out, at, held, cards)
        at = _put_threat(out, at, cards, held)
        out[at] = 0.3 * (size - count(cards))
        at += 1
    at = _put_threat(out, at, scene[_NEXT] if scene[_THIRD] else 0, scene[_THIRD])
    for size in (count(held), scene[_NEXT + 1], scene[_PREVIOUS + 1]):
        for small in range(6):
            out[at + small] = size == small
        at += 6
    defender = _HAND if scene[_PHASE] == _DEFENDING else _NEXT
    size = count(hand) if defender == _HAND else scene[_NEXT + 1]
    _put_defence(out, at, 0 if ring else table, scene[defender], size)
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
    if ring and scene[_SWEEPING]:
        sweepers = count(scene[_UNSEEN] & TRUMPS & -(2 << lowest(scene[_SWEEPING])))
    tail = (
        1.0 * ring,
        1.0 * (scene[_PHASE] == _LEADING),
        1.0 * (scene[_PHASE] == _DEFENDING),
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
        0.1 * highest(scene[_SWEEPING] & TRUMPS | 1),
        1.0 * (scene[_TAKEN] != 0),
        0.3 * count(scene[_LEAD]),
        0.3 * count(scene[_TAKEN]),
        1.0 * (lowest(held) <= lowest(scene[_LIVE] & ~scene[_UNSEEN] & ~table)),
        1.0 * (highest(held & TRUMPS) == highest(scene[_LIVE] & TRUMPS)),
        1.0 * (highest(scene[_NEXT] & TRUMPS) == highest(scene[_LIVE] & TRUMPS)),
        0.2 * count(scene[_LIVE] & TRUMPS),
        0.05 * count(scene[_LIVE]),
        0.1 * count(beaten_by(scene[_DRAWN]) & table),
        1.0 * refill,
    )
    for index in range(len(tail)):
        out[at + index] = tail[index]


@inline
def _put_card(out: Floats, card: int, scene: Scene) -> None:
    rank, trump = rank_of(card), card < RANKS
    same_rank, suit = (TWOS << rank) ^ 1 << card, suit_of(card)
    above, below = suit & -(2 << card), suit & (1 << card) - 1
    peers = scene[_LIVE] & (TRUMPS if trump else PLAIN)
    standing = count(peers & ((1 << rank) - 1) * TWOS) / max(1, count(peers))
    held = scene[_HAND] | scene[_DRAWN] | scene[_TAKEN]
    answer = cheapest_beater(card, scene[_NEXT])
    values = (
        1.0 * trump,
        0.2 * (rank - 8) * trump,
        0.2 * (rank - 8) * (not trump),
        standing,
        1.0 * (count(held & same_rank) & 1),
        0.5 * count(held & same_rank),
        1.0 * (held & same_rank & TRUMPS != 0),
        1.0 * (count(scene[_LEAD] & same_rank) & 1),
        1.0 * (count(scene[_NEXT] & same_rank) & 1),
        0.5 * count(held & above),
        0.5 * count(held & below),
        0.5 * count(scene[_NEXT] & above),
        0.5 * count(scene[_NEXT] & below),
        0.5 * count(scene[_PREVIOUS] & above),
        0.5 * count(scene[_PREVIOUS] & below),
        0.3 * count(scene[_UNSEEN] & above),
        0.5 * count((scene[_OPEN] | scene[_PENDING]) & below),
        0.3 * count(scene[_THIRD] & victims(card)),
        1.0 * (answer == 0),
        1.0 * (answer & TRUMPS != 0),
        0.1 * rank_sum(answer),
        0.3 * count(held & same_rank & PLAIN & ~beaten_by(scene[_NEXT] & PLAIN)),
    )
    for index in range(len(values)):
        out[index] = values[index]


@kernel
def describe_action(scene: Scene, action: int, out: Floats) -> None:
    """The card, and how the hands would stand once the bout had run its cheapest course."""
    out[:ACTION_FEATURES] = 0
    card = 1 << action & ALL_CARDS
    if action != PASS:
        _put_card(out, action, scene)
    mine, theirs, their_size = scene[_HAND], scene[_NEXT], scene[_NEXT + 1]
    if scene[_PHASE] == _RING:
        sweeps = card & scene[_SWEEPING] != 0
        mine |= card | scene[_DRAWN] | (scene[_OPEN] if sweeps else 0)
        theirs_known = scene[_LIVE] & ~scene[_UNSEEN] & ~scene[_OPEN] & ~mine
        out[_AT_CAPTURE], out[_AT_CAPTURE + 1] = 1, sweeps
        out[_AT_CAPTURE + 2] = lowest(mine) < lowest(theirs_known)
    elif scene[_PHASE] == _LEADING:
        lead, mine = scene[_LEAD] | card, mine ^ card
        spent, unbeaten = _put_defence(out, _AT_LEAD_DEFENCE, lead, theirs, their_size)
        theirs, their_size = theirs ^ spent | unbeaten, their_size - count(spent) + count(unbeaten)
        out[_AT_LEADING], out[_AT_LEADING + 1] = 1, action == PASS
        out[_AT_LEADING + 2] = is_lead(lead, LONGEST_LEAD)
        out[_AT_LEADING + 3] = is_lead(lead | mine, min(LONGEST_LEAD, scene[_NEXT + 1]))
    else:
        led = scene[_PENDING] & -scene[_PENDING]
        taken, mine = scene[_TAKEN] | (0 if card else led), mine ^ card
        rest = scene[_PENDING] ^ led
        spent, unbeaten = _put_defence(out, _AT_REMAINING_DEFENCE, rest, mine, count(mine))
        mine = mine ^ spent | unbeaten | taken
        out[_AT_ANSWER], out[_AT_ANSWER + 1] = (taken | unbeaten) == 0, action == PASS
        out[_AT_ANSWER + 2] = card == cheapest_beater(lowest(led), scene[_HAND])
        out[_AT_ANSWER + 3] = 0.2 * (rank_of(lowest(led)) - 8) + 2 * (led & TRUMPS != 0)
    at = _put_hand(out, _AT_HAND_AFTER, mine, count(mine))
    at = _put_threat(out, at, mine, theirs)
    attacker = theirs if scene[_THIRD + 1] == 0 else scene[_PREVIOUS]
    at = _put_threat(out, at, attacker, mine)
    out[at] = mine == 0
    out[at + 1] = 1 / (1 + their_size)
    out[at + 2] = is_lead(theirs, min(LONGEST_LEAD, count(mine))) and their_size == count(theirs)
    out[at + 3] = is_lead(mine, min(LONGEST_LEAD, their_size))
    out[at + 4] = 0.25 * count(odd_ranks(theirs))
    out[at + 5] = highest(mine & TRUMPS) > highest(theirs & TRUMPS)


@kernel
def describe_batch(
    observations: Bytes, masks: Masks, setting: Setting, positions: Floats, actions: Floats
) -> None:
    """Fill a row of `positions` for each game, and a row of `actions` for each set mask entry."""
    scene, row = scratch(SCENE_SIZE, np.int64), 0
    for game in range(len(observations)):
        read_scene(observations[game], setting, scene)
        describe_position(observations[game], setting, scene, positions[game])
        legal = gather(masks[game], 0, ACTIONS)
        while legal:
            describe_action(scene, lowest(legal), actions[row])
            legal &= legal - 1
            row += 1


def setting_of(rules: Rules) -> Setting:
    return rules.players, rules.deck, rules.stock == "refill"


def describe(observations: Bytes, masks: Masks, rules: Rules) -> tuple[Floats, Floats]:
    """A row for each game, and one for each legal action. The arrays must fit the rules."""
    positions = np.empty((len(masks), POSITION_FEATURES), np.float32)
    actions = np.empty((np.count_nonzero(masks), ACTION_FEATURES), np.float32)
    describe_batch(observations, masks, setting_of(rules), positions, actions)
    return positions, actions
