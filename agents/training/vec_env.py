"""The native vector environment as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from fool_env.envs.base import CheckedAttributes
from fool_env.envs.vector import RoundFoolVectorEnv, SubEnvs
from fool_env.errors import InputError, shown

Infos = list[dict[str, Any]]


class SB3VecEnv(CheckedAttributes, VecEnv):
    """Gives the infos of a `DummyVecEnv` over single environments, each in a `Monitor`."""

    envs: RoundFoolVectorEnv
    observation_space: Space[Any]
    action_space: Space[Any]
    metadata: dict[str, Any]
    reset_infos: Infos

    def __init__(self, num_envs: int, **options: Any) -> None:
        mode = options.setdefault("autoreset_mode", AutoresetMode.SAME_STEP)
        if mode not in (AutoresetMode.SAME_STEP, AutoresetMode.SAME_STEP.value):
            raise InputError(f"autoreset_mode is always 'SameStep' in a VecEnv, not {shown(mode)}")
        self.envs = envs = RoundFoolVectorEnv(num_envs, **options)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self._made_at = time.time()
        self._lengths = np.zeros(self.num_envs, np.int64)

    @property
    def num_envs(self) -> int:  # type: ignore[override]
        return self.envs.num_envs

    @property
    def opponents(self) -> Any:
        return self.envs.opponents

    @opponents.setter
    def opponents(self, opponents: Any) -> None:
        self.envs.opponents = opponents

    @property
    def starts(self) -> Any:
        return self.envs.starts

    @starts.setter
    def starts(self, starts: Any) -> None:
        self.envs.starts = starts

    @property
    def render_mode(self) -> str | None:
        return self.envs.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self.envs.render_mode = mode

    def set_options(self, options: list[dict] | dict | None = None) -> None:
        if options is not None and not isinstance(options, Mapping):
            if not isinstance(options, list | tuple) or len(options) != self.num_envs:
                raise InputError(f"options must be a dict, or a list of {self.num_envs} of them")
            options = _shared(options)
        super().set_options(dict(options or {}))

    def reset(self) -> np.ndarray:
        observations, info = self.envs.reset(seed=self._seeds, options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._lengths[:] = 0
        self.reset_infos = [_info_of(game, info) for game in range(self.num_envs)]
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, Infos]:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        ended, seconds = terminated | truncated, round(time.time() - self._made_at, 6)
        infos = [
            {
                "action_mask": mask,
                "seat": seat,
                "illegal_action": False,
                "TimeLimit.truncated": False,
            }
            for mask, seat in zip(info["action_mask"], info["seat"].tolist(), strict=True)
        ]
        self._lengths += 1
        for game in np.flatnonzero(ended).tolist():
            total = round(rewards.item(game), 6)  # An episode's only reward is its last.
            infos[game] = _info_of(game, info["final_info"]) | {
                "episode": {"r": total, "l": self._lengths.item(game), "t": seconds},
                "terminal_observation": info["final_obs"][game],
                "TimeLimit.truncated": not terminated[game],
            }
            self.reset_infos[game] = _info_of(game, info)
        self._lengths[ended] = 0
        return observations, rewards.astype(np.float32), ended, infos

    def action_masks(self) -> np.ndarray:
        return self.envs.action_masks()

    def _games(self, indices: VecEnvIndices) -> SubEnvs:
        return SubEnvs(self.envs, [indices] if isinstance(indices, int | np.integer) else indices)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        return self._games(indices).call(method_name, *args, **kwargs)

    def has_attr(self, attr_name: str) -> bool:
        return self._games(0).has_wrapper_attr(attr_name)[0]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._games(indices).get_wrapper_attr(attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._games(indices).set_wrapper_attr(attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """So `evaluate_policy` reads the true returns, even if a wrapper scales the rewards."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.envs.render()

    def close(self) -> None:
        self.envs.close()


def _info_of(game: int, info: dict[str, Any]) -> dict[str, Any]:
    return {
        "action_mask": info["action_mask"][game].copy(),
        "seat": info["seat"].item(game),
        "illegal_action": info["illegal_action"].item(game),
    }


def _shared(options: Sequence[Any]) -> Any:
    try:
        np.testing.assert_equal(list(options), [options[0]] * len(options))  # Cards may be arrays.
    except AssertionError:
        raise InputError("all games of the native vector environment share their options") from None
    return options[0]
