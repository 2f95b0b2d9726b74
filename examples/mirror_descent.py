"""Magnetic mirror descent (MMD) as a `loss` of `agents.train`, beside PPO, in the 16-card game.

MMD adds two KL divergences to the policy gradient. One pulls the policy towards a magnet, here the
uniform policy. The other holds it near the policy that played the samples. The 16-card game is
solved, so each network's exploitability is exact.
"""

import argparse
from functools import partial
from typing import Any

from torch import Tensor, nn

import agents
from fool_env import Rules

RULES = Rules(deck=16)


def magnetic(
    network: nn.Module, samples: Any, ppo_loss: Tensor, magnet: float, proximal: float
) -> Tensor:
    log_probs = samples.logits.log_softmax(dim=1)
    log_uniform = -samples.masks.sum(dim=1, keepdim=True).log()
    to_magnet = (log_probs.exp() * (log_probs - log_uniform)).sum(dim=1)

    # KL(new, old), estimated from the actions that the old policy drew.
    log_ratio = log_probs.gather(1, samples.actions[:, None])[:, 0] - samples.old_log_probs
    to_old = log_ratio.exp() * (log_ratio - 1) + 1
    return ppo_loss + (samples.weights * (magnet * to_magnet + proximal * to_old)).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000, help="samples for each method")
    parser.add_argument("--magnet", type=float, default=0.05, help="the weight of the magnet")
    parser.add_argument("--proximal", type=float, default=0.05, help="that of the old policy")
    parser.add_argument("--deals", type=int, default=200, help="for the exploitability")
    parser.add_argument("--games", type=int, default=4000, help="in the arena")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    loss = partial(magnetic, magnet=args.magnet, proximal=args.proximal)
    # The magnet takes the place of the entropy bonus.
    methods: dict[str, Any] = {"PPO": {}, "MMD": {"loss": loss, "entropy": 0.0}}
    for name, method in methods.items():
        run: Any = agents.train(
            RULES,
            opponents="self",
            steps=args.steps,
            seed=args.seed,
            evaluations=1,
            evaluation_games=args.games,
            **method,
        )
        found = agents.exploit(run.player(), RULES, deals=args.deals, exact=True, seed=10**9)
        print(f"{name}: the fool in {found.fool_rate:.1%} against its exact best response")
    figures = agents.match(run.player(), "random", RULES, games=args.games, seed=args.seed + 10**9)
    print(f"Fool rate against random: {figures.fool_rate:.1%}")


if __name__ == "__main__":
    main()
