"""The card scorer as a policy of SB3-Contrib's MaskablePPO."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

from agents.network.card_scorer import CardScorer
from agents.network.model import architecture_from
from agents.players.sb3 import check_not_a_dict
from agents.training.card_features import checked_arrays
from agents.training.networks import CardNetwork, Inputs, choose
from fool_env.engine.bitboards import ACTIONS
from fool_env.envs.spaces import rules_of_space
from fool_env.errors import InputError
from fool_env.observation import observation_length
from fool_env.rules import Rules, checked_rules, differences

_NEVER = -1e30  # Stands for minus infinity, which would give NaN where nothing is legal.


class CardPolicy(MaskableActorCriticPolicy):
    """The card scorer, as in `MaskablePPO(CardPolicy, agents.make_sb3_env(512))`.

    It computes its features from observations as they are, with memory, and needs action masks.
    `MaskablePPO` gives the first three arguments, and `policy_kwargs` the others.

    Args:
        observation_space: The environment's.
        action_space: The environment's.
        lr_schedule: The learning rate, by the share of training that is left.
        rules: By default they are found in the observation space.
        sizes: Widths for the layers "position", "summary", "action" and "blend".
        optimizer_class: A class of `torch.optim`.
        optimizer_kwargs: Its further arguments.
        **refused: Other policies' options, such as `net_arch`, get an error that says what to use.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Any,
        *,
        rules: Rules | None = None,
        sizes: dict[str, int] | None = None,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
        **refused: Any,
    ) -> None:
        if refused:
            raise InputError(f"CardPolicy has no {min(refused)}; its widths are sizes={{...}}")
        architecture = architecture_from(CardScorer.name, dict(sizes or {}))
        assert isinstance(architecture, CardScorer)
        # A module cannot be assigned before `Module.__init__`.
        self._unregistered = [CardNetwork(architecture, _rules_for(observation_space, rules))]
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )

    def _build(self, lr_schedule: Any) -> None:
        self.network = self._unregistered.pop()
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _inputs(self, obs: Any, masks: Any) -> Inputs:
        if masks is None:
            masks = np.ones((len(obs), ACTIONS), np.bool_)
        return self.network.encode(*checked_arrays(obs, masks, self.network.rules))

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The actions, the values, and the actions' log-probabilities.

        Args:
            obs: Observations with memory, a row each.
            deterministic: Take the likeliest action. Otherwise one is drawn.
            action_masks: `bool[N, 53]`, the legal actions.
        """
        inputs = self._inputs(obs, action_masks)
        log_probs, values = self.network(inputs)
        actions, taken = choose(inputs, log_probs, deterministic)
        return actions, values[:, None], taken

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The values, the log-probabilities of these actions, and the entropies.

        Args:
            obs: Observations with memory, a row each.
            actions: An id for each row.
            action_masks: `bool[N, 53]`, the legal actions.
        """
        inputs = self._inputs(obs, action_masks)
        log_probs, values = self.network(inputs)
        entropy = inputs.sum_by_decision(-log_probs.exp() * log_probs)
        return values[:, None], inputs.of_actions(log_probs, actions.long().flatten()), entropy

    def predict_values(self, obs: Any) -> Tensor:
        """The expected returns, as a column.

        Args:
            obs: Observations with memory, a row each.
        """
        return self.network(self._inputs(obs, np.zeros((len(obs), ACTIONS))))[1][:, None]

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        """The distribution over all 53 actions.

        Args:
            obs: Observations with memory, a row each.
            action_masks: `bool[N, 53]`, the legal actions.
        """
        inputs = self._inputs(obs, action_masks)
        return self.action_dist.proba_distribution(inputs.table(self.network(inputs)[0], _NEVER))

    def _predict(
        self, observation: Any, deterministic: bool = False, action_masks: Any = None
    ) -> Tensor:
        return self(observation, deterministic, action_masks)[0]

    @property
    def round_fool_rules(self) -> Rules:
        """The rules that its features are computed for."""
        return self.network.rules

    def _get_constructor_parameters(self) -> dict[str, Any]:
        """For `policy.save`."""
        return {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": self._dummy_schedule,
            "rules": self.network.rules,
            "sizes": asdict(self.network.architecture),
            "optimizer_class": self.optimizer_class,
            "optimizer_kwargs": self.optimizer_kwargs,
        }


def _rules_for(space: Any, given: Rules | None) -> Rules:
    check_not_a_dict(space)
    found = rules_of_space(space)
    if found is None and given is None:
        raise InputError(
            "CardPolicy needs the observations as they are. If a wrapper replaced only their "
            'space, give policy_kwargs={"rules": Rules(...)}'
        )
    rules = checked_rules(given or found)
    if found and (misfit := differences(found, rules)):
        raise InputError(f"CardPolicy was given other rules than the environment's, {misfit}")
    if space.shape != (size := observation_length(rules.players, True),):
        raise InputError(
            f"CardPolicy needs observations with memory, of shape ({size},), not {space.shape}"
        )
    return rules
