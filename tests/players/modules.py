"""Small PyTorch modules."""

import torch
from torch import nn

from fool_env import observation_size


class Small(nn.Module):
    def __init__(self, rules, memory=True, activation="relu"):
        super().__init__()
        self.first, self.last = nn.Linear(observation_size(rules, memory), 16), nn.Linear(16, 54)
        self.activation = activation

    def middle(self, x):
        return x

    def forward(self, observations, masks):
        out = self.last(self.middle(getattr(torch, self.activation)(self.first(observations))))
        return out[:, :53], out[:, 53]


class Recurrent(nn.Module):
    def __init__(self, rules, memory=True):
        super().__init__()
        self.cell, self.last = nn.LSTMCell(observation_size(rules, memory), 16), nn.Linear(16, 54)

    def initial_state(self, games):
        return torch.zeros(games, 16), torch.zeros(games, 16)

    def forward(self, observations, masks, state):
        state = self.cell(observations / 8, state)
        out = 5 * self.last(state[0])
        return out[:, :53], out[:, 53], state
