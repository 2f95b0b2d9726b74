"""TorchRL's PPO on the vector environment, against a fixed opponent."""

import argparse
import sys
from typing import Any

import gymnasium
import torch
from gymnasium.vector import AutoresetMode, VectorWrapper
from numpy.typing import NDArray
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch import Tensor, nn
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import agents
from fool_env import PASS, Rules, observation_size

ROLLOUT_STEPS = 32
EPOCHS = 2
MINIBATCH = 1024
LEARNING_RATE = 2e-3


class WithoutInfo(VectorWrapper):
    """TorchRL cannot read a dict in `info["final_obs"]`. Nothing is lost: no game is truncated."""

    autoreset_mode = AutoresetMode.SAME_STEP

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        return self.env.reset(seed=seed, options=options)[0], {}

    def step(self, actions: Any) -> Any:
        return *self.env.step(actions)[:4], {}


class Network(nn.Sequential):
    def __init__(self, rules: Rules, outputs: int, width: int = 64) -> None:
        inputs = observation_size(rules)
        super().__init__(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))

    def forward(self, observations: Tensor) -> Tensor:
        return super().forward(observations.float().sqrt())  # Shrinks the counts, keeps the bits.


class Policy(nn.Module):
    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.logits = Network(rules, PASS + 1)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        return self.logits(observations), masks.bool()

    @torch.no_grad()
    def play(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[Any]:
        logits, legal = self(torch.tensor(observations), torch.tensor(masks))
        return logits.masked_fill(~legal, -torch.inf).argmax(1).numpy()


def learn(loss: ClipPPOLoss, optimiser: torch.optim.Optimizer, samples: TensorDict) -> None:
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(samples)).split(MINIBATCH):
            terms = loss(samples[rows])
            optimiser.zero_grad()
            (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
            optimiser.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=50, help="rollouts to learn from")
    parser.add_argument("--envs", type=int, default=256, help="games that step together")
    parser.add_argument("--opponent", default="greedy", help="in training")
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--games", type=int, default=4000, help="in the arena")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    rules = Rules(players=args.players)
    games = gymnasium.make_vec(
        "fool_env:RoundFool-v1",
        args.envs,
        players=args.players,
        opponents=args.opponent,
        skip_forced=True,
        mask_in_observation=True,
        autoreset_mode=AutoresetMode.SAME_STEP,  # TorchRL refuses Gymnasium's default.
    )
    # TorchRL first tries a step that ignores the mask, so the games must not be `strict`.
    env = GymWrapper(WithoutInfo(games), categorical_action_encoding=True)
    env.set_seed(args.seed)

    policy = Policy(rules)
    actor = ProbabilisticActor(
        TensorDictModule(policy, ["observation", "action_mask"], ["logits", "mask"]),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(Network(rules, 1), in_keys=["observation"])
    add_advantages = GAE(gamma=1.0, lmbda=0.9, value_network=critic, average_gae=True)
    loss = ClipPPOLoss(actor, critic, entropy_coeff=0.01)
    optimiser = torch.optim.Adam(loss.parameters(), LEARNING_RATE)

    steps = args.envs * ROLLOUT_STEPS
    collector = Collector(env, actor, frames_per_batch=steps, auto_register_policy_transforms=True)
    for update, rollout in zip(range(args.updates), collector, strict=False):
        with torch.no_grad():
            add_advantages(rollout)
        learn(loss, optimiser, rollout.exclude("next").reshape(-1))
        print(f"update {update + 1} of {args.updates}", file=sys.stderr)
    collector.shutdown()

    player = agents.from_function(policy.play, batched=True)
    unseen_seed = args.seed + 10**9
    figures = agents.match(player, "random", rules, games=args.games, seed=unseen_seed)
    print(f"Fool rate against random: {figures.fool_rate:.1%}")


if __name__ == "__main__":
    main()
