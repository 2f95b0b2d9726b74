"""What is legal, what a move does, and how a game ends."""

from fool_env.engine.bitboards import (
    ALL_CARDS,
    LONGEST_LEAD,
    PASS,
    PASS_BIT,
    TRUMPS,
    beaters,
    cards_of_ranks,
    has_card,
    has_several,
    held_ranks,
    odd_ranks,
    only_lowest,
    paired_ranks,
    victims,
)
from fool_env.engine.state import (
    ANSWER_ORDER,
    ANSWERS,
    ATTACKER,
    CAPTURES,
    CENTRE,
    DEALT,
    DECIDED,
    DEFENDER,
    DEFENDING,
    DISCARDS,
    DRAW,
    DRAWN,
    FIRST_OUT,
    HANDS,
    HIDDEN,
    IN_RING,
    LEAD,
    LEADING,
    LEGAL,
    LOWEST_TRUMP,
    NINTH_CARD,
    NINTH_IS_ADDED,
    NINTH_IS_CENTRE,
    NINTH_IS_COUNT,
    NOBODY,
    PENDING,
    PHASE,
    PLAYER,
    PLAYERS,
    QUIET_BOUTS,
    REFILL,
    RING,
    STALEMATE,
    STALEMATE_AFTER,
    SWEEPING,
    TAKEN,
    State,
    add_late_draws,
    late_draws,
    left_of,
    note_answer,
    pack_order,
    stock_size,
)
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import count, lowest

FULL_HAND = 5


@inline
def is_lead(cards: int, limit: int) -> bool:
    """One card, a pair and a card, or two pairs and a card: exactly one rank is left odd."""
    return count(odd_ranks(cards)) == 1 and count(cards) <= limit


@inline
def lead_limit(state: State) -> int:
    return min(LONGEST_LEAD, count(state[HANDS + state[DEFENDER]]))


@inline
def addable_cards(lead: int, hand: int, limit: int) -> int:
    """The cards of the hand that, with the lead so far, are part of some legal lead."""
    odd = odd_ranks(lead)
    # A new odd rank needs room to pair all but one of the odd ranks.
    room = count(lead) + count(odd) < min(limit, count(lead | hand))
    # Only one odd rank may stay without its partner.
    fresh = paired_ranks(hand) if odd & ~held_ranks(hand) else TRUMPS
    ranks = (odd | fresh) if room else (odd if has_several(odd) else 0)
    return hand & cards_of_ranks(ranks)


@inline
def next_holder(state: State, seat: int) -> int:
    seat = left_of(state, seat)
    while not state[HANDS + seat]:
        seat = left_of(state, seat)
    return seat


@inline
def holders(state: State) -> int:
    total = 0
    for seat in range(state[PLAYERS]):
        total += state[HANDS + seat] != 0
    return total


@inline
def seat_return(state: State, seat: int) -> float:
    """A seat's return: the losers share -1 and the others +1. It is 0 unless someone has lost.

    Args:
        state: A game's state.
        seat: The seat, from 0.
    """
    if state[PHASE] != DECIDED:
        return 0.0
    losers = holders(state)
    return -1.0 / losers if state[HANDS + seat] else 1.0 / (state[PLAYERS] - losers)


@inline
def draw_card(state: State) -> int:
    state[DEALT] += 1
    return int(pack_order(state)[state[DEALT] - 1])


@inline
def show_drawn(state: State, card: int) -> None:
    """The mover in the ring has drawn this card."""
    centre = state[CENTRE] if state[NINTH_CARD] == NINTH_IS_CENTRE else 0
    captures = victims(card) & (state[RING] | centre)
    if state[NINTH_CARD] == NINTH_IS_COUNT and state[CAPTURES] == 8:
        state[SWEEPING] = state[RING]
    state[DRAWN] = 1 << card
    state[LEGAL] = captures if captures else PASS_BIT


@inline
def start_turn(state: State, seat: int) -> None:
    """Draw and show this seat's card in the ring."""
    state[PLAYER] = seat
    show_drawn(state, draw_card(state))


@inline
def start_bout(state: State, attacker: int) -> None:
    state[PHASE] = LEADING
    state[PLAYER] = state[ATTACKER] = attacker
    state[DEFENDER] = next_holder(state, attacker)
    state[LEGAL] = state[HANDS + attacker]


@inline
def lead_actions(state: State) -> int:
    """The attacker's choices in mid-lead. Without a card among them, the lead closes itself."""
    cards = addable_cards(state[LEAD], state[HANDS + state[ATTACKER]], lead_limit(state))
    return cards | (PASS_BIT if count(odd_ranks(state[LEAD])) == 1 else 0)


@inline
def defence_actions(state: State) -> int:
    answers = state[HANDS + state[DEFENDER]] & beaters(lowest(state[PENDING]))
    return answers | PASS_BIT


@inline
def _finish(state: State, ending: int) -> None:
    state[PHASE] = ending
    state[PLAYER] = state[ATTACKER] = state[DEFENDER] = NOBODY
    state[LEGAL] = 0


@inline
def _finish_if_out(state: State) -> bool:
    left = holders(state)
    over = left < state[PLAYERS] if state[FIRST_OUT] else left <= 1
    if over:
        _finish(state, DECIDED if left else DRAW)
    return over


@inline
def cards_due(state: State, seat: int) -> int:
    """How many cards this seat draws in a refill."""
    return max(0, min(FULL_HAND - count(state[HANDS + seat]), stock_size(state)))


