"""The run file: a line of JSON for the plan, then one for each stretch of finished deals.

Lines are only added, so a run that is killed while it writes loses at most its last line.
"""

import base64
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.arena.entrants import MAX_ENTRANTS, Entrant, checked_name
from agents.arena.games import BLUNDER, Games, Played, scored
from agents.arena.plan import MAX_GAMES, MAX_SERIES, Blunders, Plan, Sprt
from fool_env.engine.bitboards import CARDS
from fool_env.errors import InputError, switch, whole_number
from fool_env.files import StrPath, explained, parse_json, write_atomically
from fool_env.rules import differences, rules_from

_KIND, _DEALS_KIND, _VERSION = "round-fool arena run", "round-fool arena deals", 1
MAX_FILE_BYTES = 4 * 2**30
MAX_LINE_BYTES = 256 * 2**20
_MAX_PLAN_BYTES = 4 * 2**20
_ARRAYS = {"moves": "u1", "seconds": "<f4", "judged": "<i4"}


class SavedRun(NamedTuple):
    plan: Plan
    release: str  # the version of round-fool that played
    fingerprints: list[str] | None  # by entrant; the first release's files have none
    parts: list[Games]
    size: int  # in bytes, up to the last whole line's closing brace


def _line(kind: str, content: dict[str, Any]) -> bytes:
    return json.dumps({"format": kind, "version": _VERSION, **content}).encode() + b"\n"


def plan_line(plan: Plan, fingerprints: list[str]) -> bytes:
    release = version("round-fool")
    return _line(_KIND, {"round_fool": release, **asdict(plan), "fingerprints": fingerprints})


def deals_line(played: Played) -> bytes:
    arrays = {name: getattr(played, name).astype(kind).tobytes() for name, kind in _ARRAYS.items()}
    texts = {name: base64.b64encode(data).decode() for name, data in arrays.items()}
    span = {"start": played.deals.start, "stop": played.deals.stop}
    return _line(_DEALS_KIND, {**span, "crc32": zlib.crc32(b"".join(arrays.values())), **texts})


def _parse_plan(line: dict[str, Any]) -> Plan:
    entrants = tuple(Entrant(**entrant) for entrant in line["entrants"])
    names = {checked_name(entrant.name) for entrant in entrants}
    for entrant in entrants:
        texts = entrant.player, entrant.spec or "", entrant.weights or ""
        if not (isinstance(entrant.settings, dict) and all(isinstance(t, str) for t in texts)):
            raise InputError(f"the description of {entrant.name} is malformed")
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


def _parse_fingerprints(line: dict[str, Any], plan: Plan) -> list[str] | None:
    found = line.get("fingerprints")
    if found is not None and not (isinstance(found, list) and len(found) == len(plan.entrants)):
        raise InputError("it needs a fingerprint for each entrant")
    return found


