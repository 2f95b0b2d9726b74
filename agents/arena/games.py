"""Finished deals. Only their moves are kept: outcomes, states and blunders follow from those."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.arena.plan import Blunders, Plan
from agents.solver.judging import ActionValues
from agents.solver.prover import Budget, settle_all
from agents.solver.solvable import are_solvable, cards_in_play
from fool_env.arrays import Bytes, Ints
from fool_env.compiled import HANDS, IN_RING, PHASE, PLAYER, PLAYERS, count, is_over, play_if_legal
from fool_env.engine.chance import Rng
from fool_env.engine.dealing import deal, next_dealer
from fool_env.engine.moves import play
from fool_env.engine.state import DEALER, DECIDED, LEGAL, NOBODY, STATE_SIZE, State, copy_state
from fool_env.errors import InputError
from fool_env.game import Game, game_at
from fool_env.jit import inline, kernel
from fool_env.rules import blank_state

Doubles = NDArray[np.float64]

FORFEIT = 255
"""In place of an action: the seat to act gives up, and is the fool. It is the game's last step."""

# The columns of a judged decision, and the values of its verdict.
GAME, SEAT, CARDS_IN_PLAY, VERDICT = range(4)
UNSOLVED, NO_MATTER, SOUND, BLUNDER = range(4)


@inline
def give_up(state: State) -> None:
    """End the game as if only the seat to act held a card, so that it deals the next."""
    for seat in range(state[PLAYERS]):
        state[HANDS + seat] = seat == state[PLAYER]
    state[PHASE], state[PLAYER], state[LEGAL] = DECIDED, NOBODY, 0


