"""How much of what the slices of memory are worth does a recurrent network win back without them?

Three networks train by self-play on equal samples: `card-net` with the slices, `card-net` without
them, and the recurrent network of `examples/recurrent.py` without them. The last two then play
against the first.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import agents
from agents.training import Run

_EXAMPLE = Path(__file__).parents[1] / "examples" / "recurrent.py"
_RECURRENT = f"{_EXAMPLE}:CardMemory"
_TARGET, _GAMES = 1 / 3, 20_000
_DEAL_SEED = 4_000_004  # Neither training nor tuning has seen it.


def _trained(network: str, memory: bool, steps: int, seed: int) -> Any:
    options: dict[str, Any] = {"evaluations": 1, "evaluation_games": 100, "progress": False}
    started = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        run = agents.train(
            network=network,
            memory=memory,
            loss=f"{_EXAMPLE}:teach_notes" if network == _RECURRENT else None,
            opponents="self",
            steps=steps,
            seed=seed,
            out=folder,
            **options,
        )
        assert isinstance(run, Run)
        seconds = time.process_time() - started
        print(f"  {Path(network).name}, memory={memory}: {seconds:.0f} s of CPU time", flush=True)
        return run.player()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2_500_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        print(f"seed {seed}")
        informed = _trained("card-net", True, arguments.steps, seed)
        gaps = []
        for network in ("card-net", _RECURRENT):
            player = _trained(network, False, arguments.steps, seed)
            rate = agents.match(player, informed, games=_GAMES, seed=_DEAL_SEED).fool_rate
            print(f"    the fool in {rate:.1%} against card-net with memory", flush=True)
            gaps.append(rate.value - 0.5)
        share = 1 - gaps[1] / gaps[0]
        print(f"  It wins back {share:.0%} of the gap{'' if share >= _TARGET else ': MISSED'}")


if __name__ == "__main__":
    main()
