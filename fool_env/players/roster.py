"""Players made ready to be asked: linked into kernels, or copied for each seat."""

from collections.abc import Hashable, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from fool_env.arrays import Bytes, Ints
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng, random_word
from fool_env.engine.moves import is_legal
from fool_env.engine.state import LEGAL, PLAYER, State
from fool_env.errors import IllegalAction, InputError, shown
from fool_env.game import Game, View, game_at
from fool_env.history import SEATS, STEP_BYTES, states_along
from fool_env.jit import kernel
from fool_env.observation import observation_length, write_both
from fool_env.players.compiled import LinkedPolicy, is_compiled
from fool_env.players.names import name_of, seated_player
from fool_env.players.policies import HANDLE_SIZE, Handle, ask_policy
from fool_env.players.protocol import hashed_seed, is_ours
from fool_env.rules import Rules
from fool_env.table import in_context, refusal
from fool_env.threads import Pace

_NO_HANDLE = np.zeros(HANDLE_SIZE, np.int64)
# By the id of a player. Gymnasium and SB3 give the same object to each environment of a vector.
_HOLDERS: "WeakValueDictionary[int, Entry]" = WeakValueDictionary()


@kernel
def observe_movers(states: State, observations: Bytes, masks: Bytes) -> None:
    for game in range(len(states)):
        write_both(states[game], states[game, PLAYER], observations[game], masks[game])


@kernel
def _ask_compiled(
    start: int, stop: int, moves: int, states: State, rngs: Rng, handle: Handle, actions: Ints
) -> int:
    stop = min(stop, start + moves)
    for game in range(start, stop):
        actions[game] = ask_policy(handle, states[game], rngs[game])
    return stop


@kernel
def _are_legal(states: State, actions: Ints) -> bool:
    illegal = 0
    for game in range(len(states)):
        illegal += not is_legal(states[game], actions[game])
    return illegal == 0


def _are_legal_ids(states: State, actions: NDArray[Any]) -> bool:
    return actions.dtype.kind in "iu" and _are_legal(states, actions.astype(np.int64, copy=False))


class _NoCopy(str):
    """Why an object could not be copied."""


