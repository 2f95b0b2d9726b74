"""Beam search for a line of play that makes a predictable target the fool.

Once no card is hidden and the target's answers are known, the game is a puzzle for one player.
"""

from typing import NamedTuple

import numpy as np

from agents.response.simulator import Floats, Ints, Simulator, play_each
from fool_env.engine.chance import Rng
from fool_env.engine.state import NOBODY, PLAYER, POSITION_WORDS, State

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
