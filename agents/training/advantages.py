"""Credit each decision along its own seat's later decisions. Arrays are by step, then by game."""

import numpy as np
from numpy.typing import NDArray

from fool_env.arrays import Floats, Ints
from fool_env.engine.state import MAX_PLAYERS
from fool_env.jit import kernel
from fool_env.jit.intrinsics import scratch

# In place of the step of a seat's next decision.
ENDED, UNKNOWN = -1, -2

_LEAST_SURPRISE = 0.05  # Added to each, in standard deviations, so that any sample can be drawn.


@kernel
def link_decisions(
    seats: Ints, done: NDArray[np.bool_], returns: Floats, following: Ints, rewards: Floats
) -> None:
    """Find each seat's next step, or its return. `seats` has one more step than the others."""
    next_step, outcome = scratch(MAX_PLAYERS, np.int64), scratch(MAX_PLAYERS, np.float32)
    steps, games, players = returns.shape
    for game in range(games):
        for seat in range(players):
            next_step[seat] = steps if seat == seats[steps, game] else UNKNOWN
        for step in range(steps - 1, -1, -1):
            if done[step, game]:
                for seat in range(players):
                    next_step[seat], outcome[seat] = ENDED, returns[step, game, seat]
            seat = seats[step, game]
            following[step, game] = next_step[seat]
            rewards[step, game] = outcome[seat] if next_step[seat] == ENDED else 0
            next_step[seat] = step


def estimate_advantages(following: Ints, rewards: Floats, values: Floats, decay: float) -> Floats:
    """GAE without discount. A decision whose sequel is unknown has none, and only bootstraps."""
    advantages, games = np.zeros_like(values), np.arange(values.shape[1])
    for step in reversed(range(len(following))):
        later = following[step].clip(0), games
        ahead = np.where(following[step] == ENDED, 0, values[later] + decay * advantages[later])
        known = following[step] != UNKNOWN
        advantages[step] = np.where(known, rewards[step] + ahead - values[step], 0)
    return advantages[:-1]


def thin_out(advantages: Floats, share: float, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Draw samples by the size of their advantage, with weights that undo that bias.

    Many decisions come when the game is as good as decided, and teach almost nothing.
    """
    if share == 1 or not advantages.any():
        return np.arange(len(advantages)), np.ones_like(advantages)
    surprise = np.abs(advantages) + _LEAST_SURPRISE * advantages.std()
    chances = np.minimum(1, share * surprise / surprise.mean())
    drawn = np.flatnonzero(rng.random(len(chances)) < chances)
    return drawn, chances.mean() / chances[drawn]
