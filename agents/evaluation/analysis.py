"""Judge each step of a game, by the solver or else by search, and say why the game was lost."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from agents.network.lookahead import is_open_bout
from agents.players.search import Search
from agents.report.words import move, points_lost, span
from agents.solver import values_of
from agents.solver.judging import ActionValues
from agents.solver.prover import Budget
from fool_env import Game, InputError, Record, Rules
from fool_env.cards import card_label
from fool_env.compiled import state_of
from fool_env.drawing.text import ShowCard
from fool_env.errors import positive_number, shown
from fool_env.files import StrPath
from fool_env.turns import rewound, turn_goes_on

SECONDS = 0.2
_LEAST_POINTS = 5  # Of winning chance. A smaller estimated loss may well be noise.
_CHECKS = 3
_CLEAR_LOSS = 0.1
"""The least estimated loss that is a mistake, as a share of the span from losing to winning."""


@dataclass(frozen=True)
class Verdict:
    """One step, judged. Values are the mover's expected returns, if all seats play equally well.

    Attributes:
        step: The index into `game.history`.
        seat: The seat that moved.
        action: What it played, by name.
        best: The action played, unless another is better.
        value: Of the position before the step.
        loss: How much of `value` the action gave away.
        exact: True if the solver proved these numbers, and false if they are estimates.
        mistake: Whether a loss is proven, or is large in an estimate and in its check.
        better: For a mistake, `best` and the rest of that lead or defence. Otherwise empty.
    """

    step: int
    seat: int
    action: str
    best: str
    value: float
    loss: float
    exact: bool
    mistake: bool
    better: tuple[str, ...]


class _Finding(NamedTuple):
    best: int
    value: float
    loss: float
    exact: bool
    mistake: bool


def _as_return(game: Game, value: float) -> float:
    """From the solver's 1, 0 or -1. When one player loses, the others share the point."""
    return 1 / (game.rules.players - 1) if value > 0 else value


class Judge:
    """Gives verdicts and hints, for equal play in every seat. `analyse` explains the arguments."""

    def __init__(
        self,
        rules: Rules,
        seconds: float,
        model: StrPath | None = None,
        network: Any = None,
        any_rules: bool = False,
    ) -> None:
        self._seconds = positive_number("seconds", seconds)
        self._search = Search(0, seconds=seconds, model=model, network=network, any_rules=any_rules)
        self._search.check_rules(rules)
        self.model, self._longer_search = model, Search(0, seconds=_CHECKS * self._seconds)

    def _solved(self, game: Game) -> ActionValues:
        values = values_of(state_of(game)[None], Budget(self._seconds), each_action=True)
        return ActionValues(values, len(game.legal_actions()))

    def _estimates(self, game: Game) -> dict[int, float]:
        """From what the mover could see."""
        return self._search.estimates(game.view(game.current_player or 0))

    def _second_opinions(self, game: Game) -> list[dict[int, float]]:
        """New samples. A search of whole turns has no randomness, so it goes deeper instead."""
        if self.model is None and is_open_bout(state_of(game)):
            return [self._longer_search.estimates(game.view(game.current_player or 0))]
        return [self._estimates(game) for _ in range(_CHECKS)]

    def _by_search(self, game: Game, action: int) -> _Finding:
        values, clear = self._estimates(game), _CLEAR_LOSS * span(game.rules)
        best = max(values, key=lambda other: (values[other], other == action))
        if (loss := values[best] - values[action]) < clear:
            return _Finding(best, values[best], loss, exact=False, mistake=False)
        # The best of several noisy values is too high, so new searches measure the loss.
        checks = self._second_opinions(game)
        losses = [check[best] - check[action] for check in checks]
        if fmean(losses) <= 0:
            best, losses = action, [0.0]
        value = fmean(check[best] for check in checks)
        return _Finding(best, value, fmean(losses), exact=False, mistake=min(losses) >= clear)

    def judge(self, game: Game, action: int) -> _Finding:
        solved = self._solved(game)
        value, loss = solved.value.item(), solved.losses([action]).item()
        if math.isnan(loss):
            return self._by_search(game, action)
        best = solved.best_actions(0)[0] if loss else action
        before, after = _as_return(game, value), _as_return(game, value - loss)
        return _Finding(best, before, before - after, exact=True, mistake=loss > 0)

    def _choice(self, game: Game) -> tuple[int, float | None]:
        """The best action, and its return if that is proven."""
        solved = self._solved(game)
        value = solved.value.item()
        proven = None if math.isnan(value) else _as_return(game, value)
        # In a lost position all moves are equal to the solver, so the search picks one.
        if proven in (None, -1):
            return self._search.hint(game.view(game.current_player or 0)), proven
        return solved.best_actions(0)[0], proven

    def whole_turn(self, game: Game, first: int) -> tuple[str, ...]:
        """This action, and then the best ones to the end of the lead or the defence."""
        game, phase, actions = game.clone(), game.phase, [first]
        game.step(first)
        while game.phase == phase and turn_goes_on(game):
            legal = game.legal_actions()
            actions.append(self._choice(game)[0] if len(legal) > 1 else legal[0])
            game.step(actions[-1])
        return tuple(map(game.action_name, actions))

    def advise(self, game: Game) -> tuple[tuple[str, ...], float | None]:
        """The best way to finish this turn, and its return if that is proven."""
        best, proven = self._choice(game)
        return self.whole_turn(game, best), proven


