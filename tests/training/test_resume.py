"""A resume goes on with the very same run, or is refused."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import agents
from agents.training import Run
from fool_env import Game, InputError, observation_slices
from tests.training.support import DATA, SMALL, Net, contents, train

CONFIG = {"bonus": 0.1, "position": "JS JH AD / QS KD trump=D attacker=0", "index": 0}


def resume(**options):
    return agents.train(out="run", resume=True, progress=False, **{"steps": 384} | options)


def bonus(observations, actions, rewards, next_observations, done):
    return rewards + CONFIG["bonus"] * observations[:, observation_slices()["hand"]].sum(axis=1)


def endgame(rng):
    return CONFIG["position"] if rng.random() < 0.5 else None


def weighted(network, samples, ppo_loss, weight=1.0):
    return weight * ppo_loss


class Configured:
    def act(self, view):
        return view.legal_actions()[CONFIG["index"]]


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ({"reward": bonus}, {"bonus": 0.2}),
        ({"starts": endgame}, {"position": "JS JH AD / QS QD trump=D attacker=0"}),
        ({"opponents": Configured()}, {"index": -1}),
    ],
)
def test_a_part_is_known_by_what_it_does(options, change, monkeypatch):
    train(rules=SMALL, out="run", **options)
    before = contents("run")
    with monkeypatch.context() as patch:
        for key, value in change.items():
            patch.setitem(CONFIG, key, value)
        with pytest.raises(InputError, match="has changed"):
            resume(**options)
    assert contents("run") == before
    assert resume(**options).steps == 384


def test_a_reward_that_does_not_repeat_itself_is_known_by_its_name():
    rng = np.random.default_rng(0)

    def noisy(observations, actions, rewards, next_observations, done):
        return rewards + rng.normal(size=len(rewards))

    train(rules=SMALL, out="run", reward=noisy)
    with pytest.raises(InputError, match="the reward noisy, not bonus"):
        resume(reward=bonus)
    assert resume(reward=noisy).steps == 384


def test_a_loss_and_a_schedule_must_be_given_again():
    def steady(progress):
        return 0.01

    options = {"loss": partial(weighted, weight=0.5), "entropy": steady}
    train(rules=SMALL, out="run", **options)
    for other, cause in [
        ({"loss": None}, r"give --loss \(loss=...\) again"),
        ({"entropy": None}, r"give --entropy \(entropy=...\) again"),
        ({"entropy": 0.01}, "the entropy steady, not 0.01"),
        ({"loss": partial(weighted, weight=2)}, "the loss weighted, whose content has changed"),
        ({"learning_rate": steady}, "learning_rate=0.005, not"),
    ]:
        with pytest.raises(InputError, match=cause):
            resume(**options | other)
    assert resume(**options).steps == 384


class Scaled(Net):
    def __init__(self, rules, scale):
        super().__init__(rules)
        self.scale = scale

    def forward(self, observations, masks):
        return super().forward(observations * self.scale, masks)


def test_a_module_is_known_by_its_outputs():
    train(rules=SMALL, out="run", network=Scaled(SMALL, 0.1))
    with pytest.raises(InputError, match="does not give the outputs"):
        resume(network=Scaled(SMALL, 5.0))
    with pytest.raises(InputError, match="does not give the outputs"):
        train(rules=SMALL, init="run", network=Scaled(SMALL, 5.0))
    assert resume(network=Scaled(SMALL, 0.1)).steps == 384


def test_a_module_in_a_checkpoint_of_version_2_resumes_by_its_name():
    before = Run.load(shutil.copytree(DATA / "run_module_v2", Path("run")))
    with pytest.raises(InputError, match="the opponent"):
        resume(network=Net, opponents="random")
    assert resume(network=Net, steps=before.steps + 1).steps > before.steps


def test_a_checkpoint_of_version_3_knows_its_parts(monkeypatch):
    before = Run.load(shutil.copytree(DATA / "run_parts_v3", Path("run")))
    options = {"network": Net, "reward": bonus, "starts": endgame, "loss": weighted}
    options["opponents"] = ["self", "greedy", Configured()]
    with monkeypatch.context() as patch:
        patch.setitem(CONFIG, "bonus", 0.2)
        with pytest.raises(InputError, match="the reward bonus"):
            resume(**options)
    assert resume(**options).steps > before.steps


def test_kept_models_are_those_of_the_curve_after_a_kill():
    run = train(rules=SMALL, out="run", keep_checkpoints=True)
    shutil.copytree("run/checkpoints/256", "run/checkpoints/300")  # Kept just before the kill.
    assert list(run.checkpoints()) == [0, 128, 256]
    resume()
    assert sorted(int(path.name) for path in Path("run/checkpoints").iterdir()) == [
        0,
        128,
        256,
        384,
    ]


class Softmax(Net):
    def forward(self, observations, masks):
        logits, values = super().forward(observations, masks)
        return logits.softmax(dim=1), values


def test_a_run_from_before_the_trial_still_resumes(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("agents.training.learner.try_module", lambda *_: None)
        train(rules=SMALL, network=Softmax, out="run")
    assert train(network=Softmax, out="run", resume=True, steps=512).steps >= 512


def test_a_run_killed_between_its_weights_and_its_card_has_a_model():
    train(rules=SMALL, out="run")
    old_card = Path("run/model.json").read_bytes()
    view = Game(SMALL, 0).view(Game(SMALL, 0).current_player)
    expected = resume(steps=1024).player().value(view)
    Path("run/model.json").write_bytes(old_card)
    assert agents.make("run").value(view) == expected
    train(rules=SMALL, out="other", seed=1, steps=512)
    shutil.copy("other/model.safetensors", "run")
    with pytest.raises(InputError, match="different runs"):
        agents.make("run")
