"""Choose captures, whole leads and whole defences by the value of the position after them.

Each player is taken to choose what is best for itself. A large hand has thousands of leads, and a
lead as many defences, so only promising ones are valued. If the defender has hidden cards, a lead
is answered in several *worlds*: hands that differ in those cards.
"""

from typing import NamedTuple

import numpy as np

from agents.network.afterstates import (
    UNSEEN,
    Position,
    after_bout,
    after_capture,
    after_draw,
    blanks,
)
from agents.network.value_network import chance_of, odds_of, value_seats
from agents.tactics import cheapest_beater, cheapest_defence, list_defences, list_leads_with
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import (
    ALL_CARDS,
    LONGEST_LEAD,
    PLAIN,
    beaters,
    cards_of_ranks,
    odd_ranks,
    only_lowest,
    without_lowest,
)
from fool_env.engine.chance import random_member
from fool_env.engine.moves import holders, is_lead, lead_limit
from fool_env.engine.state import (
    ATTACKER,
    DEFENDER,
    FIRST_OUT,
    HANDS,
    IN_RING,
    LEGAL,
    MAX_PLAYERS,
    PHASE,
    PLAYER,
    PLAYERS,
    REFILL,
    STATE_SIZE,
    State,
    stock_size,
)
from fool_env.jit import inline, kernel, shared
from fool_env.jit.intrinsics import count, highest, lowest, scratch, scratch_rows

MOST_LEADS = 4096
"""Room for the leads that are valued in one position."""
GOOD_ENOUGH = 5.0
"""At these log-odds a move has as good as won, and no better one is sought."""
NO_VALUE = -1e9

_ROOM_FOR_DEFENCES = 1024
_WORLDS = 6
_MOST_TRIED = 3 * _WORLDS


class _Effort(NamedTuple):
    beam: int  # So many of the best leads get two more cards, and half as many another odd card.
    margin: float  # A lead that is so far behind after the cheapest defence meets no other.
    refined: int  # So many leads meet every defence.
    defences: int  # Of more than so many, only some are valued.


# Between open hands a single move may be the only one that wins.
_BETWEEN_OPEN_HANDS = _Effort(beam=6, margin=1.0, refined=12, defences=200)
# With `first_out` its games are twice as long as `ppo`'s, so a move must be cheap.
_IN_A_RACE = _Effort(beam=2, margin=0.0, refined=1, defences=6)
_ELSEWHERE = _Effort(beam=2, margin=0.15, refined=3, defences=16)

Reply = tuple[float, float, int]
"""The defender's log-odds, the attacker's, and the defence."""


@inline
def _will_draw(state: State) -> bool:
    return state[PHASE] == IN_RING or (state[REFILL] != 0 and stock_size(state) > 0)


@inline
def is_open_bout(state: State) -> bool:
    """Whether two players are left in the bouts, and nobody will draw. Then nothing is hidden."""
    if _will_draw(state):
        return False
    for seat in range(state[PLAYERS]):
        if state[HANDS + seat] and seat != state[ATTACKER] and seat != state[DEFENDER]:
            return False
    return True


@inline
def _effort(position: Position) -> _Effort:
    if is_open_bout(position):
        return _BETWEEN_OPEN_HANDS
    return _IN_A_RACE if position[FIRST_OUT] and position[PLAYERS] > 2 else _ELSEWHERE


@kernel
def capture_odds(position: Position, action: int, weights: Floats) -> float:
    after, odds = scratch(STATE_SIZE, np.int64), scratch(MAX_PLAYERS, np.float32)
    after_capture(position, action, after)
    value_seats(after, weights, odds)
    return float(odds[position[PLAYER]])


@kernel
def best_capture(position: Position, weights: Floats, odds: Floats) -> int:
    """The mover's best action with its drawn card. Write every seat's log-odds after it."""
    after, trial = scratch(STATE_SIZE, np.int64), scratch(MAX_PLAYERS, np.float32)
    mover, actions, best = position[PLAYER], position[LEGAL], -1
    while actions:
        after_capture(position, lowest(actions), after)
        value_seats(after, weights, trial)
        if best < 0 or trial[mover] > odds[mover]:
            best = lowest(actions)
            for seat in range(MAX_PLAYERS):
                odds[seat] = trial[seat]
        actions = without_lowest(actions)
    return best


@kernel
def mean_over_draws(position: Position, weights: Floats, chances: Floats) -> None:
    """Before a draw in the ring, write each seat's exact average over the best captures."""
    drawn, odds = scratch(STATE_SIZE, np.int64), scratch(MAX_PLAYERS, np.float32)
    cards, chances[:] = position[UNSEEN], 0
    while cards:
        after_draw(position, lowest(cards), drawn)
        best_capture(drawn, weights, odds)
        for seat in range(position[PLAYERS]):
            chances[seat] += chance_of(odds[seat]) / count(position[UNSEEN])
        cards = without_lowest(cards)


