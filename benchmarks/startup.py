"""How long a new process takes to get going, with and without compiled kernels in the cache."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fool_env.cards import ACTION_NAMES

_HERE = Path(__file__).parents[1]
_WARM_RUNS = 3
_IMPORTS = "import numba, pettingzoo"
_A_GAME = """
import fool_env
env = fool_env.env()
env.reset(seed=0)
for agent in env.agent_iter():
    seen, _, over, _, _ = env.last()
    env.step(None if over else seen["action_mask"].argmax())
"""
_EVERY_ENVIRONMENT = f"""{_A_GAME}
import gymnasium
batch = fool_env.Batch()
batch.reset()
batch.step(batch.random_actions())
gymnasium.make("RoundFool-v1").reset(seed=0)
gymnasium.make_vec("RoundFool-v1", 2).reset(seed=0)
"""
_FOOL = "import sys; from agents.cli import main; sys.exit(main())"
_RECORD = str(_HERE / "tests" / "data" / "record_deal_v1.txt")
_FIRST_USES = {
    "a game through PettingZoo": (_A_GAME,),
    "every environment": (_EVERY_ENVIRONMENT,),
    "fool play": (_FOOL, "play", "--seed", "1"),
    "fool arena": (_FOOL, "arena", "heuristic", "greedy", "random", "--deals", "10"),
    "fool analyse": (_FOOL, "analyse", _RECORD, "--seconds", "0.001"),
}
_EVERY_MOVE = "\n".join([*ACTION_NAMES[0], "take"] * 20)  # `fool play` skips the illegal ones.


def _seconds_to_run(*arguments: str, checkout: Path = _HERE, **variables: str) -> float:
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", *arguments],
        input=_EVERY_MOVE.encode(),
        stdout=subprocess.DEVNULL,
        cwd=checkout,
        env=os.environ | variables,
        check=True,
    )
    return time.perf_counter() - started


def _cold_and_warm(arguments: tuple[str, ...], checkouts: list[Path]) -> list[tuple[float, float]]:
    """For each checkout, the seconds of a first run, and the median of later ones in turns."""
    with tempfile.TemporaryDirectory() as empty:

        def one_turn() -> list[float]:
            return [
                _seconds_to_run(*arguments, checkout=checkout, NUMBA_CACHE_DIR=f"{empty}/{index}")
                for index, checkout in enumerate(checkouts)
            ]

        cold, *later = (one_turn() for _ in range(1 + _WARM_RUNS))
    return list(zip(cold, map(statistics.median, zip(*later, strict=True)), strict=True))


def report(beside: Path | None) -> None:
    _seconds_to_run(_A_GAME)
    runs = [(_seconds_to_run(_A_GAME), _seconds_to_run(_IMPORTS)) for _ in range(7)]
    ours, theirs = map(statistics.median, zip(*runs, strict=True))
    print("Start-up")
    print(f"  Import and play a game: {ours:.2f} s, {ours / theirs:.2f}x `{_IMPORTS}`")
    print("  With nothing cached, and then with the kernels cached:")
    for name, arguments in _FIRST_USES.items():
        (cold, warm), *others = _cold_and_warm(arguments, [_HERE, beside] if beside else [_HERE])
        line = f"    {name}: {cold:.1f} s ({cold - warm:.1f} s compiling), then {warm:.2f} s"
        for other_cold, other_warm in others:
            line += (
                f"; {cold / other_cold:.2f}x and {warm / other_warm:.2f}x {beside}, "
                f"which takes {other_cold:.1f} s and {other_warm:.2f} s"
            )
        print(line, flush=True)
