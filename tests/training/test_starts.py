"""Training from positions."""

from pathlib import Path

import numpy as np
import pytest

import agents
from agents.cli import main
from fool_env import Game, InputError, observation_slices
from tests.training.support import train, weights

SHORT = "6S 6H AD / 7S KD trump=D attacker=0"
OTHER = "7S 8S 8H / 9S 6H TD trump=C attacker=1"
SOURCE = f"""
open("loaded", "w").close()

def late(rng, share=0.5):
    return {SHORT!r} if rng.random() < share else None
"""


def resume(**options):
    return agents.train(out="run", resume=True, progress=False, **options)


def test_every_game_of_training_has_the_starts_and_none_of_evaluation():
    hand_sizes = set()

    def spy(observations, actions, rewards, next_observations, done):
        if len(observations) <= 128:  # More are the trial before the run.
            hand_sizes.update(observations[:, observation_slices()["hand_sizes"]].sum(axis=1))
        return rewards

    options = {"opponents": ["self", "greedy"], "evaluation_games": 50}
    run = train(starts=[SHORT, OTHER], reward=spy, **options)
    assert max(hand_sizes) == 6
    first = [[row for row in one.curve() if not row["steps"]] for one in (run, train(**options))]
    assert first[0] == first[1]


def test_a_resume_knows_a_list_by_its_positions():
    train(out="run", starts=[SHORT, None])
    with pytest.raises(InputError, match="give --starts again"):
        resume()
    with pytest.raises(InputError, match="content has changed"):
        resume(starts=[OTHER, None])
    assert resume(starts=(Game.parse_position(SHORT), None), steps=384).steps == 384
    train(out="run", overwrite=True)
    with pytest.raises(InputError, match="the starts None"):
        resume(starts=SHORT)


def test_a_file_of_positions_is_read_again_and_may_move_but_not_change():
    (file := Path("endgames.txt")).write_text(f"# Two\n{SHORT}\n\n{OTHER}  # seat 1 leads\n")
    run = train(out="run", starts=file)
    np.testing.assert_equal(weights(run), weights(train(starts=[SHORT, OTHER])))
    assert main(["train", "--out", "run", "--resume", "--steps", "384"]) == 0
    moved = file.rename("moved.txt")
    assert main(["train", "--out", "run", "--resume", "--starts", "moved.txt"]) == 0
    moved.write_text(SHORT)
    with pytest.raises(InputError, match="content has changed"):
        resume()


def test_files_with_byte_order_marks_may_be_joined():
    Path("starts.txt").write_bytes(f"# endings\r\n{SHORT}\r\n".encode("utf-8-sig") * 2)
    np.testing.assert_equal(weights(train(starts="starts.txt")), weights(train(starts=[SHORT] * 2)))


def test_a_function_in_a_file_runs_only_when_it_is_named():
    Path("mine.py").write_text(SOURCE)
    train(out="run", starts="mine.py:late:share=0.9")
    Path("loaded").unlink()
    with pytest.raises(InputError, match="give --starts again"):
        resume()
    assert not Path("loaded").exists()
    with pytest.raises(InputError, match="content has changed"):
        resume(starts="mine.py:late")
    assert resume(starts="mine.py:late:share=0.9", steps=384).steps == 384


@pytest.mark.parametrize(
    ("starts", "reason"),
    [
        ("missing.txt", "cannot read missing.txt"),
        ("empty.txt", "holds no position"),
        ("bad.txt", "bad.txt: line 2: .*deck=52"),
        ("mine.py", r"mine\.py:starts"),
        (lambda: None, "starts failed .*TypeError"),
        (["6S / 7H trump=D attacker=0"], "before anyone had a choice"),
    ],
)
def test_bad_starts_are_refused_before_the_run(starts, reason):
    files = {"empty.txt": "#\n", "bad.txt": f"{SHORT}\n{SHORT} deck=52", "mine.py": SOURCE}
    for name, text in files.items():
        Path(name).write_text(text)
    with pytest.raises(InputError, match=reason):
        train(out="run", starts=starts)
    assert not list(Path().glob("run/*.safetensors"))
