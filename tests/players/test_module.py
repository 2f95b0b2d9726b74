"""Modules from a user's own loop: saving them, loading them, and their players."""

import json
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import agents
from agents.network.blueprint import Custom
from agents.network.model import Model, load_model, model_files
from agents.network.pytorch import tensors_of
from agents.players.model import saved_model
from agents.training import CardNet
from agents.training.folder import write_files
from fool_env import Game, InputError, Rules
from tests.players.modules import Recurrent, Small

RULES = Rules(deck=24)


@pytest.fixture(autouse=True)
def _seeded():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


def own_views(seed, steps=12):
    """Seat 0's views in a game, forced moves included."""
    game, views = Game(RULES, seed), []
    while len(views) < steps:
        if game.current_player == 0:
            views.append(game.view(0))
        game.step(game.legal_actions()[0])
    return views


def inputs(view, memory=True):
    return torch.tensor(view.observation(memory))[None].float(), torch.tensor(view.action_mask())[
        None
    ]


def assert_plays_as(module, player, memory=True):
    for view in own_views(1):
        seen, masks = inputs(view, memory)
        logits, values = module(seen, masks)
        odds = logits.masked_fill(~masks, -torch.inf).softmax(1)[0].detach()
        np.testing.assert_allclose(player.probabilities(view), odds, atol=1e-5)
        assert player.value(view) == pytest.approx(values.clamp(-1, 1).item(), abs=1e-5)


@pytest.mark.parametrize("memory", [True, False])
def test_a_saved_module_plays_as_the_module_does(memory, tmp_path):
    module = Small(RULES, memory)
    agents.save_model(module, tmp_path, rules=RULES, memory=memory)
    assert module.training
    assert_plays_as(module, player := saved_model(tmp_path, network=Small), memory)
    assert agents.match(player, "greedy", RULES, games=4).games == 4
    with pytest.raises(InputError, match="only if you name it"):
        agents.make(tmp_path)


def test_a_module_that_is_built_otherwise_is_refused(tmp_path):
    module = Small(RULES, activation="tanh")
    agents.save_model(module, tmp_path, rules=RULES)
    with pytest.raises(InputError, match="other arguments"):
        saved_model(tmp_path, network=Small)
    assert_plays_as(module, saved_model(tmp_path, network=partial(Small, activation="tanh")))


class Noisy(Small):
    def middle(self, x):
        return nn.functional.dropout(x)


class Projected(Small):
    def __init__(self, rules):
        super().__init__(rules)
        self.projection = torch.randn(16, 16)

    def middle(self, x):
        return x @ self.projection


