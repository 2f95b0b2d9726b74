"""Fit the network that orders the solver's moves, and write it into the package.

Positions come from games and from inside their proofs. The solver labels each with its winner,
discounted by how long the proof took. Each run uses the ordering that the last one wrote.
"""

import argparse
import json
from collections.abc import Iterator

import numpy as np
import torch

import agents
from agents.solver import proof
from agents.solver.ordering import (
    INPUTS,
    ORDERING_FILE,
    UNITS,
    describe,
    lead_score,
    ordering_weights,
)
from agents.solver.prover import Budget, Prover
from agents.solver.transpositions import canonical
from agents.tactics import MAX_LEADS, list_leads
from fool_env import Game, Rules
from fool_env.cards import card_names
from fool_env.compiled import state_of
from fool_env.engine.bitboards import LONGEST_LEAD, held_ranks

_NODES = 40_000
_LOG_NODES_OF_A_TOSS_UP = 16
_UNSOLVED_DISCOUNT, _UNSOLVED_MOST = 0.75, 0.3
_FEWEST_CARDS = 12


def _best_guess(attacker: int, defender: int, top: int) -> float:
    leads = np.empty(MAX_LEADS, np.int64)
    n = list_leads(attacker, attacker, min(LONGEST_LEAD, defender.bit_count()), leads)
    weights = ordering_weights()
    return max(lead_score(attacker, defender, lead, top, weights) for lead in leads[:n].tolist())


def _examples(attacker: int, defender: int, depth: int = 2) -> Iterator[list[float]]:
    """A position's inputs and label. A hard one adds the positions at which its proof stopped."""
    attacker, defender = canonical(attacker, defender)
    inputs, top = np.empty(INPUTS, np.float32), held_ranks(attacker | defender).bit_length() - 1
    describe(attacker, defender, top, inputs)
    hands = card_names(attacker, 0), card_names(defender, 0)
    prover = Prover(Budget(nodes=_NODES))
    found = prover.settle(state_of(Game.from_position(Rules(deck=52), hands, "S", 0))[None])
    if not np.isnan(value := found.values.item()):
        yield [*inputs, value * (1 - np.log1p(found.nodes.item()) / _LOG_NODES_OF_A_TOSS_UP)]
        return
    guess = _UNSOLVED_DISCOUNT * np.tanh(_best_guess(attacker, defender, top))
    yield [*inputs, np.clip(guess, -_UNSOLVED_MOST, _UNSOLVED_MOST)]
    for frame in prover.frames[1 : prover.task[proof.DEPTH] + 1].tolist() if depth else ():
        if not frame[proof.PENDING]:
            yield from _examples(frame[proof.ATTACKER], frame[proof.DEFENDER], depth - 1)


def _from_games(seeds: range) -> Iterator[list[float]]:
    rng = np.random.default_rng(seeds.start)
    players = [agents.make(name, seed=0) for name in ("greedy", "heuristic", "heuristic", "random")]
    for seed in seeds:
        game, player = Game(Rules(), seed), players[seed % 2]
        while (seat := game.current_player) is not None:
            if game.phase == "lead" and not game.lead:
                if sum(game.hand_sizes) < _FEWEST_CARDS:
                    break
                yield from _examples(game._hands()[seat], game._hands()[1 - seat])
                player = players[rng.integers(len(players))]
            game.step(player.act(game.view(seat)))


def _fit(rows: torch.Tensor, steps: int) -> list[float]:
    inputs, labels = rows[:, :-1], rows[:, -1]
    mean, spread = inputs.mean(0), inputs.std(0)
    inputs = (inputs - mean) / spread
    first, last = torch.nn.Linear(INPUTS, UNITS), torch.nn.Linear(UNITS, 1)
    optimiser = torch.optim.AdamW([*first.parameters(), *last.parameters()], 0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        batch = torch.randint(len(inputs), (512,))
        loss = (last(first(inputs[batch]).relu()).squeeze(1).tanh() - labels[batch]).square().mean()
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
    parser.add_argument("--games", type=int, default=2500)
    parser.add_argument("--steps", type=int, default=10_000, help="of the optimiser")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    rows = np.array(list(_from_games(range(arguments.games))), np.float32)
    ORDERING_FILE.write_text(json.dumps(_fit(torch.from_numpy(rows), arguments.steps)) + "\n")


if __name__ == "__main__":
    main()
