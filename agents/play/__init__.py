"""The notebook widgets. These functions import anywidget only when they are called."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fool_env import Game, InputError, Record, Rules
from fool_env.errors import require_extra, shown

if TYPE_CHECKING:
    from agents.play.replay import ReplayWidget
    from agents.play.table_widget import PlayWidget


def play_widget(
    start: Rules | Game | Record | None = None,
    *,
    opponents: Any = "greedy",
    seat: int = 0,
    adviser: Any = "search:seconds=0.1",
    seed: int | None = None,
    pause: float = 0.8,
) -> PlayWidget:
    """Play in a notebook by clicking cards. It teaches the rules, and needs the extra `widget`.

    Args:
        start: The rules for new games, or a game or a record to play on from, which is copied.
            None means the default rules.
        opponents: The player in every other seat, or a list with one for each: anything that
            `agents.make` takes.
        seat: Your seat, from 0.
        adviser: The player that gives hints, from your view. With None, hints are those of
            `fool play`, which say when the solver has proved them.
        seed: Fixes the deals and the players' random choices.
        pause: Seconds for which each move shows.

    Returns:
        The widget. Its `record` is the present game, and its `records` are all the games.
    """
    require_extra("widget", "play_widget", "anywidget")
    from agents.play.table_widget import PlayWidget, new_session

    return PlayWidget(new_session(start, opponents, seat, adviser, seed), pause)


def replay_widget(
    game: Game | Record,
    *,
    agent: Any = "ppo",
    seat: int | None = None,
    seconds: float | None = 0.05,
) -> ReplayWidget:
    """Step through a game in a notebook, and see its mistakes. It needs the extra `widget`.

    Args:
        game: The game or the record, finished or not.
        agent: A player whose `probabilities(view)` go on the cards, and whose `value(view)` goes
            in the chart. One without them shows its choice. None shows no agent.
        seat: The seat at the bottom, whose winning chance and mistakes are followed. None means
            the seat named "You" in a record, or else seat 0.
        seconds: The time for each search of `agents.analyse`, which judges all steps before the
            widget appears. None skips the analysis.

    Returns:
        The widget. Set its `step` to go to a position.
    """
    require_extra("widget", "replay_widget", "anywidget")
    from agents.play.replay import ReplayWidget, Study

    if isinstance(game, Record):
        return ReplayWidget(Study(game.game, game.players, agent, seat, seconds))
    if isinstance(game, Game):
        return ReplayWidget(Study(game, None, agent, seat, seconds))
    raise InputError(f"replay_widget takes a Game or a Record, not {shown(game)}")
