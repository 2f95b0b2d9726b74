"""What the transposition table keeps of a position, packed into twelve bits.

Every field only grows, and zero means that nothing is known.
"""

from agents.solver.frames import (
    ATTACKER,
    DEFENDER,
    LEVEL,
    NEEDED,
    NOT_FOUND,
    OPEN,
    PROVED,
    PROVER_ATTACKS,
    QUIET,
    REFUTED,
    STALEMATE_AFTER,
)
from agents.solver.table import Transpositions, look_up, store
from fool_env.arrays import Ints
from fool_env.engine.bitboards import CARDS
from fool_env.jit import inline
from fool_env.jit.intrinsics import count

Field = tuple[int, int]
"""A shift and a mask."""

_FAR = 63
REAL_KEY_BITS = CARDS + _FAR.bit_length()
"""Relaxed positions share the table. Their keys have a bit above these."""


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
        distance = _FAR
    return frame[ATTACKER] | (distance << CARDS)


@inline
def _effort(task: Ints) -> int:
    """A wider search tries harder, and at one breadth so does a search for a mere draw."""
    return 2 * task[LEVEL] + 2 - task[NEEDED]


@inline
def recall(table: Transpositions, frame: Ints, task: Ints) -> int:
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
def remember(table: Transpositions, frame: Ints, task: Ints, verdict: int) -> None:
    key, attacks = _key(frame, task), frame[PROVER_ATTACKS]
    known = look_up(table, key, frame[DEFENDER])
    if verdict == NOT_FOUND:
        known = _raised(known, _failed_effort(attacks), _effort(task))
    elif verdict == PROVED:
        known = _raised(known, _secured(attacks), task[NEEDED] + 1)
    else:  # The prover gets less than it needs, so the other side gets 1 - NEEDED or more.
        known = _raised(known, _secured(1 - attacks), 2 - task[NEEDED])
    store(table, key, frame[DEFENDER], known)
