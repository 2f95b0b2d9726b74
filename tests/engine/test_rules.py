"""The kernels against the reference games, the referee and the invariants of the game."""

import json
import random
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fool_env import Game, Rules
from tests.engine.support import (
    ALL_RULES,
    ROOT,
    assert_agrees,
    assert_encodes,
    label,
    positions,
    random_game,
    stacked,
)
from tests.referee import Referee, pack

REFERENCE = [
    json.loads(line) for line in (ROOT / "tests/data/games.jsonl").read_text().splitlines()
]


@pytest.mark.parametrize("number", range(36))
def test_engine_and_referee_follow_the_reference_game(number):
    case = REFERENCE[number]
    rules, cards = Rules(**case["rules"]), case["cards"].split()
    game = Game(rules, cards=cards, dealer=case["dealer"])
    referee = Referee(rules, cards, case["dealer"])
    for seat, legal, action in case["steps"]:
        assert game.current_player == referee.player == seat
        assert [*map(game.action_name, game.legal_actions())] == referee.legal() == legal.split()
        game.step(action)
        referee.step(action)
    assert_agrees(game, referee)
    assert [set(hand) for hand in game.hands] == [set(hand.split()) for hand in case["hands"]]
    assert game.ending == case["ending"]
    assert game.returns == pytest.approx(case["returns"], abs=1e-5)


@pytest.mark.parametrize("rules", ALL_RULES, ids=label)
def test_games_and_observations_agree_with_the_referee(rules):
    seed = ALL_RULES.index(rules)
    for variant in (rules, replace(rules, stalemate_after=1 + seed % 4)):
        seed += 1000
        for step, (game, referee) in enumerate(random_game(variant, seed)):
            assert_agrees(game, referee)
            if step % 7 == 0 or game.is_over:
                view, memory = game.view(step % rules.players), step % 5 > 0
                observation = view.observation(memory)
                assert_encodes(observation, view.action_mask(), referee, view.seat, memory)


@pytest.mark.parametrize("limit", range(1, 7))
def test_every_way_to_build_a_lead_agrees_with_the_referee(limit):
    # Each shape of a hand, as how many cards it has of each rank.
    shapes = [
        "1",
        "2",
        "3",
        "4",
        "11",
        "21",
        "22",
        "31",
        "32",
        "41",
        "42",
        "111",
        "211",
        "221",
        "222",
        "311",
        "2111",
        "2211",
    ]
    defender = ["AS", "AH", "AD", "AC", "KS", "KH"][:limit]
    closed = set()
    for shape in shapes:
        hand = [
            rank + suit for rank, n in zip("6789", shape, strict=False) for suit in "SHDC"[: int(n)]
        ]
        position = Rules(), [hand, defender], "D", 0
        todo, seen = [(Game.from_position(*position), Referee.from_position(*position))], set()
        while todo:
            game, referee = todo.pop()
            assert [*map(game.action_name, game.legal_actions())] == referee.legal()
            assert game.phase == referee.phase
            if game.phase == "defence":
                closed.add(len(game.lead))
                continue
            for name in referee.legal():
                if (key := (name == "pass", frozenset(referee.lead | {name}))) not in seen:
                    seen.add(key)
                    todo.append((game.clone(), referee.copy()))
                    for twin in todo[-1]:
                        twin.step(name)
    assert closed == {size for size in (1, 3, 5) if size <= limit}


@settings(max_examples=40)
@given(st.sampled_from(ALL_RULES), st.sampled_from([1, 3, 100]), st.integers(0, 2**70))
def test_cards_are_conserved_and_games_end_with_returns_that_sum_to_zero(rules, patience, seed):
    for step, game in enumerate(positions(replace(rules, stalemate_after=patience), seed)):
        piles = (*game.hands, game.ring, game.lead, game.answers, game.discards)
        cards = [card for pile in (*piles, [game.centre, game.drawn]) for card in pile]
        cards = [card for card in cards if card not in (None, "pass")]
        assert len(cards) == len(set(cards)) == rules.deck - game.stock_size
        assert set(cards) <= set(pack(rules.deck))
        assert bool(game.legal_actions()) != game.is_over
        # The ring, then at most 26 bouts with a discard, each after a run of quiet ones.
        assert step <= 43 + 27 * patience * 10
    assert sum(game.returns) == pytest.approx(0)
    assert any(game.returns) == (game.ending == "decided")


def test_small_endgames_agree_with_the_referee_in_every_ending():
    chance, endings = random.Random(0), Counter()
    for _ in range(400):
        rules = replace(chance.choice(ALL_RULES), stalemate_after=chance.choice([3, 20]))
        cards = chance.sample(pack(rules.deck), 2 * rules.players)
        hands = [
            cards[seat :: rules.players][: chance.randint(1, 2)] for seat in range(rules.players)
        ]
        position = rules, hands, chance.choice("SHDC"), chance.randrange(rules.players)
        quiet = chance.randrange(3)
        game = Game.from_position(*position, quiet_bouts=quiet)
        referee = Referee.from_position(*position, quiet)
        while referee.ending is None:
            name = chance.choice(referee.legal())
            game.step(name)
            referee.step(name)
            assert_agrees(game, referee)
        endings[game.ending] += 1
    assert endings.keys() == {"decided", "draw", "stalemate"}


@pytest.mark.parametrize("reading", ["centre", "added", "count"])
@pytest.mark.parametrize("stock", ["aside", "refill"])
def test_whoever_draws_the_last_card_sweeps(reading, stock):
    # Each suit comes in falling order, so that nothing is beaten until the last few trumps.
    falling = [rank + suit for suit in "HDCS" for rank in "AKQJT9876"]
    cards = [*falling[:8], "AS", *(card for card in falling[8:] if card != "AS")]
    rules = Rules(3, ninth_card=reading, stock=stock)
    game, referee = Game(rules, cards=cards, dealer=0), Referee(rules, cards, 0)
    while game.phase == "ring":
        sweeper = game.current_player
        name = next(name for name in referee.legal() if name not in game.sweeping)
        game.step(name)
        referee.step(name)
        assert_agrees(game, referee)
    assert (len(game.history), game.stock_size) == (27, 0)
    assert "AS" in game.hands[sweeper]


def test_a_game_can_end_on_its_first_step():
    game = Game(cards=stacked("6H 7H 8H 9H TH JH QH KH 6S AS"), dealer=1)
    game.step("6S")
    assert (game.ending, game.returns, game.hand_sizes) == ("decided", (-1, 1), (10, 0))


def test_running_out_comes_before_a_stalemate():
    game = Game.from_position(Rules(stalemate_after=1), [["6S"], ["7H"]], "D", 0)
    game.step("6S")
    game.step("pass")
    assert (game.ending, game.returns) == ("decided", (1, -1))


def test_a_long_run_of_quiet_bouts_stays_within_the_observation():
    rules = Rules(stalemate_after=10**30)
    position = rules, [["6S", "7S"], ["7H"]], "D", 0
    view = Game.from_position(*position, quiet_bouts=300).view(0)
    assert_encodes(view.observation(), view.action_mask(), Referee.from_position(*position, 300), 0)
