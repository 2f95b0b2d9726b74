"""Train the shipped networks again: `python -m recipes.networks [NAME ...]`.

Each is a self-play run in runs/shipped/. Some start from an earlier one's
weights. Runs that are there already are resumed, so delete that folder to start over.
"""

import argparse
import shutil
from pathlib import Path
from typing import Any

import agents
from agents.network.model import CARD_FILE, WEIGHTS_FILE
from agents.network.shipped import FOLDER, network_name
from fool_env.rules import Rules

_RUNS = Path("runs/shipped")
_COMMON = {
    "opponents": "self",
    "league": 1.0,
    "optimizer": "adam",
    "sample_share": 1.0,
    "num_envs": 1024,
    "rollout_steps": 32,
    "minibatch": 2048,
    "learning_rate": 0.003,
    "entropy": 0.02,
    "gae_lambda": 0.9,
    "evaluations": 10,
}
_STAGES = (
    (Rules(), 40_000_000, None),
    (Rules(stock="refill"), 16_000_000, "2-players"),
    (Rules(players=3), 20_000_000, None),
    (Rules(players=4), 10_000_000, "3-players"),
    (Rules(players=5), 8_000_000, "4-players"),
    (Rules(players=6), 8_000_000, "5-players"),
)


def _train(rules: Rules, steps: int, parent: str | None) -> None:
    out = _RUNS / network_name(rules)
    settings: dict[str, Any] = dict(_COMMON)
    if parent:
        if not (_RUNS / parent).exists():
            raise SystemExit(f"{out.name} starts from {parent}, so train that first")
        settings |= {"init": _RUNS / parent, "learning_rate": 0.002}
    print(agents.train(rules, steps=steps, out=out, resume=out.exists(), **settings))
    (FOLDER / out.name).mkdir(parents=True, exist_ok=True)
    for file in (WEIGHTS_FILE, CARD_FILE):
        shutil.copyfile(out / file, FOLDER / out.name / file)


def main() -> None:
    stages = {network_name(stage[0]): stage for stage in _STAGES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(stages)}")
    names = parser.parse_args().names or list(stages)
    if unknown := set(names) - stages.keys():
        parser.error(f"there is no network {', '.join(unknown)}")
    for name in names:
        _train(*stages[name])


if __name__ == "__main__":
    main()
