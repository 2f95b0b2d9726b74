"""These seeds give these deals, observations and rewards.

A change needs a new version, whose file `python -m tests.envs.test_playthroughs` prints.
"""

import zlib

import gymnasium
import numpy as np

import fool_env
from tests.engine.support import ROOT, SOME_RULES, referee_of
from tests.envs.support import ID, pick


def checksum(*arrays):
    return f"{zlib.crc32(b''.join(np.asarray(array, np.int8).tobytes() for array in arrays)):08x}"


def deal_of(game):
    deal = referee_of(game)
    ring = " ".join(deal.in_order(deal.ring))
    return f"dealer {game.dealer}, ring {ring}, centre {deal.centre}, stock {' '.join(deal.stock)}"


def aec_game(rules, seed):
    env = fool_env.env(**vars(rules))
    env.reset(seed=seed)
    game = env.unwrapped.game
    yield from (f"# env: {rules}, seed {seed}", deal_of(game))
    for turn, agent in enumerate(env.agent_iter()):
        seen, reward, ended, *_ = env.last()
        everyone = [array for other in env.possible_agents for array in env.observe(other).values()]
        action = None if ended else pick(seen["action_mask"], turn)
        name = game.ending if ended else game.action_name(action)
        yield f"{agent} sees {checksum(*everyone)}, gets {reward:.4g}, {name}"
        env.step(action)


def gymnasium_games(seed, **options):
    env = gymnasium.make(ID, **options)
    yield f"# RoundFool-v1: {options}, seed {seed}"
    for number in range(2):
        (observation, info), ended = env.reset(seed=None if number else seed), False
        game = env.unwrapped.game
        yield f"seat {info['seat']}, {deal_of(game)}"
        while not ended:
            seen, done = checksum(observation, info["action_mask"]), len(game.history)
            observation, reward, ended, _, info = env.step(pick(info["action_mask"], done))
            moves = " ".join(map(game.action_name, game.history[done:]))
            yield f"sees {seen}, {moves}, gets {reward:.4g}"


def batch_games(seed):
    batch = fool_env.Batch(size=3, seed=seed)
    out = batch.reset()
    yield f"# Batch: seed {seed}"
    yield from (deal_of(batch.game(index)) for index in range(3))
    for _ in range(80):
        yield f"{out.player.tolist()} see {checksum(*out[:2])}, get {out.returns.tolist()}"
        out = batch.step(batch.random_actions())


def playthroughs():
    for seed, rules in enumerate([SOME_RULES[0], SOME_RULES[3], SOME_RULES[4]]):
        yield from aec_game(rules, seed)
    yield from gymnasium_games(0)
    yield from gymnasium_games(1, opponents=["random", "greedy"], players=3, stock="refill")
    yield from gymnasium_games(2**70, memory=False, skip_forced=True, deck=52)
    yield from batch_games(0)


def test_seeded_games_are_as_they_were():
    assert list(playthroughs()) == (ROOT / "tests/data/playthroughs.txt").read_text().splitlines()


if __name__ == "__main__":
    print(*playthroughs(), sep="\n")
