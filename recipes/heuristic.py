"""Fit the weights of `heuristic` by the cross-entropy method, and print them.

Candidates play against `greedy` and against the weights found so far.
"""

import argparse

import numpy as np

from agents.arena import match
from agents.players.heuristic import WEIGHTS, Heuristic
from fool_env import Rules

_RULES_BY_COLUMN = ([Rules()], [Rules(players=3), Rules(players=5)], [Rules(stock="refill")])
_CANDIDATES, _KEPT = 40, 9


def _player(table: np.ndarray) -> Heuristic:
    player = Heuristic()
    player._weights = table.astype(np.float32).ravel()
    return player


def _loss(table: np.ndarray, best: np.ndarray, column: int, games: int, seed: int) -> float:
    """The mean fool rate, relative to that of equal players."""
    rates = [
        match(_player(table), rival, rules, games=games, seed=seed).fool_rate.value * rules.players
        for rules in _RULES_BY_COLUMN[column]
        for rival in ("greedy", _player(best))
    ]
    return float(np.mean(rates))


def _tune(best: np.ndarray, column: int, rounds: int, games: int, rng: np.random.Generator) -> None:
    """Improve one column of the weights, in place. Its rule sets share the games."""
    spread, games = np.full(len(WEIGHTS), 0.4), games // len(_RULES_BY_COLUMN[column])
    for seed in range(rounds):
        tables = np.repeat(best[None], _CANDIDATES, axis=0)
        tables[:, column] += spread * rng.standard_normal((_CANDIDATES, len(WEIGHTS)))
        losses = [_loss(table, best, column, games, seed) for table in tables]
        kept = tables[np.argsort(losses)[:_KEPT], column]
        best[column], spread = kept.mean(0), 0.6 * spread + 0.4 * kept.std(0) + 0.01
        print(f"column {column}, round {seed}: {np.median(losses):.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=14)
    parser.add_argument("--games", type=int, default=2000)
    arguments = parser.parse_args()
    rng, best = np.random.default_rng(0), np.array(list(WEIGHTS.values())).T.copy()
    for column in range(len(_RULES_BY_COLUMN)):
        _tune(best, column, arguments.rounds, arguments.games, rng)
    for name, row in zip(WEIGHTS, best.T, strict=True):
        print(f'    "{name}": {tuple(row.round(2).tolist())},')


if __name__ == "__main__":
    main()
