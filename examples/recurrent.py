"""A recurrent network that must remember the cards itself, trained by `agents.train`.

With `memory=False` an observation shows only what is in sight. This network keeps a few numbers
for each card, and gives them to a `CardNet` in the place of the missing slices of memory. In
training, an auxiliary loss teaches one of those numbers whether the opponent holds the card.
"""

import argparse
from typing import Any

import torch
from torch import Tensor, nn

import agents
from agents.training import CardNet
from fool_env import Rules, card_planes, observation_size

State = tuple[Tensor, Tensor]


class CardMemory(nn.Module):
    """One small cell, shared by all cards, writes notes on each card that has gone out of sight.

    They are kept until the card is seen again, so neither they nor their gradients fade.
    """

    def __init__(self, rules: Rules, width: int = 32) -> None:
        super().__init__()
        self.rules, self.network = rules, CardNet(rules)
        cards, table = card_planes(torch.zeros(1, observation_size(rules, False)), rules, False)
        self.planes, self.notes = cards.shape[-1], rules.players + 1
        self.cell = nn.Sequential(
            nn.Linear(self.planes + table.shape[-1] + 2, width),
            nn.ReLU(),
            nn.Linear(width, self.notes),
        )

    def initial_state(self, games: int) -> State:
        """For each card: where it was at this seat's last move, and the notes on it."""
        return torch.zeros(games, 52, self.planes), torch.zeros(games, 52, self.notes)

    def forward(
        self, observations: Tensor, masks: Tensor, state: State
    ) -> tuple[Tensor, Tensor, State]:
        before, notes = state
        cards, table = card_planes(observations, self.rules, memory=False)
        now = cards.flatten(1, 2)
        is_hidden = ~now.any(dim=2)
        game, card = left = (before.any(dim=2) & is_hidden).nonzero(as_tuple=True)
        face = torch.stack([card < 13, card % 13 / 12], dim=1)  # A trump or not, and the rank.
        written = self.cell(torch.cat([before[left], table.log1p()[game], face], dim=1)).sigmoid()
        notes = (notes * is_hidden[:, :, None]).index_put((game, card), written)
        self.held = notes[:, :, -1]  # It stands where the opponent's known cards would.

        likely = notes * (self.held[:, :, None] > 0.1)
        lowest_trump = observations.new_zeros(len(observations), 13)
        recalled = torch.cat([observations, lowest_trump, likely.mT.flatten(1)], dim=1)
        logits, values = self.network(recalled, masks)
        return logits, values, (now, notes)


def teach_notes(network: CardMemory, samples: Any, ppo_loss: Tensor) -> Tensor:
    """For two players. A state begins with the hand of seat 0, and ends with that of seat 1."""
    opponents = samples.states[:, :52] + samples.states[:, -52:] - samples.observations[:, :52]
    noted = network.held > 0
    if not noted.any():
        return ppo_loss
    return ppo_loss + 0.1 * nn.functional.binary_cross_entropy(
        network.held[noted], opponents[noted]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2_500_000, help="samples of training")
    parser.add_argument("--games", type=int, default=4000, help="in the arena")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    run: Any = agents.train(
        network=CardMemory,
        memory=False,
        loss=teach_notes,
        opponents="self",
        steps=args.steps,
        seed=args.seed,
        evaluations=1,
        evaluation_games=args.games,
    )
    figures = agents.match(run.player(), "random", games=args.games, seed=args.seed + 10**9)
    print(f"Fool rate against random: {figures.fool_rate:.1%}")


if __name__ == "__main__":
    main()
