"""Moves that the solver has proved worse than others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agents.arena import Comparison
from agents.arena.datasets import dataset
from agents.players.heuristic import Heuristic
from agents.report.words import turn_text
from agents.solver.judging import ActionValues
from agents.solver.prover import NO_ACTION, Budget, Prover
from agents.solver.solvable import cards_in_play
from fool_env import Game, Record
from fool_env.arrays import Floats
from fool_env.cards import SUIT_NAMES, SUIT_SYMBOLS, card_label
from fool_env.compiled import state_of
from fool_env.display import for_notebook, html_text
from fool_env.drawing.pictures import ADVICE, CHOICE, Mark, as_image, pictures
from fool_env.drawing.snapshot import snapshot
from fool_env.turns import turns

_NODES = 5000
_BOUTS_TOLD = 4
_PLAYED_OUT = "The solver played on from there:"


@dataclass(frozen=True, repr=False)
class Mistake:
    """A move that gave value away. It prints as an explanation, with a picture in a notebook.

    Attributes:
        game: The real game, in which the player is about to make the move.
        action: The move, by name.
        best: The moves that are proven to keep the value.
        value: That of `game`, as `agents.solve` gives it: 1 or 0.
        loss: How much of it the move gave away: 1 or 2.
        puzzle: Its place among the puzzles, if it is one.
        player: The name of the player that made it.
    """

    game: Game
    action: str
    best: tuple[str, ...]
    value: float
    loss: float
    puzzle: int | None = None
    player: str = "the player"

    def _bout(self) -> tuple[str, tuple[str, ...]]:
        game, moves = self.game.clone(), list[str]()
        while game.phase != "lead" or game.lead:
            moves.insert(0, game.action_name(game.history[-1]))
            game.undo()
        return game.position(), tuple(moves)

    @property
    def position(self) -> str:
        """The start of the bout, as `Game.parse_position` and the environments read it."""
        return self._bout()[0]

    @property
    def before(self) -> tuple[str, ...]:
        """The moves from `position` to the mistake."""
        return self._bout()[1]

    def _played(self, *moves: str) -> Game:
        """From the start of the bout, with the mistake and then these moves."""
        game = Game.parse_position(self.position)
        for move in (*self.before, self.action, *moves):
            game.step(move)
        return game

    @property
    def record(self) -> Record:
        """The bout, with the mistake as its last move, for `fool replay` and `fool analyse`."""
        return Record(self._played())

    @cached_property
    def line(self) -> tuple[str, ...]:
        """How best play punishes it: the moves of both sides after `action`, by name, to the end.

        The solver proves each move of a side that wins or draws. A side that has lost plays as
        `heuristic` does.
        """
        game, prover, loser = self._played(), Prover(Budget()), Heuristic()
        start = len(game.history)
        while game.current_player is not None:
            action = prover.settle(state_of(game)[None]).actions.item()
            game.step(loser.act(game.view(game.current_player)) if action == NO_ACTION else action)
        return tuple(map(game.action_name, game.history[start:]))

    def _sentence(self) -> str:
        game, lead = self.game, " ".join(map(card_label, self.game.lead))
        if game.phase == "defence":
            start = f"Facing the lead {lead}, "
        else:
            start = f"Having put down {lead}, " if lead else ""
        result = "only draws" if self.value == self.loss else "loses"
        source = "" if self.puzzle is None else f" (Puzzle {self.puzzle}.)"
        chosen, better = _choice(game, [self.action]), _choice(game, self.best)
        return (
            f"{start}{self.player} chose to {chosen}, which {result}. "
            f"It could have {'won' if self.value else 'drawn'} by choosing to {better}.{source}"
        )

    def _hands(self) -> str:
        game, seat = self.game, self.game.current_player or 0
        other = game.attacker if seat == game.defender else game.defender
        own, others = (" ".join(map(card_label, game.hands[at or 0])) for at in (seat, other))
        trumps = SUIT_SYMBOLS[SUIT_NAMES.index(game.trump)]
        return f"Trumps were {trumps}. It held {own}, and the opponent {others or 'no more cards'}."

    def _story(self) -> list[str]:
        """The line in words, a bout to a sentence."""
        game, seat = self._played(*self.line), self.game.current_player or 0
        told = [
            f"{self.player if turn.seat == seat else 'the opponent'} {turn_text(turn, card_label)}"
            for turn in turns(game)
        ]
        bouts = [f"{lead}; {defence}." for lead, defence in zip(told[::2], told[1::2], strict=True)]
        bouts = [re.sub("^the opponent", "The opponent", bout) for bout in bouts]
        left = " ".join(map(card_label, game.hands[seat]))
        end = f"It ended in a {game.ending}."
        if game.ending == "decided":
            end = f"{self.player} was the fool, left with {left}."
        if len(bouts) > _BOUTS_TOLD + 1:
            bouts[_BOUTS_TOLD:] = [f"{len(bouts) - _BOUTS_TOLD} more bouts followed."]
        return [*bouts, end]

    def _pictures(self) -> dict[str, str]:
        game, seat = self.game, self.game.current_player or 0
        names = [self.player if other == seat else "" for other in range(game.rules.players)]
        marks = {move: Mark(ADVICE, "better") for move in self.best}
        marks[self.action] = Mark(CHOICE, "played")
        if game.to_answer and "pass" in marks:  # Taking is marked on the led card.
            took = self.action == "pass"
            marks[game.to_answer] = Mark(CHOICE, "taken") if took else Mark(ADVICE, "take it")
        return pictures(replace(snapshot(game, names), bottom=seat), marks)

    def _caption(self) -> str:
        story = "".join(f"<li>{html_text(line)}</li>" for line in self._story())
        return f"<p>{html_text(self._sentence())}</p><p>{_PLAYED_OUT}</p><ul>{story}</ul>"

    def _repr_html_(self) -> str:
        return for_notebook(self._caption() + as_image(self._pictures()["svg"]))

    def __repr__(self) -> str:
        story = (f"  {line}" for line in self._story())
        return "\n".join([self._sentence(), self._hands(), _PLAYED_OUT, *story])


def _choice(game: Game, moves: Sequence[str]) -> str:
    """Any one of these moves, such as "beat 7♠ with 9♠ or J♠, or take 7♠"."""
    cards = " or ".join(card_label(move) for move in moves if move != "pass")
    if game.phase == "defence":
        led = card_label(game.to_answer)
        playing, passing = f"beat {led} with {cards}", f"take {led}"
    else:
        playing = f"add {cards}" if game.lead else f"start its lead with {cards}"
        passing = "add no more cards"
    if not cards:
        return passing
    return f"{playing}, or {passing}" if "pass" in moves else playing


def mistake_in(
    player: str, game: Game, action: int, values: Floats, puzzle: int | None = None
) -> Mistake:
    """`values` are by action, with NaN where they are unknown."""
    solved = ActionValues(values[None], len(game.legal_actions()))
    best = tuple(map(game.action_name, solved.best_actions(0)))
    value, loss = solved.value.item(), solved.losses([action]).item()
    return Mistake(game, game.action_name(action), best, value, loss, puzzle, player)


def _size(game: Game) -> int:
    return int(cards_in_play(state_of(game)))


def _before(record: Record, step: int) -> Game:
    game = record.game.clone()
    while len(game.history) > step:
        game.undo()
    return game


def worst_mistakes(games: Comparison, entrant: str, most: int) -> list[Mistake]:
    """The largest losses, and of equal ones, those with the fewest cards. One for each game."""
    data = dataset(games, values=False, action_values=True, nodes=_NODES)
    values, actions = np.sign(data["action_values"]), data["actions"]  # as the solver gives them
    losses = ActionValues(values, data["masks"].sum(axis=1)).losses(actions)
    rows = np.flatnonzero((losses > 0) & (data["entrant"] == entrant))
    worst_last = rows[np.argsort(losses[rows], kind="stable")]
    worst_of_each_game = {data["game"].item(row): row for row in worst_last}
    found = [
        mistake_in(
            entrant, _before(games.record(game), data["step"][row]), actions.item(row), values[row]
        )
        for game, row in worst_of_each_game.items()
    ]
    return sorted(found, key=lambda one: (-one.loss, _size(one.game)))[:most]