@shared
def reply(position: Position, lead: int, defence: int, weights: Floats) -> Reply:
    after, odds = scratch(STATE_SIZE, np.int64), scratch(MAX_PLAYERS, np.float32)
    after_bout(position, lead, defence, after)
    value_seats(after, weights, odds)
    return float(odds[position[DEFENDER]]), float(odds[position[ATTACKER]]), defence


@inline
def _better(first: Reply, second: Reply) -> Reply:
    return second if second[0] > first[0] else first


@inline
def _will_do(found: Reply, floor: float) -> bool:
    return found[0] >= GOOD_ENOUGH or found[1] <= floor


@kernel
def _descend(
    position: Position, lead: int, pending: int, fixed: int, first_try: int, weights: Floats
) -> Reply:
    """From the cheapest defence with the cards `first_try`, change one answer at a time."""
    hand = position[HANDS + position[DEFENDER]]
    answers, defence, cards = scratch(LONGEST_LEAD, np.int64), fixed, pending
    for place in range(count(pending)):
        answer = cheapest_beater(lowest(cards), first_try & ~defence)
        answers[place] = answer if answer else only_lowest(cards)
        defence, cards = defence | answers[place], without_lowest(cards)
    best, cards = reply(position, lead, defence, weights), pending
    for place in range(count(pending)):
        options = ((hand & beaters(lowest(cards))) | only_lowest(cards)) & ~best[2]
        while options and best[0] < GOOD_ENOUGH:
            other = reply(
                position, lead, (best[2] ^ answers[place]) | only_lowest(options), weights
            )
            if other[0] > best[0]:
                best, answers[place] = other, only_lowest(options)
            options = without_lowest(options)
        cards = without_lowest(cards)
    return best


@shared
def best_defence(
    position: Position, lead: int, pending: int, fixed: int, floor: float, weights: Floats
) -> Reply:
    """The best that is found, of the defences that add answers for `pending` to `fixed`.

    The search ends once the best so far holds the attacker to `floor`.
    """
    hand, defences = position[HANDS + position[DEFENDER]], scratch(_ROOM_FOR_DEFENCES, np.int64)
    most = _effort(position).defences
    listed = list_defences(hand & ~fixed, pending, defences[: 4 * most])
    # Where nearly all defences lose, their values are flat, and a descent misses the one that wins.
    if not 0 < listed <= most:
        best = _descend(position, lead, pending, fixed, hand, weights)
        if _will_do(best, floor):
            return best
        if not is_open_bout(position):
            return _better(best, reply(position, lead, fixed | pending, weights))
        return _better(best, _descend(position, lead, pending, fixed, 0, weights))
    spent, unbeaten = cheapest_defence(pending, hand & ~fixed)
    best = reply(position, lead, fixed | spent | unbeaten, weights)
    for index in range(listed - 1, -1, -1):  # The later ones beat more cards.
        if _will_do(best, floor):
            break
        if defences[index] != (spent | unbeaten):
            best = _better(best, reply(position, lead, defences[index] | fixed, weights))
    return best


@shared
def _quick_defence(position: Position, lead: int, floor: float, weights: Floats) -> Reply:
    """The best of three: beat cheaply, spare the trumps, take all."""
    hand = position[HANDS + position[DEFENDER]]
    spent, unbeaten = cheapest_defence(lead, hand)
    best = reply(position, lead, spent | unbeaten, weights)
    if best[1] > floor and spent & ~PLAIN:
        spent, unbeaten = cheapest_defence(lead, hand & PLAIN)
        best = _better(best, reply(position, lead, spent | unbeaten, weights))
    if best[1] > floor and spent and (position[UNSEEN] or not unbeaten):
        best = _better(best, reply(position, lead, lead, weights))
    return best


@kernel
def _list_worlds(position: Position, worlds: Ints) -> int:
    """Hands that the defender may have, if it has cards that the attacker has not seen."""
    hand, rng, pool = position[HANDS + position[DEFENDER]], scratch(1, np.uint64), 0
    needed, rng[0] = count(blanks(hand)), 0
    if not needed:
        return 0
    n = min(len(worlds), count(position[UNSEEN])) if needed == 1 else len(worlds)
    for index in range(n):
        cards = 0
        while count(cards) < needed:  # Every card has its turn before any is dealt again.
            pool = pool if pool & ~cards else position[UNSEEN]
            cards |= 1 << random_member(rng, pool & ~cards)
        pool &= ~cards
        worlds[index] = (hand & ALL_CARDS) | cards
    return n


@inline
def _place_of(move: int, moves: Ints) -> int:
    """Its index, or the end if it is not among them."""
    for place in range(len(moves)):
        if moves[place] == move:
            return place
    return len(moves)


