"""Draw another history that a seat cannot tell from the real one, by rejection sampling.

`redeal` is not enough here, since the past must fit too. A card was drawn before it was played, and
whether a lead closed by itself tells something about the attacker's hand at that time.

A *slot* is a card that another seat got unseen. Each try fills all slots anew and replays the game,
so every history that fits is equally likely, and the real one has no influence.
"""

import numpy as np

from fool_env.arrays import Ints
from fool_env.cards import members
from fool_env.engine.chance import Rng, random_member
from fool_env.engine.dealing import can_go_on_leading
from fool_env.engine.moves import defence_actions, is_legal, lead_actions, play_if_legal
from fool_env.engine.state import (
    BYTE_BITS,
    BYTE_MASK,
    DEALT,
    DEFENDING,
    HANDS,
    HIDDEN,
    LATE_DRAWS,
    LEADING,
    LEGAL,
    LOWEST_TRUMP,
    PHASE,
    PLAYER,
    State,
    copy_state,
    pack_order,
)
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import lowest
from fool_env.setups import pack
from fool_env.spiel.node import DRAWS, PLAYS, SHOWS, Node

_TRIES_IN_A_BATCH = 10_000

# The columns of a slot.
_CARD, _SEAT, _PLACE = range(3)
# A slot's place is a position in the pack, or says that the card was in the hand at the start:
# since before the lowest trump was shown, or not.
_HELD_EARLY, _HELD_LATE = -2, -1


@inline
def _fill(slots: Ints, shown: Ints, unseen: int, rng: Rng) -> None:
    """`shown` has each card that has come out, in order, and the slots that it may be from."""
    free = (1 << len(slots)) - 1
    for row in range(len(shown)):
        slot = random_member(rng, shown[row, 1] & free)
        slots[slot, _CARD] = shown[row, 0]
        free ^= 1 << slot
    while free:
        slot, card = lowest(free), random_member(rng, unseen)
        slots[slot, _CARD] = card
        free ^= 1 << slot
        unseen ^= 1 << card


@inline
def _put_in(state: State, slots: Ints) -> bool:
    """Give a start the cards of the slots, and say whether it could have come about."""
    for slot in range(len(slots)):
        card, place = slots[slot, _CARD], slots[slot, _PLACE]
        if place >= 0:
            pack_order(state)[place] = card
        elif place == _HELD_EARLY and (1 << card) < state[LOWEST_TRUMP]:
            return False
        else:
            state[HANDS + slots[slot, _SEAT]] |= 1 << card
            state[HIDDEN] |= 1 << card
    if state[PHASE] == LEADING:
        state[LEGAL] = lead_actions(state)
        return can_go_on_leading(state)
    if state[PHASE] == DEFENDING:
        state[LEGAL] = defence_actions(state)
    return True


@inline
def _leads_to(state: State, moves: Ints, goal: State) -> bool:
    """Replay rows of a seat and its action, and say whether the table sees the same happen."""
    for row in range(len(moves)):
        if state[PLAYER] != moves[row, 0] or not play_if_legal(state, moves[row, 1]):
            return False
        if state[LOWEST_TRUMP] and state[LOWEST_TRUMP] != goal[LOWEST_TRUMP]:
            return False
    return state[PLAYER] == goal[PLAYER]


@kernel
def _try(
    states: Ints, slots: Ints, shown: Ints, unseen: int, moves: Ints, waiting: int, rng: Rng
) -> bool:
    """Fill the slots until they fit, and leave their start in the third of the four states."""
    bare, goal, start, state = states[0], states[1], states[2], states[3]
    for _ in range(_TRIES_IN_A_BATCH):
        _fill(slots, shown, unseen, rng)
        copy_state(bare, start)
        if _put_in(start, slots):
            copy_state(start, state)
            if _leads_to(state, moves, goal) and (waiting < 0 or is_legal(state, waiting)):
                return True
    return False


def _table(rows: list[tuple[int, ...]], columns: int) -> Ints:
    return np.array(rows, np.int64).reshape(-1, columns)


class _Secrets:
    """What a seat has not seen of a node's history, and what it knows about that."""

    def __init__(self, node: Node, start: State, viewer: int) -> None:
        self.slots: list[tuple[int, ...]] = []
        self.shown: list[tuple[int, ...]] = []
        self.unseen = set(node.stock)
        self._slots_of = [0] * node.rules.players
        self.bare = start.copy()  # The start, without the hidden cards of the others.
        for seat in range(node.rules.players):
            if seat != viewer:
                self._take_from_start(seat)
        place = node.rules.deck - len(node.stock)
        place -= sum(kind == DRAWS for kind, _, _ in node.events)
        pack(self.bare)[start[DEALT] :] = pack(node.state)[start[DEALT] :]
        for kind, seat, card in node.events:
            if kind == DRAWS:
                if seat != viewer:
                    self._add_slot(card, seat, place)
                place += 1
            elif kind in (PLAYS, SHOWS) and card in self.unseen:
                self.unseen.remove(card)
                self.shown.append((card, self._slots_of[seat]))

    def _take_from_start(self, seat: int) -> None:
        hidden = self.bare.item(HANDS + seat) & self.bare.item(HIDDEN)
        self.bare[[HANDS + seat, HIDDEN]] ^= hidden
        late = (self.bare.item(LATE_DRAWS) >> (BYTE_BITS * seat)) & BYTE_MASK
        for index, card in enumerate(members(hidden)):
            self._add_slot(card, seat, _HELD_LATE if index < late else _HELD_EARLY)

    def _add_slot(self, card: int, seat: int, place: int) -> None:
        self._slots_of[seat] |= 1 << len(self.slots)
        self.slots.append((0, seat, place))
        self.unseen.add(card)


def resampled(node: Node, viewer: int, rng: Rng) -> tuple[Node, list[int]] | None:
    """A first node and the actions from there. None if nothing has been hidden from this seat."""
    if node.start is None or node.rules.stock == "aside":
        return None
    secrets = _Secrets(node, node.start, viewer)
    if not secrets.slots:
        return None
    moves = _table([event[1:] for event in node.events if event[0] == PLAYS], 2)
    waiting = -1
    if node.move is not None:
        moves, waiting = moves[:-1], node.move
    states = np.stack([secrets.bare, node.state, secrets.bare, secrets.bare])
    slots, shown = _table(secrets.slots, 3), _table(secrets.shown, 2)
    unseen = sum(1 << card for card in secrets.unseen)
    while not _try(states, slots, shown, unseen, moves, waiting, rng):
        pass  # Back in Python between batches of tries, so that Ctrl-C works.

    draws = iter(slots[slots[:, _PLACE] >= 0, _CARD].tolist())
    actions = [
        next(draws) if kind == DRAWS and seat != viewer else action
        for kind, seat, action in node.events
        if kind != SHOWS
    ]
    if node.was_dealt:
        return Node(node.rules), actions
    first = Node(node.rules, _with_whole_stock(states[2], node.start, node.rules.deck))
    first.past_is_lost = node.past_is_lost
    return first, actions


def _with_whole_stock(start: State, real: State, deck: int) -> State:
    """The hidden cards that a new start's hands do not hold are its stock."""
    stock = slice(start.item(DEALT), deck)
    cards = {*pack(real)[stock].tolist(), *members(real[HIDDEN])} - {*members(start[HIDDEN])}
    pack(start)[stock] = sorted(cards)
    return start
