"""`Game`, `Rules` and `Series` as a user meets them."""

import copy
import dataclasses
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

from fool_env import Game, IllegalAction, InputError, Rules, Series, observation_slices
from fool_env.rules import FIELDS
from tests.engine.support import (
    SOME_RULES,
    label,
    plain_slices,
    play_out,
    positions,
    referee_of,
    shuffled,
    stacked,
)
from tests.referee import pack

NOT_ACTIONS = [-1, 53, 64, 2**64, 1.5, 2.0, None, True, [1], np.array([1, 2]), "", "1S", b"AS"]
ANYTHING = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-3, 60)
    | st.floats()
    | st.text(max_size=4)
    | st.sampled_from([*pack(36)[:12], "S", "centre", "refill", 2**64]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=6,
)


def snapshot(game):
    return game._state.tobytes(), game.history


def in_mid_bout():
    return next(game for game in positions(SOME_RULES[2], 1) if game.answers)


@pytest.mark.parametrize("rules", SOME_RULES, ids=label)
def test_undo_restores_every_earlier_state(rules):
    past = [(game, snapshot(game)) for game in positions(rules, 3)]
    game = past.pop()[0]
    while past:
        game.undo()
        assert snapshot(game) == past.pop()[1]
    with pytest.raises(InputError, match="no step to undo"):
        game.undo()


@pytest.mark.parametrize(
    "duplicate", [Game.clone, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_is_equal_and_independent(duplicate):
    game = in_mid_bout()
    before, twin = snapshot(game), duplicate(game)
    assert snapshot(twin) == before
    play_out(twin)
    assert snapshot(game) == before
    play_out(game)
    assert snapshot(game) == snapshot(twin)
    while twin.history:
        twin.undo()
    assert snapshot(twin) == snapshot(Game(game.rules, 1))


def test_a_seed_fixes_the_deal():
    seeds = [0, 1, 2**63, 2**64, 2**64 + 1, 2**200]
    assert len({snapshot(Game(seed=seed)) for seed in [*seeds, *seeds, np.uint8(1)]}) == len(seeds)
    assert snapshot(Game()) != snapshot(Game())
    assert referee_of(Game(seed=1, dealer=0)).stock == referee_of(Game(seed=1, dealer=1)).stock


def test_deals_are_fair():
    games = [referee_of(Game(Rules(3), seed)) for seed in range(1500)]
    for pick in (
        lambda game: game.centre,
        lambda game: game.stock[0],
        lambda game: game.stock[-1],
        lambda game: game.player,
    ):
        counts = Counter(map(pick, games))
        assert len(counts) in (3, 36)
        assert chisquare(list(counts.values())).pvalue > 0.001


def test_actions_may_be_any_integer_or_a_name_in_any_case():
    game = Game(cards=stacked("6H 7H 8H 9H TH JH QH KH 6S AH"), dealer=0)
    assert (game.action_name(52), game.action_name(4), game.action_id("6H")) == ("pass", "6S", 17)
    for action in (17, np.int8(17), np.uint64(17), np.array(17), "6H", " 6h ", np.str_("6H")):
        game.step(action)
        assert game.history == (17,)
        assert type(game.history[0]) is int
        game.undo()


@pytest.mark.parametrize("rules", SOME_RULES[:3], ids=label)
def test_every_illegal_action_is_refused_and_changes_nothing(rules):
    for step, game in enumerate(positions(rules, 5)):
        if step % 6 == 0 or game.is_over:
            before = snapshot(game)
            for action in [*set(range(53)).difference(game.legal_actions()), *NOT_ACTIONS]:
                with pytest.raises(IllegalAction):
                    game.step(action)
            assert snapshot(game) == before


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ("pass", "must lead a card"),
        ("AS", "seat 0 does not hold it"),
        ("6S 7S pass", "not a whole lead"),
        ("6S 7S 8S", "cannot be made into a pair and a card"),
        ("7S pass 6C", r"does not beat 7S \(legal: AS pass\)"),
    ],
)
def test_a_refusal_in_a_bout_says_why(steps, reason):
    game = Game.from_position(Rules(), ["6S 6H 7S 8S", "AS 6C 7C"], "D", 0)
    *legal, illegal = steps.split()
    for name in legal:
        game.step(name)
    with pytest.raises(IllegalAction, match=reason):
        game.step(illegal)


@pytest.mark.parametrize(
    ("action", "reason"),
    [("pass", "must capture"), ("6S", "centre card"), ("AC", "not an open"), ("KH", "not beat it")],
)
def test_a_refusal_in_the_ring_says_why(action, reason):
    game = Game(Rules(ninth_card="added"), cards=stacked("6H 7H 8H 9H TH JH AH KH 6S QH"))
    with pytest.raises(IllegalAction, match=reason):
        game.step(action)


