"""Judge the decisions of finished games with the solver."""

import numpy as np
from numpy.typing import NDArray

from agents.arena.games import (
    BLUNDER,
    FORFEIT,
    NO_MATTER,
    SOUND,
    UNSOLVED,
    Played,
    replayed,
    scored,
)
from agents.arena.plan import Blunders, Plan
from agents.solver.judging import ActionValues
from agents.solver.prover import Budget, settle_all
from agents.solver.solvable import are_solvable, cards_in_play
from fool_env.compiled import LEGAL, PLAYER
from fool_env.engine.state import State


def _verdicts(states: State, actions: NDArray[np.uint8], settings: Blunders) -> NDArray[np.int64]:
    values = settle_all(states, Budget(settings.seconds, settings.nodes), each_action=True).values
    solved = ActionValues(values, np.bitwise_count(states[:, LEGAL]))
    cases = [~solved.are_complete, ~solved.choice_matters, solved.losses(actions) == 0]
    return np.select(cases, [UNSOLVED, NO_MATTER, SOUND], BLUNDER)


def judge(plan: Plan, played: Played) -> NDArray[np.int32]:
    """A row for each decision that has an exact value. An opponent's copies are not judged."""
    assert plan.blunders
    games, states = scored(plan, played), replayed(plan, played.deals, played.moves)
    game, seat = games.game_of_each_move, states[:, PLAYER]
    entered = len(plan.entrants) - 1 if plan.against else len(plan.entrants)
    is_entrant = games.lineups[game, seat] < entered
    is_decision = is_entrant & (np.bitwise_count(states[:, LEGAL]) > 1) & are_solvable(states)
    is_decision &= played.moves != FORFEIT
    cards, verdicts = cards_in_play(states), np.full(len(states), UNSOLVED)
    tried = is_decision & (cards <= plan.blunders.max_cards)
    verdicts[tried] = _verdicts(states[tried], played.moves[tried], plan.blunders)
    number = played.deals.start * plan.games_per_deal + game
    return np.stack([number, seat, cards, verdicts], axis=1)[is_decision].astype(np.int32)
