"""OpenSpiel's bots, policies and agents on our game, and in our arena."""

import copy

import numpy as np
import pytest

import agents
from fool_env import Game, InputError, Rules

pytestmark = pytest.mark.libraries
pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import policy, rl_agent, rl_environment  # noqa: E402
from open_spiel.python.algorithms import (  # noqa: E402
    evaluate_bots,
    ismcts,
    mcts,
    outcome_sampling_mccfr,
    random_agent,
)
from open_spiel.python.algorithms.mcts_agent import MCTSAgent  # noqa: E402
from open_spiel.python.bots.policy import PolicyBot  # noqa: E402
from open_spiel.python.bots.uniform_random import UniformRandomBot  # noqa: E402

from fool_env.spiel import RolloutEvaluator, SpielPlayer, load_game, to_game  # noqa: E402

SHORT, REFILL = Rules(deck=16), Rules(deck=20, stock="refill")


def mcts_bot(game):
    return mcts.MCTSBot(game, 2, 3, mcts.RandomRolloutEvaluator())


def fast_mcts_bot(game, simulations=5):
    return mcts.MCTSBot(game, 2, simulations, RolloutEvaluator())


def ismcts_bot(game):
    return ismcts.ISMCTSBot(game, RolloutEvaluator(), 2, 5)


def cpp_mcts_bot(game):
    return pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 0), 2, 40, 10, True, 0, False)


def nfsp(game, seat=0):
    from open_spiel.python.pytorch.nfsp import NFSP

    return NFSP(seat, game.information_state_tensor_size(), 53, [8], 100, anticipatory_param=1.0)


def random_bots(game):
    return [UniformRandomBot(seat, np.random.default_rng()) for seat in range(2)]


def histories(player, rules):
    result = agents.compare([player, "greedy"], rules, deals=2, progress=False)
    return [result.record(number).game.history for number in range(4)]


@pytest.mark.parametrize("make", [mcts_bot, ismcts_bot])
def test_searches_play_in_openspiel(make):
    game = load_game(REFILL)
    state, bot, rng = game.new_initial_state(), make(game), np.random.RandomState(0)
    bot.restart_at = lambda state: None  # OpenSpiel's ISMCTSBot lacks it.
    returns = evaluate_bots.evaluate_bots(state, [bot, UniformRandomBot(1, rng)], rng)
    assert tuple(returns) == to_game(state).returns


def test_mcts_beats_random_in_the_arena():
    game = load_game(SHORT)
    player = SpielPlayer(fast_mcts_bot(game, 40), game)
    assert agents.match(player, "random", SHORT, games=60).fool_rate.high < 0.5


def test_mcts_in_cpp_finds_the_only_win():
    position = Game.parse_position("JH AS / QH trump=S attacker=0 deck=16")
    game = load_game(SHORT)
    action = SpielPlayer(cpp_mcts_bot(game), game).act(position.view(0))
    assert position.action_name(action) == "AS"


def random_value(state):
    if state.is_terminal():
        return state.returns()[0]
    return np.mean([random_value(state.child(action)) for action in state.legal_actions()])


def test_compiled_rollouts_give_the_exact_value_of_random_play():
    position = "JS / QS KH JH trump=D attacker=0 face_down=AD,JC deck=16 stock=refill"
    state = load_game(Game.parse_position(position + " stalemate_after=1")).new_initial_state()
    for action in (None, "JS", "QS"):  # The last leads to a chance node.
        if action:
            state.apply_action(state.string_to_action(action))
        value = RolloutEvaluator(3000, seed=0).evaluate(state)
        assert value.tolist() == pytest.approx(np.array([1, -1]) * random_value(state), abs=0.04)
    assert state.is_chance_node()
    assert abs(value[0]) > 0.08


@pytest.mark.parametrize(
    "make",
    [mcts_bot, ismcts_bot, nfsp, random_bots, policy.UniformRandomPolicy],
    ids=lambda make: make.__name__,
)
def test_one_seed_repeats_a_run(make):
    game = load_game(REFILL)
    first, second = (histories(SpielPlayer(make(game), game), REFILL) for _ in range(2))
    assert first == second


def test_bots_in_cpp_play_their_own_seats_and_a_policy_bot_plays_both():
    game = load_game(SHORT)
    for agent in (
        [pyspiel.make_uniform_random_bot(0, 1), pyspiel.load_bot("uniform_random", game, 1)],
        pyspiel.make_policy_bot(game, 0, 1, pyspiel.UniformPolicy()),
    ):
        player = SpielPlayer(agent, game)
        assert copy.deepcopy(player) is player
        assert all(histories(player, SHORT))


def test_deep_cfrs_policy_plays():
    deep_cfr = pytest.importorskip("open_spiel.python.pytorch.deep_cfr", exc_type=ImportError)
    position = Game.parse_position("JS JH AD / QS KD trump=D attacker=0 deck=16")
    game = load_game(position)
    solver = deep_cfr.DeepCFRSolver(
        game,
        (8,),
        (8,),
        num_iterations=3,
        num_traversals=6,
        batch_size_advantage=8,
        batch_size_strategy=8,
        memory_capacity=1000,
    )
    solver.solve()
    player = SpielPlayer(solver, game, seed=0)
    assert {player.act(position.view(0)) for _ in range(50)} == set(position.legal_actions())


