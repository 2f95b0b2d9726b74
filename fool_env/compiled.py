"""Write a player in Numba, which then moves inside our kernels.

A state is a flat int64 array. The names of its words are public, and their places are not. A set of
cards is a bitboard, whose bits are action ids. The functions do not check their arguments.

Attributes:
    LEGAL: The word with the set of the mover's actions, which may include `PASS`.
    HANDS: The first of the words with the hands. A seat's is `state[HANDS + seat]`.
    HIDDEN: The word with the cards in hands that only their owner has seen.
    RING: The word with the open cards, without the centre card.
    CENTRE: The word with the centre card.
    SWEEPING: The word with the open cards whose capture sweeps.
    DRAWN: The word with the card drawn in this turn of the ring.
    LEAD: The word with the cards led in this bout.
    PENDING: The word with the led cards that are still to be answered, lowest id first.
    ANSWERS: The word with the cards that have beaten others in this bout.
    TAKEN: The word with the led cards that the defender has passed on.
    DISCARDS: The word with the cards discarded in earlier bouts.
    QUIET_BOUTS: The word with the number of bouts in a row without a discard.
    STALEMATE_AFTER: The word with the number of those that end the game.
    PLAYER: The word with the seat to act, or -1.
    ATTACKER: The word with the attacker's seat, or -1.
    DEFENDER: The word with the defender's seat, or -1.
    PLAYERS: The word with the number of seats.
    PHASE: The word with `IN_RING`, `LEADING` or `DEFENDING`, until the game is over.
    IN_RING: The phase in which cards are captured.
    LEADING: The phase in which the attacker chooses cards.
    DEFENDING: The phase in which the defender answers them.
    TRUMPS: The set of the trumps.
    ALL_CARDS: The set of every action but `PASS`.
    PASS: The id of the action `pass`.
"""

from fool_env.engine.bitboards import ALL_CARDS, PASS, TRUMPS, beaters
from fool_env.engine.chance import random_member
from fool_env.engine.dealing import redeal
from fool_env.engine.moves import play_if_legal, seat_return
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
from fool_env.jit.intrinsics import count, highest, lowest
from fool_env.players.display import DisplayedPlayer
from fool_env.players.linking import LinkedPolicy
from fool_env.players.policies import Policy, Weights
from fool_env.players.protocol import check_turn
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
    """A copy of a game's state, with which to test your kernels.

    Args:
        table: A game, or a view, whose state has stand-ins for the cards that it has not seen.
    """
    if not isinstance(table, Game | View):
        raise InputError(f"state_of takes a Game or a View, not {shown(table)}")
    return table._state.copy()


class CompiledPlayer(DisplayedPlayer):
    """A player whose choice is compiled, so that games against it never return to Python.

    A subclass gives `policy`.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
    """

    def __init__(self, seed: int | None = None) -> None:
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Start the random numbers of `act` again.

        Args:
            seed: A whole number from 0, or None for a random one.
        """
        self._rng = new_rng(seed)

    def policy(self, rules: Rules) -> tuple[Policy, Weights | None]:
        """A `numba.njit` function of `(state, rng, weights)`, and its weights.

        The function returns an action id. The weights are a flat, contiguous float32 array, or
        None.

        Args:
            rules: Those of the games that it will play.
        """
        raise InputError(f"{type(self).__name__} is a CompiledPlayer, and needs a method policy")

    def act(self, view: View) -> int:
        """Choose an action id for the seat of this view.

        Args:
            view: What the seat to act knows.
        """
        check_turn(view)
        if not hasattr(self, "_rng"):  # A subclass has not called our constructor.
            self.reseed(None)
        return LinkedPolicy(self, view.rules).choose(state_of(view), self._rng)
