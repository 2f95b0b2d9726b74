"""Best-first search over whole leads and defences, between two open hands.

Our nodes take their best child. An opponent's node has the replies of several models of
opponents, and takes their mean, mixed with the worst. So a line that many get wrong is worth more
than one that all refute, and in a lost position there is still something to play for.
"""

import numpy as np

from agents.afterstates.moves import Ints, next_step
from agents.afterstates.network import Floats, expected_return, trained
from agents.players.runs import left_after_run
from agents.search.turns import ask_turn, best_turns, play_turn, turn_odds
from fool_env.engine.chance import Rng
from fool_env.engine.intrinsics import scratch
from fool_env.engine.jit import inline, kernel
from fool_env.engine.policies import Handle
from fool_env.engine.state import (
    DECIDED,
    DEFENDER,
    HANDS,
    LEAD,
    PHASE,
    PLAYER,
    STATE_SIZE,
    State,
    copy_state,
    is_over,
)
from fool_env.roster import Roster

# A node has a row of each kind. Its children are side by side, and FIRST is 0 until it has any.
_MOVE, _FIRST, _CHILDREN, _VISITS, _SETTLED = range(5)
_VALUE, _WEIGHT = range(2)
Tree = tuple[Ints, Floats]

_NODES = 1 << 19
_MAX_DEPTH = 128
_OUR_TURNS, _THEIR_TURNS = 12, 2
_WORTH_OF_A_WIN = 0.999


@inline
def _add_child(tree: Tree, node: int, move: int, value: float, weight: float) -> None:
    """The root counts the nodes, in place of its move."""
    links, figures = tree
    child = links[0, _MOVE]
    links[child, :] = 0
    links[child, _MOVE], figures[child, _VALUE], figures[child, _WEIGHT] = move, value, weight
    links[0, _MOVE] += 1
    links[node, _CHILDREN] += 1


@inline
def _hope(odds: float, outlook: Floats) -> float:
    return expected_return((odds + outlook[1]) / outlook[2])


@inline
def _add_reply(
    tree: Tree, node: int, state: State, move: int, weight: float, weights: Floats, outlook: Floats
) -> None:
    links, figures = tree
    for child in range(links[node, _FIRST], links[0, _MOVE]):
        if links[child, _MOVE] == move:
            figures[child, _WEIGHT] += weight
            return
    _add_child(tree, node, move, _hope(-turn_odds(state, move, weights), outlook), weight)


@kernel
def _expand(
    tree: Tree,
    node: int,
    state: State,
    seat: int,
    weights: Floats,
    models: Handle,
    outlook: Floats,
    rng: Rng,
) -> None:
    links, figures = tree
    moves, odds = scratch(_OUR_TURNS, np.int64), scratch(_OUR_TURNS, np.float32)
    ours = state[PLAYER] == seat
    links[node, _FIRST] = links[0, _MOVE]
    if ours:
        for index in range(best_turns(state, weights, moves[: int(outlook[5])], odds)):
            _add_child(tree, node, moves[index], _hope(odds[index], outlook), 0)
        return
    for index in range(best_turns(state, weights, moves[:_THEIR_TURNS], odds)):
        _add_child(
            tree, node, moves[index], _hope(-odds[index], outlook), outlook[4] * (index == 0)
        )
    if outlook[0] < 1:
        for model in range(len(models)):
            move = ask_turn(state, models[model], rng)
            _add_reply(tree, node, state, move, (1 - outlook[4]) / len(models), weights, outlook)


@inline
def _back_up(tree: Tree, node: int, ours: bool, caution: float) -> None:
    links, figures = tree
    best, worst, mean, settled = -1.0, 1.0, 0.0, True
    for child in range(links[node, _FIRST], links[node, _FIRST] + links[node, _CHILDREN]):
        value = figures[child, _VALUE]
        best, worst, mean = (
            max(best, value),
            min(worst, value),
            mean + figures[child, _WEIGHT] * value,
        )
        if ours and links[child, _SETTLED] and value > _WORTH_OF_A_WIN:
            figures[node, _VALUE], links[node, _SETTLED] = value, True
            return
        settled &= links[child, _SETTLED] != 0
    figures[node, _VALUE] = best if ours else caution * worst + (1 - caution) * mean
    links[node, _SETTLED] = settled


