"""Any input gives a valid result or our own error."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fool_env import Game, InputError, Record
from fool_env.files import decode_text

QUICK = settings(max_examples=200, derandomize=True, database=None, deadline=None)
RECORDS = [
    path.read_text(encoding="utf-8")
    for path in sorted((Path(__file__).parents[1] / "data").glob("record_*"))
]
POSITION = "6S 6H AD / 7S KD / - trump=D attacker=0 face_down=TH,2C quiet_bouts=1 deck=52"
PIECES = st.text(max_size=4) | st.sampled_from(
    [*'\n:/=#"-0156 ²', "9" * 5000, "end", "seat 1:", "moves:", "take", "pass", "AS", "\ud800"]
)


@st.composite
def damaged(draw, texts):
    text = draw(st.sampled_from(texts))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(PIECES) + text[start + draw(st.integers(0, 6)) :]
    return text


@QUICK
@given(damaged(RECORDS) | st.text() | st.binary())
def test_records(given):
    try:
        record = Record.parse(given if isinstance(given, str) else decode_text(given, "it"))
    except InputError:
        return
    again = Record.parse(str(record))
    assert (again.game.history, again.game.hands) == (record.game.history, record.game.hands)


@QUICK
@given(damaged([POSITION]) | st.text())
def test_positions(text):
    try:
        game = Game.parse_position(text)
    except InputError:
        return
    assert Game.parse_position(game.position()).view(0) == game.view(0)


@QUICK
@given(st.lists(st.lists(PIECES, max_size=4).map("".join), min_size=2, max_size=2))
def test_names_may_be_any_text(names):
    text = str(Record(Game(seed=0), names))
    assert Record.parse(decode_text(text.encode(), "it")).players == tuple(names)


@pytest.mark.parametrize("piece", ["a", " ", "a=", "\u0301\u0316", "6S ", "/", "1"])
def test_a_long_run_of_anything_is_refused_without_a_hang(piece):
    for heading in ("rules", "deal", "position"):
        with pytest.raises(InputError):
            Record.parse(f"round-fool record 1\n{heading}: x{piece * 100_000}x\nend")
