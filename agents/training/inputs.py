"""Decisions as a network reads them, and a store for those of a rollout."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor

from fool_env.engine.bitboards import ACTIONS


class Inputs(NamedTuple):
    """Only the legal actions are listed, in order."""

    positions: Tensor  # a row for each decision
    counts: Tensor  # how many legal actions it has
    actions: Tensor  # a row for each legal action
    ids: Tensor
    owners: Tensor  # the decision that it belongs to

    def select(self, decisions: Tensor) -> Inputs:
        counts = self.counts.index_select(0, decisions)
        owners = torch.repeat_interleave(counts)
        moved_by = self.counts.cumsum(0).index_select(0, decisions) - counts.cumsum(0)
        rows = torch.arange(len(owners), device=owners.device) + moved_by.index_select(0, owners)
        actions, ids = self.actions.index_select(0, rows), self.ids.index_select(0, rows)
        return Inputs(self.positions.index_select(0, decisions), counts, actions, ids, owners)

    def table(self, values: Tensor, fill: float) -> Tensor:
        """From a value for each legal action, 53 columns with `fill` for the illegal ones."""
        table = values.new_full((len(self.counts), ACTIONS), fill)
        return table.index_put_((self.owners, self.ids), values)


class _Rows:
    """A tensor that grows at its end."""

    def __init__(self) -> None:
        self._room: Any = None
        self.size = 0

    def extend(self, rows: Tensor) -> None:
        end = self.size + len(rows)
        if self._room is None or end > len(self._room):
            room = rows.new_empty((2 * end, *rows.shape[1:]))
            if self.size:
                room[: self.size] = self.filled()
            self._room = room
        self._room[self.size : end] = rows
        self.size = end

    def filled(self) -> Tensor:
        return self._room[: self.size]


class InputStore:
    """It keeps its memory between rollouts: page faults would take a tenth of the time."""

    def __init__(self) -> None:
        self._fields = [_Rows() for _ in Inputs._fields]

    def __reduce__(self) -> tuple[Any, ...]:
        return InputStore, ()

    def clear(self) -> None:
        for rows in self._fields:
            rows.size = 0

    def add(self, inputs: Inputs) -> None:
        moved = inputs._replace(owners=inputs.owners + self._fields[0].size)
        for rows, tensor in zip(self._fields, moved, strict=True):
            rows.extend(tensor)

    def inputs(self) -> Inputs:
        return Inputs(*(rows.filled() for rows in self._fields))
