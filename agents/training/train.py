"""`agents.train`, from its arguments to runs that are ready in their folders.

A call that is refused changes no file. `running.py` then drives the runs.
"""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from agents.network.model import weights_hash
from agents.process import flag_for, shell_command
from agents.solver.ring import check_solved
from agents.training.checkpoint import CHECKPOINT_FILE, RunState, checkpoint_bytes, load_checkpoint
from agents.training.folder import (
    holding,
    kept_models,
    own_files,
    remove,
    seed_folder,
    seed_folders,
    write_files,
)
from agents.training.parts import (
    FUNCTIONS,
    SCHEDULES,
    Objects,
    Parts,
    checked_function,
    is_built_in,
    is_file_of_positions,
    is_same_part,
    load_init,
    without_file,
)
from agents.training.results import Run, Runs, save_summary
from agents.training.settings import NAMES, SELF, Settings, new_settings
from agents.workers import checked_workers
from fool_env.errors import InputError, require_extra, shown, switch, whole_number
from fool_env.files import StrPath
from fool_env.players.names import is_harmless
from fool_env.rules import RuleOptions, Rules, checked_rules, differences, rule_keywords

_MAX_SEEDS = 1000
_MAY_CHANGE = (
    "against",
    "steps",
    "minutes",
    "evaluations",
    "evaluation_games",
    "keep_checkpoints",
    "checkpoint_seconds",
    "threads",
    "device",
)
_KNOWN_BY_IDENTITY = ("opponents", "network", "init", *FUNCTIONS)

_Plan = dict[Path, tuple[RunState, Parts]]
"""The runs of a training, by their folders."""


class Stopped(KeyboardInterrupt):
    """A signal ended the run, after it was saved. `options` are the keywords that resume it."""

    def __init__(self, steps: int, options: dict[str, Any], signal_number: int) -> None:
        keywords = [f"out={str(options['out'])!r}", "resume=True"]
        keywords += [f"{name}=..." for name in options if name not in ("out", "resume")]
        super().__init__(
            f"saved at {steps:,} samples. Go on with agents.train({', '.join(keywords)})"
        )
        self.steps, self.options, self.signal_number = steps, options, signal_number


@dataclass(frozen=True)
class _Request:
    """A call of `train`. `rules` and `settings` have only what the caller gave."""

    rules: dict[str, Any]
    settings: dict[str, Any]
    objects: Objects
    callback: Any
    seeds: int | list[int] | None
    workers: int
    scheduler: str | None
    progress: bool


