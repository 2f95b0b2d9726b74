"""Functions and models as players, and players that fail."""

import cloudpickle
import gymnasium
import numpy as np
import pytest

import agents
from agents.arena import PlayerFailure
from fool_env import Game, InputError, Rules, observation_slices
from tests.arena.support import Fuse, Lowest, quietly, untimed


def moves(player, rules=None, **options):
    return untimed(quietly({"it": player, "random": "random"}, rules, **options))[1]


@pytest.mark.parametrize("memory", [True, False])
def test_a_function_plays_the_same_alone_and_in_batches(memory):
    shapes = []

    def lowest(observation, mask):
        shapes.append(observation.shape)
        return mask.argmax(axis=-1)

    expected = moves(Lowest(), Rules(3), deals=20, series=2)
    width = max(part.stop for part in observation_slices(Rules(3), memory).values())
    for batched in (False, True):
        shapes.clear()
        player = agents.from_function(lowest, batched=batched, memory=memory)
        assert moves(player, Rules(3), deals=20, series=2) == expected
        assert not batched or max(shapes)[0] > 10
        assert {shape[-1] for shape in shapes} == {width}
        game = Game(seed=1)
        assert player.act(game.view(game.current_player)) == game.legal_actions()[0]


def test_a_maskable_model_plays_its_own_predictions():
    pytest.importorskip("torch")
    from sb3_contrib import MaskablePPO

    env = gymnasium.make("fool_env:RoundFool-v1", players=3, memory=False)
    model = MaskablePPO("MlpPolicy", env, seed=0, policy_kwargs={"net_arch": [8]})

    def predict(observation, mask):
        return model.predict(observation, action_masks=mask, deterministic=True)[0]

    player, by_hand = agents.from_model(model), agents.from_function(predict, memory=False)
    assert moves(player, Rules(3), deals=4) == moves(by_hand, Rules(3), deals=4)
    assert moves(cloudpickle.loads(cloudpickle.dumps(player)), Rules(3), deals=4) == moves(
        player, Rules(3), deals=4
    )
    with pytest.raises(InputError, match="players=3, not 2"):
        agents.match(player, "greedy")
    with pytest.raises(InputError, match="from_model"):
        agents.match(model, "greedy")


@pytest.mark.parametrize("adapter", [agents.from_function, agents.from_model])
def test_adapters_refuse_other_things(adapter):
    with pytest.raises(InputError, match=r"function|MaskablePPO"):
        adapter("greedy")


def test_entrants_are_described_with_their_settings(tmp_path):
    source = (
        "class Mine:\n"
        "    def __init__(self, depth=1, wide=False): pass\n"
        "    def act(self, view): return view.legal_actions()[0]\n"
    )
    (tmp_path / "mine.py").write_text(source)
    spec = f"{tmp_path / 'mine.py'}:Mine:depth=3"
    summary, _ = untimed(quietly({"mine": spec, "base": "greedy"}, deals=1))
    assert summary["anchor"] == "base"
    assert summary["entrants"][0] == {
        "name": "mine",
        "spec": spec,
        "player": "Mine",
        "settings": {"depth": 3, "wide": False},
        "weights": None,
    }


def test_a_player_that_raises_is_named_with_the_deal_and_the_game_so_far():
    with pytest.raises(
        PlayerFailure, match=r"Fuse failed in deal \d+ .*KeyError.*support.py"
    ) as caught:
        quietly([Fuse(500, KeyError("oh")), "greedy"], deals=50, series=2)
    failure = caught.value
    game = failure.record.game
    assert failure.entrant == failure.record.players[game.current_player] == "Fuse"
    assert isinstance(failure.__cause__, KeyError)
    whole = quietly([Fuse(), "greedy"], deals=failure.deal + 1, series=2)
    histories = [whole.record(4 * failure.deal + game).game.history for game in range(4)]
    assert failure.deal > 0
    assert game.history in [history[: len(game.history)] for history in histories]


@pytest.mark.parametrize("batched", [False, True])
def test_an_illegal_move_is_traced_to_its_game(batched):
    def never_takes_an_ace_of_trumps(observation, mask):
        ace = observation[..., observation_slices()["to_answer"]][..., 12]
        return np.where(ace, 0, mask.argmax(axis=-1))

    player = agents.from_function(never_takes_an_ace_of_trumps, batched=batched)
    with pytest.raises(
        PlayerFailure, match=r"never_takes_an_ace_of_trumps failed .*returned"
    ) as caught:
        quietly(["random", player], deals=200)
    game = caught.value.record.game
    assert game.to_answer == "A" + game.trump


def test_a_clock_that_stands_still_gives_times_of_zero(monkeypatch):
    for module in ("agents.arena.playing", "fool_env.players.loop"):
        monkeypatch.setattr(f"{module}.perf_counter", lambda: 1.0)
    result = quietly([Lowest(), Lowest()], deals=20)
    assert [row["seconds_per_move"] for row in result.standings()] == [0, 0]
    assert "Lowest #2" in str(result)


def test_a_seed_that_would_have_no_effect_is_refused():
    with pytest.raises(InputError, match="leave the seed out of 'random:seed=3'"):
        quietly(["random:seed=3", "greedy"], deals=1)