class Entry:
    """One player, and the objects that play for it. `spec` is a player or its name.

    Without `batches`, a player with `act_batch` is asked by `act` too.
    """

    def __init__(
        self, spec: Any, rules: Rules, seed: int | None = None, batches: bool = True
    ) -> None:
        self.player: Any = seated_player(spec, seed)
        self.rules, self.spec, self._seed = rules, spec, seed
        if hasattr(self.player, "check_rules"):
            self.player.check_rules(rules)
        self.is_compiled = is_compiled(self.player)
        # `act_together(copies, observations, masks)` moves many copies of a recurrent network.
        self._moves_together = hasattr(self.player, "act_together")
        has_batches = self._moves_together or hasattr(self.player, "act_batch")
        self.is_batched = batches and has_batches and not self.is_compiled
        self.is_unbatched = not (self.is_compiled or self.is_batched)
        self.uses_rngs = self.is_compiled or self._moves_together or hasattr(self.player, "reseed")
        self._is_ours = is_ours(self.player)
        self._objects: dict[Hashable, Any] = {}
        self._link()

    def _link(self) -> None:
        self._policy = LinkedPolicy(self.player, self.rules) if self.is_compiled else None
        self.handle = self._policy.handle() if self._policy else _NO_HANDLE
        self._pace = Pace()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_policy": None}  # Addresses do not survive a copy.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._link()

    def update_policy(self) -> None:
        """Take a user's compiled policy again, whose weights may be a new array."""
        if self._policy and not self._is_ours and self._policy.update():
            self.handle = self._policy.handle()

    @cached_property
    def _template(self) -> Any:
        """A copy that never plays, the player itself if it is shared, or why there is no copy."""
        return self._copy()

    def check_copying(self, played: Any) -> None:
        """An object may become impossible to copy once it has played."""
        if self.can_be_copied and isinstance(failure := self._copy(played), _NoCopy):
            self._template = failure

    def _copy(self, player: Any = None) -> Any:
        if self.is_compiled or hasattr(self.player, "act_batch"):
            return self.player
        try:
            return deepcopy(self.player if player is None else player)
        except Exception as error:  # Copying runs the player's own code.
            return _NoCopy(f"{type(error).__name__}: {error}".partition("\n")[0])

    @property
    def is_shared(self) -> bool:
        return self._template is self.player

    @property
    def can_be_copied(self) -> bool:
        return not isinstance(self._template, _NoCopy)

    @property
    def has_further_objects(self) -> bool:
        return self.can_be_copied or self.spec is not self.player

    def expect_several(self, required: bool) -> None:
        """Copy the player now, before it has seen any game. Raise if a `required` copy fails."""
        if not self.has_further_objects and required:
            raise InputError(
                f"{name_of(self.player)} must play several seats or games at once, but cannot be "
                f"copied ({self._template}). Name it as module:Class, so that it is made again; or "
                "give it a __deepcopy__, which returns self if it keeps no state"
            )

    def new_object(self) -> Any:
        """An object that has not played, or the player itself if it is shared."""
        self.expect_several(required=True)
        if not self.can_be_copied:
            return seated_player(self.spec, self._seed)
        return self.player if self.is_shared else deepcopy(self._template)

    def first_object(self) -> Any:
        """The player itself, or a copy if another entry holds it."""
        is_held = _HOLDERS.get(id(self.player), self) is not self
        if is_held and not self.has_further_objects:
            raise InputError(
                f"{name_of(self.player)} is in the middle of another game, and cannot be "
                f"copied ({self._template}). Close its environment, or give another object"
            )
        return self.new_object() if is_held else self.player

    def object_at(self, place: Hashable) -> Any:
        """The same object for the same place."""
        if place not in self._objects:
            self._objects[place] = self.new_object() if self._objects else self.first_object()
        return self._objects[place]

    def hold(self) -> None:
        """Take the player as it is now, for games that stay open between calls.

        While one environment or widget holds it, others get only copies.
        """
        if "_template" in vars(self) and not isinstance(copy := self._copy(), _NoCopy):
            self._template = copy  # If it can no longer be copied, the old copy stays.
        is_free = _HOLDERS.setdefault(id(self.player), self) is self
        self._objects = {
            at: one for at, one in self._objects.items() if is_free and one is self.player
        }

    def release(self) -> None:
        if _HOLDERS.get(id(self.player)) is self:
            del _HOLDERS[id(self.player)]

    def _reseed(self, player: Any, rng: Rng) -> None:
        if hasattr(player, "reseed"):
            word: Any = random_word(rng)
            player.reseed(word if self._is_ours else hashed_seed(word))

    def ask(self, player: Any, state: State, rng: Rng, log: bytes, is_first: bool) -> int:
        """The legal action that one of its objects chooses, after the steps in `log`."""
        if self.is_compiled:
            return self.checked(state, ask_policy(self.handle, state, rng))
        if self.is_batched:
            return self.ask_many([player], state[None], rng[None], [is_first]).item()
        if self.uses_rngs:
            self._reseed(player, rng)
        if is_first and hasattr(player, "new_game"):
            player.new_game()
        return self.checked(state, player.act(View(self.rules, state, state.item(PLAYER), log)))

    def show(self, player: Any, state: State, rng: Rng, log: bytes, is_first: bool) -> None:
        """Show one of its objects an earlier turn, if it keeps notes. Its answer is ignored."""
        if self._is_ours and hasattr(player, "show_turn"):  # A mixture knows who needs to see it.
            self._reseed(player, rng)
            player.show_turn(View(self.rules, state, state.item(PLAYER), log))
        elif hasattr(player, "new_game"):
            self.ask(player, state, rng, log, is_first)

    @property
    def follows_games(self) -> bool:
        """Whether `ask_many` needs to know the object of each row, and who moves first."""
        return self.is_batched and hasattr(self.player, "new_game")

    def ask_many(
        self, players: Sequence[Any], states: State, rngs: Rng, are_first: Sequence[bool]
    ) -> Ints:
        """The same for a batched player and rows of games."""
        if self._moves_together:
            for player, rng in zip(players, rngs, strict=True):
                self._reseed(player, rng)
        else:
            self._reseed(self.player, rngs[0])
        if self.follows_games:
            for row in np.flatnonzero(are_first).tolist():
                players[row].new_game()
        # Many learners keep a replay buffer under the name `memory`.
        has_memory = getattr(self.player, "memory", True) is not False
        size = observation_length(self.rules.players, has_memory)
        observations = np.empty((len(states), size), np.int8)
        masks = np.empty((len(states), ACTIONS), np.int8)
        observe_movers(states, observations, masks)
        if self._moves_together:
            answer = self.player.act_together(players, observations, masks.view(np.bool_))
        else:
            answer = self.player.act_batch(observations, masks.view(np.bool_))
        # A list becomes objects, so that a ragged or mixed one gets our message.
        actions = np.asarray(answer, None if hasattr(answer, "dtype") else object)
        if actions.shape != (len(states),):
            raise IllegalAction(
                f"act_batch of {name_of(self.player)} must return {len(states)} actions, "
                f"not an array of shape {actions.shape}"
            )
        return self._all_checked(states, actions)

    def choose(self, states: State, rngs: Rng, threads: int = 1) -> Ints:
        """Its action in each state, which it meets as the start of a game.

        The generators, a row each, advance in place.
        """
        if self.is_compiled:
            actions = np.empty(len(states), np.int64)
            arguments = states, rngs, self.handle, actions
            self._pace.run(_ask_compiled, range(len(states)), threads, *arguments)
            return self._all_checked(states, actions)
        if self.is_batched:
            players = [self.new_object() for _ in states] if self.follows_games else []
            return self.ask_many(players, states, rngs, [True] * len(players))
        player, rows = self.first_object(), zip(states, rngs, strict=True)
        return np.array([self.ask(player, *row, b"", True) for row in rows], np.int64)

    def _all_checked(self, states: State, actions: NDArray[Any]) -> Ints:
        if _are_legal_ids(states, actions):
            return actions.astype(np.int64, copy=False)
        return np.array(list(map(self.checked, states, actions.tolist())))

    def checked(self, state: State, action: Any) -> int:
        """The id of the player's answer. An illegal one raises, and names the player."""
        if type(action) is int and 0 <= action < ACTIONS and (state.item(LEGAL) >> action) & 1:
            return action
        game = game_at(self.rules, state)
        try:
            chosen = game.action_id(action)
            if chosen not in game.legal_actions():
                raise refusal(game, chosen)
        except IllegalAction as error:
            advice = "Choose from view.legal_actions(), or give the model its action masks"
            if self.is_compiled:
                advice = "Return the id of one bit of state[LEGAL]"
            message = f"the player {name_of(self.player)} returned {shown(action)}: {error}"
            raise in_context(error, f"{message}. {advice}") from None
        return chosen


