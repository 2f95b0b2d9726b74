"""Whole leads and whole defences, as sets of cards."""

from agents.afterstates.bout_inputs import Ints
from agents.players.costs import cheapest
from agents.players.tactics import cheapest_beater
from fool_env.engine.bitboards import (
    PASS,
    RANKS,
    TRUMPS,
    beaters,
    cards_of_ranks,
    has_card,
    odd_ranks,
    only_lowest,
    suit_of,
    without_lowest,
)
from fool_env.engine.intrinsics import count, highest, lowest
from fool_env.engine.jit import inline, kernel
from fool_env.engine.state import HANDS, LEADING, PENDING, PHASE, PLAYER, State


@inline
def _below_all(cards: int) -> int:
    """The ids below the lowest of these cards. Without any, it is every id."""
    return only_lowest(cards) - 1


@kernel
def list_defences(hand: int, pending: int, out: Ints) -> int:
    """Write each defence as the cards that it spends and takes. Return -1 if they do not fit.

    Which card beats which does not matter, so each defence has one form: led trumps get the highest
    of the spent trumps, and within a suit the higher cards get trumps, or else the higher answers.
    """
    out[0], n = 0, 1
    while pending:
        card = highest(pending & TRUMPS if pending & TRUMPS else pending)
        pending ^= 1 << card
        if n * (1 + count(hand & beaters(card))) > len(out):
            return -1
        for index in range(n):
            so_far = out[index]
            in_suit, trumps = so_far & hand & suit_of(card), so_far & hand & TRUMPS
            options = suit_of(card) & _below_all(in_suit)
            if card >= RANKS and not in_suit:
                options |= TRUMPS & _below_all(trumps)
            options &= hand & beaters(card)
            out[index] = so_far | (1 << card)
            while options:
                out[n] = so_far | only_lowest(options)
                options = without_lowest(options)
                n += 1
    return n


@inline
def _with_last_card(cards: int, options: int, out: Ints, n: int) -> int:
    """A lead has one odd rank: with none so far any card fits, and with two it must pair one."""
    odd = odd_ranks(cards)
    if odd:
        options &= cards_of_ranks(odd) if count(odd) == 2 else 0
    while options:
        out[n] = cards | only_lowest(options)
        n, options = n + 1, without_lowest(options)
    return n


@kernel
def list_leads_with(fixed: int, hand: int, size: int, out: Ints, n: int) -> int:
    """From `out[n]` on, the leads of this size that add up to three cards to `fixed`.

    Return the new end.
    """
    missing, firsts = size - count(fixed), hand & ~fixed
    if missing == 0 and count(odd_ranks(fixed)) == 1:
        out[n] = fixed
        return n + 1
    if missing == 1:
        return _with_last_card(fixed, firsts, out, n)
    while firsts and missing >= 2:
        cards = fixed | only_lowest(firsts)
        seconds = firsts = without_lowest(firsts)
        if missing == 2:
            n = _with_last_card(cards, seconds, out, n)
        while seconds and missing == 3:
            n = _with_last_card(cards | only_lowest(seconds), without_lowest(seconds), out, n)
            seconds = without_lowest(seconds)
    return n


@inline
def next_step(state: State, move: int) -> int:
    """The action with which a whole lead or defence goes on."""
    cards = move & state[HANDS + state[PLAYER]]
    if state[PHASE] == LEADING:
        return cheapest(cards) if cards else PASS
    led = lowest(state[PENDING])
    return PASS if has_card(move, led) else lowest(cheapest_beater(led, cards))
