"""The strongest player: exact where the solver reaches, and by simulation elsewhere."""

import hashlib
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from agents.network.blueprint import Custom, stored_blueprint
from agents.network.lookahead import is_open_bout
from agents.network.model import TrainedRules, load_model
from agents.players.function import copy_sharing
from agents.players.greedy import Greedy
from agents.players.heuristic import Heuristic
from agents.players.master import Master
from agents.players.model import NetworkPlayer, saved_model, trained_rules
from agents.players.ppo import network_name, shipped_weights
from agents.process import flag_for
from agents.search.beliefs import Shares, weigh_models
from agents.search.bouts import EQUAL, MOST_NODES, BoutTree, Opponent, fallible
from agents.search.race import Race, Simulations
from agents.search.response import (
    BEFORE_PLANNED_BOUTS,
    Simulator,
    best_by_rollouts,
    best_line,
    has_planned_bouts,
    key_of,
)
from agents.search.rollouts import NetworkRollouts, Playouts, RingRollouts
from agents.search.tree import TreeSimulations
from agents.solver.prover import NO_ACTION, Budget, Prover
from agents.solver.solvable import cards_in_play, why_unsolvable
from fool_env.compiled import state_of
from fool_env.engine.moves import play
from fool_env.engine.state import ATTACKER, DEFENDER
from fool_env.errors import InputError, positive_number, shown, whole_number
from fool_env.files import StrPath
from fool_env.game import View
from fool_env.players.names import DisplayedPlayer
from fool_env.players.protocol import check_turn
from fool_env.players.roster import Roster
from fool_env.rules import Rules
from fool_env.seeds import seed_word

_DEFAULT_SECONDS = 0.1
_HOPELESS_VALUE = -0.55  # Of a tree: about one chance in twenty between equal players.
# The weight of a weak model from which search plays a best response to it. A lost game risks less.
_SURE, _LIKELY = 0.8, 0.3
_BEAM_NODES_A_SIMULATION, _MOST_BEAM_NODES = 50, 1 << 18
_LEAST_LOG_PROBABILITY = -10  # Simulations would hardly overturn so clear a verdict of `master`.
_NODES_A_SIMULATION = 500
_SOLVERS_SHARE, _BELIEFS_SHARE = 0.25, 0.5
# With so few cards in play the solver nearly always finishes, so it gets more.
_FEW_CARDS, _SHARE_WITH_FEW, _LEAST_NODES_WITH_FEW = 20, 0.9, 1_000_000
_LEAVES_A_SIMULATION, _LEAVES_BETWEEN_CLOCKS = 4, 8


class _MoveBudget:
    """For one move, in seconds or else in simulations. Compiling does not count."""

    def __init__(self, seconds: float, simulations: int | None) -> None:
        self.seconds = math.inf if simulations else seconds
        self.simulations = simulations or math.inf

    @contextmanager
    def running(self, most: float = math.inf) -> Iterator[None]:
        """Count the time of a step. What it takes beyond `most` is compilation."""
        started = time.perf_counter()
        yield
        self.seconds -= min(time.perf_counter() - started, most)

    def for_the_solver(self, cards: int) -> Budget:
        few = cards <= _FEW_CARDS
        if self.seconds < math.inf:
            return Budget(seconds=self.seconds * (_SHARE_WITH_FEW if few else _SOLVERS_SHARE))
        nodes = int(self.simulations) * _NODES_A_SIMULATION
        return Budget(nodes=max(nodes, _LEAST_NODES_WITH_FEW) if few else nodes)

    def grow(self, trees: list[Callable[[int], bool]]) -> None:
        """Let the trees take turns, until they stop growing or all is spent."""
        deadline = time.perf_counter() + self.seconds
        leaves = self.simulations * _LEAVES_A_SIMULATION
        while trees and leaves > 0 and time.perf_counter() < deadline:
            steps = int(min(leaves, _LEAVES_BETWEEN_CLOCKS))
            grow, *trees = trees
            if grow(steps):
                trees.append(grow)
            leaves -= steps


def _give(setting: str) -> str:
    """Name a setting, and its flag in the commands that have search built in."""
    flag = flag_for(setting.partition("=")[0])
    return f"give search {setting} (in `fool play` and `fool analyse`, {flag})"


