"""`from_function` gives a function what the environments give."""

from copy import deepcopy

import numpy as np
import pytest

import agents
from fool_env import Game, InputError


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(("options", "dtype"), [({}, np.float32), ({"dtype": "int8"}, np.int8)])
def test_observations_are_floats_unless_bytes_are_asked_for(options, dtype, batched):
    seen = []

    def choose(observations, masks):
        seen.append(observations)
        return masks.argmax(axis=-1)

    player, game = agents.from_function(choose, batched=batched, **options), Game(seed=0)
    player.act(view := game.view(game.current_player))
    np.testing.assert_array_equal(seen[0].ravel(), view.observation())
    agents.match(player, "greedy", games=2)
    assert {observations.dtype for observations in seen} == {np.dtype(dtype)}


def test_another_dtype_is_refused():
    with pytest.raises(InputError, match="dtype must be"):
        agents.from_function(max, dtype="float64")


def test_only_a_function_of_one_game_may_keep_notes():
    class Noting:
        def __init__(self):
            self.notes = []

        def __call__(self, observations, masks):
            self.notes.append(observations)
            return masks.argmax(axis=-1)

    function, game = Noting(), Game(seed=0)
    view = game.view(game.current_player)
    deepcopy(agents.from_function(function)).act(view)
    assert not function.notes
    deepcopy(agents.from_function(function, batched=True)).act(view)
    assert function.notes
