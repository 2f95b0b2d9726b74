"""Best-first search over whole leads and defences, between two open hands.

Our nodes take their best child. An opponent's node has the replies of several models of
opponents, and takes their mean, mixed with the worst. So a line that many get wrong is worth more
than one that all refute.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.afterstates import Position, start_of_turn
from agents.network.lookahead import (
    MOST_LEADS,
    NO_VALUE,
    best_defence,
    bring_best,
    reply,
    value_leads,
)
from agents.network.value_network import chance_of, expected_return, final_chance, trained
from agents.tactics import left_after_run, list_defences, next_step, play_turn
from fool_env.arrays import Floats, Ints
from fool_env.engine.bitboards import PASS, only_lowest
from fool_env.engine.chance import Rng
from fool_env.engine.moves import play
from fool_env.engine.state import (
    ANSWERS,
    DEFENDER,
    HANDS,
    LEAD,
    LEADING,
    PENDING,
    PHASE,
    PLAYER,
    QUIET_BOUTS,
    STALEMATE_AFTER,
    STATE_SIZE,
    TAKEN,
    State,
    copy_state,
    is_over,
)
from fool_env.jit import inline, kernel, shared
from fool_env.jit.intrinsics import count, scratch
from fool_env.players.policies import Handle, ask_policy
from fool_env.players.roster import Roster


class Opponent(NamedTuple):
    """What the search assumes about its opponent."""

    shares: NDArray[np.float64]
    """The weights of its replies in a mean: the network's best, and then those of the models."""
    worst_weight: float
    """The share of an opponent's node that its worst reply for us has. The mean has the rest."""
    advantage: float
    """Ours. It is added to the network's log-odds, which are those between equal players."""
    temperature: float
    """Divides the log-odds, so that nearly decided lines still differ."""


def fallible(shares: NDArray[np.float64]) -> Opponent:
    """One that mostly plays as these models do."""
    shares = np.where(shares > _NEGLIGIBLE, shares, 0)
    shares /= shares.sum()
    return Opponent(shares, worst_weight=0.3 * shares[0], advantage=0.5, temperature=2.0)


EQUAL = Opponent(np.array([1.0, 0.0, 0.0]), worst_weight=1.0, advantage=0.0, temperature=1.0)
"""Plain minimax, for values that mean the same to both seats."""

# A node has a row of links and a row of figures. Its children are side by side, and FIRST is 0
# until it has any.
_MOVE, _FIRST, _CHILDREN, _VISITS, _SETTLED = range(5)
_VALUE, _WEIGHT = range(2)
_NODE_COUNT = _MOVE  # The root has no move, and keeps this in its place.
Tree = tuple[Ints, Floats]

MOST_NODES = 1 << 19
_MAX_DEPTH = 128
_OUR_TURNS, _THEIR_TURNS = 12, 2
_LEAST_VISIT_SHARE = 0.05
_EXPLORATION = 0.15
_NEGLIGIBLE = 0.02  # A model with a smaller share is not asked.
_SURE_WIN = 0.999
_MOST_DEFENCES = 600


@inline
def _answered(state: State) -> int:
    """The defence so far."""
    return state[TAKEN] | state[ANSWERS]


@kernel
def ask_turn(state: State, policy: Handle, rng: Rng) -> int:
    """The rest of the lead or defence that this policy would play."""
    trial, move = scratch(STATE_SIZE, np.int64), 0
    copy_state(state, trial)
    while trial[PHASE] == state[PHASE]:
        action = ask_policy(policy, trial, rng)
        move |= only_lowest(trial[PENDING]) if action == PASS else 1 << action
        play(trial, action)
    return move | (state[LEAD] if state[PHASE] == LEADING else _answered(state))


@kernel
def _odds_against(state: State, move: int, weights: Floats) -> float:
    """The other player's log-odds after the mover's whole lead or defence."""
    position = scratch(STATE_SIZE, np.int64)
    start_of_turn(state, state[PLAYER], position)
    if state[PHASE] == LEADING:
        return best_defence(position, move, move, 0, NO_VALUE, weights)[0]
    return reply(position, state[LEAD], move, weights)[1]


