"""Take each measure of a player in turn."""

import json
import math
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agents.arena import Estimate, compare, match
from agents.arena.entrants import named_specs, player_of
from agents.arena.plan import MAX_GAMES
from agents.evaluation.exploit import Exploitability, checked_nodes, exploit
from agents.evaluation.mistakes import worst_mistakes
from agents.evaluation.puzzles import RULES, PuzzleScore, puzzle_score
from agents.evaluation.result import Evaluation
from agents.players.model import own_rules
from agents.report.intervals import UNKNOWN
from agents.report.rows import Row, row_of
from fool_env.errors import InputError, switch, whole_number
from fool_env.rules import Rules, checked_rules
from fool_env.seeds import run_seed

YARDSTICKS = ("greedy", "heuristic", "ppo")
FILE = Path(__file__).with_name("exploitability.json")
"""`python -m recipes.exploitability` writes it."""


def exploitability_columns(found: Exploitability | None) -> Row:
    rate, method = (found.fool_rate, found.method) if found else (UNKNOWN, None)
    return row_of(exploitability=rate) | {"exploitability_method": method}


def stored_exploitability(rules: Rules) -> dict[str, Row]:
    """By player. Empty for rules under which it has not been measured."""
    rows = json.loads(FILE.read_text(encoding="utf-8"))
    return {row["player"]: row["figures"] for row in rows if row["rules"] == asdict(rules)}


GAMES, DEALS = 4000, 250
# By opponent, the share of `games` that it gets.
_OPPONENTS = {"random": 1.0, "greedy": 1.0, "heuristic": 1.0, "montecarlo": 0.1, "ppo": 1.0}
_MOST_GAMES_TO_JUDGE, _MISTAKES = 300, 5


def _row(name: str, fool_rates: dict[str, Estimate], puzzles: PuzzleScore | None) -> Row:
    rates = {f"against_{opponent}": rate for opponent, rate in fool_rates.items()}
    return row_of(player=name, **rates, puzzles_solved=puzzles.solved if puzzles else UNKNOWN)


def _puzzles(player: Any, rules: Rules, seed: int, progress: bool) -> PuzzleScore | None:
    if rules != RULES:
        return None
    try:
        return puzzle_score(player, seed=seed, progress=progress)
    except InputError as error:  # It has played whole games, so the other measures still hold.
        warnings.warn(f"no puzzle score: {error}", stacklevel=4)
        return None


def evaluate(
    player: Any,
    rules: Rules | None = None,
    *,
    games: int = GAMES,
    deals: int = DEALS,
    nodes: int | None = None,
    seed: int | None = 0,
    workers: int = 1,
    progress: bool = True,
) -> Evaluation:
    """Fool rates, exploitability, puzzle score and worst mistakes, beside the shipped players'.

    Args:
        player: A player, or anything that `agents.make` takes.
        rules: By default a saved model's own, or else two players with 36 cards.
        games: Against each fixed player. The slow `montecarlo` gets a tenth.
        deals: Against the best response.
        nodes: The best response's budget for a game, as in `exploit`.
        seed: Fixes the deals, which the shipped players get too. None draws one.
        workers: How many cores to use.
        progress: Show bars on standard error.

    Returns:
        An `Evaluation`, which prints as a table.
    """
    if rules is None:  # The player is made, since a user's function may return a saved model.
        rules = own_rules(player_of(player, 0))
    rules = checked_rules(rules)
    name, *shipped_names = named_specs([player, *YARDSTICKS], None)
    games, progress = whole_number("games", games, 1, MAX_GAMES // 2), switch("progress", progress)
    deals = whole_number("deals", deals, 1, MAX_GAMES // rules.players)
    seed, nodes = run_seed(seed), checked_nodes(nodes)
    shared: dict[str, Any] = {"seed": seed, "workers": workers}
    played = {
        opponent: math.ceil(games * share / rules.players) * rules.players
        for opponent, share in _OPPONENTS.items()
    }

    is_shipped = isinstance(player, str) and player in YARDSTICKS
    others = [other for other in YARDSTICKS if not (is_shipped and other == player)]
    steps = (1 + len(others)) * (len(played) + 1)
    with tqdm(total=steps, unit="measure", disable=not progress, delay=1, leave=False) as bar:

        def measures(spec: Any) -> tuple[dict[str, Estimate], PuzzleScore | None]:
            rates = {}
            for opponent, number in played.items():
                rates[opponent] = match(spec, opponent, rules, games=number, **shared).fool_rate
                bar.update()
            puzzles = _puzzles(spec, rules, seed, progress)
            bar.update()
            return rates, puzzles

        fool_rates, puzzles = measures(player)
        measured = {other: measures(other) for other in others}
    if is_shipped:
        measured[player] = fool_rates, puzzles

    judged = math.ceil(min(games, _MOST_GAMES_TO_JUDGE) / rules.players)
    against_ppo = compare(
        {name: player}, rules, against="ppo", deals=judged, progress=progress, **shared
    )
    mistakes = worst_mistakes(against_ppo, name, _MISTAKES)
    if puzzles:  # A good player makes few that can be proved.
        mistakes += puzzles.missed(_MISTAKES - len(mistakes))
        mistakes.sort(key=lambda mistake: -mistake.loss)
    found = exploit(player, rules, deals, nodes=nodes, progress=progress, **shared)

    rows = [_row(name, fool_rates, puzzles) | exploitability_columns(found)]
    stored = stored_exploitability(rules)
    for other, label in zip(YARDSTICKS, shipped_names, strict=True):
        rows.append(_row(label, *measured[other]) | stored.get(other, exploitability_columns(None)))
    return Evaluation(fool_rates, found, puzzles, mistakes, played, rows)
