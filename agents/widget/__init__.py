"""The notebook widgets. These functions import anywidget only when they are called."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fool_env import Game, Record, Rules
from fool_env.extras import require_extra

if TYPE_CHECKING:
    from agents.widget.play import PlayWidget
    from agents.widget.replay import ReplayWidget


def play_widget(
    start: Rules | Game | Record | None = None,
    *,
    opponents: Any = "greedy",
    seat: int = 0,
    adviser: Any = "search:seconds=0.1",
    seed: int | None = None,
    pause: float = 0.8,
) -> PlayWidget:
    """Play by clicking cards: new games under some rules, or on from a copy of a game.

    `adviser` is the player that gives hints. Each move of an opponent shows for `pause` seconds.
    """
    require_extra("widget", "play_widget", "anywidget")
    from agents.widget.play import PlayWidget
    from agents.widget.sitting import Sitting

    return PlayWidget(Sitting(start, opponents, seat, adviser, seed), pause)


def replay_widget(
    game: Game | Record, *, agent: Any = "ppo", seat: int = 0, seconds: float | None = 0.05
) -> ReplayWidget:
    """Scrub through a game, with a chart of its value for `seat` and `agent`'s odds on the cards.

    `seconds` is passed to `analyse`. With None, there is no analysis and no wait.
    """
    require_extra("widget", "replay_widget", "anywidget")
    from agents.widget.replay import ReplayWidget
    from agents.widget.study import Study

    return ReplayWidget(Study(game, agent, seat, seconds))