@pytest.mark.parametrize(
    ("module", "options", "cause"),
    [
        (Small, {"rules": None}, "rules=Rules"),
        (Small, {"normalise": abs}, "as they are"),
        (Small, {"memory": False}, "with the memory slices"),
        (Noisy, {}, "asked again"),
        (Projected, {}, "not saved"),
        (CardNet, {"rules": Rules()}, "deck=24, not 36"),
    ],
)
def test_a_module_that_would_play_otherwise_is_not_saved(module, options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        agents.save_model(module(RULES), tmp_path / "model", **{"rules": RULES} | options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["model.json", "model.safetensors"])
def test_no_file_is_replaced_unasked(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} already"):
        agents.save_model(Small(RULES), tmp_path, rules=RULES)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    agents.save_model(Small(RULES), tmp_path, rules=RULES, overwrite=True)
    assert load_model(tmp_path).rules == RULES


def test_a_seed_fixes_the_play_of_an_old_module_that_is_random(tmp_path):
    write_files(tmp_path, model_files(Model(RULES, Custom("Noisy"), tensors_of(Noisy(RULES)), {})))

    def values(seed):
        player = saved_model(tmp_path, seed, network=Noisy)
        return [player.value(view) for view in own_views(0)]

    assert values(1) == values(1) != values(2)


@pytest.mark.slow
def test_a_compiled_module_loads_into_its_own_class(tmp_path):
    module = Small(RULES)
    module.last = torch.compile(module.last, backend="eager")
    compiled = torch.compile(module, backend="eager")
    agents.save_model(compiled, tmp_path, rules=RULES)
    assert load_model(tmp_path).architecture.module == "Small"
    for network in (Small, compiled):
        assert_plays_as(module, saved_model(tmp_path, network=network))


def test_an_old_model_of_a_compiled_module_loads_into_its_own_class(tmp_path):
    module = Small(RULES)
    tensors = {f"_orig_mod.{name}": tensor for name, tensor in tensors_of(module).items()}
    write_files(tmp_path, model_files(Model(RULES, Custom("OptimizedModule"), tensors, {})))
    assert_plays_as(module, saved_model(tmp_path, network=Small))


def test_our_card_net_plays_by_its_path_alone(tmp_path):
    module = CardNet(RULES, memory=False, width=16)
    assert_plays_as(module, agents.make(agents.save_model(module, tmp_path)), memory=False)
    model = load_model(tmp_path)
    huge = replace(model.architecture, settings={"width": 10**9})
    write_files(tmp_path, model_files(replace(model, architecture=huge)))
    with pytest.raises(InputError, match="width must be"):
        agents.make(tmp_path)


def test_a_namesake_or_a_changed_card_net_must_be_named(tmp_path):
    changed = CardNet(RULES, width=16)
    changed.extra = nn.Linear(16, 1)
    for module in (type("CardNet", (Small,), {})(RULES), changed):
        agents.save_model(module, tmp_path, rules=RULES, overwrite=True)
        with pytest.raises(InputError, match="only if you name it"):
            agents.make(tmp_path)
        assert_plays_as(module, saved_model(tmp_path, network=module))


def test_a_card_with_other_outputs_is_refused(tmp_path):
    agents.save_model(Small(RULES), tmp_path, rules=RULES)
    card = json.loads((tmp_path / "model.json").read_text())
    card["outputs"][-1][-1] += 0.02
    (tmp_path / "model.json").write_text(json.dumps(card))
    with pytest.raises(InputError, match="does not give the outputs"):
        saved_model(tmp_path, network=Small)


@pytest.fixture
def recurrent(tmp_path):
    module = Recurrent(RULES, memory=False)
    return module, agents.save_model(module, tmp_path, rules=RULES, memory=False)


def test_a_recurrent_player_carries_its_state_through_a_game(recurrent):
    module, folder = recurrent
    player = saved_model(folder, network=Recurrent)
    for seed in (1, 2):
        player.new_game()
        state = module.initial_state(1)
        for view in own_views(seed):
            seen, masks = inputs(view, memory=False)
            logits, values, state = module(seen, masks, state)
            logits = logits.masked_fill(~masks, -torch.inf).detach()
            np.testing.assert_allclose(player.probabilities(view), logits.softmax(1)[0], atol=1e-5)
            assert player.value(view) == pytest.approx(values.clamp(-1, 1).item(), abs=1e-5)
            assert player.act(view) == logits.argmax()


@pytest.mark.parametrize("sample", [False, True])
def test_recurrent_copies_move_together_as_they_do_alone(recurrent, sample):
    player = saved_model(recurrent[1], sample=sample, network=Recurrent)
    alone, together = ([deepcopy(player) for _ in range(5)] for _ in range(2))
    assert alone[0]._module is player._module
    for seed, pair in enumerate(zip(alone, together, strict=True)):
        for one in pair:
            one.reseed(seed)
    *steps, last = zip(*map(own_views, range(5)), strict=True)
    for views in steps:
        seen = np.array([view.observation(False) for view in views])
        actions = player.act_together(together, seen, np.array([v.action_mask() for v in views]))
        assert actions.tolist() == [one.act(view) for one, view in zip(alone, views, strict=True)]
    values = [
        [one.value(v) for one, v in zip(ones, last, strict=True)] for ones in (alone, together)
    ]
    np.testing.assert_allclose(*values, atol=1e-5)


def test_a_recurrent_player_draws_by_its_probabilities(recurrent):
    player = saved_model(recurrent[1], sample=True, network=Recurrent)
    view = max(own_views(3), key=lambda view: len(view.legal_actions()))
    copies = [deepcopy(player) for _ in range(4000)]
    for seed, one in enumerate(copies):
        one.reseed(seed)
    rows = (np.tile(row, (4000, 1)) for row in (view.observation(False), view.action_mask()))
    shares = np.bincount(player.act_together(copies, *rows), minlength=53) / 4000
    assert player.probabilities(view).max() < 0.9
    np.testing.assert_allclose(shares, player.probabilities(view), atol=0.03)


def test_a_recurrent_player_plays_the_same_games_in_batches_and_alone(recurrent):
    class Alone:
        def __init__(self):
            self.player = saved_model(recurrent[1], network=Recurrent)

        def new_game(self):
            self.player.new_game()

        def act(self, view):
            return self.player.act(view)

    games = [
        agents.compare(
            {"it": it, "greedy": "greedy"}, RULES, deals=6, seed=0, progress=False
        ).games()
        for it in (Alone(), Alone().player)
    ]
    assert list(games[0]["moves"]) == list(games[1]["moves"])


def test_a_stored_recurrent_model_gives_its_outputs():
    folder = Path(__file__).parents[1] / "data" / "model_recurrent_v1"
    assert load_model(folder).outputs
    assert not saved_model(folder, network=Recurrent).memory


def test_a_stored_card_net_gives_its_outputs():
    folder = Path(__file__).parents[1] / "data" / "model_card_net_v1"
    assert load_model(folder).outputs
    assert agents.make(folder).memory


def test_search_refuses_a_recurrent_model(recurrent):
    with pytest.raises(InputError, match="is recurrent"):
        agents.make(f"search:model={recurrent[1]},network=tests.players.modules:Recurrent")
