"""Random rollouts inside the engine, for OpenSpiel's searches in Python."""

import numpy as np
import pyspiel
from numpy.typing import NDArray
from open_spiel.python.algorithms import mcts

from fool_env.engine.chance import Rng, random_below, random_member
from fool_env.engine.moves import play, seat_return
from fool_env.engine.state import DEALT, DECK, LEGAL, State, is_over, pack_order
from fool_env.errors import InputError, shown, whole_number
from fool_env.jit import kernel
from fool_env.seeds import seed_word
from fool_env.spiel.game import SpielState


@kernel
def _roll_out(state: State, rng: Rng, totals: NDArray[np.float64]) -> None:
    order = pack_order(state)
    for place in range(state[DEALT], state[DECK]):
        other = place + random_below(rng, state[DECK] - place)
        order[place], order[other] = order[other], order[place]
    while not is_over(state):
        play(state, random_member(rng, state[LEGAL]))
    for seat in range(len(totals)):
        totals[seat] += seat_return(state, seat)


class RolloutEvaluator(mcts.RandomRolloutEvaluator):
    """OpenSpiel's `RandomRolloutEvaluator`, compiled, for its `MCTSBot` and `ISMCTSBot` in Python.

    Args:
        n_rollouts: A state's value is the mean of so many games of uniformly random moves.
        seed: Makes the rollouts reproducible.
    """

    def __init__(self, n_rollouts: int = 1, seed: int | None = None) -> None:
        super().__init__(whole_number("n_rollouts", n_rollouts, 1))
        self._rng = np.random.default_rng(seed_word(seed))

    def evaluate(self, state: pyspiel.State) -> NDArray[np.float64]:
        """The mean returns, by seat.

        Args:
            state: Of `round_fool`. It may be a chance node.
        """
        if not isinstance(state, SpielState):
            raise InputError(f"RolloutEvaluator takes states of round_fool, not {shown(state)}")
        totals = np.zeros(state.node.rules.players)
        for _ in range(self.n_rollouts):
            node = state.node.copy()
            while node.due:
                outcomes = node.outcomes()
                node.apply(outcomes[int(self._rng.random() * len(outcomes))])
            _roll_out(node.state.copy(), self._rng.bit_generator.random_raw(1), totals)
        return totals / self.n_rollouts
