"""The kind and the sizes of a network: what a model's card stores beside its weights."""

from abc import ABC, abstractmethod
from typing import ClassVar, Protocol

from agents.network.forward import Kernels
from agents.network.tensors import Tensors
from fool_env.engine.policies import Weights
from fool_env.rules import Rules

Shapes = dict[str, tuple[int, ...]]
MAX_WIDTH = 4096


class Compiled(Protocol):
    """What a player needs of an architecture."""

    name: ClassVar[str]

    def kernels(self) -> Kernels: ...


class CompiledArchitecture(ABC):
    """A frozen dataclass of sizes. Models depend on it, so a change needs a new `name`."""

    name: ClassVar[str]

    @abstractmethod
    def shapes(self, rules: Rules) -> Shapes:
        """Of the tensors, by the names that PyTorch gives them."""

    @abstractmethod
    def flat_weights(self, tensors: Tensors) -> Weights:
        """The tensors as the kernels read them."""

    @abstractmethod
    def kernels(self) -> Kernels: ...


def linear_shapes(layers: dict[str, tuple[int, int]]) -> Shapes:
    """From the inputs and outputs of each layer."""
    shapes: Shapes = {}
    for name, (inputs, outputs) in layers.items():
        shapes |= {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}
    return shapes
