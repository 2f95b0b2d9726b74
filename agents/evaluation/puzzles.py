"""Positions from real games with the exact value of every action, and a player's score on them."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.arena import PlayerFailure
from agents.evaluation.mistakes import Mistake, mistake_in
from agents.network.model import load_tensors, tensor_bytes
from agents.players.text import prompt_version_of
from agents.process import Interrupted
from agents.report.intervals import Estimate, percent, share
from agents.report.plots import dot_plot
from agents.report.rows import Row, estimate_in, row_of
from agents.solver.judging import ActionValues
from agents.solver.solvable import are_solvable, cards_in_play
from fool_env.arrays import Ints
from fool_env.display import Displayed, Grid, Section, counted
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng
from fool_env.engine.dealing import deal
from fool_env.engine.moves import play_if_legal
from fool_env.engine.state import LEADING, LEGAL, NOBODY, PHASE, State
from fool_env.errors import Forfeit, IllegalAction, InputError, cause_of, switch, whole_number
from fool_env.files import parse_json
from fool_env.game import Game
from fool_env.jit import kernel
from fool_env.players.names import name_of, seated_player
from fool_env.players.protocol import is_costly
from fool_env.players.roster import Entry, Seat, choose_together
from fool_env.records import Record
from fool_env.rules import Rules, blank_state
from fool_env.seeds import new_rng, streams

VERSION = 1
FILE = Path(__file__).with_name(f"puzzles_v{VERSION}.safetensors")
RULES = Rules()
COUNT, COSTLY_COUNT = 10_000, 200
MAX_STEPS = 255
SIZES = ((2, 12), (13, 16), (17, 20), (21, 24), (25, 28), (29, 32), (33, 36))
_ALL_SIZES = (SIZES[0][0], SIZES[-1][1])
_KINDS = ("lead", "defence", "all")
_BATCH, _QUIET_SECONDS = 500, 1
_FORFEITED = -1  # In place of an action.
_FORMAT, _MAX_BYTES = "round-fool puzzles", 2**20
_TYPES = {"seeds": "u4", "steps": "u1", "moves": "u1", "values": "i1", "nodes": "u4"}


class Stored(NamedTuple):
    """The file's arrays. `moves` and `values` run from one puzzle into the next."""

    seeds: NDArray[Any]  # of `Game`
    steps: NDArray[Any]
    moves: NDArray[Any]
    values: NDArray[Any]  # of the legal actions, in the order of their ids
    nodes: NDArray[Any]  # that it took to prove them

    def to_bytes(self, **notes: Any) -> bytes:
        arrays = {name: array.astype(_TYPES[name]) for name, array in self._asdict().items()}
        return tensor_bytes(arrays, json.dumps({"format": _FORMAT, "version": VERSION, **notes}))


def read(path: Path) -> tuple[Stored, dict[str, Any]]:
    """The arrays, and the notes that were saved with them."""
    arrays, text = load_tensors(path, _MAX_BYTES)
    notes = parse_json(text, path, _FORMAT, VERSION)
    if {name: (array.dtype, array.ndim) for name, array in arrays.items()} != {
        name: (np.dtype(kind), 1) for name, kind in _TYPES.items()
    }:
        raise InputError(f"{path} is corrupt: its arrays are not those of puzzles")
    return Stored(**arrays), notes


@kernel
def _replay(states: State, packs: Rng, steps: NDArray[np.uint8], moves: NDArray[np.uint8]) -> bool:
    used = 0
    for game in range(len(states)):
        deal(states[game], packs[game], NOBODY)
        for _ in range(steps[game]):
            if not play_if_legal(states[game], int(moves[used])):
                return False
            used += 1
    return True


@dataclass(frozen=True)
class Puzzles:
    stored: Stored
    states: State
    values: NDArray[np.float32]  # by puzzle and action; NaN if illegal

    @classmethod
    def load(cls, path: Path) -> "Puzzles":
        stored = read(path)[0]
        size, corrupt = len(stored.seeds), InputError(f"{path} is corrupt: its arrays do not agree")
        if not size == len(stored.steps) == len(stored.nodes):
            raise corrupt
        states, packs = np.tile(blank_state(RULES), (size, 1)), streams(stored.seeds, 1)
        has_all_moves = stored.steps.sum() == len(stored.moves)
        if not (has_all_moves and _replay(states, packs, stored.steps, stored.moves)):
            raise corrupt
        is_legal = ((states[:, [LEGAL]] >> np.arange(ACTIONS)) & 1) == 1
        if is_legal.sum() != len(stored.values) or not are_solvable(states).all():
            raise corrupt
        values = np.full((size, ACTIONS), np.nan, np.float32)
        values[is_legal] = stored.values
        return cls(stored, states, values)

    def __len__(self) -> int:
        return len(self.states)

    def game(self, number: int) -> Game:
        """With its history from the deal."""
        game, steps = Game(RULES, self.stored.seeds.item(number)), self.stored.steps
        start = int(steps[:number].sum())
        for action in self.stored.moves[start : start + steps.item(number)].tolist():
            game.step(action)
        return game


