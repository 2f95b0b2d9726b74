"""One run in several processes, by `torch.distributed`.

The caller's process has rank 0. It starts the others itself, unless `torchrun` has. It then sends
each of them a function that makes its worker, and after that one message for each update.
"""

import itertools
import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import cache, partial
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, parameters_to_vector
from torch.optim import Optimizer

from agents.process import STOP_SIGNALS
from agents.workers import WorkerDied, finished, pickled, remote_pool, unpickled

_TIMEOUT = timedelta(days=7)  # The workers wait while rank 0 evaluates, or runs a callback.
_INTERFACE, _LOOPBACK = "GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo"
_OVERHEAD_OF_A_STEP = 500_000  # For each parameter, in multiplications.
_DIED = (
    "a worker process died. It crashed or was killed, perhaps for lack of memory. "
    "The run can be resumed, with any number of workers"
)
_runs_under_torchrun = itertools.count()


class _Disconnected(WorkerDied):
    """Another process has left the group."""


class Group:
    """The processes of a run, as one of them sees them. `Group()` is a run in one process."""

    def __init__(self, store: Any = None, rank: int = 0, size: int = 1) -> None:
        self.rank, self.size = rank, size
        # Unlike `init_process_group`, this leaves the caller's default group alone.
        self._gloo: Any = dist.ProcessGroupGloo(store, rank, size, _TIMEOUT) if size > 1 else None

    def _failure(self) -> BaseException:
        return _Disconnected(_DIED)

    def _wait(self, operation: str, tensor: Tensor, *arguments: int) -> None:
        with suppress(RuntimeError):  # Gloo's connection to a process has closed.
            getattr(self._gloo, operation)([tensor], *arguments).wait()
            return
        self._gloo = None  # So that no other process goes on waiting for this one.
        raise self._failure()

    def send(self, message: Any, ranks: Sequence[int]) -> None:
        if not ranks:
            return
        data = torch.frombuffer(bytearray(pickled(message)), dtype=torch.uint8)
        for rank in ranks:
            self._wait("send", torch.tensor([len(data)]), rank, 0)
            self._wait("send", data, rank, 0)

    def receive(self, rank: int) -> Any:
        length = torch.tensor([0])
        self._wait("recv", length, rank, 0)
        data = torch.empty(int(length), dtype=torch.uint8)
        self._wait("recv", data, rank, 0)
        return unpickled(data.numpy())

    @property
    def workers(self) -> range:
        """The ranks that this process gives work to."""
        return range(1, self.size if self.rank == 0 else 1)

    def add_up(self, numbers: Sequence[Any]) -> list[float]:
        """Each number's sum over all processes."""
        sums = torch.tensor([float(number) for number in numbers], dtype=torch.float64)
        self.add_up_in_place(sums)
        return sums.tolist()

    def add_up_in_place(self, tensor: Tensor) -> None:
        if self.size > 1:
            self._wait("allreduce", tensor)

    def disconnect(self) -> None:
        """Leave at once. The others get an error from their next exchange."""
        self._gloo = None

    def close(self) -> None:
        """Between two updates, tell the workers that the run is over."""
        if self._gloo:
            with suppress(WorkerDied):  # Their work is done.
                self.send(None, self.workers)
        self.disconnect()


