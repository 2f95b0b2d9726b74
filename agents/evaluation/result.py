"""What `evaluate` returns."""

from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from agents.arena import Estimate
from agents.arena.output.plots import FOOL_RATE, dot_plot
from agents.arena.output.rows import Row, estimate_in, json_text
from agents.evaluation.output import overview, page
from agents.puzzles.scoring import PuzzleScore
from agents.response.api import Exploitability
from agents.solver.mistakes import Mistake
from fool_env.display import Displayed, Section
from fool_env.errors import InputError, switch
from fool_env.files import StrPath, check_writable, write_atomically

_KIND, _VERSION = "round-fool evaluation", 1


def _row(mistake: Mistake) -> Row:
    names = ("position", "before", "action", "best", "value", "loss")
    return {name: getattr(mistake, name) for name in names} | {"record": str(mistake.record)}


@dataclass(frozen=True, repr=False)
class Evaluation(Displayed):
    """What `evaluate` returns. Printing it gives a table, with the shipped players beside it.

    Attributes:
        fool_rates: By opponent.
        exploitability: As `agents.exploit` gives it.
        puzzles: As `agents.puzzle_score` gives it, or None under rules that the puzzles do not fit.
        mistakes: Up to five, worst first: from games against `ppo`, and then from the puzzles.
    """

    fool_rates: dict[str, Estimate]
    exploitability: Exploitability
    puzzles: PuzzleScore | None
    mistakes: list[Mistake]
    _games: dict[str, int]
    _rows: list[Row]

    def table(self) -> list[Row]:
        """Rows for pandas: the player's, and then the shipped players'. Unknown is NaN."""
        return [dict(row) for row in self._rows]

    def _summary(self) -> Row:
        return {
            "format": _KIND,
            "version": _VERSION,
            "round_fool": version("round-fool"),
            "rules": asdict(self.exploitability.rules),
            "seed": self.exploitability.seed,
            "games": self._games,
            "players": self._rows,
            "puzzles": self.puzzles.breakdown() if self.puzzles else None,
            "mistakes": [_row(mistake) for mistake in self.mistakes],
        }

    def to_json(self) -> str:
        """The settings, the table, the puzzles by kind and size, and the mistakes."""
        return json_text(self._summary())

    def save_report(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write one HTML page that needs nothing else, with a picture of each mistake.

        Args:
            path: The file to write.
            overwrite: Replace it if it exists.
        """
        check_writable(path, overwrite=switch("overwrite", overwrite))
        write_atomically(path, page(self._summary(), self.mistakes))

    def save_mistakes(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write the mistakes' records into one file, for `fool replay` and `fool analyse`.

        Args:
            path: The file to write.
            overwrite: Replace it if it exists.
        """
        if not self.mistakes:
            raise InputError("there is no mistake to save")
        check_writable(path, overwrite=switch("overwrite", overwrite))
        write_atomically(path, "\n".join(str(mistake.record) for mistake in self.mistakes))

    def plot(self, ax: Any = None) -> Any:
        """Draw its fool rate against each opponent, beside those of the shipped players.

        Args:
            ax: The Matplotlib axes to draw on; by default, new ones.

        Returns:
            The axes.
        """
        columns = {f"against {opponent}": f"against_{opponent}" for opponent in self._games}
        columns["against its best response"] = "exploitability"
        series = {
            row["player"]: {label: estimate_in(row, name) for label, name in columns.items()}
            for row in self._rows
        }
        title = f"How good is {self.exploitability.player}?"
        return dot_plot(ax, series, title, FOOL_RATE, even=1 / self.exploitability.rules.players)

    def _sections(self) -> list[Section]:
        return overview(self._summary(), self.mistakes)
