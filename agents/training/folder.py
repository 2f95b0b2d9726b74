"""The folder of a run: choosing it, holding it, and starting or resuming in it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from agents.network.model import CARD_FILE, WEIGHTS_FILE
from agents.network.tensors import Tensors
from agents.training.checkpoint import CHECKPOINT_FILE, RunState, load_checkpoint
from agents.training.settings import SELF
from fool_env.errors import InputError
from fool_env.files import check_writable
from fool_env.players import check_harmless
from fool_env.rules import differences

CURVE_FILE = "curve.png"
LOGS = "tensorboard"
_LOCK = ".lock"
_DRAFTS = ".*.partial"
_RUNS = Path("runs")
_MAY_CHANGE = (
    "steps",
    "minutes",
    "evaluations",
    "evaluation_games",
    "checkpoint_seconds",
    "threads",
)


def default_folder(resume: bool) -> Path:
    """The next free `runs/run-N`, or to resume, the last one."""
    names = (re.fullmatch(r"run-([0-9]+)", path.name) for path in _RUNS.glob("run-*"))
    last = max((int(name[1]) for name in names if name), default=0)
    return _RUNS / f"run-{max(last, 1) if resume else last + 1}"


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keep other runs out. The system frees the lock however the process ends."""
    made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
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
        if made and not _own_files(folder):  # A run that was refused leaves nothing behind.
            with suppress(OSError):
                (folder / _LOCK).unlink()
                for path in made:
                    path.rmdir()
        lock.release()


def _own_files(folder: Path) -> list[Path]:
    files = [folder / name for name in (CARD_FILE, WEIGHTS_FILE, CHECKPOINT_FILE, CURVE_FILE)]
    return [file for file in files if file.exists()] + list(folder.glob(f"{LOGS}/events.out.*"))


def check_free(folder: Path) -> None:
    if _own_files(folder):
        raise InputError(
            f"{folder} holds an earlier run: go on with --resume, replace it with --overwrite, "
            "or choose another --out"
        )


def clear(folder: Path) -> None:
    """Remove an earlier run, and nothing else that lies in the folder."""
    for file in _own_files(folder):
        file.unlink()


def resumed(
    folder: Path, rules: dict[str, Any], settings: dict[str, Any]
) -> tuple[RunState, Tensors] | None:
    """The stored run with a new budget, if one is given. None if it had stored nothing yet."""
    if not (folder / CHECKPOINT_FILE).exists():
        if _own_files(folder):
            raise InputError(f"{folder} has no checkpoint; start from its model with --init")
        return None
    state, tensors = load_checkpoint(folder)
    if misfit := differences(state.rules, replace(state.rules, **rules)):
        raise InputError(f"cannot resume {folder}: it was started with {misfit}")
    if "opponents" not in settings:
        for name in set(state.settings.opponents) - {SELF}:
            check_harmless(name, folder / CHECKPOINT_FILE)
    if "steps" in settings:
        settings = {"minutes": None} | settings
    wanted = replace(state.settings, **settings)
    fixed = [name for name in settings if name not in _MAY_CHANGE]
    if misfit := differences(state.settings, wanted, fixed):
        raise InputError(f"cannot resume {folder}: it was started with {misfit}")
    state.settings = wanted
    return state, tensors
