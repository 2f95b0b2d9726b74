"""Positions from real games with the exact value of every action, and a player's score on them."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.evaluation.mistakes import Mistake, mistake_in
from agents.network.model import load_tensors, tensor_bytes
from agents.report.intervals import Estimate, percent, share
from agents.report.plots import dot_plot
from agents.report.rows import Row, estimate_in, row_of
from agents.solver.judging import ActionValues
from agents.solver.solvable import are_solvable, cards_in_play
from fool_env.arrays import Ints
from fool_env.display import Displayed, Grid, Section
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng
from fool_env.engine.dealing import deal
from fool_env.engine.moves import play_if_legal
from fool_env.engine.state import LEADING, LEGAL, NOBODY, PHASE, State
from fool_env.errors import InputError, cause_of, switch, whole_number
from fool_env.files import parse_json
from fool_env.game import Game
from fool_env.jit import kernel
from fool_env.players.names import name_of, seated_player
from fool_env.players.roster import Entry, Seat, choose_together
from fool_env.rules import Rules, blank_state
from fool_env.seeds import new_rng, streams

VERSION = 1
FILE = Path(__file__).with_name(f"puzzles_v{VERSION}.safetensors")
RULES = Rules()
MAX_STEPS = 255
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


SIZES = ((2, 12), (13, 16), (17, 20), (21, 24), (25, 28), (29, 32), (33, 36))
_ALL_SIZES = (SIZES[0][0], SIZES[-1][1])
_KINDS = ("lead", "defence", "all")
_BATCH, _BETWEEN_BARS = 500, 10  # Puzzles asked at once, and those of a player that has no batch.
_QUIET_SECONDS = 1


class PuzzleScore(Displayed):
    """What `puzzle_score` returns. Printing it gives a table by kind and size of puzzle.

    Attributes:
        player: The player's name.
        version: That of the puzzles. Scores compare only within one version.
        solved: The share of the puzzles in which the player keeps the value.
    """

    player: str
    version: int
    solved: Estimate

    def __init__(self, player: str, puzzles: Puzzles, actions: NDArray[np.int64]) -> None:
        self._puzzles, self._actions = puzzles, actions
        legal_counts = np.bitwise_count(puzzles.states[:, LEGAL])
        self._losses = ActionValues(puzzles.values, legal_counts).losses(actions)
        self.player, self.version = player, VERSION
        self.solved = self._solved(np.ones(len(puzzles), np.bool_))

    def _solved(self, among: NDArray[np.bool_]) -> Estimate:
        """No two puzzles are from one game, so they are independent."""
        return share(self._losses[among] == 0, np.ones(among.sum()))

    @cached_property
    def _cards(self) -> NDArray[np.int64]:
        return cards_in_play(self._puzzles.states)

    def breakdown(self) -> list[Row]:
        """Rows for pandas, by cards in play and by kind: "lead", "defence" or "all".

        The last three rows are over all sizes.
        """
        is_lead, rows = self._puzzles.states[:, PHASE] == LEADING, []
        for low, high in (*SIZES, _ALL_SIZES):
            has_size = (low <= self._cards) & (self._cards <= high)
            for kind, has_kind in zip(_KINDS, (is_lead, ~is_lead, has_size), strict=True):
                among = has_size & has_kind
                group = {"kind": kind, "min_cards": low, "max_cards": high}
                rows.append(row_of(**group, puzzles=int(among.sum()), solved=self._solved(among)))
        return rows

    def missed(self, limit: int | None = 10) -> list[Mistake]:
        """The puzzles that it missed, worst first: the greatest loss, then the shortest proof.

        Args:
            limit: The most to give, or None for all.
        """
        limit = None if limit is None else whole_number("limit", limit, 0)
        order = np.lexsort((self._puzzles.stored.nodes, -self._losses))
        return [self._missed(number) for number in order[self._losses[order] > 0][:limit].tolist()]

    def _missed(self, number: int) -> Mistake:
        game, values = self._puzzles.game(number), self._puzzles.values[number]
        return mistake_in(game, self._actions.item(number), values, number)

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
        heading = (
            f"{self.player} solves {percent(self.solved)} of {len(self._puzzles):,} puzzles "
            f"(version {self.version}). Brackets are 95% intervals."
        )
        return [[heading], Grid("Puzzles solved, by cards in play", rows)]


def _answers_to(entry: Entry, puzzles: Puzzles, numbers: range, rngs: Rng) -> Ints:
    """A player that may use the earlier moves gets the real game."""
    if entry.is_unbatched:
        seat = Seat(entry, RULES)
        return np.array([seat.choose(puzzles.game(n), rngs[n]) for n in numbers])
    rows = slice(numbers.start, numbers.stop)
    if entry.follows_games:
        seats = [Seat(entry, RULES, player=entry.new_object()) for _ in numbers]
        return choose_together(seats, list(map(puzzles.game, numbers)), rngs[rows])
    return entry.choose(puzzles.states[rows], rngs[rows])


def _answers(entry: Entry, puzzles: Puzzles, seed: int, progress: bool) -> Ints:
    from tqdm import tqdm

    rngs = streams(new_rng(seed) + np.arange(len(puzzles), dtype=np.uint64), 1)
    size, numbers, actions = (
        _BETWEEN_BARS if entry.is_unbatched else _BATCH,
        range(len(puzzles)),
        [],
    )
    with tqdm(
        total=len(puzzles), unit="puzzle", delay=_QUIET_SECONDS, leave=False, disable=not progress
    ) as bar:
        for start in numbers[::size]:
            actions.append(_answers_to(entry, puzzles, numbers[start : start + size], rngs))
            bar.update(len(actions[-1]))
    return np.concatenate(actions)


def puzzle_score(player: Any, *, seed: int = 0, progress: bool = True) -> PuzzleScore:
    """How often a player keeps the exact value, in the shipped positions where the choice matters.

    Args:
        player: A player, or anything that `agents.make` takes. It must accept the default rules.
        seed: Fixes the choices of a player that uses chance. The puzzles are always the same.
        progress: Show a bar on standard error, if it takes more than a second.

    Returns:
        A `PuzzleScore`, with the share that it `solved`.
    """
    seed, progress = whole_number("seed", seed, 0, 2**128), switch("progress", progress)
    name, player, puzzles = name_of(player), seated_player(player, seed), shipped_puzzles()
    try:
        entry = Entry(player, RULES)
    except InputError as error:
        raise InputError(
            f"{name} cannot take the puzzles, which have two players, 36 cards and the default "
            f"rules: {error}"
        ) from None
    try:
        return PuzzleScore(name, puzzles, _answers(entry, puzzles, seed, progress))
    except InputError:
        raise
    except Exception as error:  # The player's own code ran.
        raise InputError(f"{name} failed in a puzzle: {cause_of(error)}") from error
