"""From a caller's request to runs that are ready in their folders. A refusal changes nothing."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.network.model import Architecture
from agents.network.tensors import Tensors
from agents.solver.ring import check_solved
from agents.training.checkpoint import CHECKPOINT_FILE, RunState, checkpoint_bytes, load_checkpoint
from agents.training.folder import own_files, remove, seed_folder, seed_folders, write_files
from agents.training.parts import Objects, Parts
from agents.training.resuming import resumed
from agents.training.settings import SELF, Settings, new_settings
from fool_env.errors import InputError
from fool_env.rules import Rules

if TYPE_CHECKING:
    from agents.training.running import Job


@dataclass(frozen=True)
class Request:
    """`rules` and `settings` have only what the caller gave."""

    folder: Path
    rules: dict[str, Any]
    settings: dict[str, Any]
    objects: Objects
    seeds: int | None
    command: str
    travels: bool
    cores: int


def _folders(request: Request, first_seed: int, seeds: int | None) -> dict[Path, int]:
    if seeds is None:
        return {request.folder: first_seed}
    numbers = range(first_seed, first_seed + seeds)
    return {seed_folder(request.folder, seed): seed for seed in numbers}


def _check_league(request: Request, settings: Settings) -> None:
    if "league" in request.settings and SELF not in settings.opponents:
        raise InputError(
            f"league is a share of self-play, so it needs {SELF!r} among the opponents"
        )


def _ready(request: Request, runs: dict[Path, tuple[RunState, Parts, Tensors]]) -> list[Job]:
    from agents.training.running import Job, packed  # PyTorch takes seconds to import.
    from agents.training.trainer import Trainer

    jobs = []
    for folder, (state, parts, tensors) in runs.items():
        _check_league(request, state.settings)
        state.settings.check_memory()
        parts.workers = request.cores
        state.commands = [*state.commands, request.command]
        jobs.append(Job(folder, Trainer(state, parts, tensors), parts.blueprint))
    if request.travels:
        packed(jobs[0].trainer)
    return jobs


def _new_run(
    state: RunState, objects: Objects, like: Architecture | None = None
) -> tuple[RunState, Parts, Tensors]:
    parts = Parts(state, objects, like)
    state.fingerprints = parts.fingerprints()
    return state, parts, {}


def _write(request: Request, files: dict[Path, dict[str, bytes]]) -> list[Path]:
    paths = {folder / name: data for folder in files for name, data in files[folder].items()}
    write_files(request.folder, {str(p.relative_to(request.folder)): d for p, d in paths.items()})
    return list(paths)


def _save(request: Request, jobs: list[Job]) -> list[Path]:
    return _write(request, {job.folder: job.trainer.take_output(True).files for job in jobs})


def start(request: Request, overwrite: bool) -> list[Job]:
    rules, settings = Rules(**request.rules), new_settings(request.settings)
    if settings.exploitability:
        check_solved(rules, "a curve of the exact exploitability")
    earlier = own_files(request.folder)
    if earlier and not overwrite:
        raise InputError(
            f"{request.folder} holds an earlier run: go on with --resume, replace it with "
            "--overwrite, or choose another --out"
        )
    states = {
        folder: RunState(rules, replace(settings, seed=seed))
        for folder, seed in _folders(request, settings.seed, request.seeds).items()
    }
    # A run that is stopped while PyTorch loads must resume with these settings.
    promises = {f: {CHECKPOINT_FILE: checkpoint_bytes(state, {})} for f, state in states.items()}
    promised = [] if earlier else _write(request, promises)
    try:
        jobs = _ready(request, {f: _new_run(state, request.objects) for f, state in states.items()})
        written = _save(request, jobs)
    except Exception:
        remove(promised, request.folder)
        raise
    remove([file for file in earlier if file not in written], request.folder)
    return jobs


def resume(request: Request) -> list[Job]:
    """More `seeds` than are there add new runs with the same settings."""
    folder, stored = request.folder, seed_folders(request.folder)
    is_single = (folder / CHECKPOINT_FILE).exists()
    if not (is_single or stored):
        if own_files(folder):
            raise InputError(f"{folder} has no checkpoint; start from its model with --init")
        print(f"round-fool: {folder} holds no run yet, so a new one starts", file=sys.stderr)
        return start(request, overwrite=False)
    if is_single and request.seeds is not None:
        raise InputError(f"cannot resume {folder} with seeds: it is a single run")
    if is_single:
        old, tensors = load_checkpoint(folder)
        state, parts = resumed(folder, old, request.rules, request.settings, request.objects)
        runs = {folder: (state, parts, tensors)}
    else:
        runs = _resume_seeds(request, stored)
    jobs = _ready(request, runs)
    _save(request, jobs)  # A full disk shows now, and not after the first stretch of work.
    return jobs


def _resume_seeds(
    request: Request, stored: dict[int, Path]
) -> dict[Path, tuple[RunState, Parts, Tensors]]:
    first, span = min(stored), max(stored) - min(stored) + 1
    if request.settings.get("seed", first) != first or (request.seeds or span) < span:
        raise InputError(f"cannot resume {request.folder}: it has {span} seeds, from {first} on")
    given = {name: value for name, value in request.settings.items() if name != "seed"}
    runs: dict[Path, tuple[RunState, Parts, Tensors]] = {}
    for folder, seed in _folders(request, first, request.seeds or span).items():
        if seed in stored:
            old, tensors = load_checkpoint(folder)
            runs[folder] = (*resumed(folder, old, request.rules, given, request.objects), tensors)
        else:
            sibling, parts, _ = runs[stored[first]]
            state = RunState(sibling.rules, replace(sibling.settings, seed=seed))
            runs[folder] = _new_run(state, request.objects, parts.architecture)
    return runs
