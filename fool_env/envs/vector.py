"""The native Gymnasium vector environment, in which compiled opponents move inside the kernel."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from fool_env.engine.bitboards import ACTIONS
from fool_env.envs.buffers import Recycler
from fool_env.envs.checks import (
    MAX_GAMES,
    action_array,
    checked_seat,
    deal_options,
    not_started,
    observation_box,
    opponent_roster,
    refuse,
)
from fool_env.envs.rendering import RENDER_FPS, RENDER_MODES, Renderer
from fool_env.envs.seating import (
    DEAL,
    IDLE,
    OPPONENT,
    RESUME,
    SEAT,
    SEATING_SIZE,
    UNSEEN,
    WAITING,
    Flags,
    Ints,
    advance_games,
    draw_seating,
    make_orders,
    write_masks,
)
from fool_env.envs.single import ENDS_TOO_SOON, OPTIONS
from fool_env.envs.threads import MAX_THREADS, run_in_parts
from fool_env.errors import InputError, shown, switch, whole_number
from fool_env.game import View, dealt_state
from fool_env.observation import Bytes, observation_slices
from fool_env.rules import Rules, blank_state, rules_from
from fool_env.seeds import new_rng, seed_word, streams
from fool_env.setups import checked_deck

_MODES = (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)


class _Outcome(NamedTuple):
    observations: Bytes
    masks: Flags
    rewards: NDArray[np.float64]
    ended: Flags
    illegal: Flags
    final_observations: Bytes
    final_seats: Ints


def _autoreset_mode(mode: Any) -> AutoresetMode:
    for known in _MODES:
        if isinstance(mode, AutoresetMode | str) and mode in (known, known.value):
            return known
    raise InputError(f"autoreset_mode must be 'NextStep' or 'SameStep', not {shown(mode)}")


def _with_presence(values: dict[str, Any], present: Flags) -> dict[str, Any]:
    """Gymnasium gives each key of a vector's info a twin that tells which games have it."""
    return values | {f"_{key}": present.copy() for key in values}


