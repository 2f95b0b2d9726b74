"""`evaluate`: take each measure of a player in turn."""

import json
import math
import signal
import warnings
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from tqdm import tqdm

from agents.arena import Estimate, Figures, PlayerFailure, match
from agents.arena.entrants import named_specs
from agents.arena.plan import COSTLY_DEALS, MAX_GAMES
from agents.arena.tournament import Tournament
from agents.evaluation.exploit import (
    COLLUSION_NOTE,
    Exploitability,
    TooSlow,
    checked_nodes,
    measure_exploitability,
)
from agents.evaluation.mistakes import Mistake, worst_mistakes
from agents.evaluation.puzzles import RULES, PuzzleScore, checked_count, puzzle_score
from agents.evaluation.result import MEASURES, Evaluation
from agents.players.model import own_rules
from agents.process import Interrupted, interrupt, on_stop_signals
from agents.report.intervals import UNKNOWN
from agents.report.rows import Row, row_of
from fool_env.errors import InputError, switch, whole_number
from fool_env.players.names import make_player
from fool_env.players.protocol import is_costly
from fool_env.rules import Rules, checked_rules
from fool_env.seeds import run_seed

GAMES, DEALS = 4000, 250
BASELINES = ("greedy", "heuristic", "ppo")
FILE = Path(__file__).with_name("exploitability.json")
"""The baselines' exploitability, which `python -m recipes.exploitability` measures."""

# By opponent, the share of `games` that it gets.
_OPPONENTS = {"random": 1.0, "greedy": 1.0, "heuristic": 1.0, "montecarlo": 0.1, "ppo": 1.0}
_MOST_GAMES_TO_JUDGE, _MISTAKES = 300, 5  # 300 games are whole deals for any number of players.
# A larger budget finds more weaknesses, so figures are comparable only if these are equal.
_BUDGET = ("exploitability_exact", "exploitability_nodes")


def exploitability_columns(found: Exploitability | None) -> Row:
    return row_of(exploitability=found.fool_rate if found else UNKNOWN) | {
        "exploitability_method": found.method if found else None,
        "exploitability_exact": found.exact if found else None,
        "exploitability_nodes": found.nodes if found else None,
    }


def stored_exploitability(rules: Rules) -> dict[str, Row]:
    """By baseline. Empty for rules under which it has not been measured."""
    rows = json.loads(FILE.read_text(encoding="utf-8"))
    return {row["player"]: row["figures"] for row in rows if row["rules"] == asdict(rules)}


@dataclass
class _Scores:
    """What is measured both for the player and for each baseline."""

    matches: dict[str, Figures] = field(default_factory=dict)
    puzzles: PuzzleScore | None = None

    @property
    def fool_rates(self) -> dict[str, Estimate]:
        return {opponent: figures.fool_rate for opponent, figures in self.matches.items()}

    def row(self, name: str) -> Row:
        rates = {f"against_{other}": self.fool_rates.get(other, UNKNOWN) for other in _OPPONENTS}
        solved = self.puzzles.solved if self.puzzles else UNKNOWN
        return row_of(player=name, **rates, puzzles_solved=solved)

    def forfeit_rates(self) -> dict[str, Estimate]:
        rates = {opponent: figures.forfeit_rate for opponent, figures in self.matches.items()}
        rates["puzzles"] = self.puzzles.forfeit_rate if self.puzzles else None
        return {name: rate for name, rate in rates.items() if rate}


