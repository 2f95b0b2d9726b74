"""`mixture`: a player that is one of several for each game."""

import hashlib
import math
from collections.abc import Mapping
from copy import copy, deepcopy
from numbers import Real
from typing import Any

import numpy as np

from agents.players.identity import weights_of
from agents.players.text import prompt_version_of
from fool_env.compiled import state_of
from fool_env.engine.chance import random_fraction
from fool_env.errors import InputError, shown
from fool_env.game import View
from fool_env.history import SEATS
from fool_env.players.names import DisplayedPlayer, name_of, seated_player
from fool_env.players.protocol import Player, check_turn, is_costly
from fool_env.players.roster import Entry
from fool_env.rules import Rules
from fool_env.seeds import new_rng


class Mixture(DisplayedPlayer):
    """Draws one of its members for each game, and lets that one make all of its moves."""

    name = "mixture"

    def __init__(self, shares: dict[Any, float], members: list[Player]) -> None:
        self.is_costly = any(map(is_costly, members))
        self.prompt_version = next(filter(None, map(prompt_version_of, members)), None)
        self._specs, self._shares = list(shares), list(shares.values())
        self._entries: dict[Rules, list[Entry]] = {}
        self._objects: dict[Entry, Any] = {}
        self._drawn: tuple[Entry, Any] | None = None
        self.reseed(None)

    def check_rules(self, rules: Rules) -> None:
        # A run starts with this, and so takes the members as they are now.
        entries = [Entry(spec, rules, 0, batches=False) for spec in self._specs]
        for entry in entries:
            entry.expect_several(required=True)  # A member may have a seat of its own, too.
        self._entries, self._objects = self._entries | {rules: entries}, {}

    def _members(self, rules: Rules) -> list[Entry]:
        if rules not in self._entries:
            self.check_rules(rules)
        return self._entries[rules]

    def __deepcopy__(self, memo: Any) -> "Mixture":
        other = copy(self)
        other._rng, other._objects = self._rng.copy(), {}
        if self._drawn is not None and not self._drawn[0].is_shared:
            entry, player = self._drawn
            other._drawn = entry, deepcopy(player) if entry.can_be_copied else entry.new_object()
        return other

    def reseed(self, seed: int | None) -> None:
        self._rng = new_rng(seed)

    def new_game(self) -> None:
        self._drawn = None

    def _draw(self, rules: Rules) -> tuple[Entry, Any]:
        bounds = np.cumsum(self._shares[:-1])
        entry = self._members(rules)[np.searchsorted(bounds, random_fraction(self._rng), "right")]
        entry.update_policy()
        if entry not in self._objects:
            self._objects[entry] = entry.new_object()
        return entry, self._objects[entry]

    def _member_for(self, view: View) -> tuple[Entry, Any, bool]:
        """The member of this game, its object, and whether this is its first turn."""
        # A user's own loop may never call `new_game`.
        if view.seat not in view._log[SEATS]:
            self.new_game()
        is_first = self._drawn is None
        self._drawn = self._drawn or self._draw(view.rules)
        return *self._drawn, is_first

    def act(self, view: View) -> int:
        check_turn(view)
        entry, player, is_first = self._member_for(view)
        return entry.ask(player, state_of(view), self._rng, view._log, is_first)

    def show_turn(self, view: View) -> None:
        """Pass on an earlier turn. A member without notes, such as a language model, skips it."""
        entry, player, is_first = self._member_for(view)
        entry.show(player, state_of(view), self._rng, view._log, is_first)

    def weights_hash(self, rules: Rules) -> str:
        members = [weights_of(entry.player, rules) for entry in self._members(rules)]
        return hashlib.sha256(repr((self._shares, members)).encode()).hexdigest()

    def __repr__(self) -> str:
        members = zip(self._specs, self._shares, strict=True)
        listed = ", ".join(f"{name_of(spec)} {share:.0%}" for spec, share in members)
        return f"<Player mixture: {listed}>"


def mixture(weights: Mapping[Any, float]) -> Player:
    """A player that draws one member for each game. In several seats, each seat draws its own.

    Args:
        weights: For each player or name, a number from 0. They need not sum to 1.

    Returns:
        The player. If only one weight is above 0, it is that member itself.
    """
    if not isinstance(weights, Mapping):
        raise InputError(
            f'mixture takes a weight for each player, such as {{"ppo": 0.7, "greedy": 0.3}}, not '
            f"{shown(weights)}"
        )
    for spec, weight in weights.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise InputError(
                f"the weight of {name_of(spec)} must be a number from 0, not {shown(weight)}"
            )
    if not (total := math.fsum(weights.values())):
        raise InputError("a mixture needs a member whose weight is above 0")
    shares = {spec: float(weight) / total for spec, weight in weights.items() if weight}
    players = [seated_player(spec, None) for spec in shares]  # A wrong name is refused now.
    return Mixture(shares, players) if len(players) > 1 else players[0]