class Search(DisplayedPlayer):
    """The player "search": the solver where it reaches, and elsewhere a guided tree search.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
        seconds: The budget for a move. It is 0.1 by default.
        simulations: The budget in simulations instead, which is reproducible.
        model: The folder of a saved model, which guides the search in place of `master`.
        network: For a model of your own class: that class, or a name such as "mine.py:Net".
        any_rules: Use the model under other rules than those that it was trained with.
    """

    def __init__(
        self,
        seed: int | None = None,
        *,
        seconds: float | None = None,
        simulations: int | None = None,
        model: StrPath | None = None,
        network: Any = None,
        any_rules: bool = False,
    ) -> None:
        if seconds is not None and simulations is not None:
            raise InputError("give search a budget in seconds or in simulations, not both")
        self._simulations = (
            None if simulations is None else whole_number("simulations", simulations, 1, 10**9)
        )
        self._seconds = positive_number("seconds", _DEFAULT_SECONDS if seconds is None else seconds)
        self._model, self._rosters = model, dict[tuple[Rules, bool], Roster]()
        self._trained: TrainedRules | None = None
        if model is not None:
            self._load(model, network, any_rules)
        elif network is not None or any_rules is not False:
            raise InputError(f"network and any_rules describe a model, so {_give('model=PATH')}")
        else:
            self._network: Any = Master()
            self._sampler: Any = Master(sample=True)
        self.reseed(seed)

    def _load(self, path: StrPath, network: Any, any_rules: bool) -> None:
        """The model replaces `master` as the guide of the search, and as the strong opponent."""
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"model must name a folder, not {shown(path)}")
        model = load_model(path)
        if isinstance(model.architecture, Custom):
            network = stored_blueprint(model.architecture, network, _give("network=FILE.py:CLASS"))
        self._trained = trained_rules(model, path, any_rules, _give("any_rules=true"))
        self._network = saved_model(path, 0, any_rules=True, network=network)
        self._sampler = saved_model(path, 0, sample=True, any_rules=True, network=network)
        if hasattr(self._network, "act_together"):
            raise InputError(
                f"the model at {path} is recurrent, and search cannot use it: a sampled game "
                "has no earlier moves from which to build each seat's memory"
            )

    def __deepcopy__(self, memo: dict[int, Any]) -> "Search":
        """It keeps no state, so all seats share it. A subclass may keep some, and is copied."""
        return self if type(self) is Search else copy_sharing(self, memo, self._network)

    def weights_hash(self, rules: Rules) -> str:
        """The SHA-256 of the network that it builds on: that of `master`, or the model's.

        Args:
            rules: Those of the games that it is to play.
        """
        if isinstance(self._network, NetworkPlayer):
            return hashlib.sha256(self._network.policy(rules)[1].data).hexdigest()
        return self._network.weights_hash(rules)

    def check_rules(self, rules: Rules) -> None:
        """Raise an `InputError` if the model was trained under other rules.

        Args:
            rules: Those of the games that it is to play.
        """
        if self._trained:
            self._trained.check(rules)

    def reseed(self, seed: int | None) -> None:
        """Start the random numbers again.

        Args:
            seed: A whole number from 0, or None for a random one.
        """
        self._rng = np.random.default_rng(seed_word(seed))

    def _shown_settings(self) -> dict[str, Any]:
        settings = super()._shown_settings()
        if self._simulations:
            del settings["seconds"]
        return settings

    def _models(self, rules: Rules, sample: bool = False) -> Roster:
        """Of an opponent. The weak ones beside the strong one find traps."""
        if (rules, sample) not in self._rosters:
            strong = self._sampler if sample else self._network
            self._rosters[rules, sample] = Roster([strong, Heuristic(), Greedy()], rules)
        return self._rosters[rules, sample]

    def _race(self, view: View, budget: _MoveBudget, shares: Shares | None = None) -> Race:
        """Only the tree search uses `shares`. Without them, all seats play alike."""
        root, rules = state_of(view), view.rules
        simulate: Simulations
        if self._model is None and view.phase == "ring":
            simulate = RingRollouts(root)
        elif not isinstance(self._network, NetworkPlayer):
            simulate = Playouts(root, Roster([self._sampler], rules))
        elif shares is None:
            simulate = NetworkRollouts(root, *self._network._evaluator(rules))
        else:
            models = self._models(rules, sample=True)
            simulate = TreeSimulations(root, *self._network._evaluator(rules), models, shares)
        return Race(view.legal_actions(), simulate, self._rng, budget.seconds, budget.simulations)

    def _searches_turns(self, view: View) -> bool:
        return self._model is None and is_open_bout(state_of(view))

    def _bout_tree(self, view: View, opponent: Opponent, action: int | None = None) -> BoutTree:
        root, rng = state_of(view), self._rng.integers(2**64, size=1, dtype=np.uint64)
        nodes = MOST_NODES
        if action is not None:  # Each action has a tree, and they share the memory.
            play(root, action)
            nodes //= len(view.legal_actions())
        return BoutTree(root, view.seat, self._models(view.rules), opponent, rng, nodes)

    def _choose(self, view: View, equal_play: bool) -> int:
        check_turn(view)
        self.check_rules(view.rules)
        legal, budget = view.legal_actions(), _MoveBudget(self._seconds, self._simulations)
        if len(legal) == 1:
            return legal[0]
        is_lost = False
        if why_unsolvable(view) is None:
            state = state_of(view)  # Nothing is hidden here, so it has the real cards.
            prover = Prover(budget.for_the_solver(int(cards_in_play(state))))
            with budget.running():
                found = prover.settle(state[None])
            if found.actions.item() != NO_ACTION:
                return found.actions.item()
            is_lost = found.values.item() == -1
        # Under equal play all lost lines look alike, so there the models tell which are traps.
        shares = self._beliefs(view, budget) if is_lost or not equal_play else None
        if self._searches_turns(view):
            return self._between_open_hands(view, budget, shares, is_lost)
        if self._model is not None:
            return self._race(view, budget, shares).winner(self._network.probabilities(view))
        if view.phase == "ring":
            weak = self._against_weak_model(view, 1 - view.seat, shares, _SURE)
            if weak is not None:
                rollouts, seconds = budget.simulations, budget.seconds
                return best_by_rollouts(weak, BEFORE_PLANNED_BOUTS, rollouts, self._rng, seconds)
        prior = self._network.probabilities(view)
        return self._race(view, budget, shares).winner(prior, _LEAST_LOG_PROBABILITY)

    def _beliefs(self, view: View, budget: _MoveBudget) -> Shares | None:
        """None where the search would make no use of them."""
        if not isinstance(self._network, NetworkPlayer):
            return None
        if self._model is None and view.phase == "ring" and not has_planned_bouts(view.rules):
            return None
        models, seconds = self._models(view.rules), _BELIEFS_SHARE * max(0, budget.seconds)
        with budget.running(most=seconds):
            return weigh_models(view, models, seconds)

    def _against_weak_model(
        self, view: View, seat: int, shares: Shares | None, least: float
    ) -> Simulator | None:
        """Games with `heuristic` or `greedy` in this seat, if one of them has so much weight."""
        if shares is None or shares[seat, 1:].max() < least:
            return None
        model = 1 + int(shares[seat, 1:].argmax())
        entry = self._models(view.rules).entries[model]
        guide = shipped_weights(network_name(view.rules))
        simulator = Simulator(guide, entry, seat, state_of(view), [entry.player], b"")
        simulator.prepare()
        return simulator

    def _between_open_hands(
        self, view: View, budget: _MoveBudget, shares: Shares | None, is_lost: bool
    ) -> int:
        root = state_of(view)
        other = root.item(ATTACKER) + root.item(DEFENDER) - view.seat
        tree = self._bout_tree(view, EQUAL if shares is None else fallible(shares[other]))
        is_lost = is_lost or tree.value < _HOPELESS_VALUE
        if weak := self._against_weak_model(view, other, shares, _LIKELY if is_lost else _SURE):
            nodes = int(min(budget.simulations * _BEAM_NODES_A_SIMULATION, _MOST_BEAM_NODES))
            with budget.running():
                found = best_line(weak, nodes, self._rng, budget.seconds)
            if found.fool_share == 1 or (is_lost and found.fool_share > 0):  # Or else a draw.
                return found.line[key_of(root)]
        budget.grow([tree.grow])
        return tree.best_action()

    def act(self, view: View) -> int:
        """Choose an action id for the seat of this view. It expects its opponents to err.

        Args:
            view: What the seat to act knows.
        """
        return self._choose(view, equal_play=False)

    def hint(self, view: View) -> int:
        """Choose an action id as `act` does, but for equal play in every seat.

        Args:
            view: What the seat to act knows.
        """
        return self._choose(view, equal_play=True)

    def estimates(self, view: View) -> dict[int, float]:
        """By action id, the expected return under equal play in every seat, without the solver.

        Args:
            view: What the seat to act knows.
        """
        check_turn(view)
        self.check_rules(view.rules)
        budget = _MoveBudget(self._seconds, self._simulations)
        if self._searches_turns(view):
            trees = {a: self._bout_tree(view, EQUAL, a) for a in view.legal_actions()}
            budget.grow([tree.grow for tree in trees.values()])
            return {a: tree.expected_return for a, tree in trees.items()}
        race = self._race(view, budget)
        while race.run_round():
            pass
        means = race.results.mean(1).clip(-1, 1)  # A network's values may overshoot.
        return dict(zip(race.actions.tolist(), means.tolist(), strict=True))
