"""Prove a win in a relaxed game, which stands for many real positions at once.

Most of a proof repeats one ending against hands that differ only in plain cards. So the relaxed
game forgets those. Of the opponent it keeps the trumps, a lower bound on the size of the hand, and
the *tops*: the prover's plain cards that it can beat only with a trump. The opponent may beat every
other plain card for free, and lead plain cards that only a trump can beat.

The prover's hand is exact, with its pairs, and its moves are legal in the real game. Each real move
of the opponent has a relaxed one after which these still hold: the relaxed trumps include the real
ones, the relaxed size is at most the real one, and every relaxed top is a real top. So a relaxed
win is a real win. A failure proves nothing, so the search may give up on any line.
"""

from functools import cache

import numba
import numpy as np

from agents.solver.transpositions import REAL_KEY_BITS, Transpositions, canonical, look_up, store
from agents.tactics import cheapest_defence, fewest_leads, list_defences, list_leads
from fool_env.arrays import Ints
from fool_env.engine.bitboards import (
    CARDS,
    LONGEST_LEAD,
    PLAIN,
    TRUMPS,
    beaten_by,
    only_lowest,
    without_lowest,
)
from fool_env.engine.moves import is_lead
from fool_env.jit import inline, kernel
from fool_env.jit.intrinsics import call_at, count, scratch
from fool_env.players.policies import address_of

MOST_CARDS = 17
"""The prover's largest hand. No relaxed line has more bouts in a row without a discard."""

# The first words of the solver's task: the count of nodes, the count at which this search gives
# up, and its own address. Then comes room for the leads of one hand, and for their scores.
NODES, GIVE_UP_AT, RELAXED_SEARCH, _LEADS = range(4)
MOST_RELAXED_LEADS = 4096
RELAXED_WORDS = _LEADS + 2 * MOST_RELAXED_LEADS

_SIZE_MARGIN = 10  # The size is capped so far above the prover's, for more table hits.
_LEAST_TEMPO = -1
_BREADTH = 6
_ROOM_FOR_DEFENCES = 512
_UNKNOWN, _NOT_PROVED, _WON = range(3)

Opponent = tuple[int, int, int]
"""Its trumps, a lower bound on its size, and the prover's tops."""


@inline
def _wins(table: Transpositions, task: Ints, hand: int, opponent: Opponent, attacks: int) -> bool:
    """At the start of a bout. `attacks` tells whether the prover does."""
    trumps, size, tops = opponent
    if size <= 0:
        return False
    if not hand or (attacks and is_lead(hand, min(LONGEST_LEAD, size - 1))):
        return True
    if count(hand) > MOST_CARDS:
        return False
    if attacks and _tempo(hand, opponent) < _LEAST_TEMPO:
        return False
    if not attacks and not _can_trump_any_lead(hand):
        return False
    size = min(size, count(hand) + _SIZE_MARGIN)
    arguments = table, task, hand, trumps, size, tops & hand, np.int64(attacks)
    return call_at(task[RELAXED_SEARCH], arguments) == _WON


@inline
def wins_relaxed(table: Transpositions, task: Ints, hand: int, other: int, attacks: int) -> bool:
    """True only if `hand` surely wins against `other`, with no stalemate within `MOST_CARDS`."""
    tops = hand & PLAIN & ~beaten_by(other & PLAIN)
    return _wins(table, task, hand, (other & TRUMPS, count(other), tops), attacks)


@inline
def _can_trump_any_lead(hand: int) -> bool:
    longest = min(LONGEST_LEAD, (count(hand) - 1) | 1)
    return count(hand & TRUMPS) >= longest


@inline
def _tempo(hand: int, opponent: Opponent) -> int:
    """Roughly, how many more times the hand can keep or regain the attack than it has to."""
    trumps, _, tops = opponent
    unbeatable = count(hand & TRUMPS & ~beaten_by(trumps))
    forcing = count(hand & (TRUMPS | tops)) - unbeatable
    overloads = forcing // (count(trumps) + 1)
    return unbeatable + overloads + count(hand & TRUMPS) - fewest_leads(hand)


@inline
def _after_defence(opponent: Opponent, lead: int, spent: int, taken: int) -> Opponent:
    """All that is not taken is beaten. A top that is taken outranks the lower ones."""
    trumps, size, tops = opponent
    return (
        (trumps ^ spent) | (taken & TRUMPS),
        size + count(taken) - count(lead ^ taken),
        tops & ~beaten_by(taken & PLAIN),
    )


@inline
def _lead_score(hand: int, opponent: Opponent, lead: int) -> int:
    """Positive for a lead that is worth a try."""
    trumps, _, tops = opponent
    rest, forcing = hand ^ lead, lead & (TRUMPS | tops)
    tempo = _tempo(rest, _after_defence(opponent, lead, 0, forcing))
    if tempo < _LEAST_TEMPO:
        return 0
    keeps_attack = cheapest_defence(forcing, trumps)[1] != 0
    if not (keeps_attack or _can_trump_any_lead(rest)):
        return 0
    return 4 * (tempo - _LEAST_TEMPO) + 2 * count(lead) + 5 * keeps_attack


