"""What the values of actions prove about a move, also where some of them are unknown."""

import numpy as np
import pytest
from numpy import nan

from agents.solver.judging import ActionValues


@pytest.mark.parametrize(
    ("values", "value", "losses", "best", "matters"),
    [
        ([1, 0, -1], 1, [0, 1, 2], [0], True),
        ([-1, -1, -1], -1, [0, 0, 0], [0, 1, 2], False),
        ([nan, 1, 0], 1, [nan, 0, 1], [1], True),  # Nothing is better than a win.
        ([0, nan, -1], nan, [nan, nan, nan], [], True),  # The unsolved action may win.
        ([nan, nan, nan], nan, [nan, nan, nan], [], False),
    ],
)
def test_a_loss_is_given_only_if_it_is_proven(values, value, losses, best, matters):
    """Three actions are legal, and a fourth is not. Each row plays another one."""
    solved = ActionValues(np.array([[*values, nan]] * 3, np.float32), [3, 3, 3])
    np.testing.assert_array_equal(solved.value, [value] * 3)
    np.testing.assert_array_equal(solved.losses([0, 1, 2]), losses)
    assert solved.best_actions(0) == best
    assert (solved.choice_matters[0], solved.are_complete[0]) == (matters, nan not in values)
