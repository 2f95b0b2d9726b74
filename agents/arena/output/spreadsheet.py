"""A row for each game, as columns and as CSV."""

import csv
import io
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from agents.arena.playing.games import Games
from agents.arena.playing.plan import Plan
from fool_env.engine.state import DECIDED

_ENDINGS = np.array(["decided", "draw", "stalemate"], object)
_ROWS_AT_ONCE = 10_000


def game_columns(plan: Plan, games: Games, names: Sequence[str] = ()) -> dict[str, NDArray]:
    numbers = np.arange(len(games))
    columns = {
        "game": numbers,
        "deal": numbers // plan.games_per_deal,
        "table": numbers // plan.series % plan.tables,
        "place_in_series": numbers % plan.series,
        "dealer": games.dealers.astype(np.int64),
        "ending": _ENDINGS[games.endings - DECIDED],
        "moves": games.steps.sum(axis=1),
        "out_before_first_bout": np.sum(games.after_ring == 0, axis=1),
    }
    by_seat = {
        "entrant": np.array(names or plan.names, object)[games.lineups],
        "fool": games.fools.copy(),
        "return": games.returns.copy(),
        "cards_after_ring": games.after_ring.astype(np.int64),
        "cards_at_end": games.at_end.astype(np.int64),
    }
    for name, values in by_seat.items():
        columns |= {f"{name}_{seat}": column for seat, column in enumerate(values.T)}
    return columns


def _inert(name: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    start = unicodedata.normalize("NFKC", name).lstrip()
    return f"'{name}" if start.startswith(("=", "+", "-", "@")) else name


def spreadsheet(plan: Plan, games: Games) -> str:
    columns = game_columns(plan, games, [_inert(name) for name in plan.names])
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(columns)
    for start in range(0, len(games), _ROWS_AT_ONCE):
        part = (column[start : start + _ROWS_AT_ONCE].tolist() for column in columns.values())
        writer.writerows(zip(*part, strict=True))
    return text.getvalue()
