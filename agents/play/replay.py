"""The widget that steps through a game, with the analysis and an agent's opinion of each step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from traitlets import Any as AnyTrait
from traitlets import Dict, observe, validate

from agents.evaluation.analysis import Verdict, analyse, costliest, reason_for_loss
from agents.play.board import Board, script
from agents.report.words import YOU, action_label, move, points_lost, short_names, winning_chance
from fool_env import Game
from fool_env.drawing.pictures import ADVICE, CHOICE, Mark, pictures
from fool_env.drawing.snapshot import snapshot
from fool_env.errors import whole_number
from fool_env.players.names import name_of
from fool_env.players.roster import Seat
from fool_env.records.record import checked_names
from fool_env.seeds import new_rng
from fool_env.turns import rewound

_BARS = 5
_LEAST_ODDS = 0.005


@dataclass(frozen=True)
class Step:
    """A position, and the action played there. The last position has none."""

    game: Game
    action: str | None
    verdict: Verdict | None

    @property
    def mistake(self) -> Verdict | None:
        return self.verdict if self.verdict and self.verdict.mistake else None


class Study:
    """A game with its analysis and an agent's opinions. `replay_widget` explains the arguments."""

    def __init__(
        self,
        game: Game,
        players: Sequence[str] | None,
        agent: Any = "ppo",
        seat: int | None = None,
        seconds: float | None = 0.05,
    ) -> None:
        self.rules, self.players = game.rules, checked_names(players, game.rules.players)
        self.names = short_names(self.players)
        if seat is None:
            seat = self.players.index(YOU) if YOU in self.players else 0
        self.seat = whole_number("seat", seat, 0, game.rules.players - 1)
        self.is_analysed = seconds is not None
        self._agent = None if agent is None else Seat(agent, game.rules, 0)
        self.agent_name = name_of(agent)
        verdicts = {} if seconds is None else {v.step: v for v in analyse(game, seconds=seconds)}
        self.steps: list[Step] = []
        now = rewound(game)
        for index, action in enumerate(game.history):
            self.steps.append(Step(now.clone(), now.action_name(action), verdicts.get(index)))
            now.step(action)
        self.steps.append(Step(now, None, None))
        self.is_lost = game.is_over and game.returns[self.seat] < 0
        self.costliest = costliest(verdicts.values(), self.seat, self.rules)
        if self.costliest and not (self.costliest.mistake or self.is_lost):
            self.costliest = None  # A small loss needs naming only to explain a lost game.

    def fault(self, step: Step) -> Verdict | None:
        """The step's verdict, if it is a mistake or the costliest move."""
        return self.costliest if step.verdict is self.costliest else step.mistake

    def odds(self, index: int) -> dict[str, float]:
        """The agent's probability of each legal action, highest first; or else its one choice."""
        game, agent = self.steps[index].game, self._agent
        if agent is None or game.is_over:
            return {}
        if not hasattr(agent.player, "probabilities"):
            return {game.action_name(agent.choose(game, new_rng(0))): 1.0}
        agent.catch_up(game, new_rng(0))
        odds = agent.player.probabilities(game.view(game.current_player or 0))
        likeliest = sorted(game.legal_actions(), key=lambda action: -odds[action])
        return {game.action_name(action): float(odds[action]) for action in likeliest}

    def analysed_values(self) -> list[tuple[int, float, bool]]:
        """The step, the value for the seat, and whether it is exact.

        The opponent's value is used only with two players, and only if it is exact. Its estimates
        come from another view, and would make the line zigzag.
        """
        values = []
        for step in self.steps:
            if (verdict := step.verdict) is None:
                continue
            if verdict.seat == self.seat:
                values.append((verdict.step, verdict.value, verdict.exact))
            elif verdict.exact and step.game.rules.players == 2:
                values.append((verdict.step, -verdict.value, True))
        end = self.steps[-1].game
        if end.is_over:
            values.append((len(self.steps) - 1, end.returns[self.seat], True))
        return values

    def agents_values(self) -> list[tuple[int, float]]:
        """The step and the agent's value, at the seat's own steps."""
        agent = self._agent
        if agent is None or not hasattr(agent.player, "value"):
            return []
        values: list[tuple[int, float]] = []
        for index, step in enumerate(self.steps):
            if step.game.current_player != self.seat:
                continue
            if not values:
                agent.catch_up(step.game, new_rng(0))
            values.append((index, float(agent.player.value(step.game.view(self.seat)))))
            if hasattr(agent.player, "new_game"):  # An agent with memory must see every turn.
                agent.choose(step.game, new_rng(0))
        return values


