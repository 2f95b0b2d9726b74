"""One object plays one seat of one game at a time, wherever it plays."""

import copy
import threading
from typing import ClassVar

import gymnasium
import numba
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import agents
from fool_env import Batch, Game, InputError, Rules
from fool_env import compiled as fc
from fool_env.engine.chance import random_word
from fool_env.players.roster import Entry, Seat, seats_for
from fool_env.seeds import new_rng
from tests.arena.support import Dice, Lowest, quietly, untimed
from tests.envs.support import ID

THREE = Rules(3, deck=24, stock="refill")
LOWEST = agents.from_function(lambda observations, masks: masks.argmax(axis=1), batched=True)


class Follower:
    """Fails unless it is shown each of its turns in one game, in order, after `new_game`."""

    def new_game(self):
        self.seat, self.moves = None, None

    def act(self, view):
        moves = view.moves
        own = [step for step, (seat, _, _) in enumerate(moves) if seat == view.seat]
        if self.moves is None:
            assert not own
        else:
            assert (view.seat, moves[: own[-1]]) == (self.seat, self.moves)
        self.seat, self.moves = view.seat, moves
        legal = view.legal_actions()
        return legal[len(own) % len(legal)]


class FromMoves:
    """The same moves without notes."""

    def act(self, view):
        legal = view.legal_actions()
        return legal[sum(seat == view.seat for seat, _, _ in view.moves) % len(legal)]


class Locked(Follower):
    def __init__(self):
        self.lock = threading.Lock()


def steps_of(envs, steps=60):
    (_, info), seen = envs.reset(seed=1), []
    for _ in range(steps):
        observations, rewards, _, _, info = envs.step(info["action_mask"].argmax(axis=1))
        seen.append((observations.tobytes(), rewards.tolist()))
    return seen


def test_a_view_has_every_step_with_the_card_drawn():
    game, expected = Game(THREE, seed=4), []
    while not game.is_over:
        expected.append((game.current_player, game.legal_actions()[-1], game.drawn))
        game.step(expected[-1][1])
        assert game.view(1).moves == tuple(expected)
    before = game.view(0)
    game.undo()
    assert (before.moves, game.view(0).moves) == (tuple(expected), tuple(expected[:-1]))
    assert {drawn is None for _, _, drawn in expected} == {True, False}


@pytest.mark.parametrize(
    "other", ["greedy", LOWEST, Lowest()], ids=["compiled", "batched", "plain"]
)
@pytest.mark.parametrize("rules", [Rules(deck=24), THREE])
def test_in_the_arena_notes_follow_one_game(other, rules):
    results = [
        quietly({"it": player, "other": other}, rules, deals=4, series=2)
        for player in (Follower(), FromMoves())
    ]
    assert untimed(results[0])[1] == untimed(results[1])[1]


def test_notes_that_outlast_a_game_do_not_depend_on_a_batched_opponent():
    class Counting:
        calls = 0

        def act(self, view):
            self.calls += 1
            return view.legal_actions()[self.calls % len(view.legal_actions())]

    results = [quietly({"it": Counting(), "other": one}, deals=12) for one in (LOWEST, Lowest())]
    assert untimed(results[0])[1] == untimed(results[1])[1]


def test_moves_are_whole_in_a_game_longer_than_the_kernels_log(monkeypatch):
    rules = Rules(6, deck=52)
    monkeypatch.setattr("fool_env.players.loop._LOG_BYTES", 3 * 16)
    result = quietly([Follower()], rules, against="greedy", deals=4)
    longest = result.games()["moves"].argmax()
    assert len(result.record(longest).game.history) > 4 * 16


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_each_game_of_a_vector_has_its_own_objects(mode):
    def run(opponents, **options):
        return steps_of(gymnasium.make_vec(ID, 5, opponents=opponents, **vars(THREE), **options))

    native = run([Follower(), "greedy"], autoreset_mode=mode)
    assert native == run([FromMoves(), "greedy"], autoreset_mode=mode)
    one_by_one = {
        "vectorization_mode": "sync",
        "vector_kwargs": {"autoreset_mode": AutoresetMode(mode)},
    }
    assert native == run([Follower(), "greedy"], **one_by_one)


