"""From our games to OpenSpiel's states, and back."""

from dataclasses import asdict

import numpy as np
import pyspiel

from fool_env.cards import members
from fool_env.engine.dealing import RING_SIZE
from fool_env.engine.state import CENTRE, DEALER, DEALT, DRAWN, IN_RING, PHASE, RING, TRUMP, State
from fool_env.errors import InputError, shown, switch
from fool_env.game import Game, game_at
from fool_env.rules import Rules
from fool_env.seeds import seed_word
from fool_env.spiel.game import SpielGame, SpielState, write_start
from fool_env.spiel.node import PLAYS, Node, pack


def _loaded(rules: Rules, start: State | None, perfect_recall: bool) -> SpielGame:
    parameters = {**asdict(rules), "perfect_recall": switch("perfect_recall", perfect_recall)}
    if start is not None:
        parameters["start"] = write_start(Node(rules, start).state)  # Without the stock's order.
    return SpielGame(parameters)


def load_game(source: Rules | Game | None = None, *, perfect_recall: bool = True) -> pyspiel.Game:
    """Round Fool as a game of OpenSpiel.

    Args:
        source: The rules, by default `Rules()`; or a `Game`, to start where it now stands.
        perfect_recall: If false, an information state is only how the game stands for the seat.
    """
    if isinstance(source, Game):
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
        perfect_recall: If false, an information state is only how the game stands for the seat.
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
        state: Of `round_fool`, and no chance node.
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
