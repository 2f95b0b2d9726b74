"""The Gymnasium environment: one seat against opponents."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng
from fool_env.envs.checks import (
    checked_seat,
    deal_options,
    not_started,
    observation_box,
    opponent_roster,
)
from fool_env.envs.rendering import RENDER_FPS, RENDER_MODES, Renderer
from fool_env.envs.seating import draw_seating
from fool_env.errors import IllegalAction, InputError, switch
from fool_env.game import Game, dealt_state
from fool_env.observation import Bytes, observation_slices, observe
from fool_env.rules import Rules, rules_from
from fool_env.seeds import seed_word, streams

OPTIONS = ("opponents", "seat", "memory", "strict", "skip_forced", "render_mode")
ENDS_TOO_SOON = "with these cards the game ends before the learner has a move"


class RoundFoolEnv(gymnasium.Env):
    """`fool_env:RoundFool-v0`. Its arguments are explained in docs/environments.md."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        *,
        opponents: Any = "greedy",
        seat: int | None = None,
        memory: bool = True,
        strict: bool = False,
        skip_forced: bool = False,
        render_mode: str | None = None,
        **rules: Any,
    ) -> None:
        self._rules = rules_from(rules, OPTIONS)
        self._fixed_seat = checked_seat(seat, self.rules)
        self._memory = switch("memory", memory)
        self._strict = switch("strict", strict)
        self._skip_forced = switch("skip_forced", skip_forced)
        self._renderer = Renderer(render_mode)
        self._roster = opponent_roster(opponents, self.rules)
        self.render_mode = render_mode
        self.observation_slices = observation_slices(self.rules, memory)
        self.observation_space = observation_box(self.rules, memory)
        self.action_space = Discrete(ACTIONS)
        self._rngs = streams([seed_word(None)], 2)[0]  # For the deals, and for the opponents.
        self._game: Game | None = None
        self._playing = False
        self._seat = self._opponent = 0

    @property
    def seat(self) -> int:
        """The learner's seat in this game."""
        return self._seat

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def game(self) -> Game:
        if self._game is None:
            raise not_started()
        return self._game

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Bytes, dict[str, Any]]:
        given = deal_options(options)
        rngs = self._rngs.copy() if seed is None else streams([seed_word(seed)], 2)[0]
        while True:
            game = Game._from_state(self.rules, dealt_state(self.rules, rngs, **given))
            seat, opponent = draw_seating(
                rngs, self.rules.players, self._fixed_seat, len(self._roster.players)
            )
            self._move_others(game, seat, opponent, rngs[1:])
            if not game.is_over:
                break
            if "cards" in given:
                raise InputError(ENDS_TOO_SOON)
        super().reset(seed=None if seed is None else int(seed))
        self._rngs, self._game, self._seat, self._opponent = rngs, game, seat, opponent
        self._playing = True
        return self._report(illegal=False)

    def _move_others(self, game: Game, seat: int, opponent: int, rng: Rng) -> None:
        while (mover := game.current_player) is not None:
            if mover != seat:
                game.step(self._roster.choose(opponent, game._state, rng))
            elif self._skip_forced and len(legal := game.legal_actions()) == 1:
                game.step(legal[0])
            else:
                return

    def step(self, action: Any) -> tuple[Bytes, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise not_started()
        game, action = self.game, self.game.action_id(action)
        try:
            game.step(action)
        except IllegalAction:
            if self._strict:
                raise
            self._playing = False
            observation, info = self._report(illegal=True)
            return observation, -1.0, True, False, info
        self._playing = False  # It stays so if an opponent raises.
        self._move_others(game, self._seat, self._opponent, self._rngs[1:])
        self._playing = not game.is_over
        observation, info = self._report(illegal=False)
        reward = 0.0 if self._playing else game.returns[self._seat]
        return observation, reward, not self._playing, False, info

    def _observe(self) -> tuple[Bytes, NDArray[np.bool_]]:
        observation, mask = observe(self.game._state, self._seat, self._memory)
        if not self._playing:
            mask[:] = 0
        return observation, mask.view(np.bool_)

    def _report(self, illegal: bool) -> tuple[Bytes, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation, mask = self._observe()
        return observation, {"action_mask": mask, "seat": self._seat, "illegal_action": illegal}

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, as SB3-Contrib asks for them. A finished game has none."""
        return self._observe()[1] if self._playing else np.zeros(ACTIONS, np.bool_)

    def render(self) -> Any:
        return self._renderer.render(self.game.view(self._seat))

    def close(self) -> None:
        self._renderer.close()
