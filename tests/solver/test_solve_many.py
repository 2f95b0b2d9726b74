"""The solver in bulk, against plain minimax over the referee and against single calls."""

import os
import random
import signal
import threading

import numpy as np
import pytest

import agents
from agents.solver.solvable import are_solvable, cards_in_play, why_unsolvable
from fool_env import Batch, Game, InputError, Rules
from fool_env.envs.batch import states_of
from tests.referee import Referee, pack
from tests.solver.test_solver import after, finished, hard_game, minimax, random_hands


def steps_of_random_games(rules, seeds):
    rng, games = random.Random(0), []
    for seed in seeds:
        game = Game(rules, seed)
        while not game.is_over:
            games.append(game.clone())
            game.step(rng.choice(game.legal_actions()))
        games.append(game)
    return games


def even_games(number, cards):
    rng = random.Random(cards)
    deals = [rng.sample(pack(36), cards) for _ in range(number)]
    return [Game.from_position(Rules(), [dealt[::2], dealt[1::2]], "S", 0) for dealt in deals]


@pytest.mark.parametrize("rules", [Rules(), Rules(stalemate_after=2)], ids=str)
def test_each_row_has_the_values_of_minimax(rules):
    rng, games, expected = random.Random(5), [], []
    for _ in range(20):
        hands = random_hands(rng, rng.randint(2, 7))
        game, known = Game.from_position(rules, hands, "H", 0), {}
        referee = Referee.from_position(rules, hands, "H", 0)
        while not game.is_over:
            games.append(game.clone())
            expected.append(np.full(53, np.nan))
            for name in referee.legal():
                value = minimax(after(referee, name), referee.player, known)
                expected[-1][game.action_id(name)] = value
            game.step(name := rng.choice(referee.legal()))
            referee.step(name)
    np.testing.assert_array_equal(agents.solve_many(games, each_action=True), expected)
    values = agents.solve_many(Batch.from_games(games), threads=2)
    np.testing.assert_array_equal(values, np.nanmax(expected, axis=1))
    assert (values.dtype, set(values.tolist())) == (np.float32, {-1, 0, 1})


@pytest.mark.parametrize("nodes", [500, 40_000])
def test_a_budget_in_nodes_gives_the_same_whatever_the_threads_and_the_other_games(nodes):
    games = even_games(16, 16)
    alone = np.full((len(games), 53), np.nan)
    for row, game in zip(alone, games, strict=True):
        for action, value in agents.action_values(game, nodes=nodes).items():
            row[action] = np.nan if value is None else value
    assert 0 < np.isfinite(alone).sum() < 8 * len(games)
    together = agents.solve_many(games * 2, each_action=True, nodes=nodes)
    backwards = agents.solve_many(games[::-1], each_action=True, nodes=nodes, threads=3)
    np.testing.assert_array_equal(together, np.tile(alone, (2, 1)))
    np.testing.assert_array_equal(backwards[::-1], alone)


@pytest.mark.parametrize("budget", [{}, {"seconds": 0.01}])
def test_a_hard_game_is_given_up_and_the_next_has_its_own_budget(budget):
    easy = even_games(1, 6)[0]
    values = agents.solve_many([hard_game(), easy, hard_game(), easy], **budget)
    np.testing.assert_array_equal(values, [np.nan, agents.solve(easy)] * 2)


@pytest.mark.parametrize("rules", [Rules(), Rules(3, stock="refill"), Rules(4, deck=24)], ids=str)
def test_games_without_an_exact_value_get_nan(rules):
    games = steps_of_random_games(rules, range(4))
    solvable = np.array([why_unsolvable(game) is None for game in games])
    assert 0 < solvable.sum() < len(games)
    assert are_solvable(states_of(games)).tolist() == solvable.tolist()
    beaten = [sum(answer != "pass" for answer in game.answers) for game in games]
    cards = np.array([sum(game.hand_sizes) + len(game.lead) for game in games]) - beaten
    assert cards_in_play(states_of(games)).tolist() == cards.tolist()
    values = agents.solve_many(games, nodes=200)
    assert np.isnan(values[~solvable]).all()
    assert np.isfinite(values[solvable]).any()
    assert np.isnan(agents.solve_many([finished()], each_action=True)).all()


def test_ctrl_c_stops_every_thread():
    agents.solve(hard_game(), nodes=1000)  # Compile first.
    attacker = pack(52)[::2]
    game = Game.from_position(Rules(deck=52), [attacker, set(pack(52)) - set(attacker)], "H", 0)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            agents.solve_many([game] * 40, nodes=10**30, threads=2)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(
    ("games", "options", "cause"),
    [
        (hard_game(), {}, "list of Game"),
        ([hard_game().view(0)], {}, "game 0 must be a Game"),
        ([hard_game()], {"nodes": 0}, "nodes"),
        ([hard_game()], {"threads": 0}, "threads"),
        ([hard_game()], {"each_action": "no"}, "each_action"),
    ],
)
def test_bad_input_is_refused(games, options, cause):
    with pytest.raises(InputError, match=cause):
        agents.solve_many(games, **options)


def test_no_games_have_no_values():
    assert agents.solve_many([]).shape == (0,)
    assert agents.solve_many([], each_action=True).shape == (0, 53)
