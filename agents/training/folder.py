"""The folder of a run: choosing it, holding it, and writing to it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from agents.network.model import CARD_FILE, WEIGHTS_FILE
from agents.training.checkpoint import CHECKPOINT_FILE
from fool_env.errors import InputError
from fool_env.files import check_writable, explained, write_together

CURVE_PICTURE, CURVE_CSV, RESULTS_CSV = "curve.png", "curve.csv", "results.csv"
LOGS, KEPT = "tensorboard", "checkpoints"
_FILES = (CARD_FILE, WEIGHTS_FILE, CHECKPOINT_FILE, CURVE_PICTURE, CURVE_CSV, RESULTS_CSV)
_LOCK = ".lock"
_DRAFTS = ".*.partial"
_RUNS = Path("runs")


class Output(NamedTuple):
    """Files by their path in the folder, and scalars for the log as (tag, value, step)."""

    files: dict[str, bytes]
    scalars: list[tuple[str, float, int]]


def _numbered(folder: Path, prefix: str) -> dict[int, Path]:
    names = (re.fullmatch(f"{prefix}([0-9]+)", path.name) for path in folder.glob(f"{prefix}*"))
    return dict(sorted((int(name[1]), folder / name[0]) for name in names if name))


def default_folder(resume: bool) -> Path:
    """The next free `runs/run-N`, or to resume, the last one."""
    last = max(_numbered(_RUNS, "run-"), default=0)
    return _RUNS / f"run-{max(last, 1) if resume else last + 1}"


def seed_folder(folder: Path, seed: int) -> Path:
    return folder / f"seed-{seed}"


def seed_folders(folder: Path) -> dict[int, Path]:
    found = _numbered(folder, "seed-")
    return {seed: path for seed, path in found.items() if (path / CHECKPOINT_FILE).exists()}


def kept_models(folder: Path) -> dict[int, Path]:
    found = _numbered(folder / KEPT, "")
    return {steps: path for steps, path in found.items() if (path / CARD_FILE).exists()}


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


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    paths = {folder / name: content for name, content in files.items()}
    for parent in {path.parent for path in paths}:
        with explained("make the folder", parent):
            parent.mkdir(parents=True, exist_ok=True)
    write_together(paths)


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keep other runs out. The system frees the lock however the process ends."""
    made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    with explained("make the folder", folder):
        folder.mkdir(parents=True, exist_ok=True)
    check_writable(folder / CHECKPOINT_FILE, overwrite=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is using {folder}") from None
    try:
        for draft in folder.glob(_DRAFTS):  # Left by a run that was killed while it wrote.
            draft.unlink()
        yield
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
