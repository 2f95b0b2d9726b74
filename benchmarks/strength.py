"""The figures on strength in the docs. Their games are on seeds that nothing else uses."""

import argparse
import tempfile
import time

import numpy as np

import agents
from agents.arena import Blunders
from agents.training import Runs
from fool_env import Rules

SEED = 9_000_000
_RULES = {f"{n} players": Rules(players=n) for n in range(2, 7)} | {
    "2, refill": Rules(stock="refill")
}
_SEARCH = "search:seconds=0.1"
# A player, its opponent, games, and the targets: two players, more (times players), and refill.
_MATCHES = (
    ("heuristic", "greedy", 20_000, (0.35, 0.7, None)),
    ("montecarlo", "greedy", 2000, (None, None, None)),
    ("ppo", "greedy", 20_000, (0.12, 0.4, 0.25)),
    ("ppo", "heuristic", 20_000, (0.30, 0.7, 0.40)),
    ("ppo", "montecarlo", 2000, (0.48, 1.0, 0.50)),
    (_SEARCH, "greedy", 400, (0.05, 0.2, 0.12)),
    (_SEARCH, "montecarlo", 400, (0.25, 0.7, 0.40)),
)


def _target(targets: tuple[float | None, ...], rules: Rules) -> float | None:
    if rules.players == 2:
        return targets[2 if rules.stock == "refill" else 0]
    return targets[1] and targets[1] / rules.players


def _fool_rates(searching: bool, arguments: argparse.Namespace) -> None:
    for player, opponent, games, targets in _MATCHES:
        for label, rules in _RULES.items() if (player == _SEARCH) == searching else ():
            if arguments.rules and label not in arguments.rules:
                continue
            found = agents.match(
                player, opponent, rules, games=games, seed=SEED, workers=arguments.workers
            )
            line = f"{player} against {opponent}, {label}: {found.fool_rate:.1%}"
            if target := _target(targets, rules):
                line += f", target {target:.1%}" + " MISSED" * (found.fool_rate.value > target)
            print(f"{line} ({found.games} games)", flush=True)


def _blunders(arguments: argparse.Namespace) -> None:
    for player, deals in (*((name, 150) for name in ("greedy", "heuristic", "ppo")), (_SEARCH, 75)):
        print(
            agents.compare(
                [player],
                against="ppo",
                deals=deals,
                seed=SEED,
                blunders=Blunders(max_cards=24, nodes=1_000_000),
                workers=arguments.workers,
            ),
            flush=True,
        )


def _puzzles(arguments: argparse.Namespace) -> None:
    lowest = agents.from_function(lambda _, masks: masks.argmax(axis=1), batched=True)
    for player in ("random", "greedy", "heuristic", "montecarlo", "ppo", lowest):
        agents.puzzle_score(player)  # Compile.
        started = time.process_time()
        score = agents.puzzle_score(player)
        print(f"{score}\nin {time.process_time() - started:.3f} s\n", flush=True)


def _default_training(arguments: argparse.Namespace) -> None:
    for network in ("card-scorer", "mlp"):
        with tempfile.TemporaryDirectory() as folder:
            options = {"network": network, "against": "ppo", "workers": arguments.workers}
            runs = agents.train(seeds=5, seed=1, out=folder, **options)
            assert isinstance(runs, Runs)
        print(
            f"{network}, {np.mean([run.seconds for run in runs]):.0f} s a run: {runs}", flush=True
        )


def _ninth_card(arguments: argparse.Namespace) -> None:
    print("Games of `greedy` in which someone is out before the first bout, by players")
    for reading in ("centre", "added", "count"):
        shares = []
        for players in (2, 4, 6):
            rules = Rules(players=players, ninth_card=reading)
            run = agents.compare(
                ["greedy"], rules, against="greedy", deals=40_000, seed=SEED, progress=False
            )
            shares.append(f"{players}: {np.mean(run.games()['out_before_first_bout'] > 0):.1%}")
        print(f"  {reading}: {', '.join(shares)}", flush=True)


def main() -> None:
    parts = {
        "players": lambda arguments: _fool_rates(False, arguments),
        "search": lambda arguments: _fool_rates(True, arguments),
        "blunders": _blunders,
        "puzzles": _puzzles,
        "training": _default_training,
        "ninth-card": _ninth_card,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--rules", nargs="+", choices=_RULES, help="columns of the table")
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments)


if __name__ == "__main__":
    main()
