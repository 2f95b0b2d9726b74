"""A run from its arguments to its last deal."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from agents.arena.comparison import Comparison
from agents.arena.playing.entrants import describe, named_specs, player_of
from agents.arena.playing.games import Games, Played, joined, scored
from agents.arena.playing.host import Host
from agents.arena.playing.plan import MAX_GAMES, MAX_SERIES, Plan
from agents.arena.playing.workers import play_deals
from agents.arena.resuming import misfit, note_play
from agents.arena.runfile import RunFile, deals_line, plan_line, read_run, reserved
from agents.arena.settings import Blunders, Sprt
from agents.arena.statistics.ratings import points
from agents.arena.statistics.sequential import sequential_test
from agents.fingerprint import fingerprint
from agents.process.pools import checked_workers
from fool_env.errors import InputError, shown, switch, whole_number
from fool_env.files import StrPath, check_writable, write_atomically
from fool_env.rules import Rules, checked_rules
from fool_env.seeds import run_seed

DEFAULT_DEALS, DEFAULT_SPRT_DEALS = 1000, 100_000
_QUIET_SECONDS = 1


def _checked_blunders(blunders: Any) -> Blunders | None:
    if isinstance(blunders, Blunders):
        return blunders
    return Blunders() if switch("blunders", blunders) else None


class Run:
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
        players = [player_of(spec, seed) for spec in specs.values()]
        described = tuple(
            describe(name, specs[name], player, rules)
            for name, player in zip(specs, players, strict=True)
        )
        self.plan = Plan(rules, seed, described, against is not None, series, sprt, judged)
        self._host = Host(self.plan, players)
        self._test = sequential_test(sprt, len(specs)) if sprt else None
        self._parts: list[Games] = []
        self.deals = 0
        self._specs = list(specs.values())
        self._fingerprints: list[str] = []

    def _fingerprint(self, index: int) -> str:
        return fingerprint(self._host.roster.players[index], self.plan.rules, self._specs[index])

    def identify(self) -> None:
        """Note who the players are, before they play. Only a run that may be saved needs this."""
        if not self._fingerprints:
            self._fingerprints = [self._fingerprint(index) for index in range(len(self._specs))]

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
        if deals is None:
            return min(most, DEFAULT_SPRT_DEALS if self._test else DEFAULT_DEALS)
        return whole_number("deals", deals, 1, most)

    @contextmanager
    def _file(self, path: StrPath, resume: bool, overwrite: bool) -> Iterator[RunFile]:
        check_writable(path, overwrite=True)
        if Path(path).exists() and not Path(path).is_file():
            raise InputError(f"cannot keep a run in {path}: it is not a plain file")
        self.identify()
        with reserved(path):
            try:
                check_writable(path, overwrite=resume or overwrite)
            except InputError:
                raise InputError(
                    f"{path} exists already; ask to resume or to overwrite it"
                ) from None
            file, stored = RunFile(path), self._fingerprints
            if resume:
                saved = read_run(path)
                if other := misfit(saved, self.plan, self._fingerprints):
                    raise InputError(f"cannot resume {path}: it was played with {other}")
                file.go_on_from(saved)
                stored = saved.fingerprints or stored
                for part in saved.parts:
                    self._add(part)
            else:
                file.start(plan_line(self.plan, self._fingerprints))
            try:
                yield file
            finally:
                for index in self._host.single + self._host.batched:
                    if self.plan.entrants[index].spec is None:
                        note_play(stored[index], self._fingerprint(index))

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
    ) -> Games:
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
                    if self._is_decided:
                        break
        return joined(self._parts).head(min(deals, self.deals) * self.plan.games_per_deal)

    def comparison(self, games: Games) -> Comparison:
        return Comparison(self.plan, games, version("round-fool"))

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
        lines, start = [plan_line(self.plan, self._fingerprints)], 0
        for part in self._parts:
            stop = start + len(part) // self.plan.games_per_deal
            lines.append(
                deals_line(Played(range(start, stop), part.moves, part.seconds, part.judged))
            )
            start = stop
        write_atomically(path, b"".join(lines))