DECK = shuffled(Rules(), 0)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: Game(cards=DECK[:-1]), f"missing.*{DECK[-1]}"),
        (lambda: Game(cards=[*DECK[:-1], DECK[0]]), f"repeated.*{DECK[0]}"),
        (lambda: Game(cards=[*DECK[:-1], "2S"]), "not in the deck of 36.*2S"),
        (lambda: Game(cards=[*DECK[:-1], "pass"]), "not a card"),
        (lambda: Game(cards=range(36)), "not a card"),
        (lambda: Game(cards=7), "not a list of cards"),
        (lambda: Game(dealer=2), "dealer must be .* from 0 to 1"),
        (lambda: Game(dealer=-1), "dealer"),
        (lambda: Game(seed=-1), "seed"),
        (lambda: Game(seed=1.5), "seed"),
        (lambda: Game(3), "must be a Rules"),
        (lambda: Game().view(2), "seat"),
        (lambda: Game().view(-1), "seat"),
        (lambda: Game().view(None), "seat"),
        (lambda: Game().view(0).sample(0), "Generator"),
        (lambda: Game().view(0).observation("no"), "memory must be True or False"),
        (lambda: Game().view(0).observation(np.ones(2)), "memory must be True or False"),
        (lambda: Game().action_name(53), "from 0 to 52"),
        (lambda: play_out(Game()).step("pass"), "the game is over"),
        (lambda: Rules(players=7), "players"),
        (lambda: Rules(players=2.0), "players"),
        (lambda: Rules(deck=36.0), "deck must be 36 or 52"),
        (lambda: Rules(stalemate_after=0), "stalemate_after"),
        (lambda: Rules(ninth_card="center"), "did you mean 'centre'"),
        (lambda: Rules(goal=10**5000), "goal cannot be a huge number"),
        (lambda: Rules(goal=[10**5000]), "goal cannot be"),
        (lambda: Series(seed="x"), "seed"),
    ],
)
def test_bad_input_names_its_cause(call, reason):
    with pytest.raises(InputError, match=reason):
        call()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"hands": ["6S", "7S"]}, "3 players need 3 hands"),
        ({"hands": "6S 7S 8S"}, "a hand for each seat"),
        ({"hands": ["6S", "6S", "7S"]}, "repeated"),
        ({"hands": ["2S", "6S", "7S"]}, "not in the deck"),
        ({"hands": ["", "6S", "7S"]}, "attacker, seat 0, holds no cards"),
        ({"hands": ["6S", "", ""]}, "has ended the game"),
        ({"hands": ["6S", "7S", ""], "rules": Rules(3, goal="first_out")}, "has ended the game"),
        ({"hands": ["6S", "7S", ""], "rules": Rules(3, stock="refill"), "stock": "AS"}, "refill"),
        ({"stock": ["6S"]}, "repeated"),
        ({"trump": "X"}, "not a suit"),
        ({"attacker": 3}, "attacker"),
        ({"quiet_bouts": 100}, "quiet_bouts"),
    ],
)
def test_an_impossible_position_is_refused(change, reason):
    position = {"rules": Rules(3), "hands": ["6S", "7S", "8S"], "trump": "D", "attacker": 0}
    with pytest.raises(InputError, match=reason):
        Game.from_position(**position | change)


def test_a_position_refills_from_its_stock_in_order():
    game = Game.from_position(Rules(stock="refill"), ["6S", "7S"], "D", 0, stock=pack(36)[9:16])
    game.step("6S")
    game.step("7S")
    assert game.hands == (("6H", "7H", "8H", "9H", "TH"), ("JH", "QH"))
    assert game.view(0).known_hands[1] == ()


@settings(max_examples=150)
@given(st.sampled_from(["hands", "trump", "attacker", "stock", "quiet_bouts"]), ANYTHING)
def test_any_position_is_playable_or_refused(name, value):
    position = {"hands": ["AC KC", "QC JC"], "trump": "D", "attacker": 0, name: value}
    try:
        game = Game.from_position(Rules(stock="refill"), **position)
    except InputError:
        return
    assert sum(play_out(game).returns) == 0


@settings(max_examples=100)
@given(st.sampled_from(FIELDS), ANYTHING)
def test_any_rules_are_playable_or_refused(name, value):
    try:
        rules = Rules(**{name: value})
    except InputError as error:
        assert name in str(error)  # noqa: PT017 (either outcome is right)
    else:
        assert sum(play_out(Game(rules, 0)).returns) == pytest.approx(0)


def test_rules_are_frozen_and_hold_plain_numbers():
    rules = Rules(np.int8(3), np.uint64(52))
    assert (type(rules.players), type(rules.deck), hash(rules)) == (int, int, hash(Rules(3, 52)))
    with pytest.raises(dataclasses.FrozenInstanceError):
        rules.players = 4


@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize("players", range(2, 7))
def test_the_named_slices_tile_the_observation(players, memory):
    game, start, expected = Game(Rules(players), 0), 0, {}
    for name, part in plain_slices(referee_of(game), 0, memory).items():
        expected[name] = slice(start, start := start + len(part))
    assert observation_slices(game.rules, memory) == expected


def test_the_loser_deals_the_next_game_of_a_series():
    cases = Counter()
    for rules in (Rules(), Rules(4, goal="first_out"), Rules(3, stalemate_after=2)):
        series = Series(rules, seed=0)
        game = play_out(series.next_game())
        for seed in range(40):
            seats = [(game.dealer + step) % rules.players for step in range(1, rules.players + 1)]
            sizes = game.hand_sizes
            loser = max(seats, key=sizes.__getitem__) if game.ending == "decided" else game.dealer
            cases[
                "tie" if game.ending == "decided" and sizes.count(max(sizes)) > 1 else game.ending
            ] += 1
            game = play_out(series.next_game(), seed)
            assert game.dealer == loser
        assert series.losses == tuple((np.array([g.returns for g in series.games]) < 0).sum(0))
    assert {"decided", "tie", "stalemate"} <= cases.keys()


def test_a_series_repeats_by_its_seed_and_waits_for_the_end_of_a_game():
    series = Series(seed=4)
    assert snapshot(series.next_game()) == snapshot(Series(seed=4).next_game())
    with pytest.raises(InputError, match="not over yet"):
        series.next_game()
    play_out(series.games[0])
    twin = pickle.loads(pickle.dumps(series))
    assert snapshot(twin.next_game()) == snapshot(series.next_game())


def test_global_generators_are_left_alone():
    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    Game().view(0).sample(np.random.default_rng())
    Series().next_game()
    assert before == (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
    )
