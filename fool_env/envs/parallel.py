"""The PettingZoo environment in which all agents step at once, though only one of them moves."""

from collections.abc import Mapping
from typing import Any, Unpack

from gymnasium.spaces import Box
from numpy.typing import DTypeLike, NDArray
from pettingzoo import ParallelEnv

from fool_env.envs.aec import IllegalActionLoses, raw_env
from fool_env.envs.checks import CheckedAttributes, checked_cycles, not_started
from fool_env.envs.spaces import with_mask
from fool_env.errors import IllegalAction, shown
from fool_env.game import Game
from fool_env.rules import RuleOptions, Rules, rule_keywords

ByAgent = dict[str, Any]


class parallel_env(CheckedAttributes, ParallelEnv):
    """PettingZoo's parallel API. A step plays the action of the seat to act, and ignores the rest.

    A seat that waits has a mask with only `pass`. An illegal action loses the game.

    Args:
        memory: Whether observations include the discards and the cards known to be in each hand.
        render_mode: "ansi" for text, "rgb_array" for pixels, or "human" to show each step.
        dtype: Of the observations and the state: "float32" or "int8".
        max_cycles: Truncate a game after this many steps.
        starts: Where games start in place of a deal: a list of positions or games to draw from, or
            a function of a NumPy generator that gives one.
        **rules: The fields of `Rules`, such as `players=3`.

    Attributes:
        observation_slices: Where each named part lies in an observation.
        state_space: The space of `state()`.
    """

    observation_slices: dict[str, slice]
    state_space: Box

    @rule_keywords
    def __init__(
        self,
        *,
        memory: bool = True,
        render_mode: str | None = None,
        dtype: DTypeLike = "float32",
        max_cycles: int | None = None,
        starts: Any = None,
        **rules: Unpack[RuleOptions],
    ) -> None:
        self._turns = turns = raw_env(
            memory=memory,
            render_mode=render_mode,
            dtype=dtype,
            **rules,
        )
        self._forfeiting = IllegalActionLoses(turns)
        self._steps = 0
        self.max_cycles = max_cycles
        self.starts = starts
        self.metadata = turns.metadata | {"is_parallelizable": True}
        self.possible_agents = turns.possible_agents
        self.agents: list[str] = []
        self.observation_spaces = turns.observation_spaces
        self.action_spaces = turns.action_spaces
        self.observation_slices = turns.observation_slices
        self.state_space = turns.state_space

    @property
    def rules(self) -> Rules:
        """The rules of every game."""
        return self._turns.rules

    @property
    def game(self) -> Game:
        """The game in progress, with every hand in sight."""
        return self._turns.game

    @property
    def max_cycles(self) -> int | None:
        """All agents are truncated after this many steps."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, cycles: int | None) -> None:
        self._max_cycles = checked_cycles(cycles)

    @property
    def starts(self) -> Any:
        """Where games start, as it was given. A new value counts from the next game on."""
        return self._turns.starts

    @starts.setter
    def starts(self, starts: Any) -> None:
        self._turns.starts = starts

    @property
    def render_mode(self) -> str | None:
        """ "ansi", "rgb_array", "human" or None. It can be assigned at any time."""
        return self._turns.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._turns.render_mode = mode

    def observation_space(self, agent: str) -> Any:
        """A `Dict` of "observation" and "action_mask".

        Args:
            agent: A name such as "player_0".
        """
        return self._turns.observation_space(agent)

    def action_space(self, agent: str) -> Any:
        """`Discrete(53)`: the cards and `pass`.

        Args:
            agent: A name such as "player_0".
        """
        return self._turns.action_space(agent)

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start a game, and return the observations and the infos, by agent.

        Args:
            seed: Makes this game and the later ones reproducible. Without it, the generators go on.
            options: For this reset alone: a "position", as text or a `Game`; or the "cards" in
                dealing order and the "dealer".
        """
        self._turns.reset(seed, options)
        self.agents, self._steps = self.possible_agents.copy(), 0
        return self._observations(), self._infos()

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Return the observations, rewards, terminations, truncations and infos, by agent.

        Args:
            actions: By agent. Only that of the seat to act is needed.
        """
        if not self.agents:
            raise not_started()
        turns = self._turns
        self._forfeiting.step(self._action_to_play(actions))
        self._steps += 1
        terminated = turns.terminations[turns.agent_selection]
        truncated = not terminated and self._steps >= (self._max_cycles or float("inf"))
        terminations = dict.fromkeys(self.agents, terminated)
        truncations = dict.fromkeys(self.agents, truncated)
        if terminated or truncated:
            self.agents = []
        return self._observations(), turns.rewards.copy(), terminations, truncations, self._infos()

    def _action_to_play(self, actions: Any) -> Any:
        if not isinstance(actions, Mapping):
            raise IllegalAction(f"actions must be a dict by agent, not {shown(actions)}")
        for agent in actions:
            self._turns._seat_of(agent)
        mover = self._turns.agent_selection
        if mover not in actions:
            raise IllegalAction(f"{mover} is to act, and the actions have none for it")
        return actions[mover]

    def _observations(self) -> ByAgent:
        seen = {agent: self._turns.observe(agent) for agent in self.possible_agents}
        return {
            agent: with_mask(one["observation"], one["action_mask"]) for agent, one in seen.items()
        }

    def _infos(self) -> ByAgent:
        """Always the same keys, and no text, since libraries make tensors of them."""
        turns = self._turns
        return {
            agent: {
                "to_act": agent == turns.agent_selection and not turns.terminations[agent],
                "illegal_action": "illegal_action" in turns.infos[agent],
            }
            for agent in self.possible_agents
        }

    def state(self) -> NDArray[Any]:
        """For a centralised critic: what seat 0 observes, and then the other seats' hands."""
        return self._turns.state()

    def render(self) -> Any:
        """The table with every hand, as `render_mode` asks: text, pixels or None."""
        return self._turns.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._turns.close()
