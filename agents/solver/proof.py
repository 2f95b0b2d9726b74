"""Prove that one of two players, the *prover*, wins or at least draws.

The search moves by whole leads and whole defences. The other player may try everything, but the
prover only its few likeliest moves, so that a false claim fails quickly. A proof is exact at any
breadth; a failure is exact only if no move was left out. The stack is explicit, so that the search
can pause and go on.
"""

import numpy as np
from numpy.typing import NDArray

from agents.players.runs import left_after_run
from agents.players.tactics import MAX_LEADS, cheapest_defence, cheapest_pairs, list_leads
from agents.solver.ordering import Floats, lead_prospects, prospects
from agents.solver.table import Table, canonical, look_up, store
from fool_env.engine.bitboards import (
    CARDS,
    LONGEST_LEAD,
    RANKS,
    TRUMPS,
    beaters,
    held_ranks,
    paired_ranks,
    suit_of,
)
from fool_env.engine.intrinsics import count, highest
from fool_env.engine.jit import inline, kernel, shared

Ints = NDArray[np.int64]

PROVED, REFUTED, NOT_FOUND, PAUSED, OUT_OF_ROOM, _OPEN = range(6)

BREADTHS = (1, 2, 4, 8, 24, 100, 1 << 30)
LAST_LEVEL = len(BREADTHS) - 1
# At the first levels, the prover leads pairs only of its lowest ranks.
_NARROW_LEVELS, _PAIRS_AT_FIRST = 4, 3

# The words of a frame. Without PENDING cards the attacker is to lead; with them, the defender is
# to answer. FIXED is the part of the lead or defence that was played before the search began.
ATTACKER, DEFENDER, QUIET, PENDING, FIXED, PROVER_ATTACKS = range(6)
_START, _NEXT, _END, _DOUBT = range(6, 10)
FRAME_SIZE = 10
MAX_FRAMES = 2048  # Each bout discards cards, or else shortens the attacker's hand.

# The words of a task.
DEPTH, VERDICT, NODES, LEVEL, NEEDED, STALEMATE_AFTER = range(6)
TASK_SIZE = 6

_FAR = 63


@inline
def _key(frame: Ints, task: Ints) -> int:
    """A stalemate is out of reach if the attacker would run out of cards before it."""
    distance = task[STALEMATE_AFTER] - frame[QUIET]
    return frame[ATTACKER] | ((distance if distance < count(frame[ATTACKER]) else _FAR) << CARDS)


@inline
def _judge(low: int, high: int, prover_attacks: int, needed: int) -> int:
    """The verdict that follows from bounds on the attacker's value."""
    if not prover_attacks:
        low, high = -high, -low
    return PROVED if low >= needed else REFUTED if high < needed else _OPEN


@inline
def _effort(task: Ints) -> int:
    return 2 * task[LEVEL] + 2 - task[NEEDED]


@inline
def _recall(table: Table, frame: Ints, task: Ints) -> int:
    known = look_up(table, _key(frame, task), frame[DEFENDER])
    verdict = _judge((known & 3) - 1, 1 - ((known >> 2) & 3), frame[PROVER_ATTACKS], task[NEEDED])
    if verdict == _OPEN and ((known >> (4 + 4 * frame[PROVER_ATTACKS])) & 15) >= _effort(task):
        return NOT_FOUND
    return verdict


@inline
def _remember(table: Table, frame: Ints, task: Ints, verdict: int) -> None:
    """Store a lower and an upper bound, and for each prover the most effort that failed."""
    key, attacks = _key(frame, task), frame[PROVER_ATTACKS]
    known = look_up(table, key, frame[DEFENDER])
    if verdict == NOT_FOUND:
        shift, width, value = 4 + 4 * attacks, 15, _effort(task)
    elif verdict == PROVED:
        shift, width, value = 2 - 2 * attacks, 3, task[NEEDED] + 1
    else:
        shift, width, value = 2 * attacks, 3, 2 - task[NEEDED]
    value = max(value, (known >> shift) & width)
    store(table, key, frame[DEFENDER], (known & ~(width << shift)) | (value << shift))


@kernel
def _list_defences(hand: int, pending: int, out: Ints) -> int:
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
            options = suit_of(card) & ((in_suit & -in_suit) - 1)
            if card >= RANKS and not in_suit:
                options |= TRUMPS & ((trumps & -trumps) - 1)
            options &= hand & beaters(card)
            out[index] = so_far | (1 << card)
            while options:
                out[n] = so_far | (options & -options)
                options &= options - 1
                n += 1
    return n


@inline
def _next_move(frame: Ints, moves: Ints, scores: Floats) -> int:
    """The best move not yet tried. Late in a long list, order is no longer worth its cost."""
    first = best = frame[_NEXT]
    if first - frame[_START] < BREADTHS[-2]:
        for index in range(first + 1, frame[_END]):
            best = index if scores[index] > scores[best] else best
    move = moves[best]
    moves[best], scores[best], moves[first] = moves[first], scores[first], move
    frame[_NEXT] += 1
    return move


@inline
def _after_bout(table: Table, frame: Ints, defence: int, child: Ints, task: Ints) -> int:
    """Fill in the next bout's frame, and return its verdict if that needs no search."""
    attacker, defender, attacks = frame[ATTACKER], frame[DEFENDER] ^ defence, frame[PROVER_ATTACKS]
    quiet = 0 if defence & frame[DEFENDER] else frame[QUIET] + 1
    if not (attacker and defender) or quiet >= task[STALEMATE_AFTER]:
        value = (defender != 0) - (attacker != 0)
        return _judge(value, value, attacks, task[NEEDED])
    if (defence & ~frame[DEFENDER]) == 0:
        attacker, defender, attacks = defender, attacker, 1 - attacks
    stalemate_near = task[STALEMATE_AFTER] - quiet < count(attacker)
    if not stalemate_near and left_after_run(attacker, defender) == 0:
        return PROVED if attacks else REFUTED
    child[ATTACKER], child[DEFENDER] = canonical(attacker, defender)
    child[QUIET], child[PROVER_ATTACKS] = quiet, attacks
    child[PENDING] = child[FIXED] = 0
    return _recall(table, child, task)


