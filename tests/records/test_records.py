import itertools
import os
import random
from pathlib import Path

import numpy as np
import pytest

from fool_env import Batch, Game, InputError, Record, Rules
from fool_env.records.syntax import MAX_BYTES

DATA = Path(__file__).parents[1] / "data"
DEAL = (DATA / "record_deal_v1.txt").read_text(encoding="utf-8")
POSITION = "6S 6H AD / 7S KD 9C 8H trump=D attacker=0"
RULES = [
    Rules(players, deck, goal, ninth, stock, 5)
    for players, (deck, goal), ninth, stock in itertools.product(
        (2, 3, 6),
        ((36, "last_fool"), (52, "first_out")),
        ("centre", "added", "count"),
        ("aside", "refill"),
    )
]


def play(game, steps, seed=0):
    rng = random.Random(seed)
    while not game.is_over and len(game.history) < steps:
        game.step(rng.choice(game.legal_actions()))
    return game


def assert_same(loaded, game):
    assert (loaded.rules, loaded.history) == (game.rules, game.history)
    assert np.array_equal(loaded._state, game._state)


def typed(*moves):
    return "\n".join(["round-fool record 1", f"position: {POSITION}", "moves:", *moves, "end"])


@pytest.mark.parametrize("seed", range(len(RULES)))
def test_a_game_loads_exactly_finished_or_not(seed):
    game = Game(RULES[seed], seed)
    for steps in (0, 3, *range(30, 45), 10_000):
        play(game, steps, seed)
        assert_same(Record.parse(str(Record(game))).game, game)


@pytest.mark.parametrize("seed", range(12))
def test_positions_and_games_from_them_load_exactly(seed):
    game = Game(Rules(2 + seed % 5, 52, stock=("aside", "refill")[seed % 2]), seed)
    while game.phase != "lead":
        game.step(game.legal_actions()[-1])
    again = Game.parse_position(game.position())
    for name in ("rules", "hands", "trump", "attacker", "discards", "stock_size"):
        assert getattr(again, name) == getattr(game, name)
    assert play(again, 10_000).hands == play(game, 20_000).hands
    assert_same(Record.parse(str(Record(again))).game, again)


def test_saved_files_of_version_1_still_load():
    record = Record.load(DATA / "record_deal_v1.txt")
    assert record.players == ("Ann", "greedy", "Ваня")
    assert record.game.returns == (0.5, -1, 0.5)
    assert str(record) == DEAL
    game = Record.load(DATA / "record_position_v1.txt").game
    assert game.hands == (("2C", "TH", "JH"), ("AD", "9C"))
    assert game.rules == Rules(deck=52, stock="refill")


def test_a_game_from_mid_play_is_exact_or_refused():
    rules, rng, batch = Rules(stock="refill"), np.random.default_rng(0), Batch(Rules(), 1, seed=1)
    batch.reset()
    for fresh in (Game(rules, 1).view(0).sample(rng), batch.game(0)):
        loaded = Record.parse(str(Record(fresh))).game
        assert play(loaded, 1000).history == play(fresh, 1000).history
        assert loaded.hands == fresh.hands
    game = Game(rules, 1)
    while not play(game, len(game.history) + 1).is_over:
        with pytest.raises(InputError, match="starts in mid-game"):
            Record(game.view(0).sample(rng))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\r\n", "\r", "\n\n"])
def test_files_as_editors_save_them(tmp_path, encoding, newline):
    (tmp_path / "game").write_bytes(DEAL.replace("\n", newline).encode(encoding))
    assert str(Record.load(tmp_path / "game")) == DEAL


@pytest.mark.parametrize(
    "moves",
    [
        ("0: 6S 6H AD", "1: AD/take 6S/7S 6H/8H"),
        ("Seat 0: 6♠, 6♥, Т♦", "SEAT 1: 6h / 8h, 6s/7s, ad/TAKE  # in any order"),
        ("0: 6s 6h ad", "1: 7s 8h take"),
        ("0: 6s 6h ad", "1: take 7s 8h"),
        ("6s 6h ad pass", "7s 8h"),
    ],
)
def test_moves_as_people_type_them(moves):
    game = Record.parse(typed(*moves)).game
    assert list(map(game.action_name, game.history)) == ["6S", "6H", "AD", "pass", "7S", "8H"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (typed("0: 7S"), "line 4: cannot play 7S: seat 0 does not hold it"),
        (typed("1: 7S"), "line 4: .*seat 0 is to act"),
        (typed("0: 6S 6H", "1: 7S"), "line 5: .*not a whole lead"),
        (typed("0: AD 6H 6S", "1: take KD take"), "line 5: it is ambiguous.*6H/KD"),
        (typed("0: 6S 6H AD", "1: 6S/7S"), "line 5: AD has no answer"),
        (typed("0: 6S 6H AD", "1: 9S/7S"), "line 5: 9S is not a led card"),
        (typed("0: 6S 1: 7S"), "line 4: .*own line"),
        (typed("", "0: Tп"), "line 5: .*ambiguous"),
        (DEAL.replace("record 1", "record 2"), "line 1: .*newer.*upgrade"),
        (DEAL.replace("deck=", "dek="), "line 2: .*did you mean 'deck'"),
        (DEAL.replace("seat 2: В", "seat 3: В"), "line 5: the seat must be"),
        (DEAL.replace("dealer:", "deeler:"), "line 6: .*did you mean 'dealer'"),
        (DEAL.replace("dealer: 1", "dealer: 1\ndealer: 2"), "line 7: .*twice"),
        (DEAL.replace("dealer: 1\n", ""), "line 1: a record needs"),
        (DEAL.replace("QD QS", "QD QD"), "line 7: repeated card: QD"),
        (DEAL.replace("end: decided", "end: draw"), "corrupt"),
        (DEAL * 2, "holds 2 games"),
        ("1. e4 e5", "line 1: .*not the start of a record"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_line_and_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        Record.parse(text)


def test_a_record_cut_anywhere_is_named_as_cut_off():
    for length in range(DEAL.rindex("end:") + 3):
        with pytest.raises(InputError, match="cut off"):
            Record.parse(DEAL[:length])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (DEAL.encode("cp1251"), "line 5.*UTF-8"),
        (DEAL.encode("utf-16")[:101], "cut off"),
        (b" " * (MAX_BYTES + 1), "too large"),
    ],
    ids=["code page", "half a letter", "huge"],
)
def test_unreadable_files(tmp_path, data, message):
    (tmp_path / "game").write_bytes(data)
    with pytest.raises(InputError, match=message):
        Record.load(tmp_path / "game")


