"""The two ways into the arena."""

from typing import Any

from agents.arena.figures import Figures, Tally
from agents.arena.plan import MAX_GAMES
from agents.arena.running import Run
from agents.arena.settings import Blunders
from fool_env.errors import InputError, whole_number
from fool_env.rules import Rules


def match(
    player: Any,
    opponent: Any,
    rules: Rules | None = None,
    *,
    games: int = 2000,
    seed: int | None = 0,
    workers: int = 1,
    blunders: bool | Blunders = False,
    progress: bool = False,
) -> Figures:
    """A player's figures from every seat of each deal, against copies of one opponent.

    `games` is rounded up to whole deals.
    """
    if opponent is None:
        raise InputError("a match needs an opponent, such as 'greedy'")
    run = Run([player], rules, seed=seed, against=opponent, blunders=blunders)
    deals = -(-whole_number("games", games, 1, MAX_GAMES) // run.plan.games_per_deal)
    return Tally(run.plan, run.play(deals, workers=workers, progress=progress), 0).figures()
