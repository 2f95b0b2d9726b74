"""The playing widget's Python half, driven by the messages that its script sends."""

import json
import re
import sys
from urllib.parse import unquote

import numpy as np
import pytest

import agents
from fool_env import Game, InputError, Record, Rules, Series
from fool_env.cards import card_label
from fool_env.drawing.pictures import pictures
from tests.drawing.tables import PACK, after, cards_in, words_in


def widget_for(start=None, **options):
    return agents.play_widget(start, **{"adviser": "greedy", "seed": 1} | options)


def send(widget, do, action=None, game=None):
    message = {"do": do, "action": action, "game": game, "turn": widget._shown["turn"]}
    widget._handle_custom_msg(message, [])
    return widget._shown


def position():
    return Game.from_position(Rules(), ["6S 9H AD", "7S KD 8C"], "D", 1)


def all_that_is_sent(widget):
    state = {key: value for key, value in widget.get_state().items() if key not in ("_esm", "_css")}
    del state["layout"]  # The id of another widget, which is random.
    state["_shown"] = state["_shown"] | {"lessons": None}  # Their example is in no game.
    still = unquote(widget._repr_mimebundle_()[0]["text/html"])
    return json.dumps([state, still], ensure_ascii=False)


@pytest.mark.parametrize(("players", "seat"), [(2, 0), (4, 2)])
def test_the_browser_gets_no_card_that_the_seat_has_not_seen(players, seat):
    rng, hidden_in_hands = np.random.default_rng(0), 0
    for seed in range(3):
        rules = Rules(players=players, deck=52, ninth_card="added", stock="refill")
        widget = widget_for(rules, seat=seat, seed=seed, opponents="random")
        for _ in range(12):
            game = widget.record.game
            view = game.view(seat)
            in_sight = [*view.ring, view.centre, view.drawn, *view.lead, *view.answers]
            unseen = set(PACK) - {*in_sight, *view.discards, *sum(view.known_hands, ())}
            hidden_in_hands += len(unseen) - view.stock_size
            sent = all_that_is_sent(widget)
            named = set(re.findall(r'(?<=")\w[SHDC](?=\\?")|(?:10|\w)[♠♥♦♣]', sent))
            assert named >= set(view.hand)
            assert not named & {*unseen, *map(card_label, unseen)}
            if game.is_over:
                break
            send(widget, "play", str(rng.choice(widget._shown["legal"])))
    assert hidden_in_hands


def test_the_browser_gets_the_same_in_games_that_the_seat_cannot_tell_apart():
    def sent(stock):
        hands = ["6S 7S 7H", "8S 9S 9H"]
        game = Game.from_position(Rules(stock="refill"), hands, "D", 0, stock=stock)
        widget = widget_for(after(game, "6S pass 8S"), seat=1)
        send(widget, "hint")
        hinted = all_that_is_sent(widget)
        assert send(widget, "play", "AH")["problem"]
        return hinted, all_that_is_sent(widget)

    assert sent("AH KH QH JH TH 6C 6D") == sent("6D KH AH JH TH 6C QH")
    assert sent("AH KH QH JH TH 6C 6D") != sent("AH KH QH JH 6D 6C TH")


def test_the_opponents_answer_is_shown_before_the_table_is_cleared():
    widget = widget_for(Game.from_position(Rules(), ["6S 9H AH", "7S 8C"], "D", 0))
    frames = send(widget, "play", "6S")["frames"]
    assert "Seat 1 beats the lead" in words_in(frames[1]["svg"])
    assert {"6S", "7S"} <= set(cards_in(frames[1]["svg"]))
    assert not {"6S", "7S"} & set(cards_in(frames[2]["svg"]))
    assert widget._shown["log"][: frames[1]["lines"]] == ["You led 6♠.", "greedy beat 6♠ with 7♠."]


def test_hints_change_nothing_and_a_seed_repeats_the_game():
    def history(hints):
        widget = widget_for(opponents="random", adviser="random")
        for _ in range(4):
            if hints:
                assert send(widget, "hint")["hint"] in widget._shown["legal"]
            send(widget, "play", widget._shown["legal"][0])
        return widget.record.game.history

    assert history(hints=True) == history(hints=False)


def test_undo_goes_back_to_the_last_choice_and_the_given_game_is_left_alone():
    game = position()
    widget = widget_for(Record(game))
    before = widget._shown["frames"][-1]
    assert send(widget, "play", "AD")["undo"]
    assert send(widget, "undo")["frames"] == [before]
    assert "no choice in this game" in send(widget, "undo")["problem"]
    assert game.history == ()


def test_the_fool_deals_the_next_game():
    widget = widget_for(Game.from_position(Rules(), ["6S 7H", "8S"], "D", 1))
    assert widget._shown["prompt"] == "You lost."
    assert send(widget, "deal")["score"] == "Losses after 1 game: You (1), greedy (0)."
    assert widget.record.game.dealer == 0
    assert widget.record.players == ("You", "greedy")