class Roster:
    """Several players. An object that is listed twice has one entry.

    `handles[i]` lets a kernel ask player `i`. It is zero for one that lives in Python.
    """

    def __init__(
        self, specs: Sequence[Any], rules: Rules, seed: int | None = None, batches: bool = True
    ) -> None:
        by_object: dict[int, Entry] = {}
        self.entries: list[Entry] = []
        for spec in specs:
            entry = spec if isinstance(spec, Entry) else by_object.get(id(spec))
            entry = entry or Entry(spec, rules, seed, batches)
            self.entries.append(by_object.setdefault(id(entry.player), entry))
        self.rules, self.pace = rules, Pace()
        self.distinct = list(by_object.values())
        self.has_unbatched = any(entry.is_unbatched for entry in self.distinct)
        self.handles = self._handles()

    def _handles(self) -> Handle:
        return np.array([entry.handle for entry in self.entries]).reshape(-1, HANDLE_SIZE)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.handles = self._handles()

    @property
    def players(self) -> list[Any]:
        return [entry.player for entry in self.entries]

    def expect_several(self, required: bool) -> None:
        for entry in self.distinct:
            entry.expect_several(required)

    def update_policies(self) -> None:
        for entry in self.distinct:
            before = entry.handle
            entry.update_policy()
            if entry.handle is not before:
                self.handles[:] = self._handles()

    def renew(self, several: bool) -> None:
        """For a reset: take the players' present weights and settings, and hold them."""
        self.update_policies()
        for entry in self.distinct:
            entry.hold()
        if several:
            self.expect_several(required=True)

    def release(self) -> None:
        for entry in self.distinct:
            entry.release()


