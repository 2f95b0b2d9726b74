"""What `evaluate` returns."""

from dataclasses import asdict, dataclass
from html import escape
from importlib.metadata import version
from typing import Any

from agents.arena import Estimate
from agents.evaluation.exploit import Exploitability
from agents.evaluation.mistakes import Mistake
from agents.evaluation.puzzles import PuzzleScore
from agents.report.intervals import conditions, percent
from agents.report.page import document, paragraph
from agents.report.plots import FOOL_RATE, dot_plot
from agents.report.rows import Row, estimate_in, json_text, row_of
from agents.report.words import capitalised, listed
from fool_env.display import Displayed, Grid, Section, as_html, counted, for_notebook, html_title
from fool_env.errors import InputError, switch
from fool_env.files import StrPath, check_writable, write_atomically
from fool_env.rules import Rules

MEASURES = {
    "fool_rates": "its fool rates",
    "puzzles": "its puzzle score",
    "baselines": "the baselines",
    "mistakes": "its mistakes",
    "exploitability": "its exploitability",
}
"""In the order in which they are taken, each with its words in a report."""

_KIND, _VERSION = "round-fool evaluation", 1


def _title(summary: Row) -> str:
    mark = " (unfinished)" if summary["unfinished"] else ""
    return f"How good is {summary['players'][0]['player']}?{mark}"


def _warning(summary: Row) -> list[str]:
    missing = ", ".join(MEASURES[name] for name in summary["unfinished"])
    return [f"UNFINISHED: this stopped early. Missing or cut short: {missing}."] if missing else []


def _standing(summary: Row) -> str:
    name, beats, loses_to = summary["players"][0]["player"], summary["beats"], summary["loses_to"]
    sentences = [f"{name} beats {listed(beats) if beats else 'none of these players for certain'}."]
    if loses_to:
        sentences.append(f"It loses to {listed(loses_to)}.")
    if unclear := summary["too_close"]:
        sentences.append(f"These games cannot tell it from {listed(unclear)}.")
    return " ".join(sentences)


def _weakness(summary: Row) -> str:
    own, players = summary["players"][0], summary["rules"]["players"]
    knowing, perfect = "An opponent that knows it makes", "perfect play would be the fool in 50%."
    if players > 2:
        knowing = "Opponents that know it and play together make"
        perfect = f"even perfect play would be the fool in {1 / players:.1%} or more."
    if own["exploitability_method"] is None:
        return f"It has not met a best response. Against one, {perfect}"
    rate = percent(estimate_in(own, "exploitability"))
    bound = "" if own["exploitability_exact"] else ", or more with a longer search"
    return f"{knowing} it the fool in {rate} of games{bound}. {capitalised(perfect)}"


def _conclusion(summary: Row) -> list[str]:
    lines = [_standing(summary), _weakness(summary)]
    if summary["puzzles"]:
        whole = summary["puzzles"][-1]
        solved, count = percent(estimate_in(whole, "solved")), counted(whole["puzzles"], "puzzle")
        lines.append(f"It solves {solved} of {count}. Perfect play would solve all.")
    if any(row["forfeit_rate"] for row in summary["forfeits"]):
        lines.append("It does not always name a legal move, which counts as a loss.")
    return lines


def _terms(summary: Row) -> list[str]:
    lines = [
        "The fool is the loser of a game, and a fool rate is how often a player is that.",
        "A best response is an opponent that knows how the player moves, but sees no hidden card.",
    ]
    if summary["puzzles"]:
        lines.append("A puzzle is a position in which the solver has proved which moves are right.")
    return lines


def _forfeits(summary: Row) -> list[Grid]:
    rows = [
        [
            "of the puzzles"
            if row["measure"] == "puzzles"
            else f"of games against {row['measure']}",
            percent(estimate_in(row, "forfeit_rate")),
        ]
        for row in summary["forfeits"]
    ]
    return [Grid("Lost by naming no legal move", [["", "share"], *rows])] if rows else []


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
    return Grid("Beside the baselines; a lower fool rate is better", [head, *rows])


def _methods(summary: Row) -> list[str]:
    games = ", ".join(f"{number:,} against {name}" for name, number in summary["games"].items())
    prompt = f"; prompt version {summary['prompt_version']}" if summary["prompt_version"] else ""
    setting = f"Games: {games}; seed {summary['seed']}{prompt}."
    return [*conditions(summary["rules"]), setting, *summary["notes"]]


def _mistakes_heading(summary: Row) -> str:
    if "mistakes" in summary["unfinished"]:
        return "The search for mistakes did not finish."
    if summary["mistakes"]:
        return "The worst mistakes, proven by the solver"
    if any(row["forfeit_rate"] for row in summary["forfeits"]):
        return "Apart from its forfeits, the solver proved no mistake in its games against ppo."
    return "The solver proved no mistake in its games against ppo."


