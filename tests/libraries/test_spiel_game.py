"""The OpenSpiel game, against OpenSpiel's own checks and our `Game`."""

import copy
import pickle
import random
from collections import Counter
from contextlib import nullcontext
from itertools import chain, islice, permutations

import numpy as np
import pytest

import agents
from fool_env import Game, IllegalAction, InputError, Record, Rules, observation_slices
from tests.engine.support import SOME_RULES, label

pytestmark = pytest.mark.libraries
pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import observation, policy  # noqa: E402
from open_spiel.python.algorithms import best_response, generate_playthrough, minimax  # noqa: E402

from fool_env.spiel import load_game, to_game, to_state  # noqa: E402

RULES = [*SOME_RULES, Rules(deck=16), Rules(deck=20, stock="refill"), Rules(3, 24, stock="refill")]
REFILLS = [rules for rules in RULES if rules.stock == "refill"] + [Rules(6, 52, stock="refill")]


def random_states(state, seed):
    """Every state on the way to the end. It is one object, which moves on."""
    chance = random.Random(seed)
    yield state
    while not state.is_terminal():
        state.apply_action(chance.choice(state.legal_actions()))
        yield state


def random_games(rules, seed):
    chance, game = random.Random(seed), Game(rules, seed)
    yield game
    while not game.is_over:
        game.step(chance.choice(game.legal_actions()))
        yield game


def with_hidden_cards(rules, seed):
    """A game whose history starts in mid-game, with cards hidden in a hand."""
    for game in random_games(rules, seed):
        if len(game.lead) > 0 and game.view(0).known_hands != game.hands:
            return game.view(0).sample(np.random.default_rng(seed))
    return with_hidden_cards(rules, seed + 1000)


@pytest.mark.parametrize("rules", RULES, ids=label)
def test_it_passes_random_sim_test(rules):
    game = pyspiel.load_game("round_fool", vars(rules))
    assert game == load_game(rules)
    pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)


def test_its_variants_pass_random_sim_test():
    position = Game.parse_position("6S 6H AD / 7S KD trump=D attacker=0")
    for game in (
        load_game(perfect_recall=False),
        load_game(position),
        load_game(Game(Rules(deck=16), 0)),
        to_state(with_hidden_cards(Rules(3, stock="refill"), 0)).get_game(),
    ):
        assert pyspiel.load_game(str(game)) == game
        pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)


def test_openspiel_writes_a_playthrough():
    text = generate_playthrough.playthrough("round_fool(deck=16,stock=refill)", None, seed=0)
    assert "IsTerminal() = True" in text


@pytest.mark.parametrize("rules", RULES, ids=label)
def test_a_state_agrees_with_its_game_at_every_step(rules):
    for game in random_games(rules, 1):
        state = to_state(game)
        assert state.legal_actions() == game.legal_actions()
        assert tuple(state.returns()) == game.returns
        for seat in range(rules.players):
            expected = game.view(seat).observation().tolist()
            assert state.observation_tensor(seat) == expected
            assert pyspiel.State.information_state_tensor(state, seat) == expected
        back = to_game(state, seed=0)
        assert (back.key(), back.history, back.dealer) == (game.key(), game.history, game.dealer)
    assert state.is_terminal()
    assert Record.parse(str(Record(back))).game.key() == game.key()
    assert len(state.history()) - len(game.history) == 2 + rules.deck - game.stock_size


def test_a_game_that_starts_in_mid_game_keeps_its_views():
    game = with_hidden_cards(Rules(3, stock="refill"), 2)
    for _ in range(12):
        state = to_state(game)
        assert [to_game(state).view(seat) for seat in range(3)] == [*map(game.view, range(3))]
        again = state.get_game().new_initial_state()
        for action in state.history():
            again.apply_action(action)
        assert str(again) == str(state)
        game.step(game.legal_actions()[0])


def test_a_state_has_no_order_of_the_stock():
    game = Game(seed=0)
    twin = Game(cards=[*game.ring, game.centre, game.drawn, *game.stock], dealer=game.dealer)
    other = Game(cards=[*game.ring, game.centre, game.drawn, *game.stock[::-1]], dealer=game.dealer)
    assert to_state(twin).serialize() == to_state(other).serialize()
    assert str(load_game(twin)) == str(load_game(other))
    stocks = [to_game(to_state(game), seed).stock for seed in (1, 1, 2)]
    assert stocks[0] == stocks[1] != stocks[2]


def test_the_chance_nodes_of_a_deal():
    state, sizes = load_game(Rules(3, 24)).new_initial_state(), []
    while state.is_chance_node():
        outcomes, odds = zip(*state.chance_outcomes(), strict=True)
        assert set(odds) == {1 / len(odds)}
        sizes.append(len(outcomes))
        state.apply_action(outcomes[-1])
    assert sizes == [3, 4, 6, *range(23, 14, -1)]
    game = to_game(state)
    assert (game.dealer, game.centre, game.current_player) == (2, "AC", 0)


