"""The layout of the solver's arrays: a frame for each level of the search, and one task."""

PROVED, REFUTED, NOT_FOUND, PAUSED, OUT_OF_ROOM, OPEN = range(6)
"""The verdicts. NOT_FOUND is a failure in which some move of the prover was left out."""

# The words of a frame. Without PENDING cards the attacker is to lead; with them, the defender is
# to answer. FIXED is the part of the lead or defence that was played before the search began.
ATTACKER, DEFENDER, QUIET, PENDING, FIXED, PROVER_ATTACKS = range(6)
# Its moves lie from START to END of a stack. DOUBT tells that a failure here would not be exact.
START, NEXT, END, DOUBT = range(6, 10)
FRAME_SIZE = 10
MAX_FRAMES = 2048  # Each bout discards cards, or else shortens the attacker's hand.

# The words of a task. NEEDED is the value that the prover claims: 1 for a win, or 0 for a draw.
DEPTH, VERDICT, NODES, LEVEL, NEEDED, STALEMATE_AFTER = range(6)
# The address of the relaxed search, and the count of nodes at which it gives up: in this step of
# the proof, and at the latest.
RELAXED_SEARCH, GIVE_UP_AT, NODE_LIMIT = range(6, 9)
# From here on, the relaxed search lists the leads of one hand, and then their scores.
RELAXED_LEADS, MOST_RELAXED_LEADS = 9, 4096
TASK_SIZE = RELAXED_LEADS + 2 * MOST_RELAXED_LEADS
