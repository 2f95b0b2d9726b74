"""What a game and a view both show, and why an action is refused there."""

from typing import Any

import numpy as np

from fool_env.cards import ACTION_IDS, ACTION_NAMES, SUIT_NAMES, card_names, members, parse_card
from fool_env.engine.bitboards import PASS
from fool_env.engine.moves import lead_limit, seat_return
from fool_env.engine.state import (
    ANSWER_ORDER,
    ATTACKER,
    CENTRE,
    DEALER,
    DEALT,
    DECIDED,
    DEFENDER,
    DEFENDING,
    DISCARDS,
    DRAWN,
    HANDS,
    LEAD,
    LEGAL,
    LOWEST_TRUMP,
    NOBODY,
    PENDING,
    PHASE,
    PLAYER,
    QUIET_BOUTS,
    RING,
    SWEEPING,
    TRUMP,
    State,
)
from fool_env.errors import IllegalAction, InputError, whole_number
from fool_env.rules import Rules

_PHASES = ("ring", "lead", "defence", "over", "over", "over")
_ENDINGS = (None, None, None, "decided", "draw", "stalemate")


def checked_action(action: Any) -> int:
    if type(action) in (int, np.int64) and 0 <= (number := int(action)) <= PASS:  # for speed
        return number
    try:
        return whole_number("an action", action, 0, PASS)
    except InputError as error:
        raise IllegalAction(str(error)) from None


class Table:
    """Cards are names such as "TD". Collections of them are tuples in the order of their ids."""

    _rules: Rules
    _state: State

    def _cards(self, bits: int) -> tuple[str, ...]:
        return card_names(bits, self._state[TRUMP])

    def _first_card(self, word: int) -> str | None:
        return next(iter(self._cards(self._state[word])), None)

    def _seat_in(self, word: int) -> int | None:
        seat = self._state.item(word)
        return None if seat == NOBODY else seat

    @property
    def rules(self) -> Rules:
        """The rule set."""
        return self._rules

    @property
    def trump(self) -> str:
        """The letter of the trump suit."""
        return SUIT_NAMES[self._state[TRUMP]]

    @property
    def phase(self) -> str:
        """One of "ring", "lead", "defence" and "over"."""
        return _PHASES[self._state[PHASE]]

    @property
    def dealer(self) -> int:
        """The seat that dealt."""
        return self._state.item(DEALER)

    @property
    def current_player(self) -> int | None:
        """The seat to act, or None once the game is over."""
        return self._seat_in(PLAYER)

    @property
    def attacker(self) -> int | None:
        """The seat that leads in this bout, or None outside the bouts."""
        return self._seat_in(ATTACKER)

    @property
    def defender(self) -> int | None:
        """The seat that answers in this bout, or None outside the bouts."""
        return self._seat_in(DEFENDER)

    @property
    def ring(self) -> tuple[str, ...]:
        """The open cards, without the centre card."""
        return self._cards(self._state[RING])

    @property
    def centre(self) -> str | None:
        """The centre card, or None after the sweep."""
        return self._first_card(CENTRE)

    @property
    def drawn(self) -> str | None:
        """The card drawn in this turn of the ring, or None after the sweep."""
        return self._first_card(DRAWN)

    @property
    def sweeping(self) -> tuple[str, ...]:
        """The open cards whose capture would sweep the table."""
        return self._cards(self._state[SWEEPING])

    @property
    def lowest_trump(self) -> str | None:
        """The card that the first attacker showed."""
        return self._first_card(LOWEST_TRUMP)

    @property
    def lead(self) -> tuple[str, ...]:
        """The cards led in this bout so far, answered or not."""
        return self._cards(self._state[LEAD])

    @property
    def answers(self) -> tuple[str, ...]:
        """The defender's answers so far, in the order of `lead`: a card, or "pass" for taken."""
        if self._state[PHASE] != DEFENDING:
            return ()
        answered = len(members(self._state[LEAD] ^ self._state[PENDING]))
        return tuple(map(self.action_name, self._state.item(ANSWER_ORDER).to_bytes(answered)))

    @property
    def to_answer(self) -> str | None:
        """The led card that the defender must answer now, or None."""
        return self._first_card(PENDING)

    @property
    def discards(self) -> tuple[str, ...]:
        """The cards that have left the game in earlier bouts."""
        return self._cards(self._state[DISCARDS])

    @property
    def stock_size(self) -> int:
        """How many cards lie face down, whether or not they are still in play."""
        return self._rules.deck - self._state.item(DEALT)

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        """By seat, the number of cards in that hand."""
        return tuple(hand.bit_count() for hand in self._hands())

    def _hands(self) -> list[int]:
        return self._state[HANDS : HANDS + self._rules.players].tolist()

    @property
    def quiet_bouts(self) -> int:
        """Bouts in a row without a discard: the count towards a stalemate."""
        return self._state.item(QUIET_BOUTS)

    @property
    def is_over(self) -> bool:
        """Whether the game has ended."""
        return self._state.item(PHASE) >= DECIDED

    @property
    def ending(self) -> str | None:
        """None, then "decided", "draw" or "stalemate"."""
        return _ENDINGS[self._state[PHASE]]

    @property
    def returns(self) -> tuple[float, ...]:
        """By seat, the reward: the losers share -1 and the others +1. All 0 unless decided."""
        return tuple(seat_return(self._state, seat) for seat in range(self._rules.players))

    def action_name(self, action: int) -> str:
        """A card's name, or "pass".

        Args:
            action: An id from 0 to 52. Which card it means depends on the trump suit.
        """
        return ACTION_NAMES[self._state[TRUMP]][checked_action(action)]

    def action_id(self, action: int | str) -> int:
        """The id of an action, whether or not it is legal.

        Args:
            action: An id, or a name such as "TD" or "pass".
        """
        if not isinstance(action, str):
            return checked_action(action)
        if action.strip().lower() == "pass":
            return PASS
        try:
            return ACTION_IDS[self._state[TRUMP]][parse_card(action)]
        except InputError as error:
            raise IllegalAction(str(error)) from None

    def __str__(self) -> str:
        from fool_env.drawing.text import describe

        return describe(self)  # type: ignore[arg-type]

    def _repr_html_(self) -> str:
        from fool_env.drawing.pictures import to_html

        return to_html(self)  # type: ignore[arg-type]

    def _repr_svg_(self) -> str:
        from fool_env.drawing.pictures import to_svg

        return to_svg(self)  # type: ignore[arg-type]


