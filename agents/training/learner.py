"""A network, its optimizer, its league and its games, one update at a time."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from agents.network.pytorch import load_into, module_outputs, seeded, tensors_of, torch_threads
from agents.training.checkpoint import LEAGUE, NETWORK, OPTIMIZER, group_of, grouped
from agents.training.checks import try_module
from agents.training.distributed import Group, start_group
from agents.training.networks import Network, new_network
from agents.training.parts import Parts
from agents.training.ppo import EverySeatPPO, Loss
from agents.training.rollouts import Diverged, Games, Reward
from agents.training.settings import SELF, Settings
from fool_env.arrays import Tensors
from fool_env.errors import InputError, shown
from fool_env.players.names import make_player
from fool_env.players.protocol import Player
from fool_env.rules import Rules

_UPDATES_BETWEEN_SNAPSHOTS = (1, 50, 200, 800)
_FIRST_DEAL_SEED = 2**32  # Far from any seed that a person evaluates on.


class League:
    """What self-play meets besides itself: the learner as it is and as it was, and fixed players.

    Snapshots are overwritten in place, so the games under way see them at once.
    """

    def __init__(self, network: Network) -> None:
        self._snapshots = [network.player(sample=True) for _ in _UPDATES_BETWEEN_SNAPSHOTS]
        self._weights = [tensors_of(network.layers)] * len(self._snapshots)

    def players(self) -> list[Player]:
        """One is drawn for each game, so a player that is listed twice has twice the games."""
        fixed = [make_player(name) for name in ("greedy", "heuristic")]
        return [*self._snapshots, *fixed, *fixed]

    def _renew(self, age: int, weights: Tensors) -> None:
        self._snapshots[age].load(weights)
        self._weights[age] = weights

    def follow(self, weights: Tensors, update: int) -> None:
        for age, period in enumerate(_UPDATES_BETWEEN_SNAPSHOTS):
            # Early on, all are renewed at each power of two, so that none stays untrained.
            if update % period == 0 or (update < period and update.bit_count() == 1):
                self._renew(age, weights)

    def tensors(self) -> Tensors:
        groups = [grouped(str(age), weights) for age, weights in enumerate(self._weights)]
        return {name: tensor for group in groups for name, tensor in group.items()}

    def restore(self, tensors: Tensors) -> None:
        for age in range(len(self._snapshots)):
            self._renew(age, group_of(tensors, str(age)))


def _device(name: str, rank: int) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and rank:  # The workers of a machine take its GPUs in turn.
        name = f"cuda:{int(os.environ.get('LOCAL_RANK', rank)) % max(1, torch.cuda.device_count())}"
    try:
        probed = torch.zeros(1, device=name)
        probed.item()
    except Exception as error:  # PyTorch raises half a dozen kinds.
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"PyTorch cannot use the device {shown(name)} here: {cause}") from None
    return probed.device


class _Update(NamedTuple):
    """What rank 0 tells the workers. A callback, which runs only there, may have changed it."""

    learning_rate: float
    entropy: float
    reward: Reward | None
    loss: Loss | None
    weights: Tensors


class Learner:
    """`stored` has the tensors of a checkpoint, which was written after `steps` samples.

    With `parts.workers` above 1, this one has rank 0, and each worker makes one with its `group`.
    """

    def __init__(
        self,
        rules: Rules,
        settings: Settings,
        parts: Parts,
        stored: Tensors,
        steps: int,
        group: Group | None = None,
    ) -> None:
        if parts.workers > settings.num_envs:
            raise InputError(
                f"{parts.workers} workers cannot share {settings.num_envs} games: raise num_envs"
            )
        self._settings, self._parts, self._rank = settings, parts, group.rank if group else 0
        self._device = _device(settings.device, self._rank)
        with self._own_globals(steps, rank=0):
            self.network = new_network(parts.architecture, rules, parts.blueprint)
            self.network.to(self._device)
            if settings.exploitability and self.network.is_recurrent:
                raise InputError(
                    "exploitability= is exact only for a network without a state. Measure a "
                    "recurrent one after the run, with agents.exploit"
                )
            if parts.blueprint:
                if self._rank == 0 and not stored:  # A stored run is checked by its outputs.
                    try_module(parts.blueprint, rules, self._device)
                module_outputs(self.network.layers, rules, parts.memory)  # Sizes lazy layers.
            if weights := group_of(stored, NETWORK) or parts.initial_weights:
                load_into(self.network.layers, weights)
            self.league = League(self.network) if SELF in settings.opponents else None
            if self.league and stored:
                self.league.restore(group_of(stored, LEAGUE))
        self._group = group or start_group(parts.workers)
        with self._leaving_on_error(), self._own_globals(steps, self._rank):
            worker = partial(_new_worker, rules, settings, parts, stored, steps)
            self._group.send(worker, self._group.workers)
            games = self._new_games(rules, self._seeds(steps, self._rank)[1])
            self.ppo = EverySeatPPO(
                self.network, games, settings, self._group, parts.loss is not None
            )
            self.ppo.set_logger(Logger(None, []))
            self.ppo.num_timesteps = steps
            self._restore_optimizer(group_of(stored, OPTIMIZER))
            # A budget in minutes is not spent on compiling the features, or on starting workers.
            self.network.encode(games.observations, games.masks)
            self._group.add_up([0])

    def _seeds(self, steps: int, rank: int) -> list[int]:
        """With the step count in them, a resumed run does not play its first deals again."""
        return np.random.SeedSequence([self._settings.seed, steps, rank]).generate_state(3).tolist()

    @contextmanager
    def _own_globals(self, steps: int, rank: int) -> Iterator[None]:
        """Seeded, and without a trace in the caller's generators or threads."""
        seed = self._seeds(steps, rank)[0]
        gpus = [self._device] if self._device.type == "cuda" else []
        with seeded(seed), torch.random.fork_rng(gpus), torch_threads(self._settings.threads):
            if self._device.type != "cpu":
                torch.manual_seed(seed)
            yield

    @contextmanager
    def _leaving_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._group.disconnect()
            raise

    def _new_games(self, rules: Rules, seed: int) -> Games:
        """Each named opponent gets one game for every eight of self-play."""
        settings, parts = self._settings, self._parts
        named = [player for _, player in parts.opponents]
        size = len(range(self._rank, settings.num_envs, self._group.size))
        opponents, opposed = named, size
        if self.league:
            members = self.league.players()
            share = (settings.league * len(members) + len(named)) / (len(members) + len(named))
            opposed = max(1, round(share * size))
            # Opponents are drawn evenly from a list, so repeats keep the named ones' share.
            opponents = members + named * min(round(1 / settings.league), settings.num_envs)
        return Games(
            rules,
            opponents,
            opposed,
            size - opposed,
            _FIRST_DEAL_SEED + seed,
            memory=parts.memory,
            skip_forced=not self.network.is_recurrent,  # Its state must see every move.
            threads=settings.threads,
            starts=parts.starts,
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
        parts, workers, started = self._parts, self._group.workers, time.perf_counter()
        with self._leaving_on_error():
            with self._own_globals(self.steps, rank=0):
                schedules = parts.learning_rate(progress), parts.entropy(progress)
            weights = self.weights() if workers else {}
            update = _Update(*schedules, parts.reward, parts.loss, weights)
            self._group.send(update, workers)
            self._learn(update)
            for rank in workers:  # So that a checkpoint needs no worker to be alive.
                self._restore_optimizer(self._group.receive(rank))
        metrics = {name: float(value) for name, value in self.ppo.logger.name_to_value.items()}
        self.ppo.logger.dump()
        return metrics, max(time.perf_counter() - started, 1e-9)

    def _follow(self, update: _Update) -> None:
        """A worker's side of `update`."""
        load_into(self.network.layers, update.weights)
        self._learn(update)
        self._group.send(self._optimizer_tensors(self.ppo.shared.own), [0])

    def _learn(self, update: _Update) -> None:
        ppo = self.ppo
        ppo.lr_schedule, ppo.ent_coef = lambda _: update.learning_rate, update.entropy
        ppo.reward, ppo.loss = update.reward, update.loss
        ppo.rng = np.random.default_rng(self._seeds(self.steps, self._rank)[2])
        with self._own_globals(self.steps + 1, self._rank):
            self.network.as_in_play()
            ppo.learn(self._settings.rollout, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        if not self.is_finite():
            raise Diverged
        if self.league:
            self.league.follow(self.weights(), self.steps // self._settings.rollout)

    def close(self) -> None:
        """End the workers. The weights and the tensors can still be read."""
        self._group.close()

    def weights(self) -> Tensors:
        return tensors_of(self.network.layers)

    def tensors(self) -> Tensors:
        """All that a checkpoint needs: the weights, the optimizer's state and the league."""
        optimizer = self._optimizer_tensors(set(self.network.parameters()))
        tensors = grouped(NETWORK, self.weights()) | grouped(OPTIMIZER, optimizer)
        return tensors | (grouped(LEAGUE, self.league.tensors()) if self.league else {})

    def _optimizer_tensors(self, wanted: set[torch.Tensor]) -> Tensors:
        tensors: Tensors = {}
        for name, parameter in self.network.layers.named_parameters():
            state = self.ppo.optimizer.state.get(parameter, {}) if parameter in wanted else {}
            tensors |= grouped(name, {key: v.cpu().numpy().copy() for key, v in state.items()})
        return tensors

    def _restore_optimizer(self, tensors: Tensors) -> None:
        for name, parameter in self.network.layers.named_parameters():
            for key, array in group_of(tensors, name).items():
                device = "cpu" if key == "step" else self._device  # As PyTorch's own keep it.
                self.ppo.optimizer.state[parameter][key] = torch.tensor(array, device=device)


def _new_worker(
    rules: Rules, settings: Settings, parts: Parts, stored: Tensors, steps: int, group: Group
) -> Callable[[_Update], None]:
    return Learner(rules, settings, parts, stored, steps, group)._follow
