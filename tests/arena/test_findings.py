"""Cycles, the equilibrium, and ties."""

import dataclasses

import numpy as np
import pytest

from agents.arena import Comparison
from fool_env import InputError
from fool_env.engine.state import DECIDED
from tests.arena.support import quietly


def with_scores(**scores):
    """100 deals, in which the first letter of each keyword wins so many against the second."""
    names = sorted(set("".join(scores)))
    real = quietly(dict.fromkeys(names, "greedy"), deals=100)
    won = np.full((len(names), len(names)), 50)
    for (one, other), score in scores.items():
        won[names.index(one), names.index(other)] = score
        won[names.index(other), names.index(one)] = 100 - score
    lineups, deal = real._games.lineups, real.games()["deal"]
    wins = deal < won[lineups.min(axis=1), lineups.max(axis=1)]
    losers = np.where(wins, lineups.max(axis=1), lineups.min(axis=1))
    at_end, endings = (lineups == losers[:, None]).astype(np.int8), np.full(len(deal), DECIDED)
    games = dataclasses.replace(real._games, at_end=at_end, endings=endings)
    return Comparison(real._plan, games, "")


def findings(result):
    return str(result).split("\n\n")[-1]


def test_a_cycle_is_named_and_is_no_tie():
    text = findings(with_scores(ab=100, bc=100, ca=100))
    assert all(f"{one} beats {other} with 100.0%" in text for one, other in ("ab", "bc", "ca"))
    assert "Elo does not fit" in text
    assert "told apart" not in text
    assert "rated highest" not in text


def test_a_cycle_of_four_is_found_below_a_clear_leader():
    text = findings(with_scores(ab=90, bc=90, cd=90, da=90, ea=95, eb=95, ec=95, ed=95))
    assert text.count(" beats ") == 4
    assert "e is rated highest" in text
    assert "told apart" not in text


def test_a_cycle_needs_every_link_to_be_significant():
    assert "cycle" not in findings(with_scores(ab=90, bc=90, ca=55))


def test_the_leading_group_takes_one_sentence():
    lines = findings(with_scores(ab=53, ac=52, ad=51, ae=90, be=90, ce=90, de=90)).splitlines()
    assert lines[0] == "a shares the lead with d, c and b, which cannot be told apart from it."
    assert len(lines) == 2


@pytest.mark.parametrize(
    ("scores", "weights"),
    [
        ({"ab": 100, "bc": 100, "ca": 100}, [1 / 3] * 3),
        ({"ab": 60, "bc": 70, "ca": 80, "ad": 60, "bd": 60, "cd": 60}, [2 / 6, 3 / 6, 1 / 6, 0]),
        ({"ab": 100, "bc": 51, "ac": 49}, [1 / 52, 1 / 52, 50 / 52]),
        ({"ba": 60, "bc": 51, "ca": 99}, [0, 1, 0]),
    ],
)
def test_the_equilibrium_is_the_known_one(scores, weights):
    assert with_scores(**scores).nash() == pytest.approx(dict(zip("abcd", weights, strict=False)))


def test_the_equilibrium_needs_every_pair():
    with pytest.raises(InputError, match=r"greedy and random have none.*leave out against"):
        quietly(["greedy", "random"], against="heuristic", deals=5).nash()


def test_a_long_name_may_wrap_between_its_words(tmp_path):
    name = "model:path=runs/long_name/1000,sample=true"
    result = quietly({name: "greedy", "other": "random"}, deals=5)
    result.save_report(tmp_path / "page.html")
    for html in ((tmp_path / "page.html").read_text(), result._repr_html_()):
        assert name not in html
        assert "model:|path=|runs/|long_|name/|1000,|sample=|true".replace("|", "<wbr>") in html


def test_with_against_the_entrants_are_compared_with_each_other():
    text = repr(quietly(["greedy", "random"], against="heuristic", deals=100))
    assert "greedy does best against heuristic. Its fool rate minus that of random is -" in text


def test_a_few_deals_show_no_shared_lead():
    assert "In so few deals, random cannot be told" in repr(quietly(["greedy", "random"], deals=2))
