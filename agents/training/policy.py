"""The network in PyTorch, as a policy for MaskablePPO. It mirrors agents/network/forward.py."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from agents.network.features import ACTION_FEATURES, POSITION_FEATURES, describe_batch
from agents.network.forward import LAYERS
from agents.network.tensors import Tensors
from fool_env.engine.bitboards import ACTIONS
from fool_env.rules import Rules

_LOGIT_LIMIT = 1e30


class CardScorer(MaskableActorCriticPolicy):
    """Scores only the legal actions, so that an illegal one has no probability at all."""

    def __init__(self, *args: Any, rules: Rules, **kwargs: Any) -> None:
        self._setting = rules.players, rules.deck, rules.stock == "refill"
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Any) -> None:
        self.layers = nn.ModuleDict({name: nn.Linear(*shape) for name, shape in LAYERS.items()})
        for name, layer in self.layers.items():
            self.init_weights(layer, gain={"score": 0.01, "value": 0.1}.get(name, 1.0))
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def tensors(self) -> Tensors:
        return {name: value.numpy().copy() for name, value in self.layers.state_dict().items()}

    def load_tensors(self, tensors: Tensors) -> None:
        self.layers.load_state_dict(
            {name: torch.tensor(tensors[name]) for name in self.layers.state_dict()}
        )

    def _run(self, obs: Any, masks: Any) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The values, and for each legal action its game, its id and its log-probability."""
        masks = np.asarray(masks).reshape(-1, ACTIONS) != 0
        games, ids = map(torch.from_numpy, np.divmod(np.flatnonzero(masks), ACTIONS))
        positions = torch.empty(len(masks), POSITION_FEATURES)
        actions = torch.empty(len(games), ACTION_FEATURES)
        observations = np.ascontiguousarray(obs.numpy(), np.int8)
        describe_batch(observations, masks, self._setting, positions.numpy(), actions.numpy())

        layers = self.layers
        summary = layers["summary"](layers["position"](positions).relu_()).relu_()
        context = layers["context"](summary).index_select(0, games)
        joint = layers["action"](actions).add_(context).relu_()
        logits = layers["score"](layers["blend"](joint).relu_()).squeeze(1)

        logits, zeros = logits.clamp(-_LOGIT_LIMIT, _LOGIT_LIMIT), torch.zeros(len(masks))
        tops = zeros.scatter_reduce(0, games, logits.detach(), "amax", include_self=False)
        logits = logits - tops.index_select(0, games)
        totals = zeros.index_add(0, games, logits.exp())
        return layers["value"](summary), games, ids, logits - totals.index_select(0, games).log()

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, games, ids, log_probs = self._run(obs, action_masks)
        gumbel = 0 if deterministic else -(-torch.rand(len(games)).clamp_(1e-20).log()).log()
        table = np.full((len(values), ACTIONS), -np.inf, np.float32)
        table[games, ids] = (log_probs + gumbel).detach()
        actions = torch.from_numpy(table.argmax(1))
        return actions, values, log_probs[ids == actions[games]]

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, games, ids, log_probs = self._run(obs, action_masks)
        entropy = torch.zeros(len(values)).index_add(0, games, -log_probs.exp() * log_probs)
        taken = torch.from_numpy(np.flatnonzero(ids == actions.index_select(0, games)))
        return values, log_probs.index_select(0, taken), entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self._run(obs, np.zeros((len(obs), ACTIONS)))[0]

    def _predict(
        self, observation: Any, deterministic: bool = False, action_masks: Any = None
    ) -> Tensor:
        return self(observation, deterministic, action_masks)[0]