def test_games_under_way_keep_their_objects_through_a_change_or_a_copy():
    player = Follower()
    envs = gymnasium.make_vec(ID, 4, opponents=player, deck=16)
    _, info = envs.reset(seed=0)
    for step in range(80):
        if step % 7 == 0:
            envs.opponents = [player, "random"] if step % 2 else player
        if step == 40:
            envs = copy.deepcopy(envs)
        info = envs.step(info["action_mask"].argmax(axis=1))[-1]
        assert not info["illegal_action"].any()


def test_copies_are_taken_again_at_a_reset():
    class Picking:
        pick = 0

        def act(self, view):
            return view.legal_actions()[self.pick]

    player = Picking()
    envs = gymnasium.make_vec(ID, 4, opponents=player)
    before, player.pick = steps_of(envs), -1
    assert before != steps_of(envs) == steps_of(gymnasium.make_vec(ID, 4, opponents=player))


def test_playouts_puzzles_and_the_best_response_keep_the_contract():
    def results(player):
        batch = Batch(THREE, 6, seed=0)
        batch.reset()
        found = agents.exploit(player, Rules(deck=20), 1, nodes=256, progress=False)
        games = [found.games.record(game).game.history for game in range(2)]
        return batch.playout(player).tolist(), batch.actions_of(player).tolist(), games

    assert results(Follower()) == results(FromMoves())


@pytest.mark.slow
def test_a_player_with_notes_is_shown_its_turns_before_a_puzzle():
    scores = [agents.puzzle_score(one, progress=False).solved for one in (Follower(), FromMoves())]
    assert scores[0] == scores[1] != agents.puzzle_score(Lowest(), progress=False).solved


def test_a_seat_catches_up_after_an_undo_or_a_jump():
    seat, game, plain = Seat(Follower(), THREE), Game(THREE, seed=2), FromMoves()
    for step in range(40):
        if step % 9 == 8:
            game.undo()
        action = plain.act(game.view(game.current_player))
        if step % 5:
            assert seat.choose(game, new_rng(0)) == action
        game.step(action)


def test_an_object_that_cannot_be_copied_plays_one_game_after_another():
    results = [quietly({"it": one, "b": LOWEST}, deals=3) for one in (Locked(), Follower())]
    assert untimed(results[0])[1] == untimed(results[1])[1]
    env = gymnasium.make(ID, opponents=Locked())
    assert env.reset(seed=0)[1]["action_mask"].any()


@pytest.mark.parametrize(
    "use",
    [
        lambda player: agents.match("greedy", player, THREE, games=3),
        lambda player: gymnasium.make(ID, opponents=player, players=3),
        lambda player: gymnasium.make_vec(ID, 2, opponents=player),
        lambda player: agents.exploit(player, Rules(deck=20), 1, nodes=64, progress=False),
        lambda player: seats_for([player, player], THREE, [0, 1]),
    ],
)
def test_two_of_it_are_made_from_its_name_or_refused(use):
    with pytest.raises(InputError, match=r"Locked must play several.*cannot be copied.*lock"):
        use(Locked())
    use(f"{__name__}:Locked")


def test_a_shared_or_batched_player_is_not_copied():
    class Shared(Lowest):
        calls = 0

        def __deepcopy__(self, memo):
            return self

        def act(self, view):
            self.calls += 1
            return super().act(view)

    class Batched(Locked):
        rows = 0

        def act_batch(self, observations, masks):
            self.rows += len(masks)
            return masks.argmax(axis=1)

    shared, batched = Shared(), Batched()
    moves = quietly([shared, batched], THREE, deals=3).games()["moves"].sum()
    assert shared.calls + batched.rows == moves


def test_a_player_that_remembers_does_not_meet_a_pack_twice():
    class Remembering(Lowest):
        foreseen: ClassVar = []

        def act(self, view):
            if view.phase == "ring":
                draw = view.dealer, view.centre, view.stock_size, view.drawn
                self.foreseen.append(draw in vars(self).setdefault("draws", set()))
                self.draws.add(draw)
            return super().act(view)

    class Single(Remembering):
        def __deepcopy__(self, memo):
            return self

    def share_foreseen(*entrants):
        Remembering.foreseen.clear()
        quietly([*entrants, "random"], deals=10)
        return np.mean(Remembering.foreseen)

    twice = Remembering()
    assert share_foreseen(Single(), "greedy") > 0.2
    assert share_foreseen(Remembering(), "greedy") < 0.02 > share_foreseen(twice, twice)


