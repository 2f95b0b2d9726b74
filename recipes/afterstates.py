"""Train the value networks of `master` again: `python -m recipes.afterstates [bouts] [ring]`.

Both learn by self-play and temporal differences, as backgammon programs do (Tesauro, 1995). The
ring's values rest on the bouts', so a new bout network needs a new ring network.
Runs go on from their checkpoints in runs/shipped/, so delete that folder to start over.
"""

import argparse
import json
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor, nn
from tqdm import tqdm

from agents.network.dense import aligned
from agents.network.value_networks import (
    BOUT_ROWS,
    FOLDER,
    MOST_USED,
    NARROW,
    RING_ROWS,
    WIDE,
    flat_weights,
)
from agents.training.trainer import processor_name
from fool_env import Batch, Rules
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import ALL_CARDS, CARDS, pack_of
from fool_env.engine.state import ATTACKER, DEFENDER, HANDS, IN_RING, LEADING, PHASE
from fool_env.envs.batch import states_of
from recipes.self_play import LONGEST_GAME, UNUSED, play_bouts, play_ring

_RUNS = Path("runs/shipped")
_SEED = 2**32  # Far from any seed that a person evaluates on.
_POSITIONS_A_ROUND, _MINIBATCH, _PASSES = 4096, 1024, 2
_LEARNING_RATE = 0.005
_MOST_CERTAIN = 0.995  # Targets stop short of certainty, so that log-odds stay finite.
_ROUNDS_BETWEEN_CHECKPOINTS = 200
_MOST_STARTS = 1_000_000
_RING_PLAYERS = (
    (36, "ppo", 0.68),
    (36, "heuristic", 0.15),
    (36, "random", 0.15),
    (52, "ppo", 0.02),
)
_DECKS = {36: 0.85, 24: 0.05, 20: 0.05, 16: 0.05}


class ValueNetwork(nn.Module):
    """The PyTorch version of `forward` in `agents/network/value_networks.py`."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.rows = nn.EmbeddingBag(rows, WIDE, mode="sum")
        nn.init.normal_(self.rows.weight, std=0.02)
        self.bias = nn.Parameter(torch.zeros(WIDE))
        self.narrow, self.head = nn.Linear(WIDE, NARROW), nn.Linear(NARROW, 1)

    def forward(self, rows: Tensor) -> Tensor:
        used = rows.numpy() != UNUSED
        sizes = torch.from_numpy(used.sum(1))
        wide = self.rows(torch.from_numpy(rows.numpy()[used]), sizes.cumsum(0) - sizes) + self.bias
        return self.head(self.narrow(wide.relu()).relu()).squeeze(1)

    def tensors(self) -> dict[str, Floats]:
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}


def _first_bouts(deck: int, player: str, games: int) -> Ints:
    """The attacker's and the defender's hand, after this player's rings."""
    batch, found = Batch(Rules(deck=deck), games, _SEED, autoreset=False), []
    batch.reset()
    in_ring = np.ones(games, bool)
    while in_ring.any():
        batch.step(batch.actions_of(player))
        states = states_of(batch)
        firsts = states[in_ring & (states[:, PHASE] == LEADING)]
        found.append(np.take_along_axis(firsts, HANDS + firsts[:, [ATTACKER, DEFENDER]], 1))
        in_ring &= states[:, PHASE] == IN_RING
    return np.concatenate(found)


def _bout_starts(games: int, rng: np.random.Generator) -> Ints:
    """Mostly from good play. Some lose half their cards, as in the endgames of more players."""
    starts = np.concatenate(
        [_first_bouts(deck, name, int(games * share) + 1) for deck, name, share in _RING_PLAYERS]
    )
    thinned = starts[::5] & rng.integers(ALL_CARDS, size=starts[::5].shape)
    return np.concatenate([starts, thinned[thinned.all(axis=1)]])


