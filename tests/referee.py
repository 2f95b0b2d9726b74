"""Round Fool in plain Python, written from the rules and sharing no code with the engine.

It is slow on purpose: cards are names, hands are sets, and leads are found by trying every
combination. The tests hold the compiled engine to it.
"""

import copy
from collections import Counter
from functools import lru_cache
from itertools import combinations

RANKS = "23456789TJQKA"
SUITS = "SHDC"
PASS = "pass"
FULL_HAND = 5


def pack(size):
    """The names of the cards of a deck of this size."""
    return [rank + suit for suit in SUITS for rank in RANKS[-size // 4 :]]


def action_id(name, trump):
    if name == PASS:
        return 52
    return 13 * ((SUITS.index(name[1]) - SUITS.index(trump)) % 4) + RANKS.index(name[0])


def beats(card, other, trump):
    if card[1] == other[1]:
        return RANKS.index(card[0]) > RANKS.index(other[0])
    return card[1] == trump


def is_lead(cards):
    """One card, a pair and any card, or two pairs and any card."""
    pairs = sum(count // 2 for count in Counter(card[0] for card in cards).values())
    return (len(cards), pairs) in [(1, 0), (3, 1), (5, 2)]


def can_become_lead(chosen, hand, limit):
    """Whether some cards of `hand`, or none, make `chosen` a lead of at most `limit` cards."""
    # Only ranks matter, which spares trying every suit of a large hand.
    have = "".join(sorted(card[0] for card in chosen))
    return _completes(have, "".join(sorted(card[0] for card in hand)), min(limit, 5))


@lru_cache(maxsize=65536)
def _completes(have, spare, limit):
    return any(
        is_lead([*have, *extra])
        for size in (1, 3, 5)
        if len(have) <= size <= limit
        for extra in set(combinations(spare, size - len(have)))
    )


class Referee:
    """One game. `rules` is anything with the six fields of `Rules`."""

    def __init__(self, rules, cards, dealer):
        self._clear(rules, trump=cards[8][1])
        self.ring = set(cards[:8])
        self.centre = cards[8]
        self.stock = list(cards[9:])  # top first; the drawn card stays here until it is played
        self.player = (dealer + 1) % rules.players

    @classmethod
    def from_position(cls, rules, hands, trump, attacker, quiet_bouts=0):
        """The start of a bout, with every hand in the open and no stock."""
        game = cls.__new__(cls)
        game._clear(rules, trump)
        game.hands = [{str(card) for card in hand} for hand in hands]
        game.discards = set(pack(rules.deck)).difference(*game.hands)
        game.quiet_bouts = quiet_bouts
        game._start_bout(attacker)
        return game

    def _clear(self, rules, trump):
        self.rules = rules
        self.trump = trump
        self.phase = "ring"  # then "lead" and "defence" in turn, then "over"
        self.player = None
        self.hands = [set() for _ in range(rules.players)]
        self.secret = set()  # drawn face down and not shown since
        self.stock = []
        self.ring = set()
        self.added = set()  # cards of the ring that joined it after the deal
        self.centre = None
        self.captures = 0
        self.attacker = None
        self.defender = None
        self.lead = set()  # chosen so far, or still to be answered
        self.taken = set()
        self.answered = {}  # each beaten card of this bout, and the card that beat it
        self.discards = set()
        self.shown_trump = None
        self.quiet_bouts = 0
        self.ending = None
        self.returns = [0.0] * rules.players

    def copy(self):
        twin = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, set | list | dict):
                setattr(twin, name, value.copy())
        twin.hands = [hand.copy() for hand in self.hands]
        return twin

    def key(self):
        """Equal for two games under the same rules only if the same plays lie ahead of both."""
        piles = (*self.hands, self.ring, self.added, self.lead, self.taken)
        return (
            (self.phase, self.trump, self.player, self.attacker, self.defender, self.ending),
            (self.centre, self.captures, self.quiet_bouts, bool(self.answered)),
            tuple(frozenset(pile) for pile in piles),
            tuple(self.stock),
        )

    def in_order(self, names):
        return sorted(names, key=lambda name: action_id(name, self.trump))

    @property
    def drawn(self):
        return self.stock[0] if self.phase == "ring" else None

    @property
    def to_answer(self):
        return self.in_order(self.lead)[0] if self.phase == "defence" else None

    def legal(self):
        """The names of the legal actions, in the order of their ids."""
        if self.phase == "ring":
            names = [card for card in self._open() if beats(self.drawn, card, self.trump)] or [PASS]
        elif self.phase == "lead":
            names = self._additions() + ([PASS] if is_lead(self.lead) else [])
        elif self.phase == "defence":
            target = self.to_answer
            names = [c for c in self.hands[self.player] if beats(c, target, self.trump)] + [PASS]
        else:
            names = []
        return self.in_order(names)

    def step(self, name):
        if name not in self.legal():
            raise ValueError(f"{name} is not one of {self.legal()}")
        {"ring": self._turn, "lead": self._choose, "defence": self._answer}[self.phase](name)

    # Phase 1

    def _open(self):
        return self.ring | ({self.centre} if self.rules.ninth_card == "centre" else set())

    def sweeps(self, card):
        """Whether `card` is "the ninth card" now."""
        if self.rules.ninth_card == "centre":
            return card == self.centre
        if self.rules.ninth_card == "added":
            return card in self.added
        return self.captures == 8

    def _turn(self, name):
        sweeping = len(self.stock) == 1 or (name != PASS and self.sweeps(name))
        drawn = self.stock.pop(0)
        if name == PASS:
            self.ring.add(drawn)
            self.added.add(drawn)
        else:
            self.hands[self.player] |= {drawn, name}
            self.ring.discard(name)
            self.added.discard(name)
            self.captures += 1
        if sweeping:
            self._sweep()
        else:
            self.player = (self.player + 1) % self.rules.players

    def _sweep(self):
        self.hands[self.player] |= self.ring | {self.centre}
        self.ring, self.added, self.centre = set(), set(), None
        self._refill(self._clockwise_after(self.player))
        if self._ends():
            return
        trumps = [card for hand in self.hands for card in hand if card[1] == self.trump]
        self.shown_trump = self.in_order(trumps)[0]
        self.secret.discard(self.shown_trump)
        self._start_bout(next(s for s, hand in enumerate(self.hands) if self.shown_trump in hand))

    # Phase 2

    def _start_bout(self, attacker):
        self.phase = "lead"
        self.player = self.attacker = attacker
        self.defender = self._next_holder(attacker)

    def _additions(self):
        hand, limit = self.hands[self.attacker], len(self.hands[self.defender])
        return [card for card in hand if can_become_lead(self.lead | {card}, hand - {card}, limit)]

    def _play(self, card):
        self.hands[self.player].remove(card)
        self.secret.discard(card)

    def _choose(self, name):
        if name != PASS:
            self._play(name)
            self.lead.add(name)
        if name == PASS or not self._additions():
            self.phase = "defence"
            self.player = self.defender

    def _answer(self, name):
        target = self.to_answer
        self.lead.remove(target)
        if name == PASS:
            self.taken.add(target)
        else:
            self._play(name)
            self.answered[target] = name
        if not self.lead:
            self._finish_bout()

    def _finish_bout(self):
        all_beaten = not self.taken
        self.quiet_bouts = 0 if self.answered else self.quiet_bouts + 1
        self.hands[self.defender] |= self.taken
        self.discards |= {*self.answered, *self.answered.values()}
        self.taken, self.answered = set(), {}
        self._refill([self.attacker, self.defender])
        if self._ends():
            return
        if self.quiet_bouts >= self.rules.stalemate_after:
            self._finish("stalemate")
        elif all_beaten and self.hands[self.defender]:
            self._start_bout(self.defender)
        else:
            self._start_bout(self._next_holder(self.defender))

    # Both phases

    def _clockwise_after(self, seat):
        """Every seat, from the left of `seat` round to `seat` itself."""
        return [(seat + step) % self.rules.players for step in range(1, self.rules.players + 1)]

    def _next_holder(self, seat):
        return next(other for other in self._clockwise_after(seat) if self.hands[other])

    def _refill(self, seats):
        if self.rules.stock == "refill":
            for seat in seats:
                while self.stock and len(self.hands[seat]) < FULL_HAND:
                    self.secret.add(self.stock[0])
                    self.hands[seat].add(self.stock.pop(0))

    def _ends(self):
        """Finish the game if the goal is reached, and say whether it was."""
        holders = sum(bool(hand) for hand in self.hands)
        out = self.rules.players - holders
        if not (holders <= 1 if self.rules.goal == "last_fool" else out >= 1):
            return False
        if holders:
            self.returns = [-1 / holders if hand else 1 / out for hand in self.hands]
        self._finish("decided" if holders else "draw")
        return True

    def _finish(self, ending):
        self.phase, self.ending = "over", ending
        self.player = self.attacker = self.defender = None
