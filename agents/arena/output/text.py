"""Results in words and figures, for the terminal and the report alike."""

import math
from itertools import combinations
from typing import NamedTuple

from agents.arena.output.rows import Row

_WIDTH = 100
_UNITS = ((1, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns"))
_VERDICTS = {"accepted": "ACCEPTED", "rejected": "REJECTED", "undecided": "UNDECIDED so far"}


class Grid(NamedTuple):
    """A table of text. The first row is its head, and the first column has the rows' names."""

    title: str
    rows: list[list[str]]


def figure(row: Row, name: str, spec: str, scale: float = 1, unit: str = "") -> str:
    """Such as "11.2% [9.9, 12.6]"."""
    if math.isnan(row[name]):
        return "-"
    value, low, high = (row[name + end] * scale for end in ("", "_low", "_high"))
    return f"{value:{spec}}{unit} [{low:{spec}}, {high:{spec}}]"


def percent(row: Row, name: str) -> str:
    narrow = row[f"{name}_high"] - row[f"{name}_low"] < 0.005
    return figure(row, name, "z.2f" if narrow else "z.1f", 100, "%")


def rating(summary: Row, row: Row) -> str:
    return "0 (anchor)" if row["entrant"] == summary["anchor"] else figure(row, "rating", "+z.0f")


def _duration(row: Row) -> str:
    seconds = row["seconds_per_move"]
    size, unit = next((pair for pair in _UNITS if seconds >= pair[0]), _UNITS[-1])
    spec = ".1f" if seconds < 100 * size else ".0f"
    return figure(row, "seconds_per_move", spec, 1 / size, f" {unit}")


def ranked(summary: Row) -> list[str]:
    return [row["entrant"] for row in summary["standings"]]


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def setting(summary: Row) -> list[str]:
    deals = _counted(summary["deals"], "duplicate deal")
    if summary["series"] > 1:
        deals += f", each a series of {summary['series']} games"
    lineup = f", against copies of {summary['against']}" if summary["against"] else ""
    return [
        f"{summary['games']:,} games in {deals}{lineup}; seed {summary['seed']}.",
        "Rules: " + ", ".join(f"{key}={value}" for key, value in summary["rules"].items()) + ".",
        "Brackets are 95% intervals, by deal. "
        f"Equal players have a fool rate of {1 / summary['rules']['players']:.1%}.",
    ]


def _rounded(number: int) -> int:
    """To two digits."""
    return round(number, 2 - len(str(number)))


def _is_paired(summary: Row, pair: Row) -> bool:
    """Whether these two only play a third."""
    return summary["against"] not in (None, pair["entrant"], pair["opponent"])


def _points(pair: Row) -> str:
    return figure(pair, "fool_rate_gap", "+z.1f", 100, " points")


def findings(summary: Row) -> list[str]:
    """Who is best and by how much, who cannot be told apart, and the test's verdict."""
    names, pairs = ranked(summary), {(r["entrant"], r["opponent"]): r for r in summary["pairs"]}
    lines = []
    if (top := pairs[names[0], names[1]])["told_apart"]:
        gap = figure(top, "rating_gap", "z.0f", unit=" Elo")
        direct = (
            "" if math.isnan(top["score"]) else f", and scores {percent(top, 'score')} against it"
        )
        lines.append(f"{names[0]} is rated highest, {gap} above {names[1]}{direct}.")
    for one, other in combinations(names, 2):
        if not (pair := pairs[one, other])["told_apart"]:
            gap = figure(pair, "rating_gap", "+z.0f", unit=" Elo")
            if _is_paired(summary, pair):
                gap = _points(pair)
            lines.append(
                f"{one} and {other} cannot be told apart: {gap}. To settle a gap of one point in "
                f"fool rate takes about {_rounded(pair['deals_for_one_point']):,} deals."
            )
    if test := summary["sprt"]:
        one, other = (entrant["name"] for entrant in summary["entrants"][:2])
        lines += [
            f'"{one} is stronger than {other} by {test["margin"]:g} Elo": '
            f"{_VERDICTS[test['verdict']]}.",
            f"LLR {test['llr']:.2f}, bounds {test['lower']:.2f} and {test['upper']:.2f}, alpha "
            f"{test['alpha']:g}, beta {test['beta']:g}. The intervals do not allow for the stop.",
        ]
    return lines


def standings(summary: Row) -> Grid:
    rows = [["", "rating", "fool rate", "mean return"]] + [
        [
            row["entrant"],
            rating(summary, row),
            percent(row, "fool_rate"),
            figure(row, "mean_return", "+z.3f"),
        ]
        for row in summary["standings"]
    ]
    copies = f" ({summary['against']}: one copy, against all)" if summary["against"] else ""
    return Grid(f"Standings, in Elo above {summary['anchor'] or 'the mean'}{copies}", rows)


def details(summary: Row) -> Grid:
    rows = [["", "draws", "stalemates", "time per move", "variance saved"]] + [
        [
            row["entrant"],
            percent(row, "draw_rate"),
            percent(row, "stalemate_rate"),
            _duration(row),
            figure(row, "variance_saved", "z.0f", 100, "%"),
        ]
        for row in summary["standings"]
    ]
    return Grid("Endings, speed, and the variance that duplicate deals saved", rows)


def head_to_head(summary: Row) -> Grid:
    names = ranked(summary)
    cells = {(row["entrant"], row["opponent"]): percent(row, "score") for row in summary["pairs"]}
    rows = [[one, *(cells.get((one, other), "") for other in names)] for one in names]
    return Grid(
        "Head to head: the row's score against the column (50% is even)", [["", *names], *rows]
    )


def paired(summary: Row) -> list[Grid]:
    cells = {
        (pair["entrant"], pair["opponent"]): _points(pair)
        for pair in summary["pairs"]
        if _is_paired(summary, pair)
    }
    if not cells:
        return []
    names = [name for name in ranked(summary) if name != summary["against"]]
    rows = [[one, *(cells.get((one, other), "") for other in names)] for one in names]
    title = "Paired by deal: the row's fool rate minus the column's (below 0 is better)"
    return [Grid(title, [["", *names], *rows])]


def by_seat(summary: Row) -> Grid:
    seats = ["1 (draws first)", *map(str, range(2, summary["rules"]["players"] + 1))]
    seats[-1] += " (deals)"
    rows = [
        [name, *(percent(row, "fool_rate") for row in summary["seats"] if row["entrant"] == name)]
        for name in ranked(summary)
    ]
    return Grid("Fool rate by seat, from the dealer's left", [["", *seats], *rows])


def blunders(summary: Row) -> list[Grid]:
    if not (settings := summary["blunder_settings"]):
        return []
    rows = [["", "cards", "decisions", "unsolved", "mattered", "blunder rate"]]
    for entrant in summary["standings"]:
        name = entrant["entrant"]
        if name == summary["against"]:
            continue
        bands = [row for row in summary["blunders"] if row["entrant"] == name]
        totals = {key: sum(row[key] for row in bands) for key in ("decisions", "mattered")}
        labelled = [(name, "all", entrant | totals)]
        labelled += [("", f"{row['min_cards']}-{row['max_cards']}", row) for row in bands]
        for label, cards, row in labelled:
            unsolved, rate = percent(row, "unsolved_share"), percent(row, "blunder_rate")
            rows.append(
                [label, cards, f"{row['decisions']:,}", unsolved, f"{row['mattered']:,}", rate]
            )
    budget = [f"{settings[key]:,} {key}" for key in ("nodes", "seconds") if settings[key]]
    title = f"Blunders, solved up to {settings['max_cards']} cards within {' and '.join(budget)}"
    return [Grid(title, rows)]


def aligned(grid: Grid) -> str:
    """Columns that would pass the edge of a terminal go on below."""
    names, *columns = (
        [cell.ljust(max(map(len, column))) for cell in column]
        for column in zip(*grid.rows, strict=True)
    )
    blocks = [[names, columns[0]]]
    for column in columns[1:]:
        if sum(len(cells[0]) + 2 for cells in (*blocks[-1], column)) > _WIDTH:
            blocks.append([names])
        blocks[-1].append(column)
    lines = ["  " + "  ".join(row) for block in blocks for row in zip(*block, strict=True)]
    return "\n".join([grid.title, *map(str.rstrip, lines)])


def plain_text(summary: Row) -> str:
    grids = [standings(summary), head_to_head(summary), *paired(summary), details(summary)]
    grids += blunders(summary)
    parts = ["\n".join(setting(summary)), *map(aligned, grids), "\n".join(findings(summary))]
    return "\n\n".join(parts)
