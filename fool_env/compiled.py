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
    is_over,
    stock_size,
)
from fool_env.jit.intrinsics import count, highest, lowest
from fool_env.players.compiled import CompiledPlayer, state_of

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
