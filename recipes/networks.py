"""Train the shipped networks again: `python -m recipes.networks [NAME ...]`.

Each is a self-play run of `fool train` in runs/shipped/. Some start from an earlier one's
weights. Runs that are there already are resumed, so delete that folder to start over.
"""

import argparse
import shutil
import sys
from pathlib import Path

from agents.cli import main as fool
from agents.network.model import CARD_FILE, WEIGHTS_FILE
from agents.network.shipped import FOLDER, network_name
from fool_env.rules import Rules

_RUNS = Path("runs/shipped")
_COMMON = "--opponents self --num-envs 1024 --minibatch 2048 --gae-lambda 0.9 --evaluations 10"
_STAGES = (
    (Rules(), 40_000_000, None),
    (Rules(stock="refill"), 16_000_000, "2-players"),
    (Rules(players=3), 20_000_000, None),
    (Rules(players=4), 10_000_000, "3-players"),
    (Rules(players=5), 8_000_000, "4-players"),
    (Rules(players=6), 8_000_000, "5-players"),
)


def _train(rules: Rules, steps: int, parent: str | None) -> int:
    out = _RUNS / network_name(rules)
    flags = f"{_COMMON} --players {rules.players} --stock {rules.stock} --steps {steps} --out {out}"
    if parent:
        if not (_RUNS / parent).exists():
            raise SystemExit(f"{out.name} starts from {parent}, so train that first")
        flags += f" --init {_RUNS / parent} --learning-rate 0.002"
    status = fool(["train", *flags.split(), *["--resume"] * out.exists()])
    if status == 0:
        (FOLDER / out.name).mkdir(parents=True, exist_ok=True)
        for file in (WEIGHTS_FILE, CARD_FILE):
            shutil.copyfile(out / file, FOLDER / out.name / file)
    return status


def main() -> int:
    stages = {network_name(stage[0]): stage for stage in _STAGES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(stages)}")
    names = parser.parse_args().names or list(stages)
    if unknown := set(names) - stages.keys():
        parser.error(f"there is no network {', '.join(unknown)}")
    for name in names:
        if status := _train(*stages[name]):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
