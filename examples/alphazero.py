"""Tree search in many games at once, with chance, and a network that learns from it.

As in AlphaZero, the network guides the search, and then learns the search's choices and the games'
returns. Each simulation starts from a redealt copy of the game, so it cannot see a hidden card.
"""

import argparse
import sys
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import agents
from fool_env import PASS, Batch, BatchStep, Rules, View, observation_size

Array = NDArray[Any]
Evaluate = Callable[[BatchStep], tuple[Array, Array]]  # Gives priors, and values by seat.

ACTIONS = PASS + 1
EXPLORATION = 1.0
NOISE_SHARE = 0.25
REMEMBERED_ROUNDS = 4
MINIBATCH = 512
LEARNING_RATE = 2e-3


class Network(nn.Module):
    """Its values are for every seat, clockwise from the one to move."""

    def __init__(self, rules: Rules, width: int = 128) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(observation_size(rules), width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.policy, self.value = nn.Linear(width, ACTIONS), nn.Linear(width, rules.players)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(observations.float().sqrt())  # Shrinks the counts, and keeps the bits.
        return self.policy(hidden).masked_fill(~masks, -1e9), self.value(hidden).tanh()

    @torch.no_grad()
    def evaluate(self, out: BatchStep) -> tuple[Array, Array]:
        logits, values = self(torch.from_numpy(out.observation), torch.from_numpy(out.action_mask))
        return logits.softmax(1).numpy(), rotated(values.numpy(), -out.player)

    @torch.no_grad()
    def play(self, observations: Array, masks: Array) -> Array:
        logits, _ = self(torch.tensor(observations), torch.tensor(masks))
        return logits.argmax(1).numpy()


def rotated(values: Array, first: Array) -> Array:
    """Each row of values, starting from its seat `first`."""
    seats = values.shape[1]
    return np.take_along_axis(values, (first[:, None] + np.arange(seats)) % seats, axis=1)


class Forest:
    """A tree for each game of a batch, in shared arrays. Node `i` is the root of game `i`.

    An action has a child for each thing that the next player may then see. So chance needs no nodes
    of its own: each outcome is met as often as it is dealt, and the action's value is their mean.
    """

    def __init__(self, batch: Batch, evaluate: Evaluate, simulations: int) -> None:
        self.batch, self.evaluate = batch, evaluate
        self.roots = np.arange(batch.size)
        self.children: dict[tuple[int, int, int, bytes], int] = {}
        nodes = batch.size * (simulations + 1)
        self.priors, self.visits, self.totals = np.zeros((3, nodes, ACTIONS), np.float32)
        self.values = np.zeros(nodes, np.float32)  # Like `totals`, for the node's player.
        self.expand(self.roots, batch.observe())

    def expand(self, nodes: Array, out: BatchStep) -> Array:
        self.priors[nodes], values = self.evaluate(out)
        self.values[nodes] = values[np.arange(len(nodes)), out.player]
        return values

    def choose(self, nodes: Array, masks: Array) -> Array:
        """By PUCT. An action's mean starts from the node's own value."""
        visits = self.visits[nodes]
        means = (self.values[nodes, None] + self.totals[nodes]) / (1 + visits)
        bonus = self.priors[nodes] * np.sqrt(1 + visits.sum(1, keepdims=True)) / (1 + visits)
        return np.where(masks, means + EXPLORATION * bonus, -np.inf).argmax(1)

    def follow(self, nodes: Array, actions: Array, out: BatchStep) -> tuple[Array, Array]:
        """The nodes that these steps led to, and which of them are new."""
        children, first_new = self.children, len(self.roots) + len(self.children)
        seen = map(bytes, out.observation)
        keys = zip(nodes.tolist(), actions.tolist(), out.player.tolist(), seen, strict=True)
        found = np.array(
            [children.setdefault(key, len(self.roots) + len(children)) for key in keys]
        )
        return found, found >= first_new

    def simulate(self) -> None:
        """Walk down every tree to a new node or the game's end, and back its value up."""
        copies = self.batch.select(self.roots, autoreset=False)
        copies.redeal()
        out, games, nodes = copies.observe(), self.roots, self.roots
        columns: list[Any] = [np.empty_like(column) for column in out]
        leaves, leaf_nodes = BatchStep(*columns), np.empty_like(nodes)
        path = []
        while True:
            actions = self.choose(nodes, out.action_mask)
            path.append((games, nodes, actions, out.player))
            out = copies.step(actions)
            nodes, is_new = self.follow(nodes, actions, out)
            leaf_nodes[games] = nodes
            for column, reached in zip(columns, out, strict=True):
                column[games] = reached
            walking = ~(is_new | out.done)
            if not walking.any():
                break
            copies, games, nodes = copies.select(walking), games[walking], nodes[walking]
            out = copies.observe()

        values = np.where(leaves.done[:, None], leaves.returns, self.expand(leaf_nodes, leaves))
        for games, nodes, actions, movers in path:
            self.visits[nodes, actions] += 1
            self.totals[nodes, actions] += values[games, movers]


def search(
    batch: Batch, evaluate: Evaluate, simulations: int, noise: np.random.Generator | None = None
) -> Array:
    """For each game, the share of the simulations that went to each action."""
    forest = Forest(batch, evaluate, simulations)
    if noise is not None:
        dirichlet = noise.exponential(batch.observe().action_mask)
        dirichlet /= dirichlet.sum(1, keepdims=True)
        forest.priors[forest.roots] += NOISE_SHARE * (dirichlet - forest.priors[forest.roots])
    for _ in range(simulations):
        forest.simulate()
    return forest.visits[forest.roots] / simulations


def self_play(
    network: Network, batch: Batch, simulations: int, rng: np.random.Generator
) -> list[Array]:
    """Play one deal of each game to its end. Gives observations, masks, shares and returns."""
    out, games = batch.reset(), np.arange(batch.size)
    returns, moves = np.zeros_like(out.returns), []
    while True:
        shares = search(batch, network.evaluate, simulations, rng)
        moves.append((games, out.player, out.observation, out.action_mask, shares))
        out = batch.step(torch.multinomial(torch.from_numpy(shares), 1)[:, 0].numpy())
        returns[games] = out.returns
        if out.done.all():
            break
        batch, games = batch.select(~out.done), games[~out.done]
        out = batch.observe()
    games, movers, *columns = map(np.concatenate, zip(*moves, strict=True))
    return [*columns, rotated(returns[games], movers)]


def learn(network: Network, optimiser: torch.optim.Optimizer, rounds: deque[list[Array]]) -> None:
    columns = (torch.from_numpy(np.concatenate(parts)) for parts in zip(*rounds, strict=True))
    observations, masks, shares, returns = columns
    for rows in torch.randperm(len(returns)).split(MINIBATCH):
        logits, values = network(observations[rows], masks[rows])
        policy_loss = nn.functional.cross_entropy(logits, shares[rows])
        loss = policy_loss + nn.functional.mse_loss(values, returns[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


class Searcher:
    """The search as a player. It has only a view, from which it imagines a game."""

    def __init__(self, network: Network, simulations: int) -> None:
        self.network, self.simulations = network, simulations
        self.reseed(0)

    def reseed(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def act(self, view: View) -> int:
        if len(view.legal_actions()) == 1:
            return view.legal_actions()[0]
        seed = int(self.rng.integers(2**63))
        batch = Batch.from_games([view.sample(self.rng)], seed, skip_forced=True)
        return int(search(batch, self.network.evaluate, self.simulations).argmax())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8, help="of self-play, then learning")
    parser.add_argument("--envs", type=int, default=512, help="games in a round")
    parser.add_argument("--simulations", type=int, default=16, help="for each move")
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--games", type=int, default=4000, help="in the arena, without search")
    parser.add_argument("--search-games", type=int, default=100, help="in the arena, with search")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    rules, rng = Rules(players=args.players), np.random.default_rng(args.seed)
    network = Network(rules)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    batch = Batch(rules, args.envs, args.seed, skip_forced=True, autoreset=False)
    rounds: deque[list[Array]] = deque(maxlen=REMEMBERED_ROUNDS)
    for number in range(args.rounds):
        rounds.append(self_play(network, batch, args.simulations, rng))
        learn(network, optimiser, rounds)
        print(f"round {number + 1} of {args.rounds}", file=sys.stderr)

    unseen_seed = args.seed + 10**9
    searcher = Searcher(network, args.simulations)
    figures = agents.match(searcher, "random", rules, games=args.search_games, seed=unseen_seed)
    print(f"Fool rate against random, with search: {figures.fool_rate:.1%}")
    player = agents.from_function(network.play, batched=True)
    figures = agents.match(player, "random", rules, games=args.games, seed=unseen_seed)
    print(f"Fool rate against random: {figures.fool_rate:.1%}")


if __name__ == "__main__":
    main()
