"""The widget that scrubs through a game."""

from dataclasses import replace
from typing import Any

from traitlets import Any as AnyTrait
from traitlets import Dict, observe, validate

from agents.analysis import Verdict
from agents.widget.board import ADVICE, CHOICE, Board, Mark, marked_svg, script
from agents.widget.study import Study
from agents.widget.words import coming, passing, spoken
from fool_env.drawing.snapshot import snapshot
from fool_env.errors import whole_number

_BARS = 5


def _judgement(verdict: Verdict | None) -> str:
    if verdict is None or not verdict.mistake:
        return ""
    kind = "A mistake (exact)" if verdict.exact else "Likely a mistake (estimate)"
    return f"{kind}: it loses {verdict.loss:.2f}. Better: {' '.join(map(spoken, verdict.better))}."


class ReplayWidget(Board):
    """Made by `replay_widget`. `step` is how many steps have been played, and can be set."""

    _esm = script("replay.js")
    step: Any = AnyTrait(0).tag(sync=True)
    _chart: Any = Dict().tag(sync=True)
    _shown: Any = Dict().tag(sync=True)

    def __init__(self, study: Study) -> None:
        self._study = study
        verdicts = [step.verdict for step in study.steps if step.verdict]
        super().__init__(
            _chart={
                "steps": len(study.steps) - 1,
                "seat": study.seat,
                "agent": study.agent_name,
                "analysis": study.analysed_values(),
                "beliefs": study.agents_values(),
                "mistakes": [verdict.step for verdict in verdicts if verdict.mistake],
            }
        )
        self._show()

    def _picture(self) -> str:
        return self._shown["svg"]

    @validate("step")
    def _checked_step(self, proposal: Any) -> int:
        return whole_number("step", proposal["value"], 0, len(self._study.steps) - 1)

    @observe("step")
    def _show(self, _change: Any = None) -> None:
        study, step = self._study, self._study.steps[self.step]
        game, odds = step.game, study.odds(step.game)
        glows = {step.action: CHOICE}
        if step.verdict and step.verdict.mistake:
            glows[step.verdict.best] = ADVICE
        notes = {name: f"{share:.0%}" for name, share in odds.items() if share > 0.005}
        marks = {
            name: Mark(glows.get(name), notes.get(name, "")) for name in [*glows, *notes] if name
        }
        self._shown = {
            "step": self.step,
            "svg": marked_svg(replace(snapshot(game, study.names), bottom=study.seat), marks),
            "told": coming(game, step.action) if step.action else "The record ends here.",
            "judgement": _judgement(step.verdict),
            "odds": [
                (passing(game) if name == "pass" else spoken(name), share, name == step.action)
                for name, share in list(odds.items())[:_BARS]
            ],
        }
