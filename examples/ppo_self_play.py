"""PPO by self-play on `Batch`, in one file. One network plays every seat."""

import argparse
import sys
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.distributions import Categorical

import agents
from fool_env import PASS, Batch, Rules, observation_size

ROLLOUT_STEPS = 64
EPOCHS = 2
MINIBATCH = 1024
LEARNING_RATE = 2e-3
GAE_LAMBDA = 0.9
CLIP = 0.2
VALUE_WEIGHT = 0.5
ENTROPY_WEIGHT = 0.01
MAX_GRADIENT_NORM = 0.5


class Network(nn.Module):
    def __init__(self, rules: Rules, width: int = 128) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(observation_size(rules), width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.actor, self.critic = nn.Linear(width, PASS + 1), nn.Linear(width, 1)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
        hidden = self.body(observations.float().sqrt())  # Shrinks the counts, and keeps the bits.
        logits = self.actor(hidden).masked_fill(~masks, -torch.inf)
        return Categorical(logits=logits, validate_args=False), self.critic(hidden).squeeze(-1)

    @torch.no_grad()
    def play(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[Any]:
        policy, _ = self(torch.tensor(observations), torch.tensor(masks))
        return policy.mode.numpy()


class Rollout(NamedTuple):
    """By step and game. `returns` and `done` are what the step led to."""

    observations: Tensor
    masks: Tensor
    movers: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    returns: Tensor
    done: Tensor


@torch.no_grad()
def collect(network: Network, batch: Batch) -> Rollout:
    steps, out = [], batch.observe()
    for _ in range(ROLLOUT_STEPS):
        seen, masks, movers = map(torch.from_numpy, (out.observation, out.action_mask, out.player))
        policy, values = network(seen, masks)
        actions = policy.sample()
        out = batch.step(actions.numpy())
        returns, done = torch.from_numpy(out.returns), torch.from_numpy(out.done)
        steps.append(
            (seen, masks, movers, actions, policy.log_prob(actions), values, returns, done)
        )
    return Rollout(*map(torch.stack, zip(*steps, strict=True)))


def seat_advantages(values: Tensor, movers: Tensor, returns: Tensor, done: Tensor) -> Tensor:
    """GAE in which a decision is followed by the same seat's next one, or by the seat's return.

    The next step of the game will not do: it may be anyone's, since seats do not alternate. A
    decision whose sequel lies beyond the rollout gets 0, and those before it lean on its value.
    """
    advantages = torch.empty_like(values)
    next_values = torch.full_like(returns[0], torch.nan)  # By game and seat.
    next_advantages = torch.zeros_like(returns[0])
    games = torch.arange(values.shape[1])
    for step in reversed(range(len(values))):
        next_values[done[step]] = returns[step, done[step]]
        next_advantages[done[step]] = 0
        mover = games, movers[step]
        errors = (next_values[mover] - values[step]).nan_to_num(0)
        advantages[step] = errors + GAE_LAMBDA * next_advantages[mover]
        next_values[mover], next_advantages[mover] = values[step], advantages[step]
    return advantages


def learn(network: Network, optimiser: torch.optim.Optimizer, rollout: Rollout) -> None:
    advantages = seat_advantages(rollout.values, rollout.movers, rollout.returns, rollout.done)
    targets = (rollout.values + advantages).flatten()
    advantages = ((advantages - advantages.mean()) / (advantages.std() + 1e-8)).flatten()
    samples = Rollout(*(column.flatten(0, 1) for column in rollout))
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(targets)).split(MINIBATCH):
            policy, values = network(samples.observations[rows], samples.masks[rows])
            ratios = (policy.log_prob(samples.actions[rows]) - samples.log_probs[rows]).exp()
            clipped = ratios.clamp(1 - CLIP, 1 + CLIP)
            gain = torch.min(ratios * advantages[rows], clipped * advantages[rows]).mean()
            value_loss = nn.functional.mse_loss(values, targets[rows])
            loss = VALUE_WEIGHT * value_loss - gain - ENTROPY_WEIGHT * policy.entropy().mean()
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
            optimiser.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=60, help="rollouts to learn from")
    parser.add_argument("--envs", type=int, default=256, help="games that step together")
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--games", type=int, default=4000, help="in the arena")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    rules = Rules(players=args.players)
    network = Network(rules)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    batch = Batch(rules, args.envs, args.seed, skip_forced=True)
    batch.reset()
    for update in range(args.updates):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / args.updates)
        learn(network, optimiser, collect(network, batch))
        print(f"update {update + 1} of {args.updates}", file=sys.stderr)

    player = agents.from_function(network.play, batched=True)
    unseen_seed = args.seed + 10**9
    figures = agents.match(player, "random", rules, games=args.games, seed=unseen_seed)
    print(f"Fool rate against random: {figures.fool_rate:.1%}")


if __name__ == "__main__":
    main()
