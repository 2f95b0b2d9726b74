"""Each recipe runs at a small size, and writes what the package would read."""

import ast
import json

import numpy as np
import pytest
from safetensors.numpy import load_file

import agents
from agents.evaluation.puzzles import Puzzles
from agents.network.model import load_model
from agents.network.value_networks import FOLDER, bout_odds, flat_weights, forward, trained
from agents.players import ppo as shipped
from agents.solver.ordering import ordering_weights
from agents.training.settings import Settings
from fool_env import Game, Rules
from fool_env import compiled as fc
from recipes import afterstates, exploitability, heuristic, networks, ordering, puzzles
from recipes.afterstates import RECIPES
from recipes.self_play import UNUSED

SMALL = {
    "steps": 512,
    "num_envs": 16,
    "rollout_steps": 32,
    "minibatch": 256,
    "evaluations": 1,
    "evaluation_games": 6,
}


def run(recipe, monkeypatch, *flags):
    monkeypatch.setattr("sys.argv", ["recipe", *map(str, flags)])
    recipe.main()


@pytest.mark.slow
def test_the_card_scorers_train_in_their_order(tmp_path):
    for name, (_, rules, *_) in networks.STAGES.items():
        networks.train(name, tmp_path / "runs", tmp_path / "out", **SMALL)
        made, real = load_model(tmp_path / "out" / name), load_model(shipped.FOLDER / name)
        assert (made.rules, made.architecture) == (rules, real.architecture)


@pytest.mark.parametrize("name", networks.STAGES)
def test_each_card_scorer_has_the_card_of_its_recipe(name):
    _, _, steps, _, settings = networks.STAGES[name]
    stored = load_model(shipped.FOLDER / name).details["settings"]
    for key in ("learning_rate", "entropy", "minibatch", "num_envs"):
        assert stored[key] == settings.get(key, getattr(Settings(), key))
    assert stored["steps"] == steps


def test_a_scorer_whose_parent_is_missing_says_so(tmp_path):
    with pytest.raises(SystemExit, match="train that first"):
        networks.train("master/3-players", tmp_path, tmp_path)


@pytest.mark.slow
def test_the_value_networks_learn(tmp_path, monkeypatch):
    afterstates.train("bouts", tmp_path, tmp_path, positions=60_000)
    afterstates.train("ring", tmp_path, tmp_path, positions=5000)
    made = {name: load_file(tmp_path / f"{name}.safetensors") for name in RECIPES}
    for name, tensors in made.items():
        assert (
            flat_weights(tensors).shape
            == flat_weights(load_file(FOLDER / f"{name}.safetensors")).shape
        )
    weights, rng, agreed = flat_weights(made["bouts"]), np.random.default_rng(0), []
    for _ in range(200):
        cards = rng.choice([rank + suit for rank in "6789TJQKA" for suit in "SHDC"], 14, False)
        game = Game.from_position(Rules(), [cards[:7].tolist(), cards[7:].tolist()], "S", 0)
        odds = bout_odds(*fc.state_of(game)[fc.HANDS : fc.HANDS + 2], weights)
        agreed.append(np.sign(odds) == agents.solve(game))
    assert np.mean(agreed) > 0.75
    before = (tmp_path / "bouts.safetensors").read_bytes()
    monkeypatch.setattr(afterstates, "_learn", None)  # A finished run is not trained again.
    afterstates.train("bouts", tmp_path, tmp_path, positions=60_000)
    assert (tmp_path / "bouts.safetensors").read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize("name", RECIPES)
def test_self_play_gives_the_shipped_networks_the_targets_that_they_predict(name):
    recipe, weights = RECIPES[name], trained("bouts", "ring")
    starts = recipe.starts(300, np.random.default_rng(0))
    rows, chances = afterstates._play_round(recipe, starts, weights, 0)
    own = trained(name)
    odds = np.array([forward(row[row != UNUSED], own) for row in rows.numpy()])
    assert np.corrcoef(np.tanh(odds / 2), chances.numpy())[0, 1] > 0.95


@pytest.mark.parametrize("name", RECIPES)
def test_each_value_network_has_the_card_of_its_recipe(name):
    card = json.loads((FOLDER / f"{name}.json").read_text())
    assert card["command"] == f"python -m recipes.afterstates {name}"
    assert card["positions"] == pytest.approx(RECIPES[name].positions, rel=0.001)


@pytest.mark.slow
def test_the_solvers_ordering_is_fitted(tmp_path, monkeypatch):
    monkeypatch.setattr(ordering, "ORDERING_FILE", tmp_path / "ordering.json")
    run(ordering, monkeypatch, "--games", 4, "--steps", 50)
    weights = np.array(json.loads((tmp_path / "ordering.json").read_text()))
    assert weights.shape == ordering_weights().shape
    assert np.isfinite(weights).all()


@pytest.mark.slow
def test_tuning_makes_a_bad_heuristic_better(monkeypatch, capsys):
    monkeypatch.setattr(heuristic, "WEIGHTS", dict.fromkeys(heuristic.WEIGHTS, (0.0, 0.0, 0.0)))
    monkeypatch.setattr(heuristic, "_RULES_BY_COLUMN", ([Rules()],))
    monkeypatch.setattr(heuristic, "_CANDIDATES", 16)
    monkeypatch.setattr(heuristic, "_KEPT", 4)
    run(heuristic, monkeypatch, "--rounds", 3, "--games", 100)
    printed = capsys.readouterr().out
    tuned = ast.literal_eval("{" + printed[printed.index('"') :] + "}")
    assert tuned.keys() == heuristic.WEIGHTS.keys()

    def fool_rate(weights):
        player = heuristic._player(np.array(list(weights.values())).T)
        return agents.match(player, "greedy", games=1000, seed=1000).fool_rate

    assert fool_rate(tuned).high < fool_rate(heuristic.WEIGHTS).low - 0.1


@pytest.mark.slow
def test_puzzles_are_made(tmp_path, monkeypatch):
    monkeypatch.setattr(puzzles, "_GAMES_A_ROUND", 200)
    files = "--work", tmp_path / "work", "--out", tmp_path / "puzzles"
    run(puzzles, monkeypatch, "--share", 0.0005, *files)
    assert len(Puzzles.load(tmp_path / "puzzles")) == 3


@pytest.mark.slow
def test_exploitability_is_measured(tmp_path, monkeypatch):
    stored = json.loads(exploitability.FILE.read_text())
    monkeypatch.setattr(exploitability, "FILE", tmp_path / "figures.json")
    monkeypatch.setattr(exploitability, "_BUDGETS", {Rules(): (1, 64)})
    run(exploitability, monkeypatch)
    rows = json.loads((tmp_path / "figures.json").read_text())
    assert [row["player"] for row in rows] == [row["player"] for row in stored[: len(rows)]]
    assert rows[0]["figures"].keys() == stored[0]["figures"].keys()