@shared
def best_turns(state: State, weights: Floats, moves: Ints, odds: Floats) -> int:
    """Fill `moves` with the mover's best, in order, and return how many there are."""
    found, values = scratch(MOST_LEADS, np.int64), scratch(MOST_LEADS, np.float32)
    position = scratch(STATE_SIZE, np.int64)
    start_of_turn(state, state[PLAYER], position)
    if state[PHASE] == LEADING:
        n = value_leads(position, state[LEAD], weights, found, values)
        for index in range(n):
            values[index] = min(values[index], values[0])
    else:
        n = _list_defences(state, position, weights, found)
        for index in range(n):
            values[index] = reply(position, state[LEAD], found[index], weights)[0]
    for place in range(min(n, len(moves))):
        bring_best(found, values, place, n)
        moves[place], odds[place] = found[place], values[place]
    return min(n, len(moves))


@inline
def _list_defences(state: State, position: Position, weights: Floats, found: Ints) -> int:
    """All, or if there are too many, those that use the cards of a good one."""
    hand, pending, fixed = state[HANDS + state[DEFENDER]], state[PENDING], _answered(state)
    n = list_defences(hand, pending, found[:_MOST_DEFENCES])
    if n < 0:
        good = best_defence(position, state[LEAD], pending, fixed, NO_VALUE, weights)[2]
        n = list_defences(hand & good, pending, found)
    for index in range(n):
        found[index] |= fixed
    return n


@inline
def _add_child(tree: Tree, node: int, move: int, value: float, weight: float) -> None:
    links, figures = tree
    child = links[0, _NODE_COUNT]
    links[child, :] = 0
    links[child, _MOVE], figures[child, _VALUE], figures[child, _WEIGHT] = move, value, weight
    links[0, _NODE_COUNT] += 1
    links[node, _CHILDREN] += 1


@inline
def _leaf_value(odds: float, opponent: Opponent) -> float:
    return 2 * chance_of((odds + opponent.advantage) / opponent.temperature) - 1


@inline
def _find_child(links: Ints, node: int, move: int) -> int:
    """The child that this move leads to, or 0."""
    for child in range(links[node, _FIRST], links[node, _FIRST] + links[node, _CHILDREN]):
        if links[child, _MOVE] == move:
            return child
    return 0


@inline
def _add_our_turns(
    tree: Tree, node: int, state: State, weights: Floats, opponent: Opponent
) -> None:
    moves, odds = scratch(_OUR_TURNS, np.int64), scratch(_OUR_TURNS, np.float32)
    for index in range(best_turns(state, weights, moves, odds)):
        _add_child(tree, node, moves[index], _leaf_value(odds[index], opponent), 0.0)


@inline
def _add_replies(
    tree: Tree,
    node: int,
    state: State,
    weights: Floats,
    models: Handle,
    opponent: Opponent,
    rng: Rng,
) -> None:
    """The network's best, and what each model would play."""
    moves, odds = scratch(_THEIR_TURNS, np.int64), scratch(_THEIR_TURNS, np.float32)
    shares = opponent.shares
    for index in range(best_turns(state, weights, moves, odds) if shares[0] else 0):
        _add_reply(tree, node, state, moves[index], 0.0 if index else shares[0], weights, opponent)
    for model in range(1, len(shares)):
        if shares[model]:
            move = ask_turn(state, models[model], rng)
            _add_reply(tree, node, state, move, shares[model], weights, opponent)


@kernel
def _add_reply(
    tree: Tree,
    node: int,
    state: State,
    move: int,
    weight: float,
    weights: Floats,
    opponent: Opponent,
) -> None:
    links, figures = tree
    child = _find_child(links, node, move)
    if child:
        figures[child, _WEIGHT] += weight
    else:
        value = _leaf_value(_odds_against(state, move, weights), opponent)
        _add_child(tree, node, move, value, weight)


@inline
def _back_up(tree: Tree, node: int, ours: bool, worst_weight: float) -> None:
    links, figures = tree
    best, worst, mean, settled = -1.0, 1.0, 0.0, True
    for child in range(links[node, _FIRST], links[node, _FIRST] + links[node, _CHILDREN]):
        value = figures[child, _VALUE]
        if ours and links[child, _SETTLED] and value > _SURE_WIN:
            figures[node, _VALUE], links[node, _SETTLED] = value, True
            return
        best, worst = max(best, value), min(worst, value)
        mean += figures[child, _WEIGHT] * value
        settled &= links[child, _SETTLED] != 0
    figures[node, _VALUE] = best if ours else worst_weight * worst + (1 - worst_weight) * mean
    links[node, _SETTLED] = settled


