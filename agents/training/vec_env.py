"""The native vector environment as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from fool_env.envs.vector import RoundFoolVectorEnv
from fool_env.errors import InputError


class SB3VecEnv(VecEnv):
    def __init__(self, num_envs: int, **options: Any) -> None:
        self.envs = RoundFoolVectorEnv(num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)
        envs = self.envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> np.ndarray:
        if any(options != self._options[0] for options in self._options):
            raise InputError("all games of the native vector environment share their options")
        observations, _ = self.envs.reset(seed=self._seeds, options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, ended, _, info = self.envs.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for game in np.flatnonzero(ended).tolist():
            infos[game] = {
                "terminal_observation": info["final_obs"][game],
                "TimeLimit.truncated": False,
                "illegal_action": bool(info["final_info"]["illegal_action"][game]),
            }
        return observations, rewards.astype(np.float32), ended, infos

    def action_masks(self) -> np.ndarray:
        return self.envs.action_masks()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        """Only methods that answer with an item for each game, such as `action_masks`."""
        results = getattr(self.envs, method_name)(*args, **kwargs)
        return results if indices is None else [results[i] for i in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None:
            raise InputError("all games of the native vector environment share their attributes")
        setattr(self.envs, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.envs.render()

    def close(self) -> None:
        self.envs.close()
