"""Everything that defines a training run, besides the rules."""

import os
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from agents.arena.plan import MAX_GAMES
from agents.evaluation.exact_response import MAX_DEALS
from fool_env.engine.state import MAX_PLAYERS
from fool_env.errors import InputError, real_number, shown, suggestion, switch, whole_number
from fool_env.threads import MAX_THREADS

SELF = "self"
OPTIMIZERS = ("soap", "adam")
MAX_ROLLOUT = 2**22
MAX_EVALUATION_GAMES = MAX_GAMES - MAX_PLAYERS  # The arena rounds up to whole deals.
_BYTES_A_SAMPLE, _BYTES_IN_A_MINIBATCH = 6_000, 16_000  # At their peak, with our network.
_MAX_SEEDS = 1000
_SAMPLES_A_MINUTE = 5_000_000
_DIVISORS = ((5_000_000, 1), (1_000_000, 2), (250_000, 4), (0, 8))  # From so many samples on.
_WHOLE_RANGES = {
    "seed": (0, None),
    "minibatch": (2, MAX_ROLLOUT),
    "evaluations": (1, 10**9),
    "evaluation_games": (1, MAX_EVALUATION_GAMES),
    "exploitability": (1, MAX_DEALS),
    "threads": (1, MAX_THREADS),
}
_UP_TO_ONE = ("learning_rate", "gamma", "gae_lambda", "sample_share", "league")
_ABOVE_ZERO = ("minutes", "learning_rate", "clip_range", "sample_share", "league")

Seeds = int | list[int] | None
"""How many runs to train, or their seeds. None is a single run, without a folder for its seed."""


def number_or_name(text: str) -> float | str:
    """The type of a schedule's flag."""
    return text if ":" in text else float(text)


def _setting(default: Any, kind: Any, text: str, metavar: str = "N") -> Any:
    return field(default=default, metadata={"type": kind, "help": text, "metavar": metavar})


@dataclass(frozen=True)
class Settings:
    """Each field is a flag of `fool train`, and is stored with the run. Objects go by name."""

    opponents: tuple[str, ...] = _setting(
        ("greedy",), str, f"players to draw from for each game; {SELF!r} is self-play", "NAME"
    )
    against: tuple[str, ...] = _setting((), str, "more players to evaluate against", "NAME")
    network: str | None = _setting(
        None,
        str,
        "card-scorer (the default), card-scorer-2, card-net, mlp or file.py:Class, with :key=value",
        "NAME",
    )
    memory: bool = _setting(True, bool, "give the network the observation's slices of memory")
    loss: str | None = _setting(None, str, "file.py:function that gives the loss", "NAME")
    reward: str | None = _setting(None, str, "file.py:function that shapes the rewards", "NAME")
    starts: str | None = _setting(
        None, str, "positions to start games from, one a line; or file.py:function", "FILE"
    )
    steps: int = _setting(2_500_000, int, "samples in all; forced moves are not samples")
    minutes: float | None = _setting(None, float, "train for this long instead")
    seed: int = _setting(0, int, "fixes the whole run")
    init: str | None = _setting(None, str, "start from this saved model, or from ppo", "DIR")
    num_envs: int = _setting(1024, int, "games played at once; fewer in a short run")
    rollout_steps: int = _setting(64, int, "samples from each game between updates")
    minibatch: int = _setting(
        2048, int, "the most samples in a gradient step; fewer in a short run"
    )
    epochs: int = _setting(1, int, "passes over each rollout")
    sample_share: float = _setting(
        0.6, float, "learn from at most this share of a rollout, favouring large advantages"
    )
    optimizer: str = _setting("soap", str, " or ".join(OPTIMIZERS), "NAME")
    learning_rate: float | str = _setting(
        0.005, number_or_name, "it falls linearly to zero; or file.py:function of the progress"
    )
    entropy: float | str = _setting(
        0.015, number_or_name, "the weight of the entropy bonus, given like the learning rate"
    )
    gamma: float = _setting(1.0, float, "the discount for each decision")
    clip_range: float = _setting(0.2, float, "how far PPO lets a move's probability change")
    value_weight: float = _setting(0.5, float, "the weight of the value's error in the loss")
    gae_lambda: float = _setting(0.92, float, "how far advantages look ahead")
    league: float = _setting(0.02, float, "the share of self-play that is against the league")
    evaluations: int = _setting(20, int, "points on the learning curve")
    evaluation_games: int = _setting(4000, int, "for each opponent in the final table")
    exploitability: int | None = _setting(
        None, int, "add the exact exploitability in N deals to the curve; needs --deck 16"
    )
    keep_checkpoints: bool = _setting(False, bool, "keep the model of each point on the curve")
    checkpoint_seconds: float = _setting(30.0, float, "time between checkpoints")
    threads: int = _setting(1, int, "for PyTorch and for the games")
    device: str = _setting("cpu", str, "PyTorch's device, such as cuda, or auto", "NAME")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is not None or setting.default is not None:
                object.__setattr__(self, setting.name, _checked(setting, value))
        if not self.opponents:
            raise InputError("the list of opponents is empty")
        if self.optimizer not in OPTIMIZERS:
            hint = suggestion(self.optimizer, OPTIMIZERS)
            raise InputError(f"unknown optimizer {shown(self.optimizer)}; {hint}")
        whole_number("num_envs times rollout_steps", self.rollout, 2, MAX_ROLLOUT)

    @property
    def rollout(self) -> int:
        return self.num_envs * self.rollout_steps

    def check_memory(self, runs: int) -> None:
        """Refuse so many runs at once if the system would kill them at their first update."""
        if not hasattr(os, "sysconf"):
            return
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        minibatch = min(self.minibatch, self.rollout)
        needed = runs * (self.rollout * _BYTES_A_SAMPLE + minibatch * _BYTES_IN_A_MINIBATCH)
        if needed > memory:
            raise InputError(
                f"a rollout of {self.rollout:,} samples and a minibatch of {minibatch:,} need "
                f"about {needed / 1e9:.0f} GB{f' for {runs} workers' if runs > 1 else ''}, and "
                f"this machine has {memory / 1e9:.0f}: lower num_envs, rollout_steps or minibatch"
            )


