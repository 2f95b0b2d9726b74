import io
import itertools
import os
from pathlib import Path

import pytest

import agents
from agents.cli import main
from agents.play.terminal import as_typed
from fool_env import Game, Record, Rules
from fool_env.turns import turn_goes_on

PLAY = "play --opponents greedy --seed 4 --save game"
LEADING = "6S 6H 9C TC AD / 7S 8H JC KD trump=D attacker=0"


def saved():
    return Record.load_all("game")


def begin_at(position, players=("You", "greedy")):
    Record(Game.parse_position(position), players).save("game")


def like_greedy(output):
    """What a person would type who played as greedy does, and always wanted another game."""
    game, actions = saved()[-1].game, []
    if game.is_over:
        return "yes"
    trial = game.clone()
    while not actions or (trial.phase == game.phase and turn_goes_on(trial)):
        actions.append(trial.action_name(agents.make("greedy").act(trial.view(0))))
        trial.step(actions[-1])
    return as_typed(game, actions).lower()


@pytest.mark.parametrize("flags", ["", "--players 4 --deck 52 --stock refill --goal first_out"])
def test_a_series_keeps_the_score_and_the_loser_deals(fool, flags):
    output = fool(f"{PLAY} {flags}", [like_greedy] * 40)
    games = [record.game for record in saved()]
    assert len(games) > 1
    assert "No:" not in output
    for game, following in itertools.pairwise(games):
        assert game.returns[following.dealer] < 0 or game.ending != "decided"
    over, lost = sum(g.is_over for g in games), sum(g.returns[0] < 0 for g in games)
    assert f"after {over} game{'s' * (over > 1)}: You ({lost})" in fool("play --save game")


def test_a_lost_game_names_its_costliest_move_or_blames_the_cards(fool):
    begin_at("6S AH / 7S trump=D attacker=0")
    reason = (
        "The costliest move, in turn 1, was to lead 6♠. It lost 100 points of winning chance. "
        "Better: lead A♥."
    )
    output = fool("play --save game", ["why", "6s", "why"])
    assert "No: you have not lost this game." in output
    assert reason in output.partition("Type why")[2]
    assert reason in fool("analyse game")
    Path("game").unlink()
    begin_at("6S 7H / 8S trump=D attacker=1")
    assert "The cards decided it" in fool("play --save game", ["why"])


@pytest.mark.slow
def test_a_series_broken_off_at_every_entry_equals_an_unbroken_one(fool):
    command = PLAY.replace("greedy", "random")
    fool(command, [like_greedy] * 24)
    whole = Path("game").read_text()
    fool(f"{command} --overwrite")
    for stop, status in [(KeyboardInterrupt, 130), (EOFError, 0), ("quit", 0)] * 8:
        assert "fool play --save game" in fool(command, [like_greedy, stop], status)
    assert Path("game").read_text() == whole
    assert len({record.game._start.tobytes() for record in saved()}) == len(saved()) > 1


def test_finished_games_keep_their_opponents(fool):
    begin_at("7S / 6S 6H trump=D attacker=0")
    fool("play --save game")
    fool("play --save game --opponents random", ["yes"])
    assert "Round Fool for 2, against random." in fool("play --save game")
    assert [record.players[1] for record in saved()] == ["greedy", "random"]


def test_ctrl_c_while_an_opponent_thinks_keeps_the_move_just_typed(fool):
    Path("slow.py").write_text("class Slow:\n def act(self, view): raise KeyboardInterrupt")
    begin_at(LEADING)
    fool("play --save game --opponents slow.py:Slow", ["6s 6h 9c"], 130)
    assert saved()[0].game.lead == ("9C", "6S", "6H")


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ("7s", "you do not hold it"),
        ("6s 6h", "a pair needs any third card"),
        ("6s 9c 10c", "cannot be made into a pair and a card"),
        ("6s 6h 9c 10c ad", "more than the defender's 4"),
        ("6s 6s 9c", "6♠ is there twice"),
        ("6s 10h tc", "'tc' is ambiguous beside '10h'"),
        ("pass", "must lead a card"),
        ("hnit", "did you mean 'hint'"),
        ("6x", "not a card"),
        ("undo", "no choice in this game yet"),
    ],
)
def test_a_wrong_entry_says_why_and_changes_nothing(fool, entry, reason):
    begin_at(LEADING)
    output = fool("play --save game", [entry])
    assert reason in output
    assert output.count("Lead one card") == 2
    assert saved()[0].game.history == ()


