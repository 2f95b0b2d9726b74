"""The native Gymnasium vector environment, in which compiled opponents move inside the kernel."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, Unpack

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fool_env.arrays import Bytes, Flags, Ints
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng
from fool_env.engine.state import NOBODY, State
from fool_env.envs.base import RENDER_FPS, RenderedEnvironment
from fool_env.envs.buffers import Recycler
from fool_env.envs.checks import (
    MAX_GAMES,
    action_array,
    checked_seat,
    deal_options,
    not_started,
    refuse,
)
from fool_env.envs.seating import (
    DEAL,
    ENDINGS,
    ENDLESS,
    FIRST_OF_POOL,
    FOR_START,
    IDLE,
    ILLEGAL,
    RESUME,
    SEAT,
    SEATING_SIZE,
    TERMINATED,
    TRUNCATED,
    Lineup,
    Pool,
    advance_games,
    make_orders,
    pools_for,
    seat_learners,
    write_masks,
)
from fool_env.envs.spaces import observation_box, observation_dtype, space_with_mask, with_mask
from fool_env.envs.starts import Starts
from fool_env.errors import InputError, shown, switch, whole_number
from fool_env.game import View, game_at
from fool_env.observation import observation_slices, observe_globally
from fool_env.players.loop import (
    CALLER,
    CALLERS_SEATS,
    WAITING,
    Tables,
    quiet_bout_limit,
    warn_of_endless_game,
)
from fool_env.rules import RuleOptions, Rules, blank_state, rule_keywords
from fool_env.seeds import new_rng, seed_word, streams
from fool_env.threads import MAX_THREADS, run_in_parts

_MODES = (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)
_NO_LIMIT = 2**62
_METHODS = ("action_masks", "render", "get_wrapper_attr", "has_wrapper_attr", "set_wrapper_attr")
_RENAMED = {"observation_space": "single_observation_space", "action_space": "single_action_space"}


class _Outcome(NamedTuple):
    observations: Bytes
    masks: Flags
    rewards: NDArray[np.float64]
    endings: Flags
    final_observations: Bytes
    final_masks: Flags
    final_seats: Ints

    def ended(self) -> Flags:
        return self.endings[TERMINATED] | self.endings[TRUNCATED]

    def stopped(self) -> Flags:
        """Unlike a game that ran out of steps, these have no legal action."""
        return self.endings[TERMINATED] | self.endings[ENDLESS]


def _autoreset_mode(mode: Any) -> AutoresetMode:
    for known in _MODES:
        if isinstance(mode, AutoresetMode | str) and mode in (known, known.value):
            return known
    raise InputError(f"autoreset_mode must be 'NextStep' or 'SameStep', not {shown(mode)}")


def _step_limit(steps: Any) -> int:
    if steps is None or (isinstance(steps, int) and steps == -1):  # As in `gymnasium.make`.
        return _NO_LIMIT
    return min(whole_number("max_episode_steps", steps, 1), _NO_LIMIT)


def _copy_rows(start: int, stop: int, source: NDArray[Any], target: NDArray[Any]) -> None:
    target[start:stop] = source[start:stop]


def _with_presence(values: dict[str, Any], present: Flags) -> dict[str, Any]:
    """Gymnasium gives each key of a vector's info a mask that tells which games have it."""
    return values | {f"_{key}": present.copy() for key in values}


