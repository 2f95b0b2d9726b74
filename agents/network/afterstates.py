"""Afterstates: the positions after a whole turn, before chance has drawn any card.

A position is a state as one seat knows it. A card that it has not seen in another hand, or that is
due in a refill, is a *blank*: a bit of the hand above all ids. So the engine counts that card, and
can tell who is out and who attacks.
"""

from fool_env.engine.bitboards import ALL_CARDS
from fool_env.engine.moves import (
    cards_due,
    clear_ring,
    place_drawn,
    show_drawn,
    start_first_bout,
    start_next_bout,
)
from fool_env.engine.state import (
    ANSWERS,
    ATTACKER,
    DEALT,
    DECK,
    DEFENDER,
    HANDS,
    HIDDEN,
    IN_RING,
    LEAD,
    LOWEST_TRUMP,
    PACK,
    PHASE,
    PLAYER,
    PLAYERS,
    QUIET_BOUTS,
    REFILL,
    State,
    copy_state,
    left_of,
    pack_order,
)
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import count

Position = State

UNSEEN = PACK
"""The cards of the stock and of the blanks. It is empty if none of them will be played."""

_FIRST_BLANK = 56


@inline
def blanks(hand: int) -> int:
    return hand >> _FIRST_BLANK


@inline
def _add_blanks(position: Position, seat: int, number: int) -> None:
    hand = position[HANDS + seat]
    total = count(blanks(hand)) + number
    position[HANDS + seat] = (hand & ALL_CARDS) | (((1 << total) - 1) << _FIRST_BLANK)


@inline
def _reveal(position: Position, seat: int, cards: int) -> None:
    """Put these unseen cards in place of blanks."""
    _add_blanks(position, seat, -count(cards))
    position[HANDS + seat] |= cards
    position[UNSEEN] ^= cards


@inline
def _hide(position: Position, seat: int) -> None:
    """Put blanks in place of the cards that this seat has not shown."""
    cards = position[HANDS + seat] & position[HIDDEN]
    position[HANDS + seat] ^= cards
    position[HIDDEN] ^= cards
    position[UNSEEN] |= cards
    _add_blanks(position, seat, count(cards))


@inline
def _deduce(position: Position) -> None:
    """If one hand has a blank for every unseen card, it is known."""
    for seat in range(position[PLAYERS]):
        if count(blanks(position[HANDS + seat])) == count(position[UNSEEN]):
            _reveal(position, seat, position[UNSEEN])


@kernel
def start_of_turn(state: State, viewer: int, position: Position) -> None:
    """The position in which this turn began: the cards of a bout are back in the hands."""
    copy_state(state, position)
    if state[PHASE] != IN_RING:
        position[HANDS + state[ATTACKER]] |= state[LEAD]
        position[HANDS + state[DEFENDER]] |= state[ANSWERS]
        position[PLAYER] = state[ATTACKER]
    position[UNSEEN] = position[LOWEST_TRUMP] = 0
    if state[PHASE] == IN_RING or state[REFILL]:
        for place in range(state[DEALT], state[DECK]):
            position[UNSEEN] |= 1 << pack_order(state)[place]
        for seat in range(state[PLAYERS]):
            if seat != viewer:
                _hide(position, seat)
        _deduce(position)


@inline
def _refill_with_blanks(position: Position, seat: int) -> None:
    due = cards_due(position, seat)
    _add_blanks(position, seat, due)
    position[DEALT] += due


@inline
def after_draw(before: Position, card: int, after: Position) -> None:
    """In the ring. The mover's choices are then `after[LEGAL]`."""
    copy_state(before, after)
    after[UNSEEN] ^= 1 << card
    after[DEALT] += 1
    show_drawn(after, card)


@kernel
def after_capture(before: Position, action: int, after: Position) -> None:
    copy_state(before, after)
    seat = before[PLAYER]
    if not place_drawn(after, action):
        after[PLAYER] = left_of(after, seat)
        return
    clear_ring(after, seat)
    if after[REFILL]:
        for _ in range(after[PLAYERS]):
            seat = left_of(after, seat)
            _refill_with_blanks(after, seat)
        _deduce(after)
    else:
        after[UNSEEN] = 0
    start_first_bout(after)


@inline
def after_bout(before: Position, lead: int, defence: int, after: Position) -> None:
    """A defence is the cards that it spends, and those that it takes. They may be unseen."""
    copy_state(before, after)
    attacker, defender = before[ATTACKER], before[DEFENDER]
    if before[UNSEEN]:
        _reveal(after, attacker, lead & before[UNSEEN])
        _reveal(after, defender, defence & ~lead & before[UNSEEN])
    after[HANDS + attacker] ^= lead
    after[HANDS + defender] ^= defence
    after[HIDDEN] &= ~(lead | defence)
    after[QUIET_BOUTS] = before[QUIET_BOUTS] + 1 if defence == lead else 0
    if after[UNSEEN]:
        _refill_with_blanks(after, attacker)
        _refill_with_blanks(after, defender)
        _deduce(after)
    start_next_bout(after, defence & lead)
