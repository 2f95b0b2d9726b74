"""How a batch shows itself."""

from collections import Counter

import numpy as np

from fool_env.display import Grid, Section, counted
from fool_env.engine.state import PHASE, State
from fool_env.game import Game, game_at
from fool_env.rules import Rules

_GAMES_SHOWN = 5


def _row(index: int, game: Game) -> list[str]:
    mover = "-" if game.current_player is None else f"seat {game.current_player}"
    legal = " ".join(map(game.action_name, game.legal_actions()))
    return [str(index), game.phase, mover, " ".join(map(str, game.hand_sizes)), legal or "-"]


def _phases(rules: Rules, states: State) -> str:
    """Such as "ring 1,000, lead 24"."""
    _, firsts, counts = np.unique(states[:, PHASE], return_index=True, return_counts=True)
    games = Counter[str]()
    for first, count in zip(firsts, counts, strict=True):
        games[game_at(rules, states[first]).phase] += count  # Each ending is named "over".
    return ", ".join(f"{phase} {count:,}" for phase, count in games.items())


def batch_sections(rules: Rules, size: int, states: State | None) -> list[Section]:
    heading = f"Batch of {counted(size, 'game')} under {rules}."
    if states is None:
        return [[heading, "No game is dealt yet: call reset()."]]
    rows = [["game", "phase", "to act", "cards in hand", "legal actions"]]
    rows += [
        _row(index, game_at(rules, state)) for index, state in enumerate(states[:_GAMES_SHOWN])
    ]
    title = "The games" if size <= _GAMES_SHOWN else f"The first {_GAMES_SHOWN} games"
    return [[heading, f"By phase: {_phases(rules, states)}."], Grid(title, rows)]
