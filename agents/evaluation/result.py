"""What `evaluate` returns."""

from dataclasses import asdict, dataclass
from importlib.metadata import version

from agents.arena import Estimate
from agents.arena.output.rows import Row, json_text
from agents.evaluation.output import page, plain_text
from agents.puzzles.scoring import PuzzleScore
from agents.response.api import Exploitability
from agents.solver.mistakes import Mistake
from fool_env.errors import InputError, switch
from fool_env.files import StrPath, check_writable, write_atomically

_KIND, _VERSION = "round-fool evaluation", 1


def _row(mistake: Mistake) -> Row:
    names = ("position", "before", "action", "best", "value", "loss")
    return {name: getattr(mistake, name) for name in names} | {"record": str(mistake.record)}


@dataclass(frozen=True, repr=False)
class Evaluation:
    """One player's figures. Printing it gives a table, with the shipped players beside it.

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
            "puzzles": self.puzzles and self.puzzles.breakdown(),
            "mistakes": [_row(mistake) for mistake in self.mistakes],
        }

    def to_json(self) -> str:
        """The settings, the table, the puzzles by kind and size, and the mistakes."""
        return json_text(self._summary())

    def save_report(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write one HTML page that needs nothing else, with a picture of each mistake."""
        check_writable(path, overwrite=switch("overwrite", overwrite))
        write_atomically(path, page(self._summary(), self.mistakes))

    def save_mistakes(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write the mistakes' records into one file, for `fool replay` and `fool analyse`."""
        if not self.mistakes:
            raise InputError("there is no mistake to save")
        check_writable(path, overwrite=switch("overwrite", overwrite))
        write_atomically(path, "\n".join(str(mistake.record) for mistake in self.mistakes))

    def __repr__(self) -> str:
        return plain_text(self._summary(), self.mistakes)
