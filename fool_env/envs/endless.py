"""Games that the rules would let go on for ever, once the learner has no say in them."""

import warnings

from fool_env.rules import Rules

_LONGEST_WAIT_FOR_A_STALEMATE = 1_000_000
_QUIET_BOUTS_OF_AN_ENDLESS_GAME = 10_000


def quiet_bout_limit(rules: Rules) -> int:
    """A game that is not over after so many bouts in a row without a discard is truncated."""
    if rules.stalemate_after <= _LONGEST_WAIT_FOR_A_STALEMATE:
        return rules.stalemate_after
    return _QUIET_BOUTS_OF_AN_ENDLESS_GAME


def warn_of_endless_game(stacklevel: int = 3) -> None:
    warnings.warn(
        f"a game was truncated after {_QUIET_BOUTS_OF_AN_ENDLESS_GAME:,} bouts without a discard; "
        "lower stalemate_after to end such games as stalemates",
        stacklevel=stacklevel,
    )
