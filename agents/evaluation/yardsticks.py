"""The shipped players' exploitability, which takes too long to measure at each evaluation."""

import json
from dataclasses import asdict
from pathlib import Path

from agents.arena.output.rows import Row, row_of
from agents.arena.statistics.intervals import UNKNOWN
from agents.response.api import Exploitability
from fool_env.rules import Rules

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
