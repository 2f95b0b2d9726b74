"""Tune PPO's settings with Optuna, which prunes the trials that fall behind.

python examples/optuna_sweep.py --trials 20 --steps 1000000
"""

import argparse
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import optuna

import agents
from agents.training import Run

OPPONENT = "heuristic"


def fool_rate(rows: list[dict[str, Any]]) -> tuple[float, int]:
    """The latest fool rate against the opponent, and its samples."""
    row = [row for row in rows if row["opponent"] == OPPONENT][-1]
    return row["fool_rate"], row["steps"]


def objective(trial: optuna.Trial, folder: Path, options: dict[str, Any]) -> float:
    def report(training: Any) -> None:
        rate, steps = fool_rate(training.curve())
        if steps == training.steps:  # This update has a point on the curve.
            trial.report(rate, steps)
            if trial.should_prune():
                raise optuna.TrialPruned

    run = agents.train(
        learning_rate=trial.suggest_float("learning_rate", 1e-4, 3e-2, log=True),
        entropy=trial.suggest_float("entropy", 1e-3, 1e-1, log=True),
        clip_range=trial.suggest_float("clip_range", 0.1, 0.4),
        opponents=OPPONENT,
        callback=report,
        out=folder / f"trial-{trial.number}",
        progress=False,
        **options,
    )
    # The final table has other deals than the curve, and stays out of the tuning.
    return fool_rate(run.curve())[0]


def sweep(trials: int, folder: Path, **options: Any) -> optuna.Study:
    """`options` are further keywords of `agents.train`."""
    study = optuna.create_study(
        direction="minimize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
    )
    study.optimize(lambda trial: objective(trial, folder, options), n_trials=trials)
    return study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--steps", type=int, default=1_000_000, help="samples in each trial")
    arguments = parser.parse_args()

    Path("runs").mkdir(exist_ok=True)
    folder = Path(mkdtemp(prefix="sweep-", dir="runs"))
    study = sweep(arguments.trials, folder, steps=arguments.steps, evaluations=5)
    pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
    print(f"Pruned {len(pruned)} of {arguments.trials} trials. The best: {study.best_params}")
    print(Run.load(folder / f"trial-{study.best_trial.number}"))


if __name__ == "__main__":
    main()