class _Evaluator:
    """Keeps each figure as soon as it is known, so that `result` can be called at any time."""

    def __init__(self, player: Any, rules: Rules, games: int, puzzles: int, **options: Any) -> None:
        self._player, self._rules, self._puzzles, self._options = player, rules, puzzles, options
        self._seed, self._progress = options["seed"], options["progress"]
        self._name, *self._baseline_names = named_specs([player, *BASELINES], None)
        self._games = {
            opponent: math.ceil(games * share / rules.players) * rules.players
            for opponent, share in _OPPONENTS.items()
        }
        self._own = _Scores()
        self._baselines = {name: _Scores() for name in BASELINES}
        if isinstance(player, str) and player in BASELINES:
            self._baselines[player] = self._own
        self._mistakes: list[Mistake] = []
        self._exploitability: Exploitability | None = None
        self._notes: list[str] = []
        self._unfinished = list(MEASURES)

    def run(self, deals: int, nodes: int | None, time_limit: bool, costly: bool) -> None:
        others = {name: one for name, one in self._baselines.items() if one is not self._own}
        matches = (1 + len(others)) * len(self._games)
        with tqdm(
            total=matches, unit="match", disable=not self._progress, delay=1, leave=False
        ) as bar:
            runs = {}
            for opponent in self._games:
                runs[opponent] = self._play_own_match(opponent)
                bar.update()
            self._unfinished.remove("fool_rates")
            self._take_puzzles(must_finish=costly)
            self._unfinished.remove("puzzles")
            for name, scores in others.items():
                self._measure_baseline(name, scores, bar)
            self._unfinished.remove("baselines")
        self._mistakes = self._worst_mistakes(runs["ppo"])
        self._unfinished.remove("mistakes")
        self._exploit(deals, nodes, time_limit)
        self._unfinished.remove("exploitability")

    def _play_own_match(self, opponent: str) -> Tournament:
        """Unlike `match`, this keeps the games, and those of a match that is cut short."""
        run = Tournament({self._name: self._player}, self._rules, seed=self._seed, against=opponent)
        deals = self._games[opponent] // self._rules.players
        try:
            run.play(deals, workers=self._options["workers"], progress=self._progress)
        finally:
            if run.deals:
                self._own.matches[opponent] = figures = run.figures(run.finished())
                self._games[opponent] = figures.games
        return run

    def _puzzle_score(self, player: Any) -> PuzzleScore | None:
        if self._rules != RULES:
            return None
        return puzzle_score(player, puzzles=self._puzzles, seed=self._seed, progress=self._progress)

    def _take_puzzles(self, must_finish: bool) -> None:
        try:
            self._own.puzzles = self._puzzle_score(self._player)
        except Interrupted as stop:
            self._own.puzzles = stop.result
            raise
        except InputError as error:
            if must_finish and isinstance(error, PlayerFailure):
                self._own.puzzles = error.result
                raise
            # It has played whole games, so the other measures still hold.
            warnings.warn(f"no puzzle score: {error}", stacklevel=4)
        if self._own.puzzles is None:
            self._notes.append(
                "The puzzles need the default rules, and a player that takes any position."
            )

    def _measure_baseline(self, name: str, scores: _Scores, bar: tqdm) -> None:
        for opponent, games in self._games.items():
            scores.matches[opponent] = match(
                name, opponent, self._rules, games=games, **self._options
            )
            bar.update()
        scores.puzzles = self._puzzle_score(name)

    def _worst_mistakes(self, run: Tournament) -> list[Mistake]:
        games = run.comparison(run.finished().head(min(self._games["ppo"], _MOST_GAMES_TO_JUDGE)))
        mistakes = worst_mistakes(games, self._name, _MISTAKES)
        if self._own.puzzles:  # In games, a good player makes few mistakes that can be proved.
            mistakes += self._own.puzzles.missed(_MISTAKES - len(mistakes))
        return sorted(mistakes, key=lambda mistake: -mistake.loss)

    def _exploit(self, deals: int, nodes: int | None, time_limit: bool) -> None:
        try:
            self._exploitability = measure_exploitability(
                self._player,
                self._rules,
                deals,
                nodes=nodes,
                time_limit=time_limit,
                **self._options,
            )
        except TooSlow as error:
            self._notes.append(f"No exploitability: {error}.")
        except (Interrupted, PlayerFailure) as stop:
            self._exploitability = stop.result
            raise

    def _comparable_exploitability(self) -> tuple[dict[str, Row], list[str]]:
        """The baselines' stored figures if they had the player's budget, and notes on methods."""
        if self._exploitability is None:
            return {}, []
        own = exploitability_columns(self._exploitability)
        notes = [f"Best response: {self._exploitability.method}."]
        if self._rules.players > 2:
            notes.append(COLLUSION_NOTE)
        stored = stored_exploitability(self._rules)
        if not stored:
            return {}, [*notes, "The baselines' exploitability is not stored for these rules."]
        method = stored[BASELINES[0]]["exploitability_method"]
        if any(row[key] != own[key] for row in stored.values() for key in _BUDGET):
            reason = (
                f"The baselines' exploitability had another budget, so it is left out: {method}."
            )
            return {}, [*notes, reason]
        return stored, [*notes, f"For the baselines: {method}."]

    def result(self) -> Evaluation:
        stored, notes = self._comparable_exploitability()
        rows = [self._own.row(self._name) | exploitability_columns(self._exploitability)]
        for baseline, name in zip(BASELINES, self._baseline_names, strict=True):
            exploitability = stored.get(baseline, exploitability_columns(None))
            rows.append(self._baselines[baseline].row(name) | exploitability)
        return Evaluation(
            fool_rates=self._own.fool_rates,
            exploitability=self._exploitability,
            puzzles=self._own.puzzles,
            mistakes=self._mistakes,
            forfeit_rates=self._own.forfeit_rates(),
            prompt_version=next((one.prompt_version for one in self._own.matches.values()), None),
            unfinished=tuple(self._unfinished),
            _rules=self._rules,
            _seed=self._seed,
            _games={name: n * (name in self._own.matches) for name, n in self._games.items()},
            _rows=rows,
            _notes=notes + self._notes,
        )


