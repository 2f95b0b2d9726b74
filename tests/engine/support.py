"""Rule sets, random games, and the comparisons with the referee that many tests share."""

import os
import random
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np

from fool_env import Game, Rules
from fool_env.engine.state import PACK
from tests.referee import PASS, Referee, action_id, pack

ROOT = Path(__file__).parents[2]

ALL_RULES = [
    Rules(*values)
    for values in product(
        range(2, 7),
        (36, 52, 24, 20, 16),
        ("last_fool", "first_out"),
        ("centre", "added", "count"),
        ("aside", "refill"),
    )
]
RULE_SETS = [rules for rules in ALL_RULES if rules.deck >= 36]
RULE_SETS += [rules for rules in ALL_RULES if rules.deck < 36][::11]
SOME_RULES = [
    Rules(),
    Rules(2, 52, "last_fool", "count", "refill"),
    Rules(3, 52, "last_fool", "centre", "refill"),
    Rules(4, 36, "first_out", "added", "refill"),
    Rules(5, 36, "last_fool", "count", "aside", stalemate_after=3),
    Rules(6, 52, "last_fool", "added", "aside"),
]


def label(rules):
    return "-".join(map(str, vars(rules).values()))


def shuffled(rules, seed):
    return random.Random(seed).sample(pack(rules.deck), rules.deck)


def stacked(top, deck=36):
    """A whole deck that begins with these cards."""
    return top.split() + [card for card in pack(deck) if card not in top.split()]


def referee_of(game):
    """A referee at the start of this game's deal."""
    ids = game._state[PACK:].view(np.int8)[: game.rules.deck]
    return Referee(game.rules, [game.action_name(card) for card in ids], game.dealer)


def random_game(rules, seed):
    """Yield a game and its referee before each random step, and at the end."""
    chance, game = random.Random(seed), Game(rules, seed)
    referee = referee_of(game)
    yield game, referee
    while referee.ending is None:
        name = chance.choice(referee.legal())
        game.step(name)
        referee.step(name)
        yield game, referee


def positions(rules, seed):
    """Like `random_game`, but quicker, without a referee."""
    chance, game = random.Random(seed), Game(rules, seed)
    yield game
    while not game.is_over:
        game.step(chance.choice(game.legal_actions()))
        yield game


def play_out(game, seed=0):
    chance = random.Random(seed)
    while not game.is_over:
        game.step(chance.choice(game.legal_actions()))
    return game


def whole_lead(referee):
    return referee.lead | referee.taken | set(referee.answered)


def assert_agrees(game, referee):
    assert game.current_player == referee.player
    assert game.legal_actions() == [action_id(name, referee.trump) for name in referee.legal()]
    assert [set(hand) for hand in game.hands] == referee.hands
    assert (game.phase, game.ending) == (referee.phase, referee.ending)
    assert (game.attacker, game.defender) == (referee.attacker, referee.defender)
    assert (set(game.ring), game.centre) == (referee.ring, referee.centre)
    assert (game.drawn, game.to_answer) == (referee.drawn, referee.to_answer)
    assert set(game.lead) == whole_lead(referee)
    answered = referee.in_order(referee.taken | set(referee.answered))
    assert list(game.answers) == [referee.answered.get(card, PASS) for card in answered]
    assert set(game.discards) == referee.discards
    assert (game.quiet_bouts, game.lowest_trump) == (referee.quiet_bouts, referee.shown_trump)
    assert game.stock_size == len(referee.stock) - (referee.phase == "ring")
    assert list(game.returns) == referee.returns


def plain_slices(referee, seat, memory=True):
    """A seat's observation, slice by slice, as docs/observations.md describes it."""

    def flags(cards, width=52):
        row = [0] * width
        for card in set(cards) - {None}:
            row[action_id(card, referee.trump)] = 1
        return row

    rules, in_ring = referee.rules, referee.phase == "ring"
    seats = [(seat + place) % rules.players for place in range(rules.players)]
    capturable = referee.ring | ({referee.centre} if rules.ninth_card == "centre" else set())
    slices = {
        "hand": flags(referee.hands[seat]),
        "ring": flags(referee.ring),
        "sweeping": flags(card for card in capturable if in_ring and referee.sweeps(card)),
        "drawn": flags([referee.drawn]),
        "lead": flags(whole_lead(referee)),
        "to_answer": flags([referee.to_answer]),
        "taken": flags(referee.taken),
        "answers": flags(referee.answered.values()),
        "centre": flags([referee.centre], 13),
        "phase": [referee.phase == phase for phase in ("ring", "lead", "defence")],
        "stock_size": [len(referee.stock) - in_ring],
        "captures": [referee.captures],
        "quiet_bouts": [min(referee.quiet_bouts, 127)],
        "stalemate_warning": [max(0, 10 - (rules.stalemate_after - referee.quiet_bouts))],
        "hand_sizes": [len(referee.hands[other]) for other in seats],
        "to_act": [other == referee.player for other in seats],
        "attacker": [other == referee.attacker for other in seats],
        "defender": [other == referee.defender for other in seats],
    }
    if memory:
        seen = [flags(referee.hands[other] - referee.secret) for other in seats]
        slices |= {
            "lowest_trump": flags([referee.shown_trump], 13),
            "discards": flags(referee.discards),
            "own_seen": seen[0],
            "others_seen": [flag for row in seen[1:] for flag in row],
        }
    return slices


def assert_encodes(observation, mask, referee, seat, memory=True):
    expected = []
    for part in plain_slices(referee, seat, memory).values():
        expected += part
    assert observation.dtype == np.int8
    assert observation.tolist() == expected
    legal = referee.legal() if referee.player == seat else []
    assert mask.shape == (53,)
    assert mask.nonzero()[0].tolist() == [action_id(name, referee.trump) for name in legal]


def run_python(*arguments, cwd=ROOT, stdin=None, stderr=subprocess.PIPE, **variables):
    """Run a new interpreter, which must succeed, and return what it printed."""
    environment = {key: str(value) for key, value in (os.environ | variables).items() if value}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=environment,
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        check=False,
        timeout=1800,  # Only so that a deadlock ends.
    )
    assert done.returncode == 0, f"{done.stdout}\n{done.stderr}"
    return done.stdout
