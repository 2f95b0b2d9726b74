"""Play the games of a run, and credit each decision along its own seat's later decisions.

A rollout is a table with a row for each of the learner's moves, in the order of play. A decision
becomes a sample when its seat decides again, or when its game ends. Until then it waits, and its
row is carried over to the start of the next rollout.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from agents.network.pytorch import initial_state, map_state
from agents.training.networks import Inputs, InputStore, Network, choose
from agents.training.vec_env import SB3VecEnv
from fool_env.arrays import Bytes, Flags, Floats, Ints
from fool_env.envs.batch import Batch, BatchStep
from fool_env.errors import InputError
from fool_env.jit import kernel
from fool_env.players.names import name_of
from fool_env.players.protocol import Player
from fool_env.rules import Rules

Reward = Callable[..., Any]
State = Any  # A recurrent network's: a tensor or a tuple of them. Any other network's is None.

ENDED, WAITING = -1, -2  # In place of the row of a seat's next decision.
CHUNK = 32  # A recurrent network's gradient goes back through at most so many of a seat's moves.
_MOST_STEPS_WITHOUT_A_CHOICE = 2000


class Diverged(FloatingPointError):
    """The network gives NaN."""


class Games:
    """`opposed` games against opponents, and then `own` games with the learner in every seat.

    `observations`, `masks` and `seats` are about the move that each game waits for. Against
    opponents, the learner's seat counts as seat 0. Both kinds of game take the `options`.
    """

    def __init__(
        self,
        rules: Rules,
        opponents: list[Player],
        opposed: int,
        own: int,
        seed: int,
        **options: Any,
    ) -> None:
        self.vec_env = SB3VecEnv(
            opposed, opponents=opponents, strict=True, dtype="int8", **options, **vars(rules)
        )
        self._opposed = self.vec_env.envs  # Stepped directly, since nothing reads SB3's infos.
        self._batch = Batch(rules, own, seed, **options) if own else None
        self.size, self.players = opposed + own, rules.players
        observations, _ = self._opposed.reset(seed=seed)
        self._wait_for(observations, self._batch.reset() if self._batch else None)

    def _wait_for(self, observations: Bytes, own: BatchStep | None) -> None:
        self.observations, self.masks = observations, self._opposed.action_masks()
        self.seats = np.zeros(len(observations), np.int64)
        if own:
            self.observations = np.concatenate([observations, own.observation])
            self.masks = np.concatenate([self.masks, own.action_mask])
            self.seats = np.concatenate([self.seats, own.player])

    def states(self) -> Bytes:
        """Where every card is."""
        opposed = self._opposed.state()
        return np.concatenate([opposed, self._batch.state()]) if self._batch else opposed

    def step(self, actions: Ints) -> tuple[Flags, Floats]:
        """Which games ended, and their returns by seat."""
        opposed = self._opposed.num_envs
        done = np.empty(self.size, np.bool_)
        returns = np.zeros((self.size, self.players), np.float32)
        observations, rewards, terminated, truncated, _ = self._opposed.step(actions[:opposed])
        done[:opposed], returns[:opposed, 0] = terminated | truncated, rewards
        own = self._batch.step(actions[opposed:]) if self._batch else None
        if own:
            done[opposed:], returns[opposed:] = own.done, own.returns
        self._wait_for(observations, own)
        return done, returns


class Moves(NamedTuple):
    """A row for each of the learner's moves."""

    slots: Ints  # game * players + seat
    numbers: Ints  # how many moves this seat has made before in this game
    is_decision: Flags  # It had a choice, and has not been learnt from yet.
    actions: Ints
    log_probs: Floats
    values: Floats
    done: Flags  # The game ended before the learner's next move, in any seat.
    returns: Floats  # by seat, where `done`
    observations: Bytes  # These two have no columns unless a user's function needs them.
    states: Bytes


@kernel
def _link(
    slots: Ints,
    is_decision: Flags,
    done: Flags,
    returns: Floats,
    next_rows: Ints,
    outcomes: Floats,
    following: Ints,
    rewards: Floats,
) -> None:
    players = returns.shape[1]
    for row in range(len(slots) - 1, -1, -1):
        slot = slots[row]
        if done[row]:
            first = slot - slot % players
            for seat in range(players):
                next_rows[first + seat], outcomes[first + seat] = ENDED, returns[row, seat]
        if is_decision[row]:
            following[row], rewards[row] = next_rows[slot], outcomes[slot]
            next_rows[slot], outcomes[slot] = row, 0


