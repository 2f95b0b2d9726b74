"""PPO as a Stable-Baselines3 algorithm whose rollouts may hold every seat of a game.

The library's own rollouts take the next step to be the same player's, and its update would compute
the features again, score illegal actions, and take no importance weights.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import explained_variance
from torch import Tensor, nn

from agents.training.distributed import Group, SharedOptimizer
from agents.training.networks import ILLEGAL_LOGIT, Network
from agents.training.rollouts import Collector, Games, Reward, Rollout
from agents.training.settings import Settings
from agents.training.soap import Soap
from fool_env.arrays import Floats, Ints
from fool_env.errors import InputError, shown

_OPTIMIZERS: dict[str, tuple[type, dict[str, Any]]] = {
    "soap": (Soap, {}),
    "adam": (torch.optim.Adam, {"eps": 1e-5}),
}
_MAX_GRAD_NORM = 0.5
_LEAST_PRIORITY = 0.05  # Added to each, in standard deviations, so that any sample can be drawn.
_METRICS = (
    "policy_gradient_loss",
    "value_loss",
    "entropy_loss",
    "approx_kl",
    "clip_fraction",
    "loss",
)


@dataclass(frozen=True)
class Samples:
    """A minibatch of N decisions, as a user's `loss` gets it. All are tensors on the run's device.

    Attributes:
        observations: `float32[N, length]`.
        masks: `bool[N, 53]`, the legal actions.
        actions: `int64[N]`, those that were played.
        old_log_probs: `[N]`, of those actions when they were played.
        advantages: `[N]`, normalised over the rollout.
        returns: `[N]`, the targets of the values.
        weights: `[N]`, importance weights. `(weights * x).mean()` estimates the mean of `x` over
            the whole rollout.
        logits: `[N, 53]`, the network's present ones, with gradients. Illegal actions have -1e9.
        values: `[N]`, likewise.
        states: `float32[N, length]`, where every card is, as in `env.state()`.
    """

    observations: Tensor
    masks: Tensor
    actions: Tensor
    old_log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    weights: Tensor
    logits: Tensor
    values: Tensor
    states: Tensor


Loss = Callable[[nn.Module, Samples, Tensor], Tensor]


def thin_out(advantages: Floats, share: float, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Draw samples by the size of their advantage, with weights that undo that bias.

    Many decisions come when the game is as good as decided, and teach almost nothing.
    """
    if share == 1 or not advantages.any():
        return np.arange(len(advantages)), np.ones_like(advantages)
    priorities = np.abs(advantages) + _LEAST_PRIORITY * advantages.std()
    chances = np.minimum(1, share * priorities / priorities.mean())
    drawn = np.flatnonzero(rng.random(len(chances)) < chances)
    return drawn, chances.mean() / chances[drawn]


def _checked_loss(loss: Any, ppo_loss: Tensor) -> Tensor:
    if not torch.is_tensor(loss) or loss.numel() != 1:
        found = f"the shape {list(loss.shape)}" if torch.is_tensor(loss) else shown(loss)
        raise InputError(f"loss must return a tensor of one number, not {found}")
    if not loss.requires_grad:
        raise InputError("loss returned a tensor that does not depend on the network's parameters")
    if ppo_loss.isfinite() and not loss.isfinite():
        raise InputError("loss returned NaN or an infinite value")
    return loss.reshape(())


