"""The exact best response to a fixed player, and that player's fool rate against it."""

from collections.abc import Iterator
from dataclasses import astuple
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from agents.evaluation.fixed_player import FixedPlayer
from agents.players.identity import spare_seat
from agents.report.intervals import Estimate, mean_share
from agents.solver.expectimax import MOST_CARDS
from agents.solver.ring import Rounds, check_solved, new_task
from agents.solver.ring_table import new_table
from agents.solver.ring_task import WIN
from fool_env.arrays import Ints
from fool_env.cards import members
from fool_env.compiled import state_of
from fool_env.engine.bitboards import TRUMPS, pack_of
from fool_env.engine.dealing import RING_SIZE, lay_out
from fool_env.engine.state import NOBODY, PLAYER, State, pack_order
from fool_env.errors import whole_number
from fool_env.game import View
from fool_env.jit import kernel
from fool_env.players.protocol import check_turn
from fool_env.players.roster import Entry
from fool_env.rules import Rules, blank_state
from fool_env.seeds import seed_word
from fool_env.threads import MAX_THREADS

MAX_DEALS = 10**7
_QUESTIONS_A_ROUND = 8192
_MEGABYTES, _MEGABYTES_FOR_ALL_LAYOUTS = 128, 512
_PARTS = 200  # for the progress bar
_LEAST_DEALS_A_PART = 32

Packs = NDArray[np.int8]
"""A row of action ids for each deal, in dealing order."""


def all_packs(rules: Rules) -> Packs:
    """Each layout of ring and centre, with each first draw. All these are equally likely."""
    cards, layouts = members(pack_of(rules.deck)), []
    for centre in members(pack_of(rules.deck) & TRUMPS):
        others = [card for card in cards if card != centre]
        for ring in combinations(others, RING_SIZE):
            layouts.append([*ring, centre, *(card for card in others if card not in ring)])
    table, stock = np.split(np.array(layouts, np.int8), [RING_SIZE + 1], axis=1)
    packs = [np.hstack([table, np.roll(stock, turn, axis=1)]) for turn in range(stock.shape[1])]
    return np.stack(packs, axis=1).reshape(-1, rules.deck)


def random_packs(rules: Rules, deals: int, rng: np.random.Generator) -> Packs:
    cards = np.array(members(pack_of(rules.deck)), np.int8)
    centres = rng.choice(members(pack_of(rules.deck) & TRUMPS), deals)
    others = np.tile(cards, (deals, 1))[cards != centres[:, None]].reshape(deals, -1)
    return np.insert(rng.permuted(others, axis=1), RING_SIZE, centres, axis=1)


def trumps_and_dealers(suits_matter: bool, seats_matter: bool) -> NDArray[np.int64]:
    """A row for each way to start a game from one pack that a player can tell from the others."""
    ways = product(range(4 if suits_matter else 1), range(2 if seats_matter else 1))
    return np.array(list(ways), np.int64)


@kernel
def _lay_out_all(states: State, packs: Packs, ways: NDArray[np.int64]) -> None:
    for row in range(len(states)):
        order = pack_order(states[row])
        for place in range(packs.shape[1]):
            order[place] = packs[row, place]
        lay_out(states[row], ways[row, 0], ways[row, 1])


def openings(rules: Rules, packs: Packs, ways: NDArray[np.int64]) -> State:
    """A state for each pack, with the trump suit and the dealer in its row of `ways`."""
    states = np.tile(blank_state(rules), (len(packs), 1))
    _lay_out_all(states, packs, ways)
    return states


