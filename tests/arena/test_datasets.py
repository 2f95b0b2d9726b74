"""Datasets, against a walk through the records."""

import numpy as np
import pytest

import agents
from agents.arena import datasets
from agents.solver import why_unsolvable
from fool_env import InputError, Rules, observation_size
from fool_env.turns import rewound
from tests.arena.support import quietly

NODES = 300


def walked(result):
    for number in result.games()["game"]:
        record = result.record(number)
        game = rewound(record.game)
        returns = {1: 1 / (game.rules.players - 1), 0: 0, -1: -1, None: np.nan}
        for step, action in enumerate(record.game.history):
            seat, value, each = game.current_player, None, {}
            if not why_unsolvable(game):
                value = agents.solve(game, nodes=NODES)
                each = agents.action_values(game, nodes=NODES)
                value = 1 if 1 in each.values() else value
            yield {
                "observations": game.view(seat).observation(),
                "masks": game.view(seat).action_mask(),
                "actions": action,
                "returns": record.game.returns[seat],
                "values": returns[value],
                "action_values": [returns[each.get(other)] for other in range(53)],
                "game": number,
                "step": step,
                "seat": seat,
                "entrant": record.players[seat],
            }
            game.step(action)


@pytest.mark.parametrize(("rules", "series"), [(Rules(), 1), (Rules(3, stock="refill"), 2)])
def test_the_rows_are_the_steps_of_the_records(rules, series, monkeypatch):
    monkeypatch.setattr(datasets, "_GAMES_AT_ONCE", 5)
    result = quietly(["heuristic", "greedy"], rules, deals=3, series=series)
    data, rows = agents.dataset(result, action_values=True, nodes=NODES), list(walked(result))
    assert list(data) == list(rows[0])
    for name, column in data.items():
        expected = np.array([row[name] for row in rows]).astype(column.dtype)
        np.testing.assert_array_equal(column, expected, name)
    assert np.nanmax(data["values"]) == 1 / (rules.players - 1)


@pytest.mark.parametrize("players", [2, 3])
def test_a_player_has_every_seat_and_a_new_deal_for_each_game(players, tmp_path):
    lowest = agents.from_function(lambda _, masks: masks.argmax(axis=1), batched=True)
    options = {"games": 20, "memory": False, "values": False}
    data = agents.dataset(lowest, Rules(players), seed=1, **options)
    assert (data["actions"] == data["masks"].argmax(axis=1)).all()
    assert set(data["seat"]) == set(range(players))
    firsts = data["observations"][data["step"] == 0]
    assert np.unique(firsts, axis=0).shape == (20, observation_size(Rules(players), memory=False))
    assert "values" not in data
    np.savez(tmp_path / "data.npz", **data)
    with np.load(tmp_path / "data.npz") as saved:
        np.testing.assert_equal(
            dict(saved), agents.dataset(lowest, Rules(players), seed=1, **options)
        )
    other = agents.dataset(lowest, Rules(players), seed=2, **options)
    assert not np.array_equal(other["actions"], data["actions"])


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("gredy", {}, "did you mean"),
        (3, {}, "not a player"),
        ("greedy", {"games": 0}, "games"),
        ("greedy", {"nodes": None}, "nodes"),
        ("greedy", {"values": "no"}, "values"),
    ],
)
def test_bad_input_is_refused(source, options, cause):
    with pytest.raises(InputError, match=cause):
        agents.dataset(source, **options)


def test_a_comparison_takes_no_options_for_play():
    with pytest.raises(InputError, match="games is for a player's games"):
        agents.dataset(quietly(["random", "greedy"], deals=1), games=5)


def test_a_players_dataset_has_none_of_the_arenas_deals():
    def openings(source, **options):
        data = agents.dataset(source, values=False, **options)
        return {row.tobytes() for row in data["observations"][data["step"] == 0]}

    played = agents.compare(["greedy"], against="random", deals=20, progress=False)
    assert not openings("greedy", games=20) & openings(played)
    with pytest.raises(InputError, match=r"agents\.compare"):
        agents.dataset(agents.match("greedy", "random", games=2))


def test_a_row_with_a_winning_action_is_known_to_be_won():
    data = agents.dataset("heuristic", games=20, action_values=True, nodes=2000)
    assert (data["values"][(data["action_values"] == 1).any(axis=1)] == 1).all()
