"""Many games at once, with every seat the caller's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fool_env.arrays import Bytes
from fool_env.display import Displayed, Grid, Section, counted
from fool_env.engine.bitboards import ACTIONS, PASS
from fool_env.engine.chance import random_word
from fool_env.engine.state import LEGAL, PHASE, State
from fool_env.envs import stepping
from fool_env.envs.base import Environment
from fool_env.envs.buffers import Recycler
from fool_env.envs.checks import (
    MAX_GAMES,
    action_array,
    deal_options,
    index_array,
    not_started,
    refuse,
)
from fool_env.envs.starts import Starts
from fool_env.errors import InputError, shown, suggests_keywords, switch, whole_number
from fool_env.game import Game, game_at
from fool_env.observation import observation_length, observe_globally
from fool_env.players.compiled import state_of
from fool_env.players.loop import play_out, play_out_at_random
from fool_env.players.roster import Entry, Roster
from fool_env.rules import Rules, blank_state, checked_rules, differences
from fool_env.seeds import new_rng, streams
from fool_env.threads import MAX_THREADS, run_in_parts

_GAMES_SHOWN = 5
_GAMES_WORTH_SAMPLING_IN_THREADS = 100_000
_MOST_DROPPED_IN_A_ROW = 1000
_NO_ACTIONS = np.zeros(0, np.int64)


def _row(index: int, game: Game) -> list[str]:
    mover = "-" if game.current_player is None else f"seat {game.current_player}"
    legal = " ".join(map(game.action_name, game.legal_actions()))
    return [str(index), game.phase, mover, " ".join(map(str, game.hand_sizes)), legal or "-"]


def _phases(rules: Rules, states: State) -> str:
    """Such as "ring 1,000, lead 24"."""
    _, firsts, counts = np.unique(states[:, PHASE], return_index=True, return_counts=True)
    games = Counter[str]()
    for first, count in zip(firsts, counts, strict=True):
        games[game_at(rules, states[first]).phase] += count  # Each ending is named "over".
    return ", ".join(f"{phase} {count:,}" for phase, count in games.items())


def batch_sections(rules: Rules, size: int, states: State | None) -> list[Section]:
    heading = f"Batch of {counted(size, 'game')} under {rules}."
    if states is None:
        return [[heading, "No game is dealt yet: call reset()."]]
    rows = [["game", "phase", "to act", "cards in hand", "legal actions"]]
    rows += [
        _row(index, game_at(rules, state)) for index, state in enumerate(states[:_GAMES_SHOWN])
    ]
    title = "The games" if size <= _GAMES_SHOWN else f"The first {_GAMES_SHOWN} games"
    return [[heading, f"By phase: {_phases(rules, states)}."], Grid(title, rows)]


class BatchStep(NamedTuple):
    """A row for each game. Where `done` is set, only `returns` is about the finished game.

    Attributes:
        observation: `int8[size, length]`, what the seat to act sees.
        action_mask: `bool[size, 53]`, its legal actions.
        player: `int64[size]`, that seat.
        returns: `float32[size, players]`, by seat, of a game that has ended, and otherwise 0.
        done: `bool[size]`, whether the game has ended.
    """

    observation: NDArray[np.int8]
    action_mask: NDArray[np.bool_]
    player: NDArray[np.int64]
    returns: NDArray[np.float32]
    done: NDArray[np.bool_]

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """For IPython, which would fill the screen with numbers."""
        printer.text("BatchStep(")
        for name, array in self._asdict().items():
            printer.text(f"\n    {name}: {array.dtype}{list(array.shape)}")
        printer.text("\n)")


def checked_games(games: Any) -> list[Game]:
    """At least one game, and all under the same rules."""
    if isinstance(games, str) or not isinstance(games, Iterable):
        raise InputError(f"games must be a list of Game objects, not {shown(games)}")
    listed = list(games)
    if not listed:
        raise InputError("the list of games is empty")
    for index, game in enumerate(listed):
        if not isinstance(game, Game):
            raise InputError(
                f"game {index} must be a Game, such as view.sample(rng) or "
                f"Game.parse_position(text), not {shown(game)}"
            )
        if game.rules is not listed[0].rules and game.rules != listed[0].rules:
            misfit = differences(game.rules, listed[0].rules)
            raise InputError(f"all games must have the same rules, but game {index} has {misfit}")
    return listed


class Batch(Environment, Displayed):
    """Many games that step together, with every seat the caller's: for self-play and search.

    Args:
        rules: Of every game. By default `Rules()`.
        size: How many games.
        seed: Makes the deals and the batch's random choices reproducible.
        memory: Whether observations include the discards and the cards known to be in each hand.
        threads: How many share the games. Results do not depend on their number.
        reuse_buffers: Let each call overwrite the arrays that the last one returned.
        skip_forced: Play forced moves, so that each step is a choice.
        autoreset: Deal a finished game again in the same step. If false, it stays finished.
        starts: Where games start in place of a deal: a list of positions or games to draw from, or
            a function of a NumPy generator that gives one.
    """

    @suggests_keywords
    def __init__(
        self,
        rules: Rules | None = None,
        size: int = 1024,
        seed: int | None = None,
        *,
        memory: bool = True,
        threads: int = 1,
        reuse_buffers: bool = False,
        skip_forced: bool = False,
        autoreset: bool = True,
        starts: Any = None,
    ) -> None:
        self._rules = checked_rules(rules)
        self._size = whole_number("size", size, 1, MAX_GAMES)
        self._memory = switch("memory", memory)
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._skip_forced = switch("skip_forced", skip_forced)
        self._autoreset = switch("autoreset", autoreset)
        self.starts = starts
        width = observation_length(self._rules.players, self._memory)
        self._observations = Recycler((self._size, width), np.int8, self._threads)
        self._masks = Recycler((self._size, ACTIONS), np.bool_, self._threads)
        self._buffers = self._allocate() if switch("reuse_buffers", reuse_buffers) else None
        self._states: State | None = None
        self._legal = np.zeros(self._size, np.int64)  # Apart, so that checks read little memory.
        self._seeded = False
        # Whether `select` has passed `autoreset` on unasked, and whether that has replaced a game.
        self._inherits_autoreset = self._lost_a_position = False
        if seed is not None:  # Else `reset` draws one, so that copies made before it differ.
            self._seed(seed)

    @classmethod
    @suggests_keywords
    def from_games(
        cls,
        games: Iterable[Game],
        seed: int | None = None,
        *,
        memory: bool = True,
        threads: int = 1,
        reuse_buffers: bool = False,
        skip_forced: bool = False,
        autoreset: bool = False,
        starts: Any = None,
    ) -> Batch:
        """A batch of copies of these games, as they stand. Begin with `observe`, not `reset`.

        A game that ends stays finished and keeps its returns, unless you ask for `autoreset`.

        Args:
            games: At least one, and all under the same rules.
            seed: Makes later deals and the batch's random choices reproducible.
            memory: Whether observations include the discards and the cards known to be in each
                hand.
            threads: How many share the games. Results do not depend on their number.
            reuse_buffers: Let each call overwrite the arrays that the last one returned.
            skip_forced: Play forced moves, so that each step is a choice.
            autoreset: Deal a finished game again in the same step. If false, it stays finished.
            starts: Where games start in place of a deal: a list of positions or games to draw from,
                or a function of a NumPy generator that gives one.
        """
        games = checked_games(games)
        batch = cls(
            games[0].rules,
            len(games),
            memory=memory,
            threads=threads,
            reuse_buffers=reuse_buffers,
            skip_forced=skip_forced,
            autoreset=autoreset,
            starts=starts,
        )
        batch._start_from(np.array([state_of(game) for game in games]), seed)
        return batch

    def _start_from(self, states: State, seed: int | None) -> None:
        finished = states[:, LEGAL] == 0
        if self._autoreset and finished.any():
            raise InputError(
                f"game {finished.argmax()} is over, and only a batch with autoreset=False holds "
                "finished games"
            )
        self._seed(seed)
        self._states = states
        self._legal = np.where(finished, stepping.ANY_ACTION, states[:, LEGAL])

    @property
    def size(self) -> int:
        """How many games there are."""
        return self._size

    def _sections(self) -> list[Section]:
        return batch_sections(self._rules, self._size, self._states)

    def _seed(self, seed: int | None) -> None:
        rngs = streams(new_rng(seed) + np.arange(self._size, dtype=np.uint64), 2)
        self._deal_rngs, self._choice_rngs = rngs[:, :1].copy(), rngs[:, 1:].copy()
        self._seeded = True

    def _allocate(self) -> BatchStep:
        size = self._size
        return BatchStep(
            self._observations.empty(),
            self._masks.empty(),
            np.empty(size, np.int64),
            np.empty((size, self._rules.players), np.float32),
            np.empty(size, np.bool_),
        )

    def _games(self) -> State:
        if self._states is None:
            raise not_started()
        return self._states

    def _advance(self, task: int, actions: NDArray[np.int64] = _NO_ACTIONS) -> BatchStep:
        out = self._buffers or self._allocate()
        games = self._games(), self._deal_rngs, self._legal
        orders = task, self._skip_forced, self._autoreset and not self._starts, actions
        run_in_parts(stepping.advance, self._size, self._threads, *games, *orders, *out)
        if self._starts and self._autoreset and out.done.any():
            self._start_games(self._starts, np.flatnonzero(out.done), out)
        return out

    def _start_games(self, starts: Starts, games: NDArray[np.int64], out: BatchStep) -> None:
        """Write only what `out` says of the new games. If `starts` fails, all need a reset."""
        states, self._states, dropped = self._games(), None, 0
        while len(games):
            starts.place(states, self._deal_rngs, games)
            begun, rngs, legal = states[games], self._deal_rngs[games], self._legal[games]
            new = BatchStep._make(field[games] for field in out)
            orders = stepping.BEGIN, self._skip_forced, False, _NO_ACTIONS
            run_in_parts(stepping.advance, len(games), 1, begun, rngs, legal, *orders, *new)
            states[games], self._legal[games] = begun, legal
            out.observation[games], out.action_mask[games], out.player[games] = new[:3]
            dropped = dropped + len(games) if new.done.all() else 0
            games = games[new.done]
            if len(games) and starts.cards is not None:
                raise InputError("with these cards the game ends before anyone has a choice")
            if dropped >= _MOST_DROPPED_IN_A_ROW and starts.given is not None:
                raise InputError(
                    f"from the given positions, {_MOST_DROPPED_IN_A_ROW:,} games in a row ended "
                    "before anyone had a choice; see whether skip_forced is the cause"
                )
        self._states = states

    def _reset_to(self, starts: Starts, seed: int | None) -> BatchStep:
        before, out = vars(self).copy(), self._allocate()
        out.returns[:], out.done[:] = 0, False
        self._states = np.tile(blank_state(self._rules), (self._size, 1))
        self._legal = self._legal.copy()
        try:
            if seed is not None or not self._seeded:
                self._seed(seed)
            self._deal_rngs = self._deal_rngs.copy()
            self._start_games(starts, np.arange(self._size), out)
        except InputError:
            vars(self).update(before)
            raise
        return out

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> BatchStep:
        """Start every game.

        Args:
            seed: Makes these games and the later ones reproducible. Without it, the generators go
                on.
            options: For this reset alone: a "position", as text or a `Game`; or the "cards" in
                dealing order and the "dealer".
        """
        self._inherits_autoreset = self._lost_a_position = False
        if starts := self._starts_of_reset(deal_options(options)):
            return self._reset_to(starts, seed)
        if seed is not None or not self._seeded:
            self._seed(seed)
        if self._states is None:
            self._states = np.tile(blank_state(self._rules), (self._size, 1))
        return self._advance(stepping.DEAL)

    def step(self, actions: ArrayLike) -> BatchStep:
        """Play one action in each game. If any is illegal, no game changes.

        Args:
            actions: An id for each game.
        """
        states, actions = self._games(), action_array(actions, self._size)
        if (refused := stepping.first_refused(actions, self._legal)) >= 0:
            refuse(refused, actions, states, self._rules)
        out = self._advance(stepping.STEP, actions)
        if self._inherits_autoreset and out.done.any():
            self._lost_a_position = True
        return out

    def observe(self) -> BatchStep:
        """The games as they stand, without a move."""
        return self._advance(stepping.STAY)

    def state(self) -> Bytes:
        """`int8[size, length]`: where every card is in each game, as in `env.state()`."""
        return observe_globally(self._games())

    def game(self, index: int) -> Game:
        """A copy of one game as it stands. Its history starts here.

        Args:
            index: The game's row, from 0.
        """
        states = self._games()
        return game_at(self._rules, states[whole_number("index", index, 0, self._size - 1)])

    def select(
        self, indices: ArrayLike, seed: int | None = None, *, autoreset: bool | None = None
    ) -> Batch:
        """A new batch, with copies of these games and with this batch's options.

        Args:
            indices: Rows, which may repeat, or a mask.
            seed: For the copies' random numbers. By default they follow from this batch's.
            autoreset: Replaces this batch's option of that name.
        """
        states = self._games()[index_array(indices, self._size)]
        batch = Batch(
            self._rules,
            len(states),
            memory=self._memory,
            threads=self._threads,
            reuse_buffers=self._buffers is not None,
            skip_forced=self._skip_forced,
            autoreset=self._autoreset if autoreset is None else autoreset,
        )
        batch._starts, batch._lost_a_position = self._starts, self._lost_a_position
        batch._inherits_autoreset = autoreset is None and self._autoreset
        batch._start_from(states, int(random_word(self._choice_rngs[0])) if seed is None else seed)
        return batch

    def redeal(self) -> None:
        """Determinise: in each game, deal again the cards that the player to move has not seen."""
        games = self._games(), self._choice_rngs
        run_in_parts(stepping.redeal_all, self._size, self._threads, *games)

    def random_actions(self) -> NDArray[np.int64]:
        """A uniformly random legal action for each game. This has no effect on the deals."""
        self._games()
        actions = np.empty(self._size, np.int64)
        threads = self._threads if self._size >= _GAMES_WORTH_SAMPLING_IN_THREADS else 1
        run_in_parts(stepping.sample, self._size, threads, self._legal, self._choice_rngs, actions)
        return actions

    def _entry(self, spec: Any) -> Entry:
        return Entry(spec, self._rules, int(random_word(self._choice_rngs[0])))

    def actions_of(self, player: Any) -> NDArray[np.int64]:
        """The id of the action that a player chooses in each game. No move is made.

        A batch keeps no history, so a player meets each position as the start of a game.

        Args:
            player: A player, or a name such as "ppo".
        """
        states, entry = self._games(), self._entry(player)
        live = np.flatnonzero(self._legal != stepping.ANY_ACTION)
        if len(live) == self._size:
            return entry.choose(states, self._choice_rngs, self._threads)
        actions = np.full(self._size, PASS)
        if len(live):
            rngs = self._choice_rngs[live]
            actions[live] = entry.choose(states[live], rngs, self._threads)
            self._choice_rngs[live] = rngs
        return actions

    def playout(self, players: Any = "random") -> NDArray[np.float32]:
        """The returns, by game and seat, if the games were played to their ends.

        The batch's games stay as they are. Their copies keep the stock's order and the hidden
        cards, so `redeal` first.

        Args:
            players: A player or its name for every seat, or a list with one for each.
        """
        states, seats = self._games().copy(), self._rules.players
        if isinstance(players, Sequence) and not isinstance(players, str):
            if len(players) != seats:
                raise InputError(f"a list of players needs {seats}, one a seat, not {len(players)}")
            specs, seated = list(players), list(range(seats))
        else:
            specs, seated = [players], [0] * seats
        if self._lost_a_position:
            raise InputError(
                "a step has ended some of the selected games and dealt new ones, which a playout "
                "would go on with. Give select autoreset=False, or True if that is meant"
            )
        if isinstance(players, str) and players == "random":
            return play_out_at_random(states, self._choice_rngs, self._threads)
        roster = Roster(list(map(self._entry, specs)), self._rules)
        return play_out(roster, seated, states, self._choice_rngs, self._threads)


def states_of(games: Iterable[Game] | Batch) -> State:
    """Copies of the states of a batch or of a list of games, a row each."""
    if isinstance(games, Batch):
        return games._games().copy()
    return np.array([state_of(game) for game in checked_games(games)])