def link_decisions(
    slots: Ints, is_decision: Flags, done: Flags, returns: Floats
) -> tuple[Ints, Floats]:
    """For each decision, the row of its seat's next one, and its reward. Other rows are WAITING."""
    count = slots.max(initial=0) + returns.shape[1]
    next_rows, outcomes = np.full(count, WAITING), np.zeros(count, np.float32)
    following, rewards = np.full(len(slots), WAITING), np.zeros(len(slots), np.float32)
    _link(slots, is_decision, done, returns, next_rows, outcomes, following, rewards)
    return following, rewards


@kernel
def estimate_advantages(
    following: Ints, rewards: Floats, values: Floats, gamma: float, decay: float, out: Floats
) -> None:
    """GAE. A decision that waits has no advantage yet, and gives its predecessor only its value."""
    for row in range(len(following) - 1, -1, -1):
        later = following[row]
        if later == WAITING:
            out[row] = 0
        elif later == ENDED:
            out[row] = rewards[row] - values[row]
        else:
            out[row] = rewards[row] + gamma * (values[later] + decay * out[later]) - values[row]


def shaped(
    reward: Reward, before: Bytes, actions: Ints, rewards: Floats, after: Bytes, done: Flags
) -> Floats:
    """What a user's reward function gives for these decisions."""
    ahead = np.where(done[:, None], 0, after).astype(np.float32)
    given = reward(before.astype(np.float32), actions, rewards, ahead, done)
    result, name = np.asarray(given, np.float32), f"the reward {name_of(reward)}"
    if result.shape != done.shape:
        raise InputError(f"{name} must return an array of shape {done.shape}, not {result.shape}")
    if not np.isfinite(result).all():
        raise InputError(f"{name} returned NaN or an infinite value")
    return result


def _rows_of(state: State, rows: Any) -> State:
    return map_state(lambda part: part[rows], state)


def _joined(states: list[State]) -> State:
    return map_state(lambda *parts: torch.cat(parts), *states)


def _overwrite(state: State, rows: Ints, new: State) -> None:
    def assign(part: Tensor, values: Tensor) -> Tensor:
        part[rows] = values
        return part

    map_state(assign, state, new)


class Chunks:
    """A recurrent network's rollout, as runs of at most `CHUNK` moves of one seat in one game.

    `starts` has the state before each chunk's first move, in the order of those moves' rows.
    """

    def __init__(self, network: Network, inputs: Inputs, moves: Moves, starts: State) -> None:
        self._network, self._inputs, self._starts = network, inputs, starts
        self._numbers, self._offsets = moves.numbers, moves.numbers % CHUNK
        self._start_of_row = np.cumsum(self._offsets == 0) - 1
        self._order = np.argsort(moves.slots, kind="stable")  # Each chunk's rows are together.
        # A chunk is known by the place of its first row in that order.
        self.of_row = np.argsort(self._order) - self._offsets

    def starts_of(self, rows: Ints) -> State:
        """The stored states of those rows that begin a chunk."""
        return _rows_of(self._starts, self._start_of_row[rows[self._offsets[rows] == 0]])

    def _first_states(self, rows: Ints) -> State:
        """A game's first chunk starts from `initial_state`, so that this can be learnt too."""
        new = np.flatnonzero(self._numbers[rows] == 0)
        state = self.starts_of(rows)
        if len(new):
            _overwrite(state, new, initial_state(self._network.layers, len(new)))
        return state

    def states_before(self, rows: Ints) -> State:
        """Run the network over each row's chunk up to that row, with gradients."""
        offsets = self._offsets[rows]
        chunks, chunk_of = np.unique(self.of_row[rows], return_inverse=True)
        lengths = np.zeros_like(chunks)
        np.maximum.at(lengths, chunk_of, offsets)
        longest_first = np.argsort(-lengths, kind="stable")
        chunks, chunk_of = chunks[longest_first], np.argsort(longest_first)[chunk_of]

        states, sizes = [self._first_states(self._order[chunks])], [len(chunks)]
        for offset in range(lengths.max()):
            size = int((lengths > offset).sum())
            inputs = self._inputs.select(self._order[chunks[:size] + offset])
            state = _rows_of(states[-1], np.arange(size))  # A copy, which the module may change.
            states.append(self._network.outputs(inputs, state)[2])
            sizes.append(size)
        begins = np.cumsum([0, *sizes])
        return _rows_of(_joined(states), begins[offsets] + chunk_of)


class Rollout(NamedTuple):
    inputs: Inputs
    moves: Moves
    chunks: Chunks | None
    samples: Ints  # the rows to learn from
    advantages: Floats  # of those rows