class RoundFoolVectorEnv(RenderedEnvironment, VectorEnv):
    """Many games against opponents: what `gymnasium.make_vec("fool_env:RoundFool-v1")` gives.

    Step for step, it equals `SyncVectorEnv` over `RoundFoolEnv`.

    Args:
        num_envs: How many games.
        opponents: A player or its name. From a list, one is drawn for each game, and fills all
            other seats.
        seat: The learner's. By default it is drawn for each deal, and in a given position it is the
            seat to act.
        memory: Whether observations include the discards and the cards known to be in each hand.
        strict: Let an illegal action raise `IllegalAction`. Otherwise it loses the game.
        skip_forced: Play the learner's forced moves, so that each step is a choice.
        render_mode: "ansi" for text, or "rgb_array" for pixels.
        dtype: Of the observations: "float32" or "int8".
        mask_in_observation: Make each observation a dict of "observation" and "action_mask".
        starts: Where games start in place of a deal: a list of positions or games to draw from, or
            a function of a NumPy generator that gives one.
        autoreset_mode: When a finished game is dealt again: in the "NextStep" or the "SameStep".
        threads: How many share the games. Results do not depend on their number.
        max_episode_steps: Truncate a game after this many steps of the learner.
        **rules: The fields of `Rules`, such as `players=3`.

    Attributes:
        observation_slices: Where each named part lies in an observation.
    """

    _render_modes = ["ansi", "rgb_array"]  # noqa: RUF012
    metadata = {  # noqa: RUF012
        "render_modes": _render_modes,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    observation_slices: dict[str, slice]

    @rule_keywords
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
        dtype: DTypeLike = "float32",
        max_episode_steps: int | None = None,
        mask_in_observation: bool = False,
        starts: Any = None,
        **rules: Unpack[RuleOptions],
    ) -> None:
        self._rules = Rules(**rules)
        size = whole_number("num_envs", num_envs, 1, MAX_GAMES)
        self.metadata = self.metadata | {"autoreset_mode": _autoreset_mode(autoreset_mode)}
        self._same_step = self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
        self._fixed_seat = checked_seat(seat, self.rules)
        self._strict = switch("strict", strict)
        self._skip_forced = switch("skip_forced", skip_forced)
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._dtype = observation_dtype(dtype)
        self._with_mask = switch("mask_in_observation", mask_in_observation)
        self._step_limit = _step_limit(max_episode_steps)
        self._quiet_limit = quiet_bout_limit(self.rules)
        self.render_mode = render_mode
        self.starts = starts
        self.observation_slices = observation_slices(self.rules, memory)
        box = observation_box(self.rules, memory, self._dtype)
        self.single_observation_space = space_with_mask(box) if self._with_mask else box
        self._width = box.shape[0]
        self._new_observations = Recycler((size, self._width), np.int8, self._threads)
        self._new_floats = Recycler((size, self._width), np.float32, self._threads)
        self._new_masks = Recycler((size, ACTIONS), np.bool_, self._threads)
        self.single_action_space = Discrete(ACTIONS)
        self.action_space = MultiDiscrete(np.full(size, ACTIONS))
        self._seatings = np.zeros((size, SEATING_SIZE), np.int64)
        self._lineup = Lineup(Pool(opponents, self.rules), self._seatings)
        states = np.tile(blank_state(self.rules), (size, 1))
        # The generators are drawn by `reset`, so that copies made before it differ.
        self._tables = self._new_tables(states, np.zeros((0, 2), np.uint64))
        self._seeds: Sequence[int | None] = ()
        self._ended = self._stopped = np.zeros(size, np.bool_)
        self._playing = False

    def _new_tables(self, states: State, rngs: Rng) -> Tables:
        """A game's first generator deals, and its second is the opponents'."""
        seated = np.full((len(states), self.rules.players), CALLER, np.int32)
        skipped = CALLERS_SEATS if self._skip_forced else 0
        return Tables(self._lineup.roster, states, rngs, seated, rng_column=1, skip_forced=skipped)

    @property
    def _states(self) -> State:
        return self._tables.states

    # The kernels trust these, so they cannot be assigned.
    @property
    def num_envs(self) -> int:  # type: ignore[override]
        """How many games there are."""
        return len(self._states)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """When a finished game is dealt again."""
        return AutoresetMode.SAME_STEP if self._same_step else AutoresetMode.NEXT_STEP

    @property
    def opponents(self) -> Any:
        """The opponents, as they were given. A game under way keeps its own if these change."""
        if np.ptp(self._seatings[:, FIRST_OF_POOL]):
            raise AttributeError("the games have different opponents: use get_attr('opponents')")
        return self._lineup.given(self._seatings[0])

    @opponents.setter
    def opponents(self, opponents: Any) -> None:
        self._change_opponents([(slice(None), Pool(opponents, self.rules))])

    def _change_opponents(self, changes: Sequence[tuple[Any, Pool]]) -> None:
        self._lineup.change(self._tables, self._seatings, changes)

    @cached_property
    def observation_space(self) -> Any:  # type: ignore[override]
        """The space of a batch of observations.

        It is built when asked for, because its bounds take more memory than the observations.
        """
        return batch_space(self.single_observation_space, self.num_envs)

    def _seed_of_each(self, seed: Any) -> Sequence[int | None]:
        """As in Gymnasium, one seed gives game `i` the seed `seed + i`. None gives no seeds."""
        if seed is None:
            return ()
        if isinstance(seed, str) or not (isinstance(seed, Sequence) or np.ndim(seed)):
            first = whole_number("seed", seed, 0)
            return range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise InputError(f"a list of seeds needs {self.num_envs} of them, not {len(seed)}")
        return [None if one is None else whole_number("seed", one, 0) for one in seed]

    def _generators(self, seeds: Sequence[int | None]) -> NDArray[np.uint64]:
        """A game without a seed goes on with the generators that it has."""
        if len(self._tables.rngs):
            rngs = self._tables.rngs.copy()
        else:
            rngs = streams(new_rng(None) + np.arange(self.num_envs, dtype=np.uint64), 2)
        given = [game for game, seed in enumerate(seeds) if seed is not None]
        rngs[given] = streams([seed_word(seeds[game]) for game in given], 2)
        return rngs

    def _remember(self, seeds: Sequence[int | None]) -> None:
        first = next((seed for seed in seeds if seed is not None), None)
        if first is None:
            return
        super().reset(seed=first)
        if self._seeds and isinstance(seeds, list):
            pairs = zip(self._seeds, seeds, strict=True)
            seeds = [old if new is None else new for old, new in pairs]
        self._seeds = seeds

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start every game, and return the observations and the info.

        Args:
            seed: Game `i` gets `seed + i`, or the item `i` of a list.
            options: For this reset alone: a "position", as text or a `Game`; or the "cards" in
                dealing order and the "dealer".
        """
        if isinstance(options, Mapping) and "reset_mask" in options:
            raise InputError("reset_mask is not supported: finished games reset themselves")
        starts, seeds = self._starts_of_reset(deal_options(options)), self._seed_of_each(seed)
        self._lineup.roster.renew(self._lineup.has_several_seats)
        self._tables = self._new_tables(self._states, self._generators(seeds))
        out = self._advance(np.full(self.num_envs, DEAL), False, _NO_LIMIT, starts)
        self._remember(seeds)
        info = self._info(out.masks, self._seatings[:, SEAT], out.endings[ILLEGAL])
        return self._observations(out), info

    def step(self, actions: ArrayLike) -> tuple[Any, Any, Flags, Flags, dict[str, Any]]:
        """Return the observations, rewards, terminations, truncations and info after a move.

        Args:
            actions: An id for each game.
        """
        if not self._playing:
            raise not_started()
        orders = np.empty(self.num_envs, np.int64)
        actions = action_array(actions, self.num_envs)
        refused = make_orders(
            actions, self._ended, self._strict, self._states, self._quiet_limit, orders
        )
        if refused >= 0:
            refuse(refused, actions, self._states, self.rules)
        self._lineup.roster.update_policies()
        out = self._advance(orders, self._same_step, self._step_limit, self._starts)
        if np.count_nonzero(out.endings[ENDLESS]):
            warn_of_endless_game()
        seats, illegal = self._seatings[:, SEAT], out.endings[ILLEGAL]
        if self._same_step:
            info = self._info(out.masks, seats, np.zeros(len(seats), np.bool_)) | self._finals(out)
        else:
            info = self._info(out.masks, seats, illegal)
        terminated, truncated = out.endings[TERMINATED], out.endings[TRUNCATED]
        return self._observations(out), out.rewards, terminated, truncated, info

    def _observations(self, out: _Outcome) -> Any:
        seen = self._converted(out.observations)
        return with_mask(seen, out.masks) if self._with_mask else seen

    def _converted(self, observations: Bytes) -> NDArray[Any]:
        if observations.dtype == self._dtype:
            return observations
        floats = self._new_floats.empty()
        run_in_parts(_copy_rows, self.num_envs, self._threads, observations, floats)
        return floats

    def _allocate(self, same_step: bool) -> _Outcome:
        size = self.num_envs
        finals = size if same_step else 0
        return _Outcome(
            self._new_observations.empty(),
            self._new_masks.empty(),
            np.zeros(size),
            np.zeros((ENDINGS, size), np.bool_),
            np.empty((finals, self._width), np.int8),
            np.zeros((finals, ACTIONS), np.bool_),
            np.zeros(finals, np.int64),
        )

    def _advance(
        self, orders: Ints, same_step: bool, step_limit: int, starts: Starts | None
    ) -> _Outcome:
        out, tables = self._allocate(same_step), self._tables
        settings = self._fixed_seat, same_step, step_limit, starts is not None
        self._playing = False  # If an opponent raises, or after Ctrl-C, the games need a reset.
        while True:
            arguments = tables.arrays(), self._seatings, settings, orders, tuple(out)
            tables.roster.pace.run(advance_games, range(len(orders)), self._threads, *arguments)
            is_waiting = tables.statuses[:, WAITING] != NOBODY
            if not np.count_nonzero(is_waiting):
                break
            orders = np.where(is_waiting, RESUME, IDLE)
            self._serve(tables.statuses[:, WAITING].copy(), starts)
        if not same_step:
            self._ended, self._stopped = out.ended(), out.stopped()
        self._playing = True
        return out

    def _serve(self, waiting: Ints, starts: Starts | None) -> None:
        """Start the games that wait for a start, and ask the opponents that others wait for."""
        tables = self._tables
        for wanted in np.unique(waiting[waiting != NOBODY]).tolist():
            games = np.flatnonzero(waiting == wanted)
            if starts and wanted == FOR_START:
                are_positions = starts.place(tables.states, tables.rngs, games)
                seat_learners(
                    tables.arrays(), self._seatings, games, are_positions, self._fixed_seat
                )
            else:
                tables.answer(wanted, games)

    def _info(
        self, masks: Flags, seats: Ints, illegal: Flags, present: Flags | None = None
    ) -> dict[str, Any]:
        values = {"action_mask": masks, "seat": seats.copy(), "illegal_action": illegal}
        return _with_presence(values, np.ones_like(illegal) if present is None else present)

    def _finals(self, out: _Outcome) -> dict[str, Any]:
        ended = out.ended()
        finished = np.flatnonzero(ended)
        if not len(finished):
            return {}
        observations = np.full(self.num_envs, None)
        rows = out.final_observations[finished].astype(self._dtype, copy=False)
        for game, seen in zip(finished, rows, strict=True):
            observations[game] = with_mask(seen, out.final_masks[game]) if self._with_mask else seen
        info = self._info(out.final_masks, out.final_seats, out.endings[ILLEGAL], ended)
        return _with_presence({"final_obs": observations, "final_info": info}, ended)

    def action_masks(self) -> Flags:
        """The learner's legal actions in each game. A finished game has none."""
        masks = self._new_masks.empty()
        write_masks(self._states, self._stopped | (not self._playing), self._quiet_limit, masks)
        return masks

    def state(self) -> NDArray[Any]:
        """For a centralised critic: where every card is in each game, as in PettingZoo's."""
        if not self._playing:
            raise not_started()
        return observe_globally(self._states).astype(self._dtype, copy=False)

    def render(self) -> tuple[Any, ...]:
        """The learner's view of each game, as `render_mode` asks."""
        if not self._playing:
            raise not_started()
        games = zip(self._states, self._seatings[:, SEAT].tolist(), strict=True)
        return tuple(self._render(View(self.rules, state, seat)) for state, seat in games)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """As in `SyncVectorEnv`: for each game, what the single environment's member gives.

        Args:
            name: A method or an attribute, such as "action_masks".
            *args: For the method.
            **kwargs: For the method.
        """
        return tuple(SubEnvs(self).call(name, *args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute of the single environment, for each game.

        Args:
            name: Such as "seat" or "opponents".
        """
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Assign a setting, as in `SyncVectorEnv`.

        Args:
            name: Such as "opponents".
            values: One for all games, or a list or a tuple with one for each.
        """
        if not isinstance(values, list | tuple):
            setattr(self, name, values)
        elif len(values) == self.num_envs:
            SubEnvs(self).set_each(name, values)
        else:
            raise InputError(
                f"set_attr takes a list as one value for each of {self.num_envs} games, not "
                f"{len(values)}; to give all the same list, assign envs.unwrapped.{name}"
            )

    def close_extras(self, **kwargs: Any) -> None:
        """Let other environments have the opponents themselves. `close` calls this.

        Args:
            **kwargs: Those of `close`, which have no effect.
        """
        self._lineup.roster.release()


class SubEnvs:
    """The games of `envs` at `indices`, or all, as if each were a single environment.

    Results have an item for each.
    """

    def __init__(self, envs: RoundFoolVectorEnv, indices: Iterable[int] | None = None) -> None:
        self._envs, size = envs, envs.num_envs
        self._games: Sequence[int] = range(size)
        if indices is not None:
            self._games = [whole_number("an index", i, -size, size - 1) % size for i in indices]

    def call(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """The results of a method, or the values of any other member."""
        if name in _METHODS:
            return getattr(self, name)(*args, **kwargs)
        is_value = name in ("opponents", "starts", "game")
        if not is_value and callable(getattr(self._envs, name, None)):
            raise InputError(f"the games cannot {name} one by one: call the vector's own {name}")
        if args or kwargs:
            raise InputError(f"{name} is no method of a game, and takes no arguments")
        return self.get_wrapper_attr(name)

    def action_masks(self) -> Any:
        masks = self._envs.action_masks()
        return masks if isinstance(self._games, range) else masks[self._games]

    def render(self) -> list[Any]:
        frames = self._envs.render()
        return [frames[game] for game in self._games]

    def get_wrapper_attr(self, name: str) -> list[Any]:
        return [self._member(name, game) for game in self._games]

    def _member(self, name: str, game: int) -> Any:
        envs = self._envs
        if name in _METHODS:
            return partial(_call_one, envs, game, name)
        if name == "opponents":
            return envs._lineup.given(envs._seatings[game])
        if name == "seat":
            return envs._seatings.item(game, SEAT)
        if name == "game":
            if not envs._playing:
                raise not_started()
            return game_at(envs.rules, envs._states[game])
        if name == "np_random_seed" and envs._seeds and envs._seeds[game] is not None:
            return envs._seeds[game]
        return getattr(envs, _RENAMED.get(name, name))

    def has_wrapper_attr(self, name: str) -> list[bool]:
        found = name in (*_METHODS, "opponents", "seat", "game") or hasattr(self._envs, name)
        return [found] * len(self._games)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> list[bool]:
        if not force and not any(self.has_wrapper_attr(name)):
            return [False] * len(self._games)
        self.set_each(name, [value] * len(self._games))
        return [True] * len(self._games)

    def set_each(self, name: str, values: Sequence[Any]) -> None:
        if name == "opponents":
            self._envs._change_opponents(pools_for(self._games, values, self._envs.rules))
        elif len(set(self._games)) == self._envs.num_envs and _all_equal(values):
            setattr(self._envs, _RENAMED.get(name, name), values[0])
        else:
            raise InputError(f"only opponents can differ between games; all share their {name}")


def _call_one(envs: RoundFoolVectorEnv, game: int, name: str, *args: Any, **kwargs: Any) -> Any:
    return SubEnvs(envs, [game]).call(name, *args, **kwargs)[0]


def _all_equal(values: Sequence[Any]) -> bool:
    """Arrays, which compare item by item, count as equal only if they are one object."""
    return all(value is values[0] or (value == values[0]) is True for value in values)
