"""`fool train`: what it writes, and what it refuses."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import agents
from agents.cli import main
from agents.training.checkpoint import load_checkpoint
from agents.training.folder import holding
from fool_env import Rules

RELEASED = Path(__file__).parents[1] / "data" / "run_v1"
QUICK = "--num-envs 16 --rollout-steps 8 --evaluations 2 --evaluation-games 20"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(flags):
    return main(["train", *flags.split()])


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).glob("[!.]*.*")}


def test_a_run_leaves_a_model_a_curve_logs_and_a_table(capsys):
    assert train(f"{QUICK} --steps 512 --players 3 --stock refill --seed 4") == 0
    out, err = capsys.readouterr()
    rows = [line.split() for line in out.splitlines() if " to " in line]
    assert [row[0] for row in rows] == ["random", "greedy", "heuristic"]
    assert "100%" in err
    run, rules = Path("runs/run-1"), Rules(players=3, stock="refill")
    card = json.loads((run / "model.json").read_text())
    assert (card["steps"], card["seed"], card["rules"]) == (512, 4, vars(rules))
    assert "--stock refill" in card["command"]
    assert (run / "curve.png").read_bytes().startswith(b"\x89PNG")
    logs = EventAccumulator(str(run / "tensorboard")).Reload()
    assert [event.step for event in logs.Scalars("fool_rate/greedy")] == [0, 256, 512]
    assert agents.match(run, "greedy", rules, games=30).games == 30

    assert train(f"{QUICK} --minutes 0.001 --opponents {run} --players 3 --stock refill") == 0
    assert load_checkpoint(Path("runs/run-2"))[0].seconds >= 0.06


def test_a_checkpoint_of_format_1_resumes():
    run = shutil.copytree(RELEASED, Path("run"))
    before, tensors = load_checkpoint(run)
    assert train(f"--out run --resume --steps {before.steps + before.settings.rollout}") == 0
    after, later = load_checkpoint(run)
    assert after.steps == before.steps + before.settings.rollout
    assert after.curve[: len(before.curve)] == before.curve
    assert later["adam.value.bias.step"] > tensors["adam.value.bias.step"] > 1
    np.testing.assert_array_equal(later["league"][-1], tensors["league"][-1])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--out run", "holds an earlier run"),
        ("--out run --resume --players 3", "players=2, not 3"),
        ("--out run --resume --seed 9", "seed=0, not 9"),
        ("--out run --overwrite --opponents gredy", "did you mean 'greedy'"),
        ("--out run --overwrite --opponents run --players 3", "players=2"),
        ("--out run --overwrite --init nowhere", "not a saved model"),
        ("--out nowhere --resume", "no run to resume"),
        ("--out run/model.json/deeper", "cannot make the folder"),
        ("--steps 0", "steps must be"),
        ("--minutes nan", "minutes must be"),
        ("--steps 5 --minutes 5", "not both"),
        ("--num-envs 100000000", "num_envs times rollout_steps"),
        ("--threads 100000", "threads must be"),
        ("--opponents gredy", "did you mean 'greedy'"),
        ("--opponents slef", "did you mean 'self'"),
        ("--ninth-card center", "did you mean 'centre'"),
        ("--minuts 3", "did you mean '--minutes'"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(capsys, flags, cause):
    shutil.copytree(RELEASED, "run")
    before = contents("run")
    assert train(flags) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert contents("run") == before
    assert [path.name for path in Path().iterdir()] == ["run"]


def test_overwrite_replaces_the_run_and_nothing_else():
    shutil.copytree(RELEASED, "run")
    assert train(f"{QUICK} --steps 128 --out run --overwrite") == 0
    assert load_checkpoint(Path("run"))[0].steps == 128
    assert Path("run/judgements.json").exists()


def test_two_runs_cannot_share_a_folder(capsys):
    with holding(Path("run")):
        assert train(f"{QUICK} --steps 128 --out run") == 2
    assert "another run is using" in capsys.readouterr().err


def test_a_full_disk_leaves_the_last_checkpoint_whole(capsys, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    shutil.copytree(RELEASED, "run")
    before = contents("run")
    monkeypatch.setattr(os, "fsync", full)
    assert train("--out run --resume --steps 100000") == 2
    assert "No space left" in capsys.readouterr().err
    assert contents("run") == before


def test_a_cut_off_checkpoint_is_named(capsys):
    checkpoint = shutil.copytree(RELEASED, Path("run")) / "checkpoint.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    assert train("--out run --resume") == 2
    assert "checkpoint.safetensors is cut off" in capsys.readouterr().err


def test_without_the_extra_it_says_what_to_install(capsys, monkeypatch):
    monkeypatch.setattr("fool_env.extras.find_spec", lambda name: None)
    assert train("") == 2
    assert "round-fool[train]" in capsys.readouterr().err


def test_a_checkpoint_alone_cannot_make_us_run_code(capsys):
    Path("bot.py").write_text(
        "open('loaded', 'w').close()\n"
        "class Bot:\n    def act(self, view): return view.legal_actions()[0]\n"
    )
    assert train(f"{QUICK} --steps 128 --out run --opponents bot.py:Bot") == 0
    Path("loaded").unlink()
    assert train("--out run --resume --steps 256") == 2
    assert "--opponents" in capsys.readouterr().err
    assert not Path("loaded").exists()
    assert train("--out run --resume --steps 256 --opponents bot.py:Bot") == 0
