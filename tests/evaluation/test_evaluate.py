"""One report on a player."""

import json
import math
import signal
from dataclasses import replace
from html import unescape

import pytest
from matplotlib.figure import Figure

import agents
from agents.arena import Estimate
from agents.arena.tournament import Tournament
from agents.cli import main
from agents.evaluation.evaluate import BASELINES, stored_exploitability
from agents.players.ppo import FOLDER
from agents.process import Interrupted
from fool_env import Game, InputError, Record, Rules
from tests.arena.support import DATA, Planner

SMALL = {"games": 40, "deals": 2, "nodes": 1024, "seed": 5, "progress": False}


@pytest.fixture(scope="module")
def result():
    return agents.evaluate("greedy", **SMALL)


def replace_exploit(monkeypatch, function):
    monkeypatch.setattr(
        "agents.evaluation.evaluate.measure_exploitability", lambda *_, **__: function()
    )


def test_its_figures_are_those_of_the_single_measures(result):
    assert result.fool_rates["ppo"] == agents.match("greedy", "ppo", games=40, seed=5).fool_rate
    assert result.puzzles.solved == agents.puzzle_score("greedy").solved
    assert result.exploitability == agents.exploit("greedy", deals=2, seed=5, nodes=1024)
    own, greedy, heuristic, ppo = result.table()
    assert (own["player"], greedy["player"]) == ("greedy", "greedy #2")
    assert own["against_heuristic"] == greedy["against_heuristic"]
    assert own["puzzles_solved"] < heuristic["puzzles_solved"] < ppo["puzzles_solved"]
    assert result.unfinished == ()
    assert "unfinished" not in repr(result).lower()


def test_its_mistakes_are_the_players_and_are_proven(result):
    losses = [mistake.loss for mistake in result.mistakes]
    assert len(losses) == 5
    assert {mistake.puzzle is None for mistake in result.mistakes} == {True, False}
    assert losses == sorted(losses, reverse=True)
    for mistake in result.mistakes:
        game = Game.parse_position(mistake.position)
        for action in mistake.before:
            game.step(action)
        assert game.key() == mistake.game.key()
        chosen = agents.make("greedy").act(game.view(game.current_player))
        assert game.action_name(chosen) == mistake.action
        values = agents.action_values(game)
        assert values[chosen] == mistake.value - mistake.loss < max(values.values())
        assert {values[game.action_id(action)] for action in mistake.best} == {mistake.value}
        assert mistake.position in str(result)


def test_it_opens_with_the_answer(result, tmp_path):
    rates = {
        "random": Estimate(0.1, 0.05, 0.2),
        "greedy": Estimate(0.45, 0.4, 0.5),
        "heuristic": Estimate(0.4, 0.3, 0.49),
        "ppo": Estimate(0.6, 0.51, 0.7),
    }
    report = replace(result, fool_rates=rates)
    report.save_report(tmp_path / "page.html")
    standing, weakness, puzzles = repr(report).splitlines()[:3]
    assert standing == (
        "greedy beats random and heuristic. It loses to ppo. "
        "These games cannot tell it from greedy."
    )
    assert f"the fool in {result.exploitability.fool_rate.value:.1%}" in weakness
    assert weakness.endswith("or more with a longer search. Perfect play would be the fool in 50%.")
    assert f"{result.puzzles.solved.value:.1%}" in puzzles
    for html in (report._repr_html_(), (tmp_path / "page.html").read_text(encoding="utf-8")):
        before_the_table = unescape(html).partition("<table")[0]
        for words in (standing, weakness, puzzles, "A best response is", "A puzzle is"):
            assert words in before_the_table
    assert json.loads(report.to_json())["beats"] == ["random", "heuristic"]


def test_it_shows_and_plots_each_player_against_each_opponent(result):
    assert f"{result.fool_rates['ppo'].value:.1%}" in result._repr_html_()
    own, *shipped, _ = result.plot(Figure().subplots()).lines
    rates = [*result.fool_rates.values(), result.exploitability.fool_rate]
    assert list(own.get_xdata()) == list(map(float, rates))
    assert [line.get_label() for line in shipped] == ["greedy #2", "heuristic", "ppo"]


