"""Players that follow a compiled network without search, and the player of a saved model."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.network.architecture import Compiled, CompiledArchitecture, Evaluate, clamped, softmax
from agents.network.blueprint import Custom, stored_blueprint
from agents.network.card_scorer import CardScorer
from agents.network.model import Model, TrainedRules, check_outputs, compiled_outputs, load_model
from agents.players.function import copy_sharing
from fool_env.arrays import Tensors
from fool_env.compiled import CompiledPlayer, state_of
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.state import LEGAL
from fool_env.errors import InputError, shown, switch
from fool_env.files import StrPath
from fool_env.game import View
from fool_env.players.policies import Policy, Weights
from fool_env.players.protocol import Player, check_turn
from fool_env.rules import Rules


class NetworkPlayer(CompiledPlayer):
    """Plays the network's likeliest action, or with `sample`, draws one by its probabilities."""

    _architecture: Compiled = CardScorer()

    def __init__(self, seed: int | None = None, sample: bool = False) -> None:
        super().__init__(seed)
        self._sample = switch("sample", sample)

    def _weights_for(self, rules: Rules) -> Weights:
        raise NotImplementedError

    def policy(self, rules: Rules) -> tuple[Policy, Weights]:
        kernels = self._architecture.kernels()
        policy = kernels.sampling_policy if self._sample else kernels.best_policy
        return policy, self._weights_for(rules)

    def _evaluator(self, rules: Rules) -> tuple[Evaluate, Weights]:
        return self._architecture.kernels().evaluate, self._weights_for(rules)

    def _evaluate(self, view: View) -> tuple[NDArray[np.float32], float]:
        check_turn(view)
        scores, state = np.full(ACTIONS, -np.inf, np.float32), state_of(view)
        evaluate, weights = self._evaluator(view.rules)
        return scores, evaluate(state, weights, state[LEGAL], scores)

    def probabilities(self, view: View) -> NDArray[np.float64]:
        """The network's policy, by action id. An illegal action has exactly 0.

        Args:
            view: What the seat to act knows.
        """
        return softmax(self._evaluate(view)[0], view.action_mask())

    def value(self, view: View) -> float:
        """The return that the network expects for this seat, against its training opponents.

        Args:
            view: What the seat to act knows.
        """
        return clamped(self._evaluate(view)[1])


class LiveNetwork(NetworkPlayer):
    """Weights in memory, for games under the rules that they are trained with."""

    _architecture: CompiledArchitecture

    def __init__(
        self, architecture: CompiledArchitecture, tensors: Tensors, sample: bool = False
    ) -> None:
        super().__init__(0, sample)
        self._architecture, self.weights = architecture, architecture.flat_weights(tensors)

    def load(self, tensors: Tensors) -> None:
        """In place, so that it reaches the games that are under way."""
        self.weights[:] = self._architecture.flat_weights(tensors)

    def __deepcopy__(self, memo: dict[int, Any]) -> "LiveNetwork":
        return copy_sharing(self, memo, self.weights)

    def _weights_for(self, rules: Rules) -> Weights:
        return self.weights


def trained_rules(model: Model, path: StrPath, any_rules: bool, remedy: str = "") -> TrainedRules:
    fixed_players = not isinstance(model.architecture, CardScorer)
    remedy = remedy or f"name it as model:path={path},any_rules=true"
    subject = f"the model at {path}"
    return TrainedRules(model.rules, fixed_players, subject, switch("any_rules", any_rules), remedy)


class SavedModel(NetworkPlayer):
    """A model of a compiled architecture.

    Args:
        path: The model's folder.
        seed: Makes `act` reproducible. Environments and the arena bring their own.
        sample: Draw actions by the network's probabilities. Otherwise it plays the likeliest.
        any_rules: Play under other rules than those that it was trained with.
    """

    def __init__(
        self, path: StrPath, seed: int | None = None, sample: bool = False, any_rules: bool = False
    ) -> None:
        super().__init__(seed, sample)
        model = load_model(path)
        assert isinstance(model.architecture, CompiledArchitecture)
        if model.outputs is not None:
            check_outputs(
                model.outputs,
                compiled_outputs(model.architecture, model.tensors, model.rules),
                f"the model at {path}",
                "its two files may come from different runs, or model.json has been edited",
            )
        self._architecture = model.architecture
        self._weights = model.architecture.flat_weights(model.tensors)
        self._trained = trained_rules(model, path, any_rules)
        self._path, self._any_rules = path, self._trained.any_rules  # It prints its settings.

    def __deepcopy__(self, memo: dict[int, Any]) -> "SavedModel":
        return copy_sharing(self, memo, self._weights)

    def _weights_for(self, rules: Rules) -> Weights:
        self._trained.check(rules)
        return self._weights


def own_rules(player: Any) -> Rules | None:
    """The rules that a model insists on. None for any other player."""
    trained = getattr(player, "_trained", None)
    return trained.rules if isinstance(trained, TrainedRules) and not trained.any_rules else None


def saved_model(
    path: StrPath,
    seed: int | None = None,
    sample: bool = False,
    any_rules: bool = False,
    network: Any = None,
) -> Player:
    """The player "model": a saved model.

    Args:
        path: The model's folder.
        seed: Makes `act` reproducible. Environments and the arena bring their own.
        sample: Draw actions by the network's probabilities. Otherwise it plays the likeliest.
        any_rules: Play under other rules than those that it was trained with.
        network: For a model of your own class: that class, a module built alike, or a name such as
            "mine.py:Net".
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must name a folder, not {shown(path)}")
    model = load_model(path)
    if not isinstance(stored := model.architecture, Custom):
        if network is not None:
            raise InputError(f"the model at {path} is a {stored.name}, and needs no network")
        return SavedModel(path, seed, sample, any_rules)
    remedy = f"model:path={path},network=FILE.py:CLASS, or through run.player()"
    blueprint = stored_blueprint(stored, network, remedy)
    from agents.network.pytorch import load_module  # It loads PyTorch.
    from agents.players.module import ModulePlayer, module_player

    module, trained = load_module(model, blueprint, path), trained_rules(model, path, any_rules)
    player = module_player(module, trained, seed, sample, stored.memory)
    if isinstance(player, ModulePlayer):
        player.may_be_random = model.outputs is None  # Older models were not checked for that.
    return player
