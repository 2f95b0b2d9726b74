"""What `match` and `compare` return."""

import math
from dataclasses import InitVar, asdict, dataclass
from functools import cached_property
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.arena.games import BLUNDER, SOUND, Doubles, Games, joined
from agents.arena.plan import Plan
from agents.arena.runfile import read_run
from agents.arena.statistics import (
    Ratings,
    Seeds,
    Tally,
    anchor_of,
    equilibrium,
    points,
    seeds_behind,
    sequential_test,
)
from agents.arena.tables import intervals_by, overview, page
from agents.report.intervals import (
    Estimate,
    conditions,
    deals_needed,
    duration,
    figure,
    percent,
)
from agents.report.plots import FOOL_RATE, dot_plot
from agents.report.rows import Row, csv_text, estimate_in, json_text, row_of
from fool_env import Record
from fool_env.arrays import Ints
from fool_env.display import Displayed, Grid, Section
from fool_env.engine.bitboards import CARDS
from fool_env.engine.state import DECIDED
from fool_env.errors import InputError, switch, whole_number
from fool_env.files import StrPath, check_writable, write_atomically
from fool_env.records.record import forfeited
from fool_env.rules import Rules

_KIND, _VERSION = "round-fool arena results", 1
_ENDINGS = np.array(["decided", "draw", "stalemate"], object)


