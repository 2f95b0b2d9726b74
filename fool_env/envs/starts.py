"""Where games start, if not from an ordinary deal: given cards, or positions for a curriculum."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fool_env.arrays import Flags, Ints
from fool_env.engine.chance import Rng, random_below, random_word
from fool_env.engine.dealing import deal
from fool_env.engine.state import LEGAL, NOBODY, State, copy_state
from fool_env.errors import InputError, shown, whole_number
from fool_env.game import Game, dealt_state, game_at
from fool_env.jit import kernel
from fool_env.positions import read_position
from fool_env.rules import Rules, blank_state, differences
from fool_env.setups import checked_deck


def checked_start(start: Any, rules: Rules, name: str) -> Game:
    """A game of our own, from a `Game` or a position, which takes the rules that it leaves out."""
    if isinstance(start, str):
        try:
            return game_at(*read_position(start, vars(rules)))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    if not isinstance(start, Game):
        raise InputError(
            f"{name} must be a position's text or a Game, such as view.sample(rng) or record.game, "
            f"not {shown(start)}"
        )
    if start.rules != rules:
        raise InputError(f"{name} has other rules: {differences(start.rules, rules)}")
    if start.is_over:
        raise InputError(f"{name} is a game that is over")
    return start.clone()


class Starts:
    """Deals, with these cards and this dealer if they are given. Subclasses choose positions."""

    given: Any = None

    def __init__(self, rules: Rules, cards: Any = None, dealer: Any = None) -> None:
        if dealer is not None:
            dealer = whole_number("dealer", dealer, 0, rules.players - 1)
        self._rules, self._dealer = rules, dealer
        self.cards = None if cards is None else checked_deck(rules, cards)

    def _position(self, rng: Rng) -> Game | None:
        return None

    def next_game(self, rng: Rng) -> tuple[Game, bool]:
        """A new game, and whether it is a given position rather than a deal."""
        if (position := self._position(rng)) is not None:
            return position, True
        return game_at(self._rules, dealt_state(self._rules, rng, self.cards, self._dealer)), False

    def place(self, states: State, rngs: Rng, games: Ints) -> Flags:
        """As `next_game`, for these rows of `states` and `rngs`."""
        are_positions = np.empty(len(games), np.bool_)
        for index, row in enumerate(games.tolist()):
            game, are_positions[index] = self.next_game(rngs[row])
            states[row] = game._state
        return are_positions


@kernel
def _place_listed(
    listed: State, states: State, rngs: Rng, games: Ints, are_positions: Flags
) -> None:
    for index in range(len(games)):
        state, rng = states[games[index]], rngs[games[index]]
        start = listed[random_below(rng, len(listed))]
        are_positions[index] = start[LEGAL] != 0
        if are_positions[index]:
            copy_state(start, state)
        else:
            deal(state, rng, NOBODY)


class ListedStarts(Starts):
    """One of `games` for each game. None stands for a deal."""

    def __init__(self, rules: Rules, given: Any, games: list[Game | None]) -> None:
        super().__init__(rules)
        self.given, self.games = given, games
        self._states = np.array([game._state if game else blank_state(rules) for game in games])

    def _position(self, rng: Rng) -> Game | None:
        game = self.games[random_below(rng, len(self.games))]
        return None if game is None else game.clone()

    def place(self, states: State, rngs: Rng, games: Ints) -> Flags:
        are_positions = np.empty(len(games), np.bool_)
        _place_listed(self._states, states, rngs, games, are_positions)
        return are_positions


class _CalledStarts(Starts):
    def __init__(self, rules: Rules, function: Callable[[np.random.Generator], Any]) -> None:
        super().__init__(rules)
        self.given = function

    def _position(self, rng: Rng) -> Game | None:
        start = self.given(np.random.default_rng(random_word(rng)))
        return None if start is None else checked_start(start, self._rules, "what starts returned")


def checked_starts(starts: Any, rules: Rules) -> Starts | None:
    if starts is None:
        return None
    if callable(starts):
        return _CalledStarts(rules, starts)
    if isinstance(starts, str | Game):
        return ListedStarts(rules, starts, [checked_start(starts, rules, "the start")])
    if not isinstance(starts, Sequence) and np.ndim(starts) != 1:
        raise InputError(
            "starts must be a list of positions or games, or a function of a "
            f"numpy.random.Generator that returns one, not {shown(starts)}"
        )
    given = tuple(starts)  # A list would invite `append`, which could have no effect.
    if not given:
        raise InputError("the list of starts is empty; None gives ordinary deals")
    games = [
        None if start is None else checked_start(start, rules, f"start {index}")
        for index, start in enumerate(given)
    ]
    return ListedStarts(rules, given, games)
