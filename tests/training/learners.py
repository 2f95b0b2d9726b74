"""Small learners without a run around them, and a recurrent network."""

import torch

from agents.training.checkpoint import RunState
from agents.training.learner import Learner
from agents.training.parts import Objects, Parts
from agents.training.settings import Settings
from fool_env import Rules, observation_size

SMALL = {"num_envs": 64, "rollout_steps": 16, "minibatch": 256}


def new_learner(rules=None, stored=None, steps=0, workers=1, **settings):
    objects = Objects()
    state = RunState(rules or Rules(), Settings(**objects.named(SMALL | settings)))
    parts = Parts(state, objects)
    parts.workers = workers
    return Learner(state.rules, state.settings, parts, stored or {}, steps)


def trained(updates, **settings):
    learner = new_learner(**settings)
    for update in range(updates):
        learner.update(update / updates)
    return learner


class Recurrent(torch.nn.Module):
    """An LSTM, whose state is a tuple, with a first state that is learnt."""

    def __init__(self, rules, memory=True):
        super().__init__()
        self.cell = torch.nn.LSTMCell(observation_size(rules, memory), 8)
        self.first = torch.nn.Parameter(torch.randn(8))
        self.head = torch.nn.Linear(8, 54)

    def initial_state(self, games):
        return torch.zeros(games, 8), self.first.expand(games, -1)

    def forward(self, observations, masks, state):
        state = self.cell(observations / 4, state)
        out = self.head(state[0])
        return out[:, :53], out[:, 53], state