def test_the_game_type_follows_the_rules():
    kinds = pyspiel.GameType
    assert load_game().get_type().information == kinds.Information.PERFECT_INFORMATION
    refill = load_game(Rules(stock="refill")).get_type()
    assert refill.information == kinds.Information.IMPERFECT_INFORMATION
    assert refill.chance_mode == kinds.ChanceMode.EXPLICIT_STOCHASTIC


def test_only_a_game_without_perfect_recall_claims_an_information_state_tensor():
    assert not load_game().get_type().provides_information_state_tensor
    assert load_game(perfect_recall=False).get_type().provides_information_state_tensor


def test_a_start_is_refused_exactly_where_a_seat_cannot_work_out_the_hands():
    rng, outcomes = np.random.default_rng(0), set()
    rules = Rules(deck=20, ninth_card="added", stock="refill")
    for game in chain.from_iterable(random_games(rules, seed) for seed in range(4)):
        samples = [game.view(seat).sample(rng) for seat in (0, 1) for _ in range(20)]
        is_secret = any(sample.hands != game.hands for sample in samples)
        with pytest.raises(InputError, match="hidden") if is_secret else nullcontext():
            load_game(game)
        outcomes.add((is_secret, game.view(0).known_hands == game.hands))
    assert outcomes >= {(True, False), (False, False), (False, True)}


def test_a_resampled_start_replays_without_the_real_hidden_cards():
    state = to_state(with_hidden_cards(Rules(stock="refill"), 0))
    other = state.resample_from_infostate(0, lambda: 0.5)
    assert str(other.get_game().new_initial_state()) == str(other) != str(state)


def test_a_game_of_nothing_but_taking_is_within_the_longest():
    game = load_game(Rules(6, stalemate_after=40))
    for seed in range(5):
        chance, state = random.Random(seed), game.new_initial_state()
        while not state.is_terminal():
            legal = state.legal_actions()
            state.apply_action(chance.choice(legal) if state.is_chance_node() else legal[-1])
        chances = sum(step.player < 0 for step in state.full_history())
        assert chances <= game.max_chance_nodes_in_history()
        assert state.move_number() - chances <= game.max_game_length()


def test_copies_are_independent():
    *_, state = islice(random_states(load_game(REFILLS[0]).new_initial_state(), 0), 40)
    before = str(state), state.information_state_string(0), state.history()
    for twin in (state.clone(), copy.deepcopy(state), pickle.loads(pickle.dumps(state))):
        assert (str(twin), twin.information_state_string(0), twin.history()) == before
        *_, end = random_states(twin, 1)
        assert end.is_terminal()
        assert (str(state), state.information_state_string(0), state.history()) == before
    game = pickle.loads(pickle.dumps(state.get_game()))
    assert game == state.get_game()
    assert game.new_initial_state().is_chance_node()


def test_information_states_recall_the_past_and_observations_do_not():
    cards = Game(seed=0)
    decks = [
        [*ring, cards.centre, cards.drawn, *cards.stock] for ring in (cards.ring, cards.ring[::-1])
    ]
    games = [Game(cards=deck, dealer=0) for deck in decks]
    first, second = map(to_state, games)
    assert first.observation_string(0) == second.observation_string(0)
    assert first.information_state_string(0) != second.information_state_string(0)
    forgetful = to_state(games[0], perfect_recall=False)
    assert forgetful.information_state_string(0) == first.observation_string(0)


def test_an_information_state_has_its_own_hidden_cards_and_no_others():
    hidden = 0
    for seed in range(4):
        for game in random_games(Rules(3, stock="refill"), seed):
            state, view = to_state(game), game.view(1)
            unseen = {*game.hands[0], *game.hands[2]} - set().union(*view.known_hands)
            hidden += len(unseen)
            for text in (state.information_state_string(1), state.observation_string(1)):
                assert not [card for card in (*unseen, *game.stock) if card in text]
                assert all(card in text for card in view.hand)
    assert hidden > 100


def check_resampling(state, seat, sampler):
    """Returns whether anything changed."""
    other = state.resample_from_infostate(seat, sampler)
    assert other.information_state_string(seat) == state.information_state_string(seat)
    assert other.observation_string(seat) == state.observation_string(seat)
    assert other.observation_tensor(seat) == state.observation_tensor(seat)
    assert other.current_player() == state.current_player()
    assert other.move_number() == state.move_number()
    if not state.is_chance_node():
        game = to_game(other)
        assert game.view(seat) == to_game(state).view(seat)
        cards = [card for part in (*game.hands, game.stock, game.discards) for card in part]
        assert len(cards) == len(set(cards))
    return str(other) != str(state)


