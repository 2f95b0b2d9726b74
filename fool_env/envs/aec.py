"""The PettingZoo environment, in which every seat is an agent."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import BaseWrapper

from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.state import NOBODY, PLAYER
from fool_env.envs.checks import deal_options, not_started, observation_box
from fool_env.envs.rendering import RENDER_FPS, RENDER_MODES, Renderer
from fool_env.errors import IllegalAction, InputError, shown, suggestion, switch
from fool_env.game import Game, dealt_state
from fool_env.observation import observation_slices, observe
from fool_env.rules import Rules, rules_from
from fool_env.seeds import new_rng

Turn = tuple[dict[str, Any] | None, float, bool, bool, dict[str, Any]]


class raw_env(AECEnv):
    """Takes the fields of `Rules`. An illegal action raises `IllegalAction` and changes nothing."""

    metadata = {  # noqa: RUF012 (PettingZoo's convention)
        "name": "round_fool_v0",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(self, *, memory: bool = True, render_mode: str | None = None, **rules: Any):
        super().__init__()
        self._rules = rules_from(rules, ("memory", "render_mode"))
        self._memory = switch("memory", memory)
        self._renderer = Renderer(render_mode)
        self.render_mode = render_mode
        self.observation_slices = observation_slices(self.rules, memory)
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: Discrete(ACTIONS) for agent in self._seats}
        self.observation_spaces = {
            agent: Dict(
                observation=observation_box(self.rules, memory),
                action_mask=Box(0, 1, (ACTIONS,), np.int8),
            )
            for agent in self._seats
        }
        self.agents: list[str] = []
        self._rng = new_rng(None)
        self._game: Game | None = None
        self._playing = False
        self._moved = False

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def game(self) -> Game:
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
        self._seat_of(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        self._seat_of(agent)
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        rng = self._rng if seed is None else new_rng(seed)
        state = dealt_state(self.rules, rng, **deal_options(options))
        self._rng, self._game = rng, Game._from_state(self.rules, state)
        self._playing = self._moved = True
        self.agents = self.possible_agents.copy()
        self.agent_selection = self.agents[state[PLAYER]]
        self._skip_agent_selection = None
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Any]:
        observation, mask = observe(self.game._state, self._seat_of(agent), self._memory)
        if not self._playing:
            mask[:] = 0
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> Turn:
        if not self.agents:
            raise not_started()
        return super().last(observe)

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        if self._game is None:
            raise not_started()
        return self._turns(max_iter)

    def _turns(self, limit: int) -> Iterator[str]:
        while self.agents and limit > 0:
            limit -= 1
            self._moved = False
            yield self.agent_selection
            if not self._moved:
                raise InputError("a loop over agent_iter must call step() or reset()")

    def step(self, action: Any) -> None:
        if self._playing:
            game = self.game
            game.step(action)
            seat = game._state.item(PLAYER)
            if seat == NOBODY:
                self._finish(game.returns)
            else:
                self.agent_selection = self.possible_agents[seat]
            if self.render_mode == "human":
                self.render()
        elif not self.agents:
            raise not_started()
        elif action is None:
            self._was_dead_step(None)
        else:
            raise IllegalAction(
                f"the game is over, so the only action is None, not {shown(action)}"
            )
        self._moved = True

    def _finish(self, returns: tuple[float, ...]) -> None:
        """A seat that went out early ends here too, because only now is its return known."""
        self._playing, self._moved = False, True
        self.rewards = dict(zip(self.agents, returns, strict=True))
        self._accumulate_rewards()
        self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.agents[0]

    def render(self) -> Any:
        return self._renderer.render(self.game)

    def close(self) -> None:
        self._renderer.close()


class IllegalActionLoses(BaseWrapper):
    """PettingZoo's convention for its classic games, at a fraction of its wrappers' cost."""

    env: raw_env

    def last(self, observe: bool = True) -> Turn:
        return self.env.last(observe)

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        return self.env.agent_iter(max_iter)

    def step(self, action: Any) -> None:
        try:
            self.env.step(action)
        except IllegalAction as error:
            if not self.env._playing:
                raise
            self.env.game.action_id(action)  # What is no action at all still raises.
            self._forfeit(error)

    def _forfeit(self, error: IllegalAction) -> None:
        offender, agents = self.env.agent_selection, self.env.agents
        logging.getLogger("fool_env").warning("%s loses by an illegal action: %s", offender, error)
        self.env.infos[offender] = {"illegal_action": True}
        share = 1 / (len(agents) - 1)
        self.env._finish(tuple(-1.0 if agent == offender else share for agent in agents))

    def __str__(self) -> str:
        return str(self.env)


def env(**options: Any) -> AECEnv:
    """The environment as `raw_env` takes it, except that an illegal action loses the game."""
    return IllegalActionLoses(raw_env(**options))
