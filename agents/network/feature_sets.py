"""The two sets of features, each for a whole batch of observations."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.network import feature_names as layout
from agents.network.comparisons import compare_action, compare_position
from agents.network.features import (
    BOARDS_SIZE,
    Setting,
    describe_action,
    describe_position,
    read_boards,
    setting_of,
)
from fool_env.arrays import Bytes, Floats
from fool_env.engine.bitboards import ACTIONS, without_lowest
from fool_env.jit import kernel
from fool_env.jit.intrinsics import gather, lowest, scratch
from fool_env.rules import Rules

Masks = NDArray[np.bool_]
Kernel = Callable[..., Any]


class FeatureSet:
    """The kernels that describe a position and an action, and the lengths of what they write."""

    def __init__(
        self, of_position: Kernel, of_action: Kernel, position: layout.Blocks, action: layout.Blocks
    ) -> None:
        self.of_position, self.of_action = of_position, of_action
        self.position_size, self.action_size = (
            len(layout.names(position)),
            len(layout.names(action)),
        )

        @kernel
        def describe_batch(
            observations: Bytes, masks: Masks, setting: Setting, positions: Floats, actions: Floats
        ) -> None:
            boards, row = scratch(BOARDS_SIZE, np.int64), 0
            for game in range(len(observations)):
                read_boards(observations[game], setting, boards)
                of_position(observations[game], setting, boards, positions[game])
                legal = gather(masks[game], 0, ACTIONS)
                while legal:
                    of_action(boards, lowest(legal), actions[row])
                    legal = without_lowest(legal)
                    row += 1

        self._describe_batch = describe_batch

    def describe(self, observations: Bytes, masks: Masks, rules: Rules) -> tuple[Floats, Floats]:
        """A row for each game, and one for each legal action. The arrays must fit the rules."""
        positions = np.empty((len(masks), self.position_size), np.float32)
        actions = np.empty((np.count_nonzero(masks), self.action_size), np.float32)
        self._describe_batch(observations, masks, setting_of(rules), positions, actions)
        return positions, actions


BASIC = FeatureSet(describe_position, describe_action, layout.POSITION, layout.ACTION)
COMPARED = FeatureSet(
    compare_position, compare_action, layout.COMPARED_POSITION, layout.COMPARED_ACTION
)
