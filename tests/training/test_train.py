"""`agents.train`, with networks, players and rewards of the caller's own."""

import csv
import signal
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

import agents
from agents.network.model import load_model
from agents.players.model import own_rules, saved_model
from agents.players.ppo import FOLDER
from agents.training import CardNet, Run
from fool_env import InputError, Rules, observation_size, observation_slices
from tests.players.test_contract import Graph
from tests.training.support import DATA, SMALL, Net, train, views, weights


class Last:
    def act(self, view):
        return view.legal_actions()[-1]


def test_a_users_network_gets_self_play_a_curve_and_the_arena():
    rules = Rules(players=3)
    run = train(
        rules=rules, network=partial(Net, width=5), opponents=["self", Last()], against="ppo"
    )
    assert [(row["steps"], row["opponent"]) for row in run.curve()] == [
        (steps, name) for steps in (0, 128, 256) for name in ("greedy", "heuristic", "Last", "ppo")
    ]
    assert [row["opponent"] for row in run.results()] == [
        "random",
        "greedy",
        "heuristic",
        "Last",
        "ppo",
    ]
    with (run.folder / "curve.csv").open() as file:
        assert list(csv.DictReader(file)) == [
            {k: str(v) for k, v in row.items()} for row in run.curve()
        ]
    assert len(run.plot().lines) == 4 + 1
    assert own_rules(run.player()) == rules
    assert own_rules(saved_model(run.folder, any_rules=True, network=Net)) is None
    assert own_rules(agents.make("ppo")) is None
    assert agents.match(run.player(), "greedy", rules, games=30).games == 30
    with pytest.raises(InputError, match="players=3, not 2"):
        agents.match(run.player(), "greedy", games=2)

    opened = Run.load(run.folder)
    assert opened.curve() == run.curve()
    with pytest.raises(InputError, match="only if you name it"):
        opened.player()
    view = next(views(0, rules))
    assert opened.player(network=Net).value(view) == run.player().value(view)


def test_each_kept_checkpoint_is_a_player():
    run, view = train(keep_checkpoints=True, out="run"), next(views(0))
    assert list(run.checkpoints()) == [0, 128, 256]
    values = [agents.make(path).value(view) for path in run.checkpoints().values()]
    assert len(set(values)) == 3
    assert agents.make(run).value(view) == values[-1]
    assert values[1:] == [run.player(128).value(view), run.player().value(view)]
    with pytest.raises(InputError, match=r"choose from \[0, 128, 256\]"):
        run.player(5)
    assert train(out="run", overwrite=True).checkpoints() == {}
    assert not Path("run/checkpoints").exists()


@pytest.mark.parametrize(
    ("network", "label"),
    [
        (None, "card-scorer on"),
        ("mlp:hidden=6", "mlp(hidden=(6,)) on"),
        ("card-net", "card-net on"),
        (partial(Net, width=5), "Net(width=5) on"),
    ],
)
def test_the_module_and_the_table_are_those_of_the_trained_network(network, label):
    run, view = train(rules=SMALL, network=network), next(views(0, SMALL))
    module = run.module()
    inputs = torch.tensor(view.observation()[None]).float(), torch.tensor(view.action_mask()[None])
    logits, values = module(inputs[0], inputs[1].bool())
    odds = logits[0, view.legal_actions()].softmax(0).detach()
    assert not module.training
    assert values.item() == pytest.approx(run.player().value(view), abs=1e-4)
    expected = run.player().probabilities(view)[view.legal_actions()]
    np.testing.assert_allclose(odds, expected, atol=1e-4)
    assert repr(Run.load(run.folder)).startswith(f"Trained {label} 256 samples")


def test_card_net_plays_and_resumes_without_being_named_again():
    train(rules=SMALL, network="card-net:width=16", memory=False, out="run")
    run = agents.train(out="run", resume=True, steps=384, progress=False)
    assert run.steps == 384
    assert not Run.load("run").module().memory
    assert agents.match("run", "greedy", SMALL, games=4).games == 4
    assert not train(rules=SMALL, init="run").module().memory


@pytest.mark.parametrize("is_built", [False, True])
def test_a_card_net_that_was_given_as_an_object_resumes_without_it(is_built):
    network = CardNet(SMALL, width=16) if is_built else partial(CardNet, width=16)
    train(rules=SMALL, network=network, seeds=1, out="runs")
    assert train(out="runs", resume=True, steps=384)[0].module().width == 16
    with pytest.raises(InputError, match="give --network"):  # A new seed starts from the object.
        train(out="runs", resume=True, seeds=2)


