"""Tianshou's PPO on the Gymnasium environment, against a fixed opponent."""

import argparse
import sys
from typing import Any

import gymnasium
import numpy as np
import torch
from numpy.typing import NDArray
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OnPolicyTrainerParams
from torch import Tensor, nn

import agents
from fool_env import PASS, Rules, observation_size

ROLLOUT_STEPS = 64


class Network(nn.Module):
    def __init__(self, rules: Rules, outputs: int, width: int = 64) -> None:
        super().__init__()
        inputs = observation_size(rules)
        self.layers = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))

    def forward(self, seen: Any) -> Tensor:
        observations = torch.tensor(seen["observation"], dtype=torch.float32)
        return self.layers(observations.sqrt())  # Shrinks the counts, and keeps the bits.


class Actor(nn.Module):
    """Tianshou's PPO knows no masks, so the actor applies them."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.logits = Network(rules, PASS + 1)

    def forward(self, seen: Any, state: None = None, info: Any = None) -> tuple[Tensor, None]:
        illegal = torch.tensor(seen["action_mask"] == 0)
        return self.logits(seen).masked_fill(illegal, -torch.inf), state

    @torch.no_grad()
    def play(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[Any]:
        logits, _ = self({"observation": observations, "action_mask": masks})
        return logits.argmax(1).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=25, help="rollouts to learn from")
    parser.add_argument("--envs", type=int, default=64, help="games that step together")
    parser.add_argument("--opponent", default="greedy", help="in training")
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--games", type=int, default=4000, help="in the arena")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    np.random.seed(args.seed)  # Tianshou shuffles with NumPy's global generator.
    rules = Rules(players=args.players)

    def make_env() -> gymnasium.Env:
        return gymnasium.make(
            "fool_env:RoundFool-v1",
            players=args.players,
            opponents=args.opponent,
            skip_forced=True,
            strict=True,
            mask_in_observation=True,
        )

    envs = DummyVectorEnv([make_env] * args.envs)
    envs.seed(args.seed)
    actor = Actor(rules)
    algorithm = PPO(
        policy=DiscreteActorPolicy(actor=actor, action_space=envs.action_space[0]),
        critic=Network(rules, 1),
        optim=AdamOptimizerFactory(lr=2e-3),
        gamma=1.0,
        gae_lambda=0.9,
        max_batchsize=4096,
    )
    steps = args.envs * ROLLOUT_STEPS
    training = OnPolicyTrainerParams(
        training_collector=Collector(algorithm, envs, VectorReplayBuffer(steps, args.envs)),
        max_epochs=args.updates,
        epoch_num_steps=steps,
        collection_step_num_env_steps=steps,
        update_step_num_repetitions=2,
        batch_size=512,
        training_fn=lambda epoch, _: print(f"update {epoch} of {args.updates}", file=sys.stderr),
        verbose=False,
        show_progress=False,
    )
    algorithm.run_training(training)

    player = agents.from_function(actor.play, batched=True)
    unseen_seed = args.seed + 10**9
    figures = agents.match(player, "random", rules, games=args.games, seed=unseen_seed)
    print(f"Fool rate against random: {figures.fool_rate:.1%}")


if __name__ == "__main__":
    main()