class RoundFoolVectorEnv(VectorEnv):
    """Equal, step for step, to `SyncVectorEnv` over `RoundFoolEnv`, whose arguments it takes."""

    metadata = {  # noqa: RUF012
        "render_modes": [mode for mode in RENDER_MODES if mode != "human"],
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponents: Any = "greedy",
        seat: int | None = None,
        memory: bool = True,
        strict: bool = False,
        skip_forced: bool = False,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        **rules: Any,
    ) -> None:
        self._rules = rules_from(rules, (*OPTIONS, "autoreset_mode", "threads"))
        size = whole_number("num_envs", num_envs, 1, MAX_GAMES)
        self.metadata = self.metadata | {"autoreset_mode": _autoreset_mode(autoreset_mode)}
        self._same_step = self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
        self._fixed_seat = checked_seat(seat, self.rules)
        self._strict = switch("strict", strict)
        self._skip_forced = switch("skip_forced", skip_forced)
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        if render_mode == "human":
            raise InputError("a vector environment renders 'ansi' or 'rgb_array', not 'human'")
        self._renderer = Renderer(render_mode)
        self._roster = opponent_roster(opponents, self.rules)
        self.render_mode = render_mode
        self.observation_slices = observation_slices(self.rules, memory)
        self.single_observation_space: Box = observation_box(self.rules, memory)
        self._width = self.single_observation_space.shape[0]
        self._new_observations = Recycler((size, self._width), np.int8, self._threads)
        self._new_masks = Recycler((size, ACTIONS), np.bool_, self._threads)
        self.single_action_space = Discrete(ACTIONS)
        self.action_space = MultiDiscrete(np.full(size, ACTIONS))
        self._states = np.tile(blank_state(self.rules), (size, 1))
        self._seatings = np.zeros((size, SEATING_SIZE), np.int64)
        self._rngs = streams(new_rng(None) + np.arange(size, dtype=np.uint64), 2)
        self._ended = np.zeros(size, np.bool_)
        self._playing = False

    # The kernels trust these sizes, so they cannot be assigned.
    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def num_envs(self) -> int:  # type: ignore[override]
        return len(self._states)

    @cached_property
    def observation_space(self) -> Any:  # type: ignore[override]
        """Built when asked for, because its bounds take four times the memory of observations."""
        return batch_space(self.single_observation_space, self.num_envs)

    def _seeded(self, seed: Any) -> NDArray[np.uint64]:
        """As in Gymnasium, one seed gives game `i` the seed `seed + i`, and None keeps going."""
        rngs = self._rngs.copy()
        if seed is None:
            return rngs
        if isinstance(seed, str) or not (isinstance(seed, Sequence) or np.ndim(seed)):
            first = whole_number("seed", seed, 0)
            seed = range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise InputError(f"a list of seeds needs {self.num_envs} of them, not {len(seed)}")
        given = [index for index, one in enumerate(seed) if one is not None]
        rngs[given] = streams([seed_word(seed[index]) for index in given], 2)
        return rngs

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Bytes, dict[str, Any]]:
        given, rngs = deal_options(options), self._seeded(seed)
        if options and "reset_mask" in options:
            raise InputError("reset_mask is not supported: finished games reset themselves")
        if given:
            out = self._reset_to(given, rngs)
        else:
            self._rngs = rngs
            out = self._advance(np.full(self.num_envs, DEAL), self._same_step)
        return out.observations, self._info(out.masks, self._seatings[:, SEAT], out.illegal)

    def _reset_to(self, given: dict[str, Any], rngs: NDArray[np.uint64]) -> _Outcome:
        """Deal in Python, which knows hand-given cards and dealers."""
        if "cards" in given:
            given["cards"] = checked_deck(self.rules, given["cards"])
        dealt_state(self.rules, rngs[0].copy(), **given)  # Refuse before anything changes.
        before = self._states.copy(), self._seatings.copy(), self._rngs, self._playing, self._ended
        self._rngs, out = rngs, self._allocate(same_step=False)
        todo = np.ones(self.num_envs, np.bool_)
        while todo.any():
            for game in np.flatnonzero(todo):
                self._states[game] = dealt_state(self.rules, rngs[game], **given)
                self._seatings[game, [SEAT, OPPONENT, UNSEEN]] = (
                    *draw_seating(
                        rngs[game], self.rules.players, self._fixed_seat, len(self._roster.players)
                    ),
                    False,
                )
            out.ended[:] = False
            todo = self._advance(np.where(todo, RESUME, IDLE), False, out).ended.copy()
            if todo.any() and "cards" in given:
                self._states, self._seatings, self._rngs, self._playing, self._ended = before
                raise InputError(ENDS_TOO_SOON)
        return out

    def step(self, actions: ArrayLike) -> tuple[Bytes, Any, Flags, Flags, dict[str, Any]]:
        if not self._playing:
            raise not_started()
        orders = np.empty(self.num_envs, np.int64)
        actions = action_array(actions, self.num_envs)
        refused = make_orders(actions, self._ended, self._strict, self._states, orders)
        if refused >= 0:
            refuse(refused, actions, self._states, self.rules)
        out = self._advance(orders, self._same_step)
        seats = self._seatings[:, SEAT]
        if self._same_step:
            info = self._info(out.masks, seats, np.zeros_like(out.illegal)) | self._finals(out)
        else:
            info = self._info(out.masks, seats, out.illegal)
        return out.observations, out.rewards, out.ended, np.zeros_like(out.ended), info

    def _allocate(self, same_step: bool) -> _Outcome:
        size, width = self.num_envs, self._width
        return _Outcome(
            self._new_observations.empty(),
            self._new_masks.empty(),
            np.zeros(size),
            np.zeros(size, np.bool_),
            np.zeros(size, np.bool_),
            np.empty((size * same_step, width), np.int8),
            np.zeros(size, np.int64),
        )

    def _advance(self, orders: Ints, same_step: bool, out: _Outcome | None = None) -> _Outcome:
        out = out or self._allocate(same_step)
        games = self._states, self._rngs, self._seatings, self._roster.handles
        settings = self._fixed_seat, self._skip_forced, same_step
        self._playing = False  # If an opponent raises, the games need a reset.
        while True:
            arguments = games, settings, orders, tuple(out)
            run_in_parts(advance_games, self.num_envs, self._threads, *arguments)
            if self._roster.handles[:, 0].all() or not self._seatings[:, WAITING].any():
                break
            orders = self._ask_python_opponents()
        self._playing, self._ended = True, out.ended & (not same_step)
        return out

    def _ask_python_opponents(self) -> Ints:
        orders = np.full(self.num_envs, IDLE)
        opponents = np.where(self._seatings[:, WAITING], self._seatings[:, OPPONENT], -1)
        for opponent in np.unique(opponents[opponents >= 0]):
            games = np.flatnonzero(opponents == opponent)
            rngs = self._rngs[games, 1:]
            orders[games] = self._roster.choose_many(opponent, self._states[games], rngs)
            self._rngs[games, 1:] = rngs
        return orders

    def _info(
        self, masks: Flags, seats: Ints, illegal: Flags, present: Flags | None = None
    ) -> dict[str, Any]:
        values = {"action_mask": masks, "seat": seats.copy(), "illegal_action": illegal}
        return _with_presence(values, np.ones_like(illegal) if present is None else present)

    def _finals(self, out: _Outcome) -> dict[str, Any]:
        if not out.ended.any():
            return {}
        observations = np.full(self.num_envs, None)
        finished = np.flatnonzero(out.ended)
        for game, observation in zip(finished, out.final_observations[finished], strict=True):
            observations[game] = observation
        info = self._info(np.zeros_like(out.masks), out.final_seats, out.illegal, out.ended)
        return _with_presence({"final_obs": observations, "final_info": info}, out.ended)

    def action_masks(self) -> Flags:
        """The learner's legal actions in each game. A finished game has none."""
        masks = self._new_masks.empty()
        write_masks(self._states, self._ended | (not self._playing), masks)
        return masks

    def render(self) -> tuple[Any, ...]:
        if not self._playing:
            raise not_started()
        games = zip(self._states, self._seatings[:, SEAT].tolist(), strict=True)
        return tuple(self._renderer.render(View(self.rules, state, seat)) for state, seat in games)
