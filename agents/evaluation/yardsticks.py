"""The shipped players' exploitability, which takes too long to measure at each evaluation."""

import json
from dataclasses import asdict
from pathlib import Path

from agents.arena.rows import Row
from fool_env.rules import Rules

YARDSTICKS = ("greedy", "heuristic", "ppo")
FILE = Path(__file__).with_name("exploitability.json")
"""`python -m recipes.exploitability` writes it."""


def stored_exploitability(rules: Rules) -> dict[str, Row]:
    """By player. Empty for rules under which it has not been measured."""
    rows = json.loads(FILE.read_text(encoding="utf-8"))
    return {row["player"]: row["figures"] for row in rows if row["rules"] == asdict(rules)}
