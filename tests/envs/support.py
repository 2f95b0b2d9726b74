"""Players and comparisons that the environments' tests share."""

import copy
import pickle
import random

import numpy as np
import pettingzoo
import pytest

ID = "fool_env:RoundFool-v1"
COPIES = [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))]
needs_registry = pytest.mark.skipif(
    not hasattr(pettingzoo, "make"), reason="PettingZoo has a registry since 1.27"
)


class Dice:
    """A random player in Python, which answers with names."""

    def reseed(self, seed):
        self.chance = random.Random(seed)

    def act(self, view):
        return view.action_name(self.chance.choice(view.legal_actions()))


class Picky:
    """Chooses by its whole observation, and in the same way alone or in a batch."""

    def __init__(self, memory):
        self.memory = memory

    def act(self, view):
        observation = view.observation(self.memory is not False)
        return self.act_batch([observation], [view.action_mask()])[0]

    def act_batch(self, observations, masks):
        return [pick(mask, int(row.sum())) for row, mask in zip(observations, masks, strict=True)]


def pick(mask, turn=0):
    """A legal action that depends only on the arguments, or 0 if there is none."""
    legal = np.flatnonzero(mask)
    return int(legal[turn * 7 % len(legal)]) if len(legal) else 0


def illegal(mask):
    return int(np.argmin(mask))


def frozen(value):
    """Nested results as plain values that compare with ==, types and shapes included."""
    if isinstance(value, dict):
        return {key: frozen(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.dtype.name, value.shape, value.tobytes()
    if isinstance(value, list | tuple | np.ndarray):
        return [frozen(item) for item in value]
    return value


def layers(env):
    """An environment and all that it wraps."""
    return [env, *layers(env.env)] if env is not env.unwrapped else [env]
