"""The classes that OpenSpiel asks of a game in Python, and their registration."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np
import pyspiel
from numpy.typing import NDArray

from fool_env.cards import members
from fool_env.engine.bitboards import ACTIONS, CARDS, LONGEST_LEAD
from fool_env.engine.dealing import RING_SIZE
from fool_env.engine.moves import seat_return
from fool_env.engine.state import IN_RING, LEGAL, MAX_PLAYERS, PACK, PHASE, PLAYERS, State
from fool_env.errors import InputError, shown, whole_number
from fool_env.observation import observation_size, observation_slices, observe
from fool_env.rules import FIELDS, Rules, blank_state
from fool_env.seeds import new_rng
from fool_env.spiel.node import CHANCE, PLAYS, TERMINAL, TURNS_UP, Node
from fool_env.spiel.resampling import resampled
from fool_env.spiel.texts import past, present

NAME = "round_fool"
MAX_STALEMATE_AFTER = 1_000_000  # OpenSpiel counts a game's moves in 32 bits.

_PARAMETERS = {**asdict(Rules()), "perfect_recall": True, "start": ""}
_START_TAG = "v1_"  # It changes with the layout of a state.


def write_start(start: State) -> str:
    """A state in the few characters that a game's string allows."""
    return _START_TAG + zlib.compress(start.astype("<i8").tobytes()).hex()


def _read_start(text: str, rules: Rules) -> State:
    blank = blank_state(rules)
    try:
        data = zlib.decompress(bytes.fromhex(text.removeprefix(_START_TAG)))
        start = np.frombuffer(data, "<i8").reshape(blank.shape).astype(np.int64)
    except (ValueError, zlib.error):
        raise InputError(
            f"start cannot be {shown(text)}: fool_env.spiel.load_game(game) writes it, from a Game"
        ) from None
    if not np.array_equal(start[PLAYERS:PACK], blank[PLAYERS:PACK]):
        raise InputError("this start is from a game under other rules")
    return start


def _longest_game(rules: Rules) -> int:
    """In decisions. Short of a stalemate, every `stalemate_after` bouts discard two cards."""
    bouts = rules.deck // 2 * rules.stalemate_after
    return rules.deck - RING_SIZE - 1 + bouts * 2 * LONGEST_LEAD


def _game_type(hides_cards: bool, has_chance: bool) -> pyspiel.GameType:
    kinds = pyspiel.GameType
    return pyspiel.GameType(
        short_name=NAME,
        long_name="Round Fool",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=(
            kinds.ChanceMode.EXPLICIT_STOCHASTIC if has_chance else kinds.ChanceMode.DETERMINISTIC
        ),
        information=(
            kinds.Information.IMPERFECT_INFORMATION
            if hides_cards
            else kinds.Information.PERFECT_INFORMATION
        ),
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=MAX_PLAYERS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_PARAMETERS,
    )


class SpielGame(pyspiel.Game):
    def __init__(self, parameters: Mapping[str, Any] | None = None) -> None:
        parameters = {**_PARAMETERS, **(parameters or {})}
        self.rules = rules = Rules(**{name: parameters[name] for name in FIELDS})
        whole_number("stalemate_after", rules.stalemate_after, 1, MAX_STALEMATE_AFTER)
        self.perfect_recall = parameters["perfect_recall"]
        start = _read_start(parameters["start"], rules) if parameters["start"] else None
        self.root = Node(rules, start)
        refills = rules.stock == "refill"
        self._has_chance = (
            start is None or start[PHASE] == IN_RING or (refills and bool(self.root.stock))
        )
        info = pyspiel.GameInfo(
            num_distinct_actions=ACTIONS,
            max_chance_outcomes=CARDS if self._has_chance else 0,
            num_players=rules.players,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=_longest_game(rules),
        )
        super().__init__(_game_type(refills, self._has_chance), info, parameters)

    def __reduce__(self) -> tuple[Any, ...]:
        return SpielGame, (self.get_parameters(),)  # OpenSpiel's own pickle drops attributes.

    def new_initial_state(self) -> SpielState:
        return SpielState(self, self.root.copy())

    def max_chance_nodes_in_history(self) -> int:
        """The dealer, the trumps and every card."""
        return self.rules.deck + 2 if self._has_chance else 0

    def make_py_observer(self, kind: Any = None, params: Any = None) -> Observer | None:
        """None, as OpenSpiel has it, for a kind that is not one seat's whole knowledge."""
        if isinstance(kind, dict):  # C++ leaves out a kind that is not given.
            kind, params = None, kind
        if params:
            raise InputError(f"{NAME}'s observers have no parameters, but got {shown(params)}")
        if kind is None:
            return Observer(self.rules, present)
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None
        recalls = kind.perfect_recall and self.perfect_recall
        return Observer(self.rules, _whole_past if recalls else present)