@inline
def _select(tree: Tree, node: int, ours: bool, outlook: Floats) -> int:
    """Our move by an upper confidence bound, and a reply in proportion to its weight."""
    links, figures = tree
    children = range(links[node, _FIRST], links[node, _FIRST] + links[node, _CHILDREN])
    worst = 1.0
    for child in children:
        worst = min(worst, figures[child, _VALUE])
    urge = outlook[3] * np.sqrt(np.log(2.0 + links[node, _VISITS]))
    chosen, highest = 0, -np.inf
    for child in children:
        value, visits = figures[child, _VALUE], links[child, _VISITS]
        if ours:
            score = value + urge / np.sqrt(1.0 + visits)
        else:
            weight = (
                (1 - outlook[0]) * figures[child, _WEIGHT] + outlook[0] * (value <= worst) + 0.05
            )
            score = weight / (1 + visits)
        if score > highest and not links[child, _SETTLED]:
            chosen, highest = child, score
    return chosen


@inline
def _is_settled(state: State, seat: int) -> bool:
    """A run of ours is as good as the end. An opponent may miss its own."""
    if is_over(state):
        return True
    starts_bout = state[PLAYER] == seat and not state[LEAD]
    return starts_bout and left_after_run(state[HANDS + seat], state[HANDS + state[DEFENDER]]) == 0


@kernel
def _grow(
    tree: Tree,
    root: State,
    seat: int,
    steps: int,
    weights: Floats,
    models: Handle,
    outlook: Floats,
    rng: Rng,
) -> bool:
    """Expand so many leaves. False if there is nothing more to learn, or no room."""
    links, figures = tree
    state = scratch(STATE_SIZE, np.int64)
    path, ours = scratch(_MAX_DEPTH, np.int64), scratch(_MAX_DEPTH, np.int64)
    for _ in range(steps):
        if links[0, _SETTLED] or links[0, _MOVE] + _OUR_TURNS + len(models) > len(links):
            return False
        copy_state(root, state)
        node, depth = 0, 0
        while links[node, _FIRST]:
            path[depth], ours[depth] = node, state[PLAYER] == seat
            node, depth = _select(tree, node, ours[depth], outlook), depth + 1
            play_turn(state, links[node, _MOVE])
        if depth == _MAX_DEPTH - 1:
            links[node, _SETTLED] = True
        elif is_over(state) or (depth > 0 and _is_settled(state, seat)):
            lost = state[PHASE] == DECIDED and state[HANDS + seat] != 0
            figures[node, _VALUE] = 0 if state[PHASE] > DECIDED else -1 if lost else 1
            links[node, _SETTLED] = True
        else:
            _expand(tree, node, state, seat, weights, models, outlook, rng)
            path[depth], ours[depth], depth = node, state[PLAYER] == seat, depth + 1
        for step in range(depth - 1, -1, -1):
            links[path[step], _VISITS] += 1
            _back_up(tree, path[step], ours[step], outlook[0])
    return True


HOPEFUL = np.array([0.2, 0.5, 2.0, 0.15, 0.2, 12], np.float32)
SOBER = np.array([1.0, 0.0, 1.0, 0.15, 0.2, 12], np.float32)


class BoutTree:
    def __init__(self, root: State, seat: int, models: Roster, outlook: Floats, rng: Rng) -> None:
        self._root, self._seat, self._models, self._outlook, self._rng = (
            root,
            seat,
            models,
            outlook,
            rng,
        )
        self._tree = np.empty((_NODES, 5), np.int64), np.empty((_NODES, 2), np.float32)
        self._tree[0][0] = 1, 0, 0, 0, 0
        self.grow(1)

    def grow(self, steps: int) -> bool:
        return _grow(
            self._tree,
            self._root,
            self._seat,
            steps,
            trained("bouts"),
            self._models.handles,
            self._outlook,
            self._rng,
        )

    @property
    def value(self) -> float:
        return self._tree[1].item(0, _VALUE)

    def best_action(self) -> int:
        links, figures = self._tree
        children = links[0, _FIRST] + np.arange(links[0, _CHILDREN])
        best = children[figures[children, _VALUE].argmax()]
        return int(next_step(self._root, links[best, _MOVE]))
