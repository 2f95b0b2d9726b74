"""The kernels of `Batch`."""

import numpy as np
from numpy.typing import NDArray

from fool_env.arrays import Bytes, Ints
from fool_env.engine.bitboards import ACTIONS, PASS_BIT, has_card
from fool_env.engine.chance import Rng, random_member
from fool_env.engine.dealing import deal, redeal
from fool_env.engine.moves import play, seat_return
from fool_env.engine.state import LEGAL, NOBODY, PLAYER, State, is_over
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import lowest, spread
from fool_env.observation import write_observation
from fool_env.players.policies import is_forced

# What `advance` does before it observes.
DEAL, STEP, STAY, BEGIN = range(4)  # BEGIN plays the forced moves of a given start.

ANY_ACTION = -1
"""In place of the legal actions of a game that stays finished."""

_PLACES_IN_A_WORD = 63  # as a mask


@kernel
def play_forced(state: State) -> None:
    while not is_over(state) and is_forced(state):
        play(state, lowest(state[LEGAL]))


@kernel
def _deal(state: State, rng: Rng, skip_forced: bool) -> None:
    """A game that ends before anyone has a choice is dealt again."""
    while True:
        deal(state, rng, NOBODY)
        if skip_forced:
            play_forced(state)
        if not is_over(state):
            return


@kernel
def advance(
    start: int,
    stop: int,
    states: State,
    rngs: Rng,
    legal: Ints,
    task: int,
    skip_forced: bool,
    autoreset: bool,
    actions: Ints,
    observations: Bytes,
    masks: Bytes,
    players: Ints,
    returns: NDArray[np.float32],
    done: NDArray[np.bool_],
) -> None:
    returns[start:stop] = 0
    for game in range(start, stop):
        state = states[game]
        if task == STEP and not is_over(state):
            play(state, actions[game])
            if skip_forced:
                play_forced(state)
        elif task == BEGIN and skip_forced:
            play_forced(state)
        ended = done[game] = task != DEAL and is_over(state)
        if ended:
            for seat in range(returns.shape[1]):
                returns[game, seat] = seat_return(state, seat)
            if not autoreset:
                players[game], legal[game] = NOBODY, ANY_ACTION
                observations[game] = 0
                spread(masks[game], 0, PASS_BIT, ACTIONS)  # A softmax over no action gives NaN.
                continue
        if task == DEAL or ended:
            _deal(state, rngs[game], skip_forced)
        players[game], legal[game] = state[PLAYER], state[LEGAL]
        write_observation(state, state[PLAYER], observations[game])
        spread(masks[game], 0, state[LEGAL], ACTIONS)


@kernel
def sample(start: int, stop: int, legal: Ints, rngs: Rng, actions: Ints) -> None:
    for game in range(start, stop):
        choices = PASS_BIT if legal[game] == ANY_ACTION else legal[game]
        actions[game] = random_member(rngs[game], choices)


@kernel
def redeal_all(start: int, stop: int, states: State, rngs: Rng) -> None:
    for game in range(start, stop):
        if not is_over(states[game]):
            redeal(states[game], states[game, PLAYER], rngs[game])


@inline
def _beyond_a_word(action: int) -> int:
    """Zero just for the ids 0 to 63."""
    return action >> 6


@kernel
def first_refused(actions: Ints, legal: Ints) -> int:
    """The first game whose action is not in its bitboard, or -1."""
    faults = 0
    for game in range(len(actions)):  # Without an early exit, this uses vector instructions.
        place = actions[game] & _PLACES_IN_A_WORD
        is_unset = ~(legal[game] >> place) & 1
        faults |= _beyond_a_word(actions[game]) | is_unset
    if faults:
        for game in range(len(actions)):
            is_allowed = not _beyond_a_word(actions[game]) and has_card(legal[game], actions[game])
            if not is_allowed and legal[game] != ANY_ACTION:
                return game
    return -1
