"""Who are the opponents? Weigh models of them by how well they explain the game's moves."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fool_env.arrays import Ints
from fool_env.cards import ACTION_NAMES, members
from fool_env.compiled import state_of
from fool_env.engine import state as word
from fool_env.engine.bitboards import ALL_CARDS, TRUMPS, pack_of
from fool_env.engine.chance import Rng, random_fraction
from fool_env.engine.dealing import RING_SIZE
from fool_env.engine.moves import FULL_HAND, play_if_legal, start_bout, start_turn
from fool_env.engine.state import State
from fool_env.game import View
from fool_env.history import Move
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import scratch
from fool_env.players.policies import Handle, ask_policy
from fool_env.players.roster import Roster
from fool_env.setups import pack

Shares = NDArray[np.float64]
"""By seat, the weight of each model: the strong one, `heuristic` and `greedy`."""

# An opponent is one of the three models, or else it plays like a mix of them. Each of these four
# kinds has its shares of the models, a chance before any move, and a rate of other moves.
_KINDS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.7, 0.15, 0.15]])
_PRIOR = np.array([0.2, 0.05, 0.05, 0.7])
_ERRORS = np.array([0.03, 0.03, 0.03, 0.3])
_LATEST, _LATEST_BOUTS = 20, 50  # Decisions of a seat, and bouts. Older ones add little.

Decision = tuple[State, int]
"""A position, and the action that was played in it."""


def _cards(actions: Iterable[int]) -> int:
    return sum(1 << action for action in set(actions)) & ALL_CARDS


def _replayed(state: State, moves: Sequence[Move]) -> list[Decision]:
    """The latest first. There are none if the moves do not fit the state."""
    decisions = []
    for seat, action, _ in moves:
        decisions.append((state.copy(), action))
        if state[word.PLAYER] != seat or not play_if_legal(state, action):
            return []
    return decisions[::-1]


def _bouts(moves: Sequence[Move]) -> Iterator[tuple[Sequence[Move], Sequence[Move]]]:
    """The steps of each lead, and of its defence."""
    start = 0
    while start < len(moves):
        end = start + 1
        while end < len(moves) and moves[end][0] == moves[start][0]:
            end += 1
        lead = moves[start:end]
        start = end + _cards(action for _, action, _ in lead).bit_count()
        yield lead, moves[end:start]


def _in_bouts(now: State, moves: Sequence[Move]) -> Iterator[Decision]:
    """Go back a bout at a time, by giving everyone the cards that they played in it."""
    state = now.copy()
    hands = state[word.HANDS : word.HANDS + word.MAX_PLAYERS]
    state[[word.LEAD, word.PENDING, word.TAKEN, word.ANSWERS, word.ANSWER_ORDER]] = 0
    state[word.QUIET_BOUTS] = 0
    # A hand is unknown if it has hidden cards, or from before a refill that it may have had.
    is_unknown = (hands & state[word.HIDDEN]) != 0
    for lead, defence in reversed(list(_bouts(moves))[-_LATEST_BOUTS:]):
        if state[word.REFILL]:
            is_unknown |= np.array([hand.bit_count() <= FULL_HAND for hand in hands.tolist()])
        for seat, action, _ in (*lead, *defence):
            card = (1 << action) & ALL_CARDS
            hands &= ~card
            hands[seat] |= card
            state[word.DISCARDS] &= ~card
        start_bout(state, lead[0][0])
        for decision in _replayed(state.copy(), (*lead, *defence)):
            if not is_unknown[decision[0][word.PLAYER]]:
                yield decision


def _in_ring(now: State, moves: Sequence[Move]) -> Iterator[Decision]:
    """Lay out the cards again that were never drawn, and so must have lain there."""
    if not moves:
        return
    names, deck = ACTION_NAMES[now[word.TRUMP]], pack_of(now[word.DECK])
    drawn = [names.index(card) for _, _, card in moves]
    unseen = _cards(pack(now)[now[word.DEALT] : now[word.DECK]].tolist()) | now[word.HIDDEN]
    laid = int(deck & ~unseen & ~_cards(drawn) & ~now[word.DRAWN])
    captured = laid & _cards(action for _, action, _ in moves)
    centre = int(now[word.CENTRE])
    if not centre and now[word.NINTH_CARD] == word.NINTH_IS_CENTRE:
        is_early = len(moves) < now[word.DECK] - RING_SIZE - 1
        centre = (1 << moves[-1][1]) & TRUMPS if is_early else 0
    if not centre:  # Of the trumps that it may have been, a high one is likeliest to have stayed.
        trumps = (laid & TRUMPS & ~captured) or (laid & TRUMPS) or 1
        centre = 1 << (trumps.bit_length() - 1)
    # Cards from a refill look like swept ones. Then only those that were captured are certain.
    ring = (laid if laid.bit_count() == RING_SIZE + 1 else captured) & ~centre
    if ring.bit_count() > RING_SIZE:  # The history starts after the deal.
        return
    state = now.copy()
    state[: word.PLAYERS] = 0
    state[[word.RING, word.CENTRE, word.DEALT]] = ring, centre, RING_SIZE + 1
    state[word.SWEEPING] = centre if now[word.NINTH_CARD] == word.NINTH_IS_CENTRE else 0
    stock = drawn + members(deck & ~(ring | centre | _cards(drawn)))
    pack(state)[RING_SIZE + 1 : now[word.DECK]] = stock[: now[word.DECK] - RING_SIZE - 1]
    start_turn(state, moves[0][0])
    yield from _replayed(state, moves)


def past_decisions(view: View) -> Iterator[Decision]:
    """Of all seats, the latest first, as far as a view tells what their positions were."""
    now, moves = state_of(view), view.moves
    in_ring = sum(card is not None for _, _, card in moves)
    return chain(_in_bouts(now, moves[in_ring:]), _in_ring(now, moves[:in_ring]))


@kernel
def _predict(state: State, models: Handle, actions: Ints) -> None:
    rng = scratch(1, np.uint64)
    rng[0] = 0
    for model in range(len(models)):
        actions[model] = ask_policy(models[model], state, rng)


def weigh_models(view: View, models: Roster, seconds: float = math.inf) -> Shares:
    """By Bayes' rule. `models` are the three, and none of them is random."""
    deadline = time.perf_counter() + seconds
    chances, seen = np.tile(_PRIOR, (view.rules.players, 1)), Counter[int]()
    predicted = np.empty(len(models.handles), np.int64)
    for state, action in past_decisions(view):
        if time.perf_counter() > deadline:
            break
        seat, choices = state.item(word.PLAYER), state.item(word.LEGAL).bit_count()
        if seat == view.seat or choices == 1 or seen[seat] == _LATEST:
            continue
        seen[seat] += 1
        _predict(state, models.handles, predicted)
        if not (is_right := predicted == action).all():  # An obvious move tells nothing.
            chances[seat] *= (1 - _ERRORS) * (_KINDS @ is_right) + _ERRORS / choices
    return (chances / chances.sum(axis=1, keepdims=True)) @ _KINDS


@inline
def draw_model(shares: Shares, seat: int, rng: Rng) -> int:
    left, model = random_fraction(rng) - shares[seat, 0], 0
    while left >= 0 and model + 1 < shares.shape[1]:
        model += 1
        left -= shares[seat, model]
    return model
