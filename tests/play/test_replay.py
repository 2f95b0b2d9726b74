"""The replaying widget's Python half."""

from xml.etree import ElementTree

import pytest

import agents
from agents.evaluation.analysis import Verdict
from agents.report.words import points_lost, winning_chance
from fool_env import Game, InputError, Record, Rules
from tests.drawing.tables import after, cards_in, random_steps


def thrown_away():
    """Seat 0 wins by leading the ace first. After the six, it is left holding the ace."""
    return after(Game.from_position(Rules(), ["6S AH", "7S"], "D", 0), "6S 7S")


def notes(widget):
    groups = ElementTree.fromstring(widget._page["svg"]).findall("*[@data-card]")
    last_words = {group.get("data-card"): list(group.itertext())[-1] for group in groups}
    return {card: word for card, word in last_words.items() if word.endswith("%")}


@pytest.mark.parametrize(("seat", "own", "others"), [(0, [0], []), (1, [], [0])])
def test_the_chart_follows_one_seat_and_marks_the_mistake(seat, own, others):
    widget = agents.replay_widget(thrown_away(), agent=None, seat=seat, seconds=30)
    assert widget._chart["analysis"] == [(0, 1 - seat, True), (1, seat, True), (2, seat, True)]
    assert (widget._chart["own"], widget._chart["others"]) == (own, others)
    assert widget._page["judgement"] == (
        "Seat 0's mistake (exact): it loses 100 points of winning chance. Better: lead A♥."
    )
    assert not notes(widget)


@pytest.mark.parametrize(("seat", "whose"), [(None, "Your"), (0, "Ann's")])
def test_it_follows_the_seat_named_you_unless_told_another(seat, whose):
    record = Record(thrown_away(), ["Ann", "You"])
    assert agents.replay_widget(record, seat=seat, seconds=None)._chart["whose"] == whose


@pytest.mark.parametrize(
    ("goal", "loser", "winner"), [("last_fool", -1, 1 / 3), ("first_out", -1 / 3, 1)]
)
def test_a_winning_chance_runs_from_the_losers_return_to_the_winners(goal, loser, winner):
    rules = Rules(players=4, goal=goal)
    chances = [winning_chance(value, rules) for value in (loser, (loser + winner) / 2, winner)]
    assert chances == pytest.approx([0, 0.5, 1])
    assert points_lost((winner - loser) / 4, rules).startswith("25 points")


@pytest.mark.parametrize(
    ("loss", "worst", "reason", "judgement"),
    [
        (0.08, None, "The cards decided it: no move lost even 5 points", ""),
        (
            0.14,
            0,
            "No clear mistake. The costliest move, at step 0, was to lead 6♠. It lost about 7 ",
            "Seat 0's costliest move (estimate): it loses about 7 points of winning chance. "
            "Better: lead A♥.",
        ),
    ],
)
def test_a_game_lost_without_a_mistake_has_a_reason(loss, worst, reason, judgement, monkeypatch):
    verdict = Verdict(0, 0, "6S", "AH", 0.2, loss, exact=False, mistake=False, better=())
    monkeypatch.setattr("agents.play.replay.analyse", lambda game, seconds: [verdict])
    widget = agents.replay_widget(thrown_away(), agent=None)
    assert widget._chart["reason"].startswith(reason)
    assert (widget._chart["worst"], widget._page["judgement"]) == (worst, judgement)
    assert not agents.replay_widget(thrown_away(), agent=None, seat=1)._chart["reason"]


def test_another_seats_estimate_is_not_charted():
    *_, game = random_steps(Rules(), 3, limit=4)
    chart = agents.replay_widget(game, agent=None, seat=game.dealer, seconds=0.001)._chart
    assert [(step, exact) for step, _, exact in chart["analysis"]] == [(1, False), (3, False)]


@pytest.mark.parametrize("players", [2, 4])
def test_the_cards_and_the_chart_carry_the_agents_numbers(players):
    rules, agent = Rules(players=players), agents.make("ppo")
    *_, whole = random_steps(rules, 3, limit=30)
    widget, values = agents.replay_widget(whole, seconds=None), []
    for step, game in enumerate(random_steps(rules, 3, limit=30)):
        widget.step = step
        assert set(sum(game.hands, ())) <= set(cards_in(widget._page["svg"]))
        if game.is_over:
            break
        view = game.view(game.current_player)
        odds = enumerate(agent.probabilities(view)[:52])
        assert notes(widget) == {game.action_name(a): f"{p:.0%}" for a, p in odds if p > 0.005}
        if view.seat == 0:
            values.append((step, winning_chance(agent.value(view), rules)))
    assert widget._chart["beliefs"] == values


def test_an_agent_without_probabilities_shows_its_choice():
    assert notes(agents.replay_widget(thrown_away(), agent="greedy", seconds=None)) == {
        "6S": "100%"
    }


def test_bad_input():
    for options, message in [
        ({"game": "game.txt"}, "a Game or a Record"),
        ({"seat": 2}, "seat must be"),
        ({"agent": "pop"}, "unknown player"),
        ({"seconds": 0}, "seconds must be"),
    ]:
        with pytest.raises(InputError, match=message):
            agents.replay_widget(**{"game": thrown_away(), "agent": None} | options)
    widget = agents.replay_widget(thrown_away(), agent=None, seconds=None)
    for step in (-1, 3, 0.5):
        with pytest.raises(InputError, match="step must be a whole number from 0 to 2"):
            widget.step = step
    assert widget.step == 0
