"""Measure Round Fool beside its peers. Run it on an idle machine, with `make bench`."""

import argparse
import random
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

if not __package__:  # Also runs as `python benchmarks/speed.py`.
    sys.path[0] = str(Path(__file__).parents[1])

import fool_env
from benchmarks import beside, peers, scaling, search_tools, startup, workloads
from benchmarks.instructions import instruction_set, limit_to_avx2
from benchmarks.timing import Burst, median_rates, one_core
from fool_env import Rules
from fool_env.errors import require_extra

_DEFAULT, _LARGEST = Rules(), Rules(players=6, deck=52, stock="refill")
_OURS: dict[str, Callable[[Rules], Burst]] = {
    "fool_env.env()": lambda rules: workloads.turn_by_turn(fool_env.env(**vars(rules))),
    "Batch": workloads.batch,
    "Batch, reuse_buffers": partial(workloads.batch, reuse_buffers=True),
    "Batch's output alone": workloads.output_alone,
    "compiled playouts": workloads.playouts,
    "train.py": workloads.training,
}
# Ours, the peer, its workload, and the ratio that we promise.
_COMPARISONS = (
    ("fool_env.env()", "PettingZoo texas_holdem", peers.texas_holdem, 15),
    ("fool_env.env()", "RLCard uno", peers.uno, 2),
    ("Batch", "OpenSpiel crazy_eights", peers.crazy_eights, 25),
    ("Batch", "Pgx leduc_holdem", peers.leduc_holdem, 10),
    ("compiled playouts", "OpenSpiel C++ playouts", peers.crazy_eights_playouts, 5),
    ("train.py", "MaskablePPO's defaults", peers.default_ppo, 20),
)
_PACKAGES = ("numba", "pettingzoo", "rlcard", "open-spiel", "pgx", "jax", "sb3-contrib", "torch")


def _draw_chart(path: Path, rates: dict[str, float]) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    names = list(dict.fromkeys(name for row in _COMPARISONS for name in row[:2]))
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    colours = ["#1b7f5c" if name in _OURS else "#a9b1b8" for name in names]
    bars = axes.barh(names, [rates[name] for name in names], color=colours, log=True)
    axes.bar_label(bars, fmt=EngFormatter(places=1), padding=3)
    axes.set(xlabel="steps or samples a second on one core (log scale)")
    axes.set_title("Round Fool (green), each above its peers", loc="left")
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def _compare(seconds: float, chart: Path | None) -> None:
    require_extra("peers", "the comparison", "rlcard", "pyspiel", "pgx", "matplotlib")
    print(", ".join(f"{package} {version(package)}" for package in _PACKAGES))
    random.seed(0)
    with one_core():
        bursts = {name: build(_DEFAULT) for name, build in _OURS.items()}
        bursts |= {f"{name}, largest": build(_LARGEST) for name, build in _OURS.items()}
        bursts |= {name: build() for _, name, build, _ in _COMPARISONS}
        rates = median_rates(bursts, seconds)
    print(f"\n{'steps/s on one core':<24}{'default rules':>15}{'6, 52, refill':>15}")
    for name in _OURS:
        print(f"{name:<24}{rates[name]:>15,.0f}{rates[f'{name}, largest']:>15,.0f}")
    print(f"\n{'ours':<19}{'beside':<25}{'its steps/s':>12}{'ratio':>8}{'target':>8}")
    for ours, peer, _, target in _COMPARISONS:
        ratio = rates[ours] / rates[peer]
        verdict = "" if ratio >= target else "  MISSED"
        print(f"{ours:<19}{peer:<25}{rates[peer]:>12,.0f}{ratio:>7.1f}x{target:>7}x{verdict}")
    if chart:
        _draw_chart(chart, rates)


def _learner(seconds: float) -> None:
    from benchmarks.learner import report

    report(seconds)


def main() -> None:
    names = ("peers", "threads", "growth", "search", "beside", "startup", "learner")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names)
    parser.add_argument("--seconds", type=float, default=0.3, help="the length of a window")
    parser.add_argument("--chart", type=Path, help="draw the comparison into this file")
    parser.add_argument("--avx2", action="store_true", help="use no AVX-512, nor let the peers")
    parser.add_argument("--beside", type=Path, help="compare speed and start-up with this checkout")
    arguments = parser.parse_args()
    other = arguments.beside
    if other and not (other / "fool_env").is_dir():
        parser.error(f"{other} is not a checkout of Round Fool")
    chosen = arguments.only or (("beside", "startup") if other else set(names) - {"beside"})
    if "beside" in chosen and not other:
        parser.error("name the other checkout with --beside FOLDER")
    if arguments.avx2:
        limit_to_avx2()
    print(f"Kernels use {instruction_set()}")
    parts: tuple[Callable[[float], None], ...] = (
        partial(_compare, chart=arguments.chart),
        scaling.threads,
        scaling.growth,
        search_tools.report,
        partial(beside.report, other),
        lambda _: startup.report(other),
        _learner,
    )
    for name, part in zip(names, parts, strict=True):
        if name in chosen:
            part(arguments.seconds)
            print(flush=True)


if __name__ == "__main__":
    main()