def _parse_deals(line: dict[str, Any], plan: Plan, start: int) -> Games:
    if line["start"] != start:
        raise InputError(f"deal {start} should come next")
    stop = whole_number("stop", line["stop"], start + 1, MAX_GAMES // plan.games_per_deal)
    data = [base64.b64decode(line[name], validate=True) for name in _ARRAYS]
    if zlib.crc32(b"".join(data)) != line["crc32"]:
        raise InputError("its checksum is wrong")
    arrays: list[NDArray] = [
        np.frombuffer(raw, kind).copy() for raw, kind in zip(data, _ARRAYS.values(), strict=True)
    ]
    first, end, seats = start * plan.games_per_deal, stop * plan.games_per_deal, plan.rules.players
    moves, seconds, judged = (
        arrays[0],
        arrays[1].reshape(end - first, seats),
        arrays[2].reshape(-1, 4),
    )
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


def _whole_lines(file: BinaryIO, path: StrPath) -> Iterator[tuple[int, bytes, int]]:
    """Each line's number, content and end. Blank lines, and a last one that is cut off, are not."""
    number, start, limit = 1, 0, _MAX_PLAN_BYTES
    while line := file.readline(limit):
        if len(line) == limit:
            raise InputError(f"{path} has a line of more than {limit:,} bytes")
        content = line.rstrip()
        if content and (line.endswith(b"\n") or content.endswith(b"}")):
            yield number, content, start + len(content)
            limit = MAX_LINE_BYTES
        number, start = number + 1, start + len(line)


def read_run(path: StrPath) -> SavedRun:
    with explained("read", path), Path(path).open("rb") as file:
        if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is too large: the limit is {MAX_FILE_BYTES:,} bytes")
        lines = _whole_lines(file, path)
        number, line, size = next(lines, (1, b"{", 0))
        if line.strip() == b"{":
            raise InputError(f"{path} is cut off, or is not a {_KIND} file")
        header = parse_json(line, path, _KIND, _VERSION)
        with _parsing(path, number):
            plan, release = _parse_plan(header), checked_name(header["round_fool"])
            fingerprints = _parse_fingerprints(header, plan)
        parts: list[Games] = []
        deals = 0
        for number, line, end in lines:
            with _parsing(path, number):
                content = parse_json(line, "it", _DEALS_KIND, _VERSION)
                parts.append(_parse_deals(content, plan, deals))
            size, deals = end, content["stop"]
    return SavedRun(plan, release, fingerprints, parts, size)


class RunFile:
    """A run file that this run has to itself."""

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
        self._size = saved.size
        self._write(b"\n")  # Drops a cut-off line, and shows that we may write.

    def _replace(self, content: bytes) -> None:
        write_atomically(self._path, content)
        self._size, self._unwritten = len(content), b""

    def add(self, played: Played) -> None:
        if self._unwritten:
            self._replace(self._unwritten + deals_line(played))
        else:
            self._write(deals_line(played))

    def _write(self, line: bytes) -> None:
        if len(line) >= MAX_LINE_BYTES or self._size + len(line) > MAX_FILE_BYTES:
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


_CHANGES_WITH_RELEASES = "agents.search."
_changed_by_play: set[tuple[str, str]] = set()


def note_play(stored: str, afterwards: str) -> None:
    """An object that only the run has changed, such as in a scratch array, is the same player."""
    _changed_by_play.add((stored, afterwards))


def _is_same(stored: str, now: str) -> bool:
    return stored == now or (stored, now) in _changed_by_play


def _is_named_by_spec(entrant: Entrant) -> bool:
    return entrant.spec is not None and entrant.name.startswith(entrant.spec)


def _change(before: Entrant, now: Entrant, same_content: bool | None) -> str:
    """`same_content` is None if the file has no fingerprints."""
    if same_content:
        return ""
    for field in ("player", "settings", "weights"):
        then, current = getattr(before, field), getattr(now, field)
        if field == "settings" and before.weights:  # A model's weights tell more than its path.
            then, current = ({k: v for k, v in s.items() if k != "path"} for s in (then, current))
        if then != current:
            return f"{before.name} with {field} {then}, not {current}"
    if same_content is False:
        return (
            f"another {before.name}: its code, a module that it imports, its settings, a file "
            "that they name, its weights or the version of Python has changed"
        )
    return ""


def misfit(saved: SavedRun, plan: Plan, fingerprints: list[str]) -> str:
    """What the file was played with instead, or nothing if this run may go on from it."""
    old, release = saved.plan, version("round-fool")
    has_search = any(entrant.player.startswith(_CHANGES_WITH_RELEASES) for entrant in old.entrants)
    if has_search and saved.release != release:
        return f"the search of round-fool {saved.release}, not {release}"
    if old.rules != plan.rules:
        return differences(old.rules, plan.rules)
    other_entrants = f"entrants={old.names}, not {plan.names}"
    if len(old.entrants) != len(plan.entrants):
        return other_entrants
    for field in ("seed", "against", "series", "sprt", "blunders"):
        if getattr(old, field) != getattr(plan, field):
            return f"{field}={getattr(old, field)}, not {getattr(plan, field)}"
    for index, (before, now) in enumerate(zip(old.entrants, plan.entrants, strict=True)):
        stored = saved.fingerprints
        same = _is_same(stored[index], fingerprints[index]) if stored else None
        change = _change(before, now, same)
        may_have_moved = _is_named_by_spec(before) and _is_named_by_spec(now)
        is_recognised = same or (before.player == now.player and (before.weights or same is False))
        if before.name != now.name and not (may_have_moved and is_recognised):
            return other_entrants
        if change:
            return change
    return ""