class SharedOptimizer:
    """Steps on the sum of all processes' gradients, clipped.

    Each process steps a share of the parameters, because SOAP's step would otherwise take a
    growing part of the time as workers are added.
    """

    def __init__(self, optimizer: Optimizer, group: Group, max_norm: float) -> None:
        self._optimizer, self._group, self._max_norm = optimizer, group, max_norm
        self._parameters: list[Tensor] = optimizer.param_groups[0]["params"]
        self.own: set[Tensor] = set()
        loads = [0] * group.size
        for parameter in sorted(self._parameters, key=_cost_of_a_step, reverse=True):
            owner = loads.index(min(loads))
            loads[owner] += _cost_of_a_step(parameter)
            if owner == group.rank:
                self.own.add(parameter)
        if group.size > 1:  # All tensors travel in one message.
            self._flat = parameters_to_vector(self._parameters).detach()
            parts = self._flat.split([parameter.numel() for parameter in self._parameters])
            self._views = {
                p: part.view(p.shape) for p, part in zip(self._parameters, parts, strict=True)
            }

    def _add_up(self, tensors: dict[Tensor, Tensor]) -> None:
        self._flat.zero_()
        for parameter, tensor in tensors.items():
            self._views[parameter].copy_(tensor)
        self._group.add_up_in_place(self._flat)

    @torch.no_grad()
    def step(self) -> None:
        if self._group.size == 1:
            clip_grad_norm_(self._parameters, self._max_norm)
            self._optimizer.step()
            return
        self._add_up({p: p.grad for p in self._parameters if p.grad is not None})
        self._flat *= (self._max_norm / self._flat.norm()).clamp(max=1)
        for parameter, view in self._views.items():
            parameter.grad = view.to(parameter.dtype) if parameter in self.own else None
        self._optimizer.step()
        self._add_up({parameter: parameter for parameter in self.own})
        for parameter, view in self._views.items():
            parameter.copy_(view)


def _cost_of_a_step(parameter: Tensor) -> int:
    return _OVERHEAD_OF_A_STEP + parameter.numel() * sum(parameter.shape) * (parameter.ndim > 1)


def _work(group: Group) -> None:
    try:
        worker = group.receive(0)(group)
        while (message := group.receive(0)) is not None:
            worker(message)
    finally:
        group.disconnect()


@contextmanager
def _on_loopback() -> Iterator[None]:
    before = os.environ.get(_INTERFACE)
    os.environ[_INTERFACE] = _LOOPBACK
    try:
        yield
    finally:
        del os.environ[_INTERFACE]
        if before is not None:
            os.environ[_INTERFACE] = before


def _work_for_parent(path: str, size: int, rank: int) -> None:
    for number in STOP_SIGNALS:  # Rank 0 finishes the update, saves, and then ends its workers.
        signal.signal(number, signal.SIG_IGN)
    store = dist.FileStore(path)
    store.set(f"started/{rank}", "")
    with _on_loopback():
        _work(Group(store, rank, size))


class _LocalGroup(Group):
    """Rank 0, with workers that it starts on this machine. They meet through a private file."""

    def __init__(self, size: int) -> None:
        with ExitStack() as stack:
            path = stack.enter_context(tempfile.TemporaryDirectory(prefix="round-fool-")) + "/store"
            store, work = dist.FileStore(path), partial(_work_for_parent, path, size)
            pool = stack.enter_context(remote_pool(work, size - 1, None))
            self._futures = [pool.submit(rank) for rank in range(1, size)]
            # Gloo would wait for a process that has died on its way.
            while not store.check([f"started/{rank}" for rank in range(1, size)]):
                if any(future.done() for future in self._futures):
                    raise self._failure()
                time.sleep(0.02)
            with _on_loopback():
                super().__init__(store, 0, size)
            self._workers = stack.pop_all()

    def _failure(self) -> BaseException:
        """The error of the worker that left first. The others only noticed that."""
        while self._futures:
            self._futures.remove(future := finished(self._futures))
            error = future.exception()
            if error and not isinstance(error, _Disconnected):
                return WorkerDied(_DIED) if isinstance(error, WorkerDied) else error
        return WorkerDied(_DIED)

    def disconnect(self) -> None:
        super().disconnect()
        self._workers.close()


def torchrun_size() -> int:
    """How many processes `torchrun` has started, or 1."""
    return int(os.environ.get("WORLD_SIZE", "1")) if "RANK" in os.environ else 1


@cache
def _rendezvous() -> tuple[Any, int, int]:
    return next(dist.rendezvous("env://"))


def _group_under_torchrun() -> Group:
    store, rank, size = _rendezvous()
    return Group(dist.PrefixStore(f"round-fool/{next(_runs_under_torchrun)}", store), rank, size)


def serve() -> None:
    """Under `torchrun`, do the work of a rank above 0, until rank 0 has finished its run."""
    _work(_group_under_torchrun())


def start_group(size: int) -> Group:
    """The group of rank 0, once the other processes have joined it."""
    if size == 1:
        return Group()
    return _group_under_torchrun() if torchrun_size() > 1 else _LocalGroup(size)
