"""`fool arena`, and the files that it writes."""

import csv
import errno
import json
import os
import re
import subprocess
import sys
import time
from html.parser import HTMLParser
from importlib.metadata import version
from pathlib import Path

import pytest

from agents.arena import Comparison
from agents.cli import main
from fool_env import Record
from tests.arena.support import quietly
from tests.cli.test_process import ClosedTerminal

NAMES = ["=1+1", "<script>alert(1)</script>", ' @x","=y [z]', "Дурак &amp;"]
MINE = """
import os, signal
class Mine:
    moves = 0
    def act(self, view):
        Mine.moves += 1
        print("thinking")
        if Mine.moves == 500 and os.environ["FATE"] == "cheat":
            return "2S"
        if Mine.moves == 500 and os.environ["FATE"] == "term":
            signal.raise_signal(signal.SIGTERM)
        return view.legal_actions()[0]
"""


@pytest.fixture
def fool(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        status = main(["arena", *line.split()])
        return status, *capsys.readouterr()

    return run


def test_json_tells_how_to_repeat_the_run(fool):
    status, out, _ = fool(
        "greedy random --players 3 --deck 52 --deals 9 --seed 4 --series 2 --json"
    )
    summary = json.loads(out)
    assert (status, summary["version"], summary["round_fool"]) == (0, 1, version("round-fool"))
    assert (summary["rules"]["deck"], summary["seed"], summary["games"]) == (52, 4, 36)
    assert [entrant["spec"] for entrant in summary["entrants"]] == ["greedy", "random"]


def test_the_options_reach_the_run(fool):
    _, out, _ = fool(
        "greedy --against random --sprt 50 --beta 0.2 --blunder-cards 4 --deals 30 --json"
    )
    summary = json.loads(out)
    assert (summary["against"], summary["sprt"]["beta"], summary["sprt"]["verdict"]) == (
        "random",
        0.2,
        "accepted",
    )
    assert summary["blunder_settings"]["max_cards"] == 4


def test_a_saved_run_gives_its_tables_files_and_records_again(fool):
    _, table, _ = fool("greedy random --deals 20 --save run --csv first.csv")
    assert fool("--load run --csv again.csv --report page.html")[:2] == (0, table)
    assert Path("again.csv").read_text() == Path("first.csv").read_text()
    _, record, _ = fool("--load run --record 31")
    assert record == fool("greedy random --deals 20 --record 31")[1]
    row = list(csv.DictReader(Path("first.csv").read_text().splitlines()))[31]
    assert len(Record.parse(record).game.history) == int(row["moves"])
    assert {path.name for path in Path().iterdir()} == {
        "run",
        "first.csv",
        "again.csv",
        "page.html",
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "needs two entrants"),
        ("greedy randon", "did you mean 'random'"),
        ("greedy random --deal 5", "did you mean '--deals'"),
        ("greedy random --deals 0", "deals must be"),
        ("greedy random --workers 0", "workers must be"),
        ("greedy random --players 7", "players must be"),
        ("greedy random --alpha 0.1", "add --sprt"),
        ("greedy random --sprt -3", "margin must be"),
        ("greedy random --resume", "name the file"),
        ("greedy random --save missing --resume", "cannot read missing"),
        ("greedy random --record 2000", "from 0 to 1,999"),
        ("greedy random --record 1 --json", "not both"),
        ("greedy random --csv old", "old exists already"),
        ("greedy random --report no/where.html", "cannot write no/where.html"),
        ("greedy random --save . --overwrite", "is a folder"),
        ("greedy random --csv a --report ./a", "a file of their own"),
        ("--load old --seed 0", "only the flags for output"),
        ("--load old", "old is cut off or corrupt"),
    ],
)
def test_a_mistake_gets_one_line_before_any_game(fool, monkeypatch, line, message):
    monkeypatch.delattr("agents.arena.playing.Host.play")
    Path("old").write_text("precious\n")
    status, out, err = fool(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert [path.read_text() for path in Path().iterdir()] == ["precious\n"]


@pytest.mark.parametrize(("fate", "expected"), [("term", 130), ("cheat", 2)])
def test_a_run_that_stops_keeps_its_deals_unasked(fool, monkeypatch, fate, expected):
    Path("mine.py").write_text(MINE)
    monkeypatch.setenv("FATE", fate)
    status, out, err = fool("mine.py:Mine greedy --deals 15")
    assert (status, out) == (expected, "")
    if fate == "cheat":
        assert re.match(
            r"fool: error: mine.py:Mine failed in deal \d+ .*'2S'", err.splitlines()[-1]
        )
        assert not Record.parse(
            err[err.index("round-fool record") : err.index("fool: ")]
        ).game.is_over
    monkeypatch.setenv("FATE", "live")
    status, out, _ = fool("mine.py:Mine greedy --deals 15 --json " + re.search("--save .*", err)[0])
    assert (status, json.loads(out)["deals"]) == (0, 15)


@pytest.mark.parametrize("flag", ["csv", "report"])
def test_results_that_cannot_be_written_cost_no_deal(fool, monkeypatch, flag):
    def full_disk(*arguments, **keywords):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Comparison, f"save_{flag}", full_disk)
        status, _, err = fool(f"greedy random --deals 9 --{flag} out")
    (kept,) = Path().glob("arena-*.jsonl")
    assert status == 2
    assert f"9 finished deals are kept; go on with --save {kept} --resume" in err
    assert fool(f"greedy random --deals 9 --{flag} out --save {kept} --resume")[0] == 0
    assert Path("out").stat().st_size > 0


