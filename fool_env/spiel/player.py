"""OpenSpiel's bots, policies and learning agents as our players."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from types import ModuleType
from typing import Any, Self

import numpy as np
import pyspiel
from open_spiel.python import rl_agent, rl_environment
from open_spiel.python.algorithms.ismcts import ISMCTSBot
from open_spiel.python.algorithms.mcts_agent import MCTSAgent

from fool_env.errors import InputError, shown
from fool_env.game import Game, View
from fool_env.players.protocol import check_turn, hashed_seed
from fool_env.rules import Rules, differences
from fool_env.seeds import seed_word
from fool_env.spiel.game import SpielGame, SpielState
from fool_env.spiel.node import Node

_Generator = np.random.RandomState | np.random.Generator
_GENERATOR_DEPTH = 3  # An agent's bot's evaluator's generator.


def _held(owner: Any, kind: Any, depth: int) -> Iterator[Any]:
    """The objects of this kind among the attributes of `owner`, down to this depth."""
    if isinstance(owner, kind):
        yield owner
    elif depth and not isinstance(owner, ModuleType):  # Global generators are not ours to seed.
        for value in list(getattr(owner, "__dict__", {}).values()):
            yield from _held(value, kind, depth - 1)


def _reseed(generator: _Generator, seed: int) -> None:
    if isinstance(generator, np.random.RandomState):
        generator.seed(seed)
    else:
        generator.bit_generator.state = type(generator.bit_generator)(seed).state


def _inherits(bot: Any, method: str) -> bool:
    """Whether a bot in Python leaves this method to OpenSpiel's base class."""
    is_python = hasattr(bot, "__dict__")
    return is_python and getattr(type(bot), method) is getattr(pyspiel.Bot, method)


class _AskedForSeat(Exception):
    """A bot asked for the legal actions of the seat `args[0]`."""


class _ProbeState(SpielState):
    """All seats move at once here, so OpenSpiel passes on which seat's actions a bot asks for."""

    def current_player(self) -> int:
        return int(pyspiel.PlayerId.SIMULTANEOUS)

    def _legal_actions(self, player: int) -> list[int]:
        if player >= 0:
            raise _AskedForSeat(player)
        return self.legal_actions()


class _ProbeGame(SpielGame):
    def new_initial_state(self) -> SpielState:
        return _ProbeState(self, Node(self.rules, Game(self.rules, 0)._state))


def _seat_of(bot: Any, game: SpielGame) -> int | None:
    """The one seat that a bot can play, or None if it plays any.

    A bot in C++ does not tell its seat, and crashes the process if it is asked in another.
    """
    if callable(getattr(bot, "player_id", None)):
        return bot.player_id()
    if type(bot) is pyspiel.Bot:
        probe = _ProbeGame(game.get_parameters())
        try:
            bot.restart_at(state := probe.new_initial_state())
            bot.step(state)
        except _AskedForSeat as asked:
            return asked.args[0]
        except (pyspiel.SpielError, InputError):
            raise InputError(
                "cannot tell which seat this bot in C++ plays, and in another it could crash the "
                "process: give SpielPlayer its policy, or a bot in Python"
            ) from None
    return None


def _check_bot(bot: Any, seat: int, game: SpielGame) -> None:
    name = type(bot).__name__
    if isinstance(bot, pyspiel.ISMCTSBot):
        raise InputError(
            "pyspiel.ISMCTSBot cannot resample a game in Python: take the one in "
            "open_spiel.python.algorithms.ismcts"
        )
    if isinstance(bot, ISMCTSBot) and game.rules.stock == "aside":
        raise InputError(f"{name} needs hidden cards, so stock='refill': take MCTSBot")
    if _inherits(bot, "restart_at") and not _inherits(bot, "inform_action"):
        raise InputError(
            f"{name} follows a game by inform_action, which SpielPlayer does not call: "
            "give it a method restart_at(state)"
        )
    if (own_seat := _seat_of(bot, game)) not in (seat, None):
        raise InputError(
            f"this {name} plays seat {own_seat}, not {seat}: give a list, with one for each seat"
        )


