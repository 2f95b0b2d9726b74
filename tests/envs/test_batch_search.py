"""Branching a `Batch`: copies, redealing, other players' choices, and playouts."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import agents
from fool_env import PASS, Batch, Game, IllegalAction, InputError, Rules, raw_env
from tests.engine.support import SOME_RULES, label, play_out, positions
from tests.envs.support import Dice, Picky, frozen

REFILL = Rules(3, ninth_card="count", stock="refill")


def midgames(rules=REFILL, seed=0):
    return [game.clone() for game in positions(rules, seed)][:-1]


def keys(batch):
    games = map(batch.game, range(batch.size))
    return [(game.key(), game.stock) for game in games]


def finished(game, players):
    game = game.clone()
    while not game.is_over:
        game.step(players[game.current_player].act(game.view(game.current_player)))
    return game


@pytest.mark.parametrize("rules", SOME_RULES, ids=label)
def test_a_batch_of_games_shows_them_without_a_move(rules):
    games = midgames(rules)
    batch = Batch.from_games(games, seed=0)
    out = batch.observe()
    views = [game.view(game.current_player) for game in games]
    assert np.array_equal(out.observation, [view.observation() for view in views])
    assert np.array_equal(out.action_mask, [view.action_mask() for view in views])
    assert out.player.tolist() == [view.seat for view in views]
    assert not out.done.any()
    assert frozen(batch.observe()) == frozen(out)
    before = keys(batch)
    batch.step(batch.random_actions())
    assert before == [(game.key(), game.stock) for game in games]


def test_without_autoreset_a_finished_game_stays_as_it_ended():
    batch = Batch(REFILL, 32, 0, autoreset=False, skip_forced=True)
    out, at_the_end = batch.reset(), {}
    while not out.done.all():
        actions = batch.random_actions()
        assert (actions[out.done] == PASS).all()
        out = batch.step(np.where(out.done, -7, actions))
        for index in np.flatnonzero(out.done).tolist():
            returns = np.float32(batch.game(index).returns).tolist()
            assert at_the_end.setdefault(index, returns) == out.returns[index].tolist()
    assert (out.player == -1).all()
    assert not out.observation.any()
    assert out.action_mask.nonzero()[1].tolist() == [PASS] * 32
    assert frozen(batch.select([3, 3]).observe()) == frozen([array[[3, 3]] for array in out])
    assert np.array_equal(batch.playout("greedy"), out.returns)
    assert batch.actions_of(Dice()).tolist() == batch.actions_of("ppo").tolist() == [PASS] * 32
    assert not batch.reset().done.any()


def test_copies_are_independent_and_repeat_with_the_seed():
    def branched(seed):
        batch = Batch.from_games(midgames()[:9], seed=seed)
        before, copies = keys(batch), batch.select([0, 0, 0, 5])
        assert keys(copies) == [before[index] for index in (0, 0, 0, 5)]
        copies.redeal()
        assert keys(batch) == before
        again = batch.select([0, 0, 0, 5])
        again.redeal()
        return keys(copies) + keys(again)

    assert len(set(branched(1))) == 8
    assert branched(1) == branched(1) != branched(2)


def test_a_mask_selects_too():
    batch = Batch.from_games(midgames()[:3])
    assert keys(batch.select([True, False, True])) == keys(batch)[::2]


def test_a_redeal_keeps_what_the_mover_knows_and_forgets_the_rest():
    games = midgames()
    rng = np.random.default_rng(0)
    guesses = [game.view(game.current_player).sample(rng) for game in games]
    batch, other = (Batch.from_games(some, seed=1) for some in (games, guesses))
    before = frozen(batch.observe())
    batch.redeal()
    other.redeal()
    assert frozen(batch.observe()) == before
    assert keys(batch) == keys(other)
    assert any(batch.game(index).hands != game.hands for index, game in enumerate(games))


@pytest.mark.parametrize(
    "player", ["greedy", "ppo", Picky(memory=False)], ids=["greedy", "ppo", "Picky"]
)
def test_actions_of_a_player_are_its_own(player):
    games, made = midgames(), agents.make(player)
    expected = [made.act(game.view(game.current_player)) for game in games]
    actions = Batch.from_games(games).actions_of(player)
    assert (actions.dtype, actions.tolist()) == (np.int64, expected)


@pytest.mark.parametrize(
    "players", [["greedy"] * 3, ["heuristic", Picky(memory=True), "greedy"]], ids=["one", "mixed"]
)
def test_a_playout_is_the_game_that_those_players_would_play(players):
    games = midgames(replace(REFILL, stalemate_after=5))[::4]
    batch, made = Batch.from_games(games), [agents.make(player) for player in players]
    before = keys(batch)
    returns = batch.playout("greedy" if players[0] == "greedy" else players)
    assert returns.dtype == np.float32
    assert np.allclose(returns, [finished(game, made).returns for game in games])
    assert keys(batch) == before


def test_random_playouts_follow_the_seed_alone():
    def twice(threads):
        batch = Batch(size=2048, seed=3, threads=threads)
        batch.reset()
        return batch.playout(), batch.playout(), batch.actions_of("random")

    first, second, _ = twice(1)
    assert not np.array_equal(first, second)
    assert frozen(twice(1)) == frozen(twice(2))


def test_searching_leaves_the_deals_alone():
    plain, searched = (Batch(size=4, seed=0) for _ in "12")
    for batch in (plain, searched):
        batch.reset()
    searched.playout()
    searched.select([0]).redeal()
    assert frozen(plain.reset()) == frozen(searched.reset())


def test_an_endless_playout_stops_with_a_warning():
    class Taker:
        def act_batch(self, observations, masks):
            return np.where(masks[:, PASS], PASS, masks.argmax(axis=1))

        act = act_batch

    text = "6S 7H / 8S 9H / 6C 7C trump=D attacker=0 stalemate_after=2000000"
    with pytest.warns(UserWarning, match="truncated"):
        assert not Batch.from_games([Game.parse_position(text)]).playout(Taker()).any()


def test_bad_input_is_named():
    game, batch = Game(seed=0), Batch.from_games([Game(seed=0), Game(seed=1)])
    for call, message in (
        (lambda: Batch.from_games([]), "empty"),
        (lambda: Batch.from_games(game), "must be a list"),
        (lambda: Batch.from_games([game, game.view(0)]), "game 1 must be a Game"),
        (lambda: Batch.from_games([game, Game(Rules(3))]), "game 1 has players=3, not 2"),
        (
            lambda: Batch.from_games([game, play_out(game.clone())], autoreset=True),
            "game 1 is over",
        ),
        (lambda: batch.select([2]), "from 0 to 1, not 2"),
        (lambda: batch.select([-1]), "from 0 to 1, not -1"),
        (lambda: batch.select([]), "no game is selected"),
        (lambda: batch.select([False, False]), "no game is selected"),
        (lambda: batch.select([0.5]), "whole numbers"),
        (lambda: batch.select(0), "flat list"),
        (lambda: batch.playout(["greedy"]), "needs 2"),
        (lambda: batch.actions_of("gredy"), "did you mean 'greedy'"),
    ):
        with pytest.raises(InputError, match=message):
            call()
    with pytest.raises(IllegalAction, match="game 0"):
        batch.select([0], autoreset=False).step([99])
    for name in ("observe", "redeal", "playout"):
        with pytest.raises(ResetNeeded):
            getattr(Batch(), name)()


def test_a_game_that_a_step_ends_is_never_played_out_as_another():
    game = Game.parse_position("AD / 6S 7S trump=D attacker=0")
    game.step("AD")
    kept, dealt_again = (
        Batch.from_games([game]),
        Batch.from_games([game], autoreset=True).select([0]),
    )
    for batch in (dealt_again, kept):
        batch.step([52])
    assert (kept.playout().tolist(), kept.game(0).is_over) == ([[1, -1]], True)
    with pytest.raises(InputError, match="autoreset=False"):
        dealt_again.select([0, 0]).playout()


class SeededOnce:
    def __init__(self, seed=None):
        self.rng = np.random.default_rng(seed)

    def act(self, view):
        return self.rng.choice(view.legal_actions())


def test_a_named_player_takes_a_new_seed_from_the_batch_at_each_call():
    def twice(seed):
        batch = Batch.from_games([Game(seed=0)] * 16, seed)
        return [batch.playout(f"{__name__}:SeededOnce").tolist() for _ in range(2)]

    first, second = twice(1)
    assert first != second
    assert twice(1) == [first, second] != twice(2)


def test_random_playouts_by_name_and_by_player_have_the_same_odds():
    game = Game.parse_position("6S 6H AD 9C / 7S KD 8H trump=D attacker=0")
    batch = Batch.from_games([game], 0).select([0] * 20_000)
    by_name, by_player = (batch.playout(one)[:, 0] for one in ("random", agents.make("random")))
    assert 0.1 < np.mean(by_name == 1) < 0.9
    assert by_name.mean() == pytest.approx(by_player.mean(), abs=0.03)


def test_the_state_of_each_game_is_that_of_pettingzoo():
    env = raw_env(players=3, stock="refill", dtype="int8")
    env.reset(seed=3)
    while env.game.phase == "ring":
        env.step(env.game.legal_actions()[0])
    states = Batch.from_games([Game(env.rules, 0), env.game]).state()
    assert states[1].tolist() == env.state().tolist() != states[0].tolist()
    assert states[1, -104:].reshape(2, 52).sum(axis=1).tolist() == list(env.game.hand_sizes[1:])