def _ring_starts(games: int, rng: np.random.Generator) -> Ints:
    found = []
    for deck, share in _DECKS.items():
        cards = np.array([1 << card for card in range(CARDS) if (pack_of(deck) >> card) & 1])
        centres = rng.choice(cards[: deck // 4], int(games * share) + 1)
        centre_first = rng.random((len(centres), deck)) - (cards == centres[:, None])
        rings = cards[centre_first.argsort(axis=1)[:, :9]].sum(axis=1)
        found.append(np.stack([rings, centres, pack_of(deck) & ~rings], axis=1))
    return np.concatenate(found)


class Recipe(NamedTuple):
    rows: int
    positions: int
    starts: Callable[[int, np.random.Generator], Ints]
    play: Callable[..., int]
    rests_on: tuple[str, ...] = ()


RECIPES = {
    "bouts": Recipe(BOUT_ROWS, 14_000_000, _bout_starts, play_bouts),
    "ring": Recipe(RING_ROWS, 20_000_000, _ring_starts, play_ring, ("bouts",)),
}


def _play_round(
    recipe: Recipe, starts: Ints, weights: Floats, number: int
) -> tuple[Tensor, Tensor]:
    """The rows of each position, and its chance to win."""
    rng, room = np.random.default_rng([_SEED, number]), _POSITIONS_A_ROUND + LONGEST_GAME
    rows, targets, n = np.empty((room, MOST_USED), np.int64), np.empty(room, np.float32), 0
    chance = rng.integers(2**64, size=1, dtype=np.uint64)
    for start in starts[rng.integers(len(starts), size=_POSITIONS_A_ROUND)]:
        n += recipe.play(start, weights, chance, rows[n:], targets[n:])
        if n >= _POSITIONS_A_ROUND:
            break
    chances = (1 + _MOST_CERTAIN * targets[:n].clip(-1, 1)) / 2
    return torch.from_numpy(rows[:n]), torch.from_numpy(chances)


def _learn(
    network: nn.Module, optimizer: torch.optim.Optimizer, rows: Tensor, chances: Tensor
) -> None:
    for _ in range(_PASSES):
        for part in torch.randperm(len(rows)).tensor_split(len(rows) // _MINIBATCH):
            log_odds = network(rows[part])
            loss = nn.functional.binary_cross_entropy_with_logits(log_odds, chances[part])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()


def _write(name: str, network: ValueNetwork, into: Path, positions: int, seconds: float) -> None:
    halved = {key: tensor.astype(np.float16) for key, tensor in network.tensors().items()}
    card = {
        "command": f"python -m recipes.afterstates {name}",
        "seed": _SEED,
        "positions": positions,
        "seconds": round(seconds),
        "hardware": f"{processor_name()}, 1 thread",
        "package_version": version("round-fool"),
    }
    into.mkdir(parents=True, exist_ok=True)
    save_file(halved, into / f"{name}.safetensors")
    (into / f"{name}.json").write_text(json.dumps(card, indent=2) + "\n")


def train(name: str, runs: Path = _RUNS, into: Path = FOLDER, positions: int | None = None) -> None:
    """Train one network with its checkpoint in `runs`, and write it `into` a folder."""
    recipe, checkpoint = RECIPES[name], runs / f"{name}.pt"
    rounds = (positions or recipe.positions) // _POSITIONS_A_ROUND
    beneath = [flat_weights(load_file(into / f"{other}.safetensors")) for other in recipe.rests_on]
    games = min(_MOST_STARTS, rounds * _POSITIONS_A_ROUND // 16)
    starts = recipe.starts(games, np.random.default_rng(_SEED))
    torch.manual_seed(_SEED)
    network = ValueNetwork(recipe.rows)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    first, seconds = 0, 0.0
    if checkpoint.exists():
        first, seconds, *stored = torch.load(checkpoint)
        network.load_state_dict(stored[0])
        optimizer.load_state_dict(stored[1])
        torch.set_rng_state(stored[2])
    runs.mkdir(parents=True, exist_ok=True)
    for done in tqdm(range(first, rounds), name, disable=None):
        started = time.process_time()
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * (1 - done / rounds)
        weights = aligned([*beneath, flat_weights(network.tensors())])
        _learn(network, optimizer, *_play_round(recipe, starts, weights, done))
        seconds += time.process_time() - started
        if (done + 1) % _ROUNDS_BETWEEN_CHECKPOINTS == 0 or done + 1 == rounds:
            draft = checkpoint.with_suffix(".draft")
            stored = [network.state_dict(), optimizer.state_dict(), torch.get_rng_state()]
            torch.save((done + 1, seconds, *stored), draft)
            draft.replace(checkpoint)
    _write(name, network, into, rounds * _POSITIONS_A_ROUND, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=" or ".join(RECIPES))
    names = parser.parse_args().names or list(RECIPES)
    if unknown := set(names) - RECIPES.keys():
        parser.error(f"there is no network {', '.join(unknown)}")
    torch.set_num_threads(1)
    for name in names:
        train(name)


if __name__ == "__main__":
    main()
