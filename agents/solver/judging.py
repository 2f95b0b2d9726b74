"""Judge moves against the solver, for analysis, blunder rates, mistakes and puzzles alike."""

import numpy as np
from numpy.typing import ArrayLike

from fool_env.arrays import Floats


class ActionValues:
    """What the solver's values of actions prove. Every array has a row for each position.

    Args:
        values: By action id, 1, 0 or -1. NaN stands for an illegal or an unsolved action.
        legal_counts: How many legal actions each position has.

    Attributes:
        are_complete: Whether every legal action is solved.
        value: That of the position, or NaN while an unsolved action might be the best.
        choice_matters: Whether some action is proven to be worse than another.
    """

    def __init__(self, values: Floats, legal_counts: ArrayLike) -> None:
        self._values = values
        best, worst = np.fmax.reduce(values, axis=1), np.fmin.reduce(values, axis=1)
        self.are_complete = np.isfinite(values).sum(axis=1) == legal_counts
        self.value = np.where(self.are_complete | (best == 1), best, np.nan)
        self.choice_matters = worst < best

    def losses(self, actions: ArrayLike) -> Floats:
        """How much of `value` each position's action gives away: 0, 1, 2, or NaN for unknown."""
        return self.value - self._values[np.arange(len(self._values)), np.asarray(actions)]

    def best_actions(self, row: int) -> list[int]:
        """Those that are proven to keep the value of this position."""
        return np.flatnonzero(self._values[row] == self.value[row]).tolist()
