"""The solver against plain minimax over the referee, and its budgets and refusals."""

import os
import random
import signal
import threading
from itertools import combinations, product

import numpy as np
import pytest

import agents
from agents.solver import proof, prover, relaxed
from agents.tactics import MAX_LEADS, left_after_run, list_defences, list_leads
from fool_env import Game, InputError, Rules
from fool_env.cards import ACTION_IDS
from tests.engine.support import run_python
from tests.referee import Referee, beats, is_lead, pack

HARD = "6S 8S TS JS QS AS 7H JH QH KH AH 7D 9D TD AD 7C 8C TC"
MORE_RULES = [
    Rules(goal="first_out"),
    Rules(stock="refill"),
    Rules(players=3),
    Rules(stalemate_after=1),
    Rules(stalemate_after=3),
]


def hard_game():
    attacker = HARD.split()
    return Game.from_position(Rules(), [attacker, set(pack(36)) - set(attacker)], "S", 0)


def minimax(referee, seat, known):
    """The sign of this seat's return, with best play by the two who hold cards."""
    if referee.ending:
        return int(np.sign(referee.returns[seat]))
    key, mover = referee.key(), referee.player
    if key not in known:
        best = -1
        for name in referee.legal():
            if (best := max(best, minimax(after(referee, name), mover, known))) == 1:
                break
        known[key] = best
    return known[key] if seat == mover else -known[key]


def after(referee, name):
    child = referee.copy()
    child.step(name)
    return child


