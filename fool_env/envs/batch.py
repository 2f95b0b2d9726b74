"""Many games at once, with every seat the caller's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng, random_member
from fool_env.engine.dealing import deal
from fool_env.engine.intrinsics import lowest, spread
from fool_env.engine.jit import kernel
from fool_env.engine.moves import play, seat_return
from fool_env.engine.policies import is_forced
from fool_env.engine.state import LEGAL, NOBODY, PLAYER, State, is_over
from fool_env.envs.attributes import CheckedAttributes
from fool_env.envs.buffers import Recycler
from fool_env.envs.checks import MAX_GAMES, action_array, not_started, refuse
from fool_env.envs.threads import MAX_THREADS, run_in_parts
from fool_env.errors import switch, whole_number
from fool_env.game import Game
from fool_env.observation import Bytes, observation_length, write_observation
from fool_env.rules import Rules, blank_state, checked_rules
from fool_env.seeds import new_rng, streams

_GAMES_WORTH_SAMPLING_IN_THREADS = 100_000
_NO_ACTIONS = np.zeros(0, np.int64)


class BatchStep(NamedTuple):
    """A row for each game. Where `done` is set, only `returns` is about the finished game."""

    observation: NDArray[np.int8]
    action_mask: NDArray[np.bool_]
    player: NDArray[np.int64]
    returns: NDArray[np.float32]
    done: NDArray[np.bool_]


@kernel
def _play_forced(state: State) -> None:
    while not is_over(state) and is_forced(state):
        play(state, lowest(state[LEGAL]))


@kernel
def _deal(state: State, rng: Rng, skip_forced: bool) -> None:
    """A game that ends before anyone has a choice is dealt again."""
    while True:
        deal(state, rng, NOBODY)
        if skip_forced:
            _play_forced(state)
        if not is_over(state):
            return


@kernel
def _advance(
    start: int,
    stop: int,
    states: State,
    rngs: Rng,
    legal: NDArray[np.int64],
    skip_forced: bool,
    actions: NDArray[np.int64],
    observations: Bytes,
    masks: Bytes,
    players: NDArray[np.int64],
    returns: NDArray[np.float32],
    done: NDArray[np.bool_],
) -> None:
    """Play the actions, or deal every game if there are none."""
    resetting = len(actions) == 0
    returns[start:stop] = 0
    for game in range(start, stop):
        state = states[game]
        if not resetting:
            play(state, actions[game])
            if skip_forced:
                _play_forced(state)
        done[game] = not resetting and is_over(state)
        if done[game]:
            for seat in range(returns.shape[1]):
                returns[game, seat] = seat_return(state, seat)
        if resetting or done[game]:
            _deal(state, rngs[game], skip_forced)
        players[game], legal[game] = state[PLAYER], state[LEGAL]
        write_observation(state, state[PLAYER], observations[game])
        spread(masks[game], 0, state[LEGAL], ACTIONS)


@kernel
def _sample(start: int, stop: int, legal: State, rngs: Rng, actions: NDArray[np.int64]) -> None:
    for game in range(start, stop):
        actions[game] = random_member(rngs[game], legal[game])


@kernel
def _first_refused(actions: NDArray[np.int64], allowed: NDArray[np.int64]) -> int:
    """The first game whose action is not in its bitboard, or -1."""
    faults = 0
    for game in range(len(actions)):  # Without an early exit, this uses vector instructions.
        faults |= actions[game] >> 6 | ~(allowed[game] >> (actions[game] & 63)) & 1
    if faults:
        for game in range(len(actions)):
            if actions[game] >> 6 or not allowed[game] >> actions[game] & 1:
                return game
    return -1


class Batch(CheckedAttributes):
    """`size` games that step together. A finished game is dealt again in the same step.

    Results do not depend on `threads`. With `reuse_buffers`, each call overwrites the arrays that
    the last one returned. With `skip_forced`, forced moves are played, so each step is a choice.
    """

    def __init__(
        self,
        rules: Rules | None = None,
        size: int = 1024,
        seed: int | None = None,
        *,
        memory: bool = True,
        threads: int = 1,
        reuse_buffers: bool = False,
        skip_forced: bool = False,
    ) -> None:
        self._rules = checked_rules(rules)
        self._size = whole_number("size", size, 1, MAX_GAMES)
        width = observation_length(self._rules.players, switch("memory", memory))
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._skip_forced = switch("skip_forced", skip_forced)
        self._observations = Recycler((self._size, width), np.int8, self._threads)
        self._masks = Recycler((self._size, ACTIONS), np.bool_, self._threads)
        self._buffers = self._allocate() if switch("reuse_buffers", reuse_buffers) else None
        self._states = np.tile(blank_state(self._rules), (self._size, 1))
        self._legal = np.zeros(self._size, np.int64)  # Apart, so that checks read little memory.
        self._started = self._seeded = False
        if seed is not None:  # Else `reset` draws one, so that copies made before it differ.
            self._seed(seed)

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def size(self) -> int:
        return self._size

    def _seed(self, seed: int | None) -> None:
        rngs = streams(new_rng(seed) + np.arange(self._size, dtype=np.uint64), 2)
        self._deal_rngs, self._action_rngs = rngs[:, :1].copy(), rngs[:, 1:].copy()
        self._seeded = True

    def _allocate(self) -> BatchStep:
        size = self._size
        return BatchStep(
            self._observations.empty(),
            self._masks.empty(),
            np.empty(size, np.int64),
            np.empty((size, self._rules.players), np.float32),
            np.empty(size, np.bool_),
        )

    def _advance(self, actions: NDArray[np.int64]) -> BatchStep:
        out = self._buffers or self._allocate()
        games = self._states, self._deal_rngs, self._legal, self._skip_forced
        run_in_parts(_advance, self._size, self._threads, *games, actions, *out)
        return out

    def _require_games(self) -> None:
        if not self._started:
            raise not_started()

    def reset(self, seed: int | None = None) -> BatchStep:
        """Deal every game. Without a seed, the generators go on from where they are."""
        if seed is not None or not self._seeded:
            self._seed(seed)
        self._started = True
        return self._advance(_NO_ACTIONS)

    def step(self, actions: ArrayLike) -> BatchStep:
        """Play one action in each game. If any is illegal, no game changes."""
        self._require_games()
        actions = action_array(actions, self._size)
        if (refused := _first_refused(actions, self._legal)) >= 0:
            refuse(refused, actions, self._states, self._rules)
        return self._advance(actions)

    def random_actions(self) -> NDArray[np.int64]:
        """A uniformly random legal action for each game. This has no effect on the deals."""
        self._require_games()
        actions = np.empty(self._size, np.int64)
        threads = self._threads if self._size >= _GAMES_WORTH_SAMPLING_IN_THREADS else 1
        run_in_parts(_sample, self._size, threads, self._legal, self._action_rngs, actions)
        return actions

    def game(self, index: int) -> Game:
        """A copy of one game as it stands. Its history starts here."""
        self._require_games()
        index = whole_number("index", index, 0, self._size - 1)
        return Game._from_state(self._rules, self._states[index])
