"""OpenSpiel's bots, policies and learning agents as our players."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from types import ModuleType
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python import rl_agent, rl_environment
from open_spiel.python.algorithms.ismcts import ISMCTSBot

from fool_env.errors import InputError, shown
from fool_env.game import View
from fool_env.players.protocol import check_turn, hashed_seed
from fool_env.rules import Rules, differences
from fool_env.seeds import seed_word
from fool_env.spiel.game import SpielGame, SpielState
from fool_env.spiel.node import Node

_Generator = np.random.RandomState | np.random.Generator
_GENERATOR_DEPTH = 3  # An agent's bot's evaluator's generator.


def _generators(owner: Any, depth: int = _GENERATOR_DEPTH) -> Iterator[_Generator]:
    if isinstance(owner, _Generator):
        yield owner
    elif depth and not isinstance(owner, ModuleType):  # Global generators are not ours to seed.
        for value in list(getattr(owner, "__dict__", {}).values()):
            yield from _generators(value, depth - 1)


def _reseed(generator: _Generator, seed: int) -> None:
    if isinstance(generator, np.random.RandomState):
        generator.seed(seed)
    else:
        generator.bit_generator.state = type(generator.bit_generator)(seed).state


def _inherits(bot: Any, method: str) -> bool:
    """Whether a bot in Python leaves this method to OpenSpiel's base class."""
    is_python = hasattr(bot, "__dict__")
    return is_python and getattr(type(bot), method) is getattr(pyspiel.Bot, method)


def _check_bot(bot: Any, seat: int, rules: Rules) -> None:
    name = type(bot).__name__
    if isinstance(bot, pyspiel.ISMCTSBot):
        raise InputError(
            "pyspiel.ISMCTSBot cannot resample a game in Python: take the one in "
            "open_spiel.python.algorithms.ismcts"
        )
    if isinstance(bot, ISMCTSBot) and rules.stock == "aside":
        raise InputError(f"{name} needs hidden cards, so stock='refill': take MCTSBot")
    if _inherits(bot, "restart_at") and not _inherits(bot, "inform_action"):
        raise InputError(
            f"{name} follows a game by inform_action, but a player is not told of others' moves: "
            "give it a method restart_at(state)"
        )
    if callable(getattr(bot, "player_id", None)) and bot.player_id() != seat:
        raise InputError(
            f"this {name} plays seat {bot.player_id()}, not {seat}: give a list, with one for each"
        )


def _check_own_game(agent: Any, game: SpielGame) -> None:
    """A table that is asked for another game's keys plays at random, without a word."""
    own, name = getattr(agent, "game", getattr(agent, "_game", None)), type(agent).__name__
    if not isinstance(own, SpielGame):
        return
    if conflict := differences(own.rules, game.rules):
        raise InputError(f"this {name} was made for a game with {conflict}")
    if _is_policy(agent) and own.perfect_recall != game.perfect_recall:
        raise InputError(
            f"this {name} was made for a game with perfect_recall={own.perfect_recall}: train it "
            "on the game that it is to play"
        )