@rule_keywords
def train(
    rules: Rules | None = None,
    *,
    opponents: Any = None,
    against: Any = None,
    network: Any = None,
    memory: bool | None = None,
    loss: Any = None,
    callback: Any = None,
    reward: Any = None,
    starts: Any = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    init: StrPath | None = None,
    num_envs: int | None = None,
    rollout_steps: int | None = None,
    minibatch: int | None = None,
    epochs: int | None = None,
    sample_share: float | None = None,
    optimizer: str | None = None,
    learning_rate: Any = None,
    entropy: Any = None,
    gamma: float | None = None,
    clip_range: float | None = None,
    value_weight: float | None = None,
    gae_lambda: float | None = None,
    league: float | None = None,
    evaluations: int | None = None,
    evaluation_games: int | None = None,
    exploitability: int | None = None,
    keep_checkpoints: bool | None = None,
    checkpoint_seconds: float | None = None,
    threads: int | None = None,
    device: Any = None,
    out: StrPath | None = None,
    resume: bool = False,
    overwrite: bool = False,
    seeds: int | Sequence[int] | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
    **fields: Unpack[RuleOptions],
) -> Run | Runs:
    """Train a network by PPO, and return its `Run`, or with `seeds`, their `Runs`.

    A setting that is None has the default that is given below, or in a resumed run its stored
    value. An interrupt saves the run, and is raised again.

    Args:
        rules: By default, two players with 36 cards. Give these or their fields, not both.
        opponents: A player, a name, or a list or dict of them to draw from; "self" is self-play.
            By default "greedy".
        against: More players for the curve and the final table.
        network: A `torch.nn.Module` class that takes the rules, and whose `forward(observations,
            masks)` gives logits `[N, 53]` and values `[N]`; or one of ours: "card-scorer", the
            default, "card-scorer-2", "card-net" or "mlp". With `initial_state(games)`, a module is
            recurrent.
        memory: False gives the network the short observation, without the slices of memory; True.
        loss: `loss(network, samples, ppo_loss)` gives what is minimised for each minibatch.
        callback: `callback(training)` is called after each update. `training` has `steps`, `seed`,
            `network`, `curve()`, `log(name, value)` and `stop()`. An exception saves the run, and
            reaches the caller unchanged.
        reward: `reward(observations, actions, rewards, next_observations, done)` gives the rewards
            to learn from, a row for each decision. Evaluation uses the true returns.
        starts: Where the games of training start: a list of positions or games, a function of a
            NumPy generator that gives one, or a file of positions. Evaluation uses ordinary deals.
        steps: The budget in samples; 2,500,000. Forced moves are not samples.
        minutes: A budget in time instead.
        seed: Fixes the whole run; 0.
        init: A saved model to start from, or the shipped network "ppo" or "master".
        num_envs: Games played at once; 1,024, or fewer in a short run.
        rollout_steps: Samples from each game between updates; 64.
        minibatch: The most samples in a gradient step; 2,048, or fewer in a short run.
        epochs: Passes over each rollout; 1.
        sample_share: Learn from at most this share of a rollout, the surprising samples first; 0.6.
        optimizer: "soap", the default, or "adam".
        learning_rate: At the start; 0.005. It falls linearly to zero. Or a function of the
            progress, which runs from 0 to 1.
        entropy: The weight of the entropy bonus, given like the learning rate; 0.015.
        gamma: The discount for each decision; 1.
        clip_range: How far PPO lets a move's probability change in an update; 0.2.
        value_weight: The weight of the value's error in the loss; 0.5.
        gae_lambda: How far advantages look ahead; 0.92.
        league: The share of self-play that is against snapshots and fixed players; 0.02.
        evaluations: Points on the learning curve; 20.
        evaluation_games: Games against each opponent in the final table; 4,000.
        exploitability: In the solved game, add to the curve the fool rate against the exact best
            response, in so many deals. Every point has the same deals.
        keep_checkpoints: Keep the model of each point on the curve.
        checkpoint_seconds: The time between checkpoints; 30.
        threads: For PyTorch and for the games; 1.
        device: PyTorch's device, such as "cuda" or "auto"; "cpu".
        out: The run's folder; a new `runs/run-N`.
        resume: Go on with the run in `out`, or start one if there is none.
        overwrite: Replace an earlier run in `out`.
        seeds: Train so many runs, from `seed` on; or one for each seed of a list.
        workers: Use so many processes: for the seeds if there are several, else for the one run.
        scheduler: Share the seeds among the Dask cluster at this address.
        progress: Show a bar on standard error.
        **fields: The fields of `Rules`, such as `players=4`.

    Returns:
        A `Run`, with its `player()`, `curve()` and `plot()`; or with `seeds`, `Runs`. Under
        `torchrun`, the ranks above 0 get None.
    """
    given = {name: value for name, value in locals().items() if name in NAMES and value is not None}
    objects = Objects()
    given = objects.named(given)
    Settings(**given)
    if steps is not None and minutes is not None:
        raise InputError("give --steps or --minutes, not both")
    request = _Request(
        _given_rules(rules, dict(fields)),
        given,
        objects,
        checked_function("callback", callback),
        _checked_seeds(seeds, seed),
        checked_workers(workers, scheduler),
        scheduler,
        switch("progress", progress),
    )
    resume, overwrite = switch("resume", resume), switch("overwrite", overwrite)
    if resume and overwrite:
        raise InputError("give --resume or --overwrite, not both")
    if overwrite and out is None:
        raise InputError("--overwrite needs --out, since a new folder has nothing to replace")
    require_extra("train", "training", "torch", "sb3_contrib", "tensorboard", "matplotlib")
    if "RANK" in os.environ:
        from agents.training.distributed import serve, torchrun_size

        request = _under_torchrun(request, torchrun_size())
        if int(os.environ["RANK"]) > 0 and request.workers > 1:
            return serve()  # type: ignore[func-returns-value, return-value]

    with holding(out, resume) as folder:
        command = _command(request, folder, resume)
        if resume and own_files(folder):
            plan = _resumed_runs(folder, request, command)
            jobs = _prepare(folder, plan, request, replaced=_stale_models(plan))
        else:
            if resume:
                print(f"round-fool: {folder} holds no run yet, so one starts", file=sys.stderr)
            jobs = _start(folder, request, command, overwrite)
        return _run(folder, jobs, request)


def _given_rules(rules: Rules | None, fields: dict[str, Any]) -> dict[str, Any]:
    fields = {name: value for name, value in fields.items() if value is not None}
    Rules(**fields)
    if rules is not None and fields:
        raise InputError(f"give rules or {min(fields)}, not both")
    return fields if rules is None else asdict(checked_rules(rules))


