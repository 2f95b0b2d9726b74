"""Players that follow a network, without search."""

import os

import numpy as np
from numpy.typing import NDArray

from agents.network.forward import best_policy, evaluate, sampling_policy
from agents.network.model import flat_weights, load_model
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.policies import Policy, Weights
from fool_env.engine.state import LEGAL
from fool_env.errors import InputError, shown, switch
from fool_env.files import StrPath
from fool_env.game import View
from fool_env.players import CompiledPlayer, check_turn
from fool_env.rules import FIELDS, Rules, differences


class NetworkPlayer(CompiledPlayer):
    """Plays the network's likeliest action, or with `sample`, draws one by its probabilities."""

    def __init__(self, seed: int | None = None, sample: bool = False) -> None:
        super().__init__(seed)
        self._sample = switch("sample", sample)

    def _weights_for(self, rules: Rules) -> Weights:
        raise NotImplementedError

    def _compiled(self, rules: Rules) -> tuple[Policy, Weights]:
        return sampling_policy if self._sample else best_policy, self._weights_for(rules)

    def _evaluate(self, view: View) -> tuple[NDArray[np.float32], float]:
        check_turn(view)
        scores, state = np.full(ACTIONS, -np.inf, np.float32), view._state
        return scores, evaluate(state, self._weights_for(view.rules), state[LEGAL], scores)

    def probabilities(self, view: View) -> NDArray[np.float64]:
        """By action id. An illegal action has exactly 0."""
        scores = np.nan_to_num(self._evaluate(view)[0]).astype(np.float64)
        legal, odds = view.legal_actions(), np.zeros(ACTIONS)
        odds[legal] = np.exp(scores[legal] - scores[legal].max())
        return odds / odds.sum()

    def value(self, view: View) -> float:
        """The return that the network expects for this seat, against its training opponents."""
        return min(1.0, max(-1.0, self._evaluate(view)[1]))


class Snapshot(NetworkPlayer):
    """Weights in memory. Overwriting them in place reaches games that are under way."""

    def __init__(self, weights: Weights, sample: bool = False) -> None:
        super().__init__(0, sample)
        self.weights = weights

    def _weights_for(self, rules: Rules) -> Weights:
        return self.weights


class SavedModel(NetworkPlayer):
    """A training run's model. It refuses other rules than its own, unless `any_rules` is set."""

    def __init__(
        self, path: StrPath, seed: int | None = None, sample: bool = False, any_rules: bool = False
    ) -> None:
        super().__init__(seed, sample)
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"path must name a folder, not {shown(path)}")
        model = load_model(path)
        self._path, self._rules, self._weights = path, model.rules, flat_weights(model.tensors)
        self._any_rules = switch("any_rules", any_rules)

    def _weights_for(self, rules: Rules) -> Weights:
        if not self._any_rules and rules != self._rules:
            binding = [name for name in FIELDS if name != "stalemate_after"]
            if misfit := differences(self._rules, rules, binding):
                raise InputError(
                    f"the model at {self._path} was trained with {misfit}. To play it anyway, "
                    f"name it as model:path={self._path},any_rules=true"
                )
        return self._weights