@inline
def _after_lead(table: Table, frame: Ints, lead: int, below: Ints, task: Ints) -> int:
    """Fill in the defender's frame. Return the verdict if the cheapest defence settles it."""
    child = below[0]
    child[ATTACKER], child[DEFENDER] = frame[ATTACKER] ^ lead, frame[DEFENDER]
    child[QUIET], child[PROVER_ATTACKS] = frame[QUIET], frame[PROVER_ATTACKS]
    child[PENDING], child[FIXED] = lead, 0
    spent, unbeaten = cheapest_defence(lead, frame[DEFENDER])
    verdict = _after_bout(table, child, spent | unbeaten, below[1], task)
    return verdict if verdict == (REFUTED if frame[PROVER_ATTACKS] else PROVED) else _OPEN


@shared
def _expand(
    table: Table, frames: Ints, moves: Ints, scores: Floats, task: Ints, weights: Floats
) -> bool:
    """List the first frame's moves, each with a score for its mover. False if they do not fit."""
    frame = frames[0]
    attacker, defender, fixed = frame[ATTACKER], frame[DEFENDER], frame[FIXED]
    start = end = frame[_NEXT] = frame[_START]
    top = highest(held_ranks(attacker | defender | frame[PENDING]))
    frame[_DOUBT] = False
    if frame[PENDING]:
        listed = _list_defences(defender & ~fixed, frame[PENDING], moves[start:])
        for index in range(start, start + listed):
            move = moves[index] | fixed
            # Every move of the prover's opponent must be met, so those met at once need no score.
            if frame[PROVER_ATTACKS] and _after_bout(table, frame, move, frames[1], task) == PROVED:
                continue
            takes = (move & ~defender) != 0
            moves[end], scores[end] = (
                move,
                -prospects(attacker, defender ^ move, takes, top, weights),
            )
            end += 1
    else:
        pairable, limit = attacker, min(LONGEST_LEAD, count(defender))
        if frame[PROVER_ATTACKS] and task[LEVEL] < _NARROW_LEVELS and start > 0:
            pairable = cheapest_pairs(attacker, _PAIRS_AT_FIRST + task[LEVEL])
            frame[_DOUBT] = paired_ranks(pairable) != paired_ranks(attacker)
        fits = len(moves) - start >= MAX_LEADS
        listed = list_leads(attacker, pairable, limit, moves[start:]) if fits else -1
        for index in range(start, start + listed):
            lead = moves[index]
            if (lead & fixed) != fixed:
                continue
            if (
                not frame[PROVER_ATTACKS]
                and _after_lead(table, frame, lead, frames[1:], task) == PROVED
            ):
                continue
            moves[end], scores[end] = lead, lead_prospects(attacker, defender, lead, top, weights)
            end += 1
    frame[_END] = end
    task[NODES] += listed
    return listed >= 0


@kernel
def begin(
    table: Table, frames: Ints, moves: Ints, scores: Floats, task: Ints, weights: Floats
) -> None:
    """Start on the position in the first frame."""
    task[DEPTH] = frames[0, _START] = 0
    task[VERDICT] = _OPEN if _expand(table, frames, moves, scores, task, weights) else OUT_OF_ROOM


@kernel
def prove(
    table: Table, frames: Ints, moves: Ints, scores: Floats, task: Ints, weights: Floats, stop: int
) -> int:
    """Search until there is a verdict, or until the task's count of nodes reaches `stop`."""
    depth, verdict = task[DEPTH], task[VERDICT]
    while verdict != OUT_OF_ROOM:
        if task[NODES] >= stop:
            task[DEPTH], task[VERDICT] = depth, verdict
            return PAUSED
        frame, child = frames[depth], frames[depth + 1]
        prover_moves = frame[PROVER_ATTACKS] == (frame[PENDING] == 0)
        # `verdict` is about the move that was tried last.
        frame[_DOUBT] |= verdict == NOT_FOUND
        settled = verdict != _OPEN and (verdict == PROVED) == prover_moves
        if not settled and frame[_NEXT] == frame[_END]:
            settled = True
            verdict = PROVED if not prover_moves else NOT_FOUND if frame[_DOUBT] else REFUTED
        elif not settled and prover_moves and frame[_NEXT] - frame[_START] >= BREADTHS[task[LEVEL]]:
            settled, verdict = True, NOT_FOUND
        if settled:
            if depth == 0:
                return verdict
            if not frame[PENDING]:
                _remember(table, frame, task, verdict)
            depth -= 1
            continue

        move = _next_move(frame, moves, scores)
        if frame[PENDING]:
            verdict = _after_bout(table, frame, move, child, task)
        else:
            verdict = _after_lead(table, frame, move, frames[depth + 1 :], task)
        task[NODES] += 1
        if verdict == _OPEN:
            child[_START] = frame[_END]
            if not _expand(table, frames[depth + 1 :], moves, scores, task, weights):
                verdict = OUT_OF_ROOM
            depth += 1
    return verdict


@inline
def last_tried(frames: Ints, moves: Ints) -> int:
    """After a proof in which the prover moves first, the lead or defence that achieves it."""
    return moves[frames[0, _NEXT] - 1]