def verdicts(played: Game, judge: Judge) -> Iterator[Verdict]:
    game = rewound(played)
    for step, action in enumerate(played.history):
        found = judge.judge(game, action)
        yield Verdict(
            step=step,
            seat=game.current_player or 0,
            action=game.action_name(action),
            best=game.action_name(found.best),
            value=float(found.value),
            loss=float(found.loss),
            exact=found.exact,
            mistake=bool(found.mistake),
            better=judge.whole_turn(game, found.best) if found.mistake else (),
        )
        game.step(action)


def analyse(
    game: Game | Record,
    *,
    seconds: float = SECONDS,
    model: StrPath | None = None,
    network: Any = None,
    any_rules: bool = False,
) -> list[Verdict]:
    """A verdict on each step so far: by the solver where it reaches, and by search elsewhere.

    Args:
        game: A game, finished or not, or its record.
        seconds: The budget of each run of the solver or the search.
        model: The folder of a saved model, which guides the search in place of `master`.
        network: For a model of your own class: that class, or a name such as "mine.py:Net".
        any_rules: Use the model under other rules than those that it was trained with.
    """
    if not isinstance(game, Game | Record):
        raise InputError(f"analyse takes a Game or a Record, not {shown(game)}")
    played = game.game if isinstance(game, Record) else game
    return list(verdicts(played, Judge(played.rules, seconds, model, network, any_rules)))


def costliest(verdicts: Iterable[Verdict], seat: int, rules: Rules) -> Verdict | None:
    """The seat's worst mistake, or else its largest loss that is worth naming."""
    least = _LEAST_POINTS / 100 * span(rules)
    costly = (v for v in verdicts if v.seat == seat and (v.mistake or v.loss >= least))
    return max(costly, key=lambda verdict: (verdict.mistake, verdict.loss), default=None)


def reason_for_loss(
    game: Game, worst: Verdict | None, show: ShowCard = card_label, *, by_turn: bool = True
) -> str:
    """`worst` is from `costliest`. The terminal numbers a game's turns, and a widget its steps."""
    if worst is None:
        return f"The cards decided it: no move lost even {_LEAST_POINTS} points of winning chance."
    before, turn = rewound(game), 1
    for action in game.history[: worst.step]:
        before.step(action)
        turn += not turn_goes_on(before)
    place = f"in turn {turn}" if by_turn else f"at step {worst.step}"
    points = ("" if worst.exact else "about ") + points_lost(worst.loss, game.rules)
    opening = "The costliest move" if worst.mistake else "No clear mistake. The costliest move"
    played = move(before, [worst.action], show)
    better = move(before, worst.better or [worst.best], show)
    return f"{opening}, {place}, was to {played}. It lost {points}. Better: {better}."
