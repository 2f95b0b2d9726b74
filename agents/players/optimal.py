"""The player `optimal`."""

from functools import cache

import numpy as np

from agents.players.heuristic import Heuristic
from agents.solver.expectimax import ANY_ACTION, recurse, sign_of
from agents.solver.ring import check_solved, new_task, shared_table
from agents.solver.ring_task import HANDLE, TASK_SIZE, WIN
from fool_env.compiled import CompiledPlayer
from fool_env.engine.chance import Rng
from fool_env.engine.state import LEGAL, NOBODY, PLAYER, State
from fool_env.jit import kernel
from fool_env.jit.intrinsics import array_at, lowest, scratch
from fool_env.players.policies import Policy, Weights, ask_policy, handle_of
from fool_env.rules import Rules


@kernel
def optimal_policy(state: State, rng: Rng, shared_task: Weights) -> int:
    """It gets a task in the place of weights, whose handle is that of `heuristic`."""
    task, words = (
        scratch(TASK_SIZE, np.int64),
        array_at(shared_task.ctypes.data, TASK_SIZE, np.int64),
    )
    for word in range(TASK_SIZE):
        task[word] = words[word]
    best = action = ask_policy(task[HANDLE:], state, rng)
    actions, best_value = state[LEGAL], -WIN
    while actions and best_value < WIN:
        value = sign_of(state[PLAYER]) * recurse(state, action, ANY_ACTION, NOBODY, task)
        if value > best_value:
            best, best_value = action, value
        actions ^= 1 << action
        action = lowest(actions)
    return best


@cache
def _shared_task() -> Weights:
    task = new_task(shared_table())
    task[HANDLE:] = handle_of(*Heuristic().policy(Rules()))
    return task.view(np.float32)


class Optimal(CompiledPlayer):
    """Perfect play in the solved game. Among equal actions it prefers that of `heuristic`.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
    """

    _has_weights = False  # What stands in their place holds only in this process.

    def policy(self, rules: Rules) -> tuple[Policy, Weights]:
        check_solved(rules, "the player optimal")
        return optimal_policy, _shared_task()
