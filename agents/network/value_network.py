"""The network of `master`, which values a position for every seat.

Each player's rows are summed in the same first layer. The second layer joins the players in the
order of play, and each has an output. Each stage of the game has its own weights, as in NNUE.
"""

from functools import cache
from pathlib import Path

import numpy as np

from agents.network.afterstates import UNSEEN, Position
from agents.network.dense import aligned, dense, positives
from agents.network.value_inputs import (
    MOST_USED,
    ROWS,
    list_hand_rows,
    list_players,
    list_table_rows,
)
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import ALL_CARDS, without_lowest
from fool_env.engine.moves import holders, seat_return
from fool_env.engine.state import (
    CENTRE,
    FIRST_OUT,
    HANDS,
    IN_RING,
    MAX_PLAYERS,
    PHASE,
    PLAYERS,
    REFILL,
    RING,
    State,
    is_over,
)
from fool_env.jit import float_kernel, inline, shared
from fool_env.jit.intrinsics import lowest, scratch

FILE = Path(__file__).parent / "trained/master.npz"
RESOLUTION = 2**-10
"""The file has the weights as whole multiples of this."""
STAGES, WIDE, NARROW = 12, 64, 48
LINEAR = 8
"""So many units of the second layer have no ReLU."""
OUT = MAX_PLAYERS
"""The output for the seats that are out."""
JOINED = MAX_PLAYERS * WIDE
AT_NARROW = (ROWS + 1) * WIDE
AT_HEAD = AT_NARROW + (JOINED + 1) * NARROW
STAGE_SIZE = AT_HEAD + (OUT + 1) * NARROW
CERTAIN = 20.0
"""The log-odds of a game that is won."""


def load_weights(file: Path) -> Floats:
    with np.load(file) as stored:
        return aligned([stored["weights"] * np.float32(RESOLUTION)])


@cache
def trained() -> Floats:
    return load_weights(FILE)


@inline
def _best_return(state: State) -> float:
    return 1.0 if state[FIRST_OUT] else 1.0 / (state[PLAYERS] - 1)


@inline
def chance_of(odds: float) -> float:
    """A *chance* is an expected return, scaled so that the worst is 0 and the best is 1."""
    return 1 / (1 + np.exp(-odds))


@inline
def odds_of(chance: float) -> float:
    if not 0 < chance < 1:
        return CERTAIN if chance > 0 else -CERTAIN
    return np.log(chance / (1 - chance))


@inline
def expected_return(state: State, chance: float) -> float:
    return chance * (1 + _best_return(state)) - 1


@inline
def final_chance(state: State, seat: int) -> float:
    return (1 + seat_return(state, seat)) / (1 + _best_return(state))


@inline
def stage_of(position: Position) -> int:
    """By the phase and the stock, and then by the race: of two players, or of more by the goal."""
    if position[PHASE] == IN_RING:
        phase, players = position[REFILL], position[PLAYERS]
    else:
        phase, players = 2 if position[UNSEEN] else 3, holders(position)
    return 3 * phase + (0 if players == 2 else 1 + position[FIRST_OUT])


@inline
def cards_in_play(position: Position) -> int:
    cards = position[UNSEEN] | position[RING] | position[CENTRE]
    for seat in range(MAX_PLAYERS):
        cards |= position[HANDS + seat]
    return cards & ALL_CARDS


@inline
def hidden_layers(
    position: Position, seats: Ints, weights: Floats, wide: Floats, narrow: Floats
) -> None:
    """`weights` are those of the stage. `wide` is left as it is before its ReLU."""
    used, active = scratch(MOST_USED, np.int64), scratch(JOINED, np.int64)
    in_play = cards_in_play(position)
    shared_rows, n = list_table_rows(position, in_play, used), 0
    for place in range(len(seats)):
        listed = list_hand_rows(position, seats, place, in_play, used, shared_rows)
        dense(weights, None, used[:listed], wide[place * WIDE :], WIDE)
        units = positives(wide[place * WIDE :])
        while units:
            active[np.uint64(n)] = place * WIDE + lowest(units)
            n, units = n + 1, without_lowest(units)
    dense(weights[AT_NARROW:], wide, active[:n], narrow, NARROW)
    for unit in range(LINEAR, NARROW):
        narrow[unit] = max(narrow[unit], np.float32(0))


@float_kernel
def output(narrow: Floats, weights: Floats, place: int) -> float:
    head, total = weights[AT_HEAD + place * NARROW :], np.float32(0)
    for unit in range(NARROW):
        total += narrow[unit] * head[unit]
    return float(total)


@shared
def value_seats(position: Position, weights: Floats, odds: Floats) -> None:
    """Write the log-odds of each seat's chance. Those of a finished game are exact."""
    if is_over(position):
        for seat in range(position[PLAYERS]):
            odds[seat] = odds_of(final_chance(position, seat))
        return
    seats, ours = scratch(MAX_PLAYERS, np.int64), weights[stage_of(position) * STAGE_SIZE :]
    wide, narrow = scratch(JOINED, np.float32), scratch(NARROW, np.float32)
    players = list_players(position, seats)
    hidden_layers(position, seats[:players], ours, wide, narrow)
    if players < position[PLAYERS]:
        odds[:MAX_PLAYERS] = output(narrow, ours, OUT)
    for place in range(players):
        odds[seats[place]] = output(narrow, ours, place)
