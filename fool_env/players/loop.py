"""Let players move in many games, until those end or the caller must act."""

import warnings

import numpy as np
from numpy.typing import NDArray

from fool_env.arrays import Ints
from fool_env.engine.bitboards import PASS
from fool_env.engine.chance import Rng, random_member
from fool_env.engine.moves import is_legal, play, play_if_legal, seat_return
from fool_env.engine.state import LEGAL, NOBODY, PLAYER, PLAYERS, QUIET_BOUTS, State, is_over
from fool_env.jit import inline, kernel
from fool_env.players.policies import Handle, ask_policy
from fool_env.players.roster import Roster
from fool_env.rules import Rules
from fool_env.threads import Pace

_LONGEST_WAIT_FOR_A_STALEMATE = 1_000_000
_QUIET_BOUTS_OF_AN_ENDLESS_GAME = 10_000


def quiet_bout_limit(rules: Rules) -> int:
    """A game that is not over after so many bouts in a row without a discard is truncated."""
    if rules.stalemate_after <= _LONGEST_WAIT_FOR_A_STALEMATE:
        return rules.stalemate_after
    return _QUIET_BOUTS_OF_AN_ENDLESS_GAME


def warn_of_endless_game(stacklevel: int = 3) -> None:
    warnings.warn(
        f"a game was truncated after {_QUIET_BOUTS_OF_AN_ENDLESS_GAME:,} bouts without a discard; "
        "lower stalemate_after to end such games as stalemates",
        stacklevel=stacklevel,
    )


# The columns of a playout's status.
_WAITING = 0  # the seat that needs Python: to be asked, or to have its answer refused
_ANSWER = 1
_ORDER = 2  # an action that Python has chosen


@kernel
def _choose(
    start: int, stop: int, moves: int, states: State, rngs: Rng, handle: Handle, actions: Ints
) -> int:
    stop = min(stop, start + moves)
    for game in range(start, stop):
        if not is_over(states[game]):
            actions[game] = ask_policy(handle, states[game], rngs[game])
    return stop


@kernel
def _first_illegal(states: State, actions: Ints) -> int:
    for game in range(len(states)):
        if not (is_over(states[game]) or is_legal(states[game], actions[game])):
            return game
    return -1


def _ask(roster: Roster, index: int, states: State, rngs: Rng, games: Ints) -> Ints:
    own_rngs = rngs[games]
    actions = roster.choose_many(index, states[games], own_rngs)
    rngs[games] = own_rngs
    return actions


def choices(roster: Roster, index: int, states: State, rngs: Rng, threads: int = 1) -> Ints:
    """This player's legal action in each game, and `pass` in a finished one."""
    actions = np.full(len(states), PASS, np.int64)
    if roster.handles[index, 0]:
        Pace().run(_choose, len(states), threads, states, rngs, roster.handles[index], actions)
        if (game := _first_illegal(states, actions)) >= 0:
            roster.checked(index, states[game], actions.item(game))
    elif len(games := np.flatnonzero(states[:, PLAYER] != NOBODY)):
        actions[games] = _ask(roster, index, states, rngs, games)
    return actions


@inline
def _play_on(
    state: State, rng: Rng, handles: Handle, quiet_limit: int, status: Ints, moves: int
) -> int:
    """Return how many of `moves` are left."""
    status[_WAITING] = NOBODY
    while moves > 0 and not is_over(state) and state[QUIET_BOUTS] < quiet_limit:
        handle = handles[state[PLAYER]]
        action = ask_policy(handle, state, rng) if handle[0] else NOBODY
        if not play_if_legal(state, action):
            status[_WAITING], status[_ANSWER] = state[PLAYER], action
            break
        moves -= 1
    return moves


@kernel
def _advance(
    start: int,
    stop: int,
    moves: int,
    games: tuple[State, Rng, Ints],
    handles: Handle,
    quiet_limit: int,
    returns: NDArray[np.float32],
) -> int:
    """After so many `moves`, return the game from which another call must go on."""
    states, rngs, statuses = games
    for game in range(start, stop):
        state, status = states[game], statuses[game]
        if status[_ORDER] != NOBODY:
            play(state, status[_ORDER])
            status[_ORDER] = NOBODY
        moves = _play_on(state, rngs[game], handles, quiet_limit, status, moves)
        if moves == 0:
            return game
        for seat in range(returns.shape[1]):
            returns[game, seat] = seat_return(state, seat)
    return stop


@kernel
def _advance_at_random(
    start: int, stop: int, moves: int, states: State, rngs: Rng, returns: NDArray[np.float32]
) -> int:
    for game in range(start, stop):
        state, rng = states[game], rngs[game]
        while not is_over(state):
            if moves == 0:
                return game
            play(state, random_member(rng, state[LEGAL]))
            moves -= 1
        for seat in range(returns.shape[1]):
            returns[game, seat] = seat_return(state, seat)
    return stop


def play_out_at_random(states: State, rngs: Rng, threads: int = 1) -> NDArray[np.float32]:
    """As `play_out`. A random move is so cheap that asking a player would double its cost."""
    returns = np.empty((len(states), states.item(0, PLAYERS)), np.float32)
    Pace().run(_advance_at_random, len(states), threads, states, rngs, returns)
    return returns


def play_out(
    roster: Roster, seated: list[int], states: State, rngs: Rng, threads: int = 1
) -> NDArray[np.float32]:
    """Finish these games in place, and give their returns. `seated` has each seat's player."""
    returns = np.empty((len(states), len(seated)), np.float32)
    statuses = np.full((len(states), 3), NOBODY, np.int64)
    games, pace = (states, rngs, statuses), Pace()
    arguments = games, roster.handles[seated], quiet_bout_limit(roster.rules), returns
    while True:
        pace.run(_advance, len(states), threads, *arguments)
        if statuses[:, _WAITING].max() == NOBODY:
            break
        waiting = np.array([*seated, NOBODY])[statuses[:, _WAITING]]
        for index in np.unique(waiting[waiting != NOBODY]).tolist():
            asked = np.flatnonzero(waiting == index)
            if roster.handles[index, 0]:  # It waits only because its answer was illegal.
                roster.checked(index, states[asked[0]], statuses.item(asked[0], _ANSWER))
            statuses[asked, _ORDER] = _ask(roster, index, states, rngs, asked)
    if states[:, PLAYER].max() != NOBODY:
        warn_of_endless_game(stacklevel=4)
    return returns
