"""`master`: its afterstates are held to the engine, and its lookahead to a full enumeration."""

import itertools
import random

import numpy as np
import pytest

import agents
from agents.network import value_inputs as inputs
from agents.network.afterstates import UNSEEN, after_bout, after_capture, start_of_turn
from agents.network.lookahead import MOST_LEADS, best_defence, is_open_bout, reply, value_leads
from agents.network.value_network import FILE, cards_in_play, trained
from agents.solver import why_unsolvable
from agents.tactics import MAX_LEADS, list_defences, list_leads, list_leads_with
from fool_env import PASS, Game, Rules
from fool_env import compiled as fc
from fool_env.engine import state as word
from fool_env.rules import CHOICES
from tests.referee import pack

WEIGHTS = trained()


def any_games(number):
    """Each with a generator, under rules that are drawn by lot."""
    for seed in range(number):
        rng = random.Random(seed)
        options = {name: rng.choice(CHOICES[name]) for name in ("goal", "ninth_card", "stock")}
        deck, bouts = rng.choice([16, 24, 36, 52]), rng.choice([2, 8, 30])
        yield Game(Rules(rng.randint(2, 6), deck, **options, stalemate_after=bouts), seed), rng


def position_of(game, viewer):
    position = np.empty(word.STATE_SIZE, np.int64)
    start_of_turn(fc.state_of(game), viewer, position)
    return position


def play_to_afterstate(game, viewer, rng):
    """Play a turn in the ring or a whole bout at random, and return the afterstate of that."""
    before, after = position_of(game, viewer), np.empty(word.STATE_SIZE, np.int64)
    if game.phase == "ring":
        game.step(action := rng.choice(game.legal_actions()))
        after_capture(before, action, after)
        return after
    while game.phase == "lead":
        game.step(rng.choice(game.legal_actions()))
    lead, defence = fc.state_of(game)[word.LEAD], 0
    while game.phase == "defence":
        pending, action = fc.state_of(game)[word.PENDING], rng.choice(game.legal_actions())
        defence |= (pending & -pending) if action == PASS else (1 << action)
        game.step(action)
    after_bout(before, lead, defence, after)
    return after


def test_an_afterstate_is_where_the_engine_goes_but_for_the_cards_that_it_draws():
    endings, blanks = set(), 0
    for game, rng in any_games(250):
        while not game.is_over:
            was_in_ring = game.phase == "ring"
            after = play_to_afterstate(game, rng.randrange(game.rules.players), rng)
            state = fc.state_of(game)
            assert [after[at] for at in (word.PHASE, word.QUIET_BOUTS, word.RING)] == [
                state[at] for at in (word.PHASE, word.QUIET_BOUTS, word.RING)
            ]
            for known, hand in zip(after[:6].tolist(), state[:6].tolist(), strict=True):
                assert known.bit_count() == hand.bit_count()
                assert (known & fc.ALL_CARDS & ~hand) == 0
                assert (hand & ~known & ~after[UNSEEN]) == 0
                blanks += known > fc.ALL_CARDS
            # After the sweep, a card of the refill may be the lowest trump.
            if not (was_in_ring and game.phase == "lead" and after[UNSEEN]):
                assert after[word.PLAYER] == state[word.PLAYER]
        endings.add(game.ending)
    assert endings >= {"decided", "stalemate"}
    assert blanks > 500


def test_a_position_holds_only_what_its_viewer_knows():
    sampler, hidden = np.random.default_rng(0), 0
    for game, rng in any_games(60):
        while not game.is_over:
            viewer = rng.randrange(game.rules.players)
            twin = game.view(viewer).sample(sampler)
            ours, its = position_of(game, viewer), position_of(twin, viewer)
            ours[word.LEGAL] = its[word.LEGAL]  # The mover's, which a bout's afterstate replaces.
            assert ours[: UNSEEN + 1].tolist() == its[: UNSEEN + 1].tolist()
            hidden += twin.hands != game.hands
            game.step(rng.choice(game.legal_actions()))
    assert hidden > 100


def test_every_input_has_a_row_of_its_own_part():
    used, room, rows = np.empty(inputs.MOST_USED, np.int64), np.empty(6, np.int64), [[], []]
    for game, rng in any_games(250):
        while (after := play_to_afterstate(game, 0, rng))[word.PHASE] < word.DECIDED:
            seats, in_play = room[: inputs.list_players(after, room)], cards_in_play(after)
            shared = inputs.list_table_rows(after, in_play, used)
            for place in range(len(seats)):
                n = inputs.list_hand_rows(after, seats, place, in_play, used, shared)
                rows[0] += used[:shared].tolist()
                rows[1] += used[shared:n].tolist()
    assert min(rows[0]) >= 0
    assert inputs._AT_HAND - 20 < max(rows[0]) < inputs._AT_HAND <= min(rows[1])
    assert inputs.ROWS - 20 < max(rows[1]) < inputs.ROWS