@kernel
def score_games(
    state: State,
    packs: Rng,
    series: int,
    moves: NDArray[np.uint8],
    out: tuple[Bytes, Bytes, Bytes, Bytes, NDArray[np.int32], NDArray[np.bool_]],
) -> bool:
    """Replay the moves, game after game. Tell whether they are exactly these games."""
    dealers, endings, after_ring, at_end, steps, forfeits = out
    used = 0
    for game in range(len(dealers)):
        deal(state, packs[game // series :], next_dealer(state) if game % series else NOBODY)
        while not is_over(state):
            in_ring = state[PHASE] == IN_RING
            steps[game, state[PLAYER]] += 1
            if used < len(moves) and moves[used] == FORFEIT:
                forfeits[game, state[PLAYER]] = True
                break
            if used == len(moves) or not play_if_legal(state, int(moves[used])):
                return False
            used += 1
            if in_ring and state[PHASE] != IN_RING:
                for seat in range(state[PLAYERS]):
                    after_ring[game, seat] = count(state[HANDS + seat])
        for seat in range(state[PLAYERS]):
            at_end[game, seat] = count(state[HANDS + seat])
        if not is_over(state):
            give_up(state)
            used += 1
        dealers[game], endings[game] = state[DEALER], state[PHASE]
    return used == len(moves)


@kernel
def replay_games(
    state: State, packs: Rng, series: int, moves: NDArray[np.uint8], before: State
) -> None:
    """Write the state before each move. The moves have passed `score_games`."""
    used = 0
    for game in range(len(packs) * series):
        deal(state, packs[game // series :], next_dealer(state) if game % series else NOBODY)
        while not is_over(state):
            copy_state(state, before[used])
            if moves[used] == FORFEIT:
                give_up(state)
            else:
                play(state, int(moves[used]))
            used += 1


class Played(NamedTuple):
    """What a worker returns and a run file holds. The moves make any game whole again."""

    deals: range
    moves: NDArray[np.uint8]  # game after game
    seconds: NDArray[np.float32]  # by game and seat
    judged: NDArray[np.int32]


@dataclass(frozen=True)
class Games:
    """Consecutive deals. Except the last two, arrays are by game, or by game and seat."""

    lineups: Bytes
    dealers: Bytes
    endings: Bytes
    after_ring: Bytes  # cards in hand, or -1 after a forfeit in the ring
    at_end: Bytes
    steps: NDArray[np.int32]
    forfeits: NDArray[np.bool_]
    seconds: NDArray[np.float32]
    moves: NDArray[np.uint8]
    judged: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.dealers)

    @cached_property
    def offsets(self) -> Ints:
        """Where each game's moves start, and where the last one's end."""
        return np.concatenate([[0], self.steps.sum(axis=1).cumsum()])

    @property
    def game_of_each_move(self) -> Ints:
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    @cached_property
    def _losers(self) -> NDArray[np.bool_]:
        by_cards = (self.at_end > 0) & (self.endings == DECIDED)[:, None]
        return np.where(self.forfeits.any(axis=1, keepdims=True), self.forfeits, by_cards)

    @cached_property
    def fools(self) -> Doubles:
        """Each game has one fool to share: among its losers, or among all if it has none."""
        sharing = self._losers | (self.endings != DECIDED)[:, None]
        return sharing / sharing.sum(axis=1, keepdims=True)

    @cached_property
    def returns(self) -> Doubles:
        out = ~self._losers
        return out / out.sum(axis=1, keepdims=True) - self.fools

    def game(self, plan: Plan, number: int) -> Game:
        moves = self.moves[self.offsets[number] : self.offsets[number + 1]]
        return game_after(plan, number, int(self.dealers[number]), moves[moves != FORFEIT].tolist())

    def head(self, games: int) -> "Games":
        by_game = {field.name: getattr(self, field.name)[:games] for field in fields(self)[:-2]}
        judged = self.judged[self.judged[:, GAME] < games]
        return Games(**by_game, moves=self.moves[: self.offsets[games]], judged=judged)


def joined(parts: Sequence[Games]) -> Games:
    names = [field.name for field in fields(Games)]
    return Games(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def scored(plan: Plan, played: Played) -> Games:
    """Outcomes come from replaying the moves, which also checks those read from a file."""
    games, seats = played.seconds.shape
    out = (
        np.empty(games, np.int8),
        np.empty(games, np.int8),
        np.full((games, seats), -1, np.int8),
        np.empty((games, seats), np.int8),
        np.zeros((games, seats), np.int32),
        np.zeros((games, seats), np.bool_),
    )
    packs = plan.packs(played.deals)
    if not score_games(blank_state(plan.rules), packs, plan.series, played.moves, out):
        raise InputError("the moves do not fit the deals")
    lineups = np.repeat(plan.lineups(played.deals), plan.series, axis=0)
    return Games(lineups, *out, played.seconds, played.moves, played.judged)


def replayed(plan: Plan, deals: range, moves: NDArray[np.uint8]) -> State:
    """The state before each move of these scored deals."""
    states = np.empty((len(moves), STATE_SIZE), np.int64)
    replay_games(blank_state(plan.rules), plan.packs(deals), plan.series, moves, states)
    return states


def game_after(plan: Plan, number: int, dealer: int, moves: Iterable[int]) -> Game:
    """A game of the run, dealt again and played up to the last of these moves."""
    index, state = number // plan.games_per_deal, blank_state(plan.rules)
    pack = plan.packs(range(index, index + 1))
    for _ in range(number % plan.series + 1):
        deal(state, pack, dealer)
    game = game_at(plan.rules, state)
    for action in moves:
        game.step(action)
    return game


def _verdicts(states: State, actions: NDArray[np.uint8], settings: Blunders) -> NDArray[np.int64]:
    values = settle_all(states, Budget(settings.seconds, settings.nodes), each_action=True).values
    solved = ActionValues(values, np.bitwise_count(states[:, LEGAL]))
    cases = [~solved.are_complete, ~solved.choice_matters, solved.losses(actions) == 0]
    return np.select(cases, [UNSOLVED, NO_MATTER, SOUND], BLUNDER)


def judge(plan: Plan, played: Played) -> NDArray[np.int32]:
    """A row for each decision that has an exact value. An opponent's copies are not judged."""
    assert plan.blunders
    games, states = scored(plan, played), replayed(plan, played.deals, played.moves)
    game, seat = games.game_of_each_move, states[:, PLAYER]
    entered = len(plan.entrants) - 1 if plan.against else len(plan.entrants)
    is_entrant = games.lineups[game, seat] < entered
    is_decision = is_entrant & (np.bitwise_count(states[:, LEGAL]) > 1) & are_solvable(states)
    is_decision &= played.moves != FORFEIT
    cards, verdicts = cards_in_play(states), np.full(len(states), UNSOLVED)
    tried = is_decision & (cards <= plan.blunders.max_cards)
    verdicts[tried] = _verdicts(states[tried], played.moves[tried], plan.blunders)
    number = played.deals.start * plan.games_per_deal + game
    return np.stack([number, seat, cards, verdicts], axis=1)[is_decision].astype(np.int32)