def _whose(study: Study, seat: int) -> str:
    name = study.names[seat]
    return "Your" if name == YOU else f"{name}'s"


def _summary(study: Study, own: list[Verdict], others: list[Verdict]) -> str:
    if not study.is_analysed:
        return ""
    return f"{_whose(study, study.seat)} mistakes: {len(own)}. Others': {len(others)}."


def _reason(study: Study) -> str:
    if not (study.is_analysed and study.is_lost):
        return ""
    return reason_for_loss(study.steps[-1].game, study.costliest, by_turn=False)


def chart(study: Study) -> dict[str, Any]:
    mistakes = [step.mistake for step in study.steps if step.mistake]
    own = [verdict for verdict in mistakes if verdict.seat == study.seat]
    others = [verdict for verdict in mistakes if verdict.seat != study.seat]
    return {
        "steps": len(study.steps) - 1,
        "whose": _whose(study, study.seat),
        "agent": study.agent_name,
        "analysis": [
            (step, winning_chance(value, study.rules), exact)
            for step, value, exact in study.analysed_values()
        ],
        "beliefs": [
            (step, winning_chance(value, study.rules)) for step, value in study.agents_values()
        ],
        "own": [verdict.step for verdict in own],
        "others": [verdict.step for verdict in others],
        "worst": study.costliest.step if study.costliest else None,
        "reason": _reason(study),
        "summary": _summary(study, own, others),
    }


def _card_of(game: Game, action: str | None) -> str | None:
    """The card that stands for an action. For taking, it is the card taken."""
    return game.to_answer if action == "pass" else action


def _marks(step: Step, fault: Verdict | None, odds: dict[str, float]) -> dict[str, Mark]:
    notes = {name: f"{share:.0%}" for name, share in odds.items() if share > _LEAST_ODDS}
    glows = {_card_of(step.game, step.action): CHOICE}
    if fault:
        glows[_card_of(step.game, fault.best)] = ADVICE
    if step.game.to_answer and step.game.to_answer in glows:
        notes[step.game.to_answer] = "take"
    return {name: Mark(glows.get(name), notes.get(name, "")) for name in [*glows, *notes] if name}


def _move_text(study: Study, step: Step) -> str:
    if step.action is None:
        return "The record ends here."
    whose = _whose(study, step.game.current_player or 0)
    return f"{whose} move: {move(step.game, [step.action])}."


def _judgement(study: Study, step: Step) -> str:
    if (fault := study.fault(step)) is None:
        return ""
    whose, points = _whose(study, fault.seat), points_lost(fault.loss, study.rules)
    if fault.exact:
        cost = f"{whose} mistake (exact): it loses {points}."
    else:
        kind = "likely mistake" if fault.mistake else "costliest move"
        cost = f"{whose} {kind} (estimate): it loses about {points}."
    return f"{cost} Better: {move(step.game, fault.better or [fault.best])}."


def page(study: Study, index: int) -> dict[str, Any]:
    step = study.steps[index]
    game, odds = step.game, study.odds(index)
    shot = replace(snapshot(game, study.players), bottom=study.seat)
    return pictures(shot, _marks(step, study.fault(step), odds)) | {
        "step": index,
        "told": _move_text(study, step),
        "judgement": _judgement(study, step),
        "own": game.current_player == study.seat,
        "odds": [
            (action_label(game, name), share, name == step.action)
            for name, share in list(odds.items())[:_BARS]
        ],
    }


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

    def _recover(self, problem: str) -> None:
        self.step = self._page["step"]
        self.send(problem)

    @validate("step")
    def _checked_step(self, proposal: Any) -> int:
        return whole_number("step", proposal["value"], 0, len(self._study.steps) - 1)

    @observe("step")
    def _turn_page(self, _change: Any) -> None:
        if self.step != self._page["step"]:
            self._page = page(self._study, self.step)
