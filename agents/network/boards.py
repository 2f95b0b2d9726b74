"""An observation as bitboards, from which the networks' features are computed."""

import numpy as np
from numpy.typing import NDArray

from fool_env.engine.bitboards import CARDS, RANKS, pack_of
from fool_env.engine.intrinsics import gather
from fool_env.engine.jit import kernel
from fool_env.observation import (
    AT_ANSWERS,
    AT_CENTRE,
    AT_DRAWN,
    AT_HAND,
    AT_LEAD,
    AT_PHASE,
    AT_RING,
    AT_SEATS,
    AT_STOCK_SIZE,
    AT_SWEEPING,
    AT_TAKEN,
    AT_TO_ANSWER,
    Bytes,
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
