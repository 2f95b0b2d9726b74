"""A view holds all that its seat has seen and nothing else, and its samples agree with it."""

import pickle
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from fool_env import Game, Rules
from tests.engine.support import (
    RULE_SETS,
    SOME_RULES,
    label,
    play_out,
    positions,
    random_game,
    shuffled,
    stacked,
)
from tests.referee import Referee, action_id, can_become_lead, is_lead

PUBLIC = [
    "trump",
    "phase",
    "dealer",
    "current_player",
    "attacker",
    "defender",
    "ring",
    "centre",
    "drawn",
    "sweeping",
    "lowest_trump",
    "lead",
    "answers",
    "to_answer",
    "discards",
    "stock_size",
    "hand_sizes",
    "quiet_bouts",
    "ending",
    "returns",
]


def public(table):
    return [getattr(table, name) for name in PUBLIC]


@pytest.mark.parametrize("rules", RULE_SETS[::7], ids=label)
def test_a_seat_cannot_tell_a_sample_from_the_real_game(rules):
    rng = np.random.default_rng(0)
    for step, (game, referee) in enumerate(random_game(rules, 11)):
        if step % 5 and not game.is_over:
            continue
        seat = int(rng.integers(rules.players))
        view = game.view(seat)
        known = [hand - referee.secret for hand in referee.hands]
        known[seat] = referee.hands[seat]
        assert [set(hand) for hand in view.known_hands] == known
        assert view.legal_actions() == (game.legal_actions() if seat == referee.player else [])

        sample = view.sample(rng)
        assert public(sample) == public(view) == public(game)
        assert (sample.view(seat), hash(sample.view(seat))) == (view, hash(view))
        assert (sample.hands[seat], sample.history) == (view.hand, ())
        unseen = referee.secret | set(referee.stock)
        cards = [card for hand in sample.hands for card in hand]
        assert len(cards) == len(set(cards))
        for seen, hand in zip(known, sample.hands, strict=True):
            assert seen <= set(hand) <= seen | unseen
    assert sum(play_out(Game(rules, 11).view(0).sample(rng)).returns) == pytest.approx(0)


@pytest.mark.parametrize("rules", SOME_RULES, ids=label)
def test_the_places_of_unseen_cards_leave_no_trace(rules):
    """Replay a game from a deck in which two cards that seat 0 has not seen are swapped."""
    rng, compared = np.random.default_rng(0), 0
    for seed in range(12):
        cards = shuffled(rules, seed)
        game, referee = Game(rules, cards=cards, dealer=0), Referee(rules, cards, 0)
        for _ in range(3 * seed):
            if not game.is_over:
                name = str(rng.choice(referee.legal()))
                game.step(name)
                referee.step(name)
        unseen = (referee.secret - referee.hands[0]) | set(referee.stock[referee.phase == "ring" :])
        if len(unseen) < 2:
            continue
        # One of the two comes from a hand, if any hand has a secret.
        first = min(unseen, key=lambda card: (card not in referee.secret, card))
        second = str(rng.choice(sorted(unseen - {first})))
        swapped = [{first: second, second: first}.get(card, card) for card in cards]
        other = Game(rules, cards=swapped, dealer=0)
        for action in game.history:
            if action in other.legal_actions():
                other.step(action)
        if other.history != game.history or public(other) != public(game):
            continue  # The swap showed, as when it moved the lowest trump.
        ours, theirs = game.view(0), other.view(0)
        assert ours == theirs
        assert (str(ours), pickle.dumps(ours)) == (str(theirs), pickle.dumps(theirs))
        compared += 1
    assert compared >= 6


def test_a_view_is_a_snapshot():
    game = Game(seed=0)
    view = game.view(0)
    before = public(view)
    play_out(game)
    play_out(view.sample(np.random.default_rng(0)))
    assert public(view) == before
    assert view == Game(seed=0).view(0) != Game(seed=0).view(1)


def after_the_sweep():
    """Seat 0 sweeps and shows TS. Seat 1 has drawn five cards, so none is a lower trump."""
    cards = stacked("6H 7H 8H 9H TH JH QH KH TS AS 6D 7D 8D 9D TD")
    game = Game(Rules(stock="refill"), cards=cards, dealer=1)
    game.step("TS")
    return game


def sampled_hands(game, seat, other, times=300):
    rng, view = np.random.default_rng(0), game.view(seat)
    return [set(view.sample(rng).hands[other]) for _ in range(times)]


def test_samples_are_uniform_over_what_the_lowest_trump_allows():
    counts = Counter(card for hand in sampled_hands(after_the_sweep(), 0, 1) for card in hand)
    assert {card for card in counts if card[1] == "S"} == {"JS", "QS", "KS"}
    assert len(counts) == 36 - 10 - 4
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_only_cards_drawn_later_may_be_lower_trumps():
    game = Game(
        Rules(stock="refill"),
        cards=stacked("6H 7H 8H 9H TH JH QH KH TS AS AH 7D 8D 9D TD"),
        dealer=1,
    )
    for name in ("TS", "6H", "pass", "AH"):  # Seat 1 beats a card, and draws one: 6S.
        game.step(name)
    low = {"6S", "7S", "8S", "9S"}
    assert {len(hand & low) for hand in sampled_hands(game, 0, 1)} == {0, 1}
    game.step("6S")
    assert {len(hand & low) for hand in sampled_hands(game, 0, 1)} == {0}


def test_the_real_hands_are_always_among_the_possible_ones():
    rules, checked = Rules(2, stock="refill"), 0
    for seed in range(25):
        for game in positions(rules, seed):
            hidden = set(game.hands[1]) - set(game.view(0).known_hands[1])
            if len(hidden) + game.stock_size <= 4 and hidden and game.stock_size:
                assert set(game.hands[1]) in sampled_hands(game, 0, 1, times=60)
                checked += 1
    assert checked > 10


def test_an_attacker_in_a_sample_can_finish_the_lead():
    rng, sizes = np.random.default_rng(0), Counter()
    for seed in range(25):
        for game in positions(Rules(3, 52, stock="refill"), seed):
            if not game.stock_size:
                break
            if game.phase == "lead" and game.lead:
                sample = game.view(game.defender).sample(rng)
                hand, limit = sample.hands[game.attacker], game.hand_sizes[game.defender]
                assert can_become_lead(game.lead, hand, limit)
                addable = [
                    card
                    for card in hand
                    if can_become_lead({*game.lead, card}, set(hand) - {card}, limit)
                ]
                expected = [action_id(card, game.trump) for card in addable]
                assert addable
                assert sample.legal_actions() == expected + [52] * is_lead(game.lead)
                sizes[len(game.lead)] += 1
    assert sizes.keys() == {1, 2, 3, 4}
