"""The strongest player: exact where the solver reaches, and by simulation elsewhere."""

import time
from functools import cache
from typing import Any

import numpy as np

from agents.network.shipped import ShippedNetworks
from agents.players.baselines import Greedy
from agents.players.heuristic import Heuristic
from agents.search.race import Race
from agents.search.tree import TreeSimulations
from agents.solver import cards_in_play, why_unsolvable
from agents.solver.claims import NO_ACTION
from agents.solver.prover import Budget, Prover
from fool_env.compiled import state_of
from fool_env.errors import InputError, positive_number, whole_number
from fool_env.game import View
from fool_env.player_display import DisplayedPlayer
from fool_env.players import check_turn
from fool_env.roster import Roster
from fool_env.rules import Rules
from fool_env.seeds import seed_word

_DEFAULT_SECONDS = 0.1
_SOLVERS_SHARE = 0.4
_NODES_A_SIMULATION = 500
# With so few cards in play the solver nearly always finishes, so it gets more.
_FEW_CARDS, _SHARE_WITH_FEW, _LEAST_NODES_WITH_FEW = 20, 0.9, 1_000_000


@cache
def _opponent_models(rules: Rules) -> Roster:
    """Weak models beside the strong one find traps in lost games, and cost little in won ones."""
    network = ShippedNetworks(sample=True)
    return Roster([network, Heuristic(), network, Greedy()], rules)


class Search(DisplayedPlayer):
    """The player "search": the solver where it reaches, and elsewhere a guided tree search.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
        seconds: The budget for a move. It is 0.1 by default.
        simulations: The budget in simulations instead, which is reproducible.
    """

    def __init__(
        self,
        seed: int | None = None,
        *,
        seconds: float | None = None,
        simulations: int | None = None,
    ) -> None:
        if seconds is not None and simulations is not None:
            raise InputError("give search a budget in seconds or in simulations, not both")
        self._simulations = (
            None if simulations is None else whole_number("simulations", simulations, 1, 10**9)
        )
        self._seconds = positive_number("seconds", _DEFAULT_SECONDS if seconds is None else seconds)
        self._network = ShippedNetworks()
        self.reseed(seed)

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

    def _race(self, view: View, spent: float = 0.0) -> Race:
        actions, tree = view.legal_actions(), TreeSimulations(view, _opponent_models(view.rules))
        if self._simulations:
            return Race(actions, tree, self._rng, simulations=self._simulations)
        return Race(actions, tree, self._rng, seconds=self._seconds - spent)

    def _solvers_budget(self, view: View) -> Budget:
        few = cards_in_play(view) <= _FEW_CARDS
        if self._simulations:
            nodes = self._simulations * _NODES_A_SIMULATION
            return Budget(nodes=max(nodes, _LEAST_NODES_WITH_FEW) if few else nodes)
        return Budget(seconds=self._seconds * (_SHARE_WITH_FEW if few else _SOLVERS_SHARE))

    def act(self, view: View) -> int:
        """Choose an action id for the seat of this view.

        Args:
            view: What the seat to act knows.
        """
        check_turn(view)
        legal, spent = view.legal_actions(), 0.0
        if len(legal) == 1:
            return legal[0]
        if why_unsolvable(view) is None:
            # Nothing is hidden here, so the view's stand-ins are the real cards.
            prover = Prover(self._solvers_budget(view))
            started = time.perf_counter()
            action = prover.settle(state_of(view)[None]).actions.item()
            spent = time.perf_counter() - started
            if action != NO_ACTION:
                return action
        probabilities = self._network.probabilities(view)
        return self._race(view, spent).winner(probabilities)

    def estimates(self, view: View) -> dict[int, float]:
        """The expected return of each legal action, by simulation alone.

        Args:
            view: What the seat to act knows.
        """
        check_turn(view)
        race = self._race(view)
        while race.run_round():
            pass
        return dict(zip(race.actions.tolist(), race.results.mean(1).tolist(), strict=True))
