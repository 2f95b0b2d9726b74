"""Round Fool as an OpenSpiel game, and the conversions between its states and our `Game`."""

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
from fool_env.engine.state import (
    CENTRE,
    DEALER,
    DEALT,
    DRAWN,
    HANDS,
    HIDDEN,
    IN_RING,
    LEGAL,
    MAX_PLAYERS,
    PACK,
    PHASE,
    PLAYERS,
    RING,
    TRUMP,
    State,
)
from fool_env.errors import InputError, shown, switch, whole_number
from fool_env.game import Game, game_at
from fool_env.observation import observation_size, observation_slices, observe
from fool_env.rules import FIELDS, Rules, blank_state
from fool_env.seeds import new_rng, seed_word
from fool_env.setups import pack
from fool_env.spiel.node import (
    CHANCE,
    PLAYS,
    TERMINAL,
    TURNS_UP,
    Node,
    history_string,
    observation_string,
)
from fool_env.spiel.resampling import resampled

NAME = "round_fool"
MAX_STALEMATE_AFTER = 1_000_000  # OpenSpiel counts a game's moves in 32 bits.

_PARAMETERS = {**asdict(Rules()), "perfect_recall": True, "start": ""}
_START_TAG = "v1_"  # It changes with the layout of a state.


def _write_start(start: State) -> str:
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
    """A bound on decisions: without a stalemate, `stalemate_after` bouts discard two cards."""
    bouts = rules.deck // 2 * rules.stalemate_after
    return rules.deck - RING_SIZE - 1 + bouts * 2 * LONGEST_LEAD


