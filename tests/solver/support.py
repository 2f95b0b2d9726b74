"""Plain expectimax over the referee, which shares no code with the search."""

import random
from fractions import Fraction

import agents
from fool_env import Game, Rules
from fool_env.compiled import state_of
from fool_env.engine.moves import start_turn
from fool_env.engine.state import DEALT, DISCARDS, RING
from fool_env.game import game_at
from tests.engine.support import referee_of
from tests.referee import PASS, RANKS, SUITS, Referee, pack

SOLVED = Rules(deck=16)


def small_ring(rules, seed):
    """A game and its referee, with the kings and aces alone: three in the ring, and four to draw.

    Plain Python can follow this to every end, which takes it minutes with all 16 cards.
    """
    chance = random.Random(seed)
    centre = chance.choice(["KS", "AS"])
    cards = chance.sample([card for card in pack(8) if card != centre], 7)
    gone = [card for card in pack(16) if card not in pack(8)]
    deal = {"cards": [*cards[:3], *gone[:5], centre, *gone[5:], *cards[3:]], "dealer": seed % 2}
    game, referee = Game(rules, **deal), Referee(rules, **deal)
    referee.ring, referee.discards, referee.stock = set(cards[:3]), set(gone), cards[3:]
    state = state_of(game)
    state[DISCARDS] = sum(1 << game.action_id(card) for card in gone)
    state[RING] &= ~state[DISCARDS]
    state[DEALT] = 12
    start_turn(state, game.current_player)
    return game_at(rules, state), referee


def late_ring(rules, seed, stock):
    """A game with so many cards face down after random moves, and its referee. None if it swept."""
    chance, game = random.Random(seed), Game(rules, seed)
    referee = referee_of(game)
    while game.phase == "ring" and game.stock_size > stock:
        name = chance.choice([name for name in referee.legal() if not referee.sweeps(name)] or [0])
        if name == 0:
            return None
        game.step(name)
        referee.step(name)
    return game, referee


def late_rings(rules, stock, number):
    found = filter(None, (late_ring(rules, seed, stock) for seed in range(10_000)))
    return [next(found) for _ in range(number)]


def _outcomes(referee, name):
    """Each equally likely referee after this action, with the card that it has drawn."""
    after = referee.copy()
    after.step(name)
    if after.phase != "ring":
        after.stock.sort()
        return [(after, None)]
    twins = [(after.copy(), card) for card in after.stock]
    for twin, card in twins:
        twin.stock = [card, *sorted(set(after.stock) - {card})]
    return twins


def _best(referee, value_after):
    """For seat 0. It stops at a sure win, which low plain cards find soonest."""
    sign, best = 1 - 2 * referee.player, -1
    order = [rank + suit for rank in RANKS for suit in SUITS]
    order = [*sorted(order, key=lambda card: card[1] == referee.trump), PASS]
    for name in sorted(referee.legal(), key=order.index):
        if (best := max(best, sign * value_after(name))) == 1:
            break
    return sign * best


def perfect_value(referee, known, by_solver=False):
    """For seat 0. `known` is a dict for the positions that it has met.

    The bouts can be left to the solver, which its own tests hold to the referee.
    """
    if referee.ending:
        return Fraction(referee.returns[0])
    if by_solver and referee.phase == "lead":
        bout = Game.from_position(referee.rules, referee.hands, referee.trump, referee.attacker)
        return Fraction(agents.solve(bout) * (1 - 2 * referee.attacker))

    def after(name):
        outcomes = _outcomes(referee, name)
        return sum(perfect_value(twin, known, by_solver) for twin, _ in outcomes) / len(outcomes)

    if (key := referee.key()) not in known:
        known[key] = Fraction(_best(referee, after))
    return known[key]


def response_value(game, referee, fixed, odds, known):
    """For seat 0, when `odds(view)` gives the probabilities of the actions in the seat `fixed`.

    The game only provides the views. Positions are merged only if they look the same.
    """
    if referee.ending:
        return referee.returns[0]

    def after(name):
        outcomes, total = _outcomes(referee, name), 0
        for twin, card in outcomes:
            child = game.clone()
            child.step(name, draw=card and [card])
            total += response_value(child, twin, fixed, odds, known)
        return total / len(outcomes)

    if (view := game.view(referee.player)) not in known:
        if referee.player == fixed:
            known[view] = sum(p * after(view.action_name(a)) for a, p in odds(view).items())
        else:
            known[view] = _best(referee, after)
    return known[view]