def test_every_game_is_kept_and_only_a_finished_one_is_replayed():
    widget = widget_for(Game.from_position(Rules(), ["6S 7H", "8S"], "D", 1))
    assert send(widget, "deal")["finished"] == ["lost"]
    assert [record.game.is_over for record in widget.records] == [True, False]
    assert "once it is over" in send(widget, "replay", game=2)["problem"]
    assert not widget._page
    assert not send(widget, "replay", game=1)["problem"]
    assert (widget._chart["game"], widget._page["told"]) == (1, "greedy's move: lead 8♠.")


def test_a_seed_gives_the_deals_of_a_series_with_that_seed():
    widget, series = widget_for(opponents="random", seed=4), Series(Rules(), 4)
    while len(widget.records) < 4:
        if widget.record.game.is_over:
            send(widget, "deal")
        else:
            send(widget, "play", widget._shown["legal"][0])
    for record in widget.records:
        game = series.next_game()
        for action in record.game.history:
            game.step(action)
        assert str(Record(game, record.players)) == str(record)


def test_each_seat_may_have_its_own_opponent():
    widget = widget_for(Rules(players=3), seat=1, opponents=["random", agents.make("greedy")])
    assert widget.record.players == ("random", "You", "Greedy")


def test_a_hint_is_a_whole_turn_and_without_an_adviser_it_may_be_proved():
    game = Game.parse_position("6S 6H 7C / 7S 8H AD trump=D attacker=0")
    shown = send(widget_for(game, adviser=None), "hint")
    assert re.fullmatch(
        r"Hint: lead .. .. .. \(solved: it draws against best play\)\.", shown["advice"]
    )
    assert words_in(shown["frames"][-1]["svg"]).count("hint") == 3


def test_a_wrong_or_stale_message_changes_no_game():
    widget = widget_for(position())
    history = widget.record.game.history
    for action in ("9H", "KD", "nonsense", None, 99, []):
        assert send(widget, "play", action)["problem"]
    assert "not over" in send(widget, "deal")["problem"]
    widget._handle_custom_msg({"do": "play", "action": "AD", "turn": 1}, [])
    assert widget.record.game.history == history


def test_a_players_failure_is_shown_and_can_be_undone():
    class Broken:
        def act(self, view):
            raise KeyError("oops")

    widget = widget_for(position(), seat=1, opponents=Broken())
    assert send(widget, "play", "7S")["problem"] == "KeyError: 'oops'"
    assert send(widget, "play", "AD")["problem"] == "It is not your turn."
    assert "7S" in send(widget, "undo")["legal"]


def test_an_interrupt_while_the_table_is_drawn_or_redrawn_returns_to_it(monkeypatch):
    widget, interrupts = widget_for(position()), [KeyboardInterrupt] * 2

    def draw(*arguments):
        if interrupts:
            raise interrupts.pop()
        return pictures(*arguments)

    monkeypatch.setattr("agents.play.table_widget.pictures", draw)
    shown = send(widget, "play", "AD")
    assert (shown["turn"], shown["problem"]) == (2, "Interrupted.")
    assert "You beat 7♠ with A♦." in shown["log"]


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (Rules(), ["in the ring, and in the centre", "no cards after the sweep is out"]),
        (Rules(ninth_card="count", stock="refill"), ["but not the one in", "the refill that"]),
    ],
)
def test_the_lessons_follow_the_rules(rules, words):
    _, (_, ring, _), *_ = widget_for(rules)._shown["lessons"]
    assert all(part in ring for part in words)


def test_search_advises_for_equal_play_and_not_with_its_own_moves(monkeypatch):
    monkeypatch.setattr("agents.players.search.Search.hint", lambda _, view: view.action_id("6H"))
    game = Game.parse_position("6H AS / 7H trump=S attacker=0")
    monkeypatch.setattr("agents.play.session.turn_goes_on", lambda game: False)
    assert send(widget_for(game, adviser="search"), "hint")["hint"] == "6H"


def test_the_default_adviser_finds_the_only_winning_lead():
    widget = agents.play_widget(Game.from_position(Rules(), ["6S AH", "7S"], "D", 0))
    assert send(widget, "hint")["hint"] == "AH"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "greedy"}, "start must be"),
        ({"seat": 2}, "seat must be"),
        ({"opponents": "gredy"}, "did you mean 'greedy'"),
        ({"opponents": ["greedy", "random"]}, "opponents names one opponent"),
        ({"adviser": 3}, "not a player"),
        ({"seed": -1}, "seed must be"),
        ({"pause": "1"}, "pause must be"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        widget_for(**options)


@pytest.mark.parametrize("make", [agents.play_widget, agents.replay_widget])
def test_without_the_extra_it_says_what_to_install(make, monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    with pytest.raises(InputError, match=r"round-fool\[widget\]"):
        make(Game())


@pytest.mark.parametrize(
    ("defender", "prompt"),
    [
        ("7S KD", "Lead one card."),
        ("7S KD 8C", "Lead one card, or a pair and a card."),
        ("7S KD 8C 8H TS", "Lead one card, or a pair and a card, or two pairs and a card."),
    ],
)
def test_the_prompt_offers_no_lead_that_is_longer_than_the_defenders_hand(defender, prompt):
    game = Game.from_position(Rules(), ["6S 6H 9H 9C AD", defender], "D", 0)
    assert widget_for(game)._shown["prompt"] == prompt
