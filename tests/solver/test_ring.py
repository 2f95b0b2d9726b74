"""`expected_value` and `optimal`."""

import _thread
import threading
from dataclasses import replace

import numpy as np
import pytest

import agents
from agents.players.identity import weights_of
from fool_env import Game, InputError, Rules
from tests.engine.support import label, play_out, positions
from tests.solver.support import SOLVED, late_rings, perfect_value, small_ring

VARIANTS = [
    SOLVED,
    replace(SOLVED, ninth_card="added"),
    replace(SOLVED, ninth_card="count", goal="first_out"),
]
IMPATIENT = [replace(SOLVED, stalemate_after=bouts) for bouts in (1, 2)]


def value_of(game, action):
    """For the player to move, from the public calls alone."""
    values = []
    for card in game.stock if game.draws(action) else [None]:
        after = game.clone()
        after.step(action, draw=card and [card])
        if after.is_over:
            values.append(after.returns[game.current_player])
        else:
            sign = 1 if after.current_player == game.current_player else -1
            values.append(sign * agents.expected_value(after))
    return np.mean(values)


@pytest.mark.parametrize("rules", [*VARIANTS, *IMPATIENT], ids=label)
def test_small_rings_agree_with_plain_expectimax_to_the_end(rules):
    known, values = {}, set()
    for game, referee in (small_ring(rules, seed) for seed in range(3)):
        expected = perfect_value(referee, known) * (1 - 2 * referee.player)
        assert agents.expected_value(game) == float(expected)
        values.add(expected)
    assert len(values) > 1


@pytest.mark.parametrize("rules", VARIANTS, ids=label)
def test_late_rings_agree_with_plain_expectimax_over_the_solver(rules):
    for game, referee in late_rings(rules, 3, 20):
        expected = perfect_value(referee, {}, by_solver=True) * (1 - 2 * referee.player)
        assert agents.expected_value(game) == float(expected)
        if expected.denominator > 1:
            return
    pytest.fail("no position in which the draws matter")


@pytest.mark.parametrize(("deck", "stock"), [(20, 2), (24, 1), (24, 0)])
def test_it_reaches_the_last_draws_of_larger_packs(deck, stock):
    for game, referee in late_rings(Rules(deck=deck), stock, 2):
        expected = perfect_value(referee, {}, by_solver=True) * (1 - 2 * referee.player)
        assert agents.expected_value(game) == float(expected)


@pytest.mark.parametrize("rules", VARIANTS, ids=label)
def test_each_value_is_the_best_mean_of_the_next_and_optimal_keeps_it(rules):
    """The bouts' values come from the solver, so this also holds the search's own bouts to it."""
    player, mattered = agents.make("optimal"), 0
    for seed in range(6):
        for game in positions(rules, seed):
            if game.is_over or len(game.history) > 16:
                break
            values = {action: value_of(game, action) for action in game.legal_actions()}
            best = pytest.approx(max(values.values()), abs=1e-12)
            assert agents.expected_value(game) == best
            assert values[player.act(game.view(game.current_player))] == best
            mattered += min(values.values()) != best
    assert mattered > 5


def test_in_the_bouts_it_is_what_solve_gives():
    for text, value in [("6H AS / 7H", 1), ("6H / 7H", 0), ("6H 7D / AS / - deck=52", -1)]:
        game = Game.parse_position(f"{text} trump=S attacker=0")
        assert agents.expected_value(game) == agents.solve(game) == value


def test_the_order_of_the_stock_has_no_effect():
    game, rng = Game(SOLVED, seed=1), np.random.default_rng(0)
    twins = [game.view(game.current_player).sample(rng) for _ in range(5)]
    assert len({twin.stock for twin in twins}) == 5
    assert {agents.expected_value(twin) for twin in twins} == {agents.expected_value(game)}
    assert (game.stock, game.history) == (Game(SOLVED, seed=1).stock, ())


@pytest.mark.parametrize("rules", [Rules(deck=20, stalemate_after=7), Rules()], ids=label)
def test_a_spent_budget_gives_none(rules):
    assert agents.expected_value(Game(rules, seed=0), seconds=0.001) is None


def test_ctrl_c_ends_a_search_without_a_budget():
    game, threads = Game(seed=0), threading.active_count()
    agents.expected_value(game, seconds=0.001)
    timer = threading.Timer(0.1, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        timer.start()
        agents.expected_value(game)
    timer.join()
    assert threading.active_count() <= threads


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        (Game(Rules(3, 16), seed=0), {}, "with 3 players"),
        (Game(Rules(2, 16, stock="refill"), seed=0), {}, "stock=refill"),
        (play_out(Game(SOLVED, seed=0)), {}, "the game is over"),
        (Game(SOLVED, seed=0).view(0), {}, "takes a Game"),
        (Game(SOLVED, seed=0), {"seconds": 0}, "seconds must be"),
    ],
)
def test_a_refusal_names_its_cause(game, options, cause):
    with pytest.raises(InputError, match=cause):
        agents.expected_value(game, **options)


@pytest.mark.parametrize("change", [{"deck": 20}, {"players": 3}, {"stock": "refill"}])
def test_optimal_refuses_what_it_cannot_solve(change):
    ((name, value),) = change.items()
    with pytest.raises(InputError, match=f"optimal is only for .*{name}=.*, not {value}"):
        agents.match("optimal", "random", replace(SOLVED, **change), games=2)


def test_optimal_beats_heuristic_in_the_arena():
    assert agents.match("optimal", "heuristic", SOLVED, games=1000).fool_rate.high < 0.5


def test_optimal_is_not_recorded_with_addresses_that_differ_in_another_process():
    assert weights_of(agents.make("optimal"), SOLVED) is None