class EverySeatPPO(OnPolicyAlgorithm):
    """Each process of the `group` has one, with its own games and its share of each minibatch."""

    policy: Network  # type: ignore[assignment]
    rollout_buffer: Rollout | None  # type: ignore[assignment]

    def __init__(
        self, network: Network, games: Games, settings: Settings, group: Group, has_loss: bool
    ) -> None:
        super().__init__(
            type(network),  # type: ignore[arg-type]
            games.vec_env,
            learning_rate=0.0,
            n_steps=settings.rollout_steps,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            ent_coef=0.0,
            vf_coef=settings.value_weight,
            max_grad_norm=_MAX_GRAD_NORM,
            use_sde=False,
            sde_sample_freq=-1,
            device=network.device,
            _init_setup_model=False,
        )
        self.policy, self.rollout_buffer = network, None
        self._settings, self._group = settings, group
        self._last_obs = games.observations  # Else `learn` would deal again.
        self.collector = Collector(network, games, keeps_states=has_loss)
        optimizer, options = _OPTIMIZERS[settings.optimizer]
        trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.optimizer = optimizer(trained, lr=0.0, **options)
        self.shared = SharedOptimizer(self.optimizer, group, self.max_grad_norm)
        # The learner sets these for each update, as it does `lr_schedule` and `ent_coef`.
        self.reward: Reward | None = None
        self.loss: Loss | None = None
        self.rng = np.random.default_rng(0)

    def collect_rollouts(self, *unused: Any, **options: Any) -> bool:
        decisions = self.n_steps * self.collector.games.size
        self.rollout_buffer = self.collector.collect(
            decisions, self.reward, self.gamma, self.gae_lambda
        )
        self.num_timesteps += self._settings.rollout
        return True

    def _minibatches(self, rollout: Rollout, rows: Ints, count: int) -> Iterator[Ints]:
        """Places in `rows`. The samples of a chunk stay together, so that it is replayed once."""
        for _ in range(self._settings.epochs):
            if rollout.chunks:
                shuffled = self.rng.permutation(len(rollout.moves.slots))
                order = np.argsort(shuffled[rollout.chunks.of_row[rows]], kind="stable")
            else:
                order = self.rng.permutation(len(rows))
            yield from np.array_split(order, count)

    def _losses(self, rollout: Rollout, rows: Ints, columns: Tensor) -> tuple[Tensor, Tensor]:
        """The loss of a minibatch, and its `_METRICS`."""
        old_log_probs, advantages, returns, weights = columns
        actions = torch.as_tensor(rollout.moves.actions[rows], device=self.device)
        inputs = rollout.inputs.select(rows)
        state = rollout.chunks.states_before(rows) if rollout.chunks else None
        logits, values, _ = self.policy.outputs(inputs, state)
        log_probs = inputs.log_softmax(logits)

        log_ratio = inputs.of_actions(log_probs, actions) - old_log_probs
        ratio, limit = log_ratio.exp(), self._settings.clip_range
        clipped = ratio.clamp(1 - limit, 1 + limit)
        by_sample = [
            -torch.min(advantages * ratio, advantages * clipped),
            (values - returns).square(),
            inputs.sum_by_decision(log_probs.exp() * log_probs),
            (ratio - 1 - log_ratio).detach(),
            (ratio != clipped).float(),
        ]
        means = (torch.stack(by_sample) * weights).mean(dim=1)
        loss = means[0] + self.vf_coef * means[1] + self.ent_coef * means[2]
        if self.loss is not None:
            samples = Samples(
                observations=self._floats(rollout.moves.observations[rows]),
                masks=inputs.masks(),
                actions=actions,
                old_log_probs=old_log_probs,
                advantages=advantages,
                returns=returns,
                weights=weights,
                logits=inputs.table(logits, ILLEGAL_LOGIT),
                values=values,
                states=self._floats(rollout.moves.states[rows]),
            )
            loss = _checked_loss(self.loss(self.policy.layers, samples, loss), means.sum())
        return loss, torch.cat([means, loss[None]]).detach()

    def _floats(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.device).float()

    def train(self) -> None:
        rollout, self.rollout_buffer = self.rollout_buffer, None
        assert rollout
        self._update_learning_rate(self.optimizer)
        advantages, values = rollout.advantages, rollout.moves.values[rollout.samples]
        drawn, weights = thin_out(advantages, self._settings.sample_share, self.rng)
        sums = len(drawn), len(advantages), advantages.sum(), np.square(advantages).sum()
        all_drawn, samples, total, squares = self._group.add_up(sums)
        if not all_drawn:  # In a tiny rollout, every decision may still wait.
            return
        mean = total / samples
        spread = max(squares / samples - mean**2, 0) ** 0.5 + 1e-8
        rows, returns = rollout.samples[drawn], values + advantages
        normalised = (advantages[drawn] - mean) / spread
        columns = np.stack([rollout.moves.log_probs[rows], normalised, returns[drawn], weights])

        metrics, count = [], -(-int(all_drawn) // self._settings.minibatch)
        for part in self._minibatches(rollout, rows, count):
            self.optimizer.zero_grad()
            if len(part):
                loss, found = self._losses(rollout, rows[part], self._floats(columns[:, part]))
                (loss * (len(drawn) / all_drawn)).backward()
                metrics.append(found)
            self.shared.step()
        self._n_updates += self._settings.epochs
        if metrics:
            self._record(torch.stack(metrics).mean(dim=0), explained_variance(values, returns))

    def _record(self, means: Tensor, explained: float) -> None:
        for name, mean in zip(_METRICS, means.tolist(), strict=True):
            self.logger.record(f"train/{name}", mean)
        self.logger.record("train/explained_variance", explained)
        self.logger.record("train/n_updates", self._n_updates)
        self.logger.record("train/clip_range", self._settings.clip_range)