def test_a_shipped_player_is_measured_once(result, monkeypatch):
    measured = []

    def match(player, opponent, *rules, **options):
        measured.append((player, opponent))
        return agents.match("random", "random", games=2)

    monkeypatch.setattr("agents.evaluation.evaluate.match", match)
    replace_exploit(monkeypatch, lambda: result.exploitability)
    agents.evaluate("heuristic", Rules(deck=16), games=2, progress=False)
    assert len(measured) == len(set(measured)) == 2 * 5
    assert "heuristic" not in dict(measured)


def test_the_json_keeps_the_fields_of_version_1(result):
    def fields(value):
        if isinstance(value, dict):
            return {f"{key}.{rest}" for key, item in value.items() for rest in fields(item)}
        return fields(value[0]) if isinstance(value, list) and value else {""}

    stored = json.loads((DATA / "evaluation_v1.json").read_text())
    assert fields(json.loads(result.to_json())) >= fields(stored)


def test_the_command_writes_json_a_page_and_records(tmp_path, capsys):
    page, records = tmp_path / "page.html", tmp_path / "mistakes.txt"
    flags = ["evaluate", "random", "--players=3", "--deck=24", "--games=60", "--deals=1"]
    flags += ["--nodes=999", "--json", "--report", str(page), "--mistakes", str(records)]
    assert main(flags) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["puzzles"] is summary["players"][1]["exploitability"] is None
    assert "999 nodes" in summary["players"][0]["exploitability_method"]
    assert {mistake["value"] for mistake in summary["mistakes"]} <= {0, 1}
    saved = [str(record) for record in Record.load_all(records)]
    assert saved == [mistake["record"] for mistake in summary["mistakes"]]
    assert page.read_text(encoding="utf-8").count("<figure>") == len(saved) > 0
    assert main(flags) == 2
    assert "exists" in capsys.readouterr().err


def test_a_player_that_needs_its_earlier_moves_still_gets_its_fool_rates():
    with pytest.warns(UserWarning, match="Planner failed in a (puzzle|position)") as caught:
        result = agents.evaluate(Planner(), **SMALL)
    assert any("no puzzle score" in str(warning.message) for warning in caught)
    assert result.puzzles is None
    assert result.fool_rates["ppo"].value > 0.5


def test_every_baseline_has_its_stored_figures():
    for rules in (Rules(), Rules(deck=16)):
        assert tuple(stored_exploitability(rules)) == BASELINES


@pytest.mark.parametrize(
    "bad", [{"games": 0}, {"deals": None}, {"seed": -1}, {"workers": 0}, {"nodes": 0}]
)
def test_bad_input_is_named(bad):
    with pytest.raises(InputError, match=f"{next(iter(bad))} must be"):
        agents.evaluate("greedy", **SMALL | bad)


def test_a_saved_model_is_evaluated_under_its_own_rules(capsys):
    model = FOLDER / "2-players-refill"
    assert main(["evaluate", str(model), "--games=2", "--deals=1", "--nodes=512"]) == 0
    assert "stock=refill" in capsys.readouterr().out


def test_so_is_one_that_a_users_function_returns(tmp_path):
    model, source = FOLDER / "2-players-refill", tmp_path / "mine.py"
    source.write_text(f"import agents\n\ndef best():\n    return agents.make({str(model)!r})\n")
    result = agents.evaluate(f"{source}:best", games=2, deals=1, nodes=512, progress=False)
    assert result.exploitability.rules == Rules(stock="refill")


