"""The figures on strength in the docs. Their games are on seeds that nothing else uses."""

import argparse
import contextlib
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import agents
from agents.arena import Blunders
from fool_env import Game, Rules

SEED = 9_000_000
_RULES = {f"{n} players": Rules(players=n) for n in range(2, 7)} | {
    "2, refill": Rules(stock="refill"),
    "4, first_out": Rules(players=4, goal="first_out"),
}
_SEARCH, _QUICK_SEARCH = "search:seconds=0.1", "search:seconds=0.01"
_LABELS, _TWO = tuple(_RULES)[:-1], ("2 players",)
_TRAINING_STEPS = {"card-scorer": 2_500_000, "mlp": 2_500_000, "card-net": 6_000_000}
_WARM_UP_STEPS = 130_000


class Match(NamedTuple):
    player: str
    opponent: str
    games: int
    targets: tuple[float | None, ...] = (None, None, None)
    """The player's fool rate at most: with two players, with more (times players), with refill."""
    columns: tuple[str, ...] = _LABELS


_MATCHES = {
    "players": (
        Match("heuristic", "greedy", 20_000, (0.35, 0.7, None)),
        Match("montecarlo", "greedy", 2000),
        Match("ppo", "greedy", 20_000, (0.12, 0.4, 0.25)),
        Match("ppo", "heuristic", 20_000, (0.30, 0.7, 0.40)),
        Match("ppo", "montecarlo", 2000, (0.48, 1.0, 0.50)),
    ),
    "master": (
        Match("ppo", "master", 40_000, columns=tuple(_RULES)),
        Match("master", "greedy", 20_000),
        Match("master", "heuristic", 20_000),
    ),
    "search": (
        Match("ppo", _SEARCH, 2000, columns=_TWO),
        Match(_SEARCH, "master", 2000, (0.5, None, None), _TWO),
    ),
    "search-and-greedy": (Match(_SEARCH, "greedy", 2000, (0.04, None, None), _TWO),),
    "quick-search": (
        Match("ppo", _QUICK_SEARCH, 2000, columns=_TWO),
        Match(_QUICK_SEARCH, "greedy", 2000, columns=_TWO),
        Match(_QUICK_SEARCH, _SEARCH, 2000, columns=_TWO),
    ),
    "search-and-master": (Match(_SEARCH, "master", 600, (None, 1.0, 0.5), _LABELS[1:]),),
    "search-and-baselines": (
        Match(_SEARCH, "greedy", 400, (None, 0.2, 0.12), _LABELS[1:]),
        Match(_SEARCH, "montecarlo", 400, (0.25, 0.7, 0.40)),
    ),
}


def _target(targets: tuple[float | None, ...], rules: Rules) -> float | None:
    if rules.players == 2:
        return targets[2 if rules.stock == "refill" else 0]
    return targets[1] and targets[1] / rules.players


def _fool_rates(matches: tuple[Match, ...], arguments: argparse.Namespace) -> None:
    for player, opponent, games, targets, columns in matches:
        for label in columns:
            if arguments.rules and label not in arguments.rules:
                continue
            rules, started = _RULES[label], time.perf_counter()
            found = agents.match(
                player, opponent, rules, games=games, seed=SEED, workers=arguments.workers
            )
            line = f"{player} against {opponent}, {label}: {found.fool_rate:.1%}"
            if target := _target(targets, rules):
                line += f", target {target:.1%}"
                if found.fool_rate.value > target:
                    line += " MISSED"
            print(
                f"{line} ({found.games} games, {time.perf_counter() - started:.0f} s)", flush=True
            )


def masters_speed(rules: Rules, games: int) -> float:
    """Its games a second in self-play, as a share of `ppo`'s."""
    seconds = {}
    for player in ("ppo", "master"):
        agents.match(player, player, rules, games=10)  # Compile.
        started = time.process_time()
        agents.match(player, player, rules, games=games, seed=SEED)
        seconds[player] = time.process_time() - started
    return seconds["ppo"] / seconds["master"]


def _masters_speed(arguments: argparse.Namespace) -> None:
    for label in arguments.rules or _RULES:
        ratio = masters_speed(_RULES[label], 3000)
        print(f"{label}: master plays {ratio:.2f} times as many games a second as ppo", flush=True)


def _hidden_cards(arguments: argparse.Namespace) -> None:
    """At each choice in the bouts."""
    for name in ("ppo", "master"):
        player, held, hidden = agents.make(name), [], []
        for seed in range(SEED, SEED + 500):
            game = Game(_RULES["2, refill"], seed)
            while (seat := game.current_player) is not None:
                view = game.view(seat)
                if view.phase != "ring" and len(view.legal_actions()) > 1:
                    held.append(view.hand_sizes[1 - seat])
                    unseen = held[-1] - len(view.known_hands[1 - seat])
                    hidden.append(unseen if view.stock_size else 0)  # Then they can be deduced.
                game.step(player.act(view))
        print(
            f"{name}: {np.mean(hidden):.1f} of the opponent's {np.mean(held):.1f} cards are hidden"
        )


