"""`master`'s lookahead restates the ring and the bouts, so here it is held to the engine."""

import itertools
import random

import numpy as np
import pytest

import agents
from agents.network.lookahead import best_defence, is_open_bout, is_open_ring, ring_position
from agents.network.value_networks import (
    CERTAIN,
    FOLDER,
    after_bout,
    after_turn,
    bout_odds,
    ring_odds,
    trained,
)
from agents.network.value_networks import next_position as after_capture
from agents.players import ppo as shipped
from agents.solver import why_unsolvable
from agents.tactics import MAX_LEADS, list_defences, list_leads, list_leads_with
from fool_env import PASS, Game, Rules
from fool_env import compiled as fc

WEIGHTS = trained("bouts", "ring")


def odds_for(seat, game):
    """What the networks make of a game before a draw or a lead, by the engine's own account."""
    if game.is_over:
        return CERTAIN * game.returns[seat]
    state, mover = fc.state_of(game), game.current_player
    if game.phase == "ring":
        odds = ring_odds(ring_position(state), WEIGHTS)
    else:
        odds = bout_odds(state[fc.HANDS + mover], state[fc.HANDS + 1 - mover], WEIGHTS)
    return odds if mover == seat else -odds


@pytest.mark.parametrize("deck", [16, 24, 36])
def test_a_capture_leads_where_the_engine_goes(deck):
    rng = random.Random(0)
    for seed in range(100):
        game = Game(Rules(deck=deck), seed)
        while game.phase == "ring":
            state, seat = fc.state_of(game), game.current_player
            game.step(action := rng.choice(game.legal_actions()))
            captured = 0 if action == PASS else 1 << action
            after = after_capture(ring_position(state), state[fc.DRAWN], captured)
            assert after_turn(after, WEIGHTS) == pytest.approx(odds_for(seat, game))


def test_a_defence_leads_where_the_engine_goes():
    rng, bouts = random.Random(0), 0
    for seed in range(40):
        game = Game(Rules(), seed)
        while not game.is_over:
            if game.phase != "defence":
                game.step(rng.choice(game.legal_actions()))
                continue
            state, seat, defence = fc.state_of(game), game.attacker, 0
            while game.phase == "defence":
                pending, action = fc.state_of(game)[fc.PENDING], rng.choice(game.legal_actions())
                defence |= (pending & -pending) if action == PASS else (1 << action)
                game.step(action)
            hands, bouts = (state[fc.HANDS + seat], state[fc.HANDS + 1 - seat]), bouts + 1
            assert after_bout(*hands, defence, WEIGHTS) == pytest.approx(odds_for(seat, game))
    assert bouts > 200


def test_of_few_defences_the_best_is_never_missed():
    rng, room = random.Random(0), np.empty(10_000, np.int64)
    for _ in range(300):
        cards = [1 << card for card in rng.sample([c for c in range(52) if c % 13 > 3], 20)]
        lead, hand, rest = sum(cards[:3]), sum(cards[3:12]), sum(cards[12:])
        defences = room[: list_defences(hand, lead, room)]
        best = min(after_bout(rest, hand, defence, WEIGHTS) for defence in defences)
        assert best_defence(rest, hand, lead, 0, -np.inf, WEIGHTS)[0] == pytest.approx(best)


def test_the_leads_that_extend_a_part_are_those_of_the_whole_list():
    rng, room = random.Random(0), np.empty(MAX_LEADS, np.int64)
    for _ in range(30):
        cards = [1 << card for card in rng.sample([c for c in range(52) if c % 13 > 7], 9)]
        leads = room[: list_leads(sum(cards), sum(cards), 5, room)].tolist()
        for size, part in itertools.product((1, 3, 5), range(5)):
            if 0 <= size - part <= 3:
                fixed = sum(cards[:part])
                listed = room[: list_leads_with(fixed, sum(cards), size, room, 0)].tolist()
                wanted = [x for x in leads if x.bit_count() == size and (x & fixed) == fixed]
                assert sorted(listed) == sorted(wanted)


@pytest.mark.parametrize(
    ("rules", "in_ring", "in_first_bout"),
    [
        (Rules(), True, True),
        (Rules(deck=52), False, True),
        (Rules(ninth_card="count"), False, True),
        (Rules(stock="refill"), False, False),
        (Rules(players=3), False, False),
        (Rules(stalemate_after=3), True, False),
    ],
    ids=str,
)
def test_the_value_networks_play_only_the_game_that_they_know(rules, in_ring, in_first_bout):
    game = Game(rules, seed=1)
    assert is_open_ring(fc.state_of(game)) == in_ring
    while game.phase == "ring":
        game.step(game.legal_actions()[0])
    assert is_open_bout(fc.state_of(game)) == in_first_bout


def test_master_plays_each_rule_set_from_at_most_two_megabytes():
    def size(file):
        return file.stat().st_size

    scorers = (shipped.FOLDER / shipped.MASTER).glob("*/*.safetensors")
    assert sum(map(size, FOLDER.glob("*.safetensors"))) + max(map(size, scorers)) < 2_000_000


@pytest.mark.parametrize("rules", [Rules(stock="refill"), Rules(players=3)], ids=str)
def test_a_bout_is_open_once_the_solver_would_take_it(rules):
    player, found = agents.make("greedy"), set()
    for seed in range(10):
        game = Game(rules, seed)
        while (seat := game.current_player) is not None:
            found.add(is_open := is_open_bout(fc.state_of(game)))
            assert is_open == (why_unsolvable(game) is None)
            game.step(player.act(game.view(seat)))
    assert found == {False, True}


@pytest.mark.parametrize(("position", "value"), [("6S / 7S / -", 0), ("7S / 6S / -", 0.5)])
def test_values_are_returns_when_others_are_out(position, value):
    view = Game.parse_position(f"{position} trump=D attacker=0").view(0)
    assert agents.make("master").value(view) == value
    assert list(agents.make("search:simulations=9").estimates(view).values()) == [value]
