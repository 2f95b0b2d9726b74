"""`agents.train`, which `fool train` calls too."""

import signal
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agents.process import flag_for, shell_command
from agents.training import starting
from agents.training.folder import default_folder, holding, seed_folders
from agents.training.parts import Objects
from agents.training.results import Run, Runs, save_summary
from agents.training.resuming import to_name_again
from agents.training.settings import NAMES, Settings
from agents.workers import checked_workers
from fool_env.errors import InputError, require_extra, suggests_keywords, switch, whole_number
from fool_env.files import StrPath, explained
from fool_env.rules import FIELDS, Rules, checked_rules

_MAX_SEEDS = 1000


class Stopped(KeyboardInterrupt):
    """A signal ended the run, after it was saved. `options` are the keywords that resume it."""

    def __init__(self, steps: int, options: dict[str, Any], signal_number: int) -> None:
        keywords = [f"out={str(options['out'])!r}", "resume=True"]
        keywords += [f"{name}=..." for name in options if name not in ("out", "resume")]
        super().__init__(
            f"saved at {steps:,} samples. Go on with agents.train({', '.join(keywords)})"
        )
        self.steps, self.options, self.signal_number = steps, options, signal_number


def command_line(options: dict[str, Any]) -> str:
    words: list[Any] = ["fool", "train"]
    for name, value in options.items():
        if value is True:
            words.append(flag_for(name))
        elif value is not False and value is not None:
            words += [flag_for(name), *(value if isinstance(value, list | tuple) else [value])]
    return shell_command(*words)


def _given_rules(rules: Rules | None, fields: dict[str, Any]) -> dict[str, Any]:
    Rules(**fields)
    if rules is not None and fields:
        raise InputError(f"give rules or {min(fields)}, not both")
    return fields if rules is None else asdict(checked_rules(rules))


def _folder(out: StrPath | None, resume: bool, overwrite: bool) -> Path:
    if resume and overwrite:
        raise InputError("give --resume or --overwrite, not both")
    if overwrite and out is None:
        raise InputError("--overwrite needs --out, since a new folder has nothing to replace")
    with explained("open", "runs" if out is None else out):
        folder = default_folder(resume) if out is None else Path(out)
        if resume and not folder.is_dir():
            raise InputError(f"there is no run to resume at {folder}")
    return folder


@suggests_keywords
def train(
    rules: Rules | None = None,
    *,
    opponents: Any = None,
    against: Any = None,
    network: Any = None,
    memory: bool | None = None,
    loss: Any = None,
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
    seeds: int | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
    players: int | None = None,
    deck: int | None = None,
    goal: str | None = None,
    ninth_card: str | None = None,
    stock: str | None = None,
    stalemate_after: int | None = None,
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
            default; "card-scorer-2", which also compares two hands card by card; or "mlp".
        memory: False gives the network the short observation.
        loss: `loss(network, samples, ppo_loss)` gives what is minimised for each minibatch.
        reward: `reward(observations, actions, rewards, next_observations, done)` gives the rewards
            to learn from, a row for each decision. Evaluation uses the true returns.
        starts: Where the games of training start: a list of positions or games, a function of a
            NumPy generator that gives one, or a file of positions. Evaluation uses ordinary deals.
        steps: The budget in samples; 2,500,000. Forced moves are not samples.
        minutes: A budget in time instead.
        seed: Fixes the whole run; 0.
        init: A saved model to start from.
        num_envs: Games played at once; 1,024, or fewer in a short run.
        rollout_steps: Samples from each game between updates; 64.
        minibatch: The most samples in a gradient step; 2,048, or fewer in a short run.
        epochs: Passes over each rollout; 1.
        sample_share: Learn from at most this share of a rollout, the surprising samples first; 0.6.
        optimizer: "soap", the default, or "adam".
        learning_rate: At the start; 0.005. It falls linearly to zero.
        entropy: The weight of the entropy bonus at the start; 0.015. It falls likewise.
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
        resume: Go on with the run in `out`.
        overwrite: Replace an earlier run in `out`.
        seeds: Train so many runs, from `seed` on.
        workers: Share the seeds among so many processes.
        scheduler: Share them among the Dask cluster at this address.
        progress: Show a bar on standard error.
        players: As in `Rules`: how many seats.
        deck: As in `Rules`: how many cards.
        goal: As in `Rules`: "last_fool" or "first_out".
        ninth_card: As in `Rules`: "centre", "added" or "count".
        stock: As in `Rules`: "aside" or "refill".
        stalemate_after: As in `Rules`: the bouts in a row without a discard that end a game.

    Returns:
        A `Run`, with its `player()`, `curve()` and `plot()`; or with `seeds`, `Runs`.
    """
    arguments = {name: value for name, value in locals().items() if value is not None}
    given = {name: value for name, value in arguments.items() if name in NAMES}
    rule_fields = {name: value for name, value in arguments.items() if name in FIELDS}
    objects = Objects()
    given, given_rules = objects.named(given), _given_rules(rules, rule_fields)
    Settings(**given)
    if steps is not None and minutes is not None:
        raise InputError("give --steps or --minutes, not both")
    seeds = None if seeds is None else whole_number("seeds", seeds, 1, _MAX_SEEDS)
    workers, progress = checked_workers(workers, scheduler), switch("progress", progress)
    resume, overwrite = switch("resume", resume), switch("overwrite", overwrite)
    folder = _folder(out, resume, overwrite)
    is_single = seeds is None and not seed_folders(folder)
    cores = workers if is_single else 1
    workers = 1 if is_single else workers
    require_extra("train", "training", "torch", "sb3_contrib", "tensorboard", "matplotlib")

    where = {"out": folder, "resume": resume}
    command = command_line(given_rules | given | {"seeds": seeds} | where)
    travels = workers > 1 or scheduler is not None
    request = starting.Request(folder, given_rules, given, objects, seeds, command, travels, cores)
    with holding(folder):
        jobs = starting.resume(request) if resume else starting.start(request, overwrite)
        from agents.training.running import Stop, run_jobs

        stop = Stop()
        try:
            run_jobs(jobs, workers, scheduler, progress, stop)
        except KeyboardInterrupt:
            _summed_up(jobs, folder)
            again = where | {"resume": True} | to_name_again(jobs[0].state.settings)
            saved = sum(Run.load(job.folder).steps for job in jobs)
            number = stop.signals[0] if stop.signals else signal.SIGINT
            raise Stopped(saved, again, number) from None
        return _summed_up(jobs, folder)


def _summed_up(jobs: list[Any], folder: Path) -> Run | Runs:
    network = jobs[0].blueprint
    result = Run(folder, network) if jobs[0].folder == folder else Runs(folder, network)
    save_summary(result)
    return result
