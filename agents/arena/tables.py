"""A comparison's summary as tables and sentences, for the terminal, notebooks and the report."""

import math
from itertools import pairwise

from agents.report.intervals import conditions, duration, figure, percent
from agents.report.page import document, dot_chart, paragraph
from agents.report.rows import Row, estimate_in
from agents.report.words import listed
from fool_env.display import Grid, Section, as_html, counted

_FEW_DEALS = 10
_VERDICTS = {"accepted": "ACCEPTED", "rejected": "REJECTED", "undecided": "UNDECIDED so far"}

Pairs = dict[tuple[str, str], Row]


def rating(summary: Row, row: Row) -> str:
    if row["entrant"] == summary["anchor"]:
        return "0 (anchor)"
    return figure(estimate_in(row, "rating"), "+z.0f")


def ranked(summary: Row) -> list[str]:
    return [row["entrant"] for row in summary["standings"]]


def intervals_by(has_seeds: bool) -> str:
    return "over training seeds and deals" if has_seeds else "by deal"


def setting(summary: Row) -> list[str]:
    deals = counted(summary["deals"], "duplicate deal")
    if summary["series"] > 1:
        deals += f", each a series of {summary['series']} games"
    lineup = f", against copies of {summary['against']}" if summary["against"] else ""
    methods = [f"{e['name']} has {len(e['seeds'])}" for e in summary["entrants"] if "seeds" in e]
    return [
        f"{summary['games']:,} games in {deals}{lineup}; seed {summary['seed']}.",
        *([f"Training seeds take turns by deal: {listed(methods)}."] if methods else []),
        *conditions(summary["rules"], intervals_by(bool(methods))),
    ]


def _rounded(number: int) -> int:
    """To two significant digits."""
    return round(number, 2 - len(str(number)))


def _is_paired(summary: Row, pair: Row) -> bool:
    """Whether these two never meet, because both play the opponent `against`."""
    return summary["against"] not in (None, pair["entrant"], pair["opponent"])


def _gap_in_points(pair: Row) -> str:
    return figure(estimate_in(pair, "fool_rate_gap"), "+z.1f", 100, " points")


def _beats(pair: Row) -> bool:
    return pair["score_low"] > 0.5


def _cycle(names: list[str], pairs: Pairs) -> list[str]:
    """The shortest circle in which each beats the next, with its first name again at the end."""
    paths = {(name, name): [name] for name in names}  # by their two ends
    for _ in names:
        for (first, last), path in list(paths.items()):
            for name in names:
                if name != last and _beats(pairs[last, name]):
                    if name == first:
                        return [*path, first]
                    paths.setdefault((first, name), [*path, name])
    return []


def _groups(names: list[str], pairs: Pairs) -> list[list[str]]:
    """From the top down, each entrant with those that neither ratings nor games tell from it."""
    groups: list[list[str]] = []
    for name in names:
        for group in groups:
            pair = pairs[group[0], name]
            if not (pair["told_apart"] or _beats(pair) or _beats(pairs[name, group[0]])):
                group.append(name)
                break
        else:
            groups.append([name])
    return groups


def _about_cycle(cycle: list[str], pairs: Pairs) -> list[str]:
    links = [
        f"{one} beats {other} with {percent(estimate_in(pairs[one, other], 'score'))}"
        for one, other in pairwise(cycle)
    ]
    return [
        f"The games show a cycle: {listed(links)}.",
        "Elo does not fit such entrants, so read the scores head to head, and not the ratings.",
    ]


def _about_leader(summary: Row, top: Row) -> str:
    if _is_paired(summary, top):
        return (
            f"{top['entrant']} does best against {summary['against']}. Its fool rate minus that of "
            f"{top['opponent']} is {_gap_in_points(top)}."
        )
    gap = figure(estimate_in(top, "rating_gap"), "z.0f", unit=" Elo")
    line = f"{top['entrant']} is rated highest, {gap} above {top['opponent']}"
    if not math.isnan(top["score"]):
        line += f", and scores {percent(estimate_in(top, 'score'))} against it"
    return f"{line}."


def _about_leaders(summary: Row, group: list[str], pairs: Pairs) -> str:
    first, *others = group
    line = f"{first} shares the lead with {listed(others)}, which cannot be told apart from it"
    if _is_paired(summary, pairs[first, others[0]]):
        line = f"Against {summary['against']}, {line}"
    if summary["deals"] < _FEW_DEALS:
        line = f"In so few deals, {listed(others)} cannot be told apart from {first}, which leads"
    if len(others) == 1:
        pair = pairs[first, others[0]]
        in_elo = figure(estimate_in(pair, "rating_gap"), "+z.0f", unit=" Elo")
        line += f": {_gap_in_points(pair) if _is_paired(summary, pair) else in_elo}"
    return f"{line}."


def _about_ties(ties: list[list[str]], pairs: Pairs) -> str:
    """What it would take to tell these groups apart."""
    needed = [pairs[group[0], name]["deals_for_one_point"] for group in ties for name in group[1:]]
    if any(map(math.isnan, needed)):
        return "More deals narrow the intervals only so far; beyond that, it takes more seeds."
    return f"To detect a gap of one point in fool rate takes about {_rounded(max(needed)):,} deals."


def findings(summary: Row) -> list[str]:
    """A cycle if there is one, who leads, who cannot be told apart, and the test's verdict."""
    names = ranked(summary)
    if summary["against"] and len(names) > 2:  # The question is how the others compare.
        names.remove(summary["against"])
    pairs = {(row["entrant"], row["opponent"]): row for row in summary["pairs"]}
    cycle, groups, top = _cycle(names, pairs), _groups(names, pairs), pairs[names[0], names[1]]
    lines = []
    if cycle:
        lines += _about_cycle(cycle, pairs)
        groups = [group[:1] if set(group) & set(cycle) else group for group in groups]
    if len(groups[0]) > 1:
        lines.append(_about_leaders(summary, groups[0], pairs))
    elif top["told_apart"] or not cycle:
        lines.append(_about_leader(summary, top))
    lower = [
        f"{listed(others)} cannot be told apart from {first}"
        for first, *others in groups[1:]
        if others
    ]
    if lower:
        lines.append(f"Further down, {'; '.join(lower)}.")
    if ties := [group for group in groups if len(group) > 1]:
        lines.append(_about_ties(ties, pairs))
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


def forfeits(summary: Row) -> list[Grid]:
    rows = [
        [
            row["entrant"],
            percent(estimate_in(row, "forfeit_rate")),
            str(row.get("prompt_version", "")),
        ]
        for row in summary["standings"]
        if "forfeit_rate" in row
    ]
    head = ["", "forfeits", "prompt version"]
    return [Grid("Games lost by naming no legal move", [head, *rows])] if rows else []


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
    players = [player for one in summary["entrants"] for player in one.get("seeds", [one])]
    for entrant in players:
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
        *forfeits(summary),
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
        *forfeits(summary),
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