@pytest.mark.parametrize(
    ("deck", "exact", "nodes", "is_shown"),
    [
        (36, False, 65_536, True),
        (36, False, 1024, False),
        (16, True, None, True),
        (16, False, 65_536, False),
    ],
)
def test_exploitability_stands_side_by_side_only_with_equal_budgets(
    result, monkeypatch, tmp_path, deck, exact, nodes, is_shown
):
    rules = Rules(deck=deck)
    replace_exploit(monkeypatch, lambda: replace(result.exploitability, exact=exact, nodes=nodes))
    monkeypatch.setattr("agents.evaluation.evaluate.puzzle_score", lambda *_, **__: None)
    report = agents.evaluate("greedy", rules, games=2, progress=False)
    stored = stored_exploitability(rules)["heuristic"]["exploitability"]
    report.save_report(tmp_path / "page.html")

    own, _, heuristic, _ = json.loads(report.to_json())["players"]
    assert (own["exploitability_exact"], own["exploitability_nodes"]) == (exact, nodes)
    assert heuristic["exploitability"] == (stored if is_shown else None)
    assert math.isnan(report.plot(Figure().subplots()).lines[2].get_xdata()[-1]) != is_shown
    for text in (repr(report), (tmp_path / "page.html").read_text(encoding="utf-8")):
        assert (format(stored, ".2%" if exact else ".1%") in text) == is_shown
        assert ("another budget" in text) != is_shown


@pytest.mark.parametrize("matches", [0, 2])
def test_an_interrupt_raises_with_the_finished_matches(result, monkeypatch, matches):
    def tournament(*arguments, against, **options):
        if against == list(result.fool_rates)[matches]:
            raise KeyboardInterrupt
        return Tournament(*arguments, against=against, **options)

    monkeypatch.setattr("agents.evaluation.evaluate.Tournament", tournament)
    with pytest.raises(KeyboardInterrupt) as caught:
        agents.evaluate("greedy", **SMALL)
    partial = caught.value.result
    if not matches:
        assert partial is None
        return
    assert partial.fool_rates == {name: result.fool_rates[name] for name in ("random", "greedy")}
    assert partial.unfinished == (
        "fool_rates",
        "puzzles",
        "baselines",
        "mistakes",
        "exploitability",
    )
    assert repr(partial).startswith("UNFINISHED")
    assert repr(partial) in str(caught.value)
    assert "proved no mistake" not in repr(partial)
    assert " 0 against ppo" in repr(partial)
    assert "unfinished" in partial.plot(Figure().subplots()).get_title()


def test_a_stopped_command_writes_what_it_has_and_exits_with_the_signal(
    result, monkeypatch, tmp_path, capsys
):
    def exploit():
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt:
            raise Interrupted(result.exploitability) from None

    replace_exploit(monkeypatch, exploit)
    page, records = tmp_path / "page.html", tmp_path / "mistakes.txt"
    flags = ["--games=2", "--json", f"--report={page}", f"--mistakes={records}"]
    assert main(["evaluate", "greedy", *flags]) == 128 + signal.SIGTERM
    summary = json.loads(capsys.readouterr().out)
    assert summary["unfinished"] == ["exploitability"]
    assert summary["players"][0]["exploitability"] == result.exploitability.fool_rate.value
    assert "UNFINISHED" in page.read_text(encoding="utf-8")
    assert len(Record.load_all(records)) == len(summary["mistakes"]) == 5


def test_a_player_too_slow_for_a_best_response_gets_its_other_measures(monkeypatch, capsys):
    monkeypatch.setattr("agents.evaluation.exploit._SECONDS_A_DEAL", 0)
    assert main(["evaluate", "greedy", "--games=2", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert [row["exploitability"] for row in summary["players"]] == [None] * 4
    assert summary["players"][0]["puzzles_solved"] > 0
    assert summary["unfinished"] == []
    assert "--nodes" in summary["notes"][0]


@pytest.mark.parametrize(
    ("flags", "expected"), [([], (250, True)), (["--deals=250"], (250, False))]
)
def test_only_the_default_deals_have_a_time_limit(result, monkeypatch, flags, expected):
    def measure(player, rules, deals, *, time_limit, **options):
        asked.append((deals, time_limit))
        return result.exploitability

    asked = []
    monkeypatch.setattr("agents.evaluation.evaluate.measure_exploitability", measure)
    assert main(["evaluate", "greedy", "--games=2", *flags]) == 0
    assert asked == [expected]
