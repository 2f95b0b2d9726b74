"""Expected returns as winning chances, which people find easier to read."""

from fool_env import Rules


def _span(rules: Rules) -> float:
    """From the loser's return to the winner's."""
    return rules.players / (rules.players - 1)


def winning_chance(value: float, rules: Rules) -> float:
    """From 0 to 1, for the usual game: one with a single fool, or a single first player out.

    With two players a draw counts as half a win.
    """
    losers_return = -1 if rules.goal == "last_fool" else -1 / (rules.players - 1)
    return min(1.0, max(0.0, (value - losers_return) / _span(rules)))


def points_lost(loss: float, rules: Rules) -> str:
    """A loss of expected return, in percentage points."""
    return f"{min(100, round(100 * loss / _span(rules)))} points of winning chance"
