"""A game's steps grouped as people count them: a draw, a whole lead, or a whole defence."""

from collections.abc import Iterator
from dataclasses import dataclass

from fool_env.game import Game, game_at


@dataclass(frozen=True)
class Turn:
    """The last turn of an unfinished game may be only a part of a lead or a defence."""

    seat: int
    actions: tuple[str, ...]
    before: Game
    after: Game


def rewound(game: Game) -> Game:
    """A copy of the game before its first step."""
    return game_at(game.rules, game._start)


def turn_goes_on(game: Game) -> bool:
    """Whether a lead or a defence has begun and is not whole yet."""
    return bool(game.lead if game.phase == "lead" else game.answers)


def turns(game: Game) -> Iterator[Turn]:
    """The turns so far. The games in them are copies, whose history starts there."""
    before, now, actions = rewound(game), rewound(game), []
    history = game.history
    for steps, action in enumerate(history, 1):
        actions.append(now.action_name(action))
        now.step(action)
        if not turn_goes_on(now) or steps == len(history):
            after = game_at(now.rules, now._state)
            yield Turn(before.current_player or 0, tuple(actions), before, after)
            before, actions = after, []
