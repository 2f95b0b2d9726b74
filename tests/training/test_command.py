"""`fool train`: what it writes, and what it refuses."""

import errno
import inspect
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import agents
from agents.cli import main
from agents.cli.arguments import Parser
from agents.cli.train import add_arguments
from agents.network.card_scorer import CardScorer
from agents.training import Run, Runs
from agents.training.checkpoint import group_of, load_checkpoint
from agents.training.folder import locked_folder
from fool_env import InputError, Rules
from tests.training.support import DATA, SOURCE, contents

RELEASED = DATA / "run_v1"
QUICK = "--num-envs 16 --rollout-steps 8 --evaluations 2 --evaluation-games 20"


def train(flags):
    return main(["train", *flags.split()])


def test_a_run_leaves_a_model_a_curve_logs_and_a_table(capsys, pictures):
    assert train(f"{QUICK} --steps 512 --players 3 --stock refill --seed 4") == 0
    out, err = capsys.readouterr()
    rows = [line.split() for line in out.splitlines() if line.startswith("  ") and "[" in line]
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
    assert later["optimizer/value.bias/step"] > tensors["optimizer/value.bias/step"] > 1
    assert (after.settings.optimizer, after.settings.league) == ("adam", 1)
    oldest = CardScorer().flat_weights(group_of(later, "league/3"))
    np.testing.assert_array_equal(
        oldest, load_file(RELEASED / "checkpoint.safetensors")["league"][3]
    )


@pytest.mark.parametrize("name", ["run_v1", "run_v2", "run_v3"])
def test_a_run_of_each_format_opens_whole_and_resumes(name):
    run = Run.load(shutil.copytree(DATA / name, Path("run")))
    assert run.curve()
    assert [row["opponent"] for row in run.results()] == ["random", "greedy", "heuristic"]
    assert agents.match(run.player(), "greedy", run.rules, games=10).games >= 10
    assert train(f"--out run --resume --steps {run.steps + 1}") == 0
    assert Run.load("run").steps > run.steps


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--out run", "holds an earlier run"),
        ("--out run --resume --players 3", "players=2, not 3"),
        ("--out run --resume --seed 9", "seed=0, not 9"),
        ("--out run --overwrite --opponents gredy", "did you mean 'greedy'"),
        ("--out run --overwrite --opponents run --players 3", "players=2"),
        ("--out run --overwrite --init nowhere", "not a saved model"),
        ("--out run/model.json/deeper", "cannot make the folder"),
        ("--steps 0", "steps must be"),
        ("--minutes nan", "minutes must be"),
        ("--steps 5 --minutes 5", "not both"),
        ("--num-envs 100000000", "num_envs times rollout_steps"),
        ("--evaluation-games 100000000", "evaluation_games must be"),
        ("--minibatch 100000000000", "minibatch must be"),
        ("--device nowhere", "cannot use the device"),
        ("--network mpl", "did you mean 'mlp'"),
        ("--network mlp:hiden=3", "did you mean 'hidden'"),
        ("--network mlp --init run", "is a CardScorer"),
        ("--against self", "against cannot be"),
        ("--league 0.5", "needs 'self'"),
        ("--reward nothing", "reward must be"),
        ("--no-memory", "does not suit"),
        ("--learning-rate fast", "--learning-rate"),
        ("--out run --resume --learning-rate 0.1", "learning_rate=.*, not 0.1"),
        ("--out run --resume --init ppo", "init=None, not ppo"),
        ("--overwrite", "needs --out"),
        ("--out run --resume --seeds 2", "single run"),
        ("--out run --resume --network mlp", "started with the network"),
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
    assert re.search(cause, line)
    assert contents("run") == before
    assert [path.name for path in Path().iterdir()] == ["run"]


def test_overwrite_replaces_the_run_and_nothing_else():
    shutil.copytree(RELEASED, "run")
    assert train(f"{QUICK} --steps 128 --out run --overwrite") == 0
    assert load_checkpoint(Path("run"))[0].steps == 128
    assert Path("run/judgements.json").exists()


def test_two_runs_cannot_share_a_folder(capsys):
    with locked_folder(Path("run")):
        assert train(f"{QUICK} --steps 128 --out run") == 2
    assert "another run is using" in capsys.readouterr().err


@pytest.mark.parametrize(("held", "wanted"), [("runs", "runs/seed-1"), ("runs/seed-1", "runs")])
def test_a_seeds_folder_is_locked_with_its_training(held, wanted):
    with locked_folder(held):
        with pytest.raises(InputError, match="another run is using"), locked_folder(wanted):
            pass
        with locked_folder("runs/other"):
            pass


