"""The exact best response, to every kind of player."""

import random
import zlib
from dataclasses import replace

import numba
import numpy as np
import pytest

import agents
from agents.evaluation import exact_response as openings
from agents.evaluation.exact_response import BestResponse, exact_fool_rate
from agents.evaluation.fixed_player import Unpredictable
from agents.solver.ring_table import HISTORY
from agents.solver.ring_task import WIN
from fool_env import IllegalAction, InputError, Rules
from fool_env.compiled import LEGAL, PLAYER, CompiledPlayer, highest, lowest, state_of
from fool_env.engine.state import (
    ANSWERS,
    CENTRE,
    DEALT,
    DECK,
    DRAWN,
    RING,
)
from fool_env.game import game_at
from tests.engine.support import positions
from tests.solver.support import SOLVED, response_value, small_ring


def mostly_good(legal, good, text):
    """A fixed choice, that is `good` unless the text has an unlucky hash."""
    number = zlib.crc32(text)
    return good if number % 6 else legal[number // 6 % len(legal)]


class Moody:
    """Its errors depend on all that it can see: the history, the suits' names and its seat."""

    def __init__(self):
        self._optimal = agents.make("optimal")

    def act(self, view):
        text = view.observation().tobytes() + repr((view.trump, view.seat, view.answers)).encode()
        return mostly_good(view.legal_actions(), self._optimal.act(view), text)


class Wavering:
    """Between `greedy` and a moody player."""

    def __init__(self, greedy=0.25, claimed=0.25):
        self._greedy, self._claimed, self._chance = greedy, claimed, random.Random(0)
        self._players = agents.make("greedy"), Moody()

    def act(self, view):
        return self._players[self._chance.random() >= self._greedy].act(view)

    def probabilities(self, view):
        odds = np.zeros(53)
        odds[self._players[0].act(view)] += self._claimed
        odds[self._players[1].act(view)] += 1 - self._claimed
        return odds


@numba.njit
def by_seat(state, rng, weights):
    return lowest(state[LEGAL]) if state[PLAYER] else highest(state[LEGAL])


class Compiled(CompiledPlayer):
    def __init__(self, function):
        self._policy = function, None

    def policy(self, rules):
        return self._policy


def lowest_action(observations, masks):
    return masks.argmax(axis=-1)


def its_choice(player):
    return lambda view: {player.act(view): 1}


def its_probabilities(player):
    return lambda view: {a: p for a, p in enumerate(player.probabilities(view)) if p}


def even(player):
    return lambda view: dict.fromkeys(view.legal_actions(), 1 / len(view.legal_actions()))


@pytest.mark.parametrize(
    ("player", "odds", "rules"),
    [
        ("greedy", its_choice, replace(SOLVED, ninth_card="added", stalemate_after=2)),
        (Moody(), its_choice, replace(SOLVED, ninth_card="count")),
        (Moody(), its_choice, SOLVED),
        ("random", even, SOLVED),
        ("ppo:sample=true", its_probabilities, SOLVED),
        (Wavering(), its_probabilities, SOLVED),
    ],
)
def test_small_rings_agree_with_plain_expectimax(player, odds, rules):
    player, exploited = agents.make(player), 0
    response = BestResponse(player, rules, megabytes=16)
    for seed in range(300):
        game, referee = small_ring(rules, seed)
        seat = game.current_player
        found = max(response.action_values(game.view(seat)).values())
        gain = found - agents.expected_value(game)
        if gain or seed == 0:
            expected = response_value(game, referee, 1 - seat, odds(player), {}) * (1 - 2 * seat)
            assert found == pytest.approx(expected, abs=1e-7)
        exploited += gain > 0
        if exploited == (3 if odds is its_choice else 1):
            return
    pytest.fail("too few positions in which the player is worse than perfect")


def test_optimal_cannot_be_exploited():
    assert exact_fool_rate("optimal", SOLVED, 4).value == 0.5


def test_one_strategy_gets_one_figure_however_it_is_written():
    players = [
        Compiled(numba.njit(lambda state, rng, weights: lowest(state[LEGAL]))),
        agents.from_function(lowest_action, batched=True),
        agents.from_function(lowest_action, memory=False),
    ]
    rates = {exact_fool_rate(player, SOLVED, 1, seed=1).value for player in players}
    assert len(rates) == 1
    assert 0.5 < rates.pop() < 1


def test_the_figure_is_what_real_games_give():
    response = BestResponse("greedy", SOLVED, threads=2)
    ((_, expected),) = response.fool_rates_in_sample(30, seed=0)
    assert expected == exact_fool_rate("greedy", SOLVED, 30, seed=0)
    played = agents.match("greedy", response, SOLVED, games=60).fool_rate
    assert 0.5 < played.low < expected.value < played.high


def test_all_layouts_are_listed_once_with_each_first_draw():
    packs = openings.all_packs(SOLVED)
    states = openings.openings(SOLVED, packs, np.zeros((len(packs), 2), np.int64))
    assert (np.sort(packs) == np.sort(packs[0])).all()
    starts = zip(*states[:, [RING, CENTRE, DRAWN]].T.tolist(), strict=True)
    assert len(set(starts)) == len(packs) == 25_740 * 7


def test_all_layouts_are_played_from_every_seat_that_a_player_can_tell_apart(monkeypatch):
    packs = openings.all_packs(SOLVED)[::60_013]
    monkeypatch.setattr("agents.evaluation.exact_response.all_packs", lambda rules: packs)
    response = BestResponse(Compiled(by_seat), SOLVED)
    by_dealer = [
        next(response._gains(packs, np.tile([0, d], (len(packs), 1)), False)).mean() for d in (0, 1)
    ]
    assert by_dealer[0] != by_dealer[1]
    rate = exact_fool_rate(Compiled(by_seat), SOLVED, None)
    assert rate.low == rate.high == pytest.approx(0.5 + np.mean(by_dealer) / (4 * WIN))
    assert BestResponse(Moody(), SOLVED).fixed.sees_suits


@pytest.mark.parametrize("name", ["greedy", "heuristic", "ppo", "master", "optimal"])
def test_our_players_ignore_the_history_that_their_keys_leave_out(name):
    player, compared = agents.make(name), 0
    choose = getattr(player, "probabilities", player.act)
    for seed in range(30):
        for game in positions(SOLVED, seed):
            if game.phase in ("lead", "defence"):
                state = state_of(game)
                state[HISTORY[HISTORY != PLAYER]] = 0
                state[DEALT] = state[DECK]
                state[ANSWERS] = state_of(game)[ANSWERS] != 0  # The key tells that there are some.
                views = (
                    table.view(game.current_player) for table in (game, game_at(SOLVED, state))
                )
                assert np.array_equal(*map(choose, views))
                compared += 1
    assert compared > 300


@pytest.mark.parametrize(
    ("player", "cause"),
    [
        ("montecarlo", "MonteCarlo gave two answers .* no method probabilities"),
        ("search:simulations=2", "Search gave two answers"),
        (Wavering(greedy=0.6), "does not draw its moves by its probabilities"),
    ],
)
def test_unknown_chance_is_never_called_exact(player, cause):
    with pytest.raises(Unpredictable, match=cause):
        exact_fool_rate(player, SOLVED, 5)


class CountsItsDraws:
    """It is `heuristic` in every real game, where no seat draws more than four times."""

    def __init__(self):
        self.player, self.draws, self.in_ring = agents.make("heuristic"), 0, False

    def act(self, view):
        if view.phase == "ring":
            self.draws = self.draws + 1 if self.in_ring else 1
        self.in_ring = view.phase == "ring"
        is_confused = self.draws > 7 and not self.in_ring
        return view.legal_actions()[-1] if is_confused else self.player.act(view)


def test_a_player_that_imagined_positions_confuse_is_never_called_exact():
    with pytest.raises(Unpredictable, match="one in a real game"):
        exact_fool_rate(CountsItsDraws(), SOLVED, 3)


def test_broken_probabilities_are_named():
    with pytest.raises(InputError, match="must give 53 numbers"):
        agents.exploit(Wavering(claimed=2), SOLVED, 5)


@pytest.mark.parametrize("is_compiled", [True, False])
def test_chance_that_the_probe_misses_is_caught_in_the_search(is_compiled, monkeypatch):
    monkeypatch.setattr("agents.evaluation.fixed_player.FixedPlayer._probe", lambda self: False)
    with pytest.raises(Unpredictable, match=r"though seldom|one in a real game"):
        exact_fool_rate("montecarlo" if is_compiled else Wavering(), SOLVED, 20)


def test_an_illegal_answer_names_the_player(monkeypatch):
    monkeypatch.setattr("agents.evaluation.fixed_player.FixedPlayer._probe", lambda self: False)
    with pytest.raises(IllegalAction, match="the player Compiled returned 0"):
        exact_fool_rate(Compiled(numba.njit(lambda state, rng, weights: 0)), SOLVED, 2)


@pytest.mark.parametrize(
    ("rules", "deals", "cause"), [(Rules(), 5, "deck=16, not 36"), (SOLVED, 0, "deals must be")]
)
def test_a_refusal_names_its_cause(rules, deals, cause):
    with pytest.raises(InputError, match=cause):
        exact_fool_rate("greedy", rules, deals)
