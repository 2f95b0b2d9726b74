"""The strongest player: exact where the solver reaches, and by simulation elsewhere."""

import math
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.network.lookahead import is_open_bout, is_open_ring
from agents.network.model import load_model
from agents.network.modules import Custom
from agents.network.values import return_among
from agents.players.greedy import Greedy
from agents.players.heuristic import Heuristic
from agents.players.master import Master, MastersScorer
from agents.players.model import NetworkPlayer, TrainedRules, saved_model, trained_rules
from agents.players.ppo import ShippedNetworks
from agents.process import flag_for
from agents.search.bouts import HOPEFUL, MOST_NODES, SOBER, BoutTree, Outlook
from agents.search.race import Race, Simulations
from agents.search.rollouts import Playouts, RingRollouts
from agents.search.tree import TreeSimulations
from agents.solver import cards_in_play, why_unsolvable
from agents.solver.claims import NO_ACTION
from agents.solver.prover import Budget, Prover
from fool_env.compiled import state_of
from fool_env.engine.moves import play
from fool_env.errors import InputError, positive_number, shown, whole_number
from fool_env.files import StrPath
from fool_env.game import View
from fool_env.players.display import DisplayedPlayer
from fool_env.players.protocol import check_turn
from fool_env.players.roster import Roster
from fool_env.rules import Rules
from fool_env.seeds import seed_word

_NODES_A_SIMULATION = 500
_SOLVERS_SHARE = 0.25
# With so few cards in play the solver nearly always finishes, so it gets more.
_FEW_CARDS, _SHARE_WITH_FEW, _LEAST_NODES_WITH_FEW = 20, 0.9, 1_000_000
_LEAVES_A_SIMULATION, _LEAVES_BETWEEN_CLOCKS = 4, 8


class Allowance:
    """In seconds, or else in simulations. Only the work is timed, and not compiling."""

    def __init__(self, seconds: float, simulations: int | None) -> None:
        self.seconds = math.inf if simulations else seconds
        self.simulations = simulations or math.inf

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
            trees = trees[1:] + trees[:1] if trees[0](steps) else trees[1:]
            leaves -= steps


_DEFAULT_SECONDS = 0.1
_HOPELESS_VALUE = -0.55  # Of a tree: about one chance in twenty between equal players.


def _give(setting: str) -> str:
    """A setting of the player is a flag where a command has search built in."""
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
            self._guide: Any = MastersScorer()
            self._imitator: Any = MastersScorer(sample=True)
            # Checkpoints store a fingerprint of their opponents, and must resume. So that of plain
            # `search` stays as it was released, whichever networks it uses.
            self._known_by: Any = ShippedNetworks()
        self.reseed(seed)

    def _load(self, path: StrPath, network: Any, any_rules: bool) -> None:
        """The model takes all three of `master`'s parts."""
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"model must name a folder, not {shown(path)}")
        model = load_model(path)
        if isinstance(model.architecture, Custom) and network is None:
            raise InputError(
                f"the model at {path} is of your own class, which runs only if you name it: "
                + _give("network=FILE.py:CLASS")
            )
        self._trained = trained_rules(model, path, any_rules, _give("any_rules=true"))
        self._network = self._guide = saved_model(path, 0, any_rules=True, network=network)
        self._imitator = saved_model(path, 0, sample=True, any_rules=True, network=network)
        self._known_by = self._network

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

    def _opponents(self, rules: Rules, has_hope: bool = True) -> Roster:
        """Weak models beside the strong one find traps. In a lost game they count for more."""
        if (rules, has_hope) not in self._rosters:
            if has_hope:
                models = [self._imitator, Heuristic(), self._imitator, Greedy()]
            else:
                models = [Greedy(), self._imitator, Greedy(), Heuristic()]
            self._rosters[rules, has_hope] = Roster(models, rules)
        return self._rosters[rules, has_hope]

    def _race(self, view: View, allowance: Allowance, has_hope: bool = True) -> Race:
        root = state_of(view)
        simulate: Simulations
        if self._model is None and is_open_ring(root):
            simulate = RingRollouts(root)
        elif isinstance(self._guide, NetworkPlayer):
            simulate = TreeSimulations(root, self._guide, self._opponents(view.rules, has_hope))
        else:
            simulate = Playouts(root, Roster([self._imitator], view.rules))
        actions = view.legal_actions()
        return Race(actions, simulate, self._rng, allowance.seconds, allowance.simulations)

    def _searches_turns(self, view: View) -> bool:
        return self._model is None and is_open_bout(state_of(view))

    def _bout_tree(self, view: View, outlook: Outlook, action: int | None = None) -> BoutTree:
        root, rng = state_of(view).copy(), self._rng.integers(2**64, size=1, dtype=np.uint64)
        nodes = MOST_NODES
        if action is not None:  # Each action has a tree, and they share the room.
            play(root, action)
            nodes //= len(view.legal_actions())
        return BoutTree(root, view.seat, self._opponents(view.rules), outlook, rng, nodes)

    def act(self, view: View) -> int:
        """Choose an action id for the seat of this view.

        Args:
            view: What the seat to act knows.
        """
        check_turn(view)
        self.check_rules(view.rules)
        legal, allowance = view.legal_actions(), Allowance(self._seconds, self._simulations)
        if len(legal) == 1:
            return legal[0]
        has_hope = True
        if why_unsolvable(view) is None:
            # Nothing is hidden here, so the view's stand-ins are the real cards.
            prover = Prover(allowance.for_the_solver(cards_in_play(view)))
            started = time.perf_counter()
            found = prover.settle(state_of(view)[None])
            allowance.seconds -= time.perf_counter() - started
            if found.actions.item() != NO_ACTION:
                return found.actions.item()
            has_hope = found.values.item() != -1
        if has_hope and self._searches_turns(view):
            tree = self._bout_tree(view, HOPEFUL)
            has_hope = tree.value > _HOPELESS_VALUE
            if has_hope:
                allowance.grow([tree.grow])
                return tree.best_action()
        # To the bout network all lost lines look alike. Simulations tell which are traps.
        adviser = self._network if view.phase == "ring" else self._guide
        return self._race(view, allowance, has_hope).winner(adviser.probabilities(view))

    def estimates(self, view: View) -> dict[int, float]:
        """By action id, the expected return of each legal action, without the solver.

        Args:
            view: What the seat to act knows.
        """
        check_turn(view)
        self.check_rules(view.rules)
        allowance = Allowance(self._seconds, self._simulations)
        if self._searches_turns(view):
            trees = {a: self._bout_tree(view, SOBER, a) for a in view.legal_actions()}
            allowance.grow([tree.grow for tree in trees.values()])
            return {a: return_among(view.rules.players, tree.value) for a, tree in trees.items()}
        race = self._race(view, allowance)
        while race.run_round():
            pass
        means = race.results.mean(1).clip(-1, 1)  # A network's values may overshoot.
        return dict(zip(race.actions.tolist(), means.tolist(), strict=True))
