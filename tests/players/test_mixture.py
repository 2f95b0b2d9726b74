import copy
from collections import Counter

import gymnasium
import pytest

import agents
from agents.players.prompt import VERSION
from fool_env import Game, InputError, Rules
from tests.arena.support import by_name, quietly
from tests.envs.support import ID
from tests.players.test_contract import THREE, Follower, Locked, steps_of
from tests.players.test_text import Model

SHORT = Rules(deck=16)


class Nth:
    """Always the legal action at this index."""

    def __init__(self, index):
        self.index = index

    def act(self, view):
        return view.legal_actions()[self.index]


def ends_taken(game, seat):
    """0 if this seat always took its first legal action, and -1 if always its last."""
    replay, fitting = Game(game.rules, 0), {0, -1}
    replay._state[:] = game._start
    for action in game.history:
        if replay.current_player == seat:
            fitting &= {end for end in (0, -1) if replay.legal_actions()[end] == action}
        replay.step(action)
    return fitting


def test_one_member_plays_a_whole_game_as_often_as_its_weight_says():
    mixed = agents.mixture({Nth(0): 3, Nth(-1): 1, "ppo": 0})
    result = quietly({"mixed": mixed, "other": "greedy"}, SHORT, deals=200)
    records = [result.record(game) for game in range(400)]
    drawn = Counter(
        tuple(ends_taken(record.game, record.players.index("mixed"))) for record in records
    )
    assert not drawn[()]
    assert 270 < drawn[0,] < 330


def test_a_loop_of_ones_own_draws_again_for_each_game():
    mixed, ends = agents.mixture({Nth(0): 1, Nth(-1): 1}), set()
    mixed.reseed(0)
    for seed in range(12):
        game = Game(SHORT, seed)
        while not game.is_over:
            view = game.view(game.current_player)
            game.step(mixed.act(view) if view.seat == 0 else view.legal_actions()[0])
        ends.add(tuple(ends_taken(game, 0)))
    assert ends - {(0, -1)} == {(0,), (-1,)}


def test_members_keep_the_contract_and_a_seed_fixes_the_games():
    member = Follower()
    mixed = agents.mixture({member: 1, "greedy": 1, "tests.players.test_contract:Locked": 1})

    def run():
        return steps_of(gymnasium.make_vec(ID, 4, opponents=[mixed, member], **vars(THREE)), 150)

    assert run() == run()


def test_a_copy_goes_on_with_the_member_that_was_drawn():
    mixed, game = agents.mixture({Nth(0): 1, Nth(-1): 1}), Game(SHORT, 0)
    for _ in range(6):
        view = game.view(game.current_player)
        game.step(mixed.act(view) if view.seat == 0 else view.legal_actions()[0])
    assert copy.deepcopy(mixed)._drawn[1].index == mixed._drawn[1].index


def test_one_member_is_that_player():
    member = Nth(0)
    assert agents.mixture({member: 0.2, "ppo": 0}) is member


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (["ppo"], "a weight for each player"),
        ({"ppo": -1, "greedy": 2}, "weight of ppo must be a number from 0"),
        ({"ppo": float("nan")}, "weight of ppo"),
        ({"ppo": 0}, "above 0"),
        ({"gredy": 1, "ppo": 1}, "gredy"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        agents.mixture(weights)


def test_a_member_that_cannot_be_copied_must_be_named():
    with pytest.raises(InputError, match="Name it as module:Class"):
        quietly([agents.mixture({Locked(): 1, "greedy": 1}), "greedy"], deals=1)


@pytest.mark.slow
def test_a_best_response_does_not_know_the_member():
    mixed = agents.mixture({"greedy": 1, "heuristic": 1})
    with pytest.warns(UserWarning, match="only a lower bound"):
        found = agents.exploit(mixed, SHORT, deals=3, progress=False)
    assert not found.exact
    assert found.fool_rate.value > 0.4
    with pytest.raises(InputError, match="cannot be exact"):
        agents.exploit(mixed, SHORT, deals=3, exact=True, progress=False)


class CountsTurns:
    def new_game(self):
        self.turns = 0

    def act(self, view):
        assert self.turns == sum(seat == view.seat for seat, _, _ in view.moves)
        self.turns += 1
        return view.legal_actions()[0]


def test_in_a_puzzle_only_a_member_with_notes_is_shown_the_earlier_turns():
    model = Model()
    mixed = agents.mixture({agents.from_text(model): 1, CountsTurns(): 1})
    assert agents.puzzle_score(mixed, puzzles=12, progress=False).puzzles == 12
    assert 0 < len(model.prompts) < 12


def test_results_give_the_prompt_version_of_a_member(tmp_path):
    mixed = agents.mixture({agents.from_text(Model()): 1, "greedy": 1})
    assert agents.puzzle_score(mixed, puzzles=2, progress=False).prompt_version == VERSION
    for deals in (1, 2):
        options = {"deals": deals, "save": tmp_path / "run", "resume": deals > 1}
        rows = by_name(quietly([mixed, "greedy"], SHORT, **options).standings())
        assert rows["mixture"]["prompt_version"] == VERSION
        assert rows["mixture"]["forfeit_rate"] == 0
