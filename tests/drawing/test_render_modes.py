import copy
import os
import sys

import gymnasium
import numpy as np
import pytest
from moviepy import VideoFileClip
from pettingzoo.test import render_test

import fool_env
from fool_env import InputError, to_rgb
from fool_env.envs import base


@pytest.fixture
def without_tk(monkeypatch):
    monkeypatch.setitem(sys.modules, "tkinter", None)


@pytest.mark.usefixtures("without_tk")
def test_pettingzoos_render_test():
    assert set(fool_env.raw_env.metadata["render_modes"]) == {"ansi", "human", "rgb_array"}
    render_test(fool_env.env)


def test_pettingzoo_shows_the_game_and_gymnasium_the_learners_view():
    table = fool_env.env(render_mode="rgb_array", players=3)
    table.reset(seed=1)
    assert np.array_equal(table.render(), to_rgb(table.unwrapped.game))
    env = gymnasium.make("fool_env:RoundFool-v1", render_mode="rgb_array", seat=1)
    env.reset(seed=1)
    assert np.array_equal(env.render(), to_rgb(env.unwrapped.game.view(1)))


@pytest.mark.slow
def test_record_video_writes_a_frame_for_each_step(tmp_path):
    env = gymnasium.make("fool_env:RoundFool-v1", render_mode="rgb_array", skip_forced=True, seat=0)
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    _, info = env.reset(seed=1)
    frames, over = 1, False
    while not over:
        _, _, over, _, info = env.step(np.flatnonzero(info["action_mask"])[0])
        frames += 1
    end = to_rgb(env.unwrapped.game.view(0))
    env.close()
    [file] = (tmp_path / "videos").glob("*.mp4")
    with VideoFileClip(file) as video:
        assert (video.size, video.n_frames) == ([960, 672], frames)
        assert abs(video.get_frame((frames - 1) / video.fps).astype(int) - end).mean() < 5


@pytest.mark.skipif(sys.platform != "linux", reason="only X11 can be taken away")
def test_human_prints_text_without_a_display(monkeypatch, capsys):
    monkeypatch.delenv("DISPLAY", raising=False)
    env = fool_env.env(render_mode="human")
    env.reset(seed=1)
    assert capsys.readouterr().out.strip() == str(env.unwrapped.game)
    assert env.render() is None


@pytest.mark.skipif("DISPLAY" not in os.environ, reason="needs a display")
def test_human_opens_a_window_that_the_user_may_close(monkeypatch, capsys):
    pytest.importorskip("tkinter")
    monkeypatch.setattr(base, "RENDER_FPS", 1000)
    env = fool_env.raw_env(render_mode="human")
    env.reset(seed=1)
    window = env._screen
    assert window._picture.get(480, 324) == tuple(to_rgb(env.game)[324, 480])
    assert copy.deepcopy(env).game.ring == env.game.ring
    window._root.eval(window._root.protocol("WM_DELETE_WINDOW"))
    env.step(env.game.legal_actions()[0])
    env.close()
    assert capsys.readouterr().out == ""


def test_a_misspelt_mode():
    with pytest.raises(InputError, match="did you mean 'rgb_array'"):
        fool_env.env(render_mode="rgb-array")
