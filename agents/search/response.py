"""The two searches of a best response: a beam for one winning line, and rollouts."""

import math
import time
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.architecture import softmax
from agents.network.card_scorer import CardScorer
from agents.search.race import Race
from agents.search.rollouts import sample_worlds
from agents.search.tree import BOUT_SHARE, LEAST_WEIGHT, RING_SHARE
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng
from fool_env.engine.moves import holders, play
from fool_env.engine.state import (
    DECIDED,
    HANDS,
    IN_RING,
    LEGAL,
    NOBODY,
    PHASE,
    PLAYER,
    PLAYERS,
    POSITION_WORDS,
    State,
)
from fool_env.envs.stepping import play_forced
from fool_env.jit import kernel
from fool_env.players.loop import CALLER, ORDER, Tables
from fool_env.players.policies import Weights
from fool_env.players.roster import Entry, Roster
from fool_env.rules import Rules

_evaluate = CardScorer().kernels().evaluate
_ROWS_A_CALL = 16_384  # Ctrl-C is noticed between calls.

Line = dict[bytes, int]
"""Our action at each of our decisions, by `key_of` the state."""

_FIRST_WIDTH, _GROWTH = 4, 16
# A line ranks by its estimate, less how far its moves are from the guide's. Older moves count less.
_COST_OF_DEVIATION, _FADING = 0.02, 0.7
_CANDIDATES = 2  # for each place in the beam, since some are transpositions of others
_LEAST_PLIES = 256  # Even the smallest budget lets one line run to its end.
_FIRST_ROUND, _LEAST_LOG_PROBABILITY = 32, -8
_ODD_FACTORS = np.random.default_rng(0).integers(2**62, size=len(POSITION_WORDS)) * 2 + 1


@kernel
def _play_each(states: State, actions: Ints) -> None:
    """Make each move, and the forced ones that follow it."""
    for row in range(len(states)):
        play(states[row], actions[row])
        play_forced(states[row])


@kernel
def _appraise(states: State, rows: Ints, weights: Weights, values: Floats, logits: Floats) -> None:
    for index in range(len(rows)):
        state = states[rows[index]]
        actions = state[LEGAL] if logits.shape[1] else 0
        values[index] = _evaluate(state, weights, actions, logits[index])


@kernel
def _fool_shares(states: State, seat: int, shares: Floats) -> None:
    for row in range(len(states)):
        state = states[row]
        if state[PHASE] != DECIDED:
            shares[row] = 1 / state[PLAYERS]
        else:
            shares[row] = 1 / holders(state) if state[HANDS + seat] else 0.0


class Simulator:
    """Simulated games that go on from a real one. The target has `seat`, and we have the others.

    `players` are objects of the target that have followed the real game, whose steps are `log`.
    Each simulated game gets its own copy of one, unless the target is shared. A card scorer guides
    our own moves, and its latest *estimate* of a game is minus the return of the target.
    """

    def __init__(
        self,
        guide: Weights,
        target: Entry,
        seat: int,
        root: State,
        players: Sequence[Any],
        log: bytes,
    ) -> None:
        self._target, self._seat, self._players = target, seat, target.rules.players
        self._weights = guide
        self._has_copies = target.can_be_copied and not target.is_shared
        seated = np.full((len(players), self._players), CALLER, np.int32)
        # Only a target with memory needs to see its forced moves.
        skipped = sum(1 << at for at in range(self._players) if at != seat or not self._has_copies)
        roster, rngs = Roster([target], target.rules), np.zeros((len(players), 1), np.uint64)
        states = np.tile(root, (len(players), 1))
        self.root = Tables(roster, states, rngs, seated, skip_forced=skipped)
        if target.is_unbatched or target.follows_games:
            for row, player in enumerate(players):
                self.root.take_over(row, seat, player, log)

    def prepare(self) -> None:
        """Compile the kernels, so that a clock that starts now does not count them."""
        states, nothing = self.root.states[:0], np.zeros(0, np.int64)
        _play_each(states, nothing)
        self.fool_shares(states)
        self._appraised(self.root.states, np.arange(1), ACTIONS)
        self.fork(self.root, np.arange(1), np.zeros((1, 1), np.uint64)).play_all()

    def fork(self, tables: Tables, games: Ints, rngs: Rng) -> Tables:
        return tables.fork(games, rngs, deepcopy if self._has_copies else lambda shared: shared)

    def _appraised(self, states: State, rows: Ints, actions: int) -> tuple[Floats, Floats]:
        values = np.empty(len(rows), np.float32)
        logits = np.full((len(rows), actions), -np.inf, np.float32)
        for start in range(0, len(rows), _ROWS_A_CALL):
            part = slice(start, start + _ROWS_A_CALL)
            _appraise(states, rows[part], self._weights, values[part], logits[part])
        return values, logits

    def play(self, tables: Tables, games: Ints, actions: Ints, estimates: Floats) -> None:
        """Make our moves, and let the target answer until each game is over or we have a choice."""
        while len(games):
            tables.statuses[games, ORDER] = actions
            tables.play_all()
            games = np.flatnonzero(tables.states[:, PLAYER] == self._seat)
            if self._players > 2:  # Our own seats' values do not tell who will be the fool.
                estimates[games] = -self._appraised(tables.states, games, 0)[0]
            if len(games) and self._target.can_be_copied:
                actions = tables.choices(self._target, games)
            elif len(games):  # One object must answer everywhere, so each is a new game for it.
                actions = self._target.choose(tables.states[games], tables.rngs[games])

    def consult(self, states: State, rows: Ints, estimates: Floats) -> Floats:
        """The guide's logits for our move in these games, with -inf for illegal actions."""
        values, logits = self._appraised(states, rows, ACTIONS)
        if self._players == 2:
            estimates[rows] = values
        return logits

    def fool_shares(self, states: State) -> Floats:
        """Of finished games, the target's share of the loss, as the arena counts it."""
        shares = np.empty(len(states), np.float32)
        _fool_shares(states, self._seat, shares)
        return shares

    def final_estimates(self, states: State) -> Floats:
        """Fool shares on the scale of returns, where the only fool has -1."""
        return (self.fool_shares(states) * self._players - 1) / np.float32(self._players - 1)


