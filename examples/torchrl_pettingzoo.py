"""TorchRL's PPO by self-play on the parallel PettingZoo environment, with a centralised critic.

All seats share one policy. The critic sees `env.state()`, which has every hand, and values every
seat. A seat that waits can only pass, so its steps carry its value along and teach no policy.
"""

import argparse
import sys
from typing import Any

import torch
from numpy.typing import NDArray
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch import Tensor, nn
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import agents
import fool_env

ROLLOUT_STEPS = 1000
EPOCHS = 4
MINIBATCH = 500
POLICY_LEARNING_RATE = 2e-2
CRITIC_LEARNING_RATE = 1e-3
SEATS = "player"  # TorchRL groups player_0, player_1, ... under this key.


class Policy(nn.Module):
    """A logit for each action in each phase. The wrapper's steps are too slow to teach more."""

    def __init__(self, rules: fool_env.Rules) -> None:
        super().__init__()
        self.phase = fool_env.observation_slices(rules)["phase"]
        self.table = nn.Parameter(torch.zeros(3, fool_env.PASS + 1))

    def forward(self, observations: Tensor) -> Tensor:
        return observations[..., self.phase].float() @ self.table

    @torch.no_grad()
    def play(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[Any]:
        logits = self(torch.tensor(observations))
        return logits.masked_fill(~torch.tensor(masks), -torch.inf).argmax(1).numpy()


class Critic(nn.Module):
    def __init__(self, inputs: int, players: int) -> None:
        super().__init__()
        self.layer = nn.Linear(inputs, players)

    def forward(self, states: Tensor) -> Tensor:
        return self.layer(states.sqrt()).tanh().unsqueeze(-1)


def learn(loss: ClipPPOLoss, optimiser: torch.optim.Optimizer, samples: TensorDict) -> None:
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(samples)).split(MINIBATCH):
            terms = loss(samples[rows])
            optimiser.zero_grad()
            (terms["loss_objective"] + terms["loss_critic"]).backward()
            optimiser.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=15, help="rollouts to learn from")
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--games", type=int, default=1500, help="in the arena")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    table = fool_env.parallel_env(players=args.players, dtype="float32")
    env = PettingZooWrapper(table, return_state=True, seed=args.seed)

    policy = Policy(table.rules)
    actor = ProbabilisticActor(
        TensorDictModule(policy, [(SEATS, "observation", "observation")], [(SEATS, "logits")]),
        in_keys={"logits": (SEATS, "logits"), "mask": (SEATS, "action_mask")},
        out_keys=[(SEATS, "action")],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    values = Critic(table.state_space.shape[0], args.players)
    critic = TensorDictModule(values, ["state"], [(SEATS, "value")])
    keys = {name: (SEATS, name) for name in ("reward", "done", "terminated", "value")}
    add_advantages = GAE(gamma=1.0, lmbda=0.9, value_network=critic, time_dim=0)
    add_advantages.set_keys(**keys)
    loss = ClipPPOLoss(actor, critic, entropy_bonus=False)
    loss.set_keys(**keys, action=(SEATS, "action"), sample_log_prob=(SEATS, "action_log_prob"))
    optimiser = torch.optim.Adam(policy.parameters(), POLICY_LEARNING_RATE)
    optimiser.add_param_group({"params": values.parameters(), "lr": CRITIC_LEARNING_RATE})

    collector = Collector(
        env, actor, frames_per_batch=ROLLOUT_STEPS, auto_register_policy_transforms=True
    )
    for update, rollout in zip(range(args.updates), collector, strict=False):
        with torch.no_grad():
            add_advantages(rollout)
        learn(loss, optimiser, rollout.exclude("next"))
        print(f"update {update + 1} of {args.updates}", file=sys.stderr)
    collector.shutdown()

    player = agents.from_function(policy.play, batched=True)
    unseen_seed = args.seed + 10**9
    figures = agents.match(player, "random", table.rules, games=args.games, seed=unseen_seed)
    print(f"Fool rate against random: {figures.fool_rate:.1%}")


if __name__ == "__main__":
    main()
