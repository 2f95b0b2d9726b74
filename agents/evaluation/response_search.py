"""The two searches of a best response: a beam for one winning line, and rollouts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.card_scorer import CardScorer
from agents.players.ppo import network_name, shipped_weights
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
from fool_env.envs.stepping import play_forced, redeal_all
from fool_env.jit import kernel
from fool_env.players.loop import choices
from fool_env.players.policies import Weights
from fool_env.players.roster import Roster

_evaluate = CardScorer().kernels().evaluate
_ROWS_A_CALL = 16_384  # Ctrl-C is noticed between calls.


@kernel
def play_each(states: State, rows: Ints, actions: Ints) -> None:
    """Make each move, and the forced ones that follow it."""
    for index in range(len(rows)):
        state = states[rows[index]]
        play(state, actions[index])
        play_forced(state)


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
    """`model` holds the player that is asked for the target's moves. `ppo` is our own guide.

    An *outlook* is the guide's latest word on a game: minus the return of the target.
    """

    def __init__(self, model: Roster, seat: int) -> None:
        self._model, self._seat = model, seat
        self._weights = shipped_weights(network_name(model.rules))
        self._players = model.rules.players

    def _appraised(self, states: State, rows: Ints, actions: int) -> tuple[Floats, Floats]:
        values = np.empty(len(rows), np.float32)
        logits = np.full((len(rows), actions), -np.inf, np.float32)
        for start in range(0, len(rows), _ROWS_A_CALL):
            part = slice(start, start + _ROWS_A_CALL)
            _appraise(states, rows[part], self._weights, values[part], logits[part])
        return values, logits

    def answer(self, states: State, rngs: Rng, outlooks: Floats) -> None:
        """Let the target move, until each game is over or we have a choice."""
        while len(rows := np.flatnonzero(states[:, PLAYER] == self._seat)):
            if self._players > 2:  # Our own seats' values do not tell who will be the fool.
                outlooks[rows] = -self._appraised(states, rows, 0)[0]
            own_rngs = rngs[rows]
            play_each(states, rows, choices(self._model, 0, states[rows], own_rngs))
            rngs[rows] = own_rngs

    def consult(self, states: State, rows: Ints, outlooks: Floats) -> Floats:
        """The guide's logits for our move in these games, with -inf for illegal actions."""
        values, logits = self._appraised(states, rows, ACTIONS)
        if self._players == 2:
            outlooks[rows] = values
        return logits

    def fool_shares(self, states: State) -> Floats:
        """Of finished games, how much of the fool is the target's, as the arena counts it."""
        shares = np.empty(len(states), np.float32)
        _fool_shares(states, self._seat, shares)
        return shares

    def final_outlooks(self, states: State) -> Floats:
        """Fool shares on the scale of returns, where the only fool has -1."""
        return (self.fool_shares(states) * self._players - 1) / np.float32(self._players - 1)


Line = dict[bytes, int]
"""Our action at each of our decisions, by `key_of` the state."""

_FIRST_WIDTH, _GROWTH = 4, 16
# A line ranks by its outlook, less the guide's surprise at its moves, of which old ones fade.
_COST_OF_SURPRISE, _FADING = 0.02, 0.7
_CANDIDATES = 2  # for each place in the beam, since some are transpositions of others
_LEAST_PLIES = 256  # Even the smallest budget lets one line run to its end.
_ODD_FACTORS = np.random.default_rng(0).integers(2**62, size=len(POSITION_WORDS)) * 2 + 1


def key_of(state: State) -> bytes:
    return state[POSITION_WORDS].tobytes()


class _Ply(NamedTuple):
    """For each game of the next beam, its parent in `states`, and our action there."""

    states: State
    parents: Ints
    actions: Ints


class _Found(NamedTuple):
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


