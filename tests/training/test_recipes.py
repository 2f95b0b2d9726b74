"""Each recipe runs at a small size, and writes what the package would read."""

import ast
import json

import numpy as np
import pytest

import agents
from agents.evaluation.puzzles import Puzzles
from agents.network import value_network as network
from agents.network.model import load_model
from agents.players import ppo as shipped
from agents.players.master import Master
from agents.solver.ordering import ordering_weights
from agents.training.settings import Settings
from fool_env import Rules
from fool_env.engine.state import HANDS, IN_RING, PHASE, PLAYERS
from recipes import afterstates, exploitability, heuristic, networks, ordering, puzzles
from recipes.gradient import add_gradient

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
    for name, (rules, *_) in networks.STAGES.items():
        networks.train(name, tmp_path / "runs", tmp_path / "out", **SMALL)
        made, real = load_model(tmp_path / "out" / name), load_model(shipped.FOLDER / name)
        assert (made.rules, made.architecture) == (rules, real.architecture)


@pytest.mark.parametrize("name", networks.STAGES)
def test_each_card_scorer_has_the_card_of_its_recipe(name):
    _, steps, _, settings = networks.STAGES[name]
    stored = load_model(shipped.FOLDER / name).details["settings"]
    for key in ("learning_rate", "entropy", "minibatch", "num_envs"):
        assert stored[key] == settings.get(key, getattr(Settings(), key))
    assert stored["steps"] == steps


def test_a_scorer_whose_parent_is_missing_says_so(tmp_path):
    with pytest.raises(SystemExit, match="train that first"):
        networks.train("4-players", tmp_path, tmp_path)


@pytest.mark.slow
def test_masters_network_learns(tmp_path):
    afterstates.train(30, tmp_path / "run.pt", tmp_path / "master.npz")
    weights = network.load_weights(tmp_path / "master.npz")

    class Young(Master):
        def _weights_for(self, rules):
            return weights

    assert agents.match(Young(), "greedy", games=600, seed=0).fool_rate.high < 0.3


@pytest.mark.slow
def test_neither_a_stop_nor_the_threads_change_masters_network(tmp_path, monkeypatch):
    monkeypatch.setattr(afterstates, "_POSITIONS_A_PART", 400)
    monkeypatch.setattr(afterstates, "_ROUNDS_BETWEEN_CHECKPOINTS", 2)
    afterstates.train(4, tmp_path / "whole.pt", tmp_path / "whole.npz", threads=1)
    pace, asked = afterstates._pace, []

    def stop_once(done, rounds):
        asked.append(done)
        if len(asked) == 4:
            raise KeyboardInterrupt
        return pace(done, rounds)

    monkeypatch.setattr(afterstates, "_pace", stop_once)
    with pytest.raises(KeyboardInterrupt):
        afterstates.train(4, tmp_path / "run.pt", tmp_path / "run.npz")
    afterstates.train(4, tmp_path / "run.pt", tmp_path / "run.npz")
    assert asked == [0, 1, 2, 3, 2, 3]
    whole, resumed = (network.load_weights(tmp_path / name) for name in ("whole.npz", "run.npz"))
    assert np.array_equal(whole, resumed)
    assert np.abs(whole - afterstates.first_weights().ravel()).max() > network.RESOLUTION


@pytest.fixture(scope="module")
def shipped_self_play():
    run = afterstates._Run()
    run.average = network.trained()
    return run._play(0)


def seat_chances(position, weights):
    odds = np.zeros(6, np.float32)
    network.value_seats(position, weights, odds)
    return 1 / (1 + np.exp(-odds[: position[PLAYERS]].astype(float)))


@pytest.mark.slow
def test_self_play_gives_the_shipped_network_the_targets_that_it_predicts(shipped_self_play):
    positions, targets, _ = shipped_self_play
    predicted = [seat_chances(position, network.trained())[:2] for position in positions]
    assert np.corrcoef(np.ravel(predicted), targets[:, :2].ravel())[0, 1] > 0.93


@pytest.mark.slow
def test_the_gradient_is_the_slope_of_the_cross_entropy(shipped_self_play):
    positions, targets, stages = shipped_self_play
    rng = np.random.default_rng(0)

    def loss(index, weights):
        position, chances = positions[index], seat_chances(positions[index], weights)
        is_out = (position[HANDS : HANDS + len(chances)] == 0) & (position[PHASE] != IN_RING)
        counts = ~is_out | (is_out.cumsum() == 1)  # The seats that are out share one output.
        target = targets[index, : len(chances)]
        return -(target * np.log(chances) + (1 - target) * np.log(1 - chances))[counts].sum()

    slopes, expected = [], []
    for index in rng.choice(len(positions), 40):
        weights, gradient = network.trained().copy(), np.zeros(network.STAGE_SIZE, np.float32)
        ours = weights.reshape(network.STAGES, -1)[stages[index]]
        add_gradient(positions, targets, np.array([index]), ours, gradient)
        step = 2e-4 * rng.standard_normal(len(ours), np.float32)
        ours -= step
        before = loss(index, weights)
        ours += 2 * step
        slopes.append((loss(index, weights) - before) / 2)
        expected.append(gradient @ step)
    assert np.linalg.norm(np.subtract(slopes, expected)) < 0.1 * np.linalg.norm(expected)


def test_masters_network_has_the_card_of_its_recipe():
    card = json.loads(network.FILE.with_suffix(".json").read_text())
    assert card["rounds"] == afterstates.ROUNDS
    assert card["cpu_seconds"] < 2 * 6 * 3600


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
