"""Hints: a good way to finish the turn."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from agents.analysis import Judge
from fool_env import Game, Rules
from fool_env.compiled import state_of
from fool_env.roster import Roster
from fool_env.seeds import new_rng
from fool_env.specs import make_player
from fool_env.turns import turn_goes_on

HINT_SECONDS = 0.5


class Hint(NamedTuple):
    actions: tuple[str, ...]
    """From now to the end of the capture, the lead or the defence."""
    grounds: str


Adviser = Callable[[Game, int], Hint]
"""From a game and a seed to a hint for the player to move."""


def _judges_hint(judge: Judge, game: Game, _seed: int) -> Hint:
    actions, value = judge.advise(game)
    if value is None:
        guide = "" if judge.model is None else f" over {judge.model}"
        return Hint(actions, f"an estimate, by search{guide}")
    if value < 0:
        return Hint(actions, "solved: you lose against best play, so hope for a slip")
    return Hint(actions, f"solved: it {'wins' if value else 'draws'} against best play")


def _players_hint(roster: Roster, game: Game, seed: int) -> Hint:
    trial, rng = game.clone(), new_rng(seed)
    actions: list[int] = []
    while not actions or (trial.phase == game.phase and turn_goes_on(trial)):
        actions.append(roster.choose(0, state_of(trial), rng))
        trial.step(actions[-1])
    return Hint(tuple(map(game.action_name, actions)), "the adviser's choice")


def make_adviser(player: Any, rules: Rules) -> Adviser:
    """Hints from a player, or from a judge, who also tells what is proven. None is a judge."""
    if player is None:
        player = Judge(rules, HINT_SECONDS)
    if isinstance(player, Judge):
        return partial(_judges_hint, player)
    return partial(_players_hint, Roster([make_player(player)], rules))
