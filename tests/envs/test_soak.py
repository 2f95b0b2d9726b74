"""The soak passes on the engine, and fails on a damaged game or on growing memory."""

from itertools import count

import pytest

from benchmarks import soak
from fool_env import Rules
from fool_env.engine.state import CENTRE, DEALT, DISCARDS, HIDDEN
from tests.engine.support import ALL_RULES

SMALL = ["--steps", "6000", "--size", "2"]


def test_a_small_soak_finds_no_fault(capsys):
    assert sorted(map(str, soak.every_rule_set())) == sorted(map(str, ALL_RULES))
    assert soak.main(SMALL) == 0
    assert "No fault in 6,000 steps" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("word", "claim"),
    [(DISCARDS, "two places"), (DEALT, "is somewhere"), (HIDDEN, "hidden cards")],
)
def test_a_damaged_game_is_named(word, claim):
    games = soak.Soak(Rules(ninth_card="count"), 4, 0)
    state = games.batch._states[2]
    state[word] += 1 if word == DEALT else state[CENTRE]
    with pytest.raises(soak.Fault, match=f"game 2: .*{claim}"):
        games.step()


def test_growing_memory_is_a_fault(monkeypatch, capsys):
    monkeypatch.setattr(soak, "peak_memory_mb", count(100).__next__)
    assert soak.main(SMALL) == 1
    assert "from 100.0 to 109.0 MB" in capsys.readouterr().out
