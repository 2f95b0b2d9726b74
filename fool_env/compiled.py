"""Write a player in Numba, which then moves inside our kernels. See docs/search.md.

A state is a flat int64 array. The names of its words are public, and their places are not.
"""

from fool_env.engine.bitboards import ALL_CARDS, PASS, TRUMPS, beaters
from fool_env.engine.chance import random_member
from fool_env.engine.dealing import redeal
from fool_env.engine.intrinsics import count, highest, lowest
from fool_env.engine.moves import play_if_legal, seat_return
from fool_env.engine.policies import Policy, Weights
from fool_env.engine.state import (
    ANSWERS,
    ATTACKER,
    CENTRE,
    DEFENDER,
    DEFENDING,
    DISCARDS,
    DRAWN,
    HANDS,
    HIDDEN,
    IN_RING,
    LEAD,
    LEADING,
    LEGAL,
    PENDING,
    PHASE,
    PLAYER,
    PLAYERS,
    QUIET_BOUTS,
    RING,
    STALEMATE_AFTER,
    SWEEPING,
    TAKEN,
    State,
    is_over,
    stock_size,
)
from fool_env.errors import InputError, shown
from fool_env.game import Game, View
from fool_env.linking import LinkedPolicy
from fool_env.players import check_turn
from fool_env.rules import Rules
from fool_env.seeds import new_rng

__all__ = [
    "ALL_CARDS",
    "ANSWERS",
    "ATTACKER",
    "CENTRE",
    "DEFENDER",
    "DEFENDING",
    "DISCARDS",
    "DRAWN",
    "HANDS",
    "HIDDEN",
    "IN_RING",
    "LEAD",
    "LEADING",
    "LEGAL",
    "PASS",
    "PENDING",
    "PHASE",
    "PLAYER",
    "PLAYERS",
    "QUIET_BOUTS",
    "RING",
    "STALEMATE_AFTER",
    "SWEEPING",
    "TAKEN",
    "TRUMPS",
    "CompiledPlayer",
    "beaters",
    "count",
    "highest",
    "is_over",
    "lowest",
    "play_if_legal",
    "random_member",
    "redeal",
    "seat_return",
    "state_of",
    "stock_size",
]


def state_of(table: Game | View) -> State:
    """A copy of a game's state. That of a view has stand-ins for the cards that it has not seen."""
    if not isinstance(table, Game | View):
        raise InputError(f"state_of takes a Game or a View, not {shown(table)}")
    return table._state.copy()


class CompiledPlayer:
    """A player whose choice is compiled, so that games against it never return to Python.

    A subclass gives `policy`. `seed` is for `act`: environments and the arena bring their own.
    """

    def __init__(self, seed: int | None = None) -> None:
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Start the random numbers of `act` again."""
        self._rng = new_rng(seed)

    def policy(self, rules: Rules) -> tuple[Policy, Weights | None]:
        """A `numba.njit` function of `(state, rng, weights)`, and its weights for these rules."""
        raise InputError(f"{type(self).__name__} is a CompiledPlayer, and needs a method policy")

    def act(self, view: View) -> int:
        """Choose an action id for the seat of this view."""
        check_turn(view)
        if not hasattr(self, "_rng"):  # A subclass has not called our constructor.
            self.reseed(None)
        return LinkedPolicy(self, view.rules).choose(state_of(view), self._rng)
