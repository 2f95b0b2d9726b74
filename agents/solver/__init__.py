"""Exact values in phase 2, once two players hold cards and no stock is in play."""

from collections.abc import Iterable

import numpy as np

from agents.solver.prover import Budget, Findings, Prover, settle_all
from agents.solver.solvable import are_solvable, why_unsolvable
from fool_env.arrays import Floats
from fool_env.compiled import state_of
from fool_env.engine.state import STATE_SIZE, State
from fool_env.envs.batch import Batch, states_of
from fool_env.errors import InputError, positive_number, shown, switch, whole_number
from fool_env.game import Game
from fool_env.threads import MAX_THREADS

__all__ = ["action_values", "solve", "solve_many", "why_unsolvable"]

_NODES_IN_BULK = 100_000  # Among many positions, some would take for ever.


def checked_budget(seconds: float | None, nodes: int | None) -> Budget:
    return Budget(
        None if seconds is None else positive_number("seconds", seconds),
        None if nodes is None else whole_number("nodes", nodes, 1),
    )


def _values(game: Game, budget: Budget, each_action: bool) -> list[int | None]:
    if not isinstance(game, Game):
        raise InputError(f"the solver takes a Game, such as view.sample(rng), not {shown(game)}")
    if reason := why_unsolvable(game):
        raise InputError(f"cannot solve this game: {reason}")
    values = Prover(budget).settle(state_of(game)[None], each_action).values[0].tolist()
    return [int(value) if value in (-1, 0, 1) else None for value in values]


def solve(game: Game, *, seconds: float | None = None, nodes: int | None = None) -> int | None:
    """The result of best play for the player to move: 1, 0 or -1.

    None means unknown: the budget ran out. Without a budget it runs until it knows, or Ctrl-C.

    Args:
        game: At any step of the bouts, with two holders of cards and no stock in play.
        seconds: The budget in time.
        nodes: The budget in nodes, which is reproducible.
    """
    return _values(game, checked_budget(seconds, nodes), each_action=False)[0]


def action_values(
    game: Game, *, seconds: float | None = None, nodes: int | None = None
) -> dict[int, int | None]:
    """By action id, what `solve` gives the player to move after each legal action.

    Args:
        game: At any step of the bouts, with two holders of cards and no stock in play.
        seconds: The budget in time, which the actions share.
        nodes: The budget in nodes, which is reproducible.
    """
    values = _values(game, checked_budget(seconds, nodes), each_action=True)
    return {action: values[action] for action in game.legal_actions()}


def values_of(states: State, budget: Budget, each_action: bool, threads: int = 1) -> Floats:
    """`solve_many` for rows of states."""
    values, solvable = Findings.unknown(len(states), each_action).values, are_solvable(states)
    values[solvable] = settle_all(states[solvable], budget, each_action, threads).values
    return values if each_action else values[:, 0]


def solve_many(
    games: Iterable[Game] | Batch,
    *,
    each_action: bool = False,
    seconds: float | None = None,
    nodes: int | None = None,
    threads: int = 1,
) -> Floats:
    """What `solve` gives for each game, with NaN for unknown.

    A game that has no exact value, such as one in the ring, gets NaN too.

    Args:
        games: Games under the same rules, or a `Batch`. They stay as they are.
        each_action: Give what `action_values` does, in 53 columns. An illegal action has NaN.
        seconds: The budget of each game.
        nodes: The same in nodes, which gives the same answers in any run. Without either budget,
            it is 100,000.
        threads: Share the games.
    """
    if seconds is None and nodes is None:
        nodes = _NODES_IN_BULK
    budget, each_action = checked_budget(seconds, nodes), switch("each_action", each_action)
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    if isinstance(games, list | tuple) and not games:  # A filter may leave none.
        return values_of(np.empty((0, STATE_SIZE), np.int64), budget, each_action)
    return values_of(states_of(games), budget, each_action, threads)
