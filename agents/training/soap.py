"""SOAP (Vyas et al., 2024): Adam, in the eigenbasis of each layer's gradients.

A step costs more than Adam's, but a network learns as much from about half the samples.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _MEMORY, _EPSILON = 0.9, 0.99, 1e-7
_STEPS_BETWEEN_BASES = 30
_LARGEST_STEP = 1.0  # In learning rates, along each axis of the basis.
_LONGEST_SIDE = 1024  # A longer side of a matrix keeps Adam's own basis.


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    rows = len(parameter) if parameter.ndim > 1 else 1
                    gradient = parameter.grad.reshape(rows, -1)
                    direction = _direction(gradient, self.state[parameter])
                    parameter.add_(direction.view_as(parameter), alpha=-group["lr"])


def _start(gradient: Tensor, state: dict[str, Any]) -> None:
    state["step"] = torch.tensor(0.0)
    state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
    for side, size in enumerate(gradient.shape):
        if min(gradient.shape) > 1 and size <= _LONGEST_SIDE:
            state[f"covariance{side}"] = gradient.new_zeros(size, size)


def _renew_basis(state: dict[str, Any], side: int) -> None:
    """After the first time, one step of power iteration keeps up with the covariance."""
    covariance, basis = state[f"covariance{side}"], state.get(f"basis{side}")
    if basis is None:  # Both factorisations run on the CPU, as not every device has them.
        jitter = 1e-12 * torch.eye(len(covariance))
        ascending = torch.linalg.eigh((covariance.cpu() + jitter).double()).eigenvectors
        state[f"basis{side}"] = ascending.flip(1).to(covariance)
        return
    stretched = covariance @ basis
    order = (basis * stretched).sum(0).argsort(descending=True)
    state["square"] = state["square"].index_select(side, order)
    state[f"basis{side}"] = torch.linalg.qr(stretched[:, order].cpu()).Q.to(basis)


def _rotated(matrix: Tensor, left: Tensor | None, right: Tensor | None) -> Tensor:
    matrix = matrix if left is None else left.T @ matrix
    return matrix if right is None else matrix @ right


def _direction(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    if not state:
        _start(gradient, state)
    step = int(state["step"].add_(1))
    for side, vectors in enumerate((gradient, gradient.T)):
        if (covariance := state.get(f"covariance{side}")) is not None:
            covariance.addmm_(vectors, vectors.T, beta=_MEMORY, alpha=1 - _MEMORY)
            if step < _STEPS_BETWEEN_BASES or step % _STEPS_BETWEEN_BASES == 0:
                _renew_basis(state, side)
    bases = [state.get("basis0"), state.get("basis1")]
    state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    state["square"].lerp_(_rotated(gradient, *bases).square(), 1 - _MEMORY)
    spread = (state["square"] / (1 - _MEMORY**step)).sqrt_().add_(_EPSILON)
    scaled = _rotated(state["mean"], *bases) / spread.mul_(1 - _MOMENTUM**step)
    # Just after a basis has turned, `square` is stale, and the quotient could be thousands.
    scaled.clamp_(-_LARGEST_STEP, _LARGEST_STEP)
    return _rotated(scaled, *(None if basis is None else basis.T for basis in bases))
