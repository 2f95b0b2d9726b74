"""The trial before training refuses a module that would not play as it was trained."""

from functools import cache, partial

import numpy as np
import pytest
import torch
from torch import nn

from agents.network.blueprint import Blueprint
from agents.training.checks import try_module
from agents.training.networks import new_network
from fool_env import InputError, Rules
from tests.players.modules import Recurrent, Small
from tests.training.support import train, views

CPU = torch.device("cpu")


def with_middle(middle, **parts):
    """A class whose `middle` is this function, and whose attributes are made by these."""

    class Net(Small):
        def __init__(self, rules):
            super().__init__(rules)
            for name, make in parts.items():
                setattr(self, name, make())

    Net.middle = middle
    return Net


class Closure(Small):
    def __init__(self, rules):
        super().__init__(rules)
        self.inner = nn.Linear(16, 16)
        self.middle = lambda x: x + self.inner(x).relu()


class Softmax(Small):
    def __init__(self, rules, masked=False):
        super().__init__(rules)
        self.masked = masked

    def forward(self, observations, masks):
        logits, values = super().forward(observations, masks)
        return logits.masked_fill(~masks & self.masked, -1e9).softmax(dim=1), values


class MixesBehindZeros(Small):
    def __init__(self, rules):
        super().__init__(rules)
        nn.init.zeros_(self.last.weight)

    def middle(self, x):
        return x - x.mean(0)


class MixesItsState(Recurrent):
    def forward(self, observations, masks, state):
        return super().forward(observations, masks, tuple(part.flip(0) for part in state))


class LayersFirst(Recurrent):
    def initial_state(self, games):
        return torch.zeros(1, games, 16)


class DropsItsState(Recurrent):
    def forward(self, observations, masks, state):
        return super().forward(observations, masks, state)[:2]


def counting(self, x):
    self.calls += 1
    return x * self.calls


LAYER = partial(nn.Linear, 16, 16)
UNSAVED = with_middle(lambda s, x: x * s.a, a=lambda: torch.randn(16))
FAULTS = {
    "a list": (with_middle(lambda s, x: s.a[0](x), a=lambda: [LAYER()]), "not among its param"),
    "a closure": (Closure(Rules()), "not among its parameters"),
    "a tensor": (UNSAVED, "not saved"),
    "a tensor of a built module": (UNSAVED(Rules()), "not saved"),
    "an array": (
        with_middle(lambda s, x: x * s.a, a=np.random.default_rng().normal),
        "not saved",
    ),
    "an lstm": (with_middle(lambda s, x: s.a(x)[0], a=lambda: nn.LSTM(16, 16)), "alone than"),
    "behind zeros": (MixesBehindZeros, "alone than in a batch"),
    "a mixed state": (MixesItsState, "alone than in a batch"),
    "dropout": (with_middle(lambda s, x: nn.functional.dropout(x)), "asked again"),
    "a counter": (with_middle(counting, calls=int), "asked again"),
    "a softmax": (Softmax, "probabilities"),
    "a masked softmax": (partial(Softmax, masked=True), "probabilities"),
    "layers first": (LayersFirst, r"a row for each game.*\[1, 37, 16\]"),
    "no next state": (DropsItsState, "and then its state"),
}
SOUND = {
    "dropout": with_middle(lambda s, x: s.a(x), a=nn.Dropout),
    "batch norm": with_middle(lambda s, x: s.a(x), a=lambda: nn.BatchNorm1d(16)),
    "a lazy layer": with_middle(lambda s, x: s.a(x), a=lambda: nn.LazyLinear(16)),
    "an auxiliary head": with_middle(lambda s, x: x, a=LAYER),
    "a closure in a class": Closure,
    "recurrent": Recurrent,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_module_is_refused_with_its_cause(fault):
    network, cause = FAULTS[fault]
    with pytest.raises(InputError, match=cause):
        try_module(Blueprint(network), Rules(), CPU)


@pytest.mark.parametrize("kind", SOUND)
def test_a_sound_module_passes_and_the_random_numbers_stay(kind):
    before = torch.get_rng_state()
    try_module(Blueprint(SOUND[kind]), Rules(), CPU)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_module_without_memory_is_tried_on_the_short_observation():
    try_module(Blueprint(Recurrent, memory=False), Rules(players=3), CPU)
    with pytest.raises(InputError, match="with the memory slices"):
        try_module(Blueprint(partial(Small, memory=True), memory=False), Rules(), CPU)


@pytest.mark.parametrize("make", [Closure, cache(Small)])
def test_a_snapshot_does_not_follow_the_learner(make):
    blueprint, view = Blueprint(make), next(views(0))
    network = new_network(blueprint.architecture, Rules(), blueprint)
    snapshot = network.player()
    before = snapshot.probabilities(view), snapshot.value(view)
    for parameter in network.parameters():
        parameter.detach().mul_(0.5)
    np.testing.assert_equal((snapshot.probabilities(view), snapshot.value(view)), before)
    assert network.player().value(view) != before[1]


def test_state_that_changes_in_training_and_is_not_saved_is_refused_on_saving():
    class Annealed(Small):
        scale = 1.0

        def middle(self, x):
            if len(x) == 64:  # Only a minibatch is so large.
                self.scale = 2.0
            return x * self.scale

    with pytest.raises(InputError, match="not saved"):
        train(network=Annealed, minibatch=64, sample_share=1.0)
