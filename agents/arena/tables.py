"""A comparison's summary as tables and sentences, for the terminal, notebooks and the report."""

import math
from itertools import combinations

from agents.report.intervals import conditions, duration, figure, percent
from agents.report.page import document, dot_chart, paragraph
from agents.report.rows import Row, estimate_in
from fool_env.display import Grid, Section, as_html, counted

_VERDICTS = {"accepted": "ACCEPTED", "rejected": "REJECTED", "undecided": "UNDECIDED so far"}


def rating(summary: Row, row: Row) -> str:
    if row["entrant"] == summary["anchor"]:
        return "0 (anchor)"
    return figure(estimate_in(row, "rating"), "+z.0f")


def ranked(summary: Row) -> list[str]:
    return [row["entrant"] for row in summary["standings"]]


def setting(summary: Row) -> list[str]:
    deals = counted(summary["deals"], "duplicate deal")
    if summary["series"] > 1:
        deals += f", each a series of {summary['series']} games"
    lineup = f", against copies of {summary['against']}" if summary["against"] else ""
    return [
        f"{summary['games']:,} games in {deals}{lineup}; seed {summary['seed']}.",
        *conditions(summary["rules"]),
    ]


def _rounded(number: int) -> int:
    """To two significant digits."""
    return round(number, 2 - len(str(number)))


def _is_paired(summary: Row, pair: Row) -> bool:
    """Whether these two never meet, because both play the opponent `against`."""
    return summary["against"] not in (None, pair["entrant"], pair["opponent"])


def _gap_in_points(pair: Row) -> str:
    return figure(estimate_in(pair, "fool_rate_gap"), "+z.1f", 100, " points")


def findings(summary: Row) -> list[str]:
    """Who is best and by how much, who cannot be told apart, and the test's verdict."""
    names = ranked(summary)
    pairs = {(row["entrant"], row["opponent"]): row for row in summary["pairs"]}
    top, lines = pairs[names[0], names[1]], []
    if top["told_apart"]:
        gap = figure(estimate_in(top, "rating_gap"), "z.0f", unit=" Elo")
        line = f"{names[0]} is rated highest, {gap} above {names[1]}"
        if not math.isnan(top["score"]):
            line += f", and scores {percent(estimate_in(top, 'score'))} against it"
        lines.append(f"{line}.")
    for one, other in combinations(names, 2):
        if not (pair := pairs[one, other])["told_apart"]:
            gap = figure(estimate_in(pair, "rating_gap"), "+z.0f", unit=" Elo")
            if _is_paired(summary, pair):
                gap = _gap_in_points(pair)
            lines.append(
                f"{one} and {other} cannot be told apart: {gap}. To detect a gap of one point in "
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
            percent(estimate_in(row, "fool_rate")),
            figure(estimate_in(row, "mean_return"), "+z.3f"),
        ]
        for row in summary["standings"]
    ]
    copies = f" ({summary['against']}: one copy, against all)" if summary["against"] else ""
    return Grid(f"Standings, in Elo above {summary['anchor'] or 'the mean'}{copies}", rows)


def details(summary: Row) -> Grid:
    rows = [["", "draws", "stalemates", "time per move", "variance saved"]] + [
        [
            row["entrant"],
            percent(estimate_in(row, "draw_rate")),
            percent(estimate_in(row, "stalemate_rate")),
            duration(estimate_in(row, "seconds_per_move")),
            figure(estimate_in(row, "variance_saved"), "z.0f", 100, "%"),
        ]
        for row in summary["standings"]
    ]
    return Grid("Endings, speed, and the variance that duplicate deals saved", rows)


def head_to_head(summary: Row) -> Grid:
    names = ranked(summary)
    scores = {(r["entrant"], r["opponent"]): estimate_in(r, "score") for r in summary["pairs"]}
    rows, heat = [["", *names]], []
    for one in names:
        row = [scores.get((one, other)) for other in names]
        rows.append([one, *(percent(score) if score else "" for score in row)])
        heat.append([2 * score.value - 1 if score else math.nan for score in row])
    return Grid("Head to head: the row's score against the column (50% is even)", rows, heat)


def paired(summary: Row) -> list[Grid]:
    cells = {
        (pair["entrant"], pair["opponent"]): _gap_in_points(pair)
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
    players = summary["rules"]["players"]
    seats = ["1 (draws first)", *map(str, range(2, players)), f"{players} (deals)"]
    rows, heat = [["", *seats]], []
    for name in ranked(summary):
        own = [row for row in summary["seats"] if row["entrant"] == name]
        rows.append([name, *(percent(estimate_in(row, "fool_rate")) for row in own)])
        heat.append([1 - row["fool_rate"] * players for row in own])
    return Grid("Fool rate by seat, from the dealer's left", rows, heat)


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
            unsolved = percent(estimate_in(row, "unsolved_share"))
            rate = percent(estimate_in(row, "blunder_rate"))
            rows.append(
                [label, cards, f"{row['decisions']:,}", unsolved, f"{row['mattered']:,}", rate]
            )
    budget = [f"{settings[key]:,} {key}" for key in ("nodes", "seconds") if settings[key]]
    title = f"Blunders, solved up to {settings['max_cards']} cards within {' and '.join(budget)}"
    return [Grid(title, rows)]


def entrants(summary: Row) -> Grid:
    rows = [["", "class", "settings", "weights (SHA-256)"]]
    for entrant in summary["entrants"]:
        settings = ", ".join(f"{key}={value}" for key, value in entrant["settings"].items())
        rows.append([entrant["name"], entrant["player"], settings, (entrant["weights"] or "")[:12]])
    return Grid("Entrants", rows)


def overview(summary: Row) -> list[Section]:
    """What a comparison prints as."""
    return [
        setting(summary),
        standings(summary),
        head_to_head(summary),
        *paired(summary),
        details(summary),
        *blunders(summary),
        findings(summary),
    ]


def _ratings_chart(summary: Row) -> str:
    rows = [
        (row["entrant"], estimate_in(row, "rating"), rating(summary, row))
        for row in summary["standings"]
    ]
    return dot_chart("Ratings, in Elo", rows)


def page(summary: Row) -> str:
    """The HTML report."""
    grids = [
        standings(summary),
        head_to_head(summary),
        *paired(summary),
        by_seat(summary),
        details(summary),
        *blunders(summary),
        entrants(summary),
    ]
    sections = [
        paragraph(setting(summary), "setting"),
        paragraph(findings(summary), "findings"),
        _ratings_chart(summary),
        as_html(grids),
        paragraph([f"Played with round-fool {summary['round_fool']}."], "setting"),
    ]
    return document("Round Fool arena", sections)
