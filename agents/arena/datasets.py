"""Games as arrays to learn from, with a row for each step."""

from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.arena.entrants import default_name, enter
from agents.arena.games import FORFEIT, Games, joined, replayed, scored
from agents.arena.plan import COSTLY_DEALS, MAX_GAMES, Plan
from agents.arena.playing import Host, play_deals
from agents.arena.results import Comparison, Figures
from agents.solver import checked_budget, values_of
from fool_env.compiled import PLAYER
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.state import State
from fool_env.errors import InputError, switch, whole_number
from fool_env.observation import observation_size
from fool_env.players.protocol import is_costly
from fool_env.players.roster import observe_movers
from fool_env.rules import Rules, checked_rules
from fool_env.threads import MAX_THREADS

_DEFAULT_GAMES = 1000
_OWN_DEALS = 2**129  # Beyond the arena's seeds, so that no match is played on a dataset's deals.
_GAMES_AT_ONCE = 2000  # Their states take 50 MB or so.


def _self_play(spec: Any, rules: Rules, games: Any, seed: int) -> tuple[Plan, Games]:
    """Each game has a deal of its own, since on a duplicate deal a player would repeat itself."""
    entrants, roster, _ = enter({default_name(spec): spec}, rules, seed)
    if games is None:
        games = COSTLY_DEALS if is_costly(roster.players[0]) else _DEFAULT_GAMES
    plan = Plan(
        rules, seed + _OWN_DEALS, entrants, against=False, series=1, sprt=None, blunders=None
    )
    with closing(play_deals(Host(plan, roster), range(games), 1, None)) as stream:
        return plan, joined([scored(plan, played) for played in stream])


def _games_of(source: Any, rules: Any, games: Any, seed: Any) -> tuple[Plan, Games]:
    if isinstance(source, Figures):
        raise InputError("the result of match keeps no games; use that of agents.compare")
    if not isinstance(source, Comparison):
        games = None if games is None else whole_number("games", games, 1, MAX_GAMES)
        seed = whole_number("seed", 0 if seed is None else seed, 0, 2**128)
        return _self_play(source, checked_rules(rules), games, seed)
    for name, value in {"rules": rules, "games": games, "seed": seed}.items():
        if value is not None:
            raise InputError(
                f"{name} is for a player's games, and cannot change those of a comparison"
            )
    return source._plan, source._games


def dataset(
    source: Any,
    rules: Rules | None = None,
    *,
    games: int | None = None,
    seed: int | None = None,
    memory: bool = True,
    values: bool = True,
    action_values: bool = False,
    nodes: int = 10_000,
    threads: int = 1,
) -> dict[str, NDArray[Any]]:
    """Arrays with a row for each step of each game, in order. See docs/players.md for them all.

    Args:
        source: A `Comparison`, or a player, who then plays in every seat. Of `Runs`, the seeds
            take turns.
        rules: Of a player's games.
        games: How many games a player plays; 1,000 by default, or 10 for one from `from_text`.
        seed: Fixes a player's games; 0 by default.
        memory: Whether observations have the slices of memory.
        values: Add the exact return of best play, with NaN for unknown.
        action_values: Add that of each action, in 53 columns.
        nodes: The solver's budget for each row.
        threads: For the solver. Results do not depend on their number.
    """
    memory, budget = switch("memory", memory), checked_budget(None, whole_number("nodes", nodes, 1))
    values, action_values = switch("values", values), switch("action_values", action_values)
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    plan, played = _games_of(source, rules, games, seed)

    def exact_returns(states: State, each_action: bool) -> NDArray[np.float32]:
        found = values_of(states, budget, each_action, threads)
        return np.where(found > 0, found / (plan.rules.players - 1), found)  # Winners share 1.

    size, game = len(played.moves), played.game_of_each_move
    observations = np.empty((size, observation_size(plan.rules, memory)), np.int8)
    masks, seat = np.empty((size, ACTIONS), np.bool_), np.empty(size, np.int64)
    exact: dict[str, NDArray[np.float32]] = {}
    if values:
        exact["values"] = np.empty(size, np.float32)
    if action_values:
        exact["action_values"] = np.empty((size, ACTIONS), np.float32)

    deals = range(len(played) // plan.games_per_deal)
    starts = played.offsets[:: plan.games_per_deal]
    at_once = max(1, _GAMES_AT_ONCE // plan.games_per_deal)
    for first in deals[::at_once]:
        part = deals[first : first + at_once]
        rows = slice(starts[part.start], starts[part.stop])
        states = replayed(plan, part, played.moves[rows])
        observe_movers(states, observations[rows], masks[rows].view(np.int8))
        seat[rows] = states[:, PLAYER]
        for name, column in exact.items():
            column[rows] = exact_returns(states, each_action=name == "action_values")
    if values and action_values:  # They have separate budgets, and a winning action proves a win.
        best = np.fmax.reduce(exact["action_values"], axis=1)
        exact["values"][best > 0] = best[best > 0]
    players = {}
    if plan.has_seeds:
        players["player"] = plan.player_names(deals).astype(str)[game, seat]
    columns = {
        "observations": observations,
        "masks": masks,
        "actions": played.moves.astype(np.int64),
        "returns": played.returns[game, seat].astype(np.float32),
        **exact,
        "game": game,
        "step": np.arange(size) - played.offsets[game],
        "seat": seat,
        "entrant": np.array(plan.names)[played.lineups[game, seat]],
        **players,
    }
    if played.forfeits.any():  # A forfeit is no action to learn from.
        return {name: column[played.moves != FORFEIT] for name, column in columns.items()}
    return columns
