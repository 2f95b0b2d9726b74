"""`agents.train`: check its arguments, plan its runs, and return their results.

`resume.py` plans the runs that are stored, and `running.py` drives all runs. A call that is refused
changes no file.
"""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from agents.process import flag_for, shell_command
from agents.solver.ring import check_solved
from agents.training.checkpoint import RunState, empty_checkpoints
from agents.training.folder import locked_folder, own_files, remove, seed_folder, write_files
from agents.training.parts import Objects, Parts, Plan, checked_function
from agents.training.results import Run, Runs, save_summary
from agents.training.resume import identities_of, resumed_runs, stale_models, to_name_again
from agents.training.settings import (
    NAMES,
    SELF,
    Seeds,
    Settings,
    checked_seeds,
    new_settings,
    seed_numbers,
)
from agents.workers import checked_workers
from fool_env.errors import InputError, require_extra, switch
from fool_env.files import StrPath
from fool_env.rules import RuleOptions, Rules, checked_rules, rule_keywords

if TYPE_CHECKING:
    from agents.training.running import Runner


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
    seeds: Seeds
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
        init: A saved model to start from, or "ppo" for that player's network.
        num_envs: Games played at once; 1,024, or fewer in a short run.
        rollout_steps: Samples from each game between updates; 64.
        minibatch: The most samples in a gradient step; 2,048, or fewer in a short run.
        epochs: Passes over each rollout; 1.
        sample_share: Learn from at most this share of a rollout, favouring large advantages; 0.6.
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
    Settings(**given)  # A wrong value is refused before a folder is made.
    if steps is not None and minutes is not None:
        raise InputError("give --steps or --minutes, not both")
    request = _Request(
        _given_rules(rules, dict(fields)),
        given,
        objects,
        checked_function("callback", callback),
        checked_seeds(seeds, seed),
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

    with locked_folder(out, resume) as folder:
        command = _command(request, folder, resume)
        if resume and own_files(folder):
            return _run(_resume(folder, request, command), request)
        if resume:
            print(f"round-fool: {folder} holds no run yet, so one starts", file=sys.stderr)
        return _run(_start(folder, request, command, overwrite), request)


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


def _start(folder: Path, request: _Request, command: str, overwrite: bool) -> "Runner":
    workers = request.workers if request.seeds is None else 1
    rules, settings = Rules(**request.rules), new_settings(request.settings, workers)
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
        seeds = {seed_folder(folder, n): n for n in seed_numbers(request.seeds, settings.seed)}
    _check_settings(settings, request, len(seeds))
    states = {
        path: RunState(rules, replace(settings, seed=seeds[path]), [command]) for path in seeds
    }
    try:
        if not earlier:  # A run that is stopped while PyTorch loads resumes with these settings.
            write_files(folder, empty_checkpoints(folder, states))
        parts = Parts(next(iter(states.values())), request.objects)
        identities = identities_of(parts)
        for state in states.values():
            state.identities = identities
        plan = {path: (state, parts) for path, state in states.items()}
        return _prepare(folder, plan, request, replaced=earlier)
    except Exception:
        if not earlier:
            remove(own_files(folder), folder)
        raise


def _resume(folder: Path, request: _Request, command: str) -> "Runner":
    plan = resumed_runs(folder, request.rules, request.settings, request.objects, request.seeds)
    for state, _ in plan.values():
        _check_settings(state.settings, request, len(plan))
        state.commands = [*state.commands, command]
    return _prepare(folder, plan, request, replaced=stale_models(plan))


def _prepare(folder: Path, plan: Plan, request: _Request, replaced: list[Path]) -> "Runner":
    from agents.training.running import Runner  # PyTorch takes seconds to import.

    runner = Runner(folder, plan, request.callback, request.workers, request.scheduler)
    runner.prepare(replaced)
    return runner


def _summary(runner: "Runner") -> Run | Runs:
    """Read the results from the folder, and write their tables and plots."""
    first = runner.jobs[0]
    kind = Run if first.folder == runner.folder else Runs
    result = kind(runner.folder, first.parts.blueprint)
    save_summary(result)
    return result


def _run(runner: "Runner", request: _Request) -> Run | Runs:
    try:
        runner.run(request.progress)
    except KeyboardInterrupt:
        result = _summary(runner)
        saved = result.steps if isinstance(result, Run) else sum(run.steps for run in result)
        again: dict[str, Any] = {"out": runner.folder, "resume": True}
        for job in runner.jobs:
            again |= to_name_again(job.state)
        raise Stopped(saved, again, runner.stop.signal_number) from None
    except Exception:
        with suppress(InputError):  # The first error is the one to tell.
            _summary(runner)
        raise
    return _summary(runner)