@shared
def _mean_odds(position: Position, worlds: Ints, lead: int, weights: Floats) -> float:
    """The mean after the best of three defences. Worlds share most, so each is valued once."""
    tried, odds = scratch(_MOST_TRIED, np.int64), scratch_rows(_MOST_TRIED, 2, np.float32)
    total, n = 0.0, 0
    for hand in worlds:
        best = -1
        for cards in (hand, hand & PLAIN, 0):
            spent, unbeaten = cheapest_defence(lead, cards)
            at = _place_of(spent | unbeaten, tried[:n])
            if at == n:
                odds[n, 0], odds[n, 1], tried[n] = reply(position, lead, spent | unbeaten, weights)
                n += 1
            if best < 0 or odds[at, 0] > odds[best, 0]:
                best = at
        total += chance_of(odds[best, 1])
    return odds_of(total / len(worlds))


@inline
def bring_best(moves: Ints, values: Floats, start: int, end: int) -> None:
    """Swap the best of these entries to `start`."""
    best = start
    for index in range(start + 1, end):
        if values[index] > values[best]:
            best = index
    moves[start], moves[best] = moves[best], moves[start]
    values[start], values[best] = values[best], values[start]


@kernel
def _add_leads(
    position: Position,
    worlds: Ints,
    core: int,
    size: int,
    weights: Floats,
    leads: Ints,
    values: Floats,
    n: int,
) -> int:
    """After the first `n`, add the new leads of this size with these cards. Return the end."""
    best, known = NO_VALUE, n
    for index in range(known):
        best = max(best, values[index])
    hand, margin = position[HANDS + position[ATTACKER]], _effort(position).margin
    for lead in leads[known : list_leads_with(core, hand, size, leads, known)]:
        is_new = True
        for index in range(known):
            is_new &= leads[index] != lead
        if is_new:
            leads[n] = lead
            if len(worlds):
                values[n] = _mean_odds(position, worlds[:1], lead, weights)
            else:
                values[n] = _quick_defence(position, lead, best - margin, weights)[1]
            best, n = max(best, values[n]), n + 1
    return n


@inline
def _without_odd_card(lead: int) -> int:
    return lead ^ (1 << highest(lead & cards_of_ranks(odd_ranks(lead))))


@inline
def _can_leave(position: Position, hand: int) -> bool:
    """Whether the attacker can go out at once, and leave the others to find the fool."""
    is_last_lead = is_lead(hand, lead_limit(position)) and not _will_draw(position)
    return is_last_lead and holders(position) > 2 and not position[FIRST_OUT]


@shared
def value_leads(
    position: Position, fixed: int, weights: Floats, leads: Ints, values: Floats
) -> int:
    """Write the promising leads that contain `fixed`, and return how many there are.

    The first is the best, with its value. The values of most others are only quick estimates.
    """
    hand = position[HANDS + position[ATTACKER]]
    if _can_leave(position, hand):  # The network can hardly tell this from other safe leads.
        leads[0], values[0] = hand, reply(position, hand, hand, weights)[1]
        return 1
    room = scratch(_WORLDS, np.int64)
    worlds, shorter, n = room[: _list_worlds(position, room)], 0, 0
    beam = _effort(position).beam
    for size in range(count(fixed) | 1, lead_limit(position) + 1, 2):
        start = n
        if size <= count(fixed) + 2:
            n = _add_leads(position, worlds, fixed, size, weights, leads, values, n)
        else:
            for place in range(shorter, min(start, shorter + beam)):
                bring_best(leads, values, place, start)
                n = _add_leads(position, worlds, leads[place], size, weights, leads, values, n)
        shorter = start
        for place in range(start, min(n, start + beam // 2) if size > count(fixed) + 2 else 0):
            bring_best(leads, values, place, n)
            core = fixed | _without_odd_card(leads[place])
            n = _add_leads(position, worlds, core, size, weights, leads, values, n)
    _refine(position, worlds, weights, leads[:n], values)
    return n


@inline
def _refine(position: Position, worlds: Ints, weights: Floats, leads: Ints, values: Floats) -> None:
    """Look closer at the leads with the best estimates, and put the best lead first."""
    best, done = NO_VALUE, 0
    # An estimate from one of several worlds may be too low, so more leads get all the worlds.
    most = _effort(position).refined + len(worlds) // 2
    while done < min(most, len(leads)) and best < GOOD_ENOUGH:
        bring_best(leads, values, done, len(leads))
        lead = leads[done]
        if len(worlds):
            values[done] = _mean_odds(position, worlds, lead, weights)
        elif values[done] > best:
            floor = max(best, -GOOD_ENOUGH)
            values[done] = best_defence(position, lead, lead, 0, floor, weights)[1]
        else:
            break
        best, done = max(best, values[done]), done + 1
    bring_best(leads, values, 0, done)
