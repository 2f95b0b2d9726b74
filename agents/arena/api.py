"""The two ways into the arena."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from agents.arena.comparison import Comparison
from agents.arena.playing.plan import MAX_GAMES
from agents.arena.running import Run
from agents.arena.settings import Blunders, Sprt
from agents.arena.statistics.figures import Figures, Tally
from fool_env.errors import InputError, whole_number
from fool_env.files import StrPath
from fool_env.rules import Rules


def compare(
    entrants: Iterable[Any] | Mapping[str, Any],
    rules: Rules | None = None,
    *,
    deals: int | None = None,
    seed: int | None = 0,
    against: Any = None,
    series: int = 1,
    sprt: Sprt | None = None,
    blunders: bool | Blunders = False,
    workers: int = 1,
    scheduler: str | None = None,
    save: StrPath | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Comparison:
    """Play duplicate deals among players, which a dict also names. See docs/arena.md."""
    run = Run(
        entrants, rules, seed=seed, against=against, series=series, sprt=sprt, blunders=blunders
    )
    games = run.play(
        deals,
        workers=workers,
        scheduler=scheduler,
        save=save,
        resume=resume,
        overwrite=overwrite,
        progress=progress,
    )
    return run.comparison(games)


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
    seats = run.plan.games_per_deal
    deals = math.ceil(whole_number("games", games, 1, MAX_GAMES // seats * seats) / seats)
    return Tally(run.plan, run.play(deals, workers=workers, progress=progress), 0).figures()
