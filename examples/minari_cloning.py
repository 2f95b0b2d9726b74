"""Store `ppo`'s play as a Minari dataset in a local folder, and clone its behaviour from that."""

import argparse
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import gymnasium
import minari
import numpy as np
import torch
from minari.data_collector import EpisodeBuffer
from numpy.typing import NDArray
from torch import Tensor, nn

import agents
from fool_env import PASS, Player, Rules, observation_size

MINIBATCH = 256
LEARNING_RATE = 2e-3


class Network(nn.Module):
    def __init__(self, rules: Rules, width: int = 256) -> None:
        super().__init__()
        inputs = observation_size(rules)
        self.layers = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, PASS + 1))

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        logits = self.layers(observations.float().sqrt())  # Shrinks the counts, keeps the bits.
        return logits.masked_fill(masks == 0, -torch.inf)

    @torch.no_grad()
    def play(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[Any]:
        return self(torch.tensor(observations), torch.tensor(masks)).argmax(1).numpy()


def play_episode(env: Any, expert: Player, seed: int) -> EpisodeBuffer:
    """Minari keeps the seed, so the episode can be played again in the recovered environment."""
    seen, info = env.reset(seed=seed)
    observations, steps, is_over = [seen], [], False
    while not is_over:
        view = env.unwrapped.game.view(info["seat"])
        action = PASS if view.is_over else expert.act(view)  # It may end before our first move.
        seen, reward, terminated, truncated, info = env.step(action)
        observations.append(seen)
        steps.append((action, reward, terminated, truncated))
        is_over = terminated or truncated
    actions, rewards, terminations, truncations = map(list, zip(*steps, strict=True))
    return EpisodeBuffer(
        seed=seed,
        observations={key: np.stack([one[key] for one in observations]) for key in seen},
        actions=actions,
        rewards=rewards,
        terminations=terminations,
        truncations=truncations,
    )


def record(name: str, rules: Rules, episodes: int, seed: int) -> None:
    env = gymnasium.make(
        "fool_env:RoundFool-v1",
        players=rules.players,
        opponents=["random", "greedy", "ppo"],
        skip_forced=True,
        mask_in_observation=True,
        dtype="int8",
    )
    expert, seeds = agents.make("ppo"), np.random.default_rng(seed).integers(2**62, size=episodes)
    played = [play_episode(env, expert, int(episode_seed)) for episode_seed in seeds]
    with warnings.catch_warnings():
        # A dataset that is to be published should name these.
        warnings.filterwarnings("ignore", "`(author|author_email|code_permalink)` is set to None")
        minari.create_dataset_from_buffers(
            name, played, env, env, algorithm_name="ppo", description="ppo, against a mixed field"
        )


def clone(dataset: minari.MinariDataset, network: Network, epochs: int) -> None:
    # An episode has one more observation than actions: the last, after the game's end.
    episodes = [
        (one.observations["observation"][:-1], one.observations["action_mask"][:-1], one.actions)
        for one in dataset.iterate_episodes()
    ]
    columns = (torch.from_numpy(np.concatenate(parts)) for parts in zip(*episodes, strict=True))
    observations, masks, actions = columns
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    for epoch in range(epochs):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - epoch / epochs)
        for rows in torch.randperm(len(actions)).split(MINIBATCH):
            logits = network(observations[rows], masks[rows])
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits, actions[rows]).backward()
            optimiser.step()
        print(f"epoch {epoch + 1} of {epochs}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=3000, help="in the dataset")
    parser.add_argument("--epochs", type=int, default=8, help="of cloning")
    parser.add_argument("--folder", type=Path, default=Path("runs/minari"), help="for datasets")
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--games", type=int, default=4000, help="in the arena")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    rules = Rules(players=args.players)
    os.environ["MINARI_DATASETS_PATH"] = str(args.folder.resolve())
    name = f"round-fool/ppo-players{args.players}-episodes{args.episodes}-seed{args.seed}-v0"
    if name not in minari.list_local_datasets():
        record(name, rules, args.episodes, args.seed)
    dataset = minari.load_dataset(name, download=False)
    print(f"{args.folder / name} has {dataset.total_steps:,} steps")

    network = Network(rules)
    clone(dataset, network, args.epochs)

    player = agents.from_function(network.play, batched=True)
    unseen_seed = args.seed + 10**9
    figures = agents.match(player, "random", rules, games=args.games, seed=unseen_seed)
    print(f"Fool rate against random: {figures.fool_rate:.1%}")


if __name__ == "__main__":
    main()
