"""The two ways into the arena."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from agents.arena.comparison import Comparison
from agents.arena.figures import Figures, Pairing
from agents.arena.playing.entrants import name_of
from agents.arena.playing.plan import MAX_GAMES
from agents.arena.running import Run
from agents.arena.settings import Blunders, Sprt
from agents.arena.statistics.tally import Tally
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
    """Rank players on duplicate deals, in which each has each seat equally often.

    Args:
        entrants: A list of players, or of anything that `agents.make` takes. A dict names them.
        rules: By default, two players with 36 cards.
        deals: How many to play; 1,000 by default. With `sprt`, the most; 100,000 by default.
        seed: Fixes the deals and the players' random choices. None draws one.
        against: Let each entrant play alone against copies of this player, and not the others.
        series: The games of a deal at one table. The loser of each deals the next.
        sprt: Stop as soon as this sequential test between two entrants is decided.
        blunders: Judge decisions with the solver. A `Blunders` sets its reach and budget.
        workers: How many cores to use.
        scheduler: The address of a Dask cluster to use instead.
        save: Keep the finished deals in this run file.
        resume: Go on from the deals in the file `save`.
        overwrite: Replace the file `save` if it exists.
        progress: Show a bar on standard error, once the run has taken a second.

    Returns:
        A `Comparison`, which prints as tables.

    Raises:
        PlayerFailure: A player raised an error or moved illegally.
    """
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
    """Measure one player against copies of one opponent, from every seat of each deal.

    Args:
        player: A player, or anything that `agents.make` takes.
        opponent: The same, for all other seats.
        rules: By default, two players with 36 cards.
        games: How many to play. It is rounded up to whole deals.
        seed: Fixes the deals and the players' random choices. None draws one.
        workers: How many cores to use.
        blunders: Judge the player's decisions with the solver. A `Blunders` sets its budget.
        progress: Show a bar on standard error, once the match has taken a second.

    Returns:
        The player's `Figures`, such as its `fool_rate`.

    Raises:
        PlayerFailure: A player raised an error or moved illegally.
    """
    if opponent is None:
        raise InputError("a match needs an opponent, such as 'greedy'")
    run = Run([player], rules, seed=seed, against=opponent, blunders=blunders)
    seats = run.plan.games_per_deal
    deals = math.ceil(whole_number("games", games, 1, MAX_GAMES // seats * seats) / seats)
    tally = Tally(run.plan, run.play(deals, workers=workers, progress=progress), 0)
    pairing = Pairing(name_of(player), name_of(opponent), run.plan.rules, run.plan.seed)
    return Figures(**tally.figures(), _pairing=pairing)