def evaluate(
    player: Any,
    rules: Rules | None = None,
    *,
    games: int | None = None,
    puzzles: int | None = None,
    deals: int | Literal["auto"] = "auto",
    nodes: int | None = None,
    seed: int | None = 0,
    workers: int = 1,
    progress: bool = True,
) -> Evaluation:
    """Fool rates, exploitability, puzzle score and worst mistakes, beside those of baselines.

    Args:
        player: A player, or anything that `agents.make` takes.
        rules: By default a saved model's own, or else two players with 36 cards.
        games: Against each fixed player. The slow `montecarlo` gets a tenth. By default 4,000, or
            for a player from `from_text`, 10 deals.
        puzzles: Take a sample of so many, as in `puzzle_score`. The baselines get the same.
        deals: Against the best response. "auto" is 250, or as many as five minutes allow.
        nodes: The best response's budget for a game, as in `exploit`. The baselines'
            exploitability is shown only if it was measured with the same budget. A player from
            `from_text` meets a best response only if this is given.
        seed: Fixes the deals, which the baselines get too. None draws one.
        workers: How many cores to use.
        progress: Show bars on standard error.

    Returns:
        An `Evaluation`, which prints as a table.

    Raises:
        Interrupted: At Ctrl-C or a signal to stop. It is a `KeyboardInterrupt` whose `result` is
            the unfinished `Evaluation`, or None if no figure was known yet.
        PlayerFailure: The player raised an error or moved illegally. It has the same `result`.
    """
    made = make_player(player, 0)  # A user's function may return a saved model, or a text player.
    rules, costly = checked_rules(own_rules(made) if rules is None else rules), is_costly(made)
    puzzles = checked_count(puzzles, made)
    del made  # It may hold a large model.
    if games is None:
        games = COSTLY_DEALS * rules.players if costly else GAMES
    games, progress = whole_number("games", games, 1, MAX_GAMES // 2), switch("progress", progress)
    is_auto = isinstance(deals, str) and deals == "auto"
    deals = whole_number("deals", DEALS if is_auto else deals, 1, MAX_GAMES // rules.players)
    seed, nodes = run_seed(seed), checked_nodes(nodes)
    evaluator = _Evaluator(
        player, rules, games, puzzles, seed=seed, workers=workers, progress=progress
    )
    signals: list[int] = []

    def stop(number: int, frame: Any) -> None:
        signals.append(number)
        interrupt(number, frame)

    with on_stop_signals(stop):
        try:
            evaluator.run(deals, nodes, time_limit=is_auto, costly=costly)
        except KeyboardInterrupt:
            partial = evaluator.result()
            number = signals[0] if signals else signal.SIGINT
            raise Interrupted(partial if partial.fool_rates else None, number) from None
        except PlayerFailure as failure:
            partial = evaluator.result()
            failure.result = partial if partial.fool_rates else None
            raise
    return evaluator.result()
