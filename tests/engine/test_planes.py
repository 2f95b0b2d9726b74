"""`card_planes` lays an observation out by card, and loses nothing."""

import numpy as np
import pytest

from fool_env import Batch, Game, InputError, Rules, card_planes, observation_slices

PLANES = ("hand", "ring", "sweeping", "drawn", "lead", "to_answer", "taken", "answers")
REMEMBERED = ("discards", "own_seen", "others_seen")


@pytest.mark.parametrize("players", [2, 4, 6])
@pytest.mark.parametrize("memory", [True, False])
def test_every_number_is_in_its_documented_place(players, memory):
    rules = Rules(players=players)
    slices = observation_slices(rules, memory)
    length = max(part.stop for part in slices.values())
    numbers = np.arange(3 * length).reshape(3, length)
    by_card = PLANES + (REMEMBERED if memory else ())

    cards, table = card_planes(numbers, rules, memory)

    assert cards.shape == (3, 4, 13, 9 + players if memory else 8)
    expected = np.hstack([numbers[:, slices[name]] for name in by_card]).reshape(3, -1, 52)
    for action in range(52):
        assert np.array_equal(cards[:, action // 13, action % 13], expected[:, :, action])
    rest = [numbers[:, part] for name, part in slices.items() if name not in by_card]
    assert np.array_equal(table, np.hstack(rest))
    assert not np.shares_memory(cards, numbers)


def test_trumps_come_first():
    game = Game.from_position(Rules(), [["AD", "6C"], ["7S"]], trump="D", attacker=0)
    cards, _ = card_planes(game.view(0).observation()[None])
    assert cards.dtype == np.int8
    assert np.argwhere(cards[0, :, :, 0]).tolist() == [[0, 12], [1, 4]]
    assert np.argwhere(cards[0, :, :, -1]).tolist() == [[2, 5]]


def test_tensors_keep_their_gradients_and_their_device():
    torch = pytest.importorskip("torch")
    array = Batch(Rules(), size=4, seed=0).reset().observation
    tensor = torch.tensor(array, dtype=torch.float32, requires_grad=True)

    cards, table = card_planes(tensor)
    (cards.sum() + table.sum()).backward()

    for found, expected in zip((cards, table), card_planes(array), strict=True):
        assert np.array_equal(found.detach().numpy(), expected)
    assert (tensor.grad == 1).all()
    assert [part.device.type for part in card_planes(tensor.to("meta"))] == ["meta", "meta"]


def test_an_empty_batch_keeps_its_shape():
    assert [part.shape for part in card_planes(np.zeros((0, 613)))] == [(0, 4, 13, 11), (0, 41)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros(613),), r"give observation\[None\]"),
        ((np.zeros((2, 444)),), "these need memory=False"),
        ((np.zeros((2, 613)), Rules(), False), "these need memory=True"),
        ((np.zeros((2, 613)), Rules(players=3)), r"3 players .* \(N, 669\), not \(2, 613\)"),
        ((np.zeros((2, 2, 613)),), r"not \(2, 2, 613\)"),
        (({"observation": 0},), "must be an array or a tensor"),
        ((np.zeros((2, 613)), 2), "Rules"),
        ((np.zeros((2, 613)), Rules(), "no"), "memory must be True or False"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        card_planes(*arguments)
