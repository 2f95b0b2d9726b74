"""A node of the game tree with explicit chance, and the strings that describe it.

A move that draws waits until chance has chosen its cards. OpenSpiel's algorithms use the strings as
the keys of their tables.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pyspiel

from fool_env.cards import ACTION_NAMES, SUIT_NAMES, SUIT_WORDS, card_names, members
from fool_env.engine.bitboards import RANKS, pack_of
from fool_env.engine.dealing import RING_SIZE, lay_out
from fool_env.engine.moves import play_if_legal
from fool_env.engine.state import (
    ANSWERS,
    ATTACKER,
    CAPTURES,
    CENTRE,
    DEALT,
    DEFENDER,
    DISCARDS,
    DRAWN,
    HANDS,
    HIDDEN,
    IN_RING,
    LEAD,
    LOWEST_TRUMP,
    NOBODY,
    PENDING,
    PHASE,
    PLAYER,
    QUIET_BOUTS,
    RING,
    SWEEPING,
    TAKEN,
    TRUMP,
    State,
)
from fool_env.errors import IllegalAction
from fool_env.game import game_at
from fool_env.rules import Rules, blank_state
from fool_env.setups import pack
from fool_env.table import refusal

CHANCE, TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)

# The kinds of event, by their names in strings. Only SHOWS, the lowest trump, is not an action.
DEALER_IS, TRUMPS_ARE, CENTRE_IS, RING_HAS = "dealer", "trumps", "centre", "ring"
TURNS_UP, DRAWS, PLAYS, SHOWS = "turns up", "draws", "plays", "shows"

Event = tuple[str, int, int]
"""A kind, a seat or NOBODY, and an action. Only the card of DRAWS is private, to its seat."""

LAYOUT = tuple(
    (kind, NOBODY) for kind in (DEALER_IS, TRUMPS_ARE, CENTRE_IS, *[RING_HAS] * RING_SIZE, TURNS_UP)
)

_CARD_SETS = {
    "ring": RING,
    "centre": CENTRE,
    "sweeping": SWEEPING,
    "drawn": DRAWN,
    "lead": LEAD,
    "to answer": PENDING,
    "taken": TAKEN,
    "answers": ANSWERS,
    "discards": DISCARDS,
    "lowest trump": LOWEST_TRUMP,
}
_COUNTS = {"captures": CAPTURES, "quiet bouts": QUIET_BOUTS}
_SEATS = {"attacker": ATTACKER, "defender": DEFENDER, "to act": PLAYER}


class Node:
    """A point of the game tree. Arrays are replaced and never changed, so that copies share them.

    The stock has no order: it is kept sorted. At a chance node, `state` is the table before `move`.
    """

    __slots__ = (
        *("rules", "start", "state", "stock", "events", "player"),
        *("due", "move", "drawn", "past_is_lost"),
    )

    def __init__(self, rules: Rules, start: State | None = None) -> None:
        """Before the deal, or at this start."""
        self.rules = rules
        self.events: list[Event] = []
        self.move: int | None = None
        self.drawn = b""  # The cards chosen so far for `move`, or for the layout.
        self.past_is_lost = False  # If true, asking for the history is an error.
        self.due: tuple[tuple[str, int], ...] = ()  # The kinds and seats of the chances to come.
        self.start: State | None = None
        if start is None:
            self.state, self.due, self.player = blank_state(rules), LAYOUT, CHANCE
            self.stock = bytes(members(pack_of(rules.deck)))
        else:
            self.start = start.copy()
            stock = pack(self.start)[start[DEALT] : rules.deck]
            stock.sort()
            pack(self.start)[: start[DEALT]] = 0
            self.stock = stock.tobytes()
            self._arrive(self.start)

    def copy(self) -> Node:
        other = Node.__new__(Node)
        other.rules, other.start, other.state = self.rules, self.start, self.state
        other.stock, other.events, other.player = self.stock, self.events.copy(), self.player
        other.due, other.move, other.drawn = self.due, self.move, self.drawn
        other.past_is_lost = self.past_is_lost
        return other

    def __deepcopy__(self, memo: Any) -> Node:
        return self.copy()

    @property
    def was_dealt(self) -> bool:
        """Whether the events begin before the deal, and not at a given start."""
        return self.start is None or (bool(self.events) and self.events[0][0] == DEALER_IS)

    def outcomes(self) -> list[int]:
        """The outcomes of a chance node. They are equally likely."""
        kind = self.due[0][0]
        if kind == DEALER_IS:
            return list(range(self.rules.players))
        if kind == TRUMPS_ARE:
            return list(range(len(SUIT_NAMES)))
        if kind == CENTRE_IS:
            return [card for card in self.stock if card < RANKS]
        return list(self.stock)

    def name(self, kind: str, action: int) -> str:
        if kind == DEALER_IS:
            return str(action)
        if kind == TRUMPS_ARE:
            return SUIT_WORDS[action]
        return ACTION_NAMES[self.state.item(TRUMP)][action]

    def apply(self, action: int) -> None:
        """An illegal action raises, and changes nothing."""
        if self.due:
            self._apply_chance(action)
            return
        before, after = self.state, self.state.copy()
        if not play_if_legal(after, action):
            game = game_at(self.rules, before)
            raise refusal(game, game.action_id(action))
        self.events.append((PLAYS, self.player, action))
        if after.item(DEALT) == before.item(DEALT):
            self._finish_move(after)
        else:  # How many cards go where does not depend on which they are.
            self.due, self.move, self.player = self._draws(after), action, CHANCE

    def _draws(self, after: State) -> tuple[tuple[str, int], ...]:
        if after.item(PHASE) == IN_RING:
            return ((TURNS_UP, NOBODY),)
        hands = after[HANDS : HANDS + self.rules.players].tolist()
        cards = self.stock[: after.item(DEALT) - self.state.item(DEALT)]
        return tuple(
            (DRAWS, seat) for card in cards for seat, hand in enumerate(hands) if (hand >> card) & 1
        )

    def _apply_chance(self, action: int) -> None:
        kind, seat = self.due[0]
        if action not in self.outcomes():
            raise IllegalAction(f"this chance node ({kind}) has no outcome {action}")
        self.events.append((kind, seat, action))
        self.due = self.due[1:]
        if kind == TRUMPS_ARE:
            self.state = self.state.copy()
            self.state[TRUMP] = action
        elif kind != DEALER_IS:
            card = action.to_bytes()
            self.stock, self.drawn = self.stock.replace(card, b""), self.drawn + card
        if not self.due:
            self._use_drawn_cards()

    def _use_drawn_cards(self) -> None:
        state, cards, move = self.state.copy(), self.drawn, self.move
        self.drawn, self.move = b"", None
        if move is None:  # The centre card was chosen first, but is the ninth of the pack.
            cards = cards[1:-1] + cards[:1] + cards[-1:]
        order = np.frombuffer(cards + self.stock, np.int8)
        pack(state)[state.item(DEALT) : self.rules.deck] = order
        if move is None:
            _, _, dealer = self.events[0]
            lay_out(state, state.item(TRUMP), dealer)
            self.start = state
            self._arrive(state)
        else:
            play_if_legal(state, move)
            self._finish_move(state)

    def _finish_move(self, after: State) -> None:
        shown = after.item(LOWEST_TRUMP)
        if shown != self.state.item(LOWEST_TRUMP):
            self.events.append((SHOWS, after.item(ATTACKER), shown.bit_length() - 1))
        self._arrive(after)

    def _arrive(self, state: State) -> None:
        seat = state.item(PLAYER)
        self.state, self.player = state, TERMINAL if seat == NOBODY else seat


def _hand(words: list[int], seat: int, viewer: int | None) -> str:
    """The cards that the others have not seen are in brackets."""
    hand, trump = words[HANDS + seat], words[TRUMP]
    names = list(card_names(hand & ~words[HIDDEN], trump))
    if hidden := card_names(hand & words[HIDDEN], trump):
        names.append(f"({' '.join(hidden if viewer in (seat, None) else '?' * len(hidden))})")
    return " ".join(names) or "-"


def _table(node: Node, state: State, viewer: int | None) -> list[str]:
    words = state.tolist()
    hands = (_hand(words, seat, viewer) for seat in range(node.rules.players))
    return [
        f"trumps {SUIT_WORDS[words[TRUMP]]}",
        f"hands {' / '.join(hands)}",
        *(
            f"{name} {' '.join(card_names(words[word], words[TRUMP]))}"
            for name, word in _CARD_SETS.items()
            if words[word]
        ),
        f"stock {node.rules.deck - words[DEALT]}",
        *(f"{name} {words[word]}" for name, word in _COUNTS.items() if words[word]),
        *(f"{name} {words[word]}" for name, word in _SEATS.items() if words[word] != NOBODY),
    ]


def _events(node: Node, events: list[Event], viewer: int | None) -> list[str]:
    parts = []
    for kind, seat, action in events:
        is_hidden = kind == DRAWS and viewer not in (seat, None)
        part = f"{kind} {'?' if is_hidden else node.name(kind, action)}"
        parts.append(part if seat == NOBODY else f"{seat} {part}")
    return parts


def _line(viewer: int | None, parts: list[str]) -> str:
    return "; ".join(parts if viewer is None else [f"seat {viewer}", *parts])


def observation_string(node: Node, viewer: int | None) -> str:
    """The position as this seat knows it. With None, every hand is open."""
    if node.start is None:
        return _line(viewer, _events(node, node.events, viewer))
    parts = _table(node, node.state, viewer)
    if node.due:
        parts += _events(node, node.events[-1 - len(node.drawn) :], viewer)
    return _line(viewer, parts)


def history_string(node: Node, viewer: int) -> str:
    """All that this seat has seen, in order."""
    parts = _events(node, node.events, viewer)
    if node.start is not None and not node.was_dealt:
        parts = _table(node, node.start, viewer) + parts
    if not node.due:  # This tells whether a lead has closed by itself.
        parts.append("over" if node.player == TERMINAL else f"to act {node.player}")
    return _line(viewer, parts)
