"""What a best response may assume of the fixed player, and how it asks that player."""

import random
from collections.abc import Iterator
from functools import cache
from itertools import count, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.network.architecture import Evaluate, best_of
from agents.network.card_scorer import CardScorer
from agents.players.greedy import Greedy
from agents.players.heuristic import Heuristic
from agents.players.identity import play_samples
from agents.players.master import Master
from agents.players.model import NetworkPlayer
from agents.players.optimal import Optimal
from agents.players.random import Random
from agents.solver import ring_task as word
from agents.solver.ring_task import CERTAIN, ONE_REPEAT_IN, Odds, Task, note_answers
from fool_env.compiled import state_of
from fool_env.engine.bitboards import ACTIONS, without_lowest
from fool_env.engine.state import LEGAL, PLAYER, State
from fool_env.errors import IllegalAction, InputError, cause_of
from fool_env.game import Game, View
from fool_env.history import states_along
from fool_env.jit import kernel
from fool_env.jit.intrinsics import lowest, scratch
from fool_env.observation import observation_size
from fool_env.players.compiled import LinkedPolicy, is_compiled
from fool_env.players.policies import Policy, Weights, handle_of
from fool_env.players.protocol import Player, is_ours
from fool_env.players.roster import Entry, Seat, observe_movers
from fool_env.rules import Rules
from fool_env.turns import rewound

_PROBES = 1024
_RECORDED_CHOICES = 32
_MOST_DEVIATIONS = 6


class Unpredictable(InputError):
    """A player has unknown randomness, or needs its earlier moves: no response can be exact."""


@kernel
def _even_odds(state: State, odds: Odds, weights: Weights) -> int:
    odds[:] = 1
    return state[LEGAL]


@cache
def _network_odds(evaluate: Evaluate) -> Policy:
    @kernel
    def network_odds(state: State, odds: Odds, weights: Weights) -> int:
        scores, actions = scratch(ACTIONS, np.float32), state[LEGAL]
        evaluate(state, weights, actions, scores)
        best = best_of(actions, scores)
        while actions:
            lag = np.float64(scores[best]) - scores[lowest(actions)]
            odds[lowest(actions)] = CERTAIN * np.exp(-lag) if lag > 0 else CERTAIN
            actions = without_lowest(actions)
        return state[LEGAL]

    return network_odds


def _compiled_odds(player: Any) -> Policy | None:
    """For those of our compiled players that draw their moves."""
    if type(player) is Random:
        return _even_odds
    if isinstance(player, NetworkPlayer) and player._sample:
        return _network_odds(player._architecture.kernels().evaluate)
    return None


def _forgets(player: Any) -> bool:
    """Whether one of our compiled players ignores `keys.HISTORY`. The tests check that."""
    if isinstance(player, NetworkPlayer):
        return isinstance(player, Master) or isinstance(player._architecture, CardScorer)
    return type(player) in (Random, Greedy, Heuristic, Optimal)


def _random_choices(rules: Rules) -> Iterator[State]:
    chance = random.Random(0)
    for seed in count():
        game = Game(rules, seed)
        while legal := game.legal_actions():
            if len(legal) > 1:
                yield state_of(game)
            game.step(chance.choice(legal))


