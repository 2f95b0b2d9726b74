"""Fit the network that orders the solver's moves, and write it into the package.

The solver labels positions with their winner, discounted by how long the proof took. The games
mix good and random moves, as a proof does.
"""

import argparse
import json

import numpy as np
import torch
from tqdm import trange

import agents
from agents.solver.ordering import INPUTS, UNITS, describe
from agents.solver.prover import ORDERING_FILE, Prover, Question
from agents.solver.table import canonical
from fool_env import Game, Rules
from fool_env.engine.bitboards import held_ranks

_NODES = 30_000
_LOG_NODES_OF_A_TOSS_UP = 16
_FEWEST_CARDS = 8


def _example(game: Game) -> tuple[np.ndarray, float]:
    seat, hands = game.attacker or 0, game._hands()
    attacker, defender = canonical(hands[seat], hands[1 - seat])
    inputs = np.empty(INPUTS, np.float32)
    describe(attacker, defender, held_ranks(attacker | defender).bit_length() - 1, inputs)
    prover, question = Prover(nodes=_NODES), Question(game._state)
    prover.settle([question])
    return inputs, (question.value or 0) * (1 - np.log1p(prover.nodes) / _LOG_NODES_OF_A_TOSS_UP)


def _examples(games: int) -> tuple[torch.Tensor, torch.Tensor]:
    rng, rows = np.random.default_rng(0), []
    players = [agents.make(name, seed=0) for name in ("greedy", "heuristic", "heuristic", "random")]
    for seed in trange(games, mininterval=10):
        game, player = Game(Rules(), seed), players[seed % 2]
        while (seat := game.current_player) is not None:
            if game.phase == "lead" and not game.lead:
                if sum(game.hand_sizes) < _FEWEST_CARDS:
                    break
                rows.append(_example(game))
                player = players[rng.integers(len(players))]
            game.step(player.act(game.view(seat)))
    inputs, labels = zip(*rows, strict=True)
    return torch.tensor(np.array(inputs)), torch.tensor(labels, dtype=torch.float32)


def _fit(inputs: torch.Tensor, labels: torch.Tensor, steps: int = 8000) -> list[float]:
    mean, spread = inputs.mean(0), inputs.std(0)
    inputs = (inputs - mean) / spread
    first, last = torch.nn.Linear(INPUTS, UNITS), torch.nn.Linear(UNITS, 1)
    optimiser = torch.optim.AdamW([*first.parameters(), *last.parameters()], 0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        rows = torch.randint(len(inputs), (512,))
        loss = (last(first(inputs[rows]).relu()).squeeze(1).tanh() - labels[rows]).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    print(f"{len(inputs):,} positions; squared error {loss.item():.3f} of {labels.var():.3f}")
    weight = first.weight / spread
    parts = (first.bias - weight @ mean, weight.T, last.bias, last.weight)
    return [round(value, 5) for part in parts for value in part.flatten().tolist()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=10_000)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    ORDERING_FILE.write_text(json.dumps(_fit(*_examples(parser.parse_args().games))) + "\n")


if __name__ == "__main__":
    main()
