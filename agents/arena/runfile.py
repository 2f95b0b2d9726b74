"""The run file: a line of JSON for the plan, then one for each stretch of finished deals.

Lines are only added, so a run that is killed while it writes loses at most its last line.
"""

import base64
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.arena.entrants import MAX_ENTRANTS, Entrant, checked_name
from agents.arena.games import BLUNDER, Games, Played, joined, scored
from agents.arena.plan import MAX_GAMES, MAX_SERIES, Blunders, Plan, Sprt
from agents.players.identity import Sample, described_change, plays_differently
from fool_env.display import counted
from fool_env.engine.bitboards import CARDS
from fool_env.errors import InputError, switch, whole_number
from fool_env.files import StrPath, explained, parse_json, read_text, write_atomically
from fool_env.players.names import installed_name
from fool_env.players.protocol import is_ours
from fool_env.players.roster import Roster
from fool_env.rules import differences, rules_from

_KIND, _DEALS_KIND, _VERSION = "round-fool arena run", "round-fool arena deals", 1
MAX_FILE_BYTES = 4 * 2**30
_SAMPLED_DEALS = 32
_ARRAYS = {"moves": "u1", "seconds": "<f4", "judged": "<i4"}


class SavedRun(NamedTuple):
    plan: Plan
    release: str  # the version of round-fool that played
    files: list[dict[str, str]]  # by player, the hashes of the files that it names
    same_seeds: bool  # Release 0.1 gave other numbers to a user's `reseed`.
    parts: list[Games]
    lines: list[str]  # the whole ones

    def _samples(self, player: int, is_shipped: bool) -> list[Sample]:
        """In each of the first deals, the first table of this player, as one object played it.

        One game may hold no choice. So in a short run, a shipped player gets further tables: it
        keeps no state from game to game.
        """
        plan, samples = self.plan, []
        if not self.parts:
            return []
        games = joined(self.parts[:_SAMPLED_DEALS])
        deals = min(_SAMPLED_DEALS, len(games) // plan.games_per_deal)
        tables = _SAMPLED_DEALS // deals if is_shipped else 1
        for deal in range(deals):
            only = range(deal, deal + 1)
            for table, seat in np.argwhere(plan.seated(only) == player)[:tables].tolist():
                game = games.game(plan, deal * plan.games_per_deal + table * plan.series)
                samples.append(Sample(game, seat, plan.choices(only)[table, seat, None]))
        return samples

    def difference(self, plan: Plan, files: list[dict[str, str]], roster: Roster) -> str:
        """What the file was played with instead, or nothing if this run may go on from it."""
        old, other_entrants = self.plan, f"entrants={self.plan.names}, not {plan.names}"
        if old.rules != plan.rules:
            return differences(old.rules, plan.rules)
        if len(old.entrants) != len(plan.entrants):
            return other_entrants
        if change := differences(old, plan, ("seed", "against", "series", "sprt", "blunders")):
            return change
        for then, now in zip(old.entrants, plan.entrants, strict=True):
            if not _has_same_name(then, now):
                return other_entrants
            if len(then.players) != len(now.players):
                seeds = counted(len(then.players), "seed")
                return f"{seeds} of {then.name}, not {len(now.players)}"
        for index, (then, now) in enumerate(zip(old.players, plan.players, strict=True)):
            described = (
                asdict(then) | {"files": self.files[index]},
                asdict(now) | {"files": files[index]},
            )
            entry = roster.entries[index]
            if change := described_change(*described, entry.spec, entry):
                return f"another {then.name}, which had {change}"
            same_seeds = self.same_seeds or is_ours(entry.player)
            is_shipped = is_ours(entry.player) and bool(installed_name(type(entry.player)))
            if plays_differently(entry, self._samples(index, is_shipped), same_seeds):
                return f"another {then.name}, which made other moves"
        return ""


def _has_same_name(then: Entrant, now: Entrant) -> bool:
    """An entrant that is named by its path or its settings may have another name now."""
    if then.name == now.name:
        return True
    if all(player.spec is None and player.weights for player in then.players):
        return True  # Networks in memory, such as those of a run, are identified by their weights.
    if not all(one.spec and one.name.startswith(one.spec) for one in (then, now)):
        return False
    return then.player.rpartition(":")[2] == now.player.rpartition(":")[2]


def _line(kind: str, content: dict[str, Any]) -> bytes:
    return json.dumps({"format": kind, "version": _VERSION, **content}).encode() + b"\n"


def plan_line(plan: Plan, files: list[dict[str, str]]) -> bytes:
    release = version("round-fool")
    content = asdict(plan) | {"entrants": [entrant.stored() for entrant in plan.entrants]}
    return _line(_KIND, {"round_fool": release, **content, "files": files})


def deals_line(played: Played) -> bytes:
    arrays = {name: getattr(played, name).astype(kind).tobytes() for name, kind in _ARRAYS.items()}
    texts = {name: base64.b64encode(data).decode() for name, data in arrays.items()}
    span = {"start": played.deals.start, "stop": played.deals.stop}
    return _line(_DEALS_KIND, {**span, "crc32": zlib.crc32(b"".join(arrays.values())), **texts})


def _parse_entrant(stored: dict[str, Any]) -> Entrant:
    seeds = tuple(map(_parse_entrant, dict(stored).get("seeds", ())))
    entrant = replace(Entrant(**stored), seeds=seeds)
    checked_name(entrant.name)
    texts = entrant.player, entrant.spec or "", entrant.weights or ""
    if not (isinstance(entrant.settings, dict) and all(isinstance(t, str) for t in texts)):
        raise InputError(f"the description of {entrant.name} is malformed")
    return entrant


def _parse_plan(line: dict[str, Any]) -> Plan:
    entrants = tuple(map(_parse_entrant, line["entrants"]))
    names = {entrant.name for entrant in entrants}
    if not 2 <= len(names) == len(entrants) <= MAX_ENTRANTS:
        raise InputError(f"it needs 2 to {MAX_ENTRANTS} entrants of different names")
    return Plan(
        rules_from(dict(line["rules"])),
        whole_number("seed", line["seed"], 0),
        entrants,
        switch("against", line["against"]),
        whole_number("series", line["series"], 1, MAX_SERIES),
        None if line["sprt"] is None else Sprt(**line["sprt"]),
        None if line["blunders"] is None else Blunders(**line["blunders"]),
    )


def _parse_files(line: dict[str, Any], plan: Plan) -> list[dict[str, str]]:
    found = [dict(files) for files in line.get("files", [{}] * len(plan.players))]
    if len(found) != len(plan.players):
        raise InputError("it needs the files of each entrant")
    return found


def _parse_deals(line: dict[str, Any], plan: Plan, start: int) -> Games:
    if line["start"] != start:
        raise InputError(f"deal {start} should come next")
    stop = whole_number("stop", line["stop"], start + 1, MAX_GAMES // plan.games_per_deal)
    data = [base64.b64decode(line[name], validate=True) for name in _ARRAYS]
    if zlib.crc32(b"".join(data)) != line["crc32"]:
        raise InputError("its checksum is wrong")
    moves, seconds, judged = [
        np.frombuffer(raw, kind).copy() for raw, kind in zip(data, _ARRAYS.values(), strict=True)
    ]
    first, end, seats = start * plan.games_per_deal, stop * plan.games_per_deal, plan.rules.players
    seconds, judged = seconds.reshape(end - first, seats), judged.reshape(-1, 4)
    known = (judged >= (first, 0, 0, 0)) & (judged <= (end - 1, seats - 1, CARDS, BLUNDER))
    if not (known.all() and np.isfinite(seconds).all() and (seconds >= 0).all()):
        raise InputError("a number is out of range")
    return scored(plan, Played(range(start, stop), moves, seconds, judged))


@contextmanager
def _parsing(path: StrPath, number: int) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is corrupt in line {number}: {cause}") from None


def read_run(path: StrPath) -> SavedRun:
    *lines, last = read_text(path, MAX_FILE_BYTES).split("\n")
    if last.rstrip().endswith("}"):  # Otherwise it was cut off.
        lines.append(last)
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    number, first = numbered[0] if numbered else (1, "{")
    if first.strip() == "{":
        raise InputError(f"{path} is cut off, or is not a {_KIND} file")
    header = parse_json(first, path, _KIND, _VERSION)
    with _parsing(path, number):
        plan, release = _parse_plan(header), checked_name(header["round_fool"])
        files = _parse_files(header, plan)
    parts: list[Games] = []
    deals = 0
    for number, line in numbered[1:]:
        with _parsing(path, number):
            content = parse_json(line, "it", _DEALS_KIND, _VERSION)
            parts.append(_parse_deals(content, plan, deals))
        deals = content["stop"]
    same_seeds = "files" in header or "fingerprints" in header
    return SavedRun(plan, release, files, same_seeds, parts, [line for _, line in numbered])


class RunFile:
    """A run file, locked against other runs."""

    def __init__(self, path: StrPath) -> None:
        self._path, self._size = path, 0
        self._unwritten = b""

    def start(self, header: bytes) -> None:
        """An old file stays until there are deals to put in its place."""
        if Path(self._path).exists():
            self._unwritten = header
        else:
            self._replace(header)

    def go_on_from(self, saved: SavedRun) -> None:
        """Write the file again, without a cut-off line and in our own encoding."""
        self._replace("".join(f"{line}\n" for line in saved.lines).encode())

    def _replace(self, content: bytes) -> None:
        write_atomically(self._path, content)
        self._size, self._unwritten = len(content), b""

    def add(self, played: Played) -> None:
        line = deals_line(played)
        if self._unwritten:
            self._replace(self._unwritten + line)
            return
        if self._size + len(line) > MAX_FILE_BYTES:
            raise InputError(f"{self._path} has reached the limit on the size of a run file")
        with explained("write", self._path), Path(self._path).open("r+b") as file:
            file.seek(self._size)
            file.write(line)
            file.truncate()
            file.flush()
            os.fsync(file.fileno())
        self._size += len(line)


@contextmanager
def reserved(path: StrPath) -> Iterator[None]:
    """Keep other runs from this path. The system drops the lock however the process ends."""
    import filelock

    lock = filelock.FileLock(f"{os.path.realpath(path)}.lock", blocking=False)
    with explained("write", path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(f"{path} is in use by another run") from None
    try:
        yield
    finally:
        with suppress(OSError):  # While it is held: filelock retries if it has locked a lost file.
            Path(lock.lock_file).unlink()
        lock.release()