NAMES = tuple(setting.name for setting in fields(Settings))


def new_settings(given: dict[str, Any], workers: int = 1) -> Settings:
    """A short run needs its updates sooner, so its rollouts and minibatches default to less.

    A step of the games has a fixed cost in each worker. So with several, a rollout has twice the
    games and half the steps.
    """
    settings = Settings(**given)
    samples = settings.steps if settings.minutes is None else settings.minutes * _SAMPLES_A_MINUTE
    divisor = next(divisor for least, divisor in _DIVISORS if samples >= least)
    smaller = {name: getattr(Settings, name) // divisor for name in ("num_envs", "minibatch")}
    if workers > 1 and not given.keys() & {"num_envs", "rollout_steps"}:
        smaller["num_envs"] *= 2
        smaller["rollout_steps"] = Settings.rollout_steps // 2
    return Settings(**smaller | given)


def checked_seeds(seeds: Any, seed: int | None) -> Seeds:
    if seeds is None:
        return None
    if not isinstance(seeds, list | tuple | range) and np.ndim(seeds) != 1:
        return whole_number("seeds", seeds, 1, _MAX_SEEDS)
    if seed is not None:
        raise InputError("give seed or a list of seeds, not both")
    numbers = [whole_number("a seed", number, 0) for number in seeds[: _MAX_SEEDS + 1]]
    if not 1 <= len(set(numbers)) == len(numbers) <= _MAX_SEEDS:
        raise InputError(f"seeds must list 1 to {_MAX_SEEDS:,} different seeds, not {shown(seeds)}")
    return sorted(numbers)


def seed_numbers(seeds: int | list[int], first: int) -> list[int]:
    return seeds if isinstance(seeds, list) else list(range(first, first + seeds))


def _checked(setting: Any, value: Any) -> Any:
    name, kind = setting.name, setting.metadata["type"]
    if isinstance(setting.default, tuple):
        if not isinstance(value, list | tuple) or not all(isinstance(v, str) for v in value):
            raise InputError(f"{name} must be a list of names, not {shown(value)}")
        return tuple(value)
    if kind is int:
        return whole_number(name, value, *_WHOLE_RANGES.get(name, (1, None)))
    if kind is float or (kind is number_or_name and not isinstance(value, str)):
        high = 1 if name in _UP_TO_ONE else 10**9
        if name in _ABOVE_ZERO:
            return real_number(name, value, above=0, high=high)
        return real_number(name, value, low=0, high=high)
    if kind is bool:
        return switch(name, value)
    if not isinstance(value, str):
        raise InputError(f"{name} must be text, not {shown(value)}")
    return value