class Seat:
    """One object of a player, which can be asked about any `Game`.

    If that does not go on from its last move, a new game starts for it. A player with `new_game` is
    then shown its earlier turns, whatever it answers to them.
    """

    def __init__(
        self, spec: Any, rules: Rules, seed: int | None = None, player: Any = None
    ) -> None:
        self.entry = spec if isinstance(spec, Entry) else Entry(spec, rules, seed, batches=False)
        self.player = self.entry.first_object() if player is None else player
        self._seen: tuple[bytes, bytes, int] | None = None

    def _turns(self, game: Game) -> list[tuple[State, bytes, bool]]:
        """What it must be asked: each state, the steps before it, and whether it is the first."""
        start, log, seat = game._start.tobytes(), bytes(game._log), game._state.item(PLAYER)
        seen, self._seen = self._seen, (start, log, seat)
        steps = [step for step, mover in enumerate(log[SEATS]) if mover == seat]
        if steps and seen == (start, log[: steps[-1] * STEP_BYTES], seat):
            return [(game._state, log, False)]
        if not (steps and hasattr(self.player, "new_game")):
            return [(game._state, log, True)]
        states = states_along(game._start, log)
        steps.append(len(states) - 1)
        return [(states[step], log[: step * STEP_BYTES], step == steps[0]) for step in steps]

    def choose(self, game: Game, rng: Rng) -> int:
        """The legal action that it chooses for the seat to act."""
        *earlier, present = self._turns(game)
        for state, log, is_first in earlier:
            self.entry.show(self.player, state, rng, log, is_first)
        state, log, is_first = present
        return self.entry.ask(self.player, state, rng, log, is_first)

    def catch_up(self, game: Game, rng: Rng) -> None:
        """Show a player with `new_game` the mover's earlier turns, but not the present one."""
        self._seen = None
        if hasattr(self.player, "new_game"):
            self.player.new_game()
            for state, log, _ in self._turns(game)[:-1]:
                self.entry.show(self.player, state, rng, log, False)
            self._seen = None


def choose_together(seats: Sequence[Seat], games: Sequence[Game], rngs: Rng) -> Ints:
    """`Seat.choose` for several objects of one batched player, each with its game."""
    turns = [seat._turns(game) for seat, game in zip(seats, games, strict=True)]
    for left in range(max(map(len, turns)), 0, -1):
        rows = [row for row, own in enumerate(turns) if len(own) >= left]
        states, _, are_first = zip(*(turns[row][-left] for row in rows), strict=True)
        players, own_rngs = [seats[row].player for row in rows], rngs[rows]
        actions = seats[0].entry.ask_many(players, np.array(states), own_rngs, are_first)
        rngs[rows] = own_rngs
    return actions


def seats_for(specs: Sequence[Any], rules: Rules, seeds: Sequence[int | None]) -> list[Seat]:
    """A seat for each player. An object that is listed again is copied."""
    seeded = zip(specs, seeds, strict=True)
    entries = [Entry(spec, rules, seed, batches=False) for spec, seed in seeded]
    roster = Roster(entries, rules)
    for entry in roster.distinct:
        # A widget's game stays open between a notebook's cells, and is never closed. So holding an
        # object that cannot be copied would keep it from everything else.
        if entry.spec is entry.player and entry.can_be_copied:
            entry.hold()
    listed = enumerate(roster.entries)
    return [Seat(entry, rules, player=entry.object_at(place)) for place, entry in listed]