def random_hands(rng, cards):
    """From few ranks, so that pairs and long leads are common."""
    ranks = rng.sample("6789TJQKA", rng.choice([3, 3, 4, 6]))
    dealt = rng.sample([card for card in pack(36) if card[0] in ranks], cards)
    cut = rng.randint(max(1, cards // 2 - 2), min(cards - 1, cards // 2 + 2))
    return [dealt[:cut], dealt[cut:]]


@pytest.mark.parametrize(
    "rules",
    [
        Rules(),
        Rules(stalemate_after=2),
        *(pytest.param(rules, marks=pytest.mark.slow) for rules in MORE_RULES),
    ],
    ids=str,
)
def test_every_step_has_the_value_of_minimax(rules):
    rng, values, phases = random.Random(str(rules)), set(), set()
    drawn = [["6S"], ["7S"]]
    for dealt in [drawn, *(random_hands(rng, rng.randint(2, 10)) for _ in range(40))]:
        hands = dealt + [[]] * (rules.players - 2)
        trump = rng.choice("SHDC")
        game = Game.from_position(rules, hands, trump, 0)
        referee, known = Referee.from_position(rules, hands, trump, 0), {}
        while not game.is_over:
            expected = {
                game.action_id(name): minimax(after(referee, name), referee.player, known)
                for name in referee.legal()
            }
            assert agents.action_values(game) == expected
            assert agents.solve(game) == max(expected.values())
            values |= set(expected.values())
            phases.add((game.phase, bool(game.lead), bool(game.answers)))
            name = rng.choice(referee.legal())
            game.step(name)
            referee.step(name)
    assert values == {-1, 0, 1}
    assert len(phases) == 4


def test_larger_positions_agree_with_their_actions_and_with_a_tiny_table(monkeypatch):
    rng = random.Random(1)
    deals = [rng.sample(pack(36), 16) for _ in range(20)]
    games = [Game.from_position(Rules(), [cards[:8], cards[8:]], "H", 0) for cards in deals]
    values = [agents.solve(game) for game in games]
    assert values == [max(agents.action_values(game).values()) for game in games]
    assert {1, -1} <= set(values)
    monkeypatch.setattr(prover, "_TABLE_WORDS", 256)
    assert values == [agents.solve(game) for game in games]


def bits(cards):
    return sum(1 << ACTION_IDS[0][card] for card in cards)


def test_a_win_that_is_seen_without_search_is_a_win():
    rng, seen = random.Random(2), 0
    for _ in range(400):
        hands = random_hands(rng, rng.randint(4, 11))
        if left_after_run(*map(bits, hands)) == 0:
            seen += 1
            assert minimax(Referee.from_position(Rules(), hands, "S", 0), 0, {}) == 1, hands
    assert seen > 100


def relaxed_wins(games, sizes):
    """Hands, of which the first is to lead, and the seat that wins the relaxed game."""
    rng, table = random.Random(5), np.zeros(1 << 16, np.int64)
    task = prover.Prover(prover.Budget()).task
    task[relaxed.GIVE_UP_AT] = task[proof.NODE_LIMIT]
    for _ in range(games):
        plain = [card for card in pack(36) if card[1] != "S" and card[0] in "6789T"]
        size, trumps = rng.choice(sizes), rng.randint(2, 6)
        dealt = rng.sample([c for c in pack(36) if c[1] == "S"], trumps)
        dealt = rng.sample(dealt + rng.sample(plain, size - trumps), size)
        cut = rng.randint(2, size - 2)
        hands = [dealt[:cut], dealt[cut:]]
        for seat in (0, 1):
            own, other = bits(hands[seat]), bits(hands[1 - seat])
            beyond_a_run = seat == 1 or left_after_run(own, other) > 0
            if beyond_a_run and relaxed.wins_relaxed(table, task, own, other, 1 - seat):
                yield hands, seat


@pytest.mark.slow
def test_a_win_in_the_relaxed_game_is_a_win():
    wins = list(relaxed_wins(1000, range(6, 11)))
    for hands, seat in wins:
        assert minimax(Referee.from_position(Rules(), hands, "S", 0), seat, {}) == 1, hands
    assert min(np.bincount([seat for _, seat in wins])) > 30


def test_a_larger_win_in_the_relaxed_game_has_a_proof_without_it():
    # This stalemate is near enough to switch the relaxed game off, but these hands cannot reach it.
    rules, wins = Rules(stalemate_after=relaxed.MOST_CARDS), list(relaxed_wins(9000, range(11, 18)))
    games = [Game.from_position(rules, hands, "S", 0) for hands, _ in wins]
    values = agents.solve_many(games, nodes=10**8)
    assert values.tolist() == [1 if seat == 0 else -1 for _, seat in wins]
    assert min(np.bincount([seat for _, seat in wins])) > 100


def test_a_relaxed_win_meets_the_opponent_who_takes_a_card_that_it_could_beat():
    """Only 6H wins here. The opponent can beat it with 9H, but may also take it."""
    trumps, other = bits(["8S", "TS", "KS"]), bits(["6S", "QS", "AS", "8H", "9H", "8C"])
    table, task = np.zeros(1 << 12, np.int64), prover.Prover(prover.Budget()).task

    def wins(hand, other, nodes):
        task[relaxed.GIVE_UP_AT] = task[relaxed.NODES] + nodes
        return relaxed.wins_relaxed(table, task, hand, other, 1)

    # Without nodes, the search knows only what an earlier proof has left in the table.
    assert not wins(trumps, other | bits(["6H"]), nodes=0)
    assert wins(trumps | bits(["6H"]), other, nodes=10_000)
    assert wins(trumps, other | bits(["6H"]), nodes=0)


def test_the_relaxed_game_has_room_for_a_hand_full_of_pairs():
    hand = bits(sorted(pack(52))[: relaxed.MOST_CARDS])
    listed = list_leads(hand, hand, 5, np.empty(MAX_LEADS, np.int64))
    assert 2000 < listed <= relaxed.MOST_RELAXED_LEADS


DEEP_IN_A_SMALL_STACK = """
import threading
from agents.solver import prover, relaxed
from fool_env.cards import ACTION_IDS
import numpy as np

hands = (
    "3S 5S 7S TS JS QS KS AS TH QD KD AD AC",
    "2S 4S 6S 8S 9S 2H 4H 5H 6H 9H KH AH 3D 4D 5D 8D 9D TD 7C 8C 9C TC",
)
own, other = (sum(1 << ACTION_IDS[0][card] for card in hand.split()) for hand in hands)
table, task = np.zeros(1 << 16, np.int64), prover.Prover(prover.Budget()).task
relaxed.wins_relaxed(table, task, own, other, 0)  # Compile. This task gives up at once.
task[relaxed.GIVE_UP_AT] = 10**7
threading.stack_size(512 * 1024)
thread = threading.Thread(target=relaxed.wins_relaxed, args=(table, task, own, other, 0))
thread.start()
thread.join()
print(task[relaxed.NODES])
"""


def test_a_deep_relaxed_line_fits_a_small_stack():
    assert int(run_python("-c", DEEP_IN_A_SMALL_STACK)) > 1000


@pytest.mark.parametrize("limit", [1, 2, 3, 4, 5])
def test_each_lead_is_listed_once(limit):
    hand, out = "6S 6H 6D 6C 7S 7H 7D 9H 9C AD".split(), np.empty(MAX_LEADS, np.int64)  # noqa: SIM905
    leads = (cards for size in range(1, limit + 1) for cards in combinations(hand, size))
    listed = out[: list_leads(bits(hand), bits(hand), limit, out)]
    assert sorted(listed) == sorted(bits(cards) for cards in leads if is_lead(cards))


def test_each_defence_is_listed_once():
    rng, out = random.Random(4), np.empty(10_000, np.int64)
    for _ in range(300):
        suits, size = rng.choice(["SH", "SHD", "SHDC"]), rng.randint(1, 5)
        cards = rng.sample([card for card in pack(36) if card[1] in suits], size + 7)
        lead, hand = cards[:size], cards[size:]
        # A led card that is taken stands for itself.
        options = [[led, *(card for card in hand if beats(card, led, "S"))] for led in lead]
        expected = {bits(chosen) for chosen in product(*options) if len(set(chosen)) == size}
        listed = out[: list_defences(bits(hand), bits(lead), out)]
        assert sorted(listed) == sorted(expected), (lead, hand)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hands", "value"),
    [
        (["6S 8S QS 7H TC", "JS KH 9D JD KC"], 0),
        (["JS KS 9H QH JC", "TS QS JH TC KC"], 0),
        (["9S AS 9H TH AH 7D QC", "7S 8S KS 7H JH JD AD"], -1),
    ],
)
def test_a_defence_may_spend_a_low_trump_on_a_plain_card_and_a_high_one_on_a_trump(hands, value):
    referee = Referee.from_position(Rules(), [hand.split() for hand in hands], "S", 0)
    assert agents.solve(Game.from_position(Rules(), hands, "S", 0)) == value
    assert minimax(referee, 0, {}) == value


@pytest.mark.parametrize("budget", [{"nodes": 1}, {"nodes": 50_000}, {"seconds": 0.01}])
def test_a_spent_budget_gives_unknown(budget):
    assert agents.solve(hard_game(), **budget) is None
    assert set(agents.action_values(hard_game(), **budget).values()) == {None}


def test_a_budget_never_gives_a_wrong_value():
    rng, outcomes = random.Random(3), set()
    for _ in range(30):
        cards = rng.sample(pack(36), 14)
        game = Game.from_position(Rules(), [cards[:7], cards[7:]], "S", 0)
        limited = agents.solve(game, nodes=300)
        assert limited in (None, agents.solve(game))
        outcomes.add(limited is None)
    assert outcomes == {True, False}


def test_ctrl_c_stops_a_search_without_a_budget():
    agents.solve(hard_game(), nodes=1000)  # Compile first.
    attacker = pack(52)[::2]
    game = Game.from_position(Rules(deck=52), [attacker, set(pack(52)) - set(attacker)], "H", 0)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            agents.solve(game)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)


def finished():
    game = Game.from_position(Rules(), [["6S"], ["7H"]], "S", 0)
    game.step("6S")
    game.step("pass")
    return game


@pytest.mark.parametrize(
    ("game", "budget", "cause"),
    [
        (Game(seed=0), {}, "ring"),
        (finished(), {}, "over"),
        (Game.from_position(Rules(players=3), ["6S", "7S", "8S"], "S", 0), {}, "more than two"),
        (Game.from_position(Rules(stock="refill"), ["6S", "7S"], "S", 0, stock="8S"), {}, "stock"),
        (hard_game().view(0), {}, "takes a Game"),
        (hard_game(), {"seconds": float("nan")}, "seconds"),
        (hard_game(), {"nodes": 0}, "nodes"),
    ],
)
def test_what_has_no_exact_value_is_refused_with_the_reason(game, budget, cause):
    with pytest.raises(InputError, match=cause):
        agents.solve(game, **budget)