def _figure(mistake: Mistake) -> str:
    position = f'<p class="setting">Position: <code>{escape(mistake.position)}</code></p>'
    wide, narrow = mistake._pictures().values()
    # The style sheet shows the one that suits the page's width.
    pictures = f'<div class="broad">{wide}</div><div class="narrow">{narrow}</div>'
    return f"<figure><figcaption>{mistake._caption()}</figcaption>{pictures}{position}</figure>"


def _page(summary: Row, mistakes: list[Mistake]) -> str:
    sections = [
        paragraph([*_warning(summary), *_conclusion(summary)], "findings"),
        paragraph(_terms(summary), "setting"),
        as_html([_grid(summary), *_forfeits(summary)]),
        paragraph(_methods(summary), "setting"),
        html_title(_mistakes_heading(summary)),
        *map(_figure, mistakes),
        paragraph([f"Measured with round-fool {summary['round_fool']}."], "setting"),
    ]
    return document(_title(summary), sections)


def _row(mistake: Mistake) -> Row:
    names = ("position", "before", "action", "best", "value", "loss", "line")
    return {name: getattr(mistake, name) for name in names} | {"record": str(mistake.record)}


@dataclass(frozen=True, repr=False)
class Evaluation(Displayed):
    """What `evaluate` returns. It prints a conclusion, a table and the worst mistakes.

    Attributes:
        fool_rates: By opponent.
        exploitability: As `agents.exploit` gives it, or None if it was interrupted first or the
            player is too slow for the default budget.
        puzzles: As `agents.puzzle_score` gives it, or None under rules that the puzzles do not fit.
        mistakes: Up to five, worst first: from games against `ppo`, and then from the puzzles.
        forfeit_rates: By opponent, and for "puzzles": the share that it lost by naming no legal
            move. Empty for a player that cannot forfeit.
        prompt_version: For a player from `from_text`. Scores compare only within one version.
        unfinished: Empty unless it stopped early. Then it names what is missing or cut short:
            "fool_rates", "puzzles", "baselines", "mistakes" or "exploitability".
    """

    fool_rates: dict[str, Estimate]
    exploitability: Exploitability | None
    puzzles: PuzzleScore | None
    mistakes: list[Mistake]
    forfeit_rates: dict[str, Estimate]
    prompt_version: int | None
    unfinished: tuple[str, ...]
    _rules: Rules
    _seed: int
    _games: dict[str, int]
    _rows: list[Row]
    _notes: list[str]

    def table(self) -> list[Row]:
        """Rows for pandas: the player's, and then the baselines'. Unknown is NaN."""
        return [dict(row) for row in self._rows]

    def _summary(self) -> Row:
        even, rates = 1 / self._rules.players, self.fool_rates.items()
        return {
            "format": _KIND,
            "version": _VERSION,
            "round_fool": version("round-fool"),
            "unfinished": list(self.unfinished),
            "rules": asdict(self._rules),
            "seed": self._seed,
            "games": self._games,
            "prompt_version": self.prompt_version,
            "beats": [name for name, rate in rates if rate.high < even],
            "loses_to": [name for name, rate in rates if rate.low > even],
            "too_close": [name for name, rate in rates if rate.low <= even <= rate.high],
            "players": self._rows,
            "forfeits": [
                row_of(measure=name, forfeit_rate=rate) for name, rate in self.forfeit_rates.items()
            ],
            "puzzles": self.puzzles.breakdown() if self.puzzles else None,
            "mistakes": [_row(mistake) for mistake in self.mistakes],
            "notes": self._notes,
        }

    def to_json(self) -> str:
        """The settings, whom it beats, the table, the puzzles by kind and size, the mistakes."""
        return json_text(self._summary())

    def save_report(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write one HTML page that needs nothing else, with a picture of each mistake.

        Args:
            path: The file to write.
            overwrite: Replace it if it exists.
        """
        check_writable(path, overwrite=switch("overwrite", overwrite))
        write_atomically(path, _page(self._summary(), self.mistakes))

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
        """Draw its fool rate against each opponent, beside those of the baselines.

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
        title = _title(self._summary())
        return dot_plot(ax, series, title, FOOL_RATE, even=1 / self._rules.players)

    def _figures(self) -> list[Section]:
        summary = self._summary()
        answer = [_warning(summary), _conclusion(summary), _terms(summary)]
        tables = [_grid(summary), *_forfeits(summary)]
        return [*answer, *tables, _methods(summary), [_mistakes_heading(summary)]]

    def _sections(self) -> list[Section]:
        sections = self._figures()
        for number, mistake in enumerate(self.mistakes, 1):
            first, *story = repr(mistake).splitlines()
            story.append(f"Position: {mistake.position}")
            sections.append([f"{number}. {first}", *(f"   {line}" for line in story)])
        return sections

    def _repr_html_(self) -> str:
        pictures = (mistake._repr_html_() for mistake in self.mistakes)
        return for_notebook(as_html(self._figures())) + "".join(pictures)
