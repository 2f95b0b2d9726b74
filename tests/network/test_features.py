"""The features of the card scorers, pinned. Saved models depend on them, so they never change."""

import json
from pathlib import Path

import numpy as np
import pytest

from agents.network.card_scorer import BASIC, COMPARED
from agents.training import card_features, feature_names
from fool_env import PASS, Batch, Game, InputError, Rules

PINNED = Path(__file__).parents[1] / "data" / "features_v1.json"
RULE_SETS = {
    "default": Rules(),
    "refill": Rules(stock="refill", ninth_card="added"),
    "three": Rules(players=3, deck=52, stock="refill", goal="first_out", ninth_card="count"),
    "four": Rules(players=4, stalemate_after=5),
    "six": Rules(players=6, deck=52),
}


def weighted_sums(rules, features):
    """Of each feature, over 25,600 positions of random play. No two rows weigh the same."""
    batch = Batch(rules, 64, seed=0)
    sums = np.zeros(features.position_size + features.action_size)
    out = batch.reset()
    for step in range(400):
        rows = features.describe(out.observation, out.action_mask, rules)
        sums += np.hstack([(2 + np.sin(step + np.arange(len(part)))) @ part for part in rows])
        out = batch.step(batch.random_actions())
    return sums


@pytest.mark.parametrize("name", RULE_SETS)
@pytest.mark.parametrize(("features", "version"), [(BASIC, 1), (COMPARED, 2)])
def test_the_features_have_their_released_values(features, version, name):
    pinned = json.loads(PINNED.with_name(f"features_v{version}.json").read_text())[name]
    np.testing.assert_allclose(weighted_sums(RULE_SETS[name], features), pinned, rtol=0, atol=0.01)


def test_every_feature_is_pinned_to_more_than_zero():
    """But for the mover's empty hand, which cannot come to a move."""
    pinned = np.array(list(json.loads(PINNED.read_text()).values()))
    assert np.flatnonzero(~pinned.any(axis=0)).tolist() == [156]


def named_features(game):
    view = game.view(game.current_player)
    parts = card_features(view.observation()[None], view.action_mask()[None], game.rules)
    of_position, of_action = feature_names()
    by_action = [dict(zip(of_action, row, strict=True)) for row in parts[1][0]]
    return dict(zip(of_position, parts[0][0], strict=True)), by_action


def test_the_names_say_what_the_features_are():
    assert len({*feature_names()[0], *feature_names()[1]}) == 211 + 64
    game = Game.parse_position("6S 6H AD / 7S KD trump=D attacker=0")
    position, actions = named_features(game)
    assert position["held_ranks.trump_A"] == position["next_ranks.trump_K"] == 1
    assert position["held_ranks.plain_6"] == 2 * position["next_ranks.plain_7"] == 1
    assert position["held_size.is_3"] == position["next_size.is_2"] == 1
    assert position["game.leading"] == position["game.holds_highest_trump"] == 1
    assert position["other_holders.is_1"] == position["held_hand.is_one_lead"] == 1
    ace, six = actions[game.action_id("AD")], actions[game.action_id("6H")]
    assert ace["card.is_trump"] == ace["card.next_cannot_beat"] == ace["lead_defence.fails"] == 1
    assert six["card.next_needs_trump"] == six["card.pairs_in_hand"] == six["lead.leading"] == 1
    assert not any(actions[game.action_id("KD")].values())
    game.step("6S")
    _, actions = named_features(game)
    seven, take = actions[game.action_id("7S")], actions[PASS]
    assert seven["answer.beats_all"] == seven["answer.is_cheapest"] == take["answer.takes"] == 1
    assert take["hand_after.size"] == 3 * seven["hand_after.size"]


@pytest.mark.parametrize(
    ("change", "cause"), [(lambda o: o / 52, "not scaled"), (lambda o: o[:, :444], r"\(N, 613\)")]
)
def test_other_observations_are_refused(change, cause):
    out = Batch(size=2, seed=0).reset()
    with pytest.raises(InputError, match=cause):
        card_features(change(out.observation), out.action_mask)