def _check_policy(policy: Any, game: SpielGame) -> None:
    """A table that is asked for another game's keys would silently play at random."""
    own, name = getattr(policy, "game", None), type(policy).__name__
    if not isinstance(own, SpielGame):
        return
    if conflict := differences(own.rules, game.rules):
        raise InputError(f"this {name} was made for a game with {conflict}")
    if own.perfect_recall != game.perfect_recall:
        raise InputError(
            f"this {name} was made for a game with perfect_recall={own.perfect_recall}: train it "
            "on the game that it is to play"
        )


def _is_policy(agent: Any) -> bool:
    return callable(getattr(agent, "action_probabilities", None))


def _check_agent(agent: Any, seat: int, game: SpielGame) -> None:
    if _is_policy(agent):
        _check_policy(agent, game)
    elif isinstance(agent, pyspiel.Bot):
        _check_bot(agent, seat, game)
    elif not isinstance(agent, rl_agent.AbstractAgent):
        raise InputError(f"{shown(agent)} is no OpenSpiel bot, policy or rl_agent")
    elif isinstance(agent, MCTSAgent) and any(_held(agent, pyspiel.MCTSBot, depth=1)):
        raise InputError("an MCTSAgent would crash with pyspiel.MCTSBot: give SpielPlayer the bot")


class _SeededState(SpielState):
    """It resamples with our generator, because that of `ISMCTSBot` cannot be seeded."""

    __slots__ = ("rng",)  # Outside `__dict__`, which every clone copies.
    rng: np.random.Generator

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> SpielState:
        return super().resample_from_infostate(player, self.rng.random)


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
            _check_agent(one, seat, game)
        self._game = game
        self.name = type(self._agent[0]).__name__
        self.reseed(seed)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # The agent restarts at each move, so one object can play every seat.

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
        for generator in _held(agent, _Generator, _GENERATOR_DEPTH):
            _reseed(generator, int(self._rng.integers(2**32)))
        if isinstance(agent, pyspiel.Bot):
            return int(self._ask_bot(agent, state))
        return self._draw(dict(enumerate(self._ask_learner(agent, state))))

    def _draw(self, probabilities: Mapping[int, float]) -> int:
        """They may sum to less than 1: Deep CFR drops the illegal actions after its softmax."""
        weights = np.array(list(probabilities.values()), np.float64)
        if not (weights >= 0).all() or not 0 < weights.sum() < 1.001:
            raise InputError(f"{self.name} gave no probabilities, but {shown(weights.tolist())}")
        return int(self._rng.choice(list(probabilities), p=weights / weights.sum()))

    def _ask_bot(self, bot: Any, state: SpielState) -> int:
        if isinstance(bot, ISMCTSBot):
            state = _SeededState(self._game, state.node)
            state.rng = self._rng
        if not _inherits(bot, "restart_at"):
            bot.restart_at(state)
        if not isinstance(bot, pyspiel.MCTSBot):
            return bot.step(state)
        root = bot.mcts_search(state)  # Its `step` calls Python without the GIL, and crashes.
        if not root.children:
            raise InputError("this MCTSBot tried no action: give it more than one simulation")
        return root.best_child().action

    def _ask_learner(self, agent: Any, state: SpielState) -> Any:
        """The agent's probabilities. Observations are relative, so it can read any seat's."""
        seats = state.num_players()
        observations = {
            "info_state": [state.observation_tensor()] * seats,
            "legal_actions": [state.legal_actions()] * seats,
            "current_player": getattr(agent, "player_id", state.current_player()),
            "serialized_state": pyspiel.serialize_game_and_state(self._game, state),
        }
        middle = rl_environment.StepType.MID
        step = rl_environment.TimeStep(observations, [0.0] * seats, [1.0] * seats, middle)
        mode: Any = nullcontext()
        if hasattr(agent, "temp_mode_as"):  # What NFSP has learned is its average policy.
            mode = agent.temp_mode_as(type(agent.mode).AVERAGE_POLICY)
        with mode:
            return agent.step(step, is_evaluation=True).probs