def _beam(simulator: Simulator, root: State, rngs: Rng, nodes: int) -> _Found:
    """The beam is as wide as there are generators."""
    states, width, used = root[None].copy(), len(rngs), 0
    outlooks: Floats = np.zeros(1, np.float32)
    surprises, rows = np.zeros(1, np.float32), np.arange(1)
    plies: list[_Ply] = []
    best_share, best_line, is_exhaustive = -1.0, {}, True
    while len(rows) and best_share < 1 and (used < nodes or len(plies) < _LEAST_PLIES // width):
        logits = simulator.consult(states, rows, outlooks)
        asked, actions = np.nonzero(logits > -np.inf)
        parents = rows[asked]
        surprises = (
            _FADING * surprises[parents] + logits.max(axis=1)[asked] - logits[asked, actions]
        )
        ranks = outlooks[parents] - _COST_OF_SURPRISE * surprises
        likeliest = np.argsort(-ranks, kind="stable")[: _CANDIDATES * width]
        children = states[parents[likeliest]]
        play_each(children, np.arange(len(children)), actions[likeliest])
        distinct = _first_of_each(children)
        is_exhaustive &= len(likeliest) == len(ranks) and len(distinct) <= width
        kept = likeliest[distinct[:width]]
        plies.append(_Ply(states, parents[kept], actions[kept]))
        states, outlooks = children[distinct[:width]], outlooks[parents[kept]]
        surprises, used = surprises[kept], used + len(kept)
        simulator.answer(states, rngs, outlooks)

        is_over = states[:, PLAYER] == NOBODY
        rows, ended = np.flatnonzero(~is_over), np.flatnonzero(is_over)
        if len(ended) and (shares := simulator.fool_shares(states[ended])).max() > best_share:
            best_share, best_line = shares.max(), _line_to(ended[shares.argmax()], plies)
    if not best_line:  # The budget ran out before any game ended.
        best_line = _line_to(rows[outlooks[rows].argmax()], plies)
    return _Found(best_share, best_line, used, is_exhaustive and not len(rows))


def best_line(simulator: Simulator, root: State, nodes: int, rng: np.random.Generator) -> Line:
    """Try wider and wider beams. Most games are won by a narrow one."""
    best: _Found | None = None
    width = _FIRST_WIDTH if nodes >= _FIRST_WIDTH * _LEAST_PLIES else 1
    while True:
        rngs = rng.integers(2**64, size=(width, 1), dtype=np.uint64)
        found = _beam(simulator, root, rngs, nodes)
        if best is None or found.fool_share > best.fool_share:
            best = found
        nodes -= found.nodes
        affordable = nodes * width // found.nodes
        if best.fool_share == 1 or found.is_exhaustive or affordable < 2 * width:
            return best.line
        width = min(_GROWTH * width, affordable)


class Weighing(NamedTuple):
    """Each of our decisions gives a share of the remaining weight to the outlook."""

    ring_share: float
    bout_share: float
    odds: float  # How much better the odds of our winning are than the guide thinks.

    def lifted(self, outlooks: Floats) -> NDArray[np.floating]:
        if self.odds == 1:
            return outlooks
        chances = np.clip((outlooks + 1) / 2, 0, 1)
        return 2 * self.odds * chances / (self.odds * chances + 1 - chances) - 1


DAMPED = Weighing(RING_SHARE, BOUT_SHARE, 1)
"""It damps the noise of final returns."""

BEFORE_PLANNED_BOUTS = Weighing(0, 1, 10)
"""A planned line wins nearly all but hopeless bouts, so the ring should avoid those."""


class Rollouts:
    """We follow the guide, and the target is asked. All actions meet the same worlds."""

    kinds_of_world = 1
    noise = 1.0

    def __init__(self, simulator: Simulator, root: State, weighing: Weighing) -> None:
        self._simulator, self._root, self._weighing = simulator, root, weighing

    def __call__(self, actions: Ints, worlds: NDArray[np.uint64]) -> NDArray[np.float64]:
        simulator, weighing = self._simulator, self._weighing
        states, rngs = np.tile(self._root, (len(worlds), 1)), worlds[:, None].copy()
        redeal_all(0, len(states), states, rngs)
        states, rngs = np.tile(states, (len(actions), 1)), np.tile(rngs, (len(actions), 1))
        rows, chosen = np.arange(len(states)), actions.repeat(len(worlds))
        outlooks = np.zeros(len(states), np.float32)
        results, weights = np.zeros(len(states)), np.ones(len(states))
        while len(rows):
            play_each(states, rows, chosen)
            simulator.answer(states, rngs, outlooks)
            rows = np.flatnonzero((states[:, PLAYER] != NOBODY) & (weights > LEAST_WEIGHT))
            chosen = simulator.consult(states, rows, outlooks).argmax(axis=1)
            in_ring = states[rows, PHASE] == IN_RING
            shares = weights[rows] * np.where(in_ring, weighing.ring_share, weighing.bout_share)
            results[rows] += shares * weighing.lifted(outlooks[rows])
            weights[rows] -= shares
        ended = states[:, PLAYER] == NOBODY
        outlooks[ended] = simulator.final_outlooks(states[ended])
        return (results + weights * outlooks).reshape(len(actions), len(worlds))