class BestResponse:
    """A player that does as well as can be done against `player`, whom it may ask.

    It is for two players, `stock="aside"` and at most 20 cards. It raises `Unpredictable` for a
    player whose moves it cannot foresee. `megabytes`, a power of two, sizes its table.
    """

    def __init__(
        self, player: Any, rules: Rules, *, threads: int = 1, megabytes: int = _MEGABYTES
    ) -> None:
        if rules.players != 2 or rules.stock != "aside" or rules.deck > MOST_CARDS:
            check_solved(rules, "an exact best response")
        self._rules, self._threads = rules, whole_number("threads", threads, 1, MAX_THREADS)
        self.fixed = FixedPlayer(spare_seat(Entry(player, rules, 0)).player, rules)
        self._table = new_table(megabytes)

    def _values(self, states: State, actions: Ints, fixed_seats: Ints) -> Ints:
        """The responder's, from -WIN to WIN."""
        rounds = Rounds(states, actions, fixed_seats, _QUESTIONS_A_ROUND)
        while not rounds.are_done:
            tasks = [new_task(self._table) for _ in range(self._threads)]
            for task in tasks:
                self.fixed.describe(task)
            for task, questions in zip(tasks, rounds.run(tasks), strict=True):
                self.fixed.answer(questions, task)
        return np.where(fixed_seats == 1, rounds.values, -rounds.values)

    def action_values(self, view: View) -> dict[int, float]:
        """The return that this seat can expect after each legal action."""
        check_turn(view)
        actions = np.array(view.legal_actions(), np.int64)
        states = np.tile(state_of(view), (len(actions), 1))
        values = self._values(states, actions, 1 - states[:, PLAYER]) / WIN
        return dict(zip(actions.tolist(), values.tolist(), strict=True))

    def __deepcopy__(self, memo: Any) -> "BestResponse":
        return self  # Its table holds values, and nothing of any one game.

    def act(self, view: View) -> int:
        check_turn(view)
        if len(legal := view.legal_actions()) == 1:
            return legal[0]
        values = self.action_values(view)
        return max(values, key=values.__getitem__)

    def _gains(self, packs: Packs, ways: Ints, progress: bool) -> Iterator[Ints]:
        """For each deal, the sum of the responder's values in the two seats. They come in parts."""
        size = max(_LEAST_DEALS_A_PART, len(packs) // _PARTS)
        with tqdm(total=len(packs), unit="deal", disable=not progress, leave=False) as bar:
            for start in range(0, len(packs), size):
                part = openings(
                    self._rules, packs[start : start + size], ways[start : start + size]
                )
                states, seats = np.repeat(part, 2, axis=0), np.arange(2 * len(part)) % 2
                values = self._values(states, np.full_like(seats, NOBODY), seats)
                bar.update(len(part))
                yield values.reshape(-1, 2).sum(axis=1)

    def fool_rate_in_all(self, progress: bool = False) -> Estimate:
        packs = all_packs(self._rules)
        ways = trumps_and_dealers(self.fixed.sees_suits, self.fixed.sees_seats)
        every = np.tile(packs, (len(ways), 1)), np.repeat(ways, len(packs), axis=0)
        gains = np.concatenate(list(self._gains(*every, progress))).tolist()
        rate = 0.5 + sum(gains) / (4 * WIN * len(gains))
        return Estimate(rate, rate, rate)

    def fool_rates_in_sample(
        self, deals: int, seed: int | None, progress: bool = False
    ) -> Iterator[tuple[int, Estimate]]:
        """Now and then, how many deals are done, and the fool rate in those."""
        rng, gains = np.random.default_rng(seed_word(seed)), np.zeros(0, np.int64)
        packs = random_packs(self._rules, deals, rng)
        ways = rng.choice(trumps_and_dealers(self.fixed.sees_suits, self.fixed.sees_seats), deals)
        for part in self._gains(packs, ways, progress):
            gains = np.concatenate([gains, part])
            # Over both seats, the responder never does worse than even.
            edge = mean_share(np.maximum(0, gains) / (2 * WIN))
            yield len(gains), Estimate(*((1 + end) / 2 for end in astuple(edge)))


def exact_fool_rate(
    player: Any,
    rules: Rules,
    deals: int | None,
    seed: int | None = 0,
    *,
    threads: int = 1,
    progress: bool = False,
) -> Estimate:
    """The player's fool rate against its exact best response, over both seats, in the solved game.

    A game without a fool counts as 1/2. Raises `Unpredictable` as `BestResponse` does.

    Args:
        player: A player or a name.
        rules: Those of the solved game.
        deals: So many random layouts, each with its first draw, give an interval. The later draws
            are not sampled. None is for all layouts, and gives an interval without a width.
        seed: Fixes the sample, which is the same for every player.
        threads: Share the deals. The result does not depend on their number.
        progress: Show a bar on standard error.
    """
    check_solved(rules, "an exact best response")
    if deals is None:
        response = BestResponse(
            player, rules, threads=threads, megabytes=_MEGABYTES_FOR_ALL_LAYOUTS
        )
        return response.fool_rate_in_all(progress)
    deals = whole_number("deals", deals, 1, MAX_DEALS)
    response = BestResponse(player, rules, threads=threads)
    *_, (_, rate) = response.fool_rates_in_sample(deals, seed, progress)
    return rate
