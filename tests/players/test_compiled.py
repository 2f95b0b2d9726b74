"""Players that users write in Numba."""

import gymnasium
import numba
import numpy as np
import pytest

import agents
from agents.arena import PlayerFailure
from fool_env import Batch, Game, IllegalAction, InputError, Rules
from fool_env import compiled as fc
from fool_env.engine.chance import random_word
from fool_env.players.roster import Entry
from fool_env.seeds import new_rng
from tests.engine.support import positions
from tests.envs.support import ID

REFILL = Rules(3, ninth_card="count", stock="refill")


class Mine(fc.CompiledPlayer):
    def __init__(self, function, weights=None):
        self.function, self.weights = function, weights

    def policy(self, rules):
        return self.function, self.weights


class Last:
    def act(self, view):
        return view.legal_actions()[-1]


@numba.njit
def last(state, rng, weights):
    return np.int8(fc.highest(state[fc.LEGAL]))


@numba.njit
def spy(state, rng, weights):
    """Writes down all that it is shown, spoils it, and then answers as `weights[0]` tells it."""
    legal = state[fc.LEGAL]
    weights[2:].view(np.int64)[:] = state
    state[:] = 0
    if weights[0] == -2:
        raise ZeroDivisionError("as asked")
    return fc.lowest(legal) if weights[0] == -1 else int(weights[0])


def new_spy(answer=-1):
    weights = np.zeros(2 + 2 * len(fc.state_of(Game())), np.float32)
    weights[0] = answer
    return Mine(spy, weights)


def test_it_plays_as_its_twin_in_python():
    compiled, plain = (agents.match(p, "greedy", REFILL, games=60) for p in (Mine(last), Last()))
    assert compiled.fool_rate == plain.fool_rate
    game = Game(seed=0)
    assert Mine(last).act(game.view(game.current_player)) == game.legal_actions()[-1]


def test_it_is_shown_what_a_view_holds_and_cannot_change_the_game():
    player, shown = new_spy(), 0
    for game in positions(REFILL, 1):
        if len(game.legal_actions()) > 1:
            batch, view = Batch.from_games([game]), game.view(game.current_player)
            assert batch.actions_of(player).tolist() == game.legal_actions()[:1]
            assert np.array_equal(player.weights[2:].view(np.int64), fc.state_of(view))
            assert batch.game(0).key() == game.key()
            shown += not np.array_equal(fc.state_of(view), fc.state_of(game))
    assert shown > 20


@numba.njit
def keeps_its_generator(state, rng, weights):
    weights.view(np.uint64)[0] = rng[0]
    return fc.lowest(state[fc.LEGAL])


def test_its_generator_is_not_on_the_engines_stream():
    """The engine's generators can be run back to the pack."""
    player, rng, stream = Mine(keeps_its_generator, np.zeros(2, np.float32)), new_rng(0), new_rng(0)
    state = next(fc.state_of(game) for game in positions(REFILL, 1) if game.legal_actions()[1:])
    Entry(player, REFILL).choose(state[None], rng[None])
    near = {stream.item()} | {int(n) for _ in range(9) for n in (random_word(stream), stream[0])}
    assert rng.item() in near
    assert player.weights.view(np.uint64).item() not in near | {0}


def in_single(player):
    env = gymnasium.make(ID, opponents=player)
    for seed in range(20):
        env.reset(seed=seed)


def started():
    batch = Batch(size=16, seed=0)
    batch.reset()
    return batch


USES = {
    "single": in_single,
    "vector": lambda player: gymnasium.make_vec(ID, 20, opponents=player).reset(seed=0),
    "actions_of": lambda player: started().actions_of(player),
    "playout": lambda player: started().playout(["greedy", player]),
    "arena": lambda player: agents.match(player, "greedy", games=20),
}


@pytest.mark.parametrize("answer", [0, 53, -5, 2**20])
@pytest.mark.parametrize("use", USES)
def test_its_illegal_move_is_an_error_everywhere(use, answer):
    with pytest.raises((IllegalAction, PlayerFailure), match=f"Mine returned {answer}.*LEGAL"):
        USES[use](new_spy(answer))


@pytest.mark.parametrize("use", [use for use in USES if use != "arena"])
def test_its_exception_reaches_the_caller(use):
    with pytest.raises(ZeroDivisionError, match="as asked"):
        USES[use](new_spy(-2))


@pytest.mark.parametrize("answer", [-2, 0])
def test_the_arena_gives_the_game_in_which_it_failed(answer):
    with pytest.raises(PlayerFailure, match="Mine failed in deal 0") as failure:
        agents.match(new_spy(answer), "greedy", games=20)
    record = failure.value.record
    assert record.players[record.game.current_player] == "Mine"
    assert len(record.game.legal_actions()) > 1


@pytest.mark.parametrize(
    ("player", "message"),
    [
        (fc.CompiledPlayer(), "needs a method policy"),
        (Mine(lambda state, rng, weights: 0), "under @numba.njit"),
        (Mine(numba.njit(lambda state: 0)), "cannot compile"),
        (Mine(numba.njit(lambda state, rng, weights: 0.5)), "an action id, not a float64"),
        (Mine(last, np.zeros(3)), "float32, not float64"),
        (Mine(last, np.zeros((2, 2), np.float32)), "flat"),
    ],
)
def test_a_wrong_policy_is_named(player, message):
    with pytest.raises(InputError, match=message):
        started().actions_of(player)