def _under_torchrun(request: _Request, size: int) -> _Request:
    if size == 1:
        return request
    if request.seeds is not None or request.scheduler or request.workers not in (1, size):
        raise InputError(
            f"torchrun's {size} processes are the workers of one run: give no seeds, scheduler "
            "or other number of workers"
        )
    return replace(request, workers=size)


def _checked_seeds(seeds: Any, seed: int | None) -> int | list[int] | None:
    if seeds is None:
        return None
    if not isinstance(seeds, list | tuple | range) and np.ndim(seeds) != 1:
        return whole_number("seeds", seeds, 1, _MAX_SEEDS)
    if seed is not None:
        raise InputError("give seed or a list of seeds, not both")
    numbers = [whole_number("a seed", number, 0) for number in seeds[: _MAX_SEEDS + 1]]
    if not 1 <= len(set(numbers)) == len(numbers) <= _MAX_SEEDS:
        raise InputError(f"seeds must list 1 to {_MAX_SEEDS:,} different seeds, not {shown(seeds)}")
    return sorted(numbers)


def _seed_numbers(seeds: int | list[int], first: int) -> list[int]:
    return seeds if isinstance(seeds, list) else list(range(first, first + seeds))


def command_line(options: dict[str, Any]) -> str:
    words: list[Any] = ["fool", "train"]
    for name, value in options.items():
        if value is True:
            words.append(flag_for(name))
        elif value is False and name == "memory":
            words.append("--no-memory")
        elif value is not False and value is not None:
            words += [flag_for(name), *(value if isinstance(value, list | tuple) else [value])]
    return shell_command(*words)


def _command(request: _Request, folder: Path, resume: bool) -> str:
    """The call as a model's card records it."""
    options = request.rules | request.settings | {"seeds": request.seeds}
    if isinstance(request.seeds, list) and len(request.seeds) == 1:  # One number is a count.
        options |= {"seed": request.seeds[0], "seeds": 1}
    if request.workers > 1:
        options["workers"] = request.workers
    return command_line(options | {"out": folder, "resume": resume})


def _check_settings(settings: Settings, request: _Request, runs: int) -> None:
    if "league" in request.settings and SELF not in settings.opponents:
        raise InputError(
            f"league is a share of self-play, so it needs {SELF!r} among the opponents"
        )
    settings.check_memory(min(runs, request.workers))


def _start(folder: Path, request: _Request, command: str, overwrite: bool) -> list[Any]:
    rules, settings = Rules(**request.rules), new_settings(request.settings)
    if settings.exploitability:
        check_solved(rules, "a curve of the exact exploitability")
    earlier = own_files(folder)
    if earlier and not overwrite:
        raise InputError(
            f"{folder} holds an earlier run: go on with --resume, replace it with --overwrite, or "
            "choose another --out"
        )
    seeds = {folder: settings.seed}
    if request.seeds is not None:
        seeds = {seed_folder(folder, n): n for n in _seed_numbers(request.seeds, settings.seed)}
    _check_settings(settings, request, len(seeds))
    states = {
        path: RunState(rules, replace(settings, seed=seeds[path]), [command]) for path in seeds
    }
    try:
        if not earlier:  # A run that is stopped while PyTorch loads resumes with these settings.
            write_files(folder, dict(_empty_checkpoints(folder, states)))
        parts = Parts(next(iter(states.values())), request.objects)
        for state in states.values():
            state.identities = parts.identities
        plan = {path: (state, parts) for path, state in states.items()}
        return _prepare(folder, plan, request, replaced=earlier)
    except Exception:
        if not earlier:
            remove(own_files(folder), folder)
        raise


def _empty_checkpoints(folder: Path, states: dict[Path, RunState]) -> Iterator[tuple[Path, bytes]]:
    for path, state in states.items():
        yield path.relative_to(folder) / CHECKPOINT_FILE, checkpoint_bytes(state, {})