class FixedPlayer:
    """Raises `Unpredictable`, at once or when an answer shows it.

    `sees_seats` and `sees_suits` tell whether its moves may depend on the number of its seat, and
    on the name of the trump suit. An observation shows neither.
    """

    def __init__(self, player: Player, rules: Rules) -> None:
        self._player: Any = player
        self._rules, self._entry = rules, Entry(player, rules)
        self._rng, self._rounds = np.random.default_rng(0), 0
        self._handle, self._source = self._entry.handle, word.BY_POLICY

        # A batch has many games at once, and its rounding may depend on its size.
        goes_by_position = is_compiled(player) or hasattr(player, "act_batch")
        is_known = is_ours(player) and not hasattr(player, "new_game")
        goes_by_position |= is_known
        self._recorded = None if goes_by_position else self._real_moves()
        is_our_kernel = is_ours(player) and is_compiled(player)
        self._forgets = is_our_kernel and _forgets(player)
        if is_our_kernel and (odds := _compiled_odds(player)):
            self._weights = LinkedPolicy(player, rules).weights  # The handle points at them.
            self._handle, self._source = handle_of(odds, self._weights), word.BY_ODDS
            self.mixes = True
        else:
            self.mixes = self._probe()
            if self.mixes or not is_compiled(player):
                self._source = word.BY_PYTHON

        asks_by_view = self.mixes or not (is_compiled(player) or hasattr(player, "act_batch"))
        self.sees_suits = asks_by_view and not is_known
        self.sees_seats = self.sees_suits or (is_compiled(player) and not is_ours(player))

    def _uses_chance(self, but: str = "and has no method probabilities") -> Unpredictable:
        return Unpredictable(
            f"the player {type(self._player).__name__} gave two answers in one position, {but}, so "
            "its best response cannot be exact"
        )

    def _choices(self, states: State) -> NDArray[np.int64]:
        rngs = self._rng.integers(2**64, size=(len(states), 1), dtype=np.uint64)
        return self._entry.choose(states, rngs)

    def _real_moves(self) -> tuple[State, NDArray[np.int64]]:
        """Its decisions in a few whole games, last first, before anything can have confused it."""
        states, actions = list[State](), list[int]()
        for game, seat, _ in play_samples(Seat(self._entry, self._rules), _RECORDED_CHOICES)[0]:
            before = states_along(state_of(rewound(game)), game._log)[:-1]
            own = (before[:, PLAYER] == seat) & (np.bitwise_count(before[:, LEGAL]) > 1)
            states, actions = [*states, *before[own]], [*actions, *np.array(game.history)[own]]
        return np.array(states[::-1]), np.array(actions[::-1])

    def _check_memory(self) -> None:
        """Simulated positions can put a player with memory into a state that no game would."""
        if self._recorded is None:
            return
        states, actions = self._recorded
        if not np.array_equal(self._choices(states), actions):
            raise self._uses_chance("one in a real game and one outside it")

    def _probe(self) -> bool:
        """Whether it is random. A few positions come first, since a searching player is slow."""
        states = np.array(list(islice(_random_choices(self._rules), _PROBES)))
        parts = np.split(states, [4, 8, 16, 32, 64, 256])
        try:
            if all(np.array_equal(self._choices(part), self._choices(part)) for part in parts):
                return False
        except IllegalAction:
            raise
        except Exception as error:  # The player's own code ran.
            raise Unpredictable(
                f"the player {type(self._player).__name__} failed in a position that came without "
                f"the moves before it, so its best response cannot be exact: {cause_of(error)}"
            ) from error
        if not hasattr(self._player, "probabilities"):
            raise self._uses_chance()
        if not _could_be_drawn(self._choices(states), self._probabilities(states)):
            raise self._uses_chance("and does not draw its moves by its probabilities")
        return True

    def _probabilities(self, states: State) -> NDArray[np.float64]:
        player = self._player
        observations = np.empty((len(states), observation_size(self._rules)), np.int8)
        masks = np.empty((len(states), ACTIONS), np.bool_)
        observe_movers(states, observations, masks.view(np.int8))
        if is_ours(player) and hasattr(player, "_batch_probabilities"):
            return player._batch_probabilities(observations, masks)
        views = (View(self._rules, state, state.item(PLAYER)) for state in states)
        return _checked_probabilities([player.probabilities(view) for view in views], masks, player)

    def describe(self, task: Task) -> None:
        task[word.SOURCE], task[word.HANDLE :] = self._source, self._handle
        task[word.MIXES], task[word.FORGETS] = self.mixes, self._forgets
        task[word.RNG] = self._rng.integers(2**63)

    def answer(self, questions: State, task: Task) -> None:
        """Do what a round has left to Python."""
        if task[word.STOP] == word.ILLEGAL:
            self._entry.checked(questions[-1], task.item(word.ANSWER))
        if task[word.STOP] == word.INCONSISTENT:
            raise self._uses_chance("though seldom")
        if len(questions):
            note_answers(questions, self._odds(questions), task)

    def _odds(self, states: State) -> Odds:
        if self.mixes:
            return (self._probabilities(states) * CERTAIN).astype(np.uint64)
        actions, self._rounds = self._choices(states), self._rounds + 1
        # The whole batch is repeated, since a network's rounding may depend on the batch's size.
        if self._rounds % ONE_REPEAT_IN == 0 and not np.array_equal(self._choices(states), actions):
            raise self._uses_chance("though seldom")
        self._check_memory()
        odds = np.zeros((len(states), ACTIONS), np.uint64)
        odds[np.arange(len(states)), actions] = CERTAIN
        return odds


def _checked_probabilities(rows: list[Any], masks: NDArray[np.bool_], player: Any) -> Any:
    try:
        found = np.array(rows, np.float64)
    except (TypeError, ValueError):
        found = np.zeros(0)
    fits = found.shape == masks.shape and (found >= 0).all() and not found[~masks].any()
    if not fits or not np.allclose(found.sum(axis=1), 1, atol=1e-4):
        raise InputError(
            f"probabilities of {type(player).__name__} must give {ACTIONS} numbers by action id, "
            "which sum to 1 and are 0 for illegal actions"
        )
    return found


def _could_be_drawn(actions: NDArray[np.int64], probabilities: NDArray[np.float64]) -> bool:
    """Two statistics must be near their means: the chosen action's probability, and its id."""
    rows = np.arange(len(actions))
    if not probabilities[rows, actions].all():
        return False
    for scores in (probabilities, np.broadcast_to(np.arange(ACTIONS), probabilities.shape)):
        centred = scores - (probabilities * scores).sum(axis=1, keepdims=True)
        deviation = np.sqrt((probabilities * centred**2).sum())
        if abs(centred[rows, actions].sum()) > _MOST_DEVIATIONS * deviation + 1:
            return False
    return True