def test_a_users_player_never_gets_the_generators_own_numbers():
    dice = Dice()
    Entry(dice, Rules()).choose(Game(seed=0)._state[None], new_rng(5)[None])
    assert dice.seed != random_word(new_rng(5))


def test_a_seed_that_would_be_ignored_is_refused():
    with pytest.raises(InputError, match="leave the seed out of 'random:seed=3'"):
        gymnasium.make(ID, opponents="random:seed=3")


@numba.njit
def by_sign(state, rng, weights):
    return fc.lowest(state[fc.LEGAL]) if weights[0] > 0 else fc.highest(state[fc.LEGAL])


class Signed(fc.CompiledPlayer):
    weights = np.ones(1, np.float32)

    def policy(self, rules):
        return by_sign, self.weights


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_a_compiled_players_new_weights_are_played(mode):
    player = Signed()
    envs = gymnasium.make_vec(ID, 2, mode, opponents=player)
    before, player.weights = steps_of(envs), -player.weights
    assert before != steps_of(envs) == steps_of(gymnasium.make_vec(ID, 2, opponents=player))


def finish(env, info):
    while info["action_mask"].any():
        info = env.step(info["action_mask"].argmax())[-1]


def test_a_game_that_is_open_in_an_environment_keeps_its_object_to_itself():
    player, batch = Follower(), Batch(size=2, seed=0)
    env = gymnasium.make(ID, opponents=player, seat=0)
    info = env.reset(seed=0)[1]
    for _ in range(3):
        info = env.step(info["action_mask"].argmax())[-1]
    notes = vars(player).copy()
    batch.reset()
    batch.actions_of(player)
    batch.playout(player)
    Seat(player, Rules()).choose(Game(seed=1), new_rng(0))
    assert vars(player) == notes
    finish(env, info)


def test_one_game_at_a_time_needs_no_copy():
    class Costly(Follower):
        copies = 0

        def __deepcopy__(self, memo):
            Costly.copies += 1
            return Costly()

    env = gymnasium.make(ID, opponents=Costly())
    for seed in range(3):
        finish(env, env.reset(seed=seed)[1])
    assert Costly.copies == 0


def test_a_game_that_is_given_up_frees_its_object():
    player = Locked()
    env, other = (gymnasium.make(ID, opponents=player) for _ in range(2))
    env.reset(seed=0)
    env.opponents = player
    finish(env, env.reset(seed=0)[1])
    assert env.step(env.reset(seed=0)[1]["action_mask"].argmin())[-1]["illegal_action"]
    finish(other, other.reset(seed=0)[1])


def test_a_game_against_a_person_keeps_its_object_to_itself():
    player, game = Follower(), Game(seed=0)
    [seat] = seats_for([player], Rules(), [0])
    seat.choose(game, new_rng(0))
    notes = vars(player).copy()
    quietly([player, "greedy"], deals=2)
    assert seat.player is player
    assert vars(player) == notes


class Graph(Follower):
    """As a player that keeps a tensor with a gradient: once it has played, it cannot be copied."""

    def act(self, view):
        self.lock = threading.Lock()
        return super().act(view)


def test_a_player_that_cannot_be_copied_once_it_has_played():
    env = gymnasium.make(ID, opponents=(player := Graph()), **vars(THREE))
    for seed in range(3):
        _, info = env.reset(seed=seed)
        for _ in range(4):
            info = env.step(info["action_mask"].argmax())[-1]
    with pytest.raises(InputError, match="middle of another game"):
        quietly([player, "greedy"], deals=1)
    env.close()
    assert quietly([player, "greedy"], deals=1).deals == 1
    options = {"rules": Rules(deck=24), "deals": 1, "nodes": 64, "progress": False}
    with pytest.raises(InputError, match="Name it as module:Class"):
        agents.exploit(Graph(), **options)
    assert agents.exploit("tests.players.test_contract:Graph", **options).deals == 1
