"""Saved models, and the shipped networks."""

import json
import shutil
import subprocess
import sys
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agents
from agents.network.card_scorer import BASIC, COMPARED, CardScorer
from agents.network.model import load_model, model_files
from agents.players.model import LiveNetwork
from agents.players.ppo import FOLDER, network_name
from agents.training.folder import write_files
from fool_env import Batch, Game, InputError, Rules

RELEASED = Path(__file__).parents[1] / "data" / "run_v1"
WITH_OUTPUTS = RELEASED.with_name("model_outputs_v1")
CARD = json.loads((RELEASED / "model.json").read_text())


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "run")


def views(seed, rules=None):
    game, player = Game(rules, seed), agents.make("greedy")
    while (seat := game.current_player) is not None:
        yield game.view(seat)
        game.step(player.act(game.view(seat)))


@pytest.mark.parametrize("stored", [RELEASED, RELEASED.with_name("model_scorer_2_v1")])
def test_a_model_of_format_1_judges_as_it_did(stored):
    player = agents.make(stored)
    found = [[player.value(view), player.probabilities(view).max()] for view in views(1)]
    expected = json.loads((stored / "judgements.json").read_text())
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_stored_model_gives_its_outputs_and_other_weights_are_refused(tmp_path):
    model = load_model(WITH_OUTPUTS)
    assert len(model.outputs) == 18  # Two positions of each phase, in three games.
    assert agents.make(WITH_OUTPUTS).act(view := next(views(0))) in view.legal_actions()
    for factor, outcome in [(1 + 1e-6, nullcontext()), (1.05, pytest.raises(InputError))]:
        tensors = model.tensors | {"scale": model.tensors["scale"] * np.float32(factor)}
        write_files(tmp_path, model_files(replace(model, tensors=tensors)))
        with outcome:
            agents.make(tmp_path)


@pytest.mark.parametrize("outputs", [[], [[]], [["1"]], 5, [[1.0, None]]])
def test_malformed_outputs_are_named(folder, outputs):
    (folder / "model.json").write_text(json.dumps(CARD | {"outputs": outputs}))
    with pytest.raises(InputError, match="corrupt: its outputs"):
        agents.make(folder)


def test_a_copy_shares_the_weights_but_not_the_random_numbers():
    player = agents.make(f"model:path={RELEASED},sample=true", seed=0)
    twin = deepcopy(player)
    assert twin.policy(Rules())[1] is player.policy(Rules())[1]
    assert [twin.act(view) for view in views(1)] == [player.act(view) for view in views(1)]


@pytest.mark.slow
def test_a_model_plays_without_pytorch():
    code = (
        "import sys, agents\n"
        f"agents.match({str(RELEASED)!r}, 'ppo', games=10)\n"
        "agents.match('master', 'search:simulations=2', games=2)\n"
        "assert not {'torch', 'stable_baselines3'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("change", [{"players": 3}, {"deck": 52}, {"stock": "refill"}])
def test_other_rules_are_refused_by_name(change):
    view = next(views(0, Rules(**change)))
    with pytest.raises(InputError, match=f"trained with {next(iter(change))}="):
        agents.make(RELEASED).act(view)
    assert agents.make(f"model:path={RELEASED},any_rules=true").act(view) in view.legal_actions()


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("model.json", lambda data: data[:100], "cut off"),
        ("model.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "newer"),
        ("model.json", lambda data: data.replace(b"scorer-1", b"scorer-9"), "architecture"),
        ("model.json", lambda data: b"[" * 100_000, "nested"),
        ("model.json", lambda data: data + b" " * 2**20, "too large"),
        ("model.safetensors", lambda data: data[:-10], "cut off"),
        ("model.safetensors", lambda data: b"", "cut off"),
        ("model.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
    ],
)
def test_a_damaged_file_is_named_as_such(folder, file, damage, cause):
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    with pytest.raises(InputError, match=f"{file}.*{cause}"):
        agents.make(folder)


@pytest.mark.parametrize("bad", [np.zeros(3, np.float32), np.full(1, np.nan, np.float32)])
def test_weights_that_a_kernel_could_not_read_are_refused(folder, bad):
    model = load_model(folder)
    write_files(folder, model_files(replace(model, tensors=model.tensors | {"value.bias": bad})))
    with pytest.raises(InputError, match=r"value\.bias"):
        agents.make(folder)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
    ),
    max_leaves=5,
)
CARDS = st.one_of(
    st.builds(lambda key, value: CARD | {key: value}, st.sampled_from([*CARD, "sizes"]), JSON),
    st.builds(
        lambda name, key, value: CARD | {"architecture": name, "sizes": {key: value}},
        st.sampled_from(["card-scorer-1", "mlp-1", "torch-module"]),
        st.sampled_from(["position", "hidden", "activation", "memory", "module", "settings"]),
        JSON,
    ),
    st.builds(
        lambda key, value: CARD | {"rules": {key: value}},
        st.sampled_from(list(CARD["rules"])),
        JSON,
    ),
    JSON,
).map(lambda card: json.dumps(card).encode())


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return shutil.copytree(RELEASED, tmp_path_factory.mktemp("fuzz") / "run")


@settings(max_examples=300)
@given(card=CARDS | st.binary(max_size=40))
def test_any_card_loads_or_gets_our_error(scratch, card):
    (scratch / "model.json").write_bytes(card)
    try:
        model = load_model(scratch)
    except InputError:
        return
    assert isinstance(model.rules, Rules)


@pytest.mark.parametrize("scale", [1e4, 1e20, 1e38])
@pytest.mark.parametrize("sample", [False, True])
def test_extreme_logits_give_legal_moves_and_no_nan(scale, sample):
    player = LiveNetwork(CardScorer(), load_model(RELEASED).tensors, sample)
    player.weights[:] = np.clip(player.weights, -1, 1) * np.float32(scale)
    for view in views(2):
        odds = player.probabilities(view)
        assert player.act(view) in view.legal_actions()
        assert odds[view.legal_actions()].sum() == pytest.approx(1)


@pytest.mark.parametrize("features", [BASIC, COMPARED])
def test_the_features_fill_their_rows_exactly(features):
    batch = Batch(Rules(players=3, stock="refill"), 256, seed=0)
    batch.reset()
    for _ in range(50):
        out = batch.step(batch.random_actions())
    positions = np.full((256, features.position_size + 8), np.nan, np.float32)
    actions = np.full((out.action_mask.sum(), features.action_size + 8), np.nan, np.float32)
    features._describe_batch(out.observation, out.action_mask, (3, 36, True), positions, actions)
    for rows in (positions, actions):
        assert np.isfinite(rows[:, :-8]).all()
        assert np.isnan(rows[:, -8:]).all()


@pytest.mark.parametrize("rules", [*(Rules(players=n) for n in range(2, 7)), Rules(stock="refill")])
def test_each_shipped_network_has_its_rules_and_its_card(rules):
    name = network_name(rules)
    model = load_model(FOLDER / name)
    assert model.rules == rules
    assert all(model.details[key] for key in ("command", "steps", "seconds", "hardware", "results"))
    assert f"--out runs/shipped/{name}" in model.details["command"]


@pytest.mark.parametrize("name", ["model.zip", "model.pt"])
def test_a_pickled_model_is_refused_with_the_way_to_save_it(name, tmp_path):
    (tmp_path / name).write_bytes(b"PK")
    with pytest.raises(InputError, match=r"agents\.save_model"):
        agents.make(str(tmp_path / name))
