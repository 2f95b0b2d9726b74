"""Each example runs as a user would run it, at a small size, and learns."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.libraries

ROOT = Path(__file__).parents[2]
RESULT = re.compile(r"Fool rate against random: [\d.]+% \[[\d.]+%, ([\d.]+)%\]")

# Small flags, and a fool rate in per cent that they must clearly beat.
SMALL = {
    "alphazero": ("--rounds 3 --envs 256 --search-games 4", 35),
    "minari_cloning": ("--episodes 1000", 42),
    "ppo_self_play": ("--updates 8", 25),
    "psro": ("--rounds 2 --steps 20000 --deals 100", 35),
    "tianshou_ppo": ("--updates 4", 30),
    "torchrl_pettingzoo": ("--updates 3", 35),
    "torchrl_vector": ("--updates 6", 30),
}


def run(name, flags, folder):
    command = [sys.executable, ROOT / "examples" / f"{name}.py", *flags.split()]
    settings = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", SMALL)
def test_an_example_learns_to_beat_random(name, tmp_path):
    flags, limit = SMALL[name]
    last_line = run(name, f"{flags} --games 1000", tmp_path).splitlines()[-1]
    assert float(RESULT.fullmatch(last_line)[1]) < limit


def test_a_language_model_takes_puzzles(tmp_path):
    output = run("language_model", "--puzzles 2 --games 0 --tokens 5", tmp_path)
    assert re.search(r"SmolLM2-135M-Instruct solves .* of 2 puzzles", output)
    illegal, replies = map(int, re.search(r"(\d+) of (\d+) replies", output).groups())
    assert illegal < replies <= 4


def test_the_minari_dataset_is_used_again_and_replays_in_its_environment(tmp_path, monkeypatch):
    import minari

    flags = "--episodes 20 --epochs 1 --players 3 --games 30 --folder data"
    assert run("minari_cloning", flags, tmp_path) == run("minari_cloning", flags, tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "data"))
    (name,) = minari.list_local_datasets()
    dataset = minari.load_dataset(name)
    env = dataset.recover_environment()
    assert dataset.total_episodes == 20
    for episode, about in zip(
        dataset, dataset.storage.get_episode_metadata(range(20)), strict=True
    ):
        seen = [env.reset(seed=about["seed"])[0]]
        steps = [env.step(action) for action in episode.actions]
        seen += [step[0] for step in steps]
        for key, stored in episode.observations.items():
            np.testing.assert_array_equal([one[key] for one in seen], stored)
        assert [step[1] for step in steps] == episode.rewards.tolist()
        assert steps[-1][2]
