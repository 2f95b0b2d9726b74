"""Make the docs' pictures of games: `python docs/make_pictures.py`."""

from collections.abc import Callable
from pathlib import Path

import agents
from fool_env import Game, Rules, save_animation, to_svg
from fool_env.files import write_atomically


def played(rules: Rules, seed: int, until: Callable[[Game], bool]) -> Game:
    """`greedy` never changes, so neither do these games."""
    game, player = Game(rules, seed), agents.make("greedy")
    while game.current_player is not None and not until(game):
        game.step(player.act(game.view(game.current_player)))
    return game


def make_tables(folder: Path) -> None:
    ring = played(Rules(), 2, lambda game: len(game.history) == 8)
    write_atomically(folder / "table-ring.svg", to_svg(ring))

    rules = Rules(players=6, deck=52, stock="refill")
    bout = played(rules, 321, lambda game: len(game.lead) == 5 and len(game.answers) == 3)
    write_atomically(folder / "table-view.svg", to_svg(bout.view(bout.current_player or 0)))


def make_animation(folder: Path) -> None:
    whole = played(Rules(players=3), 159, lambda game: game.is_over)
    save_animation(whole, folder / "game.gif", overwrite=True)


if __name__ == "__main__":
    images = Path(__file__).parent / "images"
    make_tables(images)
    make_animation(images)
