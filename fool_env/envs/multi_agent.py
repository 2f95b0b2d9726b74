"""PettingZoo's AEC and parallel environments, in which every seat is an agent."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from gymnasium.spaces import Box, Discrete
from numpy.typing import DTypeLike, NDArray
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.wrappers import BaseWrapper

from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng
from fool_env.engine.state import NOBODY, PLAYER
from fool_env.envs.base import RENDER_FPS, RENDER_MODES, RenderedEnvironment
from fool_env.envs.checks import deal_options, not_started
from fool_env.envs.spaces import (
    observation_box,
    observation_dtype,
    space_with_mask,
    state_box,
    with_mask,
)
from fool_env.envs.starts import Starts
from fool_env.errors import IllegalAction, InputError, shown, suggestion, switch, whole_number
from fool_env.game import Game
from fool_env.observation import observation_slices, observe, observe_globally
from fool_env.rules import RuleOptions, Rules, rule_keywords
from fool_env.seeds import new_rng

ByAgent = dict[str, Any]
Last = tuple[dict[str, Any] | None, float, bool, bool, dict[str, Any]]


@dataclass
class _Progress:
    """What every step changes. It is kept apart, because assigning to an environment is slow."""

    steps: int = 0
    moved: bool = True  # Since `agent_iter` named an agent.


class _SeatsAsAgents(RenderedEnvironment):
    """What the two environments share."""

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
        super().__init__()
        self._rules = Rules(**rules)
        self._memory = switch("memory", memory)
        self._dtype = observation_dtype(dtype)
        self.render_mode = render_mode
        self.max_cycles = max_cycles
        self.starts = starts
        self.observation_slices = observation_slices(self.rules, memory)
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: Discrete(ACTIONS) for agent in self._seats}
        self.observation_spaces = {
            agent: space_with_mask(observation_box(self.rules, memory, self._dtype))
            for agent in self._seats
        }
        self.state_space = state_box(self.rules, self._dtype)
        self.agents: list[str] = []
        self._rng: Rng | None = None  # Drawn by `reset`, so that copies made before it differ.
        self._game: Game | None = None
        self._progress = _Progress()

    @property
    def max_cycles(self) -> int | None:
        """The limit at which all agents are truncated, or None."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, cycles: int | None) -> None:
        self._max_cycles = None if cycles is None else whole_number("max_cycles", cycles, 1)

    @property
    def game(self) -> Game:
        """The game in progress, with every hand in sight."""
        if self._game is None:
            raise not_started()
        return self._game

    def _seat_of(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except (KeyError, TypeError):
            hint = suggestion(agent, self._seats)
            raise InputError(f"unknown agent {shown(agent)}; {hint}") from None

    def observation_space(self, agent: str) -> Any:
        """A `Dict` of "observation" and "action_mask".

        Args:
            agent: A name such as "player_0".
        """
        self._seat_of(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """`Discrete(53)`: the cards and `pass`.

        Args:
            agent: A name such as "player_0".
        """
        self._seat_of(agent)
        return self.action_spaces[agent]

    def _start_game(self, options: dict[str, Any], seed: int | None) -> Game:
        starts = self._starts_of_reset(options) or Starts(self.rules)
        rng = new_rng(seed) if seed is not None or self._rng is None else self._rng.copy()
        game, _ = starts.next_game(rng)
        self._rng, self._game = rng, game
        self._progress = _Progress()
        self.agents = self.possible_agents.copy()
        if self._render_mode == "human":
            self.render()
        return game

    def _forfeit(self, offender: str, error: IllegalAction) -> tuple[float, ...]:
        """The returns, by seat, of a game that this agent loses by an illegal action."""
        logging.getLogger("fool_env").warning("%s loses by an illegal action: %s", offender, error)
        share = 1 / (self._rules.players - 1)
        return tuple(-1.0 if agent == offender else share for agent in self.possible_agents)

    def state(self) -> NDArray[Any]:
        """For a centralised critic: what seat 0 observes, and then the other seats' hands."""
        return observe_globally(self.game._state[None])[0].astype(self._dtype, copy=False)

    def render(self) -> Any:
        """The table with every hand, as `render_mode` asks: text, pixels or None."""
        return self._render(self.game)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._close_screen()


class raw_env(_SeatsAsAgents, AECEnv):
    """PettingZoo's AEC API. An illegal action raises `IllegalAction`, and changes nothing.

    Args:
        memory: Whether observations include the discards and the cards known to be in each hand.
        render_mode: "ansi" for text, "rgb_array" for pixels, or "human" to show each step.
        dtype: Of the observations and the state: "float32" or "int8".
        max_cycles: Truncate a game after this many steps for each seat, whoever took them.
        starts: Where games start in place of a deal: a list of positions or games to draw from, or
            a function of a NumPy generator that gives one.
        **rules: The fields of `Rules`, such as `players=3`.

    Attributes:
        observation_slices: Where each named part lies in an observation.
        state_space: The space of `state()`.
    """

    metadata = {  # noqa: RUF012 (PettingZoo's convention)
        "name": "round_fool_v1",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game.

        Args:
            seed: Makes this game and the later ones reproducible. Without it, the generators go on.
            options: For this reset alone: a "position", as text or a `Game`; or the "cards" in
                dealing order and the "dealer".
        """
        game = self._start_game(deal_options(options), seed)
        self.agent_selection = self.agents[game._state[PLAYER]]
        self._skip_agent_selection = None
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def observe(self, agent: str) -> dict[str, Any]:
        """The agent's "observation", and its "action_mask", which is zero unless it is to act.

        Args:
            agent: A name such as "player_0".
        """
        seen, mask = observe(self.game._state, self._seat_of(agent), self._memory, self._dtype)
        if self.terminations.get(agent, True):
            mask[:] = 0
        return {"observation": seen, "action_mask": mask}

    def last(self, observe: bool = True) -> Last:
        """The observation, reward, termination, truncation and info of the agent to act.

        Args:
            observe: If false, the observation is None.
        """
        if not self.agents:
            raise not_started()
        return super().last(observe)

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Yield the agent to act, until all have left the game.

        Args:
            max_iter: Stop after this many turns.
        """
        if self._game is None:
            raise not_started()
        return self._turns(max_iter)

    def _turns(self, limit: int) -> Iterator[str]:
        while self.agents and limit > 0:
            limit -= 1
            self._progress.moved = False
            yield self.agent_selection
            if not self._progress.moved:
                raise InputError("a loop over agent_iter must call step() or reset()")

    def step(self, action: Any) -> None:
        """Play for the agent to act.

        Args:
            action: An id or a name; None once the agent is terminated or truncated.
        """
        if self._game is None or not self.agents:
            raise not_started()
        game, progress, agent = self._game, self._progress, self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:  # A wrapper may have set these.
            self._retire(action)
            return
        game.step(action)
        progress.steps += 1
        progress.moved = True
        seat = game._state.item(PLAYER)
        if seat == NOBODY:
            self._finish(game.returns)
        else:
            self.__dict__["agent_selection"] = self.possible_agents[seat]  # Unchecked, for speed.
            if self._max_cycles and progress.steps >= self._max_cycles * self._rules.players:
                self.truncations = dict.fromkeys(self.agents, True)
        if self._render_mode == "human":
            self.render()

    def _retire(self, action: Any) -> None:
        if action is not None:
            raise IllegalAction(
                f"the game is over, so the only action is None, not {shown(action)}"
            )
        for agent in self.agents:  # The game cannot go on with an empty seat.
            if not self.terminations[agent]:
                self.truncations[agent] = True
        self._was_dead_step(None)
        self._progress.moved = True

    def _finish(self, returns: tuple[float, ...]) -> None:
        """A seat that went out early ends here too, because only now is its return known."""
        self._progress.moved = True
        self.rewards = dict(zip(self.agents, returns, strict=True))
        self._accumulate_rewards()
        self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.agents[0]


class IllegalActionLoses(BaseWrapper):
    """PettingZoo's convention for its classic games, at a fraction of its wrappers' cost."""

    env: raw_env

    def __setattr__(self, name: str, value: Any) -> None:
        """What is read from the environment inside is also assigned there."""
        is_private = name.startswith("_") and name != "_cumulative_rewards"
        if name == "env" or is_private or hasattr(type(self), name):
            super().__setattr__(name, value)
        else:
            setattr(self.env, name, value)

    def last(self, observe: bool = True) -> Last:
        return self.env.last(observe)

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        return self.env.agent_iter(max_iter)

    def step(self, action: Any) -> None:
        try:
            self.env.step(action)
        except IllegalAction as error:
            if any(self.env.last(observe=False)[2:4]):  # Terminated or truncated already.
                raise
            self.env.game.action_id(action)  # A value that is no action id still raises.
            offender = self.env.agent_selection
            self.env.infos[offender] = {"illegal_action": True}
            self.env._finish(self.env._forfeit(offender, error))

    def __str__(self) -> str:
        return str(self.env)


@rule_keywords
def env(
    *,
    memory: bool = True,
    render_mode: str | None = None,
    dtype: DTypeLike = "float32",
    max_cycles: int | None = None,
    starts: Any = None,
    **rules: Unpack[RuleOptions],
) -> AECEnv:
    """PettingZoo's AEC API, with every seat an agent. An illegal action loses the game.

    Args:
        memory: Whether observations include the discards and the cards known to be in each hand.
        render_mode: "ansi" for text, "rgb_array" for pixels, or "human" to show each step.
        dtype: Of the observations and the state: "float32" or "int8".
        max_cycles: Truncate a game after this many steps for each seat, whoever took them.
        starts: Where games start in place of a deal: a list of positions or games to draw from, or
            a function of a NumPy generator that gives one.
        **rules: The fields of `Rules`, such as `players=3`.
    """
    return IllegalActionLoses(
        raw_env(
            memory=memory,
            render_mode=render_mode,
            dtype=dtype,
            max_cycles=max_cycles,
            starts=starts,
            **rules,
        )
    )


class parallel_env(_SeatsAsAgents, ParallelEnv):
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

    metadata = raw_env.metadata | {"is_parallelizable": True}

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start a game, and return the observations and the infos, by agent.

        Args:
            seed: Makes this game and the later ones reproducible. Without it, the generators go on.
            options: For this reset alone: a "position", as text or a `Game`; or the "cards" in
                dealing order and the "dealer".
        """
        self._start_game(deal_options(options), seed)
        return self._observations(ended=False), self._infos()

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Return the observations, rewards, terminations, truncations and infos, by agent.

        Args:
            actions: By agent. Only that of the seat to act is needed.
        """
        if not self.agents:
            raise not_started()
        game, progress = self.game, self._progress
        mover, offender = self.possible_agents[game._state.item(PLAYER)], None
        action = game.action_id(self._action_of(mover, actions))
        try:
            game.step(action)
            returns = game.returns
        except IllegalAction as error:
            offender, returns = mover, self._forfeit(mover, error)
        if self._render_mode == "human":
            self.render()
        progress.steps += 1
        terminated = game.is_over or offender is not None
        truncated = not terminated and progress.steps >= (self._max_cycles or float("inf"))
        rewards = dict(zip(self.agents, returns, strict=True))
        terminations = dict.fromkeys(self.agents, terminated)
        truncations = dict.fromkeys(self.agents, truncated)
        if terminated or truncated:
            self.agents = []
        observations = self._observations(terminated)
        return observations, rewards, terminations, truncations, self._infos(offender)

    def _action_of(self, mover: str, actions: Any) -> Any:
        if not isinstance(actions, Mapping):
            raise IllegalAction(f"actions must be a dict by agent, not {shown(actions)}")
        for agent in actions:
            self._seat_of(agent)
        if mover not in actions:
            raise IllegalAction(f"{mover} is to act, and the actions have none for it")
        return actions[mover]

    def _observations(self, ended: bool) -> ByAgent:
        observations = {}
        for agent, seat in self._seats.items():
            observation, mask = observe(self.game._state, seat, self._memory)
            if ended:
                mask[:] = 0
            observations[agent] = with_mask(observation.astype(self._dtype, copy=False), mask)
        return observations

    def _infos(self, offender: str | None = None) -> ByAgent:
        """Always the same keys, and no text, since libraries make tensors of them."""
        mover = None if offender else self.game.current_player
        return {
            agent: {"to_act": seat == mover, "illegal_action": agent == offender}
            for agent, seat in self._seats.items()
        }
