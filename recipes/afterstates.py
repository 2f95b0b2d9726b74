"""Train the network of `master` again: `python -m recipes.afterstates`.

It learns by self-play and temporal differences, as backgammon programs do (Tesauro, 1995).
A run goes on from its checkpoint in runs/shipped/, so delete that to start over.
"""

import argparse
import itertools
import json
import time
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from agents.network.afterstates import Position
from agents.network.dense import aligned
from agents.network.value_network import (
    AT_HEAD,
    AT_NARROW,
    FILE,
    RESOLUTION,
    STAGE_SIZE,
    STAGES,
    WIDE,
)
from agents.training.trainer import processor_name
from fool_env.arrays import Floats, Ints
from fool_env.engine.state import MAX_PLAYERS, STATE_SIZE, State
from fool_env.rules import Rules, blank_state, every_rule_set
from recipes.gradient import add_gradient
from recipes.self_play import play_games

ROUNDS = 3600

_CHECKPOINT = Path("runs/shipped/master.pt")
_SEED = 2**32  # Far from any seed that a person evaluates on.
_PARTS, _POSITIONS_A_PART = 4, 4096  # Threads share the parts of a round.
_MINIBATCH, _PASSES = 256, 2
_LEARNING_RATE, _ROWS_LEARNING_RATE = 0.0015, 0.00075
_ROUNDS_OF_WARMING = 8
_AVERAGING = 0.2  # The games are played by a running average of the weights, which is less noisy.
_MOST_CERTAIN = 0.995  # Targets stop short of certainty, so that log-odds stay finite.
_ROUNDS_BETWEEN_CHECKPOINTS = 50

# The share of the games, by rules. The rest are spread over all rule sets.
_FAVOURITES = {
    Rules(): 0.33,
    Rules(stock="refill"): 0.13,
    Rules(players=3): 0.09,
    Rules(players=4): 0.07,
    Rules(players=4, goal="first_out"): 0.08,
}
_DECKS = {36: 0.4, 52: 0.3, 24: 0.12, 20: 0.08, 16: 0.1}
# To the network, 50 is as far off as 100. It ends a circle of bouts sooner.
_FAR_OFF = 50
_STALEMATES = {_FAR_OFF: 0.7, 1: 0.03, 2: 0.08, 3: 0.04, 4: 0.04, 6: 0.04, 8: 0.04, 12: 0.03}


def _tables() -> tuple[State, NDArray[np.float64]]:
    """A blank state for each rule set, and its share of the games."""
    tables = {replace(rules, stalemate_after=_FAR_OFF): x for rules, x in _FAVOURITES.items()}
    variants = every_rule_set()
    share = (1 - sum(tables.values())) * len(_DECKS) / len(variants)
    for variant, bouts in itertools.product(variants, _STALEMATES):
        rules = replace(variant, stalemate_after=bouts)
        tables[rules] = tables.get(rules, 0) + share * _DECKS[rules.deck] * _STALEMATES[bouts]
    return np.array([blank_state(rules) for rules in tables]), np.array(list(tables.values()))


def first_weights() -> Floats:
    """The rows start at zero, so that those of impossible inputs take no room in the file."""
    rng = np.random.default_rng(_SEED)
    weights = aligned([np.zeros(STAGES * STAGE_SIZE, np.float32)]).reshape(STAGES, -1)
    weights[:, :WIDE] = rng.uniform(0, 0.2, (STAGES, WIDE))
    weights[:, AT_NARROW:AT_HEAD] = rng.normal(0, 0.12, (STAGES, AT_HEAD - AT_NARROW))
    weights[:, AT_HEAD:] = rng.normal(0, 0.25, (STAGES, STAGE_SIZE - AT_HEAD))
    return weights


