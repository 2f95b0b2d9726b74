"""Plain playouts, for a network in PyTorch, which no kernel can ask."""

import numpy as np
from numpy.typing import NDArray

from agents.search.tree import end_sooner
from fool_env.engine.moves import play
from fool_env.engine.state import PLAYER, State
from fool_env.envs.playouts import play_out
from fool_env.envs.stepping import redeal_all
from fool_env.roster import Roster


class Playouts:
    """The network plays every seat, in all the worlds at once."""

    kinds_of_world = 1
    noise = 1.0

    def __init__(self, root: State, network: Roster) -> None:
        self._root, self._network = end_sooner(root), network

    def __call__(
        self, actions: NDArray[np.int64], worlds: NDArray[np.uint64]
    ) -> NDArray[np.float64]:
        if len(worlds) == 0:
            return np.empty((len(actions), 0))
        states, rngs = np.tile(self._root, (len(worlds), 1)), worlds[:, None].copy()
        redeal_all(0, len(states), states, rngs)
        states, rngs = np.tile(states, (len(actions), 1)), np.tile(rngs, (len(actions), 1))
        for state, action in zip(states, actions.repeat(len(worlds)).tolist(), strict=True):
            play(state, action)
        returns = play_out(self._network, [0] * self._network.rules.players, states, rngs)
        return returns[:, self._root[PLAYER]].astype(np.float64).reshape(len(actions), -1)