@inline
def _select(tree: Tree, node: int, ours: bool, worst_weight: float) -> int:
    """Our move by an upper confidence bound, and a reply in proportion to how much it counts."""
    links, figures = tree
    children = range(links[node, _FIRST], links[node, _FIRST] + links[node, _CHILDREN])
    worst = 1.0
    for child in children:
        worst = min(worst, figures[child, _VALUE])
    exploration = _EXPLORATION * np.sqrt(np.log(2.0 + links[node, _VISITS]))
    chosen, top_score = 0, -np.inf
    for child in children:
        value, visits = figures[child, _VALUE], links[child, _VISITS]
        if ours:
            score = value + exploration / np.sqrt(1.0 + visits)
        else:
            share = (1 - worst_weight) * figures[child, _WEIGHT] + worst_weight * (value <= worst)
            score = (share + _LEAST_VISIT_SHARE) / (1 + visits)
        if score > top_score and not links[child, _SETTLED]:
            chosen, top_score = child, score
    return chosen


@inline
def _has_run(state: State, seat: int) -> bool:
    """Whether we can go out with unbeatable leads. The opponent may miss such a run of its own."""
    hand = state[HANDS + seat]
    if state[PLAYER] != seat or state[LEAD]:
        return False
    stalemate_near = state[STALEMATE_AFTER] - state[QUIET_BOUTS] < count(hand)
    return not stalemate_near and left_after_run(hand, state[HANDS + state[DEFENDER]]) == 0


@inline
def _settled_value(state: State, seat: int) -> float:
    return 2 * final_chance(state, seat) - 1 if is_over(state) else 1.0


@kernel
def _grow(
    tree: Tree,
    root: State,
    seat: int,
    steps: int,
    weights: Floats,
    models: Handle,
    opponent: Opponent,
    rng: Rng,
) -> bool:
    """Expand so many leaves. False if there is nothing more to learn, or no room."""
    links, figures = tree
    state = scratch(STATE_SIZE, np.int64)
    path, ours = scratch(_MAX_DEPTH, np.int64), scratch(_MAX_DEPTH, np.int64)
    for _ in range(steps):
        if links[0, _SETTLED] or links[0, _NODE_COUNT] + _OUR_TURNS + len(models) > len(links):
            return False
        copy_state(root, state)
        node, depth = 0, 0
        while links[node, _FIRST]:
            path[depth], ours[depth] = node, state[PLAYER] == seat
            node, depth = _select(tree, node, ours[depth], opponent.worst_weight), depth + 1
            play_turn(state, links[node, _MOVE])
        if depth == _MAX_DEPTH - 1:
            links[node, _SETTLED] = True
        elif is_over(state) or (depth > 0 and _has_run(state, seat)):
            figures[node, _VALUE], links[node, _SETTLED] = _settled_value(state, seat), True
        else:
            links[node, _FIRST] = links[0, _NODE_COUNT]
            path[depth], ours[depth] = node, state[PLAYER] == seat
            if ours[depth]:
                _add_our_turns(tree, node, state, weights, opponent)
            else:
                _add_replies(tree, node, state, weights, models, opponent, rng)
            depth += 1
        for step in range(depth - 1, -1, -1):
            links[path[step], _VISITS] += 1
            _back_up(tree, path[step], ours[step], opponent.worst_weight)
    return True


class BoutTree:
    """The search of one position, for `seat`. `models` stand for its opponent."""

    def __init__(
        self,
        root: State,
        seat: int,
        models: Roster,
        opponent: Opponent,
        rng: Rng,
        nodes: int = MOST_NODES,
    ) -> None:
        self._root, self._seat, self._opponent = root, seat, opponent
        self._models, self._rng = models, rng
        self._links = np.empty((nodes, _SETTLED + 1), np.int64)
        self._figures = np.empty((nodes, _WEIGHT + 1), np.float32)
        self._links[0] = 0
        self._links[0, _NODE_COUNT] = 1
        self.grow(1)

    def grow(self, steps: int) -> bool:
        tree, weights, models = (self._links, self._figures), trained(), self._models.handles
        return _grow(
            tree, self._root, self._seat, steps, weights, models, self._opponent, self._rng
        )

    @property
    def value(self) -> float:
        """From -1 for a loss to 1 for a win."""
        return self._figures.item(0, _VALUE)

    @property
    def expected_return(self) -> float:
        return expected_return(self._root, (1 + self.value) / 2)

    def best_action(self) -> int:
        children = self._links[0, _FIRST] + np.arange(self._links[0, _CHILDREN])
        best = children[self._figures[children, _VALUE].argmax()]
        return int(next_step(self._root, self._links[best, _MOVE]))
