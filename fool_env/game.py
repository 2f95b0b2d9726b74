"""One game, what one seat knows of it, and a series of games."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fool_env.cards import members
from fool_env.engine.bitboards import PASS
from fool_env.engine.chance import Rng, random_below
from fool_env.engine.dealing import conceal, deal, next_dealer, redeal
from fool_env.engine.moves import play_if_legal
from fool_env.engine.state import (
    DEALT,
    HANDS,
    HIDDEN,
    LEGAL,
    NOBODY,
    PLAYER,
    POSITION_WORDS,
    TRUMP,
    State,
)
from fool_env.errors import InputError, shown, switch, whole_number
from fool_env.history import ACTIONS, NOT_PLAYED, STEP_BYTES, Move, decoded, play_step, states_along
from fool_env.observation import observe
from fool_env.positions import read_position, write_position
from fool_env.rules import Rules, blank_state, checked_rules
from fool_env.seeds import new_rng
from fool_env.setups import (
    checked_deck,
    pack,
    state_from_deck,
    state_from_position,
    stock_names,
    stock_with_on_top,
)
from fool_env.table import Table, refusal


def dealt_state(rules: Rules, rng: Rng, cards: Any = None, dealer: Any = None) -> State:
    """The start of a game. What is not given is drawn from `rng`."""
    seat = NOBODY if dealer is None else whole_number("dealer", dealer, 0, rules.players - 1)
    if cards is not None:
        names = checked_deck(rules, cards)
        seat = random_below(rng, rules.players) if seat == NOBODY else seat
        return state_from_deck(rules, names, seat)
    state = blank_state(rules)
    deal(state, rng, seat)
    return state


class Game(Table):
    """A game of Round Fool, with every hand in sight.

    Cards are names such as "TD". Collections of them are tuples in the order of their ids.

    Args:
        rules: The rule set. By default `Rules()`.
        seed: Makes the shuffle, and the choice of the dealer, reproducible.
        cards: The whole pack in dealing order, in place of a shuffle.
        dealer: The dealer's seat. By default it is chosen at random.
    """

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int | None = None,
        *,
        cards: Iterable[str] | None = None,
        dealer: int | None = None,
    ) -> None:
        rules = checked_rules(rules)
        self._begin(rules, dealt_state(rules, new_rng(seed), cards, dealer))

    def _begin(self, rules: Rules, state: State) -> None:
        self._rules = rules
        self._start = state.copy()
        self._state = state.copy()
        self._log = bytearray()
        self._starts_before_draws: dict[int, State] = {}  # By length of the log, for `undo`.

    @classmethod
    def from_position(
        cls,
        rules: Rules,
        hands: Iterable[Iterable[str]],
        trump: str,
        attacker: int,
        *,
        stock: Iterable[str] = (),
        quiet_bouts: int = 0,
    ) -> Game:
        """The start of a bout. All have seen the hands; cards not given count as discarded.

        Args:
            rules: The rule set.
            hands: The cards of each seat.
            trump: The letter of the trump suit, one of "SHDC".
            attacker: The seat that leads.
            stock: The face-down cards, top first.
            quiet_bouts: How many bouts in a row have had no discard.
        """
        rules = checked_rules(rules)
        state = state_from_position(rules, hands, trump, attacker, stock, quiet_bouts)
        game = cls.__new__(cls)
        game._begin(rules, state)
        return game

    @classmethod
    def parse_position(cls, text: str) -> Game:
        """The start of a bout, from one line of text.

        Args:
            text: Such as "6S 6H AD / 7S KD trump=D attacker=0".
        """
        return game_at(*read_position(text))

    def position(self) -> str:
        """The start of a bout as one line, which `parse_position` reads."""
        return write_position(self._rules, self._state)

    @property
    def hands(self) -> tuple[tuple[str, ...], ...]:
        """By seat, the cards in that hand."""
        return tuple(map(self._cards, self._hands()))

    @property
    def history(self) -> tuple[int, ...]:
        """The ids of the actions so far."""
        return tuple(self._log[ACTIONS])

    @property
    def stock(self) -> tuple[str, ...]:
        """The face-down cards, top first, whether or not they are still in play."""
        return stock_names(self._state)

    def key(self) -> bytes:
        """Equal for two games that stand alike: a key for a transposition table.

        It ignores the order of the stock, and all of the history, such as who dealt, and who has
        seen which card. It is not for storing: another release may give other keys.
        """
        return self._state[POSITION_WORDS].tobytes()

    def legal_actions(self) -> list[int]:
        """Action ids, ascending. Empty once the game is over."""
        return members(self._state[LEGAL])

    def draws(self, action: int | str) -> int:
        """How many cards of the stock this action turns up or deals.

        Args:
            action: An id, or a name such as "TD" or "pass".
        """
        action, after = self.action_id(action), self._state.copy()
        if not play_if_legal(after, action):
            raise refusal(self, action)
        return after.item(DEALT) - self._state.item(DEALT)

    def step(self, action: int | str, draw: Iterable[str] | None = None) -> None:
        """Play an action. An illegal one raises `IllegalAction`, and changes nothing.

        Args:
            action: An id, or a name such as "TD" or "pass".
            draw: The `draws(action)` cards that leave the stock, in order. The game is then what it
                would be if they had been on top from the start.
        """
        if type(action) is not int or not 0 <= action <= PASS:
            action = self.action_id(action)
        if draw is not None:
            self._put_on_top(draw, self.draws(action))
        if (step := play_step(self._state, action)) == NOT_PLAYED:
            raise refusal(self, action)
        self._log += step.to_bytes(STEP_BYTES)

    def _put_on_top(self, cards: Iterable[str], needed: int) -> None:
        stock = stock_with_on_top(self._state, cards, needed)
        self._starts_before_draws[len(self._log)] = self._start
        self._start = self._start.copy()  # Clones share it.
        for state in (self._start, self._state):
            pack(state)[self._rules.deck - len(stock) : self._rules.deck] = stock

    def undo(self) -> None:
        """Take back the last step, and its choice of a draw."""
        if not self._log:
            raise InputError("there is no step to undo")
        del self._log[-STEP_BYTES:]
        self._start = self._starts_before_draws.pop(len(self._log), self._start)
        self._state[:] = states_along(self._start, self._log)[-1]

    def clone(self) -> Game:
        """An independent copy, with its history."""
        other = type(self).__new__(type(self))
        other._rules, other._start, other._state = self._rules, self._start, self._state.copy()
        other._log = self._log.copy()
        other._starts_before_draws = self._starts_before_draws.copy()
        return other

    __copy__ = clone

    def view(self, seat: int) -> View:
        """A snapshot of all that this seat has seen, and nothing else.

        Args:
            seat: From 0.
        """
        seat = whole_number("seat", seat, 0, self.rules.players - 1)
        return View(self._rules, self._state, seat, bytes(self._log))

    def __repr__(self) -> str:
        return f"<Game of {self._rules.players}: {self.phase}, {len(self.history)} steps>"


def game_at(rules: Rules, state: State) -> Game:
    """A game with a copy of this state, which is not checked. Its history starts here."""
    game = Game.__new__(Game)
    game._begin(rules, state)
    return game


class View(Table):
    """What one seat knows. Get one from `Game.view`.

    Views that know the same of the cards are equal, whatever `moves` led to them.
    """

    def __init__(self, rules: Rules, state: State, seat: int, log: bytes = b"") -> None:
        self._rules = rules
        self._log = log
        self._seat = seat
        self._state = state.copy()  # It is overwritten, but this is the quickest new array.
        conceal(state, seat, self._state)

    @property
    def seat(self) -> int:
        """The seat whose knowledge this is."""
        return self._seat

    @property
    def moves(self) -> tuple[Move, ...]:
        """Every step of this game so far, forced ones too.

        Each is the seat, the action's id, and the card drawn in the ring or None.
        """
        return decoded(self._log, self._state.item(TRUMP))

    @property
    def hand(self) -> tuple[str, ...]:
        """This seat's cards."""
        return self._cards(self._state[HANDS + self._seat])

    @property
    def known_hands(self) -> tuple[tuple[str, ...], ...]:
        """By seat, the cards known to be in that hand. `hand_sizes` tells how many there are."""
        hidden = self._state[HIDDEN] & ~self._state[HANDS + self._seat]
        return tuple(self._cards(hand & ~hidden) for hand in self._hands())

    def legal_actions(self) -> list[int]:
        """Action ids, ascending. Empty unless this seat is to act."""
        return members(self._state.item(LEGAL)) if self._state.item(PLAYER) == self._seat else []

    def observation(self, memory: bool = True) -> NDArray[np.int8]:
        """The vector that the environments give to this seat.

        Args:
            memory: Whether it includes the discards and the cards known to be in each hand.
        """
        return observe(self._state, self._seat, switch("memory", memory))[0]

    def action_mask(self) -> NDArray[np.bool_]:
        """`bool[53]`, true for each of `legal_actions()`."""
        return observe(self._state, self._seat, False)[1].view(np.bool_)

    def sample(self, rng: np.random.Generator) -> Game:
        """A determinisation: a game that this seat cannot tell from the real one.

        Its history starts here.

        Args:
            rng: Draws the places of the unseen cards.
        """
        if not isinstance(rng, np.random.Generator):
            raise InputError(f"sample needs a numpy.random.Generator, not {shown(rng)}")
        state = self._state.copy()
        redeal(state, self._seat, rng.integers(2**64, size=1, dtype=np.uint64))
        return game_at(self._rules, state)

    def _key(self) -> tuple[int, bytes]:
        return self._seat, self._state.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"<View of seat {self._seat}: {self.phase}, holding {' '.join(self.hand) or '-'}>"


class Series:
    """Games in which the loser deals the next. Call `next_game`, play it to its end, and repeat.

    Args:
        rules: Of every game. By default `Rules()`.
        seed: Makes the deals reproducible.

    Attributes:
        games: The games dealt so far.
    """

    def __init__(self, rules: Rules | None = None, seed: int | None = None) -> None:
        self.rules = checked_rules(rules)
        self.games: list[Game] = []
        # Without a seed the first game draws one, so that copies made before it differ.
        self._rng = None if seed is None else new_rng(seed)

    def next_game(self) -> Game:
        """Deal a game. The first dealer is chosen at random."""
        if self.games and not self.games[-1].is_over:
            raise InputError("the last game of the series is not over yet")
        if self._rng is None:
            self._rng = new_rng(None)
        dealer = next_dealer(self.games[-1]._state) if self.games else None
        state = dealt_state(self.rules, self._rng, dealer=dealer)
        self.games.append(game_at(self.rules, state))
        return self.games[-1]

    @property
    def losses(self) -> tuple[int, ...]:
        """By seat, the games lost so far."""
        seats = range(self.rules.players)
        return tuple(sum(game.returns[seat] < 0 for game in self.games) for seat in seats)
