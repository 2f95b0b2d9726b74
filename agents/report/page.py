"""The parts of a report: one HTML page without scripts or links. All text is escaped."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from html import escape
from importlib.resources import files

from agents.report.intervals import Estimate
from fool_env.display import html_cell, html_lines, html_text, html_title

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_MOST_STEPS = 4  # Between the ticks of an axis, whose labels must fit a phone's width.


def _ticks(low: float, high: float) -> range:
    """Round numbers from `low` or below to above `high`."""
    steps = (digit * 10**power for power in range(9) for digit in (1, 2, 5))
    step = next((step for step in steps if high - low <= _MOST_STEPS * step), 10**9)
    return range(math.floor(low / step) * step, (math.floor(high / step) + 1) * step + 1, step)


def dot_chart(title: str, rows: Sequence[tuple[str, Estimate, str]]) -> str:
    """A table with a dot and an interval in each row: its name, its estimate and that in words.

    It is not `plots.dot_plot`, because a page must need no Matplotlib, and must fit a phone.
    """
    ends = [end for _, estimate, _ in rows for end in astuple(estimate) if math.isfinite(end)]
    ticks = _ticks(min(ends), max(ends))

    def at(number: float) -> str:
        return f"{min(1, max(0, (number - ticks[0]) / (ticks[-1] - ticks[0]))):.2%}"

    grid = "".join(f'<line x1="{at(t)}" x2="{at(t)}" y2="100%" class="grid"/>' for t in ticks)
    lines = []
    for name, estimate, words in rows:
        value, low, high = map(at, astuple(estimate))
        bar = f'<line x1="{low}" x2="{high}" y1="50%" y2="50%" class="interval"/>'
        lines.append(
            f'<tr><th scope="row">{html_text(name)}</th><td class="plot">'
            f'<svg aria-hidden="true">{grid}{bar}<circle cx="{value}" cy="50%" r="4"/></svg></td>'
            f"{html_cell(words)}</tr>"
        )
    axis = "".join(f'<text x="{at(tick)}" y="18">{tick}</text>' for tick in ticks)
    lines.append(f'<tr><td></td><td class="plot"><svg>{axis}</svg></td><td></td></tr>')
    return "\n".join([html_title(title), '<table class="ratings">', *lines, "</table>"])


def paragraph(lines: list[str], kind: str) -> str:
    """`kind` is a class in `report.css`."""
    return f'<div class="{kind}">{html_lines(lines)}</div>' if lines else ""


def document(title: str, sections: Iterable[str]) -> str:
    """`sections` are HTML."""
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title>",
        f"<style>\n{files('agents.report').joinpath('report.css').read_text()}</style>",
        f"<h1>{html_text(title)}</h1>",
        *sections,
        "</html>\n",
    ]
    return "\n".join(lines)
