"""MaskablePPO on the native vector environment, one update at a time."""

from difflib import get_close_matches

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from agents.network.model import flat_weights, load_model
from agents.network.player import Snapshot
from agents.network.tensors import Tensors
from agents.training.league import League
from agents.training.policy import CardScorer
from agents.training.settings import SELF, Settings
from agents.training.vec_env import SB3VecEnv
from fool_env.errors import InputError
from fool_env.players import Player, UnknownPlayer, make_player
from fool_env.rules import Rules

_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


def _opponent(name: str) -> Player:
    try:
        return make_player(name)
    except UnknownPlayer:
        if get_close_matches(name, [SELF]):
            raise InputError(f"unknown player {name!r}; did you mean {SELF!r}?") from None
        raise


class Learner:
    """Opponents move inside a step, so each trajectory holds one seat's own decisions."""

    def __init__(
        self, rules: Rules, settings: Settings, stored: Tensors | None = None, steps: int = 0
    ):
        torch.set_num_threads(settings.threads)
        self._settings = settings
        self._learning_rate = settings.learning_rate
        self.league = League() if SELF in settings.opponents else None
        opponents: list[Player] = self.league.players() if self.league else []
        opponents += [_opponent(name) for name in settings.opponents if name != SELF]
        self.env = SB3VecEnv(
            settings.num_envs,
            opponents=opponents,
            skip_forced=True,
            strict=True,
            threads=settings.threads,
            **vars(rules),
        )
        # With the step count in the seed, a resumed run does not play its first deals again.
        torch_seed, deal_seed = np.random.SeedSequence([settings.seed, steps]).generate_state(2)
        self.ppo = MaskablePPO(
            CardScorer,
            self.env,
            learning_rate=lambda _: self._learning_rate,
            n_steps=settings.rollout_steps,
            batch_size=min(settings.minibatch, settings.rollout),
            n_epochs=settings.epochs,
            gamma=1.0,
            gae_lambda=settings.gae_lambda,
            policy_kwargs={"rules": rules},
            seed=int(torch_seed),
            device="cpu",
        )
        self.env.seed(int(deal_seed) + 2**32)  # Far from any seed that a person evaluates on.
        self.ppo.set_logger(Logger(None, []))
        self.ppo.num_timesteps = steps
        self.policy: CardScorer = self.ppo.policy  # type: ignore[assignment]
        if stored:
            self._restore(stored)
            return
        if settings.init:
            self.policy.load_tensors(load_model(settings.init).tensors)
        self._renew_league()

    @property
    def steps(self) -> int:
        return self.ppo.num_timesteps

    def player(self) -> Snapshot:
        return Snapshot(flat_weights(self.policy.tensors()))

    def update(self, progress: float) -> dict[str, float]:
        """Collect a rollout and learn from it. Return Stable-Baselines3's metrics."""
        self._learning_rate = self._settings.learning_rate * (1 - progress)
        self.ppo.ent_coef = self._settings.entropy * (1 - progress)
        self.ppo.learn(self._settings.rollout, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        self._renew_league()
        return {name: float(value) for name, value in self.ppo.logger.name_to_value.items()}

    def _renew_league(self) -> None:
        if self.league:
            self.league.follow(self.policy.tensors(), self.steps // self._settings.rollout)

    def tensors(self) -> Tensors:
        """All that a checkpoint needs: the weights, Adam's state and the league."""
        tensors = self.policy.tensors()
        for name, parameter in self.policy.layers.named_parameters():
            for key, value in self.policy.optimizer.state.get(parameter, {}).items():
                tensors[f"adam.{name}.{key}"] = value.numpy()
        return tensors | ({"league": self.league.weights()} if self.league else {})

    def _restore(self, tensors: Tensors) -> None:
        self.policy.load_tensors(tensors)
        for name, parameter in self.policy.layers.named_parameters():
            if f"adam.{name}.step" in tensors:
                state = {key: torch.tensor(tensors[f"adam.{name}.{key}"]) for key in _ADAM_STATE}
                self.policy.optimizer.state[parameter] = state | {"step": state["step"].squeeze()}
        if self.league:
            self.league.restore(tensors["league"])