class Spy(pyspiel.Bot):
    def step(self, state):
        self.seen = to_game(state, seed=0)
        return state.legal_actions()[0]


def test_a_bot_is_shown_the_view_and_no_more():
    rules = Rules(stock="refill")
    game, spy, wrong = Game(rules, 1), Spy(), 0
    player = SpielPlayer(spy, load_game(rules), seed=0)
    while not game.is_over:
        view = game.view(game.current_player)
        action = player.act(view)
        if len(view.legal_actions()) > 1:
            assert spy.seen.view(view.seat) == view
            wrong += spy.seen.hands != game.hands
        game.step(action)
    assert wrong > 5


class Learner(rl_agent.AbstractAgent):
    def __init__(self):
        self.player_id = 1

    def step(self, time_step, is_evaluation=False):
        assert is_evaluation
        assert time_step.current_player() == 1
        self.seen = time_step.observations["info_state"][1]
        action = time_step.observations["legal_actions"][1][-1]
        return rl_agent.StepOutput(action, np.eye(53)[action])


def test_one_learner_plays_every_seat_by_its_observation():
    game, learner, seats = Game(seed=2), Learner(), set()
    player = SpielPlayer(learner, load_game())
    while not game.is_over:
        view = game.view(game.current_player)
        game.step(action := player.act(view))
        assert action == view.legal_actions()[-1]
        if len(view.legal_actions()) > 1:
            assert learner.seen == view.observation().tolist()
            seats.add(view.seat)
    assert seats == {0, 1}


def test_nfsp_plays_its_average_policy():
    game = load_game(SHORT)
    agent = nfsp(game)
    agent._rl_agent.step = None  # The best response, whose mode it is in, must not be asked.
    assert len(histories(SpielPlayer(agent, game), SHORT)) == 4
    assert agent.mode.name == "BEST_RESPONSE"


def test_a_table_without_perfect_recall_finds_its_keys_from_a_view():
    start = Game.parse_position("JS JH AD / QS KD trump=D attacker=0 deck=16")
    game = load_game(start, perfect_recall=False)
    table = policy.TabularPolicy(game)  # It raises for a key that it lacks.
    for row, mask in zip(table.action_probability_array, table.legal_actions_mask, strict=True):
        row[:] = np.eye(53)[np.flatnonzero(mask)[-1]]
    player = SpielPlayer(table, game)
    while not start.is_over:
        action = player.act(start.view(start.current_player))
        assert action == start.legal_actions()[-1]
        start.step(action)


class Historian(pyspiel.Bot):
    def step(self, state):
        return state.legal_actions()[len(state.clone().history()) % 2]


def test_whatever_needs_the_history_is_refused():
    game = load_game(SHORT)
    # It would play uniformly, and in silence, at every key that it lacks.
    table = outcome_sampling_mccfr.OutcomeSamplingSolver(game).average_policy()
    bots = [PolicyBot(seat, np.random.RandomState(), table) for seat in range(2)]
    for agent in (table, bots, Historian()):
        with pytest.raises(InputError, match="perfect_recall=False"):
            agents.match(SpielPlayer(agent, game), "random", SHORT, games=10)


class Follower(pyspiel.Bot):
    def inform_action(self, state, player, action):
        pass


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda game: "greedy", "no OpenSpiel bot, policy or rl_agent"),
        (lambda game: [mcts_bot(game)] * 3, "2 seats need 2 agents"),
        (lambda game: random_bots(game)[0], "plays seat 0, not 1"),
        (lambda game: pyspiel.make_uniform_random_bot(0, 1), "plays seat 0, not 1"),
        (lambda game: [pyspiel.make_uniform_random_bot(s, 1) for s in (1, 0)], "1, not 0"),
        (lambda game: pyspiel.make_stateful_random_bot(game, 0, 1), "cannot tell which seat"),
        (lambda game: MCTSAgent(0, 53, cpp_mcts_bot(game)), "would crash"),
        (lambda game: Follower(), "restart_at"),
        (ismcts_bot, "needs hidden cards"),
        (lambda game: pyspiel.ISMCTSBot(0, pyspiel.RandomRolloutEvaluator(1, 0), 2, 5), "resample"),
    ],
)
def test_what_cannot_play_is_refused(make, message):
    game = load_game()
    with pytest.raises(InputError, match=message):
        SpielPlayer(make(game), game)


def test_other_rules_and_other_games_are_refused():
    game = load_game(SHORT)
    agent = random_agent.RandomAgent(0, 53)
    with pytest.raises(InputError, match="deck=16, not 36"):
        agents.match(SpielPlayer(agent, game), "random")
    with pytest.raises(InputError, match="must be OpenSpiel's round_fool"):
        SpielPlayer(agent, pyspiel.load_game("kuhn_poker"))
    assert rl_environment.Environment("round_fool", deck=16).game == game


def test_an_agent_of_another_game_is_refused():
    table = outcome_sampling_mccfr.OutcomeSamplingSolver(load_game(SHORT)).average_policy()
    with pytest.raises(InputError, match="perfect_recall=True"):
        SpielPlayer(table, load_game(SHORT, perfect_recall=False))
    with pytest.raises(InputError, match="deck=20"):
        SpielPlayer(policy.UniformRandomPolicy(load_game(REFILL)), load_game(SHORT))
    with pytest.raises(InputError, match="SpielPlayer"):
        agents.match(fast_mcts_bot(load_game(SHORT)), "random", SHORT)
