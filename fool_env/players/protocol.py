"""What a player is, and what it may be given."""

import hashlib
from typing import Protocol

from fool_env.errors import InputError, shown
from fool_env.game import View


class Player(Protocol):
    """Any object with `act`. Three more methods are used if they are there:

    - `reseed(seed)` is called before each choice, which makes a whole run reproducible;
    - `check_rules(rules)` raises if the player cannot play under these rules;
    - `act_batch(observations, masks)` chooses for many games at once. The observations have
      memory unless the player's attribute `memory` is `False`.
    """

    def act(self, view: View) -> int | str:
        """Choose a legal action, by id or by name.

        Args:
            view: What the seat to act knows.
        """


def check_turn(view: View) -> None:
    if not isinstance(view, View):
        raise InputError(f"a player acts on a view, such as game.view(seat), not on {shown(view)}")
    if view.current_player != view.seat:
        reason = "the game is over" if view.is_over else f"seat {view.current_player} is to act"
        raise InputError(f"seat {view.seat} has no move: {reason}")


def veiled(seed: int) -> int:
    """A one-way hash, for a user's player. The engine's generators can be run back to the pack."""
    return int.from_bytes(hashlib.blake2b(b"%d" % seed, digest_size=8).digest())
