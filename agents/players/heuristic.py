"""Rules of thumb that count cards.

Each card has a worth: negative for a burden, positive for a weapon. It depends on how the card
ranks among those still in play. The player makes the move that leaves it best off, and when it
leads, it looks at how the defender's known cards could answer.
"""

import numpy as np

from agents.tactics import (
    cheapest_beater,
    cheapest_defence,
    cheapest_pairs,
    fewest_leads,
    follow_plan,
    list_leads,
)
from fool_env.compiled import (
    ALL_CARDS,
    CENTRE,
    DEFENDER,
    DISCARDS,
    DRAWN,
    HANDS,
    HIDDEN,
    IN_RING,
    LEAD,
    LEADING,
    LEGAL,
    PASS,
    PENDING,
    PHASE,
    PLAYER,
    PLAYERS,
    RING,
    SWEEPING,
    TAKEN,
    TRUMPS,
    CompiledPlayer,
    count,
    lowest,
    stock_size,
)
from fool_env.engine.bitboards import (
    CARDS,
    PLAIN,
    RANKS,
    beaten_by,
    cards_of_ranks,
    has_card,
    ids_below,
    odd_ranks,
    only_lowest,
    pack_of,
    without_lowest,
)
from fool_env.engine.chance import Rng
from fool_env.engine.moves import holders, is_lead, lead_limit, next_holder
from fool_env.engine.state import DECK, REFILL, State, left_of
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import scratch
from fool_env.players.policies import Policy, Weights
from fool_env.rules import Rules

# The columns are for two holders of cards, for more, and for while there is stock to refill from.
# `python -m recipes.heuristic` fits them.
WEIGHTS = {
    "lowest plain card": (-1.81, -1.68, -1.75),
    "highest plain card": (0.17, 0.35, 0.2),
    "bend between them": (-0.08, 0.21, -0.49),
    "lowest trump": (0.72, 1.07, 0.72),
    "highest trump": (1.11, 2.11, 1.99),
    "pair in hand": (0.25, 0.5, 0.4),
    "ring: lowest plain card": (-2.02, -2.28, -2.52),
    "ring: highest plain card": (-0.42, -0.88, -0.58),
    "ring: bend between them": (-0.01, -0.43, 0.74),
    "ring: lowest trump": (1.01, 1.0, 0.5),
    "ring: highest trump": (0.94, 1.3, 2.28),
    "ring: pair in hand": (0.46, 0.62, 0.47),
    "sweep": (2.77, 1.61, -0.14),
    "sweep that lets the others out": (-15.0, -5.0, 0.0),
    "defender must take": (2.42, 1.14, -0.61),
    "defender's loss": (0.71, 0.46, 0.41),
    "defender's shape": (-1.11, -0.53, -1.57),
    "defender goes out": (-1.61, -0.61, -1.31),
    "few leads left": (2.12, 0.97, 0.81),
    "short hand": (-0.36, 0.39, -0.8),
    "card that the next seat cannot beat": (-0.26, 0.14, -0.2),
    "cover against the seat before": (-0.69, 1.25, -0.12),
    "beat all": (2.53, 4.11, 1.47),
    "card taken": (-0.18, 0.79, 0.46),
}
(
    _PLAIN_LOW,
    _PLAIN_HIGH,
    _PLAIN_BEND,
    _TRUMP_LOW,
    _TRUMP_HIGH,
    _PAIR,
    _IN_RING,
) = range(7)
(
    _SWEEP,
    _LETS_OUT,
    _MUST_TAKE,
    _DEFENDERS_LOSS,
    _DEFENDERS_SHAPE,
    _DEFENDER_OUT,
    _LEADS_LEFT,
    _SHORT_HAND,
    _UNBEATABLE,
    _COVER,
    _BEAT_ALL,
    _CARD_TAKEN,
    _TERMS,
) = range(2 * _IN_RING, len(WEIGHTS) + 1)
_PAIRS_TRIED = 4
_MOST_LEADS = 1 << 14  # that a hand can make from so many paired ranks


@inline
def _cards_in_play(state: State) -> int:
    if state[PHASE] == IN_RING or state[REFILL]:
        return pack_of(state[DECK]) & ~state[DISCARDS]
    cards = state[LEAD]
    for seat in range(state[PLAYERS]):
        cards |= state[HANDS + seat]
    return cards


@inline
def _fill_worth(live: int, terms: Weights, worth: Weights) -> None:
    for rank in range(RANKS):
        lower = live & cards_of_ranks(ids_below(rank))
        trump = count(lower & TRUMPS) / max(1, count(live & TRUMPS) - 1)
        plain = count(lower & PLAIN) / max(1, count(live & PLAIN) - 1)
        worth[rank] = terms[_TRUMP_LOW] + trump * (terms[_TRUMP_HIGH] - terms[_TRUMP_LOW])
        slope = terms[_PLAIN_HIGH] - terms[_PLAIN_LOW] + terms[_PLAIN_BEND] * (1 - plain)
        for card in range(RANKS + rank, CARDS, RANKS):
            worth[card] = terms[_PLAIN_LOW] + plain * slope


@inline
def _total(cards: int, worth: Weights) -> float:
    total = 0.0
    while cards:
        total += worth[lowest(cards)]
        cards = without_lowest(cards)
    return total


@inline
def _pairs(hand: int) -> int:
    return (count(hand) - count(odd_ranks(hand))) >> 1


