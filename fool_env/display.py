"""How results, batches and players are displayed: tables and lines, as text and as HTML.

A notebook that is not trusted drops style sheets, so all style is inline. The only colour is a
translucent tint, so tables suit both light and dark themes.
"""

import math
import re
from collections.abc import Iterable
from html import escape
from typing import NamedTuple

_TERMINAL_WIDTH = 100
_BLUE, _ORANGE = "33, 113, 181", "230, 110, 20"  # Colour-blind readers can tell these apart.
_FULLEST_TINT = 0.6
_WITH_INTERVAL = re.compile(r"(.+) (\[[^\[\]]+, [^\[\]]+\])")
_END_OF_A_PART = re.compile(r"(?<=\w[/:=_,])(?=[^\W\d])|(?<=\w[/=])(?=\d)")


class Grid(NamedTuple):
    """A table of text. The first row is its head, and the first column has the rows' names.

    `heat` makes it a heat map: for each remaining cell, -1 (bad) to 1 (good), or NaN for no tint.
    """

    title: str
    rows: list[list[str]]
    heat: list[list[float]] | None = None


Section = Grid | list[str]
"""A table, or lines of prose."""


def counted(number: int, noun: str) -> str:
    """Such as "1 deal" or "2,000 deals"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _text_table(grid: Grid) -> list[str]:
    """Columns that would pass the edge of a terminal continue below."""
    names, *columns = (
        [cell.ljust(max(map(len, column))) for cell in column]
        for column in zip(*grid.rows, strict=True)
    )
    blocks = [[names, columns[0]]]
    for column in columns[1:]:
        if sum(len(cells[0]) + 2 for cells in (*blocks[-1], column)) > _TERMINAL_WIDTH:
            blocks.append([names])
        blocks[-1].append(column)
    lines = ["  " + "  ".join(row) for block in blocks for row in zip(*block, strict=True)]
    return [grid.title, *map(str.rstrip, lines)]


def as_text(sections: Iterable[Section]) -> str:
    parts = [_text_table(part) if isinstance(part, Grid) else part for part in sections]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def html_text(text: str) -> str:
    """Escaped. A long name may wrap after its slashes, colons and the like, and not in mid-word."""
    return _END_OF_A_PART.sub("<wbr>", escape(text))


def html_title(title: str) -> str:
    return f'<p class="title" style="margin:0.8em 0 0.2em"><b>{html_text(title)}</b></p>'


def html_cell(text: str, heat: float = math.nan) -> str:
    """An interval is small, and goes below its value where the column is narrow."""
    style, content = "text-align:left", escape(text)
    if not math.isnan(heat):
        colour = _BLUE if heat > 0 else _ORANGE
        style += f";background-color:rgba({colour}, {_FULLEST_TINT * min(1, abs(heat)):.2f})"
    if parts := _WITH_INTERVAL.fullmatch(content):
        unbroken = 'style="white-space:nowrap"'
        content = f"<span {unbroken}>{parts[1]}</span> <small {unbroken}>{parts[2]}</small>"
    return f'<td style="{style}">{content}</td>'


def _html_name(name: str, scope: str) -> str:
    return f'<th scope="{scope}" style="text-align:left">{html_text(name)}</th>'


def _html_table(grid: Grid) -> str:
    head, *rows = grid.rows
    heats = grid.heat or [[math.nan] * (len(head) - 1) for _ in rows]
    body = [
        f"<tr>{_html_name(name, 'row')}{''.join(map(html_cell, cells, heat))}</tr>"
        for (name, *cells), heat in zip(rows, heats, strict=True)
    ]
    lines = [
        html_title(grid.title),
        '<div class="wide" style="overflow-x:auto"><table style="margin:0">',
        f"<thead><tr>{''.join(_html_name(name, 'col') for name in head)}</tr></thead>",
        "<tbody>",
        *body,
        "</tbody></table></div>",
    ]
    return "\n".join(lines)


def html_lines(lines: Iterable[str]) -> str:
    paragraphs = "".join(f'<p style="margin:0.2em 0">{html_text(line)}</p>' for line in lines)
    return f'<div style="margin:0.8em 0">{paragraphs}</div>'


def as_html(sections: Iterable[Section]) -> str:
    """All text is escaped."""
    return "\n".join(
        _html_table(part) if isinstance(part, Grid) else html_lines(part)
        for part in sections
        if part
    )


def for_notebook(html: str) -> str:
    """The classes keep Jupyter from reading a name with dollar signs as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


class Displayed:
    """Prints as its sections, and shows them as HTML in a notebook."""

    def _sections(self) -> list[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self._sections())

    def _repr_html_(self) -> str:
        return for_notebook(as_html(self._sections()))