@cache
def shipped_puzzles() -> Puzzles:
    return Puzzles.load(FILE)


def _fair_order() -> Ints:
    """The puzzles' numbers, such that any first few have each kind and size in its usual share."""
    states = shipped_puzzles().states
    sizes = np.searchsorted([high for _, high in SIZES], cards_in_play(states))
    groups, places = 2 * sizes + (states[:, PHASE] == LEADING), np.empty(len(states))
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        places[members] = (np.arange(len(members)) + 0.5) / len(members)
    return np.argsort(places, kind="stable")


class PuzzleScore(Displayed):
    """What `puzzle_score` returns. Printing it gives a table by kind and size of puzzle.

    Attributes:
        player: The player's name.
        version: That of the puzzles. Scores compare only within one version.
        solved: The share of the puzzles in which the player keeps the value.
        puzzles: How many it was given.
        forfeit_rate: The share that it missed by naming no legal move. None for a player that
            cannot forfeit.
        prompt_version: For a player from `from_text`. Scores compare only within one version.
    """

    player: str
    version: int
    solved: Estimate
    puzzles: int
    forfeit_rate: Estimate | None
    prompt_version: int | None

    def __init__(
        self, player: str, source: Puzzles, numbers: Ints, actions: Ints, prompt_version: int | None
    ) -> None:
        self._source, self._numbers, self._actions = source, numbers, actions
        self._states, forfeits = source.states[numbers], actions == _FORFEITED
        values = ActionValues(source.values[numbers], np.bitwise_count(self._states[:, LEGAL]))
        self._losses = np.where(forfeits, np.nan, values.losses(actions))
        self.player, self.version, self.puzzles = player, VERSION, len(numbers)
        self.solved = self._solved(np.ones(self.puzzles, np.bool_))
        self.prompt_version, self.forfeit_rate = prompt_version, None
        if prompt_version or forfeits.any():
            self.forfeit_rate = share(forfeits, np.ones(self.puzzles))

    def _solved(self, among: NDArray[np.bool_]) -> Estimate:
        """No two puzzles are from one game, so they are independent."""
        return share(self._losses[among] == 0, np.ones(among.sum()))

    @cached_property
    def _cards(self) -> NDArray[np.int64]:
        return cards_in_play(self._states)

    def breakdown(self) -> list[Row]:
        """Rows for pandas, by cards in play and by kind: "lead", "defence" or "all".

        The last three rows are over all sizes.
        """
        is_lead, rows = self._states[:, PHASE] == LEADING, []
        for low, high in (*SIZES, _ALL_SIZES):
            has_size = (low <= self._cards) & (self._cards <= high)
            for kind, has_kind in zip(_KINDS, (is_lead, ~is_lead, has_size), strict=True):
                among = has_size & has_kind
                group = {"kind": kind, "min_cards": low, "max_cards": high}
                rows.append(row_of(**group, puzzles=int(among.sum()), solved=self._solved(among)))
        return rows

    def missed(self, limit: int | None = 10) -> list[Mistake]:
        """The puzzles that it missed, worst first: the greatest loss, then the shortest proof.

        Those in which it named no legal move are left out.

        Args:
            limit: The most to give, or None for all.
        """
        limit = None if limit is None else whole_number("limit", limit, 0)
        order = np.lexsort((self._source.stored.nodes[self._numbers], -self._losses))
        return [self._missed(row) for row in order[self._losses[order] > 0][:limit].tolist()]

    def _missed(self, row: int) -> Mistake:
        number = self._numbers.item(row)
        game, values = self._source.game(number), self._source.values[number]
        return mistake_in(self.player, game, self._actions.item(row), values, number)

    def _by_size(self, kind: str) -> dict[str, Row]:
        rows = [row for row in self.breakdown() if row["kind"] == kind]
        return {f"{row['min_cards']} to {row['max_cards']}": row for row in rows}

    def plot(self, ax: Any = None) -> Any:
        """Draw the shares of leads and of defences that it solves, by cards in play.

        Args:
            ax: The Matplotlib axes to draw on; by default, new ones.

        Returns:
            The axes.
        """
        series = {
            kind: {size: estimate_in(row, "solved") for size, row in self._by_size(kind).items()}
            for kind in ("lead", "defence")
        }
        return dot_plot(ax, series, f"{self.player}, by cards in play", "puzzles solved")

    def _sections(self) -> list[Section]:
        by_kind = [self._by_size(kind) for kind in _KINDS]
        rows = [["cards", "leads", "defences", "all", "puzzles"]]
        for size, both in self._by_size("all").items():
            shares = [percent(estimate_in(of_kind[size], "solved")) for of_kind in by_kind]
            rows.append([size, *shares, f"{both['puzzles']:,}"])
        heading = [
            f"{self.player} solves {percent(self.solved)} of {counted(self.puzzles, 'puzzle')} "
            f"(version {self.version}). Brackets are 95% intervals."
        ]
        if self.forfeit_rate:
            heading.append(f"It named no legal move in {percent(self.forfeit_rate)} of them.")
        if self.prompt_version:
            heading.append(f"The prompt had version {self.prompt_version}.")
        return [heading, Grid("Puzzles solved, by cards in play", rows)]


