"""Players made ready to move in many games, inside kernels where they can."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fool_env.arrays import Bytes
from fool_env.compiled import CompiledPlayer
from fool_env.engine.bitboards import ACTIONS
from fool_env.engine.chance import Rng, random_word
from fool_env.engine.state import LEGAL, PLAYER, State
from fool_env.errors import IllegalAction, shown
from fool_env.game import View, game_at
from fool_env.jit import kernel
from fool_env.observation import observation_length, write_both
from fool_env.players.linking import LinkedPolicy
from fool_env.players.policies import HANDLE_SIZE, ask_policy
from fool_env.players.protocol import Player, veiled
from fool_env.players.sources import is_ours
from fool_env.rules import Rules
from fool_env.table import in_context, refusal


@kernel
def observe_movers(states: State, observations: Bytes, masks: Bytes) -> None:
    for game in range(len(states)):
        write_both(states[game], states[game, PLAYER], observations[game], masks[game])


def _are_legal_ids(states: State, actions: NDArray[Any]) -> bool:
    if actions.dtype.kind not in "iu" or ((actions < 0) | (actions >= ACTIONS)).any():
        return False
    return bool(((states[:, LEGAL] >> actions.astype(np.int64)) & 1).all())


def is_compiled(player: Any) -> bool:
    """A subclass or an instance with an `act` of its own must have it called."""
    return getattr(player.act, "__func__", None) is CompiledPlayer.act


class Roster:
    """`handles[i]` lets a kernel ask player `i`. It is zero for one that lives in Python."""

    def __init__(self, players: Sequence[Player], rules: Rules) -> None:
        self.players: list[Any] = list(players)
        self.rules = rules
        self.handles = np.zeros((len(players), HANDLE_SIZE), np.int64)
        self._policies = []  # Kept alive, because the handles point at them.
        for index, player in enumerate(self.players):
            if hasattr(player, "check_rules"):
                player.check_rules(rules)
            if is_compiled(player):
                self._policies.append(LinkedPolicy(player, rules))
                self.handles[index] = self._policies[-1].handle()

    def __reduce__(self) -> tuple[Any, ...]:
        return Roster, (self.players, self.rules)  # Addresses do not survive a copy.

    def choose(self, index: int, state: State, rng: Rng) -> int:
        """The legal action that this player chooses in one game."""
        if self.handles[index, 0]:
            return self.checked(index, state, ask_policy(self.handles[index], state, rng))
        player = self.players[index]
        self._reseed(index, rng)
        return self.checked(index, state, player.act(View(self.rules, state, state.item(PLAYER))))

    def choose_many(self, index: int, states: State, rngs: Rng) -> NDArray[np.int64]:
        """The same for rows of games. The generators, a row each, advance in place."""
        player = self.players[index]
        if self.handles[index, 0] or not hasattr(player, "act_batch"):
            return np.array([self.choose(index, *row) for row in zip(states, rngs, strict=True)])
        self._reseed(index, rngs[0])
        # Many learners keep a replay buffer under the name `memory`.
        size = observation_length(self.rules.players, getattr(player, "memory", True) is not False)
        observations = np.empty((len(states), size), np.int8)
        masks = np.empty((len(states), ACTIONS), np.int8)
        observe_movers(states, observations, masks)
        answer = player.act_batch(observations, masks.view(np.bool_))
        # A list becomes objects, so that a ragged or mixed one gets our message.
        actions = np.asarray(answer, None if hasattr(answer, "dtype") else object)
        if actions.shape != (len(states),):
            raise IllegalAction(
                f"act_batch of {type(player).__name__} must return {len(states)} actions, "
                f"not an array of shape {actions.shape}"
            )
        if _are_legal_ids(states, actions):
            return actions.astype(np.int64)
        pairs = zip(states, actions.tolist(), strict=True)
        return np.array([self.checked(index, state, action) for state, action in pairs])

    def _reseed(self, index: int, rng: Rng) -> None:
        player = self.players[index]
        if hasattr(player, "reseed"):
            word: Any = random_word(rng)
            player.reseed(word if is_ours(player) else veiled(word))

    def checked(self, index: int, state: State, action: Any) -> int:
        """The id of this player's answer. An illegal one raises, and names the player."""
        if type(action) is int and 0 <= action < ACTIONS and (state.item(LEGAL) >> action) & 1:
            return action
        game = game_at(self.rules, state)
        try:
            chosen = game.action_id(action)
            if chosen not in game.legal_actions():
                raise refusal(game, chosen)
        except IllegalAction as error:
            advice = "Choose from view.legal_actions(), or give the model its action masks"
            if self.handles[index, 0]:
                advice = "Return the id of one bit of state[LEGAL]"
            raise in_context(
                error,
                f"the player {type(self.players[index]).__name__} returned {shown(action)}: "
                f"{error}. {advice}",
            ) from None
        return chosen