class Collector:
    """Lets the network play, and keeps the rows that the next rollout must go on with."""

    def __init__(self, network: Network, games: Games, keeps_states: bool) -> None:
        self._network, self.games, self._keeps_states = network, games, keeps_states
        self._numbers = np.zeros((games.size, games.players), np.int64)
        self._store = InputStore()
        self._carried: tuple[Inputs, Moves] | None = None
        self._owed = 0  # A rollout that overshoots its number of decisions shortens the next.
        self._states: State = None  # by slot
        self._starts: list[State] = []
        if network.is_recurrent:
            with torch.no_grad():
                first = initial_state(network.layers, self._numbers.size)
                self._states = map_state(torch.clone, first)

    def _recall(self, slots: Ints, numbers: Ints) -> State:
        new = slots[numbers == 0]
        if len(new):
            _overwrite(self._states, new, initial_state(self._network.layers, len(new)))
        self._starts.append(_rows_of(self._states, slots[numbers % CHUNK == 0]))
        return _rows_of(self._states, slots)

    def _choose(self, inputs: Inputs, slots: Ints, numbers: Ints) -> tuple[Ints, Floats, Floats]:
        """The actions, their log-probabilities, and the values."""
        state = self._recall(slots, numbers) if self._network.is_recurrent else None
        logits, estimates, state = self._network.outputs(inputs, state)
        _overwrite(self._states, slots, state)
        chosen = *choose(inputs, inputs.log_softmax(logits)), estimates
        actions, log_probs, values = (part.cpu().numpy() for part in chosen)
        if not np.isfinite(log_probs + values).all():
            raise Diverged
        return actions, log_probs, values

    def _step(self, keeps_observations: bool) -> Moves:
        games = self.games
        slots = np.arange(games.size) * games.players + games.seats
        numbers = self._numbers.flat[slots]
        inputs = self._network.encode(games.observations, games.masks)
        self._store.add(inputs)
        is_decision = inputs.counts.cpu().numpy() > 1
        actions, log_probs, values = self._choose(inputs, slots, numbers)
        nothing = np.empty((games.size, 0), np.int8)
        observations = games.observations if keeps_observations else nothing
        states = games.states() if self._keeps_states else nothing
        done, returns = games.step(actions)
        self._numbers.flat[slots] += 1
        self._numbers[done] = 0
        played = actions, log_probs, values, done, returns, observations, states
        return Moves(slots, numbers, is_decision, *played)

    def _play(self, decisions: int, keeps_observations: bool) -> tuple[Inputs, Moves]:
        self._store.clear()
        steps, without_choice = [], 0
        if self._carried:
            self._store.add(self._carried[0])
            steps.append(self._carried[1])
        self._owed += decisions
        while self._owed > 0:
            steps.append(self._step(keeps_observations))
            made = int(steps[-1].is_decision.sum())
            self._owed -= made
            without_choice = 0 if made else without_choice + 1
            if without_choice == _MOST_STEPS_WITHOUT_A_CHOICE:
                raise InputError("the learner never has a choice of moves in these games")
        return self._store.inputs(), Moves(*map(np.concatenate, zip(*steps, strict=True)))

    def _carry_over(
        self, inputs: Inputs, moves: Moves, chunks: Chunks | None, waits: Flags
    ) -> None:
        """A recurrent network keeps whole chunks: those that wait, and those that will grow."""
        rows = np.flatnonzero(waits)
        if chunks:
            latest = np.zeros(self._numbers.size, np.int64)
            np.maximum.at(latest, moves.slots, np.arange(len(waits)))
            ends = np.concatenate([rows, latest[self._numbers.ravel() % CHUNK > 0]])
            rows = np.flatnonzero(np.isin(chunks.of_row, chunks.of_row[ends]))
            self._starts = [chunks.starts_of(rows)]
        kept = Moves._make(column[rows] for column in moves._replace(is_decision=waits))
        self._carried = inputs.select(rows), kept

    @torch.no_grad()
    def collect(self, decisions: int, reward: Reward | None, gamma: float, decay: float) -> Rollout:
        """Play until the learner has made so many more decisions."""
        inputs, moves = self._play(decisions, self._keeps_states or reward is not None)
        chunks = None
        if self._network.is_recurrent:
            chunks = Chunks(self._network, inputs, moves, _joined(self._starts))
        following, rewards = link_decisions(
            moves.slots, moves.is_decision, moves.done, moves.returns
        )
        self._carry_over(inputs, moves, chunks, moves.is_decision & (following == WAITING))
        samples = np.flatnonzero(following != WAITING)
        if reward is not None and len(samples):
            later, seen = following[samples], moves.observations
            decided = seen[samples], moves.actions[samples], rewards[samples]
            rewards[samples] = shaped(reward, *decided, seen[later.clip(0)], later == ENDED)
        advantages = np.empty_like(rewards)
        estimate_advantages(following, rewards, moves.values, gamma, decay, advantages)
        return Rollout(inputs, moves, chunks, samples, advantages[samples])