def _answers_to(entry: Entry, puzzles: Puzzles, numbers: Ints, rngs: Rng) -> Ints:
    """A player that may use the earlier moves gets the real game."""
    if entry.is_unbatched:
        (number,) = numbers
        try:
            return np.array([Seat(entry, RULES).choose(puzzles.game(number), rngs[number])])
        except Forfeit:
            return np.array([_FORFEITED])
    if entry.follows_games:
        seats = [Seat(entry, RULES, player=entry.new_object()) for _ in numbers]
        return choose_together(seats, list(map(puzzles.game, numbers)), rngs[numbers])
    return entry.choose(puzzles.states[numbers], rngs[numbers])


def _score(name: str, entry: Entry, numbers: Ints, seed: int, progress: bool) -> PuzzleScore:
    from tqdm import tqdm

    puzzles, actions = shipped_puzzles(), list[int]()
    rngs = streams(new_rng(seed) + np.arange(len(puzzles), dtype=np.uint64), 1)
    size, version = 1 if entry.is_unbatched else _BATCH, prompt_version_of(entry.player)

    def so_far() -> PuzzleScore:
        return PuzzleScore(name, puzzles, numbers[: len(actions)], np.array(actions), version)

    with tqdm(
        total=len(numbers), unit="puzzle", delay=_QUIET_SECONDS, leave=False, disable=not progress
    ) as bar:
        try:
            for start in range(0, len(numbers), size):
                actions += _answers_to(entry, puzzles, numbers[start : start + size], rngs).tolist()
                bar.update(len(actions) - start)
        except KeyboardInterrupt:
            raise Interrupted(so_far() if actions else None) from None
        except IllegalAction:
            raise
        except Exception as error:  # The player's own code ran.
            failure = PlayerFailure(f"{name} failed in a puzzle: {cause_of(error)}")
            failure.entrant, failure.deal = name, numbers.item(len(actions))
            failure.record = Record(puzzles.game(failure.deal))
            failure.result = so_far() if actions else None
            raise failure from error
    return so_far()


def checked_count(puzzles: int | None, player: Any) -> int:
    """How many puzzles this player gets."""
    if puzzles is None:
        return COSTLY_COUNT if is_costly(player) else COUNT
    return whole_number("puzzles", puzzles, 1, COUNT)


def puzzle_score(
    player: Any, *, puzzles: int | None = None, seed: int = 0, progress: bool = True
) -> PuzzleScore:
    """How often a player keeps the exact value, in the shipped positions where the choice matters.

    Args:
        player: A player, or anything that `agents.make` takes. It must accept the default rules.
        puzzles: Take a sample of so many, which is the same for everyone. By default all 10,000,
            or 200 for a player from `from_text`.
        seed: Fixes the choices of a stochastic player. The puzzles are always the same.
        progress: Show a bar on standard error, if it takes more than a second.

    Returns:
        A `PuzzleScore`, with the share that it `solved`.

    Raises:
        PlayerFailure: The player raised an error. Its `result` is the score until then.
        Interrupted: After Ctrl-C, with the same `result`.
    """
    seed, progress = whole_number("seed", seed, 0, 2**128), switch("progress", progress)
    name, player = name_of(player), seated_player(player, seed)
    count = checked_count(puzzles, player)
    try:
        entry = Entry(player, RULES)
    except InputError as error:
        raise InputError(
            f"{name} cannot take the puzzles, which have two players, 36 cards and the default "
            f"rules: {error}"
        ) from None
    numbers = np.arange(COUNT) if count == COUNT else _fair_order()[:count]
    return _score(name, entry, numbers, seed, progress)