def test_a_card_net_with_frozen_layers_must_be_given_again():
    network = CardNet(SMALL, width=16)
    network.card.requires_grad_(False)
    train(rules=SMALL, network=network, out="run")
    with pytest.raises(InputError, match="give --network"):
        train(out="run", resume=True, steps=384)
    run = train(out="run", resume=True, steps=384, network=network)
    np.testing.assert_array_equal(weights(run)["card.weight"], network.card.weight)


def test_an_mlp_without_memory_gets_the_short_observation():
    run = train(rules=SMALL, network="mlp:hidden=6", memory=False)
    assert weights(run)["hidden.0.weight"].shape == (6, observation_size(SMALL, memory=False))


def test_a_run_starts_from_a_shipped_network():
    with pytest.raises(InputError, match="master has no policy network"):
        train(init="master")
    run = train(players=3, init="ppo", learning_rate=1e-12, optimizer="adam", steps=1)
    shipped = load_model(FOLDER / "3-players").tensors
    np.testing.assert_allclose(weights(run)["score.weight"], shipped["score.weight"], atol=1e-6)


def test_a_schedule_is_asked_for_the_progress_of_each_update():
    asked = []

    def learning_rate(progress):
        asked.append(progress)
        return 0.0

    run = train(rules=SMALL, learning_rate=learning_rate, steps=512, keep_checkpoints=True)
    assert asked[-4:] == [0, 0.25, 0.5, 0.75]
    np.testing.assert_equal(weights(run), load_model(run.checkpoints()[0]).tensors)


def test_a_run_starts_from_a_model_of_any_architecture():
    first = train(network="mlp:hidden=6")
    second = train(init=first.folder, learning_rate=1e-9, optimizer="adam", seed=1)
    np.testing.assert_allclose(
        weights(second)["hidden.0.weight"], weights(first)["hidden.0.weight"], atol=1e-6
    )


def broken(change):
    class Broken(Net):
        def forward(self, observations, masks):
            return change(*super().forward(observations, masks))

    return Broken


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (broken(lambda logits, values: logits), r"Broken.forward must return .* gave \[37, 53\]$"),
        (broken(lambda logits, values: (logits[:, :52], values)), r"gave \[37, 52\]"),
        (broken(lambda logits, values: (logits, values[:, None])), r"and \[37, 1\]"),
        (broken(lambda logits, values: (logits, values.squeeze())), "for N = 1"),
        (broken(lambda logits, values: (logits * torch.nan, values)), "NaN or infinite logits"),
        (broken(lambda logits, values: (logits, values / 0)), "NaN or infinite values"),
        (broken(lambda logits, values: (logits, (values * 0).sqrt())), "infinite gradients"),
        (broken(lambda logits, values: (logits.detach(), values)), "do not depend"),
        (broken(lambda logits, values: logits @ logits), "Broken failed in forward.*test_train.py"),
        (partial(Net, wdth=3), "did you mean 'width'"),
        (lambda: None, "failed to be made from the rules"),
        (lambda rules: 5, "not a torch.nn.Module"),
        (lambda rules: torch.nn.Identity(), "no parameters"),
        (5, "network must be"),
    ],
)
def test_a_wrong_network_is_named_before_anything_is_written(network, cause):
    with pytest.raises(InputError, match=cause):
        train(network=network)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stps": 5}, "did you mean 'steps'"),
        ({"rules": Rules(), "players": 3}, "not both"),
        ({"rules": 3}, "rules must be"),
        ({"opponents": []}, "empty"),
        ({"opponents": [5]}, "not a player"),
        ({"minutes": True, "steps": None}, "minutes must be"),
        ({"seeds": [1, 1]}, "different seeds"),
        ({"seeds": []}, "different seeds"),
        ({"seeds": range(10**12)}, "1 to 1,000"),
        ({"seeds": [1, 2], "seed": 1}, "not both"),
        ({"callback": 5}, "callback must be"),
        ({"loss": 5}, "loss must be"),
        ({"gamma": 1.5}, "gamma must be"),
        ({"entropy": lambda progress: -1}, r"entropy\(0\) must be"),
        ({"learning_rate": lambda: 1}, "learning_rate failed"),
        ({"memory": False}, "memory=False does not suit this card-scorer"),
        ({"out": 5}, "not a file's path"),
        ({"reward": lambda *arrays: 1.0}, "must return an array of shape"),
        ({"reward": lambda o, a, r, n, d: r * np.nan}, "NaN"),
        ({"reward": lambda rewards: rewards}, "failed on a rollout"),
    ],
)
def test_bad_arguments_get_one_message(options, cause):
    with pytest.raises(InputError, match=cause):
        train(**options)
    assert not list(Path().iterdir())