class SpielPlayer:
    """An agent of OpenSpiel as a player for the arena and the environments.

    The agent gets a state that is sampled from the seat's view, and has no history.

    Args:
        agent: A bot, a policy with `action_probabilities`, or an `rl_agent` such as NFSP; or a
            list with one for each seat.
        game: The `round_fool` game that the agent was made for.
        seed: Makes `act` reproducible. Environments and the arena bring their own.
    """

    def __init__(self, agent: Any, game: pyspiel.Game, seed: int | None = None) -> None:
        if not isinstance(game, SpielGame):
            raise InputError(f"game must be OpenSpiel's round_fool, not {shown(game)}")
        seats = game.rules.players
        self._agent = list(agent) if isinstance(agent, list | tuple) else [agent] * seats
        if len(self._agent) != seats:
            raise InputError(f"{seats} seats need {seats} agents, or one, not {len(self._agent)}")
        for seat, one in enumerate(self._agent):
            _check_own_game(one, game)
            if isinstance(one, pyspiel.Bot):
                _check_bot(one, seat, game.rules)
            elif not (isinstance(one, rl_agent.AbstractAgent) or _is_policy(one)):
                raise InputError(f"{shown(one)} is no OpenSpiel bot, policy or rl_agent")
        self._game = game
        self.name = type(self._agent[0]).__name__
        self.reseed(seed)

    def check_rules(self, rules: Rules) -> None:
        """Refuse rules that are not those of `game`.

        Args:
            rules: Those of the games that it is to play.
        """
        if conflict := differences(self._game.rules, rules):
            raise InputError(f"{self.name} was made for a game with {conflict}")

    def reseed(self, seed: int | None) -> None:
        """Start the random numbers again, with those of the NumPy generators that a bot holds.

        Args:
            seed: A whole number from 0, or None for a random one.
        """
        self._rng = np.random.default_rng(hashed_seed(seed_word(seed)))

    def act(self, view: View) -> int:
        """Choose an action id for the seat of this view. A forced move is made without asking.

        Args:
            view: What the seat to act knows.
        """
        check_turn(view)
        self.check_rules(view.rules)
        if len(legal := view.legal_actions()) == 1:
            return legal[0]
        agent = self._agent[view.seat]
        node = Node(view.rules, view.sample(self._rng)._state)
        # ISMCTS compares information states within one search only, so it needs no past.
        node.past_is_lost = not isinstance(agent, ISMCTSBot)
        state = SpielState(self._game, node)
        if _is_policy(agent):
            return self._draw(agent.action_probabilities(state))
        for generator in _generators(agent):
            _reseed(generator, int(self._rng.integers(2**32)))
        if isinstance(agent, pyspiel.Bot):
            return int(self._ask_bot(agent, state))
        return self._draw(dict(enumerate(self._ask_learner(agent, state))))

    def _draw(self, probabilities: Mapping[int, float]) -> int:
        weights = np.array(list(probabilities.values()), np.float64)
        if not (weights >= 0).all() or not abs(weights.sum() - 1) < 1e-3:
            raise InputError(f"{self.name} gave no probabilities, but {shown(weights.tolist())}")
        return int(self._rng.choice(list(probabilities), p=weights / weights.sum()))

    def _ask_bot(self, bot: Any, state: SpielState) -> int:
        if not _inherits(bot, "restart_at"):
            bot.restart_at(state)
        if isinstance(bot, pyspiel.MCTSBot):
            # Its `step` calls Python without the GIL, and crashes.
            return bot.mcts_search(state).best_child().action
        if not isinstance(bot, ISMCTSBot) or bot._resampler_cb:
            return bot.step(state)
        # Left to itself, it resamples by a generator that nobody can seed.
        bot.set_resampler(lambda root, seat: root.resample_from_infostate(seat, self._rng.random))
        try:
            return bot.step(state)
        finally:
            bot.set_resampler(None)

    def _ask_learner(self, agent: Any, state: SpielState) -> Any:
        """An observation counts seats from its own, so the agent can be shown it as any seat's."""
        seats = state.num_players()
        own_seat = getattr(agent, "player_id", getattr(agent, "_player_id", None))
        observations = {
            "info_state": [state.observation_tensor()] * seats,
            "legal_actions": [state.legal_actions()] * seats,
            "current_player": state.current_player() if own_seat is None else own_seat,
            "serialized_state": pyspiel.serialize_game_and_state(self._game, state),
        }
        middle = rl_environment.StepType.MID
        step = rl_environment.TimeStep(observations, [0.0] * seats, [1.0] * seats, middle)
        mode: Any = nullcontext()
        if hasattr(agent, "temp_mode_as"):  # What NFSP has learned is its average policy.
            mode = agent.temp_mode_as(type(agent._mode).AVERAGE_POLICY)
        with mode:
            return agent.step(step, is_evaluation=True).probs


def _is_policy(agent: Any) -> bool:
    return callable(getattr(agent, "action_probabilities", None))