def _resumed_runs(folder: Path, request: _Request, command: str) -> _Plan:
    """The stored runs, with the settings that may change. Further seeds copy the first one's."""
    stored, given = _stored_runs(folder, request), request.settings
    if folder not in stored:
        given = {name: value for name, value in given.items() if name != "seed"}
    like = next((old.architecture for old in stored.values() if old.architecture), None)
    plan: _Plan = {}
    shared: dict[Any, Parts] = {}
    for path, old in stored.items():
        new = _with_changes(path, old, request.rules, given)
        _check_settings(new.settings, request, len(stored))
        kind = new.rules, replace(new.settings, seed=0), str(old.architecture)
        if kind not in shared:
            shared[kind] = Parts(new, request.objects, old.architecture or like)
        parts = shared[kind]
        _check_opponents(path, old, new.settings, parts)
        _check_code(path, old, new.settings, parts)
        _check_init(path, old, new.settings.init)
        renamed = dict(zip(old.settings.opponents, new.settings.opponents, strict=True))
        new.curve = [replace(p, opponent=renamed.get(p.opponent, p.opponent)) for p in old.curve]
        new.identities, new.commands = parts.identities | old.identities, [*old.commands, command]
        plan[path] = new, parts
    return plan


def _stored_runs(folder: Path, request: _Request) -> dict[Path, RunState]:
    if (folder / CHECKPOINT_FILE).exists():
        if request.seeds is not None:
            raise InputError(f"cannot resume {folder} with seeds: it is a single run")
        return {folder: load_checkpoint(folder)[0]}
    if not (found := seed_folders(folder)):
        raise InputError(f"{folder} has no checkpoint; start from its model with --init")
    first = min(found)
    wanted = _seed_numbers(request.seeds or list(found), first)
    if request.settings.get("seed", first) != first or not set(found) <= set(wanted):
        raise InputError(f"cannot resume {folder}: it has {len(found)} seeds, {shown(list(found))}")
    states = {seed: load_checkpoint(path)[0] for seed, path in found.items()}
    model = states[first]
    for seed in set(wanted) - set(found):
        settings = replace(model.settings, seed=seed)
        states[seed] = RunState(model.rules, settings, identities=model.identities)
    return {seed_folder(folder, seed): states[seed] for seed in wanted}


def _refusal(folder: Path, misfit: str) -> InputError:
    return InputError(f"cannot resume {folder}: it was started with {misfit}")


def _to_name_again(settings: Settings) -> dict[str, Any]:
    """The settings that name the user's own code, which a checkpoint alone must not run."""
    found: dict[str, Any] = {}
    for key in ("opponents", "against"):
        names = getattr(settings, key)
        if not all(name == SELF or is_harmless(name) for name in names):
            found[key] = names
    if settings.network and not is_built_in(settings.network):
        found["network"] = settings.network
    for key in FUNCTIONS:
        name = getattr(settings, key)
        if isinstance(name, str) and not (key == "starts" and is_file_of_positions(name)):
            found[key] = name
    return found


def _with_changes(
    folder: Path, old: RunState, rules: dict[str, Any], given: dict[str, Any]
) -> RunState:
    if misfit := differences(old.rules, replace(old.rules, **rules)):
        raise _refusal(folder, misfit)
    for key, name in _to_name_again(old.settings).items():
        if key == "starts" and key not in given:
            misfit = f"starts={shown(name)}, which it has not stored: give --starts again"
            raise _refusal(folder, misfit)
        if key not in given:
            moved = "has moved, or " if isinstance(name, tuple) else ""
            raise InputError(
                f"{folder} was started with {key}={shown(name)}, which {moved}is code of your own "
                f"that runs only if you name it: give {flag_for(key)} ({key}=...) again"
            )
    budget: dict[str, Any] = {"minutes": None} if "steps" in given else {}
    new = replace(old, settings=replace(old.settings, **budget | given))
    numbers = [key for key in SCHEDULES if isinstance(getattr(old.settings, key), float)]
    fixed = [name for name in given if name not in _MAY_CHANGE + _KNOWN_BY_IDENTITY]
    if misfit := differences(old.settings, new.settings, fixed + numbers):
        raise _refusal(folder, misfit)
    if differences(old.settings, new.settings, ("steps", "minutes")):
        new.stopped = False
    table = ("against", "evaluation_games", "opponents")
    if new.is_learning or differences(old.settings, new.settings, table):
        new.results = []
    return new


def _is_same_name(old: str | None, new: str | None) -> bool:
    """For a checkpoint that has no identities. A file may have moved."""
    if old is None or new is None:
        return old == new
    if os.path.realpath(old) == os.path.realpath(new) or without_file(old) == without_file(new):
        return True
    return not is_harmless(old) and os.path.exists(new)  # noqa: PTH110


