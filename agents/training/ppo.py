"""MaskablePPO, with rollouts in which the learner may hold every seat of a game.

Stable-Baselines3's own rollouts take the next step to be the same player's, and would compute the
features again in each update. The update itself is the library's.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples

from agents.training.advantages import UNKNOWN, estimate_advantages, link_decisions, thin_out
from agents.training.games import Games
from agents.training.inputs import Inputs, InputStore
from agents.training.policy import NetworkPolicy
from agents.training.shaping import Reward, shaped_rollout
from fool_env.arrays import Floats, Ints


class Samples:
    """Stands where MaskablePPO expects a rollout buffer. What it hands out is on the device."""

    def __init__(self, *unused: Any, **options: Any) -> None:
        self.clear()

    def clear(self) -> None:
        self.values = self.returns = np.zeros(0, np.float32)  # For the explained variance.
        self._inputs: Any = None
        self._columns: list[torch.Tensor] = []
        self._drawn = torch.zeros(0)

    def fill(self, inputs: Inputs, drawn: Ints, columns: list[Any]) -> None:
        """The columns are the actions, values, log-probabilities, advantages and value targets."""
        device = inputs.positions.device
        self._inputs, self._drawn = inputs, torch.as_tensor(drawn, device=device)
        self._columns = [torch.as_tensor(column, device=device) for column in columns]

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        order = torch.randperm(len(self._drawn)).to(self._drawn.device)
        for part in order.tensor_split(-(-len(order) // batch_size)):
            inputs: Any = self._inputs.select(self._drawn.index_select(0, part))
            columns = [column.index_select(0, part) for column in self._columns]
            yield MaskableRolloutBufferSamples(inputs, *columns, None)  # type: ignore[call-arg]

    def __len__(self) -> int:
        return len(self._drawn)


class EverySeatPPO(MaskablePPO):
    policy: NetworkPolicy
    rollout_buffer: Any

    def __init__(self, games: Games, reward: Reward | None, share: float, **options: Any) -> None:
        super().__init__(
            NetworkPolicy,
            games.envs,
            gamma=1.0,
            normalize_advantage=False,  # It is done for a whole rollout, before the weights.
            rollout_buffer_class=Samples,  # type: ignore[arg-type]
            **options,
        )
        self._games, self._reward, self._share = games, reward, share
        self._last_obs = games.observations  # Else `learn` would deal again.
        self._store = InputStore()
        self.rng = np.random.default_rng(0)

    def load_kernels(self) -> None:
        """So that a budget in minutes is not spent on compiling the features."""
        self.policy.network.encode(self._games.observations, self._games.masks)

    @torch.no_grad()
    def collect_rollouts(self, *unused: Any, **options: Any) -> bool:
        self.policy.set_training_mode(False)
        self._store.clear()
        games, seen, choices, outcomes = self._games, [], [], []
        for step in range(self.n_steps + 1):  # The last decision gives only its value.
            inputs = self.policy.network.encode(games.observations, games.masks)
            choices.append([part.cpu().numpy().ravel() for part in self.policy(inputs)])
            seen.append((games.observations if self._reward else None, games.seats))
            if not np.isfinite(choices[-1][1:]).all():
                raise FloatingPointError
            if step < self.n_steps:
                self._store.add(inputs)
                outcomes.append(games.step(choices[-1][0]))
        observations, seats = map(np.array, zip(*seen, strict=True))
        actions, values, log_probs = map(np.array, zip(*choices, strict=True))
        done, returns = map(np.array, zip(*outcomes, strict=True))

        following, rewards = np.empty(done.shape, np.int64), np.empty(done.shape, np.float32)
        link_decisions(seats, done, returns, following, rewards)
        if self._reward:
            rewards = shaped_rollout(self._reward, observations, actions, rewards, following)
        advantages = estimate_advantages(following, rewards, values, self.gae_lambda)
        known = np.flatnonzero(following != UNKNOWN)
        columns: Any = [part.ravel()[known] for part in (actions, values, log_probs, advantages)]
        self._fill(self._store.inputs(), known, *columns)
        self.num_timesteps += done.size
        return True

    def _fill(
        self,
        inputs: Inputs,
        rows: Ints,
        actions: Ints,
        values: Floats,
        log_probs: Floats,
        advantages: Floats,
    ) -> None:
        """PPO's loss takes no weights, so they scale the advantage and the value's error."""
        drawn, weights = thin_out(advantages, self._share, self.rng)
        errors = weights * advantages[drawn]
        scaled = weights * (advantages[drawn] - advantages.mean()) / (advantages.std() + 1e-8)
        columns = [actions[drawn], values[drawn], log_probs[drawn], scaled, values[drawn] + errors]
        self.rollout_buffer.fill(inputs, rows[drawn], columns)
        self.rollout_buffer.values, self.rollout_buffer.returns = values, values + advantages

    def train(self) -> None:
        if len(self.rollout_buffer) > 1:  # A tiny rollout may have no sample with a known sequel.
            super().train()
        self.rollout_buffer.clear()
