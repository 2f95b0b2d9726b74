"""The Gymnasium environment: one seat against opponents."""

from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import DTypeLike, NDArray

from fool_env.engine.bitboards import ACTIONS, PASS, PASS_BIT
from fool_env.engine.chance import Rng
from fool_env.engine.state import LEGAL, NOBODY, PLAYER, QUIET_BOUTS, State
from fool_env.envs.base import RENDER_FPS, RENDER_MODES, RenderedEnvironment
from fool_env.envs.checks import checked_seat, deal_options, not_started
from fool_env.envs.seating import Pool, draw_seating
from fool_env.envs.spaces import observation_box, observation_dtype, space_with_mask, with_mask
from fool_env.envs.starts import Starts
from fool_env.errors import switch
from fool_env.game import Game
from fool_env.observation import observation_slices, observe
from fool_env.players.loop import (
    CALLERS_SEATS,
    ORDER,
    Tables,
    quiet_bout_limit,
    warn_of_endless_game,
)
from fool_env.players.protocol import is_ours
from fool_env.rules import RuleOptions, Rules, rule_keywords
from fool_env.seeds import seed_word, streams
from fool_env.table import refusal


class RoundFoolEnv(RenderedEnvironment, gymnasium.Env):
    """One seat against opponents: what `gymnasium.make("fool_env:RoundFool-v1")` gives.

    Args:
        opponents: A player or its name. From a list, one is drawn for each game, and fills all
            other seats.
        seat: The learner's. By default it is drawn for each deal, and in a given position it is the
            seat to act.
        memory: Whether observations include the discards and the cards known to be in each hand.
        strict: Let an illegal action raise `IllegalAction`. Otherwise it loses the game.
        skip_forced: Play the learner's forced moves, so that each step is a choice.
        render_mode: "ansi" for text, "rgb_array" for pixels, or "human" to show each step.
        dtype: Of the observations: "float32" or "int8".
        mask_in_observation: Make each observation a dict of "observation" and "action_mask".
        starts: Where games start in place of a deal: a list of positions or games to draw from, or
            a function of a NumPy generator that gives one.
        **rules: The fields of `Rules`, such as `players=3`.

    Attributes:
        observation_slices: Where each named part lies in an observation.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012
    observation_slices: dict[str, slice]

    @rule_keywords
    def __init__(
        self,
        *,
        opponents: Any = "greedy",
        seat: int | None = None,
        memory: bool = True,
        strict: bool = False,
        skip_forced: bool = False,
        render_mode: str | None = None,
        dtype: DTypeLike = "float32",
        mask_in_observation: bool = False,
        starts: Any = None,
        **rules: Unpack[RuleOptions],
    ) -> None:
        self._rules = Rules(**rules)
        self._fixed_seat = checked_seat(seat, self.rules)
        self._memory = switch("memory", memory)
        self._strict = switch("strict", strict)
        self._skip_forced = switch("skip_forced", skip_forced)
        self._dtype = observation_dtype(dtype)
        self._with_mask = switch("mask_in_observation", mask_in_observation)
        self._quiet_limit = quiet_bout_limit(self.rules)
        self.opponents = opponents
        self.starts = starts
        self.render_mode = render_mode
        self.observation_slices = observation_slices(self.rules, memory)
        box = observation_box(self.rules, memory, self._dtype)
        self.observation_space = space_with_mask(box) if self._with_mask else box
        self.action_space = Discrete(ACTIONS)
        # For the deals and the opponents. `reset` draws them, so that copies made before differ.
        self._rngs: Rng | None = None
        self._game: Game | None = None
        self._playing = False
        self._seat = 0

    @property
    def opponents(self) -> Any:
        """The opponents, as they were given. New ones play from the next `reset` on."""
        return self._pool.given

    @opponents.setter
    def opponents(self, opponents: Any) -> None:
        pool = Pool(opponents, self.rules, batches=False)
        if self.rules.players > 2:
            pool.roster.expect_several(required=True)
        self._pool = pool

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # In a copy, these are no longer views of the game's own arrays.
        if self._game is not None and self._rngs is not None:
            self._tables.states, self._tables.rngs = self._game._state[None], self._rngs[None]

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Assign a setting through any wrappers, and return whether it was assigned.

        Without `force`, a wrapper asks before it keeps the value, where nothing reads it.

        Args:
            name: Such as "opponents".
            value: Its new value.
            force: Assign it even if there is no such attribute yet.
        """
        if not (force or hasattr(self, name)) and is_ours(self):
            self._check_assignment(name)
        return super().set_wrapper_attr(name, value, force=force)

    @property
    def seat(self) -> int:
        """The learner's seat in this game."""
        return self._seat

    @property
    def game(self) -> Game:
        """The game in progress, with every hand in sight."""
        if self._game is None:
            raise not_started()
        return self._game

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a game, play until the learner has a move, and return the observation and info.

        If the game ends first, the learner's only action is `pass`, which brings its reward.

        Args:
            seed: Makes this game and the later ones reproducible. Without it, the generators go on.
            options: For this reset alone: a "position", as text or a `Game`; or the "cards" in
                dealing order and the "dealer".
        """
        starts = self._starts_of_reset(deal_options(options)) or Starts(self.rules)
        if seed is not None or self._rngs is None:
            rngs = streams([seed_word(seed)], 2)[0]
        else:
            rngs = self._rngs.copy()
        game, is_position = starts.next_game(rngs)
        seat, roster = self._fixed_seat, self._pool.roster
        if is_position and seat == NOBODY:
            seat = game._state.item(PLAYER)
        seated = np.empty((1, self.rules.players), np.int32)
        seat = draw_seating(rngs, seated[0], seat, 0, len(roster.entries))
        self._end_game()  # Even if an opponent now raises, its objects have left the last game.
        roster.renew(several=self.rules.players > 2)
        tables = Tables(
            roster,
            game._state[None],
            rngs[None],
            seated,
            rng_column=1,
            skip_forced=CALLERS_SEATS if self._skip_forced else 0,
            logged=True,
        )
        tables.play_one(0)

        super().reset(seed=None if seed is None else int(seed))
        self._rngs, self._game, self._seat, self._tables = rngs, game, seat, tables
        self._logged_before, self._playing = len(game._log), True
        # A game that stops before the learner's first move is an episode of one `pass`.
        self._only_pass = self._has_stopped(game._state)
        game._log += tables.log_of(0)
        return self._report(illegal=False)

    def _end_game(self) -> None:
        """Others may now use the opponents themselves."""
        if self._playing:
            self._tables.roster.release()
        self._playing = False

    def _has_stopped(self, state: State) -> bool:
        return state.item(PLAYER) == NOBODY or state.item(QUIET_BOUTS) >= self._quiet_limit

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play the learner's action, and the opponents' until its next turn.

        Args:
            action: An id or a name.

        Returns:
            The observation, the reward, whether the game is terminated or truncated, and an info
            with "action_mask", "seat" and "illegal_action".
        """
        if not self._playing:
            raise not_started()
        game, tables = self.game, self._tables
        action = game.action_id(action)
        legal = PASS_BIT if self._only_pass else game._state.item(LEGAL)
        if not (legal >> action) & 1:
            if self._strict:
                raise refusal(game, action)
            self._end_game()
            observation, info = self._report(illegal=True)
            return observation, -1.0, True, False, info

        tables.statuses[0, ORDER] = action
        try:
            tables.play_one(0)
        except BaseException:
            self._end_game()
            raise
        finally:
            game._log[self._logged_before :] = tables.log_of(0)
        if self._has_stopped(game._state):
            self._end_game()
        observation, info = self._report(illegal=False)
        if self._playing:
            return observation, 0.0, False, False, info
        if game.is_over:
            return observation, game.returns[self._seat], True, False, info
        warn_of_endless_game()
        return observation, 0.0, False, True, info

    def _observe(self) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        observation, mask = observe(self.game._state, self._seat, self._memory, self._dtype)
        if not self._playing or self._only_pass:
            mask[:] = 0
            mask[PASS] = self._playing
        return observation, mask.view(np.bool_)

    def _report(self, illegal: bool) -> tuple[Any, dict[str, Any]]:
        if self._render_mode == "human":
            self.render()
        seen, mask = self._observe()
        info = {"action_mask": mask, "seat": self._seat, "illegal_action": illegal}
        return with_mask(seen, mask) if self._with_mask else seen, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, as SB3-Contrib asks for them. A finished game has none."""
        return self._observe()[1] if self._playing else np.zeros(ACTIONS, np.bool_)

    def render(self) -> Any:
        """The learner's view, as `render_mode` asks: text, pixels or None."""
        return self._render(self.game.view(self._seat))

    def close(self) -> None:
        """Close the window, if there is one."""
        self._pool.roster.release()
        self._close_screen()
