"""The result of a match."""

from dataclasses import InitVar, dataclass
from typing import Any, NamedTuple

from agents.report import text
from agents.report.intervals import Estimate
from agents.report.plots import FOOL_RATE, dot_plot
from fool_env.display import Displayed, Grid, Section
from fool_env.rules import Rules


class Pairing(NamedTuple):
    player: str
    opponent: str
    rules: Rules
    seed: int


_UNNAMED = Pairing("the player", "its opponent", Rules(), 0)


@dataclass(frozen=True, repr=False)
class Figures(Displayed):
    """What `match` returns: one player's figures, each with its 95% interval.

    Rates are for one seat in one game. Printing it gives a table.

    Attributes:
        games: How many were played.
        fool_rate: How often the player is the fool. A game without one counts as 1/players.
        mean_return: Its mean reward, from -1 to 1.
        draw_rate: The share of games that end in a draw.
        stalemate_rate: The share that end by the rule `stalemate_after`.
        seconds_per_move: Wall-clock time, over all its moves.
        variance_saved: The share of the fool rate's variance that duplicate deals removed.
        blunder_rate: Of its solved decisions that matter, the share that give value away. None
            unless `blunders` were asked for.
        unsolved_share: Of its decisions, the share that the solver did not settle. None likewise.
    """

    games: int
    fool_rate: Estimate
    mean_return: Estimate
    draw_rate: Estimate
    stalemate_rate: Estimate
    seconds_per_move: Estimate
    variance_saved: Estimate
    blunder_rate: Estimate | None
    unsolved_share: Estimate | None
    # It is no field, so that `asdict` and `==` see the figures alone.
    _pairing: InitVar[Pairing] = _UNNAMED

    def __post_init__(self, pairing: Pairing) -> None:
        object.__setattr__(self, "_pairing", pairing)

    def plot(self, ax: Any = None) -> Any:
        """Draw the fool rate and its interval, beside that of equal players.

        Args:
            ax: The Matplotlib axes to draw on; by default, new ones.

        Returns:
            The axes.
        """
        player, opponent, rules, _ = self._pairing  # type: ignore[attr-defined]
        title = f"Against {opponent}, in {self.games:,} games"
        rates = {"fool rate": {player: self.fool_rate}}
        return dot_plot(ax, rates, title, FOOL_RATE, even=1 / rules.players)

    def _sections(self) -> list[Section]:
        player, opponent, rules, seed = self._pairing  # type: ignore[attr-defined]
        rows = [
            ["", player],
            ["fool rate", text.percent(self.fool_rate)],
            ["mean return", text.figure(self.mean_return, "+z.3f")],
            ["draws", text.percent(self.draw_rate)],
            ["stalemates", text.percent(self.stalemate_rate)],
            ["time per move", text.duration(self.seconds_per_move)],
            ["variance saved", text.figure(self.variance_saved, "z.0f", 100, "%")],
        ]
        if self.blunder_rate and self.unsolved_share:
            rows.append(["blunder rate", text.percent(self.blunder_rate)])
            rows.append(["unsolved", text.percent(self.unsolved_share)])
        title = f"Against {opponent}, in {self.games:,} games on duplicate deals; seed {seed}"
        return [Grid(title, rows), text.conditions(vars(rules))]
