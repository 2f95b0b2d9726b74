"""`exploit`: how badly a player does against an opponent that knows it."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from agents.arena import Comparison, Estimate, compare
from agents.arena.output.plots import FOOL_RATE, dot_plot
from agents.arena.output.rows import estimate_in
from agents.arena.output.text import percent
from agents.arena.playing.entrants import name_of, player_of
from agents.arena.playing.plan import MAX_GAMES
from agents.process.pools import checked_workers
from agents.response.responder import Responder
from agents.response.target import examine, twin_of
from agents.solved.fixed import Unpredictable
from agents.solved.response import BestResponse, exact_fool_rate
from agents.solved.scope import check_solved, is_solved
from fool_env.display import Displayed, Grid, Section, counted
from fool_env.errors import InputError, switch, whole_number
from fool_env.rules import Rules, checked_rules
from fool_env.seeds import run_seed

_MOST_NODES = 10**7
_DEALS_TO_SHOW = 50
GANGING_UP = "The other seats play together, so a perfect player too has more than its share."


@dataclass(frozen=True, repr=False)
class Exploitability(Displayed):
    """What `exploit` returns: how a player does against its best response.

    Attributes:
        player: The player's name.
        rules: Those of the games.
        fool_rate: The player's, against the response. With two players, perfect play has 0.5.
        exact: Whether the response is the very best. If not, `fool_rate` is a lower bound.
        deals: How many were played or sampled, or None for all layouts.
        seed: That of the deals.
        nodes: The search's budget for a game. None if `exact`, or if the player was not asked.
    """

    player: str
    rules: Rules
    fool_rate: Estimate
    exact: bool
    deals: int | None
    seed: int
    nodes: int | None
    _play: Callable[[], Comparison] = field(compare=False)

    @cached_property
    def games(self) -> Comparison:
        """The real games, each with a `record`. An exact result plays 50 deals for this."""
        return self._play()

    @property
    def method(self) -> str:
        """How the figure was found, in words."""
        if self.deals is None:
            return "exact, over all layouts"
        deals = counted(self.deals, "deal")
        if self.exact:
            return f"exact in each of {deals}"
        if self.nodes is None:
            return f"a loose lower bound from {deals}, since it could not be asked"
        return f"a lower bound, from {deals} with {self.nodes:,} nodes a game"

    def plot(self, ax: Any = None) -> Any:
        """Draw the fool rate and its interval, beside that of equal players.

        Args:
            ax: The Matplotlib axes to draw on; by default, new ones.

        Returns:
            The axes.
        """
        rates = {"fool rate": {self.player: self.fool_rate}}
        title = "Against its best response" if self.exact else "Against a response found by search"
        return dot_plot(ax, rates, title, FOOL_RATE, even=1 / self.rules.players)

    def _sections(self) -> list[Section]:
        rows = [["", "fool rate", "method"], [self.player, percent(self.fool_rate), self.method]]
        notes = ["Perfect play has 50%." if self.rules.players == 2 else GANGING_UP]
        if not self.exact and self.fool_rate.low <= 1 / self.rules.players:
            notes.append("This shows no weakness, but more deals or nodes may.")
        return [Grid("Exploitability: the fool rate against its best response", rows), notes]


def _exact_games(name: str, player: Any, rules: Rules, seed: int, progress: bool) -> Comparison:
    response = BestResponse(twin_of(player, seed), rules)
    options: dict[str, Any] = {"deals": _DEALS_TO_SHOW, "seed": seed, "progress": progress}
    return compare({name: player}, rules, against=response, **options)


def _given(games: Comparison) -> Comparison:
    return games


def checked_nodes(nodes: Any) -> int | None:
    return None if nodes is None else whole_number("nodes", nodes, 1, _MOST_NODES)


def _check_method(rules: Rules, deals: int | None, exact: bool | None, nodes: int | None) -> None:
    if exact or deals is None:
        asked = "exact=True" if exact else "deals=None, for all layouts,"
        check_solved(rules, asked)
        if nodes is not None:
            raise InputError(f"{asked} does not search, so it takes no nodes")
        if exact is False:
            raise InputError(f"{asked} is always exact, so it takes no exact=False")


def exploit(
    player: Any,
    rules: Rules | None = None,
    deals: int | None = 500,
    seed: int | None = 0,
    *,
    exact: bool | None = None,
    nodes: int | None = None,
    workers: int = 1,
    progress: bool = True,
) -> Exploitability:
    """Measure a player against a best response, which may ask it what it would do.

    Args:
        player: A player, or anything that `agents.make` takes.
        rules: By default, two players with 36 cards.
        deals: Duplicate deals, each played from every seat. In the solved game, `Rules(deck=16)`,
            None is for all layouts.
        seed: Fixes the deals and the search. None draws one.
        exact: False always searches, and True never does. By default the response is exact in the
            solved game, unless the player uses chance or needs its earlier moves.
        nodes: About how many positions the search visits in a game. By default that depends on
            the kind of player and its speed, so that a game takes under a second. Giving it
            asks for a search, also in the solved game.
        workers: How many cores to use.
        progress: Show a bar on standard error.

    Returns:
        An `Exploitability`, with the player's `fool_rate`.
    """
    rules, name = checked_rules(rules), name_of(player)
    if deals is not None:
        deals = whole_number("deals", deals, 1, MAX_GAMES // rules.players)
    seed = run_seed(seed)
    exact = None if exact is None else switch("exact", exact)
    nodes = checked_nodes(nodes)
    workers, progress = checked_workers(workers, None), switch("progress", progress)
    _check_method(rules, deals, exact, nodes)
    player_of(player, seed)  # The arena's messages for what is no player.

    if is_solved(rules) and exact is not False and nodes is None:
        try:
            asked = twin_of(player, seed)
            rate = exact_fool_rate(
                asked,
                rules,
                deals,
                seed,
                threads=workers,
                progress=progress,
                follow_chance=bool(exact),
            )
        except Unpredictable as error:
            if exact or deals is None:
                raise
            warnings.warn(f"only a lower bound: {error}", stacklevel=2)
        else:
            play = partial(_exact_games, name, player, rules, seed, progress)
            return Exploitability(name, rules, rate, True, deals, seed, None, play)

    target = examine(player, rules, seed, nodes)
    options: dict[str, Any] = {"deals": deals, "seed": seed, "workers": workers}
    games = compare({name: player}, rules, against=Responder(target), progress=progress, **options)
    row = next(row for row in games.standings() if row["entrant"] == name)
    rate = estimate_in(row, "fool_rate")
    nodes = target.nodes if target.is_asked else None
    return Exploitability(name, rules, rate, False, deals, seed, nodes, partial(_given, games))