def test_saving_loses_nothing(tmp_path, monkeypatch):
    path, first, second = tmp_path / "game", Record(Game(seed=1)), Record(Game(seed=2))
    first.save(path)
    with pytest.raises(InputError, match="exists already"):
        second.save(path)
    with pytest.raises(InputError, match="cannot write"):
        second.save(tmp_path / "no" / "folder")
    with pytest.raises(InputError, match="limit"):
        Record(Game(), ["x" * MAX_BYTES, "y"]).save(path, overwrite=True)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        with pytest.raises(InputError, match="No space left"):
            second.save(path, overwrite=True)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], str(first))
    second.save(path, overwrite=True)
    assert_same(Record.load(path).game, second.game)


@pytest.mark.parametrize("players", ["ab", ["a"], [1, 2], 2])
def test_players_are_a_name_for_each_seat(players):
    with pytest.raises(InputError, match="list of 2 names"):
        Record(Game(), players)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("6S / 7S attacker=0", "trump="),
        ("6S 7S trump=D attacker=0", "between the hands"),
        ("6S / 6S trump=D attacker=0", "repeated card"),
        ("6S / 2S trump=D attacker=0", "not in the deck"),
        ("- / 6S / 7S trump=D attacker=0", "holds no cards"),
        ("6S / 7S trump=D atacker=0", "did you mean 'attacker'"),
        ("6S / 7S trump=D attacker=0 players=3", "3 hands"),
        ("6S " * 10_000, "too long"),
        ("6S / 7S / trump=D attacker=0", "ambiguous: a /"),
        ("/ 6S / 7S trump=D attacker=1", "ambiguous: a /"),
        ("6S /, / 7S trump=D attacker=0", "ambiguous: a /"),
        ("В♠ T♠ / 6♥ trump=D attacker=0", "'T♠' is ambiguous beside 'В♠'"),
        ("TS / 10H trump=D attacker=0", "'TS' is ambiguous beside '10H'"),
        ("6п / 7S trump=D attacker=0 face_down=th", "'th' is ambiguous beside '6п'"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_positions(text, message):
    with pytest.raises(InputError, match=message):
        Game.parse_position(text)


def test_only_the_start_of_a_bout_is_a_position():
    with pytest.raises(InputError, match="start of a bout"):
        Game(seed=0).position()


def test_the_record_in_the_manual_is_as_we_write_it():
    page = (DATA.parents[1] / "docs" / "records.md").read_text(encoding="utf-8")
    text = page.partition("```text\n")[2].partition("```")[0]
    assert str(Record.parse(text)) == text


def test_a_latin_t_is_ambiguous_in_from_position_and_in_a_deal():
    with pytest.raises(InputError, match="ambiguous"):
        Game.from_position(Rules(), [["T♠"], ["Д♥"]], "D", 0)
    with pytest.raises(InputError, match=r"line \d+: 'T.' is ambiguous beside 'ДD'"):
        Record.parse(DEAL.replace("QD QS", "ДD QS"))


def tens(start, *moves):
    position = f"position: {start} / 6S 7S 8S 9S trump=D attacker=0"
    return "\n".join(["round-fool record 1", position, "moves:", *moves, "end"])


@pytest.mark.parametrize(
    "text",
    [
        tens("10S AS", "0: TS"),
        tens("TS TH AS", "0: TS 10H AS"),
        tens("TS AS QH", "0: T♠ pass", "1: take", "0: Д♥"),
    ],
)
def test_a_latin_t_is_ambiguous_in_typed_moves(text):
    with pytest.raises(InputError, match=r"line 4: 'T.' is ambiguous"):
        Record.parse(text)


@pytest.mark.parametrize("added", ["0: 10♥", "0: Д♥"])
def test_what_we_write_still_reads_after_a_person_adds_a_line(added):
    ours = str(Record.parse(tens("TS TH QH", "0: TS pass", "1: take")))
    assert "0: TS" in ours
    assert len(Record.parse(ours.replace("end:", f"{added}\nend:")).game.lead) == 1


def test_a_comment_on_any_line_is_written_again_in_its_place():
    lines = DEAL.replace("Ann", '"A#n"').splitlines()
    commented = "".join(f" # above {at}\n{line}  # on {at}\n" for at, line in enumerate(lines))
    commented += "# below\n"
    assert str(Record.parse(commented)) == commented


def test_comments_stay_as_play_goes_on_and_after_an_undo():
    record = Record.parse(typed("0: AD pass  # drew 9S", "# what now?"))
    record.game.step("pass")
    assert "  0: AD  # drew 9S\n# what now?\n  1: take\n" in str(record)
    while record.game.history:
        record.game.undo()
    record.game.step("6S")
    text = str(record)
    assert "moves:\n  # taken back: 0: AD pass  # drew 9S\n# what now?\n  0: 6S\n" in text
    assert str(Record.parse(text)) == text
