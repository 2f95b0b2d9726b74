"""Whole defences, as sets of cards."""

import numpy as np
from numpy.typing import NDArray

from fool_env.engine.bitboards import RANKS, TRUMPS, beaters, suit_of
from fool_env.engine.intrinsics import count, highest
from fool_env.engine.jit import kernel

Ints = NDArray[np.int64]


@kernel
def list_defences(hand: int, pending: int, out: Ints) -> int:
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
            options = suit_of(card) & (in_suit & -in_suit) - 1
            if card >= RANKS and not in_suit:
                options |= TRUMPS & (trumps & -trumps) - 1
            options &= hand & beaters(card)
            out[index] = so_far | 1 << card
            while options:
                out[n] = so_far | options & -options
                options &= options - 1
                n += 1
    return n
