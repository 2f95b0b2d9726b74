"""`agents.expected_value`."""

import math
import time

import numpy as np

from agents.solved.expectimax import MOST_CARDS, note_proof
from agents.solved.rounds import Rounds, new_task, shared_table
from agents.solved.task import WIN
from agents.solver import solve
from fool_env.compiled import state_of
from fool_env.engine.jit import prepare
from fool_env.engine.state import NOBODY
from fool_env.errors import InputError, positive_number, shown
from fool_env.game import Game, game_at
from fool_env.rules import Rules


def _check_ring(rules: Rules) -> None:
    if rules.players != 2:
        raise InputError(f"cannot solve the ring with {rules.players} players, only with two")
    if rules.stock != "aside":
        raise InputError(
            f"cannot solve the ring with stock={rules.stock}, which deals hidden cards after it"
        )


def _ring_value(game: Game, seconds: float) -> float | None:
    state, nobody = state_of(game), np.array([NOBODY], np.int64)
    # One question a round, since each may be slow and may make the next needless.
    rounds, task = Rounds(state[None], nobody, nobody, room=1), new_task(shared_table())
    if game.rules.deck > MOST_CARDS:  # Compiling must not use up the budget.
        prepare(note_proof, state, 0, task)
        solve(Game.from_position(game.rules, [["AS"], ["AH"]], "S", 0))
    deadline = time.perf_counter() + seconds
    while not rounds.are_done:
        if time.perf_counter() >= deadline:
            return None
        for bout in rounds.run([new_task(shared_table())], deadline)[0]:
            left = max(deadline - time.perf_counter(), 1e-6)
            result = solve(game_at(game.rules, bout), seconds=None if math.isinf(left) else left)
            if result is None:
                return None
            note_proof(bout, result, task)
    value = rounds.values.item(0)
    return (value if game.current_player == 0 else -value) / WIN


def expected_value(game: Game, *, seconds: float | None = None) -> float | None:
    """The mover's chance to win less their chance to lose, if both play perfectly from here.

    In the bouts it is what `solve` gives. In the ring it is the exact mean over all orders of the
    stock, which needs two players and `stock="aside"`. That takes milliseconds with 16 cards; with
    36 it is feasible only for the last few draws.

    Args:
        game: At any step. It stays as it is.
        seconds: The budget. When it runs out the answer is None, for unknown. Without one, the
            search runs until it knows, or until Ctrl-C.
    """
    if not isinstance(game, Game):
        raise InputError(f"the solver takes a Game, such as view.sample(rng), not {shown(game)}")
    if game.phase != "ring":
        result = solve(game, seconds=seconds)
        return None if result is None else float(result)
    _check_ring(game.rules)
    return _ring_value(game, math.inf if seconds is None else positive_number("seconds", seconds))
