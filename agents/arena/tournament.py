"""`compare` and `match`: a tournament from its arguments to its last deal."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from agents.arena.entrants import default_name, enter, named_specs
from agents.arena.games import Games, Played, joined, scored
from agents.arena.plan import COSTLY_DEALS, MAX_GAMES, MAX_SERIES, Blunders, Plan, Sprt
from agents.arena.playing import Host, PlayerFailure, play_deals
from agents.arena.results import Comparison, Figures, Pairing
from agents.arena.runfile import RunFile, deals_line, plan_line, read_run, reserved
from agents.arena.statistics import Tally, points, sequential_test
from agents.workers import checked_workers
from fool_env.errors import InputError, shown, switch, whole_number
from fool_env.files import StrPath, check_writable, write_atomically
from fool_env.rules import Rules, checked_rules
from fool_env.seeds import run_seed

DEFAULT_DEALS, DEFAULT_SPRT_DEALS = 1000, 100_000
_MATCH_GAMES = 2000
_QUIET_SECONDS = 1


def _checked_blunders(blunders: Any) -> Blunders | None:
    if isinstance(blunders, Blunders):
        return blunders
    return Blunders() if switch("blunders", blunders) else None


class Tournament:
    """Its plan and players, and the deals that are finished."""

    def __init__(
        self,
        entrants: Any,
        rules: Rules | None,
        *,
        seed: int | None,
        against: Any = None,
        series: int = 1,
        sprt: Sprt | None = None,
        blunders: bool | Blunders = False,
    ) -> None:
        rules, specs = checked_rules(rules), named_specs(entrants, against)
        seed = run_seed(seed)
        series = whole_number("series", series, 1, MAX_SERIES)
        judged = _checked_blunders(blunders)
        if sprt is not None and not isinstance(sprt, Sprt):
            raise InputError(f"sprt must be such as Sprt(margin=20), not {shown(sprt)}")
        entered = len(specs) if against is None else len(specs) - 1
        if sprt and entered > 2:
            raise InputError(f"a sequential test is between two entrants, not {entered}")
        described, roster, self._files = enter(specs, rules, seed)
        self.plan = Plan(rules, seed, described, against is not None, series, sprt, judged)
        if sprt and self.plan.has_seeds:
            raise InputError(
                "a sequential test takes single players: more deals cannot settle what differs "
                "from seed to seed. Leave the test out, and read the interval of the difference"
            )
        self._host = Host(self.plan, roster)
        self.is_costly = self._host.is_costly
        self._test = sequential_test(sprt, len(specs)) if sprt else None
        self._parts: list[Games] = []
        self.deals, self._opponent = 0, default_name(against)

    @property
    def _is_decided(self) -> bool:
        return self._test is not None and self._test.verdict != "undecided"

    def _add(self, games: Games) -> None:
        self._parts.append(games)
        self.deals += len(games) // self.plan.games_per_deal
        if self._test and not self._is_decided:
            self._test.add(points(self.plan, games))

    def checked_deals(self, deals: int | None) -> int:
        most = MAX_GAMES // self.plan.games_per_deal
        if deals is None and self.is_costly:
            return COSTLY_DEALS
        if deals is None:
            return min(most, DEFAULT_SPRT_DEALS if self._test else DEFAULT_DEALS)
        return whole_number("deals", deals, 1, most)

    @contextmanager
    def _file(self, path: StrPath, resume: bool, overwrite: bool) -> Iterator[RunFile]:
        check_writable(path, overwrite=True)
        if Path(path).exists() and not Path(path).is_file():
            raise InputError(f"cannot keep a run in {path}: it is not a plain file")
        with reserved(path):
            try:
                check_writable(path, overwrite=resume or overwrite)
            except InputError:
                raise InputError(
                    f"{path} exists already; ask to resume or to overwrite it"
                ) from None
            file = RunFile(path)
            if resume:
                saved = read_run(path)
                if change := saved.difference(self.plan, self._files, self._host.roster):
                    raise InputError(f"cannot resume {path}: it was played with {change}")
                file.go_on_from(saved)
                for part in saved.parts:
                    self._add(part)
            else:
                file.start(plan_line(self.plan, self._files))
            yield file

    def play(
        self,
        deals: int | None,
        *,
        workers: int = 1,
        scheduler: str | None = None,
        save: StrPath | None = None,
        resume: bool = False,
        overwrite: bool = False,
        progress: bool = False,
        seconds: float = math.inf,
    ) -> Games:
        """Play up to so many deals in all. After `seconds`, no more are waited for."""
        deadline = time.perf_counter() + seconds
        deals = self.checked_deals(deals)
        workers = checked_workers(workers, scheduler)
        resume, overwrite = switch("resume", resume), switch("overwrite", overwrite)
        progress = switch("progress", progress)
        if resume and save is None:
            raise InputError("to resume a run, name the file that it was saved to")
        with ExitStack() as stack:
            file = None
            if save is not None:
                file = stack.enter_context(self._file(save, resume, overwrite))
            if self.deals < deals and not self._is_decided:
                bar = stack.enter_context(self._bar(deals)) if progress else None
                stream = play_deals(self._host, range(self.deals, deals), workers, scheduler)
                for played in stack.enter_context(closing(stream)):
                    games = scored(self.plan, played)
                    if file:
                        file.add(played)
                    self._add(games)
                    if bar is not None:
                        self._show(bar)
                    if self._is_decided or time.perf_counter() > deadline:
                        break
        return self.finished().head(min(deals, self.deals) * self.plan.games_per_deal)

    def finished(self) -> Games:
        return joined(self._parts)

    def comparison(self, games: Games) -> Comparison:
        return Comparison(self.plan, games, version("round-fool"))

    def figures(self, games: Games) -> Figures:
        """Those of the first entrant, against the last."""
        plan = self.plan
        pairing = Pairing(plan.names[0], self._opponent, plan.rules, plan.seed, plan.has_seeds)
        return Figures(**Tally(plan, games, 0).figures(), _pairing=pairing)

    @contextmanager
    def keeping(self, result: Callable[[Games], Any]) -> Iterator[None]:
        """Give a player's failure the result of the deals that were finished."""
        try:
            yield
        except PlayerFailure as failure:
            failure.result = result(self.finished()) if self.deals else None
            raise

    def _bar(self, deals: int) -> Any:
        from tqdm import tqdm

        total = None if self._test else deals
        return tqdm(
            total=total,
            initial=self.deals,
            unit="deal",
            delay=_QUIET_SECONDS,
            mininterval=1,
            leave=False,
        )

    def _show(self, bar: Any) -> None:
        if test := self._test:
            bar.set_postfix_str(
                f"LLR {test.llr:.2f} ({test.lower:.2f}, {test.upper:.2f})", refresh=False
            )
        bar.update(self.deals - bar.n)

    def save(self, path: StrPath) -> None:
        """Write the finished deals of a run that had no file."""
        lines, start = [plan_line(self.plan, self._files)], 0
        for part in self._parts:
            stop = start + len(part) // self.plan.games_per_deal
            lines.append(
                deals_line(Played(range(start, stop), part.moves, part.seconds, part.judged))
            )
            start = stop
        write_atomically(path, b"".join(lines))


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
            `Runs` are one entrant, whose intervals cover its seeds too.
        rules: By default, two players with 36 cards.
        deals: How many to play; 1,000 by default. With `sprt`, the most; 100,000 by default.
            With a player from `from_text`, the default is 10.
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
    run = Tournament(
        entrants, rules, seed=seed, against=against, series=series, sprt=sprt, blunders=blunders
    )
    with run.keeping(run.comparison):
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
    games: int | None = None,
    seed: int | None = 0,
    workers: int = 1,
    blunders: bool | Blunders = False,
    progress: bool = False,
) -> Figures:
    """Measure one player against copies of one opponent, from every seat of each deal.

    Args:
        player: A player, anything that `agents.make` takes, or `Runs`.
        opponent: The same, for all other seats.
        rules: By default, two players with 36 cards.
        games: How many to play, rounded up to whole deals. By default 2,000, or with a player from
            `from_text`, 10 deals.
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
    run = Tournament([player], rules, seed=seed, against=opponent, blunders=blunders)
    seats = run.plan.games_per_deal
    if games is None:
        games = COSTLY_DEALS * seats if run.is_costly else _MATCH_GAMES
    deals = math.ceil(whole_number("games", games, 1, MAX_GAMES // seats * seats) / seats)
    with run.keeping(run.figures):
        return run.figures(run.play(deals, workers=workers, progress=progress))