@kernel
def _best_leads(task: Ints, hand: int, opponent: Opponent, best: Ints) -> int:
    """Fill `best`, in order, and return how many there are."""
    # These lists live in the task. One at each level of the recursion would overflow the stack.
    room = task[_LEADS:]
    leads, scores = room[:MOST_RELAXED_LEADS], room[MOST_RELAXED_LEADS:]
    _, size, _ = opponent
    listed = list_leads(hand, hand, min(LONGEST_LEAD, size), leads)
    task[NODES] += listed
    for index in range(listed):
        scores[index] = _lead_score(hand, opponent, leads[index])
    for place in range(len(best)):
        top = 0
        for index in range(listed):
            top = index if scores[index] > scores[top] else top
        if scores[top] == 0:
            return place
        best[place], scores[top] = leads[top], 0
    return len(best)


@inline
def _lead_wins(table: Transpositions, task: Ints, hand: int, opponent: Opponent, lead: int) -> bool:
    trumps, _, tops = opponent
    rest, forcing = hand ^ lead, lead & (TRUMPS | tops)
    spent, unbeaten = cheapest_defence(forcing, trumps)
    likeliest = _after_defence(opponent, lead, spent, unbeaten)
    if not _wins(table, task, rest, likeliest, unbeaten != 0):
        return False
    defences = scratch(_ROOM_FOR_DEFENCES, np.int64)
    listed = list_defences(trumps, forcing, defences)
    task[NODES] += listed
    for index in range(listed):
        spent, taken = defences[index] & trumps, defences[index] & forcing
        after = _after_defence(opponent, lead, spent, taken)
        if not _wins(table, task, rest, after, taken != 0):
            return False
        # A free card is one that the opponent can beat without a trump. Taking it only adds to the
        # size, unless no other card is taken: then it also leaves the prover on the attack.
        if not taken and lead != forcing:
            took_one = _after_defence(opponent, lead, spent, only_lowest(lead ^ forcing))
            if not _wins(table, task, rest, took_one, True):
                return False
    return listed >= 0


@inline
def _attack_wins(table: Transpositions, task: Ints, hand: int, opponent: Opponent) -> bool:
    leads = scratch(_BREADTH, np.int64)
    for index in range(_best_leads(task, hand, opponent, leads)):
        if _lead_wins(table, task, hand, opponent, leads[index]):
            return True
    return False


@inline
def _answer_wins(
    table: Transpositions, task: Ints, hand: int, attacker: Opponent, trumps: int, plain: int
) -> bool:
    """Against a lead of these trumps and so many plain cards, which get the lowest trumps left."""
    defences = scratch(_ROOM_FOR_DEFENCES, np.int64)
    for index in range(list_defences(hand & TRUMPS, trumps, defences)):
        task[NODES] += 1
        left, taken = hand & ~defences[index], defences[index] & trumps
        if count(left & TRUMPS) >= plain:
            for _ in range(plain):
                left = without_lowest(left)  # Trumps have the lowest ids.
            if _wins(table, task, left | taken, attacker, taken == 0):
                return True
    return False


@inline
def _defence_wins(table: Transpositions, task: Ints, hand: int, opponent: Opponent) -> bool:
    (trumps, size, tops), led_trumps = opponent, 0
    while True:
        # A pair has one trump at most. The size is only a bound, so it does not limit the lead.
        shortest = max(1, 2 * count(led_trumps) - 1)
        for length in range(shortest, min(LONGEST_LEAD, count(hand)) + 1, 2):
            after = trumps ^ led_trumps, size - length, tops
            if not _answer_wins(table, task, hand, after, led_trumps, length - count(led_trumps)):
                return False
        if led_trumps == trumps:
            return True
        led_trumps = (led_trumps - trumps) & trumps  # The next subset.


@kernel
def _search(
    table: Transpositions, task: Ints, hand: int, trumps: int, size: int, tops: int, attacks: int
) -> int:
    key, others = canonical(hand, trumps | tops)
    key |= (attacks << CARDS) | (size << REAL_KEY_BITS)  # No size is 0, so no real key fits.
    known = look_up(table, key, others)
    if known != _UNKNOWN or task[NODES] >= task[GIVE_UP_AT]:
        return known
    opponent = trumps, size, tops
    if attacks:
        won = _attack_wins(table, task, hand, opponent)
    else:
        won = _defence_wins(table, task, hand, opponent)
    known = _WON if won else _NOT_PROVED
    if won or task[NODES] < task[GIVE_UP_AT]:
        store(table, key, others, known)
    return known


@cache
def search_address() -> int:
    """A kernel cannot call itself by name, so it recurses through this address."""
    return address_of(_search, (numba.int64[::1],) * 2 + (numba.int64,) * 5)