def _game_columns(plan: Plan, games: Games) -> dict[str, NDArray]:
    numbers = np.arange(len(games))
    columns = {
        "game": numbers,
        "deal": numbers // plan.games_per_deal,
        "table": numbers // plan.series % plan.tables,
        "place_in_series": numbers % plan.series,
        "dealer": games.dealers.astype(np.int64),
        "ending": np.where(
            games.forfeits.any(axis=1), "forfeit", _ENDINGS[games.endings - DECIDED]
        ),
        "moves": games.steps.sum(axis=1),
        "out_before_first_bout": np.sum(games.after_ring == 0, axis=1),
    }
    by_seat = {
        "entrant": np.array(plan.names, object)[games.lineups],
        "fool": games.fools.copy(),
        "return": games.returns.copy(),
        "cards_after_ring": games.after_ring.astype(np.int64),
        "cards_at_end": games.at_end.astype(np.int64),
    }
    if plan.has_seeds:
        by_seat["player"] = plan.player_names(range(len(games) // plan.games_per_deal))
    for name, values in by_seat.items():
        columns |= {f"{name}_{seat}": column for seat, column in enumerate(values.T)}
    return columns


class Pairing(NamedTuple):
    """Who played a match, and how. Its table and plot name these."""

    player: str
    opponent: str
    rules: Rules
    seed: int
    has_seeds: bool = False


_UNNAMED = Pairing("the player", "its opponent", Rules(), 0)


@dataclass(frozen=True, repr=False)
class Figures(Displayed):
    """What `match` returns: one player's figures, each with its 95% interval.

    Rates are for one seat in one game. Printing it gives a table.

    Attributes:
        games: How many were played.
        fool_rate: How often the player is the fool. A game without one counts as 1/players.
        mean_return: Its mean reward, from -1 to 1.
        draw_rate: The share of games that end in a draw.
        stalemate_rate: The share that end by the rule `stalemate_after`.
        seconds_per_move: Wall-clock time, over all its moves.
        variance_saved: The share of the fool rate's variance that duplicate deals removed.
        blunder_rate: The share of mistakes among its solved decisions that matter. None
            unless `blunders` were asked for.
        unsolved_share: Of its decisions, the share that the solver did not settle. None likewise.
        forfeit_rate: The share of games that it lost by naming no legal move. None for a player
            that cannot forfeit.
        prompt_version: For a player from `from_text`. Scores compare only within one version.
    """

    games: int
    fool_rate: Estimate
    mean_return: Estimate
    draw_rate: Estimate
    stalemate_rate: Estimate
    seconds_per_move: Estimate
    variance_saved: Estimate
    blunder_rate: Estimate | None
    unsolved_share: Estimate | None
    forfeit_rate: Estimate | None = None
    prompt_version: int | None = None
    # Not a field, so that `asdict` and `==` see only the figures.
    _pairing: InitVar[Pairing] = _UNNAMED

    def __post_init__(self, pairing: Pairing) -> None:
        object.__setattr__(self, "_pairing", pairing)

    def plot(self, ax: Any = None) -> Any:
        """Draw the fool rate and its interval, beside that of equal players.

        Args:
            ax: The Matplotlib axes to draw on; by default, new ones.

        Returns:
            The axes.
        """
        player, opponent, rules, *_ = self._pairing  # type: ignore[attr-defined]
        title = f"Against {opponent}, in {self.games:,} games"
        rates = {"fool rate": {player: self.fool_rate}}
        return dot_plot(ax, rates, title, FOOL_RATE, even=1 / rules.players)

    def _sections(self) -> list[Section]:
        player, opponent, rules, seed, has_seeds = self._pairing  # type: ignore[attr-defined]
        rows = [
            ["", player],
            ["fool rate", percent(self.fool_rate)],
            ["mean return", figure(self.mean_return, "+z.3f")],
            ["draws", percent(self.draw_rate)],
            ["stalemates", percent(self.stalemate_rate)],
            ["time per move", duration(self.seconds_per_move)],
            ["variance saved", figure(self.variance_saved, "z.0f", 100, "%")],
        ]
        if self.blunder_rate and self.unsolved_share:
            rows.append(["blunder rate", percent(self.blunder_rate)])
            rows.append(["unsolved", percent(self.unsolved_share)])
        if self.forfeit_rate:
            rows.append(["forfeits", percent(self.forfeit_rate)])
        if self.prompt_version:
            rows.append(["prompt version", str(self.prompt_version)])
        title = f"Against {opponent}, in {self.games:,} games on duplicate deals; seed {seed}"
        return [Grid(title, rows), conditions(vars(rules), intervals_by(has_seeds))]


class Comparison(Displayed):
    """What `compare` returns: ratings, head-to-head scores and every game.

    Printing it gives tables, which are HTML in a notebook. Each method that gives rows goes
    straight into `pandas.DataFrame`. A figure `x` has its 95% interval in `x_low` and `x_high`.
    """

    def __init__(self, plan: Plan, games: Games, release: str) -> None:
        self._plan, self._release, self._test = plan, release, None
        if plan.sprt:  # The deals that were under way when the test ended are left out.
            self._test = sequential_test(plan.sprt, len(plan.entrants))
            self._test.add(points(plan, games))
            games = games.head(self._test.deals * plan.games_per_deal)
        self._games = games

    @classmethod
    def load(cls, path: StrPath) -> "Comparison":
        """The finished deals of a run file, also while it is being played. No player is made.

        Args:
            path: The file that `compare(save=...)` or `fool arena --save` wrote.
        """
        saved = read_run(path)
        if not saved.parts:
            raise InputError(f"{path} holds no finished deal")
        return cls(saved.plan, joined(saved.parts), saved.release)

    @cached_property
    def _tallies(self) -> dict[str, Tally]:
        names = enumerate(self._plan.names)
        return {name: Tally(self._plan, self._games, entrant) for entrant, name in names}

    @cached_property
    def _points(self) -> Doubles:
        return points(self._plan, self._games)

    @cached_property
    def _ratings(self) -> Ratings:
        return Ratings(self._points)

    @cached_property
    def _active_players(self) -> Ints:
        return self._plan.active_players(range(self.deals))

    def _rating_gap(self, one: int, other: int | None) -> Estimate:
        return self._ratings.above(
            one, other, seeds_behind(self._plan, self._active_players, one, other)
        )

    def _score(self, one: int, other: int) -> Estimate:
        if self._plan.rules.players == 2:  # Nobody else has a part in their games.
            seeds = Seeds(self._active_players[:, [one, other]])
        else:
            seeds = seeds_behind(self._plan, self._active_players, one, other)
        won = self._points[:, one, other]
        return seeds.share(won, won + self._points[:, other, one])

    @property
    def deals(self) -> int:
        """How many duplicate deals were played."""
        return len(self._games) // self._plan.games_per_deal

    @property
    def sprt(self) -> Row | None:
        """The sequential test's settings and outcome, or None if the run had no test.

        Its "verdict" is "accepted", "rejected" or "undecided". "llr" is the log-likelihood ratio,
        and "lower" and "upper" are its bounds.
        """
        if self._test is None or self._plan.sprt is None:
            return None
        outcome = {name: getattr(self._test, name) for name in ("verdict", "llr", "lower", "upper")}
        return asdict(self._plan.sprt) | outcome

    def standings(self) -> list[Row]:
        """A row for each entrant, the highest rating first.

        The columns are `entrant`, `rating` in Elo, and the fields of `Figures`.
        """
        anchor = anchor_of(self._plan)
        rows = [
            row_of(entrant=name, rating=self._rating_gap(index, anchor), **tally.figures())
            for index, (name, tally) in enumerate(self._tallies.items())
        ]
        return sorted(rows, key=lambda row: -round(row["rating"], 3))

    def pairs(self) -> list[Row]:
        """A row for each entrant and each other: the score head to head, and their gaps.

        The columns are `entrant`, `opponent`, `score`, `rating_gap`, `told_apart`, `fool_rate_gap`
        and `deals_for_one_point`.
        """
        rows, names = [], self._plan.names
        fool_rates = [self._tallies[name].fool_rates() for name in names]
        seats = min(self._tallies[name].seats_a_deal() for name in names)
        for one, other in permutations(range(len(names)), 2):
            seeds = seeds_behind(self._plan, self._active_players, one, other)
            rating_gap = self._ratings.above(one, other, seeds)
            differences = fool_rates[one] - fool_rates[other]
            fool_rate_gap = seeds.paired_difference(differences)
            never_meet = self._plan.against and max(one, other) < len(names) - 1
            # If seeds differ, no number of deals may be enough.
            needed = math.nan if seeds else deals_needed(differences, 0.01, seats)
            gap = fool_rate_gap if never_meet else rating_gap
            rows.append(
                row_of(
                    entrant=names[one],
                    opponent=names[other],
                    score=self._score(one, other),
                    rating_gap=rating_gap,
                    told_apart=not gap.low <= 0 <= gap.high,
                    fool_rate_gap=fool_rate_gap,
                    deals_for_one_point=needed,
                )
            )
        return rows

    def nash(self) -> dict[str, float]:
        """The Nash equilibrium of the head-to-head scores, as a weight for each entrant.

        No entrant scores above 50% against this mixture. Unlike ratings, it also makes sense if
        entrants beat each other in a circle. It takes the scores as exact.
        """
        won, names = self._points.sum(axis=0), self._plan.names
        np.fill_diagonal(won, 1)  # An entrant scores a half against itself.
        if never_met := np.argwhere(won + won.T == 0).tolist():
            one, other = never_met[0]
            remedy = "leave out against" if self._plan.against else "play more deals"
            raise InputError(
                f"the equilibrium needs the score of every pair, and {names[one]} and "
                f"{names[other]} have none against each other; {remedy}"
            )
        return dict(zip(names, equilibrium(won / (won + won.T)).tolist(), strict=True))

    def seats(self) -> list[Row]:
        """Fool rates by position: 1 is to the dealer's left and draws first, the last deals."""
        rows = []
        for name, tally in self._tallies.items():
            for position in range(1, self._plan.rules.players + 1):
                games, rate = tally.in_position(position)
                rows.append(row_of(entrant=name, position=position, games=games, fool_rate=rate))
        return rows

    def blunders(self, width: int = 4) -> list[Row]:
        """Rows of blunder rates, by entrant and cards in play. Empty unless they were asked for.

        Args:
            width: How many numbers of cards share a row.
        """
        width, rows = whole_number("width", width, 1, CARDS), []
        if self._plan.blunders is None:
            return []
        end = self._plan.blunders.max_cards + 1
        bands = [range(low, min(low + width, end)) for low in range(1, end, width)]
        for name, tally in self._tallies.items():
            for cards in (*bands, range(end, self._plan.rules.deck + 1)):
                if len(verdicts := tally.verdicts(cards)[1]):
                    rate, unsolved = tally.blunders(cards)
                    row = row_of(
                        entrant=name,
                        min_cards=cards[0],
                        max_cards=cards[-1],
                        decisions=len(verdicts),
                        mattered=int(np.sum(verdicts >= SOUND)),
                        blunders=int(np.sum(verdicts == BLUNDER)),
                        blunder_rate=rate,
                        unsolved_share=unsolved,
                    )
                    rows.append(row)
        return rows

    def games(self) -> dict[str, NDArray]:
        """Columns with an item for each game: its deal, its ending, and each seat's outcome."""
        return _game_columns(self._plan, self._games)

    def record(self, game: int) -> Record:
        """One game, with the moves that were really made.

        Args:
            game: Its number in `games()`, from 0.
        """
        games = self._games
        number = whole_number("game", game, 0, len(games) - 1)
        deal, place = divmod(number, self._plan.games_per_deal)
        names = self._plan.player_names(range(deal, deal + 1))[place]
        record = Record(games.game(self._plan, number), players=names.tolist())
        return forfeited(record) if games.forfeits[number].any() else record

    @cached_property
    def _summary(self) -> Row:
        plan, anchor = self._plan, anchor_of(self._plan)
        return {
            "format": _KIND,
            "version": _VERSION,
            "round_fool": self._release,
            "rules": asdict(plan.rules),
            "seed": plan.seed,
            "deals": self.deals,
            "games": len(self._games),
            "series": plan.series,
            "entrants": [entrant.stored() for entrant in plan.entrants],
            "against": plan.names[-1] if plan.against else None,
            "anchor": None if anchor is None else plan.names[anchor],
            "sprt": self.sprt,
            "blunder_settings": asdict(plan.blunders) if plan.blunders else None,
            "standings": self.standings(),
            "pairs": self.pairs(),
            "seats": self.seats(),
            "blunders": self.blunders(),
        }

    def to_json(self) -> str:
        """How the run was set up, and every table but `games()`."""
        return json_text(self._summary)

    def save_csv(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write `games()` as a CSV file, with a row for each game.

        Args:
            path: The file to write.
            overwrite: Replace it if it exists.
        """
        check_writable(path, overwrite=switch("overwrite", overwrite))
        write_atomically(path, csv_text(self.games()))

    def save_report(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write one HTML page that needs nothing else, with the ratings' chart and all tables.

        Args:
            path: The file to write.
            overwrite: Replace it if it exists.
        """
        check_writable(path, overwrite=switch("overwrite", overwrite))
        write_atomically(path, page(self._summary))

    def plot(self, ax: Any = None) -> Any:
        """Draw the ratings with their intervals, or in a run with `against`, the fool rates.

        Args:
            ax: The Matplotlib axes to draw on; by default, new ones.

        Returns:
            The axes.
        """
        summary = self._summary
        opponent, games = summary["against"], f"{summary['games']:,} games"
        rows = {row["entrant"]: row for row in summary["standings"] if row["entrant"] != opponent}
        if opponent is None:
            ratings = {name: estimate_in(row, "rating") for name, row in rows.items()}
            scale = f"Elo above {summary['anchor'] or 'the mean'}"
            return dot_plot(ax, {"rating": ratings}, f"Ratings from {games}", scale, percent=False)
        rates = {name: estimate_in(row, "fool_rate") for name, row in rows.items()}
        title, even = f"Against {opponent}, in {games}", 1 / self._plan.rules.players
        return dot_plot(ax, {"fool rate": rates}, title, FOOL_RATE, even=even)

    def _sections(self) -> list[Section]:
        return overview(self._summary)
