"""`CardNet` scores every legal card under any rules, and can be subclassed or copied."""

import ast
import inspect

import numpy as np
import pytest

import agents
import fool_env
from fool_env import PASS, Batch, Game, Rules, observation_size, observation_slices

torch = pytest.importorskip("torch")

from agents.training import CardNet  # noqa: E402

RULE_SETS = [
    Rules(),
    Rules(players=3, deck=52, stock="refill"),
    Rules(players=4, deck=24, ninth_card="added"),
    Rules(players=5, deck=20, goal="first_out"),
    Rules(players=6, ninth_card="count"),
    Rules(deck=16),
]


def positions(rules, memory=True):
    """The observations and masks of every phase, from random games."""
    batch = Batch(rules, size=4, seed=1)
    steps = [batch.reset(), *(batch.step(batch.random_actions()) for _ in range(80))]
    observations = torch.tensor(np.concatenate([step.observation for step in steps]))
    masks = torch.tensor(np.concatenate([step.action_mask for step in steps]))
    return observations[:, : observation_size(rules, memory)].float(), masks.bool()


def seeded(rules, **options):
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        return CardNet(rules, **options)


@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize("rules", RULE_SETS, ids=lambda rules: f"{rules.players}-{rules.deck}")
def test_each_legal_card_is_scored_once_and_every_layer_learns(rules, memory):
    network, (observations, masks) = seeded(rules, memory=memory), positions(rules, memory)

    cards, summary = network.encode(observations)
    logits, values = network(observations, masks)
    (logits[masks].sum() + values.sum()).backward()

    places = (cards.position * 52 + cards.action).tolist()
    assert len(set(places)) == len(places), "a card is in two zones"
    assert summary.shape == (len(masks), network.width)
    assert (logits.shape, values.shape) == (masks.shape, (len(masks),))
    assert torch.equal(logits[:, :PASS] != 0, masks[:, :PASS])
    assert all(p.grad.isfinite().all() and p.grad.any() for p in network.parameters())


def test_a_card_is_told_where_its_relatives_are():
    hands = [["6H", "9H", "9C", "9D"], ["7H", "8H", "KH", "9S"]]
    game = Game.from_position(Rules(), hands, trump="S", attacker=0)
    network, seen = seeded(Rules()), []
    network.card.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))

    cards, _ = network.encode(torch.tensor(game.view(0).observation()[None]).float())

    names = [game.action_name(action) for action in cards.action.tolist()]
    assert dict(zip(names, cards.zone.tolist(), strict=True)) == (
        dict.fromkeys(hands[0], 0) | dict.fromkeys(hands[1], 2)
    )
    squashed = seen[0][names.index("9H"), -12:-3].view(3, 3)
    counts = (squashed / (2 - squashed)).round().tolist()
    assert counts == [[1, 0, 2], [0, 0, 1], [2, 0, 1]]  # Lower, higher and same rank, by zone.


def test_a_position_is_judged_alike_in_any_batch():
    network, (observations, masks) = seeded(Rules()), positions(Rules())
    together = network(observations, masks)
    for rows in (slice(0, 0), slice(3, 4), slice(200, 207)):
        alone = network(observations[rows], masks[rows])
        torch.testing.assert_close(alone, tuple(part[rows] for part in together))


def test_the_plain_suits_are_treated_alike():
    observations, masks = positions(Rules())
    leading = observations[:, observation_slices()["phase"]][:, 1] == 1  # A defence has an order.
    observations, masks = observations[leading], masks[leading]
    swap = torch.arange(52).view(4, 13)[[0, 2, 3, 1]].flatten()
    actions, swapped = torch.cat([swap, torch.tensor([PASS])]), observations.clone()
    for part in observation_slices().values():
        if part.stop - part.start == 52:
            swapped[:, part] = observations[:, part][:, swap]

    network = seeded(Rules())
    logits, values = network(observations, masks)

    assert not torch.equal(swapped, observations)
    torch.testing.assert_close(network(swapped, masks[:, actions]), (logits[:, actions], values))


def test_its_file_can_be_copied_since_it_uses_only_public_names():
    tree = ast.parse(inspect.getsource(inspect.getmodule(CardNet)))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    assert {node.module for node in imports} == {"typing", "torch", "fool_env"}
    names = {alias.name for node in imports if node.module == "fool_env" for alias in node.names}
    assert names <= set(fool_env.__all__)


@pytest.mark.slow
def test_it_beats_greedy_after_a_short_run(tmp_path):
    options = {"steps": 200_000, "evaluations": 1, "evaluation_games": 2, "progress": False}
    run = agents.train(network=CardNet, out=tmp_path, **options)
    assert agents.match(run.player(), "greedy", games=1000, seed=5).fool_rate.high < 0.45