def test_overwrite_beside_resume_is_for_the_other_files(fool):
    fool("greedy random --deals 3 --save run --csv games")
    assert fool("greedy random --deals 2 --save run --resume --csv games --overwrite")[0] == 0
    assert (Comparison.load("run").deals, Path("games").read_text().count("\n")) == (3, 5)
    for flags in (
        "greedy random --deals 2",
        "greedy random --deals 2 --save run --resume",
        "--load run",
    ):
        assert fool(f"{flags} --overwrite")[0] == 0
    assert Comparison.load("run").deals == 3


def test_deals_that_the_working_folder_cannot_take_go_to_the_temporary_one(fool, monkeypatch):
    def replace(draft, target):
        if target.parent == Path.cwd():
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_replace(draft, target)

    real_replace = Path.replace
    Path("spare").mkdir()
    monkeypatch.setattr("tempfile.tempdir", "spare")
    monkeypatch.setattr(Path, "replace", replace)
    assert fool("greedy random --deals 9 --csv games")[0] == 2
    assert [Comparison.load(path).deals for path in Path("spare").iterdir()] == [9]


def test_results_that_a_closed_terminal_loses_are_kept(fool, monkeypatch):
    monkeypatch.setattr("agents.arena.tournament._QUIET_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", ClosedTerminal())
        patch.setattr(sys, "stderr", ClosedTerminal())
        assert main(["arena", "greedy", "random", "--deals", "9"]) == 2
    assert [Comparison.load(path).deals for path in Path().iterdir()] == [9]


NOISY = """
import atexit, ctypes, os, sys
def shout():
    os.write(1, b"raw")
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).puts(b"buffered")
    print("Python's", file=sys.__stdout__)
shout()
atexit.register(shout)
class Bot:
    def act(self, view):
        shout()
        return view.legal_actions()[0]
"""


@pytest.mark.parametrize("workers", ["1", pytest.param("2", marks=pytest.mark.slow)])
def test_a_record_is_clean_utf8_whatever_a_player_prints(tmp_path, workers):
    (tmp_path / "бот.py").write_text(NOISY)
    script = "import sys, _fool_launcher; sys.exit(_fool_launcher.main())"
    line = f"arena бот.py:Bot greedy --deals 1 --record 0 --workers {workers}"
    done = subprocess.run(
        [sys.executable, "-c", script, *line.split()],
        capture_output=True,
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONUNBUFFERED": ""},
        check=True,
    )
    record = Record.parse(done.stdout.decode())
    assert record.players == ("бот.py:Bot", "greedy")
    assert done.stdout.decode().splitlines() == str(record).splitlines()
    assert done.stderr.count(b"buffered") > 5


@pytest.mark.slow
def test_a_killed_run_frees_its_file_and_resumes(fool):
    line = "greedy random --deals 1000000 --save run"
    script = "import sys; from agents.cli import main; main(sys.argv[1:])"
    with subprocess.Popen([sys.executable, "-c", script, "arena", *line.split()]) as process:
        try:
            while not (Path("run").exists() and Path("run").read_bytes().count(b"\n") > 2):
                assert process.poll() is None
                time.sleep(0.02)
            assert "in use by another run" in fool(f"{line} --resume")[2]
        finally:
            process.kill()
    deals = Comparison.load("run").deals + 10
    assert fool(f"greedy random --deals {deals} --save run --resume --csv resumed")[0] == 0
    fool(f"greedy random --deals {deals} --csv whole")
    assert Path("resumed").read_text() == Path("whole").read_text()


def test_a_long_run_shows_progress_on_standard_error(fool, monkeypatch):
    monkeypatch.setattr("agents.arena.tournament._QUIET_SECONDS", 0)
    _, out, err = fool("greedy random --deals 77")
    assert "/77" in err
    assert "/77" not in out


@pytest.fixture
def oddly_named():
    return quietly(
        dict(zip(NAMES, ["greedy", "random", "heuristic", "random"], strict=True)), deals=20
    )


def test_names_are_not_formulas_in_a_spreadsheet(oddly_named, tmp_path):
    oddly_named.save_csv(tmp_path / "games.csv")
    rows = list(csv.DictReader((tmp_path / "games.csv").read_text("utf-8").splitlines()))
    assert {row["entrant_0"] for row in rows} == {
        "'" + NAMES[0],
        NAMES[1],
        "'" + NAMES[2],
        NAMES[3],
    }
    assert len(rows) == 240


def test_names_stay_text_in_a_page_that_needs_nothing_else(oddly_named, tmp_path):
    oddly_named.save_report(tmp_path / "page.html")
    tags, attributes, texts = set(), set(), []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attrs):
            tags.add(tag)
            attributes.update(dict(attrs))

        def handle_data(self, data):
            texts.append(data)

    Reader().feed((tmp_path / "page.html").read_text("utf-8"))
    assert set(NAMES) <= set(texts)
    assert "svg" in tags
    assert "script" not in tags
    assert not attributes & {"src", "href"}
