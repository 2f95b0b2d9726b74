"""The features of `card-scorer-1`, pinned. Saved models depend on them, so they never change."""

import json
from pathlib import Path

import numpy as np
import pytest

from agents.network.features import describe_batch
from fool_env import Batch, Rules

PINNED = Path(__file__).parents[1] / "data" / "features_v1.json"
RULE_SETS = {
    "default": Rules(),
    "refill": Rules(stock="refill", ninth_card="added"),
    "three": Rules(players=3, deck=52, stock="refill", goal="first_out", ninth_card="count"),
    "four": Rules(players=4, stalemate_after=5),
    "six": Rules(players=6, deck=52),
}


def weighted_sums(rules):
    """Of each feature, over 25,600 positions of random play. No two rows weigh the same."""
    batch, sums = Batch(rules, 64, seed=0), np.zeros(275)
    out, setting = batch.reset(), (rules.players, rules.deck, rules.stock == "refill")
    for step in range(400):
        rows = np.empty((64, 211), "f4"), np.empty((out.action_mask.sum(), 64), "f4")
        describe_batch(out.observation, out.action_mask, setting, *rows)
        sums += np.hstack([(2 + np.sin(step + np.arange(len(part)))) @ part for part in rows])
        out = batch.step(batch.random_actions())
    return sums


@pytest.mark.parametrize("name", RULE_SETS)
def test_the_features_have_their_released_values(name):
    pinned = json.loads(PINNED.read_text())[name]
    np.testing.assert_allclose(weighted_sums(RULE_SETS[name]), pinned, rtol=0, atol=0.01)


def test_every_feature_is_pinned_to_more_than_zero():
    """But for the mover's empty hand, which cannot come to a move."""
    pinned = np.array(list(json.loads(PINNED.read_text()).values()))
    assert np.flatnonzero(~pinned.any(axis=0)).tolist() == [156]