def _game_type(hides_cards: bool, has_chance: bool, perfect_recall: bool) -> pyspiel.GameType:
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
        # The tensor is the observation, which forgets the order of events.
        provides_information_state_tensor=not perfect_recall,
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
        super().__init__(
            _game_type(refills, self._has_chance, self.perfect_recall), info, parameters
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return SpielGame, (self.get_parameters(),)  # OpenSpiel's own pickle drops attributes.

    def new_initial_state(self) -> SpielState:
        return SpielState(self, self.root.copy())

    def max_chance_nodes_in_history(self) -> int:
        """The dealer, the trumps and every card."""
        return self.rules.deck + 2 if self._has_chance else 0

    def make_py_observer(self, kind: Any = None, params: Any = None) -> Observer | None:
        """Only one seat's whole knowledge can be observed. Any other kind gives None."""
        if isinstance(kind, dict):  # C++ leaves out a kind that is not given.
            kind, params = None, kind
        if params:
            raise InputError(f"{NAME}'s observers have no parameters, but got {shown(params)}")
        if kind is None:
            return Observer(self.rules, observation_string)
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None
        recalls = kind.perfect_recall and self.perfect_recall
        return Observer(self.rules, _recalled_string if recalls else observation_string)


def _check_past(node: Node) -> None:
    if node.past_is_lost:
        raise InputError(
            "the agent asks for the history or for an information state with perfect recall, but "
            "SpielPlayer gives it a state without a history. Train it on the game with "
            "perfect_recall=False, or let it read observations or tensors"
        )


def _recalled_string(node: Node, seat: int) -> str:
    _check_past(node)
    return history_string(node, seat)


def _observation(node: Node, seat: int) -> NDArray[np.int8]:
    if node.start is None:
        return np.zeros(observation_size(node.rules), np.int8)
    return observe(node.state, seat, True)[0]


@lru_cache(maxsize=2**14)
def _actions(legal: int) -> tuple[int, ...]:
    return tuple(members(legal))


class SpielState(pyspiel.State):
    """Some methods are overridden only for speed: a call from Python then skips C++."""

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
            raise InputError("this state is not a chance node, so it has no chance outcomes")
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
        game = self.get_game()
        if game.root.start is not None:  # Its history must not replay from the real hidden cards.
            game = _loaded(game.rules, first.start, game.perfect_recall)
        state = SpielState(game, first)
        for action in actions:
            state.apply_action(action)
        return state

    def __str__(self) -> str:
        return observation_string(self.node, None)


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


def _loaded(rules: Rules, start: State | None, perfect_recall: bool) -> SpielGame:
    parameters = {**asdict(rules), "perfect_recall": switch("perfect_recall", perfect_recall)}
    if start is not None:
        parameters["start"] = _write_start(Node(rules, start).state)  # Without the stock's order.
    return SpielGame(parameters)


def _has_secrets(game: Game) -> bool:
    """Whether some seat cannot tell which cards another seat holds."""
    state, seats = game._state, range(game.rules.players)
    holders = {seat for seat in seats if state[HANDS + seat] & state[HIDDEN]}
    # Unseen cards can be worked out only if there is a single place for them.
    places = [len(holders - {seat}) + bool(game.stock_size) for seat in seats]
    return not game.is_over and max(places) > 1


def load_game(source: Rules | Game | None = None, *, perfect_recall: bool = True) -> pyspiel.Game:
    """Round Fool as a game of OpenSpiel.

    Args:
        source: The rules, by default `Rules()`; or a `Game`, to start where it now stands. Every
            seat must then know the others' hands.
        perfect_recall: If false, an information state is just the observation.
    """
    if isinstance(source, Game):
        if _has_secrets(source):
            raise InputError(
                "a game cannot start where cards are hidden in a hand, because an algorithm that "
                "walks its tree would learn them. Take to_state(game), whose history has the "
                "chance nodes, or open all hands with Game.parse_position(game.position())"
            )
        return _loaded(source.rules, source._state, perfect_recall)
    if not isinstance(source, Rules | None):
        raise InputError(f"load_game takes a Rules or a Game, not {shown(source)}")
    return _loaded(source or Rules(), None, perfect_recall)


def _layout(start: State) -> list[int]:
    """The outcomes of the chance nodes that deal this game."""
    ring = pack(start)[:RING_SIZE].tolist()
    if sorted(ring) != members(start[RING]):  # A sampled game has forgotten their order.
        ring = members(start[RING])
    centre, drawn = members(start[CENTRE]), members(start[DRAWN])
    return [start.item(DEALER), start.item(TRUMP), *centre, *ring, *drawn]


def to_state(game: Game, *, perfect_recall: bool = True) -> pyspiel.State:
    """OpenSpiel's state for a `Game`, with its history, but not its stock's order.

    Args:
        game: At any step. If its history does not begin with a deal, the state's game has a
            `start`.
        perfect_recall: If false, an information state is just the observation.
    """
    if not isinstance(game, Game):
        raise InputError(f"to_state takes a Game, such as view.sample(rng), not {shown(game)}")
    start = game._start
    was_dealt = start[PHASE] == IN_RING and start[DEALT] == RING_SIZE + 2
    state = _loaded(game.rules, None if was_dealt else start, perfect_recall).new_initial_state()
    if was_dealt:
        for outcome in _layout(start):
            state.apply_action(outcome)
    stock = iter(pack(start)[start[DEALT] :].tolist())
    for action in game.history:
        state.apply_action(action)
        while state.is_chance_node():
            state.apply_action(next(stock))
    return state


def to_game(state: pyspiel.State, seed: int | None = None) -> Game:
    """Our `Game` for a state of OpenSpiel, with its history.

    Args:
        state: Of `round_fool`, and not a chance node.
        seed: Orders the stock.
    """
    if not isinstance(state, SpielState):
        raise InputError(f"to_game takes a state of round_fool, not {shown(state)}")
    node = state.node
    if node.due or node.start is None:
        raise InputError("a Game has no chance nodes: apply one of state.chance_outcomes() first")
    start = node.start.copy()
    pack(start)[:] = pack(node.state)
    stock = pack(start)[node.state[DEALT] : node.rules.deck]
    np.random.default_rng(seed_word(seed)).shuffle(stock)
    game = game_at(node.rules, start)
    for kind, _, action in node.events:
        if kind == PLAYS:
            game.step(action)
    return game


pyspiel.register_game(_game_type(hides_cards=True, has_chance=True, perfect_recall=True), SpielGame)
