"""Why a game was lost: by the loser's costliest move, or by the cards."""

from collections.abc import Iterable

from agents.evaluation.analysis import Verdict
from agents.report.words import move, points_lost, span
from fool_env import Game, Rules
from fool_env.cards import card_label
from fool_env.drawing.text import ShowCard
from fool_env.turns import rewound, turn_goes_on

_LEAST_POINTS = 5  # Of winning chance. A smaller estimated loss may well be noise.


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
