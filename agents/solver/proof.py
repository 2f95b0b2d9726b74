"""Prove that one of two players, the *prover*, wins or at least draws.

The search moves by whole leads and whole defences. The other player may try everything, but the
prover only its few likeliest moves, so that a false claim fails quickly. A proof is exact at any
breadth; a failure is exact only if no move was left out. The stack is explicit, so that the search
can pause and go on.
"""

from agents.solver.frames import (
    ATTACKER,
    DEFENDER,
    DEPTH,
    DOUBT,
    END,
    FIXED,
    GIVE_UP_AT,
    LEVEL,
    NEEDED,
    NEXT,
    NODE_LIMIT,
    NODES,
    NOT_FOUND,
    OPEN,
    OUT_OF_ROOM,
    PAUSED,
    PENDING,
    PROVED,
    PROVER_ATTACKS,
    QUIET,
    REFUTED,
    STALEMATE_AFTER,
    START,
    VERDICT,
)
from agents.solver.knowledge import recall, remember
from agents.solver.ordering import lead_prospects, prospects
from agents.solver.relaxed import MOST_CARDS, wins_relaxed
from agents.solver.table import Transpositions, canonical
from agents.tactics import (
    MAX_LEADS,
    cheapest_defence,
    cheapest_pairs,
    left_after_run,
    list_defences,
    list_leads,
)
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import LONGEST_LEAD, held_ranks, paired_ranks
from fool_env.jit import inline, kernel, shared
from fool_env.jit.intrinsics import count, highest

BREADTHS = (1, 2, 4, 8, 24, 100, 1 << 30)
LAST_LEVEL = len(BREADTHS) - 1
# At the first levels, the prover leads pairs only of its lowest ranks.
_NARROW_LEVELS, _PAIRS_AT_FIRST = 4, 3
_RELAXED_NODES_A_STEP = 50_000  # The relaxed search cannot pause.


@inline
def _next_move(frame: Ints, moves: Ints, scores: Floats) -> int:
    """The best move not yet tried. Late in a long list, order is no longer worth its cost."""
    first = best = frame[NEXT]
    if first - frame[START] < BREADTHS[-2]:
        for index in range(first + 1, frame[END]):
            best = index if scores[index] > scores[best] else best
    move = moves[best]
    moves[best], scores[best], moves[first] = moves[first], scores[first], move
    frame[NEXT] += 1
    return move


@inline
def _after_bout(table: Transpositions, frame: Ints, defence: int, child: Ints, task: Ints) -> int:
    """Fill in the next bout's frame, and return its verdict if that needs no search."""
    attacker, defender, attacks = frame[ATTACKER], frame[DEFENDER] ^ defence, frame[PROVER_ATTACKS]
    quiet = 0 if defence & frame[DEFENDER] else frame[QUIET] + 1
    if not (attacker and defender) or quiet >= task[STALEMATE_AFTER]:
        attackers_value = (defender != 0) - (attacker != 0)
        value = attackers_value if attacks else -attackers_value
        return PROVED if value >= task[NEEDED] else REFUTED
    if (defence & ~frame[DEFENDER]) == 0:
        attacker, defender, attacks = defender, attacker, 1 - attacks
    stalemate_near = task[STALEMATE_AFTER] - quiet < count(attacker)
    if not stalemate_near and left_after_run(attacker, defender) == 0:
        return PROVED if attacks else REFUTED
    if task[STALEMATE_AFTER] - quiet > MOST_CARDS:
        prover, opponent = (attacker, defender) if attacks else (defender, attacker)
        if wins_relaxed(table, task, prover, opponent, attacks):
            return PROVED
    child[ATTACKER], child[DEFENDER] = canonical(attacker, defender)
    child[QUIET], child[PROVER_ATTACKS] = quiet, attacks
    child[PENDING] = child[FIXED] = 0
    return recall(table, child, task)


@inline
def _after_lead(table: Transpositions, frame: Ints, lead: int, below: Ints, task: Ints) -> int:
    """Fill in the defender's frame. Return the verdict if the cheapest defence settles it."""
    child = below[0]
    child[ATTACKER], child[DEFENDER] = frame[ATTACKER] ^ lead, frame[DEFENDER]
    child[QUIET], child[PROVER_ATTACKS] = frame[QUIET], frame[PROVER_ATTACKS]
    child[PENDING], child[FIXED] = lead, 0
    spent, unbeaten = cheapest_defence(lead, frame[DEFENDER])
    verdict = _after_bout(table, child, spent | unbeaten, below[1], task)
    return verdict if verdict == (REFUTED if frame[PROVER_ATTACKS] else PROVED) else OPEN


@inline
def _top_rank(frame: Ints) -> int:
    return highest(held_ranks(frame[ATTACKER] | frame[DEFENDER] | frame[PENDING]))