class _Stage:
    """Learns the weights of one stage, in place."""

    def __init__(self, weights: Floats) -> None:
        self._weights, self._gradient = weights, aligned([np.zeros_like(weights)])
        groups = []
        for part in (slice(AT_NARROW), slice(AT_NARROW, None)):
            tensor = torch.from_numpy(weights[part])
            tensor.grad = torch.from_numpy(self._gradient[part])
            groups.append({"params": [tensor]})
        self.optimizer = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)

    def learn(self, positions: Position, targets: Floats, order: Ints, pace: float) -> None:
        rows, others = self.optimizer.param_groups
        rows["lr"], others["lr"] = pace * _ROWS_LEARNING_RATE, pace * _LEARNING_RATE
        for chosen in np.array_split(order, max(1, len(order) // _MINIBATCH)):
            self._gradient[:] = 0
            add_gradient(positions, targets, chosen, self._weights, self._gradient)
            self.optimizer.step()


class _Run:
    def __init__(self) -> None:
        self.weights, self.average = first_weights(), first_weights()
        self.stages = [_Stage(weights) for weights in self.weights]
        self.rounds, self.positions, self.seconds = 0, 0, 0.0
        self._tables, self._shares = _tables()

    def _play(self, part: int) -> tuple[Position, Floats, Ints]:
        rng, size = np.random.default_rng([_SEED, self.rounds, part]), _POSITIONS_A_PART
        tables = self._tables[rng.choice(len(self._tables), size, p=self._shares)]
        positions, stages = np.empty((size, STATE_SIZE), np.int64), np.empty(size, np.int64)
        targets, chance = (
            np.zeros((size, MAX_PLAYERS), np.float32),
            rng.integers(2**64, size=1, dtype=np.uint64),
        )
        n = play_games(tables, self.average.ravel(), chance, positions, targets, stages)
        return positions[:n], 0.5 + _MOST_CERTAIN * (targets[:n].clip(0, 1) - 0.5), stages[:n]

    def play_and_learn(self, pace: float, threads: Executor) -> None:
        """One round. `pace` scales the learning rates."""
        started, rng = time.process_time(), np.random.default_rng([_SEED, self.rounds, _PARTS])
        parts = threads.map(self._play, range(_PARTS))
        positions, targets, stages = map(np.concatenate, zip(*parts, strict=True))
        lessons = []
        for number in np.unique(stages):
            ours = np.flatnonzero(stages == number)
            order = np.concatenate([rng.permutation(ours) for _ in range(_PASSES)])
            lessons.append(
                threads.submit(self.stages[number].learn, positions, targets, order, pace)
            )
        for lesson in lessons:
            lesson.result()
        torch.from_numpy(self.average).lerp_(torch.from_numpy(self.weights), _AVERAGING)
        self.rounds, self.positions = self.rounds + 1, self.positions + len(positions)
        self.seconds += time.process_time() - started

    def save(self, checkpoint: Path) -> None:
        arrays = [torch.from_numpy(array) for array in (self.weights, self.average)]
        optimizers = [stage.optimizer.state_dict() for stage in self.stages]
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        draft = checkpoint.with_suffix(".draft")
        torch.save((self.rounds, self.positions, self.seconds, arrays, optimizers), draft)
        draft.replace(checkpoint)

    def load(self, checkpoint: Path) -> None:
        self.rounds, self.positions, self.seconds, arrays, optimizers = torch.load(checkpoint)
        self.weights[:], self.average[:] = (tensor.numpy() for tensor in arrays)
        for stage, state in zip(self.stages, optimizers, strict=True):
            stage.optimizer.load_state_dict(state)

    def write(self, file: Path) -> None:
        card = {
            "command": "python -m recipes.afterstates",
            "seed": _SEED,
            "rounds": self.rounds,
            "positions": self.positions,
            "cpu_seconds": round(self.seconds),
            "hardware": processor_name(),
            "package_version": version("round-fool"),
        }
        np.savez_compressed(file, weights=np.round(self.average / RESOLUTION).astype(np.int16))
        file.with_suffix(".json").write_text(json.dumps(card, indent=2) + "\n")


def _pace(done: int, rounds: int) -> float:
    """It rises, stays level, and falls to zero through the second half."""
    return min((done + 1) / _ROUNDS_OF_WARMING, 1, 2 * (1 - done / rounds))


def train(
    rounds: int = ROUNDS, checkpoint: Path = _CHECKPOINT, file: Path = FILE, threads: int = 2
) -> None:
    """Neither a stop nor the number of threads changes the weights that it writes to `file`."""
    run = _Run()
    if checkpoint.exists():
        run.load(checkpoint)
    with ThreadPoolExecutor(threads) as pool:
        for done in tqdm(range(run.rounds, rounds), initial=run.rounds, total=rounds, disable=None):
            run.play_and_learn(_pace(done, rounds), pool)
            if run.rounds % _ROUNDS_BETWEEN_CHECKPOINTS == 0 or run.rounds == rounds:
                run.save(checkpoint)
    run.write(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    torch.set_num_threads(1)
    train(threads=parser.parse_args().threads)


if __name__ == "__main__":
    main()
