"""Does self-play draw level with the shipped `ppo` in so many minutes? Use an idle machine."""

import argparse
import tempfile

import agents
from agents.training import Run
from benchmarks.timing import one_core

_LEVEL, _GAMES = 0.505, 40_000
_DEAL_SEED = 3_000_003  # Neither training nor tuning has seen it.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=4.0)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        with tempfile.TemporaryDirectory() as folder, one_core():
            run = agents.train(opponents="self", minutes=arguments.minutes, seed=seed, out=folder)
            assert isinstance(run, Run)
            rate = agents.match(run.player(), "ppo", games=_GAMES, seed=_DEAL_SEED).fool_rate
        verdict = "level" if rate.value <= _LEVEL else "MISSED"
        trained = f"{run.steps:,} samples in {run.seconds:.0f} s"
        print(f"seed {seed}: {trained}; the fool in {rate:.1%} against ppo: {verdict}", flush=True)


if __name__ == "__main__":
    main()
