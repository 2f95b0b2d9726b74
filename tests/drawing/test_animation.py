import numpy as np
import pytest
from PIL import Image, ImageSequence

from fool_env import Game, InputError, Record, Rules, save_animation, to_rgb
from fool_env.drawing import animation
from tests.drawing.tables import after


def short_game(stock="AH KH QH JH TH"):
    game = Game.from_position(Rules(stock="refill"), ["6S 7S", "8S 9S"], "D", 0, stock=stock)
    return after(game, "6S 8S")


def frames(path):
    with Image.open(path) as gif:
        return [
            (np.array(frame.convert("RGB")), frame.info["duration"])
            for frame in ImageSequence.Iterator(gif)
        ]


def looks_like(frame, picture):
    """A GIF has few colours."""
    return abs(frame.astype(int) - picture).max() < 80


def test_it_rests_on_each_step_and_on_the_last_answer_of_a_bout(tmp_path):
    game, names = short_game(), ["Ann", "Boris"]
    save_animation(Record(game, names), tmp_path / "game.gif", pause=0.5)
    shown = frames(tmp_path / "game.gif")
    rests = [frame for frame, duration in shown if duration >= 500]
    assert len(rests) == 4 < len(shown)
    assert not any(looks_like(rests[2], other) for other in (rests[1], rests[3]))
    assert looks_like(rests[3], to_rgb(game, players=names))
    game.undo()
    assert looks_like(rests[1], to_rgb(game, players=names))


@pytest.mark.slow
def test_a_seats_animation_does_not_depend_on_unseen_cards(tmp_path):
    for name, stock in (("a.gif", "AH KH QH JH TH"), ("b.gif", "AC KC QC JC TH")):
        save_animation(short_game(stock), tmp_path / name, seat=1)
    assert (tmp_path / "a.gif").read_bytes() == (tmp_path / "b.gif").read_bytes()


def test_a_file_is_overwritten_only_when_asked(tmp_path):
    path = tmp_path / "game.gif"
    path.write_text("old")
    with pytest.raises(InputError, match="exists already"):
        save_animation(Game(), path)
    assert path.read_text() == "old"
    save_animation(Game(seed=1), path, overwrite=True)
    [(frame, _)] = frames(path)
    assert looks_like(frame, to_rgb(Game(seed=1)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"game": "game.txt"}, "a Game or a Record"),
        ({"path": "game.mp4"}, r"end in \.gif"),
        ({"path": None}, r"end in \.gif"),
        ({"path": "missing/game.gif"}, "cannot write"),
        ({"seat": 2}, "seat must be"),
        ({"pause": float("nan")}, "pause must be"),
        ({"pause": 10**400}, "pause must be"),
        ({"overwrite": "no"}, "overwrite must be"),
    ],
)
def test_bad_input_writes_nothing(change, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        save_animation(**{"game": Game(), "path": "game.gif"} | change)
    assert not list(tmp_path.iterdir())


def test_a_very_long_game_is_refused(tmp_path):
    hands = ["6S 7S", "6H 7H", "6C 7C"]
    game = Game.from_position(Rules(players=3, stalemate_after=10_000), hands, "D", 0)
    while len(game.history) <= animation.MAX_STEPS:
        game.step(game.legal_actions()[-1])
    with pytest.raises(InputError, match="at most 1000 steps"):
        save_animation(game, tmp_path / "game.gif")