def key_of(state: State) -> bytes:
    return state[POSITION_WORDS].tobytes()


class _Ply(NamedTuple):
    """For each game of the next beam, its parent in `states`, and our action there."""

    states: State
    parents: Ints
    actions: Ints


class Found(NamedTuple):
    """`fool_share` is the target's at the end of the line, or -1 if no line came to an end."""

    fool_share: float
    line: Line
    nodes: int
    is_exhaustive: bool


def _first_of_each(states: State) -> Ints:
    """The rows that repeat no earlier one. A clash of hashes would only lose a line."""
    words = states[:, POSITION_WORDS]
    hashes = (words ^ (words >> 27)) @ _ODD_FACTORS
    return np.sort(np.unique(hashes, return_index=True)[1])


def _line_to(row: int, plies: list[_Ply]) -> Line:
    line = {}
    for ply in reversed(plies):
        line[key_of(ply.states[ply.parents[row]])] = ply.actions.item(row)
        row = ply.parents.item(row)
    return line


def _beam(simulator: Simulator, rngs: Rng, nodes: int, deadline: float) -> Found:
    """The beam is as wide as there are generators."""
    tables, states, width, used = simulator.root, simulator.root.states, len(rngs), 0
    estimates: Floats = np.zeros(1, np.float32)
    deviations, rows = np.zeros(1, np.float32), np.arange(1)
    plies: list[_Ply] = []
    best_share, best_line, is_exhaustive = -1.0, {}, True
    while len(rows) and best_share < 1 and (used < nodes or len(plies) < _LEAST_PLIES // width):
        if plies and time.perf_counter() > deadline:
            break
        logits = simulator.consult(states, rows, estimates)
        asked, actions = np.nonzero(logits > -np.inf)
        parents = rows[asked]
        deviations = (
            _FADING * deviations[parents] + logits.max(axis=1)[asked] - logits[asked, actions]
        )
        ranks = estimates[parents] - _COST_OF_DEVIATION * deviations
        likeliest = np.argsort(-ranks, kind="stable")[: _CANDIDATES * width]
        children = states[parents[likeliest]]
        _play_each(children, actions[likeliest])
        distinct = _first_of_each(children)
        is_exhaustive &= len(likeliest) == len(ranks) and len(distinct) <= width
        kept = likeliest[distinct[:width]]
        plies.append(_Ply(states, parents[kept], actions[kept]))
        tables = simulator.fork(tables, parents[kept], rngs[: len(kept)])
        states, estimates = tables.states, estimates[parents[kept]]
        deviations, used = deviations[kept], used + len(kept)
        simulator.play(tables, np.arange(len(kept)), actions[kept], estimates)

        is_over = states[:, PLAYER] == NOBODY
        rows, ended = np.flatnonzero(~is_over), np.flatnonzero(is_over)
        if len(ended) and (shares := simulator.fool_shares(states[ended])).max() > best_share:
            best_share, best_line = shares.max(), _line_to(ended[shares.argmax()], plies)
    if not best_line:  # The budget ran out before any game ended.
        best_line = _line_to(rows[estimates[rows].argmax()], plies)
    return Found(best_share, best_line, used, is_exhaustive and not len(rows))


def best_line(
    simulator: Simulator, nodes: int, rng: np.random.Generator, seconds: float = math.inf
) -> Found:
    """Try wider and wider beams. Most games are won by a narrow one."""
    deadline = time.perf_counter() + seconds
    best: Found | None = None
    width = _FIRST_WIDTH if nodes >= _FIRST_WIDTH * _LEAST_PLIES else 1
    while True:
        rngs = rng.integers(2**64, size=(width, 1), dtype=np.uint64)
        found = _beam(simulator, rngs, nodes, deadline)
        if best is None or found.fool_share > best.fool_share:
            best = found
        nodes -= found.nodes
        affordable = nodes * width // found.nodes
        is_spent = affordable < 2 * width or time.perf_counter() > deadline
        if best.fool_share == 1 or found.is_exhaustive or is_spent:
            return best
        width = min(_GROWTH * width, affordable)


class Weighing(NamedTuple):
    """Each of our decisions gives a share of the remaining weight to the estimate."""

    ring_share: float
    bout_share: float
    odds: float  # How much better the odds of our winning are than the guide thinks.
    trust: float  # The power of the guide's probabilities in the prior.

    def lifted(self, estimates: Floats) -> NDArray[np.floating]:
        if self.odds == 1:
            return estimates
        chances = np.clip((estimates + 1) / 2, 0, 1)
        return 2 * self.odds * chances / (self.odds * chances + 1 - chances) - 1


DAMPED = Weighing(RING_SHARE, BOUT_SHARE, odds=1, trust=1)
"""It damps the noise of final returns."""

BEFORE_PLANNED_BOUTS = Weighing(0, 1, odds=10, trust=0.1)
"""A planned line wins nearly all but hopeless bouts, so the ring should avoid those. The guide
plays for bouts that are even."""


def has_planned_bouts(rules: Rules) -> bool:
    """Whether one line can be planned from the first bout on, against the only opponent."""
    return rules.players == 2 and rules.stock == "aside"


class _Rollouts:
    """We follow the guide, and the target is asked. All actions meet the same worlds."""

    noise = 1.0

    def __init__(self, simulator: Simulator, weighing: Weighing) -> None:
        self._simulator, self._weighing = simulator, weighing

    def __call__(self, actions: Ints, worlds: NDArray[np.uint64]) -> NDArray[np.float64]:
        simulator, weighing = self._simulator, self._weighing
        dealt, rngs, chosen = sample_worlds(simulator.root.states[0], actions, worlds)
        roots = (rngs[:, 0] % len(simulator.root.states)).astype(np.int64)
        tables = simulator.fork(simulator.root, roots, rngs)
        states = tables.states
        states[:] = dealt
        rows = np.arange(len(states))
        estimates = np.zeros(len(states), np.float32)
        results, weights = np.zeros(len(states)), np.ones(len(states))
        while len(rows):
            simulator.play(tables, rows, chosen, estimates)
            rows = np.flatnonzero((states[:, PLAYER] != NOBODY) & (weights > LEAST_WEIGHT))
            chosen = simulator.consult(states, rows, estimates).argmax(axis=1)
            in_ring = states[rows, PHASE] == IN_RING
            shares = weights[rows] * np.where(in_ring, weighing.ring_share, weighing.bout_share)
            results[rows] += shares * weighing.lifted(estimates[rows])
            weights[rows] -= shares
        ended = states[:, PLAYER] == NOBODY
        estimates[ended] = simulator.final_estimates(states[ended])
        return (results + weights * estimates).reshape(len(actions), len(worlds))


def best_by_rollouts(
    simulator: Simulator,
    weighing: Weighing,
    rollouts: float,
    rng: np.random.Generator,
    seconds: float = math.inf,
) -> int:
    root = simulator.root.states[:1]
    logits = simulator.consult(root, np.arange(1), np.zeros(1, np.float32))[0]
    legal = logits > -np.inf
    actions, simulate = np.flatnonzero(legal).tolist(), _Rollouts(simulator, weighing)
    race = Race(actions, simulate, rng, seconds, rollouts, _FIRST_ROUND)
    return race.winner(softmax(logits, legal) ** weighing.trust, _LEAST_LOG_PROBABILITY)
