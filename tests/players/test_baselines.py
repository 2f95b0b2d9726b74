"""The fixed baselines, and what holds for every compiled player."""

import random
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

import agents
from fool_env import Game, Rules
from fool_env.players.roster import Entry
from fool_env.seeds import new_rng
from tests.engine.support import RULE_SETS, label, positions, referee_of
from tests.referee import RANKS, is_lead

COMPILED = ["random", "greedy", "montecarlo", "heuristic", "ppo", "ppo:sample=true", "master"]


def plain_greedy(referee):
    """The specification of `greedy`, word for word."""

    def cost(card):
        return RANKS.index(card[0]) + 13 * (card[1] == referee.trump)

    def by_cost(cards):
        return sorted(referee.in_order(cards), key=cost)

    cards = [name for name in referee.legal() if name != "pass"]
    if not cards:
        return "pass"
    if referee.phase == "ring":
        return max([card for card in cards if not referee.sweeps(card)] or cards, key=cost)
    if referee.phase == "defence":
        return by_cost(cards)[0]

    hand = referee.hands[referee.attacker] | referee.lead
    limit = min(5, len(referee.hands[referee.defender]))
    if is_lead(hand) and len(hand) <= limit:
        lead = hand
    else:
        pool, lead = by_cost([card for card in hand if card[1] != referee.trump] or hand), []
        while len(pool) >= 3 and len(lead) + 3 <= limit:
            paired = [rank for rank in RANKS if sum(card[0] == rank for card in pool) >= 2]
            if not paired:
                break
            lead += [card for card in pool if card[0] == paired[0]][:2]
            pool = [card for card in pool if card not in lead]
        lead.append(pool[0])
    return [*by_cost(set(lead) - referee.lead), "pass"][0]


@pytest.mark.parametrize("rules", RULE_SETS, ids=label)
def test_greedy_plays_as_specified(rules):
    seed = RULE_SETS.index(rules)
    game, greedy, chance = Game(rules, seed), agents.make("greedy"), random.Random(seed)
    referee = referee_of(game)
    while not game.is_over:
        name = plain_greedy(referee)
        assert game.action_name(greedy.act(game.view(game.current_player))) == name
        if game.phase != "lead" and chance.random() < 0.2:
            name = chance.choice(referee.legal())
        game.step(name)
        referee.step(name)


def test_random_is_uniform_and_repeats_by_its_seed():
    view = Game.from_position(Rules(), ["6S AS 7H KD 9C AC", "7S"], "S", 0).view(0)

    def choices(seed):
        player = agents.make("random", seed=seed)
        return [player.act(view) for _ in range(1200)]

    counts = Counter(choices(0))
    assert sorted(counts) == view.legal_actions()
    assert chisquare(list(counts.values())).pvalue > 0.001
    assert choices(0) == choices(0) != choices(1)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "opponent"), [("greedy", "random"), ("montecarlo", "greedy")])
def test_each_baseline_is_the_fool_in_about_a_ninth_of_games_against_the_last(name, opponent):
    assert 0.07 < agents.match(name, opponent, games=500, seed=0).fool_rate.value < 0.16


def test_montecarlo_finds_a_win_that_greedy_misses():
    # Greedy leads the six, and the defender beats it and goes out. The ace cannot be beaten.
    view = Game.from_position(Rules(), ["6S AH", "7S"], "D", 0).view(0)
    assert view.action_name(agents.make("greedy").act(view)) == "6S"
    assert view.action_name(agents.make("montecarlo", seed=0).act(view)) == "AH"


@pytest.mark.parametrize("name", COMPILED)
def test_a_compiled_player_is_legal_and_reads_nothing_hidden(name):
    """Kernels hand over the true state. Random games reach states that the player would not."""
    player, rng, asked = agents.make(name), np.random.default_rng(0), Counter()
    stride = 12 if name == "montecarlo" else 3
    for seed, rules in enumerate(RULE_SETS):
        entry = Entry(player, rules)
        assert entry.is_compiled
        for step, game in enumerate(positions(rules, seed)):
            if step > 90:
                break
            if (step + seed) % stride or len(game.legal_actions()) < 2:
                continue
            view, before = game.view(game.current_player), game._state.copy()
            action = entry.choose(game._state[None], new_rng(step)[None]).item()
            assert action in game.legal_actions()
            assert np.array_equal(game._state, before)
            assert entry.choose(view.sample(rng)._state[None], new_rng(step)[None]) == [action]
            player.reseed(step)
            assert player.act(view) == action
            asked[game.phase] += 1
    assert min(asked[phase] for phase in ("ring", "lead", "defence")) > 40
