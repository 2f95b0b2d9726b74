"""A network, its optimizer and its games, one update at a time."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from agents.network.card_scorer import CardScorer
from agents.network.mlp import Mlp
from agents.network.tensors import Tensors
from agents.players.module import load_into, module_outputs, tensors_of, torch_threads
from agents.training.checkpoint import LEAGUE, NETWORK, OPTIMIZER, group_of, grouped
from agents.training.checks import try_module, try_reward
from agents.training.games import Games
from agents.training.league import League
from agents.training.networks import CardNetwork, MlpModule, Network, PlainNetwork
from agents.training.parts import Parts
from agents.training.ppo import EverySeatPPO
from agents.training.settings import SELF, Settings
from agents.training.soap import Soap
from fool_env.errors import InputError, shown
from fool_env.rules import Rules

_OPTIMIZERS: dict[str, tuple[type, dict[str, Any]]] = {
    "soap": (Soap, {}),
    "adam": (torch.optim.Adam, {"eps": 1e-5}),
}
_TORCH = threading.RLock()  # Its generator is global, and Dask runs tasks in threads.
_FIRST_DEAL_SEED = 2**32  # Far from any seed that a person evaluates on.


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        probed = torch.zeros(1, device=name)
        probed.item()
    except Exception as error:  # PyTorch raises half a dozen kinds.
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"PyTorch cannot use the device {shown(name)} here: {cause}") from None
    return probed.device


def _new_network(rules: Rules, parts: Parts) -> Network:
    architecture = parts.architecture
    if isinstance(architecture, CardScorer):
        return CardNetwork(architecture, rules)
    if isinstance(architecture, Mlp):
        return PlainNetwork(architecture, rules, MlpModule(architecture, rules))
    assert parts.blueprint
    return PlainNetwork(architecture, rules, parts.blueprint.build(rules))


class Learner:
    """`stored` has the tensors of a checkpoint, which was written after `steps` samples."""

    def __init__(
        self, rules: Rules, settings: Settings, parts: Parts, stored: Tensors, steps: int
    ) -> None:
        self._settings, self._device = settings, _device(settings.device)
        self._learning_rate = settings.learning_rate
        with self._own_torch(steps):
            self.network = _new_network(rules, parts).to(self._device)
            if parts.blueprint:
                try_module(parts.blueprint, rules, self._device)
                module_outputs(self.network.layers, rules)  # This gives lazy layers their sizes.
                self.network.keep_unused_copy()
            if parts.reward:
                try_reward(parts.reward, rules)
            if weights := group_of(stored, NETWORK) or parts.initial_weights:
                load_into(self.network.layers, weights)
            self.league = League(self.network) if SELF in settings.opponents else None
            if self.league and stored:
                self.league.restore(group_of(stored, LEAGUE))
            self.ppo = self._new_ppo(rules, parts, steps)
        self.ppo.set_logger(Logger(None, []))
        self.ppo.num_timesteps = steps
        self._restore_optimizer(group_of(stored, OPTIMIZER))
        self.ppo.load_kernels()

    def _seeds(self, steps: int) -> list[int]:
        """With the step count in them, a resumed run does not play its first deals again."""
        return np.random.SeedSequence([self._settings.seed, steps]).generate_state(3).tolist()

    @contextmanager
    def _own_torch(self, steps: int) -> Iterator[None]:
        """Seeded, and without a trace in the caller's generators or threads."""
        devices = [self._device] if self._device.type == "cuda" else []
        with _TORCH, torch.random.fork_rng(devices), torch_threads(self._settings.threads):
            seed = self._seeds(steps)[0]
            if self._device.type == "cpu":  # `torch.manual_seed` would seed every GPU too.
                torch.default_generator.manual_seed(seed)
            else:
                torch.manual_seed(seed)
            yield

    def _new_games(self, rules: Rules, parts: Parts, seed: int) -> Games:
        """Beside self-play, which counts for eight, each named opponent counts for one."""
        named = [player for _, player in parts.opponents]
        settings, opponents, opposed = self._settings, named, self._settings.num_envs
        if self.league:
            members = self.league.players()
            weight = len(members) + len(named)
            share_of_league, share_of_named = (
                settings.league * len(members) / weight,
                len(named) / weight,
            )
            opposed = max(1, round((share_of_league + share_of_named) * settings.num_envs))
            # Opponents are drawn evenly from a list, so repeats keep the named ones' share.
            repeats = min(round(1 / settings.league), settings.num_envs)
            opponents = members + named * repeats
        own, seed = settings.num_envs - opposed, _FIRST_DEAL_SEED + seed
        return Games(rules, opponents, opposed, own, seed, settings.threads, parts.starts.for_games)

    def _new_ppo(self, rules: Rules, parts: Parts, steps: int) -> EverySeatPPO:
        settings = self._settings
        optimizer, options = _OPTIMIZERS[settings.optimizer]
        return EverySeatPPO(
            self._new_games(rules, parts, self._seeds(steps)[1]),
            parts.reward,
            settings.sample_share,
            learning_rate=lambda _: self._learning_rate,
            n_steps=settings.rollout_steps,
            batch_size=settings.minibatch,
            n_epochs=settings.epochs,
            gae_lambda=settings.gae_lambda,
            policy_kwargs={
                "network": self.network,
                "optimizer_class": optimizer,
                "optimizer_kwargs": options,
            },
            device=self._device,
        )

    @property
    def steps(self) -> int:
        return self.ppo.num_timesteps

    def is_finite(self) -> bool:
        """A buffer may hold infinities on purpose, as a mask does."""
        has_nan = any(buffer.isnan().any() for buffer in self.network.buffers())
        return not has_nan and all(p.isfinite().all() for p in self.network.parameters())

    def update(self, progress: float) -> tuple[dict[str, float], float]:
        """Collect a rollout and learn from it. Return Stable-Baselines3's metrics, and seconds."""
        self._learning_rate = self._settings.learning_rate * (1 - progress)
        self.ppo.ent_coef = self._settings.entropy * (1 - progress)
        self.ppo.rng = np.random.default_rng(self._seeds(self.steps)[2])
        with self._own_torch(self.steps + 1):
            started = time.perf_counter()
            self.ppo.learn(self._settings.rollout, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
            seconds = max(time.perf_counter() - started, 1e-9)
        if not self.is_finite():
            raise FloatingPointError
        if self.league:
            self.league.follow(self.weights(), self.steps // self._settings.rollout)
        metrics = self.ppo.logger.name_to_value
        return {name: float(value) for name, value in metrics.items()}, seconds

    def weights(self) -> Tensors:
        return tensors_of(self.network.layers)

    def tensors(self) -> Tensors:
        """All that a checkpoint needs: the weights, the optimizer's state and the league."""
        tensors = grouped(NETWORK, self.weights())
        for name, parameter in self.network.layers.named_parameters():
            state = self.ppo.policy.optimizer.state.get(parameter, {})
            arrays = {key: value.cpu().numpy().copy() for key, value in state.items()}
            tensors |= grouped(f"{OPTIMIZER}/{name}", arrays)
        return tensors | (grouped(LEAGUE, self.league.tensors()) if self.league else {})

    def _restore_optimizer(self, tensors: Tensors) -> None:
        for name, parameter in self.network.layers.named_parameters():
            for key, array in group_of(tensors, name).items():
                device = "cpu" if key == "step" else self._device  # As PyTorch's own keep it.
                self.ppo.policy.optimizer.state[parameter][key] = torch.tensor(array, device=device)
