"""Check a hand-given deck, position or draw, and build its state."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from fool_env.arrays import Bytes
from fool_env.cards import (
    ACTION_IDS,
    ACTION_NAMES,
    RANK_NAMES,
    SUIT_NAMES,
    parse_card_lists,
    parse_cards,
    parse_suit,
)
from fool_env.engine.dealing import RING_SIZE, lay_out
from fool_env.engine.moves import start_bout
from fool_env.engine.state import (
    DEALER,
    DEALT,
    DECK,
    DISCARDS,
    HANDS,
    PACK,
    QUIET_BOUTS,
    TRUMP,
    State,
)
from fool_env.errors import InputError, shown, whole_number
from fool_env.rules import Rules, blank_state


def pack(state: State) -> Bytes:
    """A view of the cards' ids in dealing order."""
    return state[PACK:].view(np.int8)


def _deck(rules: Rules) -> list[str]:
    return [rank + suit for suit in SUIT_NAMES for rank in RANK_NAMES[-rules.deck // 4 :]]


def _check_cards(rules: Rules, cards: list[str]) -> None:
    if repeated := [card for card, times in Counter(cards).items() if times > 1]:
        raise InputError(f"repeated card: {' '.join(repeated)}")
    deck = _deck(rules)
    if foreign := [card for card in cards if card not in deck]:
        raise InputError(f"not in the deck of {rules.deck} cards: {' '.join(foreign)}")


def _place(state: State, start: int, cards: list[str], trump: int) -> None:
    pack(state)[start : start + len(cards)] = [ACTION_IDS[trump][card] for card in cards]


def _stock(state: State) -> list[int]:
    return pack(state)[state[DEALT] : state[DECK]].tolist()


def checked_deck(rules: Rules, cards: Any) -> list[str]:
    names = parse_cards(cards)
    _check_cards(rules, names)
    if missing := [card for card in _deck(rules) if card not in names]:
        raise InputError(f"missing from the deck of {rules.deck} cards: {' '.join(missing)}")
    return names


def state_from_deck(rules: Rules, names: list[str], dealer: int) -> State:
    state, trump = blank_state(rules), SUIT_NAMES.index(names[RING_SIZE][1])
    _place(state, 0, names, trump)
    lay_out(state, trump, dealer)
    return state


def _check_position(rules: Rules, hands: list[list[str]], stock: list[str], attacker: int) -> None:
    _check_cards(rules, [card for cards in (*hands, stock) for card in cards])
    holders = sum(map(bool, hands))
    if not hands[attacker]:
        raise InputError(f"the attacker, seat {attacker}, holds no cards")
    if holders < (rules.players if rules.goal == "first_out" else 2):
        raise InputError(f"with {holders} holding cards, goal={rules.goal} has ended the game")
    if stock and rules.stock == "refill" and holders < rules.players:
        raise InputError("a hand cannot be empty while there is stock to refill it")


def state_from_position(
    rules: Rules, hands: Any, trump: Any, attacker: Any, stock: Any, quiet_bouts: Any
) -> State:
    if isinstance(hands, str) or not isinstance(hands, Iterable):
        raise InputError(f"hands must be a list with a hand for each seat, not {shown(hands)}")
    *hands, stock = parse_card_lists([*hands, stock])
    if len(hands) != rules.players:
        raise InputError(f"{rules.players} players need {rules.players} hands, not {len(hands)}")
    suit = SUIT_NAMES.index(parse_suit(trump))
    attacker = whole_number("attacker", attacker, 0, rules.players - 1)
    _check_position(rules, hands, stock, attacker)

    def bits(cards: Iterable[str]) -> int:
        return sum(1 << ACTION_IDS[suit][card] for card in cards)

    state = blank_state(rules)
    state[HANDS : HANDS + rules.players] = [bits(hand) for hand in hands]
    state[DISCARDS] = bits(_deck(rules)) - bits(stock) - sum(map(bits, hands))
    state[QUIET_BOUTS] = whole_number(
        "quiet_bouts", quiet_bouts, 0, min(rules.stalemate_after, 2**60) - 1
    )
    state[TRUMP] = suit
    state[DEALER] = (attacker - 1) % rules.players
    state[DEALT] = rules.deck - len(stock)
    _place(state, rules.deck - len(stock), stock, suit)
    start_bout(state, attacker)
    return state


def stock_names(state: State) -> tuple[str, ...]:
    """The face-down cards, top first."""
    names = ACTION_NAMES[state[TRUMP]]
    return tuple(names[card] for card in _stock(state))


def stock_with_on_top(state: State, cards: Any, needed: int) -> list[int]:
    """The ids of the stock, with these cards moved to the top, and the rest in their order."""
    names, top = parse_cards(cards), []
    if len(names) != needed:
        drawn = "1 card" if needed == 1 else f"{needed} cards"
        raise InputError(f"this action draws {drawn}, but draw names {len(names)}")
    rest = _stock(state)
    for name in names:
        card = ACTION_IDS[state[TRUMP]][name]
        if card not in rest:
            reason = "it is named twice" if card in top else "it is not in the stock"
            raise InputError(f"cannot draw {name}: {reason}")
        rest.remove(card)
        top.append(card)
    return top + rest