def _check_opponents(folder: Path, old: RunState, settings: Settings, parts: Parts) -> None:
    before, now = old.settings.opponents, settings.opponents
    if [name == SELF for name in before] != [name == SELF for name in now]:
        raise _refusal(folder, f"the opponents {' '.join(before)}, not {' '.join(now)}")
    pairs = [(then, name) for then, name in zip(before, now, strict=True) if name != SELF]
    for index, (then, name) in enumerate(pairs):
        if "opponents" not in old.identities:
            if not _is_same_name(then, name):
                raise _refusal(folder, f"the opponent {then}, not {name}")
        elif change := parts.opponent_change(index, old):
            other = "which has changed" if then == name else f"not {name}"
            raise _refusal(folder, f"the opponent {then}, {other}: it had {change}")


def _check_code(folder: Path, old: RunState, settings: Settings, parts: Parts) -> None:
    """The network's outputs are checked later, once it is built."""
    if old.architecture not in (None, parts.architecture):
        raise _refusal(folder, f"the network {old.architecture}, not {parts.architecture}")
    for key in FUNCTIONS:
        then, now = getattr(old.settings, key), getattr(settings, key)
        if key in old.identities:
            is_same = is_same_part(old.identities[key], parts.identities[key])
        else:
            is_same = then == now or _is_same_name(then, now)
        if not is_same:
            is_change = then == now or (key == "starts" and then and now)
            change = "whose content has changed since" if is_change else f"not {now}"
            raise _refusal(folder, f"the {key} {then}, {change}")


def _check_init(folder: Path, old: RunState, init: str | None) -> None:
    """A run that has begun no longer needs the model that it began from."""
    then = old.settings.init
    if init is None or (old.architecture and init == then):
        return
    if "init" not in old.identities:
        is_same = _is_same_name(then, init)
    else:
        is_same = old.identities["init"] == weights_hash(load_init(init, old.rules).tensors)
    if not is_same:
        change = "whose weights have changed since" if init == then else f"not {init}"
        raise _refusal(folder, f"init={then}, {change}")


def _stale_models(plan: _Plan) -> list[Path]:
    """The files of models that a killed run kept after its last checkpoint."""
    files = []
    for folder, (state, _) in plan.items():
        on_curve = {point.steps for point in state.curve}
        for steps, path in kept_models(folder).items():
            files += [] if steps in on_curve else own_files(path)
    return files


def _prepare(folder: Path, plan: _Plan, request: _Request, replaced: list[Path]) -> list[Any]:
    """Try one trainer, and only then write every run's checkpoint and remove what is `replaced`."""
    from agents.training.running import Job, pickled  # PyTorch takes seconds to import.

    jobs = [Job(path, state, parts, request.callback) for path, (state, parts) in plan.items()]
    jobs.sort(key=lambda job: not job.state.architecture)  # A stored network is the better trial.
    first, *others = jobs
    if folder in plan:
        first.parts.workers = request.workers
    try:
        trainer = first.build()
        if _uses_pool(folder, jobs, request):
            pickled(trainer)
        files = trainer.take_output(checkpoint=True).files
        paths = {first.folder.relative_to(folder) / name: data for name, data in files.items()}
        waiting = {job.folder: job.state for job in others if not job.state.architecture}
        paths.update(_empty_checkpoints(folder, waiting))
        write_files(folder, paths)  # A full disk shows now, and not after the first work.
        for job in others:
            if job.state.architecture:  # It stores its new budget, and keeps its tensors.
                data = checkpoint_bytes(job.state, load_checkpoint(job.folder)[1])
                write_files(job.folder, {CHECKPOINT_FILE: data})
        remove([file for file in replaced if file.relative_to(folder) not in paths], folder)
    except BaseException:
        first.close()
        raise
    return jobs


def _uses_pool(folder: Path, jobs: list[Any], request: _Request) -> bool:
    """The workers of a single run are the learner's business."""
    return request.scheduler is not None or (request.workers > 1 and jobs[0].folder != folder)


def _run(folder: Path, jobs: list[Any], request: _Request) -> Run | Runs:
    from agents.training.running import Runner

    def summed_up() -> Run | Runs:
        kind = Run if jobs[0].folder == folder else Runs
        result = kind(folder, jobs[0].parts.blueprint)
        save_summary(result)
        return result

    runner = Runner(jobs, request.progress)
    try:
        runner.run(request.workers if _uses_pool(folder, jobs, request) else 1, request.scheduler)
    except KeyboardInterrupt:
        result = summed_up()
        saved = result.steps if isinstance(result, Run) else sum(run.steps for run in result)
        again = {"out": folder, "resume": True} | _to_name_again(jobs[0].state.settings)
        raise Stopped(saved, again, (runner.stop.signals or [signal.SIGINT])[0]) from None
    except Exception:
        with suppress(InputError):  # The first error is the one to tell.
            summed_up()
        raise
    return summed_up()