def test_runs_that_start_together_each_get_a_folder(monkeypatch):
    # As if both had looked before either made its folder.
    monkeypatch.setattr("agents.training.folder._numbered", lambda folder, prefix: {})
    with locked_folder(None) as first, locked_folder(None) as second:
        assert (first, second) == (Path("runs/run-1"), Path("runs/run-2"))


def test_functions_and_seeds_may_be_named_by_flags():
    Path("mine.py").write_text(
        "def steady(progress, rate): return rate\n"
        "def same(network, samples, ppo_loss): return ppo_loss\n"
        "def stop(training): training.stop()\n"
    )
    named = "--learning-rate mine.py:steady:rate=0.01 --loss mine.py:same"
    flags = f"{QUICK} --deck 16 --seeds 7 3 --callback mine.py:stop --out runs/job --resume"
    assert train(f"{flags} {named}") == 0
    assert [(run.seed, run.steps) for run in Runs.load("runs/job")] == [(3, 128), (7, 128)]
    assert train(flags) == 2
    assert train(f"{flags} {named.replace('0.01', '0.02')}") == 2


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
    monkeypatch.setattr("fool_env.errors.find_spec", lambda name: None)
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


@pytest.mark.skipif(not hasattr(os, "sysconf"), reason="the memory's size is not known")
def test_a_rollout_beyond_the_memory_is_refused(capsys, monkeypatch):
    monkeypatch.setattr(os, "sysconf", lambda name: 4096)
    assert train("") == 2
    assert "lower num_envs" in capsys.readouterr().err


def test_a_full_disk_under_overwrite_leaves_the_old_run(monkeypatch):
    room, sync = iter(range(2, -9, -1)), os.fsync

    def filling(descriptor):
        if next(room) <= 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    before = contents(shutil.copytree(RELEASED, Path("run")))
    monkeypatch.setattr(os, "fsync", filling)
    assert train(f"{QUICK} --steps 128 --out run --overwrite") == 2
    assert contents("run") == before


def test_a_log_that_cannot_be_written_is_named_before_the_work(capsys):
    Path("run").mkdir()
    Path("run/tensorboard").touch()
    assert train(f"{QUICK} --steps 256 --out run") == 2
    assert "cannot write run/tensorboard" in capsys.readouterr().err


def test_a_run_that_is_stopped_while_it_loads_resumes_with_its_settings(monkeypatch):
    def stopped(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("agents.training.train.Parts", stopped)
        assert train(f"{QUICK} --players 4 --seed 7 --out run") == 130
    assert train("--out run --resume --steps 128") == 0
    run = Run.load("run")
    assert (run.rules.players, run.seed, run.steps) == (4, 7, 128)


def test_an_opponent_may_move_but_not_change(capsys):
    assert train(f"{QUICK} --steps 128 --out old") == 0
    assert train(f"{QUICK} --steps 128 --out run --opponents old") == 0
    Path("old").rename("new")
    assert train("--out run --resume --steps 256") == 2
    assert train("--out run --resume --steps 256 --opponents new") == 0
    assert {row["opponent"] for row in Run.load("run").curve()} == {"greedy", "heuristic", "new"}
    assert train("--out new --resume --steps 256") == 0
    capsys.readouterr()
    assert train("--out run --resume --steps 512") == 2
    assert "other weights" in capsys.readouterr().err


def test_a_users_network_runs_only_when_it_is_named(capsys):
    Path("mine.py").write_text(SOURCE)
    named = "model:path=run,network=mine.py:Net"
    assert train(f"{QUICK} --steps 128 --out run --network mine.py:Net:width=6") == 0
    assert train(f"{QUICK} --steps 128 --out rival --opponents {named}") == 0
    Path("loaded").unlink()
    assert train("--out run --resume --steps 256") == 2
    assert train("--out rival --resume --steps 256") == 2
    assert train(f"{QUICK} --init run") == 2
    assert main(["arena", "run", "greedy"]) == 2
    assert capsys.readouterr().err.count("only if you name it") == 4
    assert not Path("loaded").exists()

    assert main(["arena", named, "greedy", "--deals", "5"]) == 0  # With the stored width.
    assert train("--out run --resume --steps 256 --network mine.py:Net") == 0
    assert train("--out run --resume --steps 512 --network mine.py:Net:width=7") == 2
    Path("mine.py").write_text(SOURCE.replace("tanh", "relu"))
    assert train("--out run --resume --steps 512 --network mine.py:Net") == 2
    assert "code has changed" in capsys.readouterr().err


def test_every_flag_is_a_keyword_of_train():
    parser = Parser()
    add_arguments(parser)
    keywords = {*inspect.signature(agents.train).parameters, *vars(Rules())}
    assert set(vars(parser.parse_args([]))) <= keywords