def test_shaped_rewards_steer_the_learning_but_not_the_evaluation():
    def to_lose(observations, actions, rewards, next_observations, done):
        assert not next_observations[done].any()
        assert not rewards[~done].any()
        in_ring = observations[:, observation_slices()["phase"].start] == 1
        kept = next_observations[in_ring & ~done, :52] >= observations[in_ring & ~done, :52]
        assert kept.all()  # It is the same seat's hand.
        return -rewards

    size = {"num_envs": 64, "rollout_steps": 32, "steps": 20_000, "evaluation_games": 200}
    results = [train(opponents="self", reward=hook, **size).results() for hook in (None, to_lose)]
    assert results[0][0]["fool_rate_high"] < 0.5 < results[1][0]["fool_rate_low"]


def test_an_interrupt_saves_and_says_how_to_go_on():
    def interrupting(observations, actions, rewards, next_observations, done):
        if Path("run/model.json").exists() and not Path("once").exists():
            Path("once").touch()
            signal.raise_signal(signal.SIGINT)
        return rewards

    with pytest.raises(KeyboardInterrupt, match=r"128 samples.*resume=True, reward=\.\.\."):
        train(out="run", reward=interrupting)
    assert (Run.load("run").steps, Run.load("run").results()) == (128, [])
    with pytest.raises(InputError, match="the reward interrupting"):
        agents.train(out="run", resume=True, reward=lambda *arrays: arrays[2])
    assert agents.train(out="run", resume=True, reward=interrupting).steps == 256


def test_a_network_that_diverges_leaves_its_last_sound_checkpoint():
    def diverge(training):
        if training.steps == 384:
            training.network.head.bias.register_hook(lambda gradient: gradient * torch.nan)

    with pytest.raises(InputError, match="NaN after 384 samples"):
        train(out="run", network=Net, callback=diverge, steps=1000, checkpoint_seconds=0)
    run = Run.load("run", Net)
    assert run.steps == 384
    assert np.isfinite(run.player().value(next(views(0))))


def test_a_stored_module_judges_as_it_did():
    player = Run.load(DATA / "run_module_v2", Net).player()
    values = [player.value(view) for view in views(1)]
    np.testing.assert_allclose(values, np.loadtxt(DATA / "run_module_v2" / "values.txt"), atol=1e-4)


class Configured(Net):
    def __init__(self, rules, widths=(4,), squash=torch.nn.Tanh):
        super().__init__(rules, (widths + ())[0])  # noqa: RUF005 (A list would fail.)
        self.body[2] = squash()


def test_arguments_that_a_card_cannot_hold_must_be_given_again():
    network = partial(Configured, widths=(6,), squash=torch.nn.ReLU)
    train(network=network, out="run")
    with pytest.raises(InputError, match=r"partial\(Configured, squash="):
        Run.load("run", Configured).player()
    with pytest.raises(InputError, match="has changed"):
        train(network=partial(Configured, squash=torch.nn.ELU), out="run", resume=True)
    assert Run.load("run", partial(Configured, squash=torch.nn.ReLU)).player()
    assert train(network=network, out="run", resume=True, steps=384).steps == 384
    train(network=Configured(Rules()), out="built")
    with pytest.raises(InputError, match="has changed"):
        train(network=Configured(Rules(), squash=torch.nn.ELU), out="built", resume=True)


def test_a_module_may_hold_on_to_an_activation():
    class Keeping(Net):
        def forward(self, observations, masks):
            self.kept = [super().forward(observations, masks)]
            return self.kept[0]

    assert train(network=Keeping, opponents="self").results()


def test_a_resume_with_nothing_left_to_do_keeps_the_table(monkeypatch):
    results = train(out="run").results()
    assert len(train(out="run", resume=True, against="ppo").results()) == len(results) + 1
    monkeypatch.setattr("agents.training.trainer.match", None)
    assert train(out="run", resume=True).results()[:3] == results


def test_a_stuck_update_is_cut_short_and_the_run_saved(monkeypatch):
    def stuck(observations, actions, rewards, next_observations, done):
        if Path("once").exists():
            signal.raise_signal(signal.SIGTERM)
            for _ in range(600):
                time.sleep(0.1)
        if Path("run/model.json").exists():
            Path("once").touch()
        return rewards

    monkeypatch.setattr("agents.process._GRACE_SECONDS", 0.01)
    with pytest.raises(KeyboardInterrupt, match="saved at 128 samples"):
        train(out="run", reward=stuck)


def test_a_name_stays_text_in_a_spreadsheet():
    train(rules=SMALL, out="run", against={"=1+1": "random"})
    for name in ("curve.csv", "results.csv"):
        assert '"\'=1+1"' in Path("run", name).read_text()


@pytest.mark.parametrize("opponent", [Graph(), "tests.players.test_contract:Locked"])
def test_an_opponent_with_notes_plays_one_game_at_a_time_between_evaluations(opponent):
    run = train(players=3, deck=24, opponents=opponent, network="mlp", steps=512, evaluations=4)
    assert run.steps >= 512
