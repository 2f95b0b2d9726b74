"""Results, batches and players show themselves: as text, as HTML and as plots."""

import copy
import pickle
import re
import sys
from dataclasses import asdict, fields
from html import unescape

import numpy as np
import pytest
from IPython.lib.pretty import pretty
from matplotlib.figure import Figure

import agents
from agents.arena import Blunders, Estimate
from agents.players.ppo import FOLDER
from agents.training import Run
from fool_env import Batch, InputError, Rules
from fool_env.compiled import CompiledPlayer
from tests.arena.support import DATA, by_name, quietly

ODD_NAME = "_<b>$a^$"


def odd_player():
    player = agents.from_function(lambda observations, masks: masks.argmax(axis=1), batched=True)
    player.name = ODD_NAME
    return player


RESULTS = {
    "comparison": lambda: quietly([odd_player(), "greedy", "random"], deals=30),
    "against": lambda: quietly([odd_player(), "greedy"], against="random", deals=30),
    "one deal": lambda: quietly([odd_player(), "greedy"], deals=1),
    "match": lambda: agents.match(odd_player(), "greedy", games=20, blunders=Blunders(4)),
    "puzzles": lambda: agents.puzzle_score(odd_player()),
    "exploit": lambda: agents.exploit(odd_player(), deals=1, nodes=64),
    "run": lambda: Run.load(DATA / "run_v1"),
}


def words_of(html):
    return set(unescape(re.sub(r"<[^>]*>", " ", html.replace("<wbr>", ""))).split())


def drawn(result):
    ax = result.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    return ax


def dots(ax):
    """By row's name, the value and the ends of its interval."""
    names = [label.get_text() for label in ax.get_yticklabels()]
    values, bars = ax.lines[0].get_xdata(), ax.collections[0].get_segments()
    return {name: (value, *bar[:, 0]) for name, value, bar in zip(names, values, bars, strict=True)}


@pytest.mark.parametrize("kind", RESULTS)
def test_a_result_has_the_same_words_as_text_and_as_html_and_a_plot(kind):
    result = RESULTS[kind]()
    html = result._repr_html_()
    assert "<table" in html
    assert words_of(html) == set(repr(result).split())
    assert "nan" not in words_of(html)
    assert kind == "run" or ODD_NAME in words_of(html)
    assert len(drawn(result).lines[0].get_xdata()) > 0


def test_a_comparison_plots_its_ratings_or_its_fool_rates_against_one_opponent():
    for against, figure in [(None, "rating"), ("greedy", "fool_rate")]:
        result = quietly(["random", "heuristic"], against=against, deals=30)
        rows = by_name(result.standings())
        assert list(dots(drawn(result)).items()) == [
            (name, tuple(rows[name][figure + end] for end in ("", "_low", "_high")))
            for name in ("heuristic", "random")
        ]


def test_a_match_names_its_players_and_is_still_its_figures_alone():
    figures = agents.match("heuristic", "greedy", Rules(players=4), games=40)
    rate, ax = figures.fool_rate, drawn(figures)
    assert dots(ax) == {"heuristic": (rate.value, rate.low, rate.high)}
    assert ax.lines[-1].get_xdata()[0] == 0.25
    assert "Against greedy, in 40 games" in repr(pickle.loads(pickle.dumps(figures)))
    assert repr(copy.deepcopy(figures)) == repr(figures)
    assert list(asdict(figures)) == [field.name for field in fields(figures)]
    assert len(asdict(figures)) == 11


def test_an_estimate_is_a_number_and_is_short_in_a_notebook():
    estimate = Estimate(np.float32(0.25), 0.125, 0.5)
    assert float(estimate) == 0.25
    assert np.array([estimate, estimate], float).tolist() == [0.25, 0.25]
    assert pretty({"rate": estimate}) == "{'rate': 0.25 [0.125, 0.5]}"


def test_a_plot_says_what_it_lacks(monkeypatch):
    figures = agents.match("random", "random", games=2)
    with pytest.raises(InputError, match="ax must be Matplotlib axes"):
        figures.plot("rating")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"needs matplotlib: install round-fool\[plot\]"):
        figures.plot()


def test_a_batch_shows_its_games_and_changes_none():
    batch, twin = (Batch(Rules(players=3), size=7, seed=1, autoreset=False) for _ in range(2))
    assert "call reset()" in repr(batch)
    out, _ = batch.reset(), twin.reset()
    assert "action_mask: bool[7, 53]" in pretty(out)
    game = batch.game(4)
    assert " ".join(map(game.action_name, game.legal_actions())) in repr(batch).splitlines()[-1]
    assert "By phase: ring 7." in repr(batch)
    assert words_of(batch._repr_html_()) == set(repr(batch).split())
    assert (batch.random_actions() == twin.random_actions()).all()


def test_a_batch_counts_its_finished_games_together_however_they_ended():
    batch = Batch(Rules(stalemate_after=2), size=50, seed=1, autoreset=False)
    out = batch.reset()
    while not out.done.all():
        out = batch.step(batch.random_actions())
    assert len({batch.game(index).ending for index in range(50)}) > 1
    assert "By phase: over 50." in repr(batch)


class Mine(CompiledPlayer):
    def __init__(self, depth=2):
        self.depth = depth


@pytest.mark.parametrize(
    ("spec", "text"),
    [
        ("greedy", "<Player greedy>"),
        ("ppo:sample=true", "<Player ppo: sample=True>"),
        ("search", "<Player search: seconds=0.1>"),
        ("search:simulations=9", "<Player search: simulations=9>"),
        (FOLDER / "3-players", "3-players, sample=False, any_rules=False>"),
        (Mine(), "<Player Mine: depth=2>"),
        (agents.from_function(min), "<Player min: memory=True>"),
    ],
    ids=range(7),
)
def test_a_player_shows_its_name_and_settings(spec, text):
    player = agents.make(spec)
    assert text in repr(player)
    assert set(re.findall(r"\w+=([\w.]+)", text)) <= words_of(player._repr_html_())


def test_a_player_tells_a_notebook_how_it_plays():
    assert "among the legal actions" in agents.make("random")._repr_html_()
