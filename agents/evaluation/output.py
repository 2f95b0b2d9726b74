"""An evaluation's summary as text and as HTML."""

from html import escape

from agents.arena.output.report import document, paragraph
from agents.arena.output.rows import Row, estimate_in
from agents.arena.output.text import conditions, percent
from agents.response.api import GANGING_UP
from agents.solver.mistakes import Mistake
from fool_env.display import Grid, Section, as_html
from fool_env.drawing.pictures import to_narrow_svg, to_svg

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
