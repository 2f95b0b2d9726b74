"""The folder of a run: its files, its lock, and writing to it."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from agents.network.model import CARD_FILE, WEIGHTS_FILE
from agents.training.checkpoint import CHECKPOINT_FILE
from fool_env.errors import InputError
from fool_env.files import StrPath, check_writable, explained, write_together

CURVE_PICTURE, CURVE_CSV, RESULTS_CSV = "curve.png", "curve.csv", "results.csv"
LOGS, KEPT = "tensorboard", "checkpoints"
_FILES = (CARD_FILE, WEIGHTS_FILE, CHECKPOINT_FILE, CURVE_PICTURE, CURVE_CSV, RESULTS_CSV)
_LOCK = ".lock"
_DRAFTS = ".*.partial"
_RUNS = Path("runs")
_TRIAL_SECONDS = 1  # Two runs that only try the same lock must not refuse each other.


def _numbered(folder: Path, prefix: str) -> dict[int, Path]:
    names = (re.fullmatch(f"{prefix}([0-9]+)", path.name) for path in folder.glob(f"{prefix}*"))
    return dict(sorted((int(name[1]), folder / name[0]) for name in names if name))


def seed_folder(folder: Path, seed: int) -> Path:
    return folder / f"seed-{seed}"


def seed_folders(folder: Path) -> dict[int, Path]:
    found = _numbered(folder, "seed-")
    return {seed: path for seed, path in found.items() if (path / CHECKPOINT_FILE).exists()}


def kept_models(folder: Path) -> dict[int, Path]:
    found = _numbered(folder / KEPT, "")
    return {steps: path for steps, path in found.items() if own_files(path)}


def own_files(folder: Path) -> list[Path]:
    """What training wrote here, and nothing else that lies in the folder."""
    files = [folder / name for name in _FILES if (folder / name).exists()]
    inner = [*kept_models(folder).values(), *seed_folders(folder).values()]
    files += [file for path in inner for file in own_files(path)]
    return files + list(folder.glob(f"{LOGS}/events.out.*"))


def remove(files: list[Path], folder: Path) -> None:
    """Also the folders below `folder` that this leaves empty."""
    for file in files:
        with explained("remove", file):
            file.unlink(missing_ok=True)
        with suppress(OSError):
            for parent in file.relative_to(folder).parents[:-1]:
                (folder / parent).rmdir()


def write_files(folder: Path, files: Mapping[Any, bytes]) -> None:
    paths = {folder / name: content for name, content in files.items()}
    for parent in {path.parent for path in paths}:
        with explained("make the folder", parent):
            parent.mkdir(parents=True, exist_ok=True)
    write_together(paths)


def _make(out: StrPath | None, resume: bool) -> Path:
    """Without `out`, a new `runs/run-N`, or to resume, the last one."""
    last = max(_numbered(_RUNS, "run-"), default=0)
    if out is not None or (resume and last):
        folder = _RUNS / f"run-{last}" if out is None else Path(out)
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    _RUNS.mkdir(exist_ok=True)  # If this is a file, no number would ever be free.
    for number in count(last + 1):
        folder = _RUNS / f"run-{number}"
        with suppress(FileExistsError):  # Another run has just taken this number.
            folder.mkdir(parents=True)
            break
    return folder


def _lock(folder: Path, seconds: float = 0) -> FileLock:
    lock = FileLock(folder / _LOCK)
    with explained("lock", folder):
        try:
            lock.acquire(timeout=seconds)
        except Timeout:
            raise InputError(f"another run is using {folder}") from None
    return lock


def _check_relatives(folder: Path) -> None:
    """A training with seeds uses each seed's folder, though it locks only the one above them.

    So each side takes its own lock first and then tries the other's. That needs no open file for
    each seed.
    """
    real = folder.resolve()
    above = [real.parent] if real in _numbered(real.parent, "seed-").values() else []
    for relative in [*above, *_numbered(folder, "seed-").values()]:
        if (relative / _LOCK).exists():
            _lock(relative, _TRIAL_SECONDS).release()


@contextmanager
def locked_folder(out: StrPath | None, resume: bool = False) -> Iterator[Path]:
    """Make the folder, and keep other runs out. The system frees the lock however a run ends."""
    with explained("make the folder", _RUNS if out is None else out):
        wanted = _RUNS if out is None else Path(out)
        made = [path for path in (wanted, *wanted.parents) if not os.path.lexists(path)]
        folder = _make(out, resume)
    if out is None:
        made.insert(0, folder)
    check_writable(folder / CHECKPOINT_FILE, overwrite=True)
    lock = _lock(folder)
    try:
        _check_relatives(folder)
        for draft in [*folder.glob(_DRAFTS), *folder.glob(f"seed-*/{_DRAFTS}")]:
            draft.unlink()  # Left by a run that was killed while it wrote.
        yield folder
    finally:
        is_refused = made and not own_files(folder)
        if is_refused:  # It leaves nothing behind.
            with suppress(OSError):
                (folder / _LOCK).unlink()
        lock.release()
        if is_refused:
            with suppress(OSError):
                for path in made:
                    path.rmdir()
