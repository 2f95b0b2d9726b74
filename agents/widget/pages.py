"""What the browser shows of a study: one chart, and a page for each step."""

from dataclasses import replace
from typing import Any

from agents.analysis import Verdict
from agents.sitting.chances import points_lost, winning_chance
from agents.sitting.names import YOU
from agents.sitting.words import move
from agents.widget.board import ADVICE, CHOICE, Mark, pictures
from agents.widget.study import Step, Study
from agents.widget.words import label, spoken
from fool_env import Game
from fool_env.drawing.snapshot import snapshot

_BARS = 5
_LEAST_ODDS = 0.005


def _whose(study: Study, seat: int) -> str:
    name = study.names[seat]
    return "Your" if name == YOU else f"{name}'s"


def _summary(study: Study, own: list[Verdict], others: list[Verdict]) -> str:
    if not study.is_analysed:
        return ""
    return f"{_whose(study, study.seat)} mistakes: {len(own)}. Others': {len(others)}."


def chart(study: Study) -> dict[str, Any]:
    mistakes = [step.mistake for step in study.steps if step.mistake]
    own = [verdict for verdict in mistakes if verdict.seat == study.seat]
    others = [verdict for verdict in mistakes if verdict.seat != study.seat]
    worst = max(own, key=lambda verdict: verdict.loss, default=None)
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
        "worst": worst.step if worst else None,
        "summary": _summary(study, own, others),
    }


def _card_of(game: Game, action: str | None) -> str | None:
    """The card that stands for an action. For taking, it is the card taken."""
    return game.to_answer if action == "pass" else action


def _marks(step: Step, odds: dict[str, float]) -> dict[str, Mark]:
    notes = {name: f"{share:.0%}" for name, share in odds.items() if share > _LEAST_ODDS}
    glows = {_card_of(step.game, step.action): CHOICE}
    if step.mistake:
        glows[_card_of(step.game, step.mistake.best)] = ADVICE
    if step.game.to_answer and step.game.to_answer in glows:
        notes[step.game.to_answer] = "take"
    return {name: Mark(glows.get(name), notes.get(name, "")) for name in [*glows, *notes] if name}


def _told(study: Study, step: Step) -> str:
    if step.action is None:
        return "The record ends here."
    whose = _whose(study, step.game.current_player or 0)
    return f"{whose} move: {move(step.game, [step.action], spoken)}."


def _judgement(study: Study, step: Step) -> str:
    if (mistake := step.mistake) is None:
        return ""
    whose, points = _whose(study, mistake.seat), points_lost(mistake.loss, study.rules)
    if mistake.exact:
        cost = f"{whose} mistake (exact): it loses {points}."
    else:
        cost = f"{whose} likely mistake (estimate): it loses about {points}."
    return f"{cost} Better: {move(step.game, mistake.better, spoken)}."


def page(study: Study, index: int) -> dict[str, Any]:
    step = study.steps[index]
    game, odds = step.game, study.odds(step.game)
    shot = replace(snapshot(game, study.players), bottom=study.seat)
    return pictures(shot, _marks(step, odds)) | {
        "step": index,
        "told": _told(study, step),
        "judgement": _judgement(study, step),
        "own": game.current_player == study.seat,
        "odds": [
            (label(game, name), share, name == step.action)
            for name, share in list(odds.items())[:_BARS]
        ],
    }
