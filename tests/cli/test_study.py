"""`fool replay`, `fool analyse` and `agents.analyse`."""

import random
from pathlib import Path

import pytest

import agents
from agents.evaluation.analysis import Judge
from agents.play.console import Console
from agents.players.model import SavedModel
from fool_env import Game, InputError, Record, Rules

DATA = Path(__file__).parents[1] / "data"

MODEL = Path(__file__).parents[1] / "data" / "run_v1"


def thrown_away(position="6S 6H 7C / 7S 8H AD trump=D attacker=0"):
    """Leading the whole hand draws. Leading 7C alone loses."""
    game = Game.parse_position(position)
    for action in ("7C", "pass", "AD"):
        game.step(action)
    return game


@pytest.fixture
def files(fool):
    for name in ("deal", "position"):
        Path(name).write_bytes((DATA / f"record_{name}_v1.txt").read_bytes())
    Path("series").write_bytes(Path("deal").read_bytes() + Path("position").read_bytes())


def test_replay_prints_every_turn_into_a_pipe(fool, files):
    output = fool("replay deal")
    assert "Turn 1 of 43. Ваня drew 8♣ and captured 6♣." in output
    assert output.count("Trumps: hearts") == 44
    assert output.endswith("The fool: greedy.\n")


def test_replay_of_a_series_and_from_a_seat(fool, files):
    assert "Game 2 of 2" in fool("replay series")
    assert "Ваня" in fool("replay series --game 1")
    assert "2♣" in fool("replay position")
    assert "2♣" not in fool("replay position --seat 1")


def test_replay_steps_in_a_terminal(fool, files, monkeypatch):
    monkeypatch.setattr(Console, "interactive", property(lambda _: True, lambda *_: None), False)
    lines = fool("replay deal", ["", "", "b", "99", "40", "q"]).splitlines()
    assert [line.split()[1] for line in lines if line.startswith("Turn")] == [*"0121", "40"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("replay missing", "cannot read missing"),
        ("replay deal --seat 3", "--seat must be"),
        ("analyse series --game 3", "--game must be"),
        ("analyse deal --seconds nan", "seconds must be"),
    ],
)
def test_mistakes_get_one_line(fool, files, command, message):
    (line,) = fool(command, status=2).splitlines()
    assert message in line


def test_names_cannot_command_the_terminal(fool):
    Record(Game(seed=0), ["\x1b[2J", "b"]).save("game")
    assert "\x1b" not in fool("replay game")


def test_an_exact_mistake_comes_with_the_better_move(fool):
    verdicts = agents.analyse(thrown_away(), seconds=5)
    assert all(verdict.exact for verdict in verdicts)
    assert [verdict.mistake for verdict in verdicts] == [False, True, False]
    assert (verdicts[1].value, verdicts[1].loss, set(verdicts[1].better)) == (0, 1, {"6S", "6H"})
    Record(thrown_away()).save("game")
    output = fool("analyse game --seconds 5")
    assert "Mistake (exact): it turns a draw into a loss.\n         Better: led 7♣ 6♠ 6♥." in output


def test_exact_values_are_returns_when_others_are_out():
    game = thrown_away("6S 6H 7C / 7S 8H AD / - trump=D attacker=0")
    assert agents.analyse(Record(game), seconds=5)[-1].value == 0.5


def test_estimates_are_labelled(fool):
    game = Game(Rules(3), seed=1)
    for _ in range(4):
        game.step(game.legal_actions()[0])
    verdicts = agents.analyse(game, seconds=0.01)
    assert [(v.step, v.exact) for v in verdicts] == [(step, False) for step in range(4)]
    assert all(-1 <= verdict.value <= 1 and verdict.loss >= 0 for verdict in verdicts)
    Record(game).save("game")
    assert fool("analyse game --seconds 0.01").count(" estimate  Seat") == 4


@pytest.mark.parametrize(("gap", "marked"), [(0, range(2)), (0.7, range(95, 101))])
def test_noise_is_not_a_mistake_but_a_real_loss_is(monkeypatch, gap, marked):
    rng, game = random.Random(0), Game.parse_position("6S 7S 8S / 9S / 6H trump=D attacker=0")
    played = game.legal_actions()[0]

    def noisy(judge, game):
        return {
            action: rng.gauss(-gap * (action == played), 0.1) for action in game.legal_actions()
        }

    monkeypatch.setattr(Judge, "_estimates", noisy)
    assert sum(Judge(game.rules, 1).judge(game, played).mistake for _ in range(100)) in marked


def test_only_games_and_records_are_analysed():
    with pytest.raises(InputError, match="a Game or a Record"):
        agents.analyse("game.txt")


@pytest.mark.parametrize("command", ["analyse game --seconds 0.01", "play --seed 1"])
def test_a_saved_model_guides_analysis_and_hints(fool, monkeypatch, command):
    game, asked, evaluator = Game(seed=1), [], SavedModel._evaluator
    game.step(game.legal_actions()[0])
    Record(game).save("game")
    monkeypatch.setattr(SavedModel, "_evaluator", lambda *a: asked.append(1) or evaluator(*a))
    monkeypatch.setattr("agents.cli.play.HINT_SECONDS", 0.01)
    fool(f"{command} --model {MODEL}", ["hint"])
    assert asked
    assert "nowhere" in fool(f"{command} --model nowhere", status=2)
