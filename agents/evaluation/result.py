"""What `evaluate` returns."""

from dataclasses import asdict, dataclass
from html import escape
from importlib.metadata import version
from typing import Any

from agents.arena import Estimate
from agents.evaluation.exploit import GANGING_UP, Exploitability
from agents.evaluation.mistakes import Mistake
from agents.evaluation.puzzles import PuzzleScore
from agents.report.intervals import conditions, percent
from agents.report.page import document, paragraph
from agents.report.plots import FOOL_RATE, dot_plot
from agents.report.rows import Row, estimate_in, json_text
from fool_env.display import Displayed, Grid, Section, as_html
from fool_env.drawing.pictures import to_narrow_svg, to_svg
from fool_env.errors import InputError, switch
from fool_env.files import StrPath, check_writable, write_atomically

_MISTAKES = "The worst mistakes, proven by the solver"
_NO_MISTAKES = "The solver proved no mistake in its games against ppo."


def _grid(summary: Row) -> Grid:
    labels = {
        f"against_{opponent}": f"fool rate against {opponent}" for opponent in summary["games"]
    }
    labels["exploitability"] = "... against its best response"
    if summary["puzzles"]:
        labels["puzzles_solved"] = "puzzles solved"
    players = summary["players"]
    rows = [
        [label, *(percent(estimate_in(row, name)) for row in players)]
        for name, label in labels.items()
    ]
    head = ["", *(row["player"] for row in players)]
    return Grid("Beside the shipped players; a lower fool rate is better", [head, *rows])


def _methods(summary: Row) -> list[str]:
    games = ", ".join(f"{number:,} against {name}" for name, number in summary["games"].items())
    own, *shipped = (row["exploitability_method"] for row in summary["players"])
    lines = [f"Games: {games}; seed {summary['seed']}.", f"Best response: {own}."]
    if not any(shipped):
        lines.append("That of the shipped players is not stored for these rules.")
    elif shipped[-1] != own:
        lines.append(f"For the shipped players: {shipped[-1]}.")
    if summary["rules"]["players"] > 2:
        lines.append(GANGING_UP)
    if not summary["puzzles"]:
        lines.append("The puzzles need the default rules, and a player that takes any position.")
    return lines


def overview(summary: Row, mistakes: list[Mistake]) -> list[Section]:
    lines = [_MISTAKES if mistakes else _NO_MISTAKES]
    for number, mistake in enumerate(mistakes, 1):
        lines += [f"  {number}. {mistake.position}", f"     {mistake}"]
    return [conditions(summary["rules"]), _grid(summary), _methods(summary), lines]


def _figure(mistake: Mistake) -> str:
    caption = f"<p>{escape(repr(mistake))}</p><p><code>{escape(mistake.position)}</code></p>"
    pictures = (  # The style sheet shows the one that suits the page's width.
        f'<div class="broad">{to_svg(mistake.game)}</div>'
        f'<div class="narrow">{to_narrow_svg(mistake.game)}</div>'
    )
    return f"<figure><figcaption>{caption}</figcaption>{pictures}</figure>"


def page(summary: Row, mistakes: list[Mistake]) -> str:
    sections = [
        paragraph(conditions(summary["rules"]), "setting"),
        as_html([_grid(summary)]),
        paragraph(_methods(summary), "setting"),
        f'<p class="title"><b>{_MISTAKES if mistakes else _NO_MISTAKES}</b></p>',
        *map(_figure, mistakes),
        paragraph([f"Measured with round-fool {summary['round_fool']}."], "setting"),
    ]
    return document(f"How good is {summary['players'][0]['player']}?", sections)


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
