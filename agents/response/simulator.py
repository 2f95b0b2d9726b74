"""Many imagined games, in which one seat is the target's, and the others are ours."""

import numpy as np
from numpy.typing import NDArray

from agents.network.card_scorer import CardScorer
from agents.network.shipped import network_name, shipped_weights
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng
from fool_env.engine.jit import kernel
from fool_env.engine.moves import holders, play
from fool_env.engine.policies import Weights
from fool_env.engine.state import DECIDED, HANDS, LEGAL, PHASE, PLAYER, PLAYERS, State
from fool_env.envs.playouts import choices
from fool_env.envs.stepping import play_forced
from fool_env.roster import Roster

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

_evaluate = CardScorer().kernels().evaluate
_ROWS_A_CALL = 16_384  # Ctrl-C is noticed between calls.


@kernel
def play_each(states: State, rows: Ints, actions: Ints) -> None:
    """Make each move, and the forced ones that follow it."""
    for index in range(len(rows)):
        state = states[rows[index]]
        play(state, actions[index])
        play_forced(state)


@kernel
def _appraise(states: State, rows: Ints, weights: Weights, values: Floats, logits: Floats) -> None:
    for index in range(len(rows)):
        state = states[rows[index]]
        actions = state[LEGAL] if logits.shape[1] else 0
        values[index] = _evaluate(state, weights, actions, logits[index])


@kernel
def _fool_shares(states: State, seat: int, shares: Floats) -> None:
    for row in range(len(states)):
        state = states[row]
        if state[PHASE] != DECIDED:
            shares[row] = 1 / state[PLAYERS]
        else:
            shares[row] = 1 / holders(state) if state[HANDS + seat] else 0.0


class Simulator:
    """`model` holds the player that is asked for the target's moves. `ppo` is our own guide.

    An *outlook* is the guide's latest word on a game: minus the return of the target.
    """

    def __init__(self, model: Roster, seat: int) -> None:
        self._model, self._seat = model, seat
        self._weights = shipped_weights(network_name(model.rules))
        self._players = model.rules.players

    def _appraised(self, states: State, rows: Ints, actions: int) -> tuple[Floats, Floats]:
        values = np.empty(len(rows), np.float32)
        logits = np.full((len(rows), actions), -np.inf, np.float32)
        for start in range(0, len(rows), _ROWS_A_CALL):
            part = slice(start, start + _ROWS_A_CALL)
            _appraise(states, rows[part], self._weights, values[part], logits[part])
        return values, logits

    def answer(self, states: State, rngs: Rng, outlooks: Floats) -> None:
        """Let the target move, until each game is over or we have a choice."""
        while len(rows := np.flatnonzero(states[:, PLAYER] == self._seat)):
            if self._players > 2:  # Our own seats' values do not tell who will be the fool.
                outlooks[rows] = -self._appraised(states, rows, 0)[0]
            own_rngs = rngs[rows]
            play_each(states, rows, choices(self._model, 0, states[rows], own_rngs))
            rngs[rows] = own_rngs

    def consult(self, states: State, rows: Ints, outlooks: Floats) -> Floats:
        """The guide's logits for our move in these games, with -inf for illegal actions."""
        values, logits = self._appraised(states, rows, ACTIONS)
        if self._players == 2:
            outlooks[rows] = values
        return logits

    def fool_shares(self, states: State) -> Floats:
        """Of finished games, how much of the fool is the target's, as the arena counts it."""
        shares = np.empty(len(states), np.float32)
        _fool_shares(states, self._seat, shares)
        return shares

    def final_outlooks(self, states: State) -> Floats:
        """Fool shares on the scale of returns, where the only fool has -1."""
        return (self.fool_shares(states) * self._players - 1) / np.float32(self._players - 1)
