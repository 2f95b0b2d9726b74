"""Which positions have an exact value, and how large they are: for one table, or rows of states."""

import numpy as np
from numpy.typing import NDArray

from fool_env.engine.state import (
    ANSWERS,
    ATTACKER,
    DEALT,
    DECK,
    DEFENDER,
    DEFENDING,
    HANDS,
    LEAD,
    LEADING,
    MAX_PLAYERS,
    PHASE,
    REFILL,
    State,
)
from fool_env.table import Table


def why_unsolvable(table: Table) -> str | None:
    """The reason that a game or a view has no exact value, or None if it has one."""
    holders = sum(
        bool(size) or seat in (table.attacker, table.defender)
        for seat, size in enumerate(table.hand_sizes)
    )
    if table.is_over:
        return "the game is over"
    if table.phase == "ring":
        return "it is still in the ring, where the stock decides by chance"
    if holders > 2:
        return f"{holders} players hold cards, and the solver needs exactly two"
    if table.rules.stock == "refill" and table.stock_size:
        return f"the stock is still in play, with {table.stock_size} hidden cards"
    return None


def are_solvable(states: State) -> NDArray[np.bool_]:
    seats = np.arange(MAX_PLAYERS)
    looks_on = (seats != states[:, [ATTACKER]]) & (seats != states[:, [DEFENDER]])
    has_third_holder = (looks_on & (states[:, HANDS + seats] != 0)).any(axis=1)
    has_stock = (states[:, REFILL] != 0) & (states[:, DEALT] < states[:, DECK])
    return np.isin(states[:, PHASE], (LEADING, DEFENDING)) & ~has_third_holder & ~has_stock


def cards_in_play(table: Table) -> int:
    """In hands, or on the table and not yet beaten."""
    return sum(table.hand_sizes) + len(table.lead) - sum(a != "pass" for a in table.answers)


def cards_in_each(states: State) -> NDArray[np.int64]:
    """`cards_in_play` for each state."""
    held = np.bitwise_or.reduce(states[:, HANDS : HANDS + MAX_PLAYERS], axis=1) | states[:, LEAD]
    return np.bitwise_count(held).astype(np.int64) - np.bitwise_count(states[:, ANSWERS])
