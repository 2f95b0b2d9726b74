"""The report: one HTML page without scripts or links. All text goes through `escape`."""

import math
from collections.abc import Callable, Iterable
from html import escape
from importlib.resources import files

from agents.arena.output import text
from agents.arena.output.text import Grid, Row

_BLUE, _ORANGE = "33 113 181", "230 110 20"  # Told apart with any colour vision.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def _tint(lead: float) -> str:
    """Blue for good and orange for bad, fullest at 1 and -1."""
    if math.isnan(lead):
        return ""
    colour = _BLUE if lead > 0 else _ORANGE
    return f' style="background: rgb({colour} / {0.6 * min(1, abs(lead)):.2f})"'


def _cell(content: str, tint: str) -> str:
    value, bracket, interval = map(escape, content.partition("["))
    return f"<td{tint}>{value}{f'<small>[{interval}</small>' if bracket else ''}</td>"


def html_table(grid: Grid, lead: Callable[[int, int], float] | None = None) -> str:
    """With `lead`, a function of row and column, it is a heat map."""
    head, *rows = grid.rows
    lines = ["".join(f'<th scope="col">{escape(name)}</th>' for name in head)]
    for row, (name, *cells) in enumerate(rows):
        tints = [_tint(lead(row, column)) if lead else "" for column in range(len(cells))]
        lines.append(f'<th scope="row">{escape(name)}</th>' + "".join(map(_cell, cells, tints)))
    body = "\n".join(f"<tr>{line}</tr>" for line in lines)
    table = f'<table class="{"heat" if lead else "plain"}">\n{body}\n</table>'
    return f'<h2>{escape(grid.title)}</h2>\n<div class="wide">{table}</div>'


def _ticks(low: float, high: float) -> range:
    """Round numbers that span these."""
    steps = (digit * 10**power for power in range(9) for digit in (1, 2, 5))
    step = next((step for step in steps if high - low <= 6 * step), 10**9)
    return range(math.floor(low / step) * step, (math.floor(high / step) + 1) * step + 1, step)


def _ratings(summary: Row) -> str:
    rows = summary["standings"]
    keys = "rating_low", "rating", "rating_high"
    ends = [row[key] for row in rows for key in keys if math.isfinite(row[key])]
    ticks = _ticks(min(ends), max(ends))

    def at(elo: float) -> str:
        return f"{min(1, max(0, (elo - ticks[0]) / (ticks[-1] - ticks[0]))):.2%}"

    grid = "".join(f'<line x1="{at(t)}" x2="{at(t)}" y2="100%" class="grid"/>' for t in ticks)
    lines = []
    for row in rows:
        low, value, high = (at(row[key]) for key in keys)
        bar = f'<line x1="{low}" x2="{high}" y1="50%" y2="50%" class="interval"/>'
        lines.append(
            f'<tr><th scope="row">{escape(row["entrant"])}</th><td class="plot">'
            f'<svg aria-hidden="true">{grid}{bar}<circle cx="{value}" cy="50%" r="4"/></svg></td>'
            f"{_cell(text.rating(summary, row), '')}</tr>"
        )
    axis = "".join(f'<text x="{at(tick)}" y="18">{tick}</text>' for tick in ticks)
    lines.append(f'<tr><td></td><td class="plot"><svg>{axis}</svg></td><td></td></tr>')
    return '<h2>Ratings, in Elo</h2>\n<table class="ratings">\n' + "\n".join(lines) + "\n</table>"


def _entrants(summary: Row) -> Grid:
    rows = [["", "class", "settings", "weights (SHA-256)"]]
    for entrant in summary["entrants"]:
        settings = ", ".join(f"{key}={value}" for key, value in entrant["settings"].items())
        rows.append([entrant["name"], entrant["player"], settings, (entrant["weights"] or "")[:12]])
    return Grid("Entrants", rows)


def paragraphs(lines: Iterable[str], kind: str) -> str:
    return f'<div class="{kind}">' + "".join(f"<p>{escape(line)}</p>" for line in lines) + "</div>"


def document(title: str, sections: Iterable[str]) -> str:
    """`sections` are HTML."""
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title>",
        f"<style>\n{files('agents.arena.output').joinpath('report.css').read_text()}</style>",
        f"<h1>{escape(title)}</h1>",
        *sections,
        "</html>\n",
    ]
    return "\n".join(lines)


def page(summary: Row) -> str:
    names, even = text.ranked(summary), 1 / summary["rules"]["players"]
    scores = {(row["entrant"], row["opponent"]): row["score"] for row in summary["pairs"]}
    rates = {(row["entrant"], row["position"]): row["fool_rate"] for row in summary["seats"]}
    sections = [
        paragraphs(text.setting(summary), "setting"),
        paragraphs(text.findings(summary), "findings"),
        _ratings(summary),
        html_table(text.standings(summary)),
        html_table(
            text.head_to_head(summary),
            lambda row, column: 2 * scores.get((names[row], names[column]), math.nan) - 1,
        ),
        *map(html_table, text.paired(summary)),
        html_table(
            text.by_seat(summary), lambda row, column: 1 - rates[names[row], column + 1] / even
        ),
        *map(html_table, [text.details(summary), *text.blunders(summary), _entrants(summary)]),
        paragraphs([f"Played with round-fool {summary['round_fool']}."], "setting"),
    ]
    return document("Round Fool arena", sections)
