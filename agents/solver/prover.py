"""Run proofs of growing breadth under a budget, until the values of positions are known."""

import json
import math
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from agents.players.costs import cheapest
from agents.players.tactics import cheapest_beater
from agents.solver import proof
from agents.solver.ordering import Floats
from fool_env.engine.bitboards import PASS
from fool_env.engine.jit import prepare
from fool_env.engine.state import (
    ANSWERS,
    ATTACKER,
    DEFENDER,
    HANDS,
    LEAD,
    LEADING,
    PENDING,
    PHASE,
    PLAYER,
    QUIET_BOUTS,
    STALEMATE_AFTER,
    TAKEN,
    State,
)

ORDERING_FILE = Path(__file__).with_name("ordering.json")
_MOVE_STACK = 1 << 22
_NODES_BETWEEN_PAUSES = 20_000  # Python looks at the clock and at Ctrl-C in each pause.
# Words of the table, from so many nodes on: easy positions do not pay for clearing 64 MB.
_TABLE_SIZES = ((1_000_000, 1 << 23), (30_000, 1 << 17), (0, 1 << 13))
_DRAWS_LAG = 2  # Draws are rare, so their proofs stay this many levels behind.


@cache
def ordering() -> Floats:
    return np.array(json.loads(ORDERING_FILE.read_text()), np.float32)


@cache
def _load_kernels() -> None:
    """Compiling must not use up the first budget."""
    words, frames = np.zeros(proof.TASK_SIZE, np.int64), np.zeros((1, 1), np.int64)
    work = words, frames, words, ordering(), words, ordering()
    prepare(proof.begin, *work)
    prepare(proof.prove, *work, 0)
    prepare(proof.last_tried, frames, words)
    prepare(cheapest, 0)
    prepare(cheapest_beater, 0, 0)


@dataclass
class Question:
    """Bounds on a position's value for the player to move, and an action that secures `low`."""

    state: State
    low: int = -1
    high: int = 1
    action: int | None = None

    @property
    def value(self) -> int | None:
        return self.low if self.low == self.high else None


def _root_frame(state: State) -> tuple[int, int, int, int, int]:
    attacker, defender = state[HANDS + state[ATTACKER]], state[HANDS + state[DEFENDER]]
    if state[PHASE] == LEADING:
        return attacker | state[LEAD], defender, state[QUIET_BOUTS], 0, state[LEAD]
    played = state[ANSWERS] | state[TAKEN]
    return attacker, defender | state[ANSWERS], state[QUIET_BOUTS], state[PENDING], played


def _first_step(state: State, move: int) -> int:
    """The action with which a whole lead or defence goes on."""
    hand = state.item(HANDS + state[PLAYER])
    if state[PHASE] == LEADING:
        return cheapest(move & hand) if move & hand else PASS
    led = state.item(PENDING) & -state.item(PENDING)
    if move & led:
        return PASS
    return cheapest_beater(led.bit_length() - 1, move & hand).bit_length() - 1


class Prover:
    """One budget and one table, for positions of one rule set. A node is a listed or tried move."""

    def __init__(self, seconds: float | None = None, nodes: int | None = None) -> None:
        _load_kernels()
        self._deadline = math.inf if seconds is None else time.perf_counter() + seconds
        self._node_limit = math.inf if nodes is None else nodes
        self._task = np.zeros(proof.TASK_SIZE, np.int64)
        self._table = np.zeros(_TABLE_SIZES[-1][1], np.int64)
        self._frames = np.empty((proof.MAX_FRAMES, proof.FRAME_SIZE), np.int64)
        self._moves = np.empty(_MOVE_STACK, np.int64)
        self._scores = np.empty(_MOVE_STACK, np.float32)

    @property
    def nodes(self) -> int:
        return self._task.item(proof.NODES)

    def settle(self, questions: list[Question]) -> None:
        """Narrow the bounds of all in turn, so that a hard one does not starve the easy ones."""
        for level in range(proof.LAST_LEVEL + 1):
            draw_level = level if level == proof.LAST_LEVEL else level - _DRAWS_LAG
            for needed, its_level in ((1, level), (0, draw_level)):
                for question in questions if its_level >= 0 else ():
                    for sign in (1, -1):
                        if not self._try_claim(question, sign, needed, its_level):
                            return

    def _try_claim(self, question: Question, sign: int, needed: int, level: int) -> bool:
        """Claim `needed` for the mover (sign 1) or the other (-1). False once the budget is out."""
        low, high = sorted((sign * question.low, sign * question.high))
        if not low < needed <= high:
            return True
        state = question.state
        prover_attacks = (state[PHASE] == LEADING) == (sign == 1)
        self._frames[0, : proof.PROVER_ATTACKS + 1] = (*_root_frame(state), prover_attacks)
        self._task[proof.LEVEL :] = level, needed, state[STALEMATE_AFTER]
        verdict = self._run()
        if verdict == proof.PROVED:
            low = needed
            if sign == 1:
                question.action = _first_step(state, proof.last_tried(self._frames, self._moves))
        elif verdict == proof.REFUTED and sign == 1:  # `low` rises only with an action.
            high = needed - 1
        question.low, question.high = sorted((sign * low, sign * high))
        return verdict != proof.PAUSED

    def _run(self) -> int:
        work = self._frames, self._moves, self._scores, self._task, ordering()
        proof.begin(self._table, *work)
        while self.nodes < self._node_limit and time.perf_counter() < self._deadline:
            size = next(size for start, size in _TABLE_SIZES if self.nodes >= start)
            if size > len(self._table):
                self._table = np.zeros(size, np.int64)
            stop = int(min(self.nodes + _NODES_BETWEEN_PAUSES, self._node_limit))
            if (verdict := proof.prove(self._table, *work, stop)) != proof.PAUSED:
                return verdict
        return proof.PAUSED
