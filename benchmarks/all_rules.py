"""Is `master` the strongest network under all rules, and `search` stronger still?

The games are on seeds of their own.
"""

import argparse
import random
import tempfile
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import norm, sem

import agents
from benchmarks.strength import SEED, masters_speed
from fool_env import Rules
from fool_env.rules import every_rule_set

_GAMES, _SPECIALISTS, _SAMPLES = 2000, 10, 5_000_000
_SEARCH = "search:simulations=16"


class Margin(NamedTuple):
    """By how much `master`'s fool rate is above that of equal players."""

    errors: float  # standard errors
    label: str


def _margin(opponent: str, name: str, rules: Rules, games: int, workers: int) -> Margin:
    rate = agents.match(
        "master", opponent, rules, games=games, seed=SEED, workers=workers
    ).fool_rate
    error = (rate.high - rate.low) / (2 * norm.ppf(0.975))
    label = f"against {name}, {rules}: {rate:.1%}"
    return Margin((rate.value - 1 / rules.players) / error if error else 0.0, label)


def _summarise(margins: list[Margin]) -> None:
    """The limit is that of a 95% interval, widened for so many comparisons (Bonferroni)."""
    limit = norm.ppf(1 - 0.025 / len(margins))
    better, worse = (sum(sign * x.errors > limit for x in margins) for sign in (-1, 1))
    print(f"Of {len(margins)} matches, master is clearly better in {better} and worse in {worse}.")
    print(f"The limit is {limit:.1f} standard errors. Its worst matches:")
    for margin in sorted(margins, reverse=True)[:5]:
        print(f"  {margin.errors:+.1f}, {margin.label}", flush=True)


def _against_baselines(variants: list[Rules], workers: int) -> None:
    names = ("heuristic", "ppo")
    _summarise([_margin(x, x, rules, _GAMES, workers) for rules in variants for x in names])


def _baselines(workers: int) -> None:
    _against_baselines(every_rule_set(), workers)


def _stalemates(workers: int) -> None:
    variants = [rules for rules in every_rule_set() if rules.deck == 36]
    _against_baselines([replace(x, stalemate_after=n) for x in variants for n in (2, 8)], workers)


def _specialists(workers: int) -> None:
    """Each starts from `ppo`'s card scorer, and learns by self-play under its own rules.

    With more than two seats, a lone player can lose to copies that suit each other. So each side
    takes a turn at playing alone.
    """
    margins = []
    for rules in random.Random(SEED).sample(every_rule_set(), _SPECIALISTS):
        with tempfile.TemporaryDirectory() as folder:
            agents.train(
                rules,
                steps=_SAMPLES,
                opponents="self",
                init="ppo",
                out=folder,
                evaluations=1,
                progress=False,
            )
            margins.append(_margin(folder, "its specialist", rules, 5 * _GAMES, workers))
            alone = agents.match(
                folder, "master", rules, games=5 * _GAMES, seed=SEED, workers=workers
            ).fool_rate
        print(f"master {margins[-1].label}; the specialist against master: {alone:.1%}", flush=True)
    _summarise(margins)


def _search(workers: int) -> None:
    """Too few games to judge one rule set, so they are pooled. Each set has its own deals."""
    excess = defaultdict(list)
    for number, rules in enumerate(every_rule_set()):
        rate = agents.match(_SEARCH, "master", rules, games=12, seed=SEED + number, workers=workers)
        for group in ("all rules", f"{rules.players} players", rules.goal, rules.stock):
            excess[group].append(rate.fool_rate.value - 1 / rules.players)
    for group, values in excess.items():
        mean, error = 100 * np.mean(values), 100 * norm.ppf(0.975) * sem(values)
        print(f"{group}: search's fool rate is {mean:+.1f} ± {error:.1f} points from equal play")


def _speed(workers: int) -> None:
    speeds = {rules: masters_speed(rules, 1000) for rules in every_rule_set()}
    slow = sum(speed < 0.1 for speed in speeds.values())
    print(f"master's games a second, over ppo's: a median of {np.median([*speeds.values()]):.2f}")
    print(f"It is under a tenth in {slow} rule sets. The slowest:")
    for rules in sorted(speeds, key=speeds.__getitem__)[:10]:
        print(f"  {speeds[rules]:.3f}, {rules}", flush=True)


def main() -> None:
    parts = {
        "baselines": _baselines,
        "stalemates": _stalemates,
        "specialists": _specialists,
        "search": _search,
        "speed": _speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--workers", type=int, default=1, help="for the matches")
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.workers)


if __name__ == "__main__":
    main()
