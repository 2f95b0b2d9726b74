"""What one decision of `search` may still spend."""

import math
import time
from collections.abc import Callable

from agents.solver.prover import Budget

_NODES_A_SIMULATION = 500
_SOLVERS_SHARE = 0.25
# With so few cards in play the solver nearly always finishes, so it gets more.
_FEW_CARDS, _SHARE_WITH_FEW, _LEAST_NODES_WITH_FEW = 20, 0.9, 1_000_000
_LEAVES_A_SIMULATION, _LEAVES_BETWEEN_CLOCKS = 4, 8


class Allowance:
    """In seconds, or else in simulations. Only the work is timed, and not compiling."""

    def __init__(self, seconds: float, simulations: int | None) -> None:
        self.seconds = math.inf if simulations else seconds
        self.simulations = simulations or math.inf

    def for_the_solver(self, cards: int) -> Budget:
        few = cards <= _FEW_CARDS
        if self.seconds < math.inf:
            return Budget(seconds=self.seconds * (_SHARE_WITH_FEW if few else _SOLVERS_SHARE))
        nodes = int(self.simulations) * _NODES_A_SIMULATION
        return Budget(nodes=max(nodes, _LEAST_NODES_WITH_FEW) if few else nodes)

    def grow(self, trees: list[Callable[[int], bool]]) -> None:
        """Let the trees take turns, until they stop growing or all is spent."""
        deadline = time.perf_counter() + self.seconds
        leaves = self.simulations * _LEAVES_A_SIMULATION
        while trees and leaves > 0 and time.perf_counter() < deadline:
            steps = int(min(leaves, _LEAVES_BETWEEN_CLOCKS))
            trees = trees[1:] + trees[:1] if trees[0](steps) else trees[1:]
            leaves -= steps
