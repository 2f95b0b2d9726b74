"""Players that follow a network, without search."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.network.architecture import Compiled, CompiledArchitecture, Evaluate
from agents.network.card_scorer import CardScorer
from agents.network.model import Model, load_model
from agents.network.modules import Blueprint, Custom
from agents.network.tensors import Tensors
from fool_env.compiled import CompiledPlayer, state_of
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.state import LEGAL
from fool_env.errors import InputError, require_extra, shown, switch
from fool_env.files import StrPath
from fool_env.game import View
from fool_env.players.policies import Policy, Weights
from fool_env.players.protocol import Player, check_turn
from fool_env.rules import FIELDS, Rules, differences

_BINDING = [name for name in FIELDS if name != "stalemate_after"]


def softmax(logits: NDArray[Any], legal: list[int]) -> NDArray[np.float64]:
    scores, odds = np.nan_to_num(logits[legal]).astype(np.float64), np.zeros(ACTIONS)
    odds[legal] = np.exp(scores - scores.max())
    return odds / odds.sum()


def clamped(value: float) -> float:
    return min(1.0, max(-1.0, value))


@dataclass(frozen=True)
class TrainedRules:
    """Refuses other rules than a model's own. `source` is the model's path."""

    rules: Rules
    fixed_players: bool  # The length of an observation depends on their number.
    source: object = "this run"
    any_rules: bool = False
    remedy: str = ""  # How to allow other rules, if not through the player "model".

    def check(self, rules: Rules) -> None:
        if rules == self.rules:
            return
        refusal = f"the model at {self.source} was trained with"
        if self.fixed_players and (misfit := differences(self.rules, rules, ["players"])):
            raise InputError(f"{refusal} {misfit}, and its input has no other length")
        if not self.any_rules and (misfit := differences(self.rules, rules, _BINDING)):
            remedy = self.remedy or f"name it as model:path={self.source},any_rules=true"
            raise InputError(f"{refusal} {misfit}. To play it anyway, {remedy}")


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
        return softmax(self._evaluate(view)[0], view.legal_actions())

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

    def _weights_for(self, rules: Rules) -> Weights:
        return self.weights


def trained_rules(model: Model, path: StrPath, any_rules: bool, remedy: str = "") -> TrainedRules:
    fixed_players = not isinstance(model.architecture, CardScorer)
    return TrainedRules(model.rules, fixed_players, path, switch("any_rules", any_rules), remedy)


class SavedModel(NetworkPlayer):
    """A model of a compiled architecture. Run files know this class and its settings by name.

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
        self._architecture = model.architecture
        self._weights = model.architecture.flat_weights(model.tensors)
        self._trained = trained_rules(model, path, any_rules)
        self._path, self._any_rules = path, self._trained.any_rules

    def _weights_for(self, rules: Rules) -> Weights:
        self._trained.check(rules)
        return self._weights


def own_rules(player: Any) -> Rules | None:
    """The rules that a saved model insists on. None for any other player."""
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
    if network is None:
        raise InputError(
            f"the model at {path} is of the class {shown(stored.module)}, which runs only if you "
            f"name it: model:path={path},network=FILE.py:CLASS, or through run.player()"
        )
    require_extra("train", "a model of your own class", "torch")
    from agents.players.module import ModulePlayer

    blueprint = network if isinstance(network, Blueprint) else Blueprint(network)
    blueprint.adopt(stored)
    module, trained = blueprint.build(model.rules), trained_rules(model, path, any_rules)
    player = ModulePlayer(module, trained, seed, sample)
    player.load(model.tensors)
    return player
