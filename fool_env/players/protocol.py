"""What a player is, and what it may be given."""

import hashlib
from typing import Protocol

from fool_env.errors import InputError, shown
from fool_env.game import View

_OUR_PACKAGES = ("fool_env", "agents")


class Player(Protocol):
    """Any object with `act`. One object plays one seat of one game at a time.

    Further seats get a `copy.deepcopy`. These methods are used if they are there:

    - `new_game()` is called before the object's first move of each game;
    - `reseed(seed)` is called before each choice, which makes a whole run reproducible;
    - `check_rules(rules)` raises if the player cannot play under these rules;
    - `act_batch(observations, masks)` chooses for many games at once. The observations have
      memory unless the player's attribute `memory` is `False`.

    A player with `act_batch`, or whose `__deepcopy__` returns itself, declares that it keeps no
    state. One such object plays all of its seats.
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


def is_our_module(name: str | None) -> bool:
    return (name or "").partition(".")[0] in _OUR_PACKAGES


def is_ours(value: object) -> bool:
    """Whether this object's very class comes with round-fool."""
    return is_our_module(type(value).__module__)


def is_costly(player: object) -> bool:
    """Whether each answer may cost money. Then no check questions it, and defaults are small."""
    return getattr(player, "is_costly", False) is True


def hashed_seed(seed: int) -> int:
    """A one-way hash, for a user's player. The engine's generators would reveal the shuffle."""
    return int.from_bytes(hashlib.blake2b(b"%d" % seed, digest_size=8).digest())