def test_a_whole_lead_at_once_and_undo(fool):
    begin_at(LEADING)
    output = fool("play --save game", ["6♥, 6s 9C", "undo", "rules"])
    assert "You led 6♥ 6♠ 9♣.\ngreedy beat 9♣ with J♣, 6♠ with 7♠ and 6♥ with 8♥." in output
    assert "THE BOUTS" in output
    assert saved()[0].game.history == ()


def test_defending_and_forced_moves(fool):
    begin_at("7S 8H 9C / 6S 6H 6C trump=D attacker=1")
    output = fool("play --save game", ["9c 7s 8h take", "9c take all", "no"])
    assert "take is one too many" in output
    assert "You beat 6♣ with 9♣, then took 6♠ 6♥." in output
    assert "You lost." in output
    Path("game").unlink()
    begin_at("7S / 6S 6H trump=D attacker=0")
    assert "You led 7♠.\ngreedy took 7♠." in fool("play --save game")


def test_hints_are_labelled_and_can_be_typed(fool):
    def follow(output):
        return output.rpartition("Hint: ")[2].partition(" (")[0]

    begin_at("6S 6H AD / 7S KD 9C trump=D attacker=0")
    output = fool("play --save game", ["hint", follow])
    assert "solved: it wins" in output
    assert "You won!" in output
    output = fool(f"{PLAY} --overwrite", ["hint", follow])
    assert "an estimate" in output
    assert "No:" not in output


def test_colour(fool, monkeypatch):
    assert "\x1b" not in fool(PLAY)
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[1;31mJ♥" in fool(PLAY)
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in fool(PLAY)


def test_piped_input_on_a_terminal_without_suit_symbols(monkeypatch):
    out = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"\xff\r\njc\r\n"), "utf-8"))
    monkeypatch.setattr("sys.stdout", out)
    assert main(["play", "--opponents", "greedy", "--seed", "4"]) == 0
    assert b"You drew AC and captured JC" in out.buffer.getvalue()


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("my notes", "", "not the start of a record"),
        (str(Record(Game(seed=0), ["ppo", "greedy"])), "", "not a series"),
        (str(Record(Game(seed=0), ["You", "x.py:X"])), "", "say who plays"),
        (str(Record(Game(seed=0), ["You", "greedy"])), "--deck 52", "deck=36, not 52"),
        ("my notes", "--overwrite --opponents gredy", "did you mean 'greedy'"),
    ],
    ids=["notes", "not yours", "code", "rules", "opponent"],
)
def test_a_refused_start_leaves_the_file_alone(fool, text, flags, message):
    Path("game").write_text(text)
    assert message in fool(f"play --save game {flags}", status=2)
    assert Path("game").read_text() == text


def test_the_path_is_checked_before_the_deal(fool):
    assert fool("play --save no/folder", status=2).startswith("fool: error: cannot write")


def test_a_failed_save_prints_the_record(fool, monkeypatch):
    def fill_the_disk(output):
        def fail(_):
            raise OSError(28, "No space left on device")

        monkeypatch.setattr(os, "fsync", fail)
        return "jc"

    output = fool(PLAY, [fill_the_disk], status=2)
    printed = output[output.index("round-fool record") : output.index("Not saved")]
    assert len(Record.parse(printed).game.history) > len(saved()[0].game.history) > 0


def test_a_file_that_someone_else_changed_is_left_and_another_can_be_named(fool):
    def interfere(output):
        Path("game").write_text("theirs")
        return "jc"

    assert "changed by another program" in fool(PLAY, [interfere, "save game", "save other"])
    assert Path("game").read_text() == "theirs"
    assert Record.load("other").game.rules == Rules()


def test_a_persons_comments_are_kept_through_play_undo_and_further_games(fool):
    begin_at(LEADING)
    fool("play --save game", ["6s 6h 9c"])
    notes = ["# my analysis", "# too early", "# to be continued"]
    text = Path("game").read_text().replace("0: 6S 6H 9C", f"0: 6S 6H 9C  {notes[1]}")
    Path("game").write_bytes(f"{notes[0]}\n{text}{notes[2]}\n".encode("utf-8-sig"))
    for entries in (["quit"], ["undo", "ad"], [like_greedy] * 8):
        fool("play --save game --seed 1", entries)
        assert [Path("game").read_text("utf-8").count(note) for note in notes] == [1, 1, 1]
    assert len(saved()) > 1
    assert "# taken back: 0: 6S 6H 9C  # too early" in Path("game").read_text()


def test_a_series_that_names_a_players_seed_still_resumes(fool):
    begin_at(LEADING, ["You", "random:seed=3"])
    assert "against random." in fool("play --save game", ["ad"])
