"""A game step by step, with what the analysis and an agent make of each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agents.analysis import Verdict, analyse
from agents.sitting.names import YOU, short_names
from fool_env import Game
from fool_env.compiled import state_of
from fool_env.errors import whole_number
from fool_env.game import game_at
from fool_env.records.record import checked_names
from fool_env.roster import Roster
from fool_env.seeds import new_rng
from fool_env.specs import make_player
from fool_env.turns import rewound


@dataclass(frozen=True)
class Step:
    """A position, and the action played there, which the last one does not have."""

    game: Game
    action: str | None
    verdict: Verdict | None

    @property
    def mistake(self) -> Verdict | None:
        return self.verdict if self.verdict and self.verdict.mistake else None


class Study:
    """The arguments are those of `replay_widget`, and the players' names."""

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
        self._agent: Any = None if agent is None else make_player(agent, 0)
        self._roster = Roster([] if self._agent is None else [self._agent], game.rules)
        self.agent_name = agent if isinstance(agent, str) else "the agent"
        verdicts = {} if seconds is None else {v.step: v for v in analyse(game, seconds=seconds)}
        self.steps: list[Step] = []
        now = rewound(game)
        for index, action in enumerate(game.history):
            position = game_at(now.rules, state_of(now))  # Without the growing history.
            self.steps.append(Step(position, now.action_name(action), verdicts.get(index)))
            now.step(action)
        self.steps.append(Step(now, None, None))

    def odds(self, game: Game) -> dict[str, float]:
        """By legal action, the likeliest first. An agent without odds gives its choice."""
        if self._agent is None or game.current_player is None:
            return {}
        if not hasattr(self._agent, "probabilities"):
            return {game.action_name(self._roster.choose(0, state_of(game), new_rng(0))): 1.0}
        odds = self._agent.probabilities(game.view(game.current_player))
        likeliest = sorted(game.legal_actions(), key=lambda action: -odds[action])
        return {game.action_name(action): float(odds[action]) for action in likeliest}

    def analysed_values(self) -> list[tuple[int, float, bool]]:
        """The step, the value for the seat, and whether it is exact.

        Another seat's value tells this one's only if there are two, and it is exact: the estimates
        of two movers do not add up to zero.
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
        if not hasattr(self._agent, "value"):
            return []
        return [
            (index, float(self._agent.value(step.game.view(self.seat))))
            for index, step in enumerate(self.steps)
            if step.game.current_player == self.seat
        ]