@inline
def _refill(state: State, seat: int) -> int:
    drawn = cards_due(state, seat)
    for _ in range(drawn):
        card = 1 << draw_card(state)
        state[HANDS + seat] |= card
        state[HIDDEN] |= card
    return drawn


@inline
def _show(state: State, seat: int, card: int) -> None:
    """Make a card of this seat's hand public."""
    if state[HIDDEN] & card:
        state[HIDDEN] ^= card
        late = late_draws(state, seat)
        if card < state[LOWEST_TRUMP] or late > count(state[HANDS + seat] & state[HIDDEN]):
            add_late_draws(state, seat, -1)


@inline
def clear_ring(state: State, sweeper: int) -> None:
    state[HANDS + sweeper] |= state[RING] | state[CENTRE]
    state[RING] = state[CENTRE] = state[SWEEPING] = state[DRAWN] = 0


@inline
def start_first_bout(state: State) -> None:
    """Or end the game. It follows the sweep and its refill."""
    if _finish_if_out(state):
        return
    attacker = 0
    for seat in range(1, state[PLAYERS]):
        if lowest(state[HANDS + seat]) < lowest(state[HANDS + attacker]):
            attacker = seat
    state[LOWEST_TRUMP] = 1 << lowest(state[HANDS + attacker])
    state[HIDDEN] &= ~state[LOWEST_TRUMP]
    start_bout(state, attacker)


@kernel
def _sweep(state: State, sweeper: int) -> None:
    clear_ring(state, sweeper)
    if state[REFILL]:
        seat = sweeper
        for _ in range(state[PLAYERS]):
            seat = left_of(state, seat)
            _refill(state, seat)
    start_first_bout(state)


@inline
def place_drawn(state: State, action: int) -> bool:
    """Capture with the drawn card, or add it to the ring. Return whether the mover sweeps."""
    card = 1 << action
    if action == PASS:
        state[RING] |= state[DRAWN]
        if state[NINTH_CARD] == NINTH_IS_ADDED:
            state[SWEEPING] |= state[DRAWN]
    else:
        state[HANDS + state[PLAYER]] |= card | state[DRAWN]
        state[RING] &= ~card
        state[CAPTURES] += 1
    return (card & state[SWEEPING]) != 0 or stock_size(state) == 0


@inline
def _play_ring(state: State, action: int) -> None:
    if place_drawn(state, action):
        _sweep(state, state[PLAYER])
    else:
        start_turn(state, left_of(state, state[PLAYER]))


@inline
def _play_lead(state: State, action: int) -> None:
    if action != PASS:
        seat, card = state[PLAYER], 1 << action
        state[HANDS + seat] ^= card
        state[LEAD] |= card
        _show(state, seat, card)
        state[LEGAL] = lead_actions(state)
        if state[LEGAL] & ALL_CARDS:
            return
    state[PHASE] = DEFENDING
    state[PLAYER] = state[DEFENDER]
    state[PENDING] = state[LEAD]
    state[LEGAL] = defence_actions(state)


@inline
def start_next_bout(state: State, taken: int) -> None:
    """Or end the game. It follows a bout and its refill."""
    attacker, defender = state[ATTACKER], state[DEFENDER]
    if not (state[HANDS + attacker] and state[HANDS + defender]) and _finish_if_out(state):
        return
    if state[QUIET_BOUTS] >= state[STALEMATE_AFTER]:
        _finish(state, STALEMATE)
    elif not taken and state[HANDS + defender]:
        start_bout(state, defender)
    else:
        start_bout(state, next_holder(state, defender))


@inline
def _end_bout(state: State) -> None:
    attacker, defender, taken = state[ATTACKER], state[DEFENDER], state[TAKEN]
    state[HANDS + defender] |= taken
    state[DISCARDS] |= (state[LEAD] & ~taken) | state[ANSWERS]
    state[QUIET_BOUTS] = 0 if state[ANSWERS] else state[QUIET_BOUTS] + 1
    state[LEAD] = state[TAKEN] = state[ANSWERS] = state[ANSWER_ORDER] = 0
    if state[REFILL] and stock_size(state):
        for seat in (attacker, defender):
            add_late_draws(state, seat, _refill(state, seat))
    start_next_bout(state, taken)


@inline
def _play_defence(state: State, action: int) -> None:
    seat, led = state[PLAYER], only_lowest(state[PENDING])
    card = (1 << action) & ALL_CARDS  # Empty for a pass.
    state[PENDING] ^= led
    state[HANDS + seat] ^= card
    state[ANSWERS] |= card
    state[TAKEN] |= 0 if card else led
    note_answer(state, action)
    _show(state, seat, card)
    if state[PENDING]:
        state[LEGAL] = defence_actions(state)
    else:
        _end_bout(state)


@kernel
def play(state: State, action: int) -> None:
    """Make a legal move."""
    if state[PHASE] == IN_RING:
        _play_ring(state, action)
    elif state[PHASE] == LEADING:
        _play_lead(state, action)
    else:
        _play_defence(state, action)


@inline
def is_legal(state: State, action: int) -> bool:
    return 0 <= action <= PASS and has_card(state[LEGAL], action)


@kernel
def play_if_legal(state: State, action: int) -> bool:
    """Make the move, and return True; or change nothing, and return False.

    Args:
        state: A game's state, which is changed in place.
        action: An action id, for the player to move.
    """
    legal = is_legal(state, action)
    if legal:
        play(state, action)
    return legal
