"""Train the card scorers of `ppo` again: `python -m recipes.networks [NAME ...]`.

Each is a self-play run in runs/shipped/. Some start from an earlier one's
weights. Runs that are there already are resumed, so delete that folder to start over.
"""

import argparse
import shutil
from pathlib import Path
from typing import Any

import agents
from agents.network.model import CARD_FILE, WEIGHTS_FILE
from agents.players.ppo import FOLDER, network_name
from fool_env.rules import Rules

_RUNS = Path("runs/shipped")
_PPO = {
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
_LATER_PPO = _PPO | {"learning_rate": 0.002}

# The rules, the samples, the network that it starts from, and the other settings.
_STAGES: tuple[tuple[Rules, int, str | None, dict[str, Any]], ...] = (
    (Rules(), 40_000_000, None, _PPO),
    (Rules(stock="refill"), 16_000_000, "2-players", _LATER_PPO),
    (Rules(players=3), 20_000_000, None, _PPO),
    (Rules(players=4), 10_000_000, "3-players", _LATER_PPO),
    (Rules(players=5), 8_000_000, "4-players", _LATER_PPO),
    (Rules(players=6), 8_000_000, "5-players", _LATER_PPO),
)
STAGES = {network_name(stage[0]): stage for stage in _STAGES}


def train(name: str, runs: Path = _RUNS, into: Path = FOLDER, **changes: Any) -> None:
    """Train one network in `runs`, and copy its model `into` a folder."""
    rules, steps, parent, settings = STAGES[name]
    out, settings = runs / name, settings | {"steps": steps} | changes
    if parent:
        settings["init"] = runs / parent
        if not settings["init"].exists():
            raise SystemExit(f"{name} starts from {parent}, so train that first")
    print(agents.train(rules, opponents="self", out=out, resume=out.exists(), **settings))
    (into / name).mkdir(parents=True, exist_ok=True)
    for file in (WEIGHTS_FILE, CARD_FILE):
        shutil.copyfile(out / file, into / name / file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(STAGES)}")
    names = parser.parse_args().names or list(STAGES)
    if unknown := set(names) - STAGES.keys():
        parser.error(f"there is no network {', '.join(unknown)}")
    for name in names:
        train(name)


if __name__ == "__main__":
    main()