@inline
def _list_defences(
    table: Transpositions, frames: Ints, moves: Ints, scores: Floats, task: Ints, weights: Floats
) -> int:
    """A defence whose verdict needs no search is left out, or else it settles the frame."""
    frame = frames[0]
    attacker, defender, fixed = frame[ATTACKER], frame[DEFENDER], frame[FIXED]
    start, top = frame[START], _top_rank(frame)
    listed = list_defences(defender & ~fixed, frame[PENDING], moves[start:])
    for index in range(start, start + listed):
        move, end = moves[index] | fixed, frame[END]
        verdict = _after_bout(table, frame, move, frames[1], task)
        task[NODES] += 1
        if verdict == OPEN:
            takes = (move & ~defender) != 0
            moves[end] = move
            scores[end] = -prospects(attacker, defender ^ move, takes, top, weights)
            frame[END] += 1
        elif (verdict == PROVED) != frame[PROVER_ATTACKS]:
            moves[start], frame[NEXT] = move, start + 1
            return verdict
        frame[DOUBT] |= verdict == NOT_FOUND
    return OPEN if listed >= 0 else OUT_OF_ROOM


@inline
def _list_leads(
    table: Transpositions, frames: Ints, moves: Ints, scores: Floats, task: Ints, weights: Floats
) -> int:
    frame = frames[0]
    attacker, defender, fixed = frame[ATTACKER], frame[DEFENDER], frame[FIXED]
    start, top, pairable = frame[START], _top_rank(frame), attacker
    if len(moves) - start < MAX_LEADS:
        return OUT_OF_ROOM
    if frame[PROVER_ATTACKS] and task[LEVEL] < _NARROW_LEVELS and start > 0:
        pairable = cheapest_pairs(attacker, _PAIRS_AT_FIRST + task[LEVEL])
        frame[DOUBT] = paired_ranks(pairable) != paired_ranks(attacker)
    listed = list_leads(attacker, pairable, min(LONGEST_LEAD, count(defender)), moves[start:])
    task[NODES] += listed
    for index in range(start, start + listed):
        lead, end = moves[index], frame[END]
        if (lead & fixed) != fixed:
            continue
        # Every move of the prover's opponent must be met, so those met at once need no score.
        if frame[PROVER_ATTACKS] or _after_lead(table, frame, lead, frames[1:], task) != PROVED:
            moves[end], scores[end] = lead, lead_prospects(attacker, defender, lead, top, weights)
            frame[END] += 1
    return OPEN


@inline
def _begin_step(task: Ints) -> None:
    task[GIVE_UP_AT] = min(task[NODES] + _RELAXED_NODES_A_STEP, task[NODE_LIMIT])


@shared
def _expand(
    table: Transpositions, frames: Ints, moves: Ints, scores: Floats, task: Ints, weights: Floats
) -> int:
    """List the first frame's moves, each with a score for its mover.

    Return OPEN, OUT_OF_ROOM, or the verdict of a move that settles the frame and counts as tried.
    """
    frame = frames[0]
    frame[NEXT] = frame[END] = frame[START]
    frame[DOUBT] = False
    _begin_step(task)
    if frame[PENDING]:
        return _list_defences(table, frames, moves, scores, task, weights)
    return _list_leads(table, frames, moves, scores, task, weights)


@kernel
def begin(
    table: Transpositions, frames: Ints, moves: Ints, scores: Floats, task: Ints, weights: Floats
) -> None:
    """Start on the position in the first frame."""
    task[DEPTH] = frames[0, START] = 0
    task[VERDICT] = _expand(table, frames, moves, scores, task, weights)


@kernel
def prove(
    table: Transpositions,
    frames: Ints,
    moves: Ints,
    scores: Floats,
    task: Ints,
    weights: Floats,
    stop: int,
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
        frame[DOUBT] |= verdict == NOT_FOUND
        settled = verdict != OPEN and (verdict == PROVED) == prover_moves
        if not settled and frame[NEXT] == frame[END]:
            settled = True
            verdict = PROVED if not prover_moves else NOT_FOUND if frame[DOUBT] else REFUTED
        elif not settled and prover_moves and frame[NEXT] - frame[START] >= BREADTHS[task[LEVEL]]:
            settled, verdict = True, NOT_FOUND
        if settled:
            if depth == 0:
                return verdict
            if not frame[PENDING]:
                remember(table, frame, task, verdict)
            depth -= 1
            continue

        move = _next_move(frame, moves, scores)
        _begin_step(task)
        if frame[PENDING]:
            verdict = _after_bout(table, frame, move, child, task)
        else:
            verdict = _after_lead(table, frame, move, frames[depth + 1 :], task)
        task[NODES] += 1
        if verdict == OPEN:
            child[START] = frame[END]
            verdict = _expand(table, frames[depth + 1 :], moves, scores, task, weights)
            depth += 1
    return verdict


@inline
def last_tried(frames: Ints, moves: Ints) -> int:
    """After a proof in which the prover moves first, the lead or defence that achieves it."""
    return moves[frames[0, NEXT] - 1]
