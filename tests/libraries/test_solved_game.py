"""The solved game, against OpenSpiel's own algorithms."""

from dataclasses import replace

import pytest

import agents
from agents.evaluation.exact_response import BestResponse
from tests.engine.support import label
from tests.solver.support import SOLVED, late_rings, small_ring

pytestmark = pytest.mark.libraries
pytest.importorskip("pyspiel")

from open_spiel.python import policy  # noqa: E402
from open_spiel.python.algorithms import best_response, minimax  # noqa: E402

from fool_env.spiel import load_game, to_game  # noqa: E402

VARIANTS = [SOLVED, replace(SOLVED, ninth_card="added")]


class Greedy(policy.Policy):
    def __init__(self, game):
        super().__init__(game, [0, 1])
        self._player = agents.make("greedy")

    def action_probabilities(self, state, player_id=None):
        chosen = self._player.act(to_game(state, seed=0).view(state.current_player()))
        return {action: float(action == chosen) for action in state.legal_actions()}


def bouts_by(solve, seat):
    def value(state):
        bout = to_game(state, seed=0)
        assert bout.phase != "ring"
        return solve(state, bout, seat)

    return value


def our_solver(state, bout, seat):
    return agents.solve(bout) * (1 if bout.current_player == seat else -1)


def alpha_beta(state, bout, seat):
    return minimax.alpha_beta_search(load_game(bout), maximum_depth=999, maximizing_player_id=seat)[
        0
    ]


def expectiminimax(game, solve):
    """It does not prune, so it stops at the depth by which every line has left the ring."""
    seat, root = game.current_player, load_game(game).new_initial_state()
    return minimax.expectiminimax(root, game.stock_size + 1, bouts_by(solve, seat), seat)[0]


@pytest.mark.parametrize("rules", VARIANTS, ids=label)
def test_late_rings_agree_with_expectiminimax_over_the_solver(rules):
    values = []
    for game, _ in late_rings(rules, 3, 8):
        values.append(agents.expected_value(game))
        assert values[-1] == pytest.approx(expectiminimax(game, our_solver), abs=1e-12)
    assert any(value % 1 for value in values)


@pytest.mark.parametrize("rules", VARIANTS, ids=label)
def test_small_rings_agree_with_expectiminimax_over_alpha_beta(rules):
    values = []
    for game, _ in (small_ring(rules, seed) for seed in range(3)):
        values.append(agents.expected_value(game))
        assert values[-1] == pytest.approx(expectiminimax(game, alpha_beta), abs=1e-12)
    assert any(value % 1 for value in values)


@pytest.mark.parametrize("name", ["greedy", "random"])
def test_a_small_ring_has_the_same_best_response(name):
    rules = replace(SOLVED, ninth_card="added", stalemate_after=2)
    response = BestResponse(name, rules)

    def value(game):
        return max(response.action_values(game.view(game.current_player)).values())

    games = (small_ring(rules, seed)[0] for seed in range(300))
    game = next(game for game in games if value(game) > agents.expected_value(game))
    spiel = load_game(game, perfect_recall=False)
    fixed = Greedy(spiel) if name == "greedy" else policy.UniformRandomPolicy(spiel)
    theirs = best_response.BestResponsePolicy(spiel, game.current_player, fixed)
    assert theirs.value(spiel.new_initial_state()) == pytest.approx(value(game), abs=1e-9)
