"""Play a user's PyTorch module, in batches."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from agents.network.tensors import Tensors
from agents.players.model import TrainedRules, clamped, softmax
from fool_env.arrays import Bytes
from fool_env.engine.bitboards import ACTIONS
from fool_env.errors import InputError, switch
from fool_env.game import View
from fool_env.players.display import DisplayedPlayer
from fool_env.players.protocol import check_turn
from fool_env.rules import Rules
from fool_env.seeds import seed_word


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def tensors_of(module: nn.Module) -> Tensors:
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def load_into(module: nn.Module, tensors: Tensors) -> None:
    try:
        module.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})
    except RuntimeError as error:
        cause = " ".join(str(error).splitlines()[1:2]).strip()
        raise InputError(f"the saved weights do not fit {type(module).__name__}: {cause}") from None


def run_module(module: nn.Module, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """The logits and the values. Wrong shapes would broadcast in silence."""
    result, size = module(observations, masks), len(masks)
    parts = result if isinstance(result, tuple | list) else [result]
    shapes = [list(part.shape) if torch.is_tensor(part) else type(part).__name__ for part in parts]
    if shapes != [[size, ACTIONS], [size]]:
        raise InputError(
            f"{type(module).__name__}.forward must return logits of shape [N, {ACTIONS}] and "
            f"values of shape [N]; for N = {size} it gave {' and '.join(map(str, shapes))}"
        )
    return parts[0], parts[1]


class ModulePlayer(DisplayedPlayer):
    """Plays the module's likeliest action, or with `sample`, draws one by its probabilities."""

    def __init__(
        self,
        module: nn.Module,
        trained: TrainedRules,
        seed: int | None = None,
        sample: bool = False,
    ) -> None:
        self.name = type(module).__name__
        self._module, self._trained = module.eval(), trained
        self._sample = switch("sample", sample)
        self.reseed(seed)

    def load(self, tensors: Tensors) -> None:
        load_into(self._module, tensors)

    def reseed(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(seed_word(seed))

    def check_rules(self, rules: Rules) -> None:
        self._trained.check(rules)

    def _evaluate(self, observations: Bytes, masks: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        device = next(self._module.parameters(), torch.empty(0)).device
        floats = torch.tensor(observations, device=device).float()
        # On batches this small, PyTorch's threads mostly wait for each other.
        with torch.no_grad(), torch_threads(1):
            outputs = run_module(self._module, floats, torch.tensor(masks, device=device).bool())
        logits, values = (output.detach().float().cpu().numpy() for output in outputs)
        if not np.isfinite(logits[masks]).all():
            raise InputError(f"{self.name} gives NaN or infinite logits for legal actions")
        return np.where(masks, logits, -np.inf), values

    def _evaluate_one(self, view: View) -> tuple[NDArray[Any], float]:
        check_turn(view)
        self.check_rules(view.rules)
        logits, values = self._evaluate(view.observation()[None], view.action_mask()[None])
        return logits[0], float(values[0])

    def _choose(self, logits: NDArray[Any]) -> Any:
        noise = self._rng.gumbel(size=logits.shape) if self._sample else 0
        return (logits + noise).argmax(axis=-1)

    def act_batch(self, observations: Bytes, masks: NDArray[np.bool_]) -> NDArray[np.int64]:
        return self._choose(self._evaluate(observations, masks)[0])

    def act(self, view: View) -> int:
        return int(self._choose(self._evaluate_one(view)[0]))

    def probabilities(self, view: View) -> NDArray[np.float64]:
        """By action id. An illegal action has exactly 0."""
        return softmax(self._evaluate_one(view)[0], view.legal_actions())

    def _batch_probabilities(self, observations: Bytes, masks: Any) -> NDArray[np.float64]:
        logits = self._evaluate(observations, masks)[0].astype(np.float64)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def value(self, view: View) -> float:
        """The return that the network expects for this seat, against its training opponents."""
        return clamped(self._evaluate_one(view)[1])
