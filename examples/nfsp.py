"""OpenSpiel's Neural Fictitious Self-Play, with an agent for each seat.

Each agent learns a best response to the others by DQN, and the average of its own best responses
by imitation. That average policy is the result, and it is what plays in the arena.
"""

import argparse
import sys

import torch
from open_spiel.python import rl_environment
from open_spiel.python.pytorch.nfsp import NFSP

import agents
from fool_env import Rules
from fool_env.spiel import SpielPlayer, load_game


def make_agent(env: rl_environment.Environment, seat: int, episodes: int, seed: int) -> NFSP:
    return NFSP(
        player_id=seat,
        state_representation_size=env.observation_spec()["info_state"][0],
        num_actions=env.action_spec()["num_actions"],
        hidden_layers_sizes=[64],
        anticipatory_param=0.5,  # The share of games for the best response; 0.1 suits long runs.
        reservoir_buffer_capacity=100_000,
        replay_buffer_capacity=30_000,
        min_buffer_size_to_learn=500,
        batch_size=128,
        learn_every=16,
        optimizer_str="adam",
        rl_learning_rate=1e-3,
        sl_learning_rate=3e-3,
        update_target_network_every=250,
        epsilon_start=0.1,
        epsilon_end=0.0,
        epsilon_decay_duration=2 * episodes,
        seed=seed + seat,
    )


def play_episode(env: rl_environment.Environment, learners: list[NFSP]) -> None:
    step = env.reset()
    while not step.last():
        seat = step.current_player()
        legal = step.observations["legal_actions"][seat]
        # A forced move has nothing to teach.
        action = legal[0] if len(legal) == 1 else learners[seat].step(step).action
        step = env.step([action])
    for learner in learners:
        learner.step(step)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=3000, help="of training")
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--deck", type=int, default=16, help="36 makes games far longer")
    parser.add_argument("--games", type=int, default=1000, help="in the arena")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Adam's averages for unused inputs would slow the CPU down.
    rules = Rules(players=args.players, deck=args.deck)
    game = load_game(rules)
    env = rl_environment.Environment(game)
    env.seed(args.seed)
    learners = [make_agent(env, seat, args.episodes, args.seed) for seat in range(rules.players)]
    for episode in range(1, args.episodes + 1):
        play_episode(env, learners)
        if episode % 500 == 0:
            print(f"episode {episode:,} of {args.episodes:,}", file=sys.stderr)

    player = SpielPlayer(learners, game)
    figures = agents.match(player, "random", rules, games=args.games, seed=args.seed + 10**9)
    print(f"Fool rate against random: {figures.fool_rate:.1%}")


if __name__ == "__main__":
    main()
