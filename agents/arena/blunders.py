"""Judge the decisions of finished games with the solver."""

import numpy as np
from numpy.typing import NDArray

from agents.arena.games import BLUNDER, NO_MATTER, SOUND, UNSOLVED, Played, dealt_game, scored
from agents.arena.plan import Plan
from agents.arena.settings import Blunders
from agents.solver import action_values, cards_in_play, why_unsolvable
from fool_env.game import Game


def _verdict(game: Game, action: int, budget: Blunders) -> int:
    values = action_values(game, seconds=budget.seconds, nodes=budget.nodes)
    known = [value for value in values.values() if value is not None]
    if len(known) < len(values):
        return UNSOLVED
    if min(known) == max(known):
        return NO_MATTER
    return SOUND if values[action] == max(known) else BLUNDER


def judge(plan: Plan, played: Played) -> NDArray[np.int32]:
    """A row for each decision that has an exact value. An opponent's copies are not judged."""
    assert plan.blunders
    games, rows = scored(plan, played), []
    entrants = range(len(plan.entrants) - plan.against)
    for index, lineup in enumerate(games.lineups.tolist()):
        number = played.deals.start * plan.games_per_deal + index
        game = dealt_game(plan, number, int(games.dealers[index]))
        for action in games.moves_of(index):
            seat = game.current_player
            is_decision = lineup[seat] in entrants and len(game.legal_actions()) > 1
            if is_decision and not why_unsolvable(game):
                cards = cards_in_play(game)
                tried = cards <= plan.blunders.max_cards
                verdict = _verdict(game, action, plan.blunders) if tried else UNSOLVED
                rows.append((number, seat, cards, verdict))
            game.step(action)
    return np.array(rows, np.int32).reshape(-1, 4)