def _check_past(node: Node) -> None:
    if node.past_is_lost:
        raise InputError(
            "it asks for the game's history or an information state with perfect recall, and a "
            "player's view has no history. Train it on the game with perfect_recall=False, whose "
            "information states a view can give, or let it read observations or tensors"
        )


def _whole_past(node: Node, seat: int) -> str:
    _check_past(node)
    return past(node, seat)


def _observation(node: Node, seat: int) -> NDArray[np.int8]:
    if node.start is None:
        return np.zeros(observation_size(node.rules), np.int8)
    return observe(node.state, seat, True)[0]


@lru_cache(maxsize=2**14)
def _actions(legal: int) -> tuple[int, ...]:
    return tuple(members(legal))


class SpielState(pyspiel.State):
    """Some methods only spare a call from Python the way through C++ and back."""

    def __init__(self, game: SpielGame, node: Node) -> None:
        super().__init__(game)
        self.node = node

    def current_player(self) -> int:
        return self.node.player

    def is_terminal(self) -> bool:
        return self.node.player == TERMINAL

    def is_chance_node(self) -> bool:
        return self.node.player == CHANCE

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if not self.node.due:
            raise InputError("this state is no chance node, so it has no chance outcomes")
        outcomes = self.node.outcomes()
        probability = 1 / len(outcomes)
        return [(outcome, probability) for outcome in outcomes]

    def legal_actions(self, player: int | None = None) -> list[int]:
        node = self.node
        if node.due:
            return node.outcomes()
        if player is None or player == node.player:
            return list(_actions(node.state.item(LEGAL)))
        return super().legal_actions(player)

    def _legal_actions(self, player: int) -> list[int]:
        return self.legal_actions()

    def _apply_action(self, action: int) -> None:
        self.node.apply(action)

    def _action_to_string(self, player: int, action: int) -> str:
        node = self.node
        if player != CHANCE:
            return node.name(PLAYS, action)
        kind = node.due[0][0] if node.due else TURNS_UP
        return f"{kind} {node.name(kind, action)}"

    def returns(self) -> list[float]:
        return [seat_return(self.node.state, seat) for seat in range(self.node.rules.players)]

    def _seat(self, player: int | None) -> int:
        if player is None and self.node.player < 0:
            raise InputError("no player is to act in this state, so name one")
        seat = self.node.player if player is None else player
        return whole_number("player", seat, 0, self.node.rules.players - 1)

    def observation_tensor(self, player: int | None = None) -> list[float]:
        return _observation(self.node, self._seat(player)).astype(np.float64).tolist()

    information_state_tensor = observation_tensor

    def history(self) -> list[int]:
        _check_past(self.node)
        return super().history()

    def history_str(self) -> str:
        _check_past(self.node)
        return super().history_str()

    def full_history(self) -> list[Any]:
        _check_past(self.node)
        return super().full_history()

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> SpielState:
        """A state with a whole history that this player cannot tell from this one."""
        found = resampled(self.node, self._seat(player), new_rng(int(sampler() * 2**53)))
        if found is None:
            return self.clone()
        first, actions = found
        state = SpielState(self.get_game(), first)
        for action in actions:
            state.apply_action(action)
        return state

    def __str__(self) -> str:
        return present(self.node, None)


class Observer:
    """The tensor is the environments' observation, and `dict` has its named slices."""

    def __init__(self, rules: Rules, text: Callable[[Node, int], str]) -> None:
        self.tensor = np.zeros(observation_size(rules), np.float32)
        self.dict = {name: self.tensor[part] for name, part in observation_slices(rules).items()}
        self._text = text

    def set_from(self, state: SpielState, player: int) -> None:
        self.tensor[:] = _observation(state.node, state._seat(player))

    def string_from(self, state: SpielState, player: int) -> str:
        return self._text(state.node, state._seat(player))


pyspiel.register_game(_game_type(hides_cards=True, has_chance=True), SpielGame)