def _masters_exploitability(arguments: argparse.Namespace) -> None:
    """As `recipes/exploitability.py` does for the baselines."""
    print(
        agents.exploit(
            "master", None, arguments.deals, SEED, nodes=65_536, workers=arguments.workers
        )
    )


def _blunders(arguments: argparse.Namespace) -> None:
    for player, deals in (
        *((name, 150) for name in ("greedy", "heuristic", "ppo", "master")),
        (_SEARCH, 75),
    ):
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
    for player in ("random", "greedy", "heuristic", "montecarlo", "ppo", "master", lowest):
        agents.puzzle_score(player)  # Compile.
        started = time.process_time()
        score = agents.puzzle_score(player)
        print(f"{score}\nin {time.process_time() - started:.3f} s\n", flush=True)


class _LearningClock:
    """A callback that times a run's updates in CPU time, which other processes hardly change."""

    def __init__(self) -> None:
        self._marks: list[tuple[int, int, int, float]] = []

    def __call__(self, training: Any) -> None:
        # The first updates compile, and the optimizer renews its bases in each of its first steps.
        if training.steps >= _WARM_UP_STEPS:
            points = len(training.curve())
            self._marks.append((training.seed, points, training.steps, time.process_time()))

    @property
    def samples_a_second(self) -> float:
        other_run, evaluated, samples, seconds = np.diff(self._marks, axis=0).T
        is_update = (other_run == 0) & (evaluated == 0)
        return float(samples[is_update].sum() / seconds[is_update].sum())


def _train(folder: str, clock: _LearningClock, **options: Any) -> Any:
    """The points of the curve change nothing in a run, so they are left out."""
    return agents.train(out=folder, callback=clock, evaluations=1, progress=False, **options)


def _training(arguments: argparse.Namespace) -> None:
    for network in arguments.networks:
        clock, steps = _LearningClock(), _TRAINING_STEPS[network]
        with tempfile.TemporaryDirectory() as folder:
            runs = _train(
                folder, clock, network=network, steps=steps, against="ppo", seeds=5, seed=1
            )
            rates = [row for run in runs for row in run.results() if row["opponent"] == "greedy"]
            print(f"{network}: {runs}")
        print("Against greedy, by seed:", ", ".join(f"{row['fool_rate']:.1%}" for row in rates))
        print(f"A run learns for {steps / clock.samples_a_second:.0f} s of CPU time\n", flush=True)


def _training_speed(arguments: argparse.Namespace) -> None:
    """The networks take turns at short runs, with the rollouts and minibatches of a long one."""
    options = {"steps": 500_000, "num_envs": 1024, "minibatch": 2048, "evaluation_games": 2}
    clocks = {network: _LearningClock() for network in arguments.networks}
    for seed in (1, 2, 3):
        for network, clock in clocks.items():
            with tempfile.TemporaryDirectory() as folder:
                _train(folder, clock, network=network, seed=seed, **options)
    for network, clock in clocks.items():
        print(f"{network}: {clock.samples_a_second:,.0f} samples a second of CPU time", flush=True)


def _card_net_self_play(arguments: argparse.Namespace) -> None:
    clock, steps = _LearningClock(), 19_988_480  # The most whole rollouts within 20 million.
    with tempfile.TemporaryDirectory() as folder:
        run = _train(folder, clock, network="card-net", opponents="self", steps=steps, seed=1)
        rate = agents.match(run.player(), "ppo", games=40_000, seed=SEED).fool_rate
    print(
        f"card-net against ppo after {run.steps:,} samples of self-play "
        f"({run.steps / clock.samples_a_second:.0f} s of CPU time): {rate:.1%}, target 50.5%"
        + " MISSED"
        * (rate.value > 0.505),
        flush=True,
    )


def _readme(arguments: argparse.Namespace) -> None:
    """Its first example as it stands. The tests run it with a small budget."""
    text = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    names: dict[str, Any] = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        started = time.process_time()
        exec(text.partition("```python")[2].partition("```")[0], names)
        seconds = time.process_time() - started
        rate = agents.match(names["mine"], "greedy", games=4000, seed=SEED).fool_rate
    print(f"The README's example takes {seconds:.0f} s of CPU time. Against greedy: {rate:.1%}")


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
    parts: dict[str, Callable[[argparse.Namespace], None]] = {
        **{name: partial(_fool_rates, matches) for name, matches in _MATCHES.items()},
        "master-speed": _masters_speed,
        "master-exploit": _masters_exploitability,
        "hidden-cards": _hidden_cards,
        "blunders": _blunders,
        "puzzles": _puzzles,
        "training": _training,
        "training-speed": _training_speed,
        "card-net-self-play": _card_net_self_play,
        "readme": _readme,
        "ninth-card": _ninth_card,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--rules", nargs="+", choices=_RULES, help="columns of the table")
    parser.add_argument(
        "--networks", nargs="+", choices=_TRAINING_STEPS, default=list(_TRAINING_STEPS)
    )
    parser.add_argument("--deals", type=int, default=1000, help="for master-exploit")
    parser.add_argument("--workers", type=int, default=1, help="for all but training")
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments)


if __name__ == "__main__":
    main()
