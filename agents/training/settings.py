"""Everything that defines a training run, besides the rules."""

from dataclasses import dataclass, field, fields
from typing import Any

from fool_env.envs.threads import MAX_THREADS
from fool_env.errors import InputError, shown, whole_number

SELF = "self"
MAX_ROLLOUT = 2**22


def _setting(default: Any, kind: type, text: str) -> Any:
    return field(default=default, metadata={"type": kind, "help": text})


@dataclass(frozen=True)
class Settings:
    """Each field is a flag of `fool train`, and is stored with the run."""

    opponents: tuple[str, ...] = _setting(
        ("greedy",), str, f"players to draw from for each game; {SELF!r} is a league of snapshots"
    )
    steps: int = _setting(2_500_000, int, "samples in all; forced moves are not samples")
    minutes: float | None = _setting(None, float, "train for this long instead")
    seed: int = _setting(0, int, "fixes the whole run")
    init: str | None = _setting(None, str, "start from this saved model, of any rules")
    num_envs: int = _setting(512, int, "games played at once")
    rollout_steps: int = _setting(32, int, "samples from each game between updates")
    minibatch: int = _setting(1024, int, "samples in a gradient step")
    epochs: int = _setting(1, int, "passes over each rollout")
    learning_rate: float = _setting(0.003, float, "at the start; it falls linearly to zero")
    entropy: float = _setting(0.02, float, "weight of the entropy bonus; it falls likewise")
    gae_lambda: float = _setting(0.85, float, "how far advantages look ahead")
    evaluations: int = _setting(20, int, "points on the learning curve")
    evaluation_games: int = _setting(4000, int, "for each opponent in the final table")
    checkpoint_seconds: float = _setting(30.0, float, "time between checkpoints")
    threads: int = _setting(1, int, "for PyTorch and for the games")

    def __post_init__(self) -> None:
        opponents = self.opponents
        if not isinstance(opponents, list | tuple) or {type(name) for name in opponents} != {str}:
            raise InputError(f"opponents must be a list of names, not {shown(opponents)}")
        object.__setattr__(self, "opponents", tuple(opponents))
        if not isinstance(self.init, str | None):
            raise InputError(f"init must be a path, not {shown(self.init)}")
        for setting in fields(self):
            name, value = setting.name, getattr(self, setting.name)
            if setting.metadata["type"] is int:
                whole_number(name, value, {"seed": 0, "minibatch": 2}.get(name, 1))
            elif setting.metadata["type"] is float and (name, value) != ("minutes", None):
                _check_number(name, value)
        whole_number("threads", self.threads, 1, MAX_THREADS)
        whole_number("num_envs times rollout_steps", self.rollout, 2, MAX_ROLLOUT)
        if self.rollout > self.minibatch and self.rollout % self.minibatch:
            raise InputError(f"minibatch must divide num_envs times rollout_steps, {self.rollout}")

    @property
    def rollout(self) -> int:
        return self.num_envs * self.rollout_steps


def _check_number(name: str, value: Any) -> None:
    high = 1 if name in ("learning_rate", "gae_lambda") else 10**9
    zero_allowed = name not in ("minutes", "learning_rate")
    if not isinstance(value, int | float) or not 0 <= value <= high or not (value or zero_allowed):
        span = f"{'from' if zero_allowed else 'above'} 0, up to {high:,}"
        raise InputError(f"{name} must be a number {span}, not {shown(value)}")
