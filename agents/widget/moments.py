"""The steps of a sitting as pictures to show one by one. They hold only what the person saw."""

from typing import NamedTuple

from agents.sitting.sitting import Sitting
from fool_env.drawing.snapshot import Snapshot, end_of_bout, snapshot


class Moment(NamedTuple):
    shot: Snapshot
    lines: int
    """How many lines the log had by then."""


class Moments:
    """Moves go through this, so that the table after each of them is kept."""

    def __init__(self, sitting: Sitting) -> None:
        self._sitting = sitting
        self._unshown: list[Moment] = []

    def play(self, action: int | str) -> None:
        """The person's step, and the steps that follow it."""
        before = self._now()
        self._sitting.play([action])
        self._keep_last_answer(before)
        self.play_on()

    def play_on(self) -> None:
        before = self._now()
        for _ in self._sitting.play_on():
            self._unshown.append(before)
            self._keep_last_answer(before)
            before = self._now()

    def take(self) -> list[Moment]:
        """What has happened since the last call. It ends with the present."""
        moments, self._unshown = self._unshown, []
        return [*moments, self._now()]

    def _now(self) -> Moment:
        sitting = self._sitting
        return Moment(snapshot(sitting.view, sitting.players), sum(map(len, sitting.log)))

    def _keep_last_answer(self, before: Moment) -> None:
        game = self._sitting.game
        if shot := end_of_bout(before.shot, game.action_name(game.history[-1])):
            self._unshown.append(self._now()._replace(shot=shot))
