"""The blunder rate, against a count made from the records."""

import math
from collections import Counter

import numpy as np
import pytest

import agents
from agents.arena import Blunders, Comparison
from agents.solver import why_unsolvable
from fool_env import Rules
from tests.arena.support import by_name, quietly, untimed

MOST = 10


def cards_in_play(game):
    """Counted from the other side: what was dealt, less what is discarded or beaten."""
    beaten = len(game.answers) - game.answers.count("pass")
    return game.rules.deck - game.stock_size - len(game.discards) - 2 * beaten


@pytest.mark.parametrize("rules", [Rules(), Rules(3, stock="refill")], ids=repr)
def test_blunders_are_the_moves_that_lower_the_exact_value(rules):
    result = quietly(["random", "greedy"], rules, deals=12, blunders=Blunders(MOST))
    counts = Counter()
    for number in result.games()["game"]:
        record = result.record(number)
        game = record.game
        while game.history:
            action = game.history[-1]
            game.undo()
            if len(game.legal_actions()) > 1 and not why_unsolvable(game):
                key = record.players[game.current_player], min(cards_in_play(game), MOST + 1)
                counts[*key, "decisions"] += 1
                if key[1] <= MOST:
                    values = agents.action_values(game)
                    counts[*key, "mattered"] += len(set(values.values())) > 1
                    counts[*key, "blunders"] += values[action] < agents.solve(game)
    rows = result.blunders(width=1)
    columns = "decisions", "mattered", "blunders"
    assert counts == Counter(
        {(r["entrant"], r["min_cards"], c): r[c] for r in rows for c in columns}
    )
    own = [row for row in result.blunders() if row["entrant"] == "random"]
    decisions, mattered, blunders = (sum(row[name] for row in own) for name in columns)
    overall = by_name(result.standings())["random"]
    assert blunders > 0
    assert overall["blunder_rate"] == blunders / mattered
    assert overall["unsolved_share"] == counts["random", MOST + 1, "decisions"] / decisions


class Perfect:
    def act(self, view):
        if why_unsolvable(view) or cards_in_play(view) > MOST:
            return agents.make("greedy").act(view)
        values = agents.action_values(view.sample(np.random.default_rng(0)))
        return max(values, key=values.get)


def test_a_perfect_player_makes_none():
    figures = agents.match(Perfect(), "greedy", games=30, blunders=Blunders(MOST))
    assert figures.blunder_rate.value == 0 < figures.blunder_rate.high


def test_a_small_budget_leaves_more_unsolved():
    def unsolved(nodes):
        budget = Blunders(max_cards=18, nodes=nodes)
        return agents.match("greedy", "greedy", games=4, blunders=budget).unsolved_share.value

    assert unsolved(1) > unsolved(100_000)


def test_verdicts_are_saved_and_shown_and_the_copies_are_not_judged(tmp_path):
    options = {"against": "greedy", "blunders": Blunders(MOST), "save": tmp_path / "run"}
    result = quietly(["random"], deals=10, **options)
    assert untimed(Comparison.load(tmp_path / "run")) == untimed(result)
    assert math.isnan(by_name(result.standings())["greedy"]["blunder_rate"])
    assert "solved up to 10 cards within 1,000,000 nodes" in str(result)
    assert agents.match("random", "greedy", games=2).blunder_rate is None
