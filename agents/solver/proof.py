"""Prove that one of two players, the *prover*, wins or at least draws.

The search moves by whole leads and whole defences. The other player may try everything, but the
prover only its few likeliest moves, so that a false claim fails quickly. A proof is exact at any
breadth; a failure is exact only if no move was left out. The stack is explicit, so that the search
can pause and go on.
"""

from agents.solver.ordering import bout_score, lead_score
from agents.solver.relaxed import GIVE_UP_AT, MOST_CARDS, NODES, RELAXED_WORDS, wins_relaxed
from agents.solver.transpositions import FAR, Transpositions, canonical, look_up, store
from agents.tactics import (
    MAX_LEADS,
    cheapest_defence,
    cheapest_pairs,
    left_after_run,
    list_defences,
    list_leads,
)
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import CARDS, LONGEST_LEAD, held_ranks, paired_ranks
from fool_env.jit import inline, kernel, shared
from fool_env.jit.intrinsics import count, highest

PROVED, REFUTED, NOT_FOUND, PAUSED, OUT_OF_ROOM, OPEN = range(6)
"""The verdicts. NOT_FOUND is a failure in which some move of the prover was left out."""

# Each level of the search has a frame of these words. Without PENDING cards the attacker is to
# lead; with them, the defender is to answer. FIXED is the part of the lead or defence that was
# played before the search began.
ATTACKER, DEFENDER, QUIET, PENDING, FIXED, PROVER_ATTACKS = range(6)
# Its moves lie from START to END of a stack. INEXACT tells that some move was left out below it.
START, NEXT, END, INEXACT = range(6, 10)
FRAME_SIZE = 10
MAX_FRAMES = 2048  # Each bout discards cards, or else shortens the attacker's hand.

# The words of the task, after those of the relaxed search. LEVEL picks one of the BREADTHS. NEEDED
# is the value that the prover claims: 1 for a win, or 0 for a draw.
TASK_SIZE = RELAXED_WORDS + 6
DEPTH, VERDICT, LEVEL, NEEDED, STALEMATE_AFTER, NODE_LIMIT = range(RELAXED_WORDS, TASK_SIZE)

BREADTHS = (1, 2, 4, 8, 24, 100, 1 << 30)
LAST_LEVEL = len(BREADTHS) - 1
# At the first levels, the prover leads pairs only of its lowest ranks.
_NARROW_LEVELS, _PAIRS_AT_FIRST = 4, 3
_RELAXED_NODES_A_STEP = 50_000  # The relaxed search cannot pause.

Field = tuple[int, int]
"""The shift and the mask of a field of a table entry. A field only grows, and 0 is unknown."""


@inline
def _secured(by_attacker: int) -> Field:
    """One more than the value that this side is sure to get."""
    return (0 if by_attacker else 2), 0b11


@inline
def _failed_effort(of_attacker: int) -> Field:
    """The most effort with which this side has found no proof."""
    return (8 if of_attacker else 4), 0b1111


@inline
def _read(known: int, field: Field) -> int:
    shift, mask = field
    return (known >> shift) & mask


@inline
def _raised(known: int, field: Field, value: int) -> int:
    shift, mask = field
    return (known & ~(mask << shift)) | (max(value, _read(known, field)) << shift)


@inline
def _key(frame: Ints, task: Ints) -> int:
    """A stalemate is out of reach if the attacker would run out of cards before it."""
    distance = task[STALEMATE_AFTER] - frame[QUIET]
    if distance >= count(frame[ATTACKER]):
        distance = FAR
    return frame[ATTACKER] | (distance << CARDS)


@inline
def _effort(task: Ints) -> int:
    """A wider search tries harder, and at one breadth so does a search for a mere draw."""
    return 2 * task[LEVEL] + 2 - task[NEEDED]


@inline
def _recall(table: Transpositions, frame: Ints, task: Ints) -> int:
    """The verdict on a position at the start of a bout, or OPEN."""
    known, attacks = look_up(table, _key(frame, task), frame[DEFENDER]), frame[PROVER_ATTACKS]
    at_least = _read(known, _secured(attacks)) - 1
    at_most = 1 - _read(known, _secured(1 - attacks))
    if at_least >= task[NEEDED]:
        return PROVED
    if at_most < task[NEEDED]:
        return REFUTED
    return NOT_FOUND if _read(known, _failed_effort(attacks)) >= _effort(task) else OPEN


@inline
def _remember(table: Transpositions, frame: Ints, task: Ints, verdict: int) -> None:
    key, attacks = _key(frame, task), frame[PROVER_ATTACKS]
    known = look_up(table, key, frame[DEFENDER])
    if verdict == NOT_FOUND:
        known = _raised(known, _failed_effort(attacks), _effort(task))
    elif verdict == PROVED:
        known = _raised(known, _secured(attacks), task[NEEDED] + 1)
    else:  # The prover gets less than it needs, so the other side gets 1 - NEEDED or more.
        known = _raised(known, _secured(1 - attacks), 2 - task[NEEDED])
    store(table, key, frame[DEFENDER], known)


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
    return _recall(table, child, task)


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
            scores[end] = -bout_score(attacker, defender ^ move, takes, top, weights)
            frame[END] += 1
        elif (verdict == PROVED) != frame[PROVER_ATTACKS]:
            moves[start], frame[NEXT] = move, start + 1
            return verdict
        frame[INEXACT] |= verdict == NOT_FOUND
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
        frame[INEXACT] = paired_ranks(pairable) != paired_ranks(attacker)
    listed = list_leads(attacker, pairable, min(LONGEST_LEAD, count(defender)), moves[start:])
    task[NODES] += listed
    for index in range(start, start + listed):
        lead, end = moves[index], frame[END]
        if (lead & fixed) != fixed:
            continue
        # Every move of the prover's opponent must be met, so those met at once need no score.
        if frame[PROVER_ATTACKS] or _after_lead(table, frame, lead, frames[1:], task) != PROVED:
            moves[end], scores[end] = lead, lead_score(attacker, defender, lead, top, weights)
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
    frame[INEXACT] = False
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
        frame[INEXACT] |= verdict == NOT_FOUND
        settled = verdict != OPEN and (verdict == PROVED) == prover_moves
        if not settled and frame[NEXT] == frame[END]:
            settled = True
            verdict = PROVED if not prover_moves else NOT_FOUND if frame[INEXACT] else REFUTED
        elif not settled and prover_moves and frame[NEXT] - frame[START] >= BREADTHS[task[LEVEL]]:
            settled, verdict = True, NOT_FOUND
        if settled:
            if depth == 0:
                return verdict
            if not frame[PENDING]:
                _remember(table, frame, task, verdict)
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
