"""The player `optimal`."""

from functools import cache

import numpy as np

from agents.players.heuristic import Heuristic
from agents.solver.expectimax import ANY_ACTION, recurse, sign_of
from agents.solver.ring import check_solved, new_task, shared_table
from agents.solver.ring_task import TASK_SIZE, WIN
from fool_env.compiled import CompiledPlayer
from fool_env.engine.chance import Rng
from fool_env.engine.state import LEGAL, NOBODY, PLAYER, State
from fool_env.jit import kernel
from fool_env.jit.intrinsics import array_at, lowest, scratch
from fool_env.players.policies import HANDLE_SIZE, Policy, Weights, ask_policy, handle_of
from fool_env.rules import Rules

_CONTEXT = np.dtype([("task", np.int64, TASK_SIZE), ("tie_breaker", np.int64, HANDLE_SIZE)])
"""What the policy needs: a blank task of expectimax, and the handle of `heuristic`.

A policy has one argument for its data, which is meant for weights, so this record lies there.
"""


@kernel
def optimal_policy(state: State, rng: Rng, data: Weights) -> int:
    context = array_at(data.ctypes.data, 1, _CONTEXT)[0]
    task = scratch(TASK_SIZE, np.int64)  # Threads share the context, and a search writes its task.
    for word in range(TASK_SIZE):
        task[word] = context.task[word]
    best = action = ask_policy(context.tie_breaker, state, rng)
    actions, best_value = state[LEGAL], -WIN
    while actions and best_value < WIN:
        value = sign_of(state[PLAYER]) * recurse(state, action, ANY_ACTION, NOBODY, task)
        if value > best_value:
            best, best_value = action, value
        actions ^= 1 << action
        action = lowest(actions)
    return best


@cache
def _context() -> Weights:
    context = np.zeros(1, _CONTEXT)
    context["task"] = new_task(shared_table())
    context["tie_breaker"] = handle_of(*Heuristic().policy(Rules()))
    return context.view(np.float32)


class Optimal(CompiledPlayer):
    """Perfect play in the solved game. Among equal actions it prefers that of `heuristic`.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
    """

    _has_weights = False  # Its context is addresses, which differ from process to process.

    def policy(self, rules: Rules) -> tuple[Policy, Weights]:
        check_solved(rules, "the player optimal")
        return optimal_policy, _context()