Cause = tuple[str, str]
"""The `kind` and the `reason` of an IllegalAction."""


def _in_ring(table: Table, name: str) -> Cause:
    if name == "pass":
        return "must_capture", f"{table.drawn} beats an open card, so it must capture"
    if name == table.centre and table.rules.ninth_card != "centre":
        rule = f"ninth_card={table.rules.ninth_card}"
        return "not_open", f"the centre card cannot be captured with {rule}"
    if name != table.centre and name not in table.ring:
        return "not_open", "it is not an open card"
    return "does_not_beat", f"the drawn card, {table.drawn}, does not beat it"


def _in_bout(table: Table, action: int) -> Cause:
    seat = table.current_player or 0
    if action != PASS and action not in members(table._state[HANDS + seat]):
        return "not_held", f"seat {seat} does not hold it"
    if table.phase == "defence":
        return "does_not_beat", f"it does not beat {table.to_answer}"
    if not table.lead:
        return "bad_lead", "the attacker must lead a card"
    shapes = "a pair and a card"
    if lead_limit(table._state) == 5:
        shapes += ", or two pairs and a card"
    lead = " ".join(table.lead)
    if action == PASS:
        return "bad_lead", f"{lead} is not a whole lead, which here is one card, or {shapes}"
    return "bad_lead", f"with {lead} it cannot be made into {shapes}"


def refusal(table: Table, action: int) -> IllegalAction:
    name, legal = table.action_name(action), table._cards(table._state[LEGAL])
    if table.is_over:
        kind, reason = "game_over", "the game is over"
        error = IllegalAction(f"cannot play {name}: {reason}")
    else:
        kind, reason = _in_ring(table, name) if table.phase == "ring" else _in_bout(table, action)
        error = IllegalAction(f"cannot play {name}: {reason} (legal: {' '.join(legal)})")
    error.action, error.seat, error.legal = name, table.current_player, legal
    error.kind, error.reason = kind, reason
    return error


def in_context(error: IllegalAction, message: str) -> IllegalAction:
    """An error with the same fields, and a message that also says where it happened."""
    fuller = IllegalAction(message)
    vars(fuller).update(vars(error))
    return fuller
