"""Small settings and a small network."""

from pathlib import Path

import torch

import agents
from agents.network.model import load_model
from fool_env import Game, Rules, observation_size

DATA = Path(__file__).parents[1] / "data"
SMALL = Rules(deck=16)  # It has no puzzle score, which takes most of a tiny run's time.
TINY = {"num_envs": 16, "rollout_steps": 8, "evaluations": 2, "evaluation_games": 10}

SOURCE = """
import torch
from fool_env import observation_size

open("loaded", "w").close()

class Net(torch.nn.Module):
    def __init__(self, rules, width=4):
        super().__init__()
        self.body = torch.nn.Linear(observation_size(rules), width)
        self.head = torch.nn.Linear(width, 54)

    def forward(self, observations, masks):
        out = self.head(self.body(observations).tanh())
        return out[:, :53], out[:, 53]
"""


class Net(torch.nn.Module):
    def __init__(self, rules, width=8):
        super().__init__()
        self.body = torch.nn.Sequential(
            torch.nn.Linear(observation_size(rules), width),
            torch.nn.BatchNorm1d(width),
            torch.nn.Tanh(),
        )
        self.head = torch.nn.Linear(width, 54)

    def forward(self, observations, masks):
        out = self.head(self.body(observations))
        return out[:, :53].masked_fill(~masks, -torch.inf), out[:, 53]


def train(**options):
    return agents.train(**TINY | {"steps": 256, "progress": False} | options)


def weights(run):
    return load_model(run.folder).tensors


def contents(folder):
    files = [path for path in Path(folder).rglob("[!.]*") if path.is_file()]
    return {path: path.read_bytes() for path in files}


def views(seed, rules=None):
    game, player = Game(rules, seed), agents.make("greedy")
    while (seat := game.current_player) is not None:
        yield game.view(seat)
        game.step(player.act(game.view(seat)))