def open_bouts(number, size):
    rng = random.Random(0)
    for _ in range(number):
        cards = rng.sample(pack(36), 2 * size)
        position = position_of(Game.from_position(Rules(), [cards[::2], cards[1::2]], "D", 0), 0)
        hand, room = position[word.HANDS], np.empty(MAX_LEADS, np.int64)
        yield position, room[: list_leads(hand, hand, 5, room)].tolist()


def test_of_few_defences_the_best_is_never_missed():
    room = np.empty(10_000, np.int64)
    for position, leads in open_bouts(200, 9):
        lead = max(lead for lead in leads if lead.bit_count() <= 3)
        defences = room[: list_defences(position[word.HANDS + 1], lead, room)]
        best = max(reply(position, lead, defence, WEIGHTS)[0] for defence in defences)
        assert best_defence(position, lead, lead, 0, -np.inf, WEIGHTS)[0] >= min(best, 5)


def test_the_promising_leads_are_legal_and_nearly_always_have_the_best():
    found, values, missed = np.empty(MOST_LEADS, np.int64), np.empty(MOST_LEADS, np.float32), 0
    for position, leads in open_bouts(100, 10):
        listed = found[: value_leads(position, 0, WEIGHTS, found, values)].tolist()
        assert len(set(listed)) == len(listed)
        assert set(listed) <= set(leads)
        best = max(best_defence(position, x, x, 0, -np.inf, WEIGHTS)[1] for x in leads)
        missed += values[0] < min(best, 5) - 0.5
    assert missed <= 5


def test_the_leads_that_extend_a_part_are_those_of_the_whole_list():
    rng, room = random.Random(0), np.empty(MAX_LEADS, np.int64)
    for _ in range(30):
        cards = [1 << card for card in rng.sample([c for c in range(52) if c % 13 > 7], 9)]
        leads = room[: list_leads(sum(cards), sum(cards), 5, room)].tolist()
        for size, part in itertools.product((1, 3, 5), range(5)):
            if 0 <= size - part <= 2:
                fixed = sum(cards[:part])
                listed = room[: list_leads_with(fixed, sum(cards), size, room, 0)].tolist()
                wanted = [x for x in leads if x.bit_count() == size and (x & fixed) == fixed]
                assert sorted(listed) == sorted(wanted)


def test_masters_weights_take_at_most_four_megabytes():
    assert FILE.stat().st_size <= 4_000_000


@pytest.mark.parametrize("rules", [Rules(stock="refill"), Rules(players=3)], ids=str)
def test_a_bout_is_open_once_the_solver_would_take_it(rules):
    player, found = agents.make("greedy"), set()
    for seed in range(10):
        game = Game(rules, seed)
        while (seat := game.current_player) is not None:
            found.add(is_open := bool(is_open_bout(fc.state_of(game))))
            assert is_open == (why_unsolvable(game) is None)
            game.step(player.act(game.view(seat)))
    assert found == {False, True}


@pytest.mark.parametrize(("position", "value"), [("6S / 7S / -", 0), ("7S / 6S / -", 0.5)])
def test_values_are_returns_when_others_are_out(position, value):
    view = Game.parse_position(f"{position} trump=D attacker=0").view(0)
    value = pytest.approx(value, abs=1e-6)
    assert agents.make("master").value(view) == value
    assert list(agents.make("search:simulations=9").estimates(view).values()) == [value]


def test_master_takes_a_stalemate_in_place_of_a_loss():
    game = Game.from_position(Rules(stalemate_after=1), [["6H", "AS"], ["8H", "6C", "7D"]], "S", 0)
    game.step("6H")
    master, view = agents.make("master"), game.view(1)
    assert master.act(view) == PASS
    assert master.value(view) == pytest.approx(0, abs=1e-6)


def test_among_three_players_master_goes_out_when_it_can():
    rng, master = random.Random(0), agents.make("master")
    for _ in range(60):
        pair = [rank + suit for rank in rng.choice("6789TJQKA") for suit in rng.sample("SHDC", 2)]
        cards = rng.sample([card for card in pack(36) if card not in pair], 10)
        game = Game.from_position(Rules(3), [[*pair, cards[0]], cards[1:5], cards[5:]], "S", 0)
        while game.phase == "lead":
            game.step(master.act(game.view(0)))
        assert not game.hands[0]