@inline
def _shape(hand: int, terms: Weights) -> float:
    """What a hand is worth for how soon it can be led."""
    few_leads = terms[_LEADS_LEFT] / max(0.5, fewest_leads(hand))
    few_cards = terms[_SHORT_HAND] / (1 + count(hand))
    return terms[_PAIR] * _pairs(hand) + (few_leads + few_cards)


@inline
def _threats(state: State) -> tuple[int, int]:
    """What the next holder's known cards beat, and the known cards of the one who attacks us."""
    seat = before = state[PLAYER]
    for _ in range(state[PLAYERS] - 1):
        seat = left_of(state, seat)
        before = seat if state[HANDS + seat] else before
    after = next_holder(state, state[PLAYER])
    known = ~state[HIDDEN]
    return beaten_by(state[HANDS + after] & known), state[HANDS + before] & known


@inline
def _standing(hand: int, threats: tuple[int, int], terms: Weights, worth: Weights) -> float:
    beatable, coming = threats
    unbeatable = min(2, count(hand & ~beatable))
    covered = count(coming & beaten_by(hand & PLAIN)) / max(1, count(coming))
    held = _total(hand, worth) + _shape(hand, terms)
    return held + terms[_UNBEATABLE] * unbeatable + terms[_COVER] * covered


@kernel
def _capture(state: State, terms: Weights, worth: Weights) -> int:
    hand, options = state[HANDS + state[PLAYER]] | state[DRAWN], state[LEGAL]
    empty = state[PLAYERS] - holders(state) - (state[HANDS + state[PLAYER]] == 0)
    best, best_score = PASS, -np.inf
    while options:
        card = lowest(options)
        options = without_lowest(options)
        sweeps = has_card(state[SWEEPING], card)
        won = (1 << card) | ((state[RING] | state[CENTRE]) if sweeps else 0)
        score = _total(won, worth) + terms[_IN_RING + _PAIR] * _pairs(hand | won)
        score += sweeps * (terms[_SWEEP] + terms[_LETS_OUT] * empty / (state[PLAYERS] - 1))
        if score > best_score:
            best, best_score = card, score
    return best


@kernel
def _plan_lead(state: State, terms: Weights, worth: Weights) -> int:
    hand, limit = state[HANDS + state[PLAYER]] | state[LEAD], lead_limit(state)
    drawing = state[REFILL] and stock_size(state) > 0
    if is_lead(hand, limit) and not drawing:
        return hand
    theirs = state[HANDS + state[DEFENDER]]
    known, unknown = theirs & ~state[HIDDEN], count(theirs & state[HIDDEN])
    threats, leads = _threats(state), scratch(_MOST_LEADS, np.int64)
    best, best_score = 0, -np.inf
    for lead in leads[: list_leads(hand, cheapest_pairs(hand, _PAIRS_TRIED), limit, leads)]:
        spent, unbeaten = cheapest_defence(lead, known)
        score = _standing(hand ^ lead, threats, terms, worth)
        score += terms[_DEFENDERS_SHAPE] * _shape((known ^ spent) | unbeaten, terms)
        score += terms[_DEFENDERS_LOSS] * (_total(spent, worth) - _total(unbeaten, worth))
        if unbeaten:
            score += terms[_MUST_TAKE] * min(1.0, count(unbeaten) / (1 + unknown))
        elif count(lead) == count(theirs):
            score += terms[_DEFENDER_OUT]
        if score > best_score:
            best, best_score = lead, score
    return best


@kernel
def _defend(state: State, terms: Weights, worth: Weights) -> int:
    """Compare beating every card with beating only those for which the exchange pays."""
    hand, pending = state[HANDS + state[PLAYER]], state[PENDING]
    spent, unbeaten = cheapest_defence(pending, hand)
    first = cheapest_beater(lowest(pending), hand)
    if spent == hand and not unbeaten and not state[TAKEN]:
        return lowest(first)
    kept = hand
    while pending:
        card = lowest(pending)
        pending = without_lowest(pending)
        answer = cheapest_beater(card, kept & hand)
        if answer and -worth[lowest(answer)] > worth[card] + terms[_CARD_TAKEN]:
            kept ^= answer
        else:
            kept |= 1 << card
    if not unbeaten and not state[TAKEN]:
        threats = _threats(state)
        all_beaten = terms[_BEAT_ALL] + _standing(hand ^ spent, threats, terms, worth)
        some_taken = _standing(kept, threats, terms, worth)
        if all_beaten >= some_taken + terms[_CARD_TAKEN] * count(kept & ~hand):
            return lowest(first)
    return PASS if kept & only_lowest(state[PENDING]) else lowest(first)


@kernel
def heuristic_policy(state: State, rng: Rng, weights: Weights) -> int:
    if (state[LEGAL] & ALL_CARDS) == 0:
        return PASS
    rivals = state[PLAYERS] if state[PHASE] == IN_RING else holders(state)
    column = 2 if state[REFILL] and stock_size(state) else int(rivals > 2)
    terms, worth = weights[column * _TERMS :], scratch(CARDS, np.float32)
    card_terms = terms[_IN_RING:] if state[PHASE] == IN_RING else terms
    _fill_worth(_cards_in_play(state), card_terms, worth)
    if state[PHASE] == IN_RING:
        return _capture(state, terms, worth)
    if state[PHASE] == LEADING:
        return follow_plan(state, _plan_lead(state, terms, worth))
    return _defend(state, terms, worth)


class Heuristic(CompiledPlayer):
    """The player "heuristic": the best rules of thumb that we can write, without search.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
    """

    _weights = np.array(list(WEIGHTS.values()), np.float32).T.ravel()

    def policy(self, rules: Rules) -> tuple[Policy, Weights]:
        return heuristic_policy, self._weights
