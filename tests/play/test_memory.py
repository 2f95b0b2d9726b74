"""In the widgets, one object plays one seat of one game, and is shown all of that seat's turns."""

import numpy as np

import agents
from fool_env import Game, Rules
from tests.drawing.tables import random_steps
from tests.play.test_play import send


class Counter:
    """Checks that it has been asked about exactly its seat's earlier steps in this game."""

    def new_game(self):
        self.asked = []

    def check(self, view):
        own = [step for step, (seat, _, _) in enumerate(view.moves) if seat == view.seat]
        assert self.asked == own

    def act(self, view):
        self.check(view)
        self.asked.append(len(view.moves))
        return view.legal_actions()[0]


class Critic(Counter):
    def probabilities(self, view):
        self.check(view)
        return view.action_mask() / np.sum(view.action_mask())

    def value(self, view):
        self.check(view)
        return len(self.asked) / 100


def test_one_object_as_opponents_and_adviser_in_a_resumed_game_with_undo():
    *_, game = random_steps(Rules(3), 3, limit=7)
    player = Counter()
    widget = agents.play_widget(game, opponents=player, adviser=player, seed=0)
    for do in ("hint", "play", "play", "hint", "undo", "hint", "hint", "undo", "play", "play"):
        assert not send(widget, do, widget._shown["legal"][-1])["problem"]
    assert len(player.asked) > 3


def test_a_new_game_starts_with_new_notes():
    player = Counter()
    start = Game.parse_position("6S 7H / 8S trump=D attacker=1")
    widget = agents.play_widget(start, opponents=player, adviser="greedy", seed=0)
    assert player.asked == [0]
    assert not send(widget, "deal")["problem"]
    assert not send(widget, "play", widget._shown["legal"][0])["problem"]


def test_the_replays_agent_is_shown_the_game_so_far_at_any_step():
    *_, game = random_steps(Rules(), 3, limit=8)
    for agent in (Counter(), Critic()):
        widget = agents.replay_widget(game, agent=agent, seconds=None)
        for step in (6, 2, 3, 4, 0, 7):
            widget.step = step
            assert widget._page["odds"]  # The agent checks what it was shown.
    chances = [chance for _, chance in widget._chart["beliefs"]]
    assert chances == sorted(set(chances))
    assert len(chances) > 3
