"""An evaluation's summary as text and as HTML."""

import math
from html import escape

from agents.arena.output.report import document, html_table, paragraphs
from agents.arena.output.rows import Row
from agents.arena.output.text import Grid, aligned, percent
from agents.response.api import GANGING_UP
from agents.solver.mistakes import Mistake
from fool_env import to_svg

_MISTAKES = "The worst mistakes, proven by the solver"
_NO_MISTAKES = "The solver proved no mistake in its games against ppo."


def _cell(row: Row, name: str) -> str:
    if math.isnan(row[name]):
        return "-"
    if row[f"{name}_low"] == row[f"{name}_high"]:
        return f"{row[name]:.2%}"
    return percent(row, name)


def _setting(summary: Row) -> list[str]:
    rules = ", ".join(f"{key}={value}" for key, value in summary["rules"].items())
    even = 1 / summary["rules"]["players"]
    return [
        f"Rules: {rules}; seed {summary['seed']}.",
        f"Brackets are 95% intervals. Equal players have a fool rate of {even:.1%}.",
    ]


def _grid(summary: Row) -> Grid:
    labels = {
        f"against_{opponent}": f"fool rate against {opponent}" for opponent in summary["games"]
    }
    labels["exploitability"] = "... against its best response"
    if summary["puzzles"]:
        labels["puzzles_solved"] = "puzzles solved"
    players = summary["players"]
    rows = [[label, *(_cell(row, name) for row in players)] for name, label in labels.items()]
    head = ["", *(row["player"] for row in players)]
    return Grid("Beside the shipped players; a lower fool rate is better", [head, *rows])


def _methods(summary: Row) -> list[str]:
    games = ", ".join(f"{number:,} against {name}" for name, number in summary["games"].items())
    own, *shipped = (row["exploitability_method"] for row in summary["players"])
    lines = [f"Games: {games}.", f"Best response: {own}."]
    if not any(shipped):
        lines.append("That of the shipped players is not stored for these rules.")
    elif shipped[-1] != own:
        lines.append(f"For the shipped players: {shipped[-1]}.")
    if summary["rules"]["players"] > 2:
        lines.append(GANGING_UP)
    if not summary["puzzles"]:
        lines.append("The puzzles need the default rules, and a player that takes any position.")
    return lines


def plain_text(summary: Row, mistakes: list[Mistake]) -> str:
    lines = [_MISTAKES if mistakes else _NO_MISTAKES]
    for number, mistake in enumerate(mistakes, 1):
        lines += [f"  {number}. {mistake.position}", f"     {mistake}"]
    parts = [_setting(summary), [aligned(_grid(summary))], _methods(summary), lines]
    return "\n\n".join("\n".join(part) for part in parts)


def _figure(mistake: Mistake) -> str:
    caption = f"<p>{escape(repr(mistake))}</p><p><code>{escape(mistake.position)}</code></p>"
    return f"<figure><figcaption>{caption}</figcaption>{to_svg(mistake.game)}</figure>"


def page(summary: Row, mistakes: list[Mistake]) -> str:
    sections = [
        paragraphs(_setting(summary), "setting"),
        html_table(_grid(summary)),
        paragraphs(_methods(summary), "setting"),
        f"<h2>{_MISTAKES if mistakes else _NO_MISTAKES}</h2>",
        *map(_figure, mistakes),
        paragraphs([f"Measured with round-fool {summary['round_fool']}."], "setting"),
    ]
    return document(f"How good is {summary['players'][0]['player']}?", sections)