@pytest.mark.parametrize("rules", REFILLS, ids=label)
def test_resampling_keeps_what_the_seat_knows(rules):
    sampler, changes = random.Random(0).random, 0
    for seed in range(3):
        for game in (load_game(rules), to_state(with_hidden_cards(rules, seed)).get_game()):
            for state in random_states(game.new_initial_state(), seed):
                changes += check_resampling(state, seed % rules.players, sampler)
    assert changes > 20


def test_a_resampled_state_tells_nothing_of_the_real_one():
    game, different = load_game(Rules(3, stock="refill")), 0
    walks = (random_states(game.new_initial_state(), seed) for seed in range(5))
    for state in chain.from_iterable(walks):
        twin = state.resample_from_infostate(0, lambda: 0.25)
        different += twin.history() != state.history()
        samples = [one.resample_from_infostate(0, lambda: 0.5) for one in (state, twin)]
        assert samples[0].history() == samples[1].history()
    assert different > 20


def test_resampling_is_uniform_over_the_histories_that_fit():
    """Seat 1 draws three cards and leads KC, which closes the lead: so it holds no pair."""
    game = Game.parse_position(
        "JS JD QD KD AD / TS JH QC trump=D attacker=1 deck=20 stock=refill "
        "face_down=KC,AH,TH,TC,AS,KS,QS"
    )
    for action in ("TS", "pass", "KC"):
        game.step(action)
    state, sampler = to_state(game), random.Random(0).random
    samples = (state.resample_from_infostate(0, sampler) for _ in range(2400))
    counts = Counter(tuple(map(game.action_name, sample.history()[2:5])) for sample in samples)
    hands = [("KC", ten, ace) for ten in ("TH", "TC") for ace in ("AH", "AS")]
    assert set(counts) == {order for hand in hands for order in permutations(hand)}
    assert 65 < min(counts.values()) <= max(counts.values()) < 135


def test_observers_have_the_named_slices():
    game = Game(Rules(3), 0)
    state = to_state(game)
    observer = observation.make_observation(state.get_game())
    observer.set_from(state, 2)
    assert observer.dict.keys() == observation_slices(Rules(3)).keys()
    assert observer.tensor.tolist() == game.view(2).observation().tolist()
    public = pyspiel.IIGObservationType(True, False, pyspiel.PrivateInfoType.NONE)
    assert observation.make_observation(state.get_game(), public) is None


def test_openspiels_exact_algorithms_agree_with_our_solver():
    values = set()
    for hands in ("JS JH AD / QS KD", "JS KH / QS AH", "JS JH QC / KS KH AD"):
        start = Game.parse_position(f"{hands} trump=D attacker=0 deck=16 stalemate_after=3")
        game, value = load_game(start), agents.solve(start)
        assert minimax.alpha_beta_search(game, maximum_depth=99)[0] == value
        assert minimax.expectiminimax(game.new_initial_state(), 99, None, 0)[0] == value
        response = best_response.BestResponsePolicy(game, 0, policy.UniformRandomPolicy(game))
        assert response.value(game.new_initial_state()) >= value
        values.add(value)
    assert len(values) > 1


def test_an_illegal_action_changes_nothing():
    chance, decision = load_game().new_initial_state(), to_state(Game(seed=0))
    for state, action in ((chance, 2), (decision, 0), (decision, 99)):
        before = state.serialize()
        with pytest.raises(IllegalAction):
            state.apply_action(action)
        assert state.serialize() == before


def other_start():
    start = load_game(Game(Rules(deck=16), 0)).get_parameters()["start"]
    return pyspiel.load_game("round_fool", {"start": start})


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: pyspiel.load_game("round_fool(stock=refil)"), "did you mean 'refill'"),
        (lambda: pyspiel.load_game("round_fool(players=7)"), "players must be"),
        (lambda: pyspiel.load_game("round_fool", {"start": "6S / 7S"}), "load_game"),
        (other_start, "other rules"),
        (lambda: load_game(Rules(stalemate_after=10**12)), "stalemate_after must be"),
        (lambda: load_game("round_fool"), "a Rules or a Game"),
        (lambda: load_game(perfect_recall="no"), "True or False"),
        (lambda: to_state(Game().view(0)), "view.sample"),
        (lambda: to_game(load_game().new_initial_state()), "no chance nodes"),
        (lambda: to_game(Game()), "a state of round_fool"),
        (lambda: to_state(Game()).observation_tensor(2), "player must be"),
        (lambda: load_game().new_initial_state().observation_tensor(), "name one"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
