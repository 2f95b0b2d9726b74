"""The widget that steps through a game."""

from typing import Any

from traitlets import Any as AnyTrait
from traitlets import Dict, observe, validate

from agents.widget.board import Board, script
from agents.widget.pages import chart, page
from agents.widget.study import Study
from fool_env.errors import whole_number


class ReplayWidget(Board):
    """Made by `replay_widget`. `step` is how many steps have been played, and can be set."""

    _esm = script("replay.js")
    step: Any = AnyTrait(0).tag(sync=True)
    _chart: Any = Dict().tag(sync=True)
    _page: Any = Dict().tag(sync=True)

    def __init__(self, study: Study) -> None:
        self._study = study
        super().__init__(_chart=chart(study), _page=page(study, 0))

    def _picture(self) -> str:
        return self._page["svg"]

    @validate("step")
    def _checked_step(self, proposal: Any) -> int:
        return whole_number("step", proposal["value"], 0, len(self._study.steps) - 1)

    @observe("step")
    def _turn_page(self, _change: Any) -> None:
        self._page = page(self._study, self.step)
