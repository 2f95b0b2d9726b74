"""A head that predicts the cards in the other hands, as an auxiliary loss of `agents.train`."""

import argparse
from typing import Any

import torch
from torch import Tensor, nn

import agents
from agents.training import CardNet
from fool_env import Rules, observation_slices

HAND = observation_slices()["hand"]


class Guessing(CardNet):
    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self.guess = nn.Linear(self.width, 52)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        # The loss is called after a forward pass on its samples, so it can use this summary.
        cards, self.summary = self.encode(observations)
        return self.decide(cards, self.summary, masks)


def other_hands(samples: Any, players: int) -> Tensor:
    """A state begins with seat 0's observation, and ends with the hands of the other seats."""
    later_seats = samples.states[:, -52 * (players - 1) :].unflatten(1, (-1, 52))
    return samples.states[:, HAND] + later_seats.sum(dim=1) - samples.observations[:, HAND]


class GuessingLoss:
    def __init__(self, weight: float) -> None:
        self.weight = weight
        self.errors: list[Tensor] = []

    def __call__(self, network: Guessing, samples: Any, ppo_loss: Tensor) -> Tensor:
        truth = other_hands(samples, network.rules.players)
        by_card = nn.functional.binary_cross_entropy_with_logits(
            network.guess(network.summary), truth, reduction="none"
        )
        error = (samples.weights * by_card.mean(dim=1)).mean()
        self.errors.append(error.detach())
        return ppo_loss + self.weight * error

    def log(self, training: Any) -> None:
        """The callback: after each update, the mean error goes to TensorBoard."""
        self.last_error = torch.stack(self.errors).mean().item()
        self.errors.clear()
        training.log("hidden_cards/error", self.last_error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000, help="samples of training")
    parser.add_argument("--weight", type=float, default=0.5, help="of the head's error")
    parser.add_argument("--games", type=int, default=4000, help="in the arena")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    loss = GuessingLoss(args.weight)
    run: Any = agents.train(
        network=Guessing,
        loss=loss,
        callback=loss.log,
        steps=args.steps,
        seed=args.seed,
        evaluations=1,
        evaluation_games=args.games,
    )
    print(f"Cross-entropy for each hidden card: {loss.last_error:.3f}")
    figures = agents.match(run.player(), "random", games=args.games, seed=args.seed + 10**9)
    print(f"Fool rate against random: {figures.fool_rate:.1%}")


if __name__ == "__main__":
    main()
