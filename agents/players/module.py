"""The players of a PyTorch module: one that moves in batches, and one with a recurrent state."""

from collections.abc import Sequence
from contextlib import nullcontext
from copy import copy
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from agents.network.architecture import clamped, softmax
from agents.network.model import TrainedRules, weights_hash
from agents.network.pytorch import (
    RecurrentState,
    class_name,
    evaluate_module,
    initial_state,
    is_recurrent,
    load_into,
    map_state,
    seeded,
    tensors_of,
)
from agents.players.function import BatchedFunction, Function, copy_sharing
from fool_env.arrays import Bytes, Flags, Floats, Ints, Tensors
from fool_env.engine.bitboards import ACTIONS
from fool_env.errors import switch
from fool_env.game import View
from fool_env.observation import observation_length
from fool_env.rules import Rules
from fool_env.seeds import seed_word, streams


class _ModuleAdapter(Function):
    """What the two players of a module share. The module is the function."""

    _trained: TrainedRules

    def __init__(
        self,
        module: nn.Module,
        trained: TrainedRules,
        seed: int | None = None,
        sample: bool = False,
        memory: bool = True,
    ) -> None:
        super().__init__(module.eval(), memory, class_name(module))
        self._module, self._trained, self._sample = module, trained, switch("sample", sample)
        self.reseed(seed)

    def load(self, tensors: Tensors) -> None:
        """In place, so that it reaches the copies too."""
        load_into(self._module, tensors)

    def weights_hash(self, rules: Rules) -> str:
        return weights_hash(tensors_of(self._module))

    def reseed(self, seed: int | None) -> None:
        self._seed = seed_word(seed)

    def _evaluate(self, observations: Bytes, masks: Flags) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def probabilities(self, view: View) -> NDArray[np.float64]:
        """By action id. An illegal action has exactly 0."""
        observations, masks = self._as_batch(view)
        return softmax(self._evaluate(observations, masks)[0], masks)[0]

    def value(self, view: View) -> float:
        """The return that the network expects for this seat, against its training opponents."""
        return clamped(self._evaluate(*self._as_batch(view))[1][0])


class ModulePlayer(_ModuleAdapter, BatchedFunction):
    """Plays the module's likeliest action, or with `sample`, draws one by its probabilities."""

    may_be_random = False  # If so, the global generators are seeded for each call.

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return copy_sharing(self, memo, self._module)

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        self._rng = np.random.default_rng(self._seed)

    def _evaluate(self, observations: Bytes, masks: Flags) -> tuple[Floats, Floats]:
        with seeded(self._seed) if self.may_be_random else nullcontext():
            return evaluate_module(self._module, observations, masks)[:2]

    def act_batch(self, observations: Bytes, masks: Flags) -> Ints:
        logits = self._evaluate(observations, masks)[0]
        if self._sample:
            return (logits + self._rng.gumbel(size=logits.shape)).argmax(axis=1)
        return logits.argmax(axis=1)

    def _batch_probabilities(self, observations: Bytes, masks: Flags) -> NDArray[np.float64]:
        """`observations` have the slices of memory, which come last."""
        size = observation_length(self._trained.rules.players, self.memory)
        return softmax(self._evaluate(observations[:, :size], masks)[0], masks)


class RecurrentPlayer(_ModuleAdapter):
    """Plays a recurrent module, and keeps its state for one seat of one game.

    Each call of `act` advances the state. `probabilities` and `value` leave it as it is.
    """

    _state: RecurrentState = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return copy(self)  # The module is shared, and the state is never changed in place.

    def new_game(self) -> None:
        self._state = None

    @staticmethod
    def _run(
        copies: Sequence["RecurrentPlayer"], observations: Bytes, masks: Flags
    ) -> tuple[Floats, Floats, RecurrentState]:
        module = copies[0]._module
        with torch.no_grad():
            first = initial_state(module, 1)
            states = [first if one._state is None else one._state for one in copies]
            # `cat` copies, so a module may change its state in place.
            state = map_state(lambda *rows: torch.cat(rows), *states)
        return evaluate_module(module, observations, masks, state)

    def _evaluate(self, observations: Bytes, masks: Flags) -> tuple[Floats, Floats]:
        return self._run([self], observations, masks)[:2]

    @staticmethod
    def act_together(
        copies: Sequence["RecurrentPlayer"], observations: Bytes, masks: Flags
    ) -> Ints:
        """Move for copies of one player, each in the game of its row."""
        logits, _, state = RecurrentPlayer._run(copies, observations, masks)
        rows: Any = map_state(lambda part: part.detach().split(1), state)
        states = rows if torch.is_tensor(state) else zip(*rows, strict=True)
        for one, own in zip(copies, states, strict=True):
            one._state = own
        if not copies[0]._sample:
            return logits.argmax(axis=1)
        # Each copy draws from its own seed, so its move does not depend on the other games.
        words = streams([one._seed for one in copies], 1 + ACTIONS)
        for one, word in zip(copies, words[:, 0].tolist(), strict=True):
            one._seed = word
        fractions = ((words[:, 1:] >> np.uint64(12)) + 0.5) / 2**52
        return (logits - np.log(-np.log(fractions))).argmax(axis=1)

    def act(self, view: View) -> int:
        return int(self.act_together([self], *self._as_batch(view))[0])


def module_player(
    module: nn.Module,
    trained: TrainedRules,
    seed: int | None = None,
    sample: bool = False,
    memory: bool = True,
) -> ModulePlayer | RecurrentPlayer:
    """The player that suits this module. It plays the module itself, and not a copy."""
    kind = RecurrentPlayer if is_recurrent(module) else ModulePlayer
    return kind(module, trained, seed, sample, memory)
