"""From a game to the text of its record."""

from collections.abc import Sequence

import numpy as np

from fool_env.engine.dealing import RING_SIZE
from fool_env.engine.state import DEALT, PACK, State
from fool_env.errors import InputError
from fool_env.game import Game
from fool_env.records.positions import read_position, write_position
from fool_env.records.syntax import (
    TITLE,
    UNFINISHED,
    VERSION,
    default_name,
    write_name,
    write_rules,
)
from fool_env.turns import Turn, rewound, turns

_CARDS_IN_A_ROW = 15


def _what_counts(game: Game) -> State:
    """The state without the order of the cards already dealt, which nothing reads again."""
    state = game._state.copy()
    state[PACK:].view(np.int8)[: state[DEALT]] = 0
    return state


def _deal(start: Game) -> tuple[list[str], Game]:
    order = start._state[PACK:].view(np.int8)[: start.rules.deck]
    cards = [start.action_name(card) for card in order]
    laid_out = [*start.ring, str(start.centre), str(start.drawn)]
    if set(cards[: len(laid_out)]) != set(laid_out):  # A sampled game has forgotten this order.
        cards[: len(laid_out)] = laid_out
    rows = [cards[:RING_SIZE], cards[RING_SIZE : RING_SIZE + 1]]
    rows += [
        cards[at : at + _CARDS_IN_A_ROW] for at in range(RING_SIZE + 1, len(cards), _CARDS_IN_A_ROW)
    ]
    lines = [f"  {' '.join(row)}" for row in rows]
    lines[0] += "  # the ring"
    lines[1] += "  # the centre card; the stock follows"
    again = Game(start.rules, 0, cards=cards, dealer=start.dealer)
    return [f"dealer: {start.dealer}", "deal:", *lines], again


def start_lines(game: Game) -> list[str]:
    """How the game began. It is read back here, so that no record holds a different game."""
    start, again = rewound(game), None
    if start.phase == "ring" and start._state[DEALT] == RING_SIZE + 2:
        lines, again = _deal(start)
    elif start.phase == "lead" and not start.lead:
        lines = [f"position: {write_position(start, with_rules=False)}"]
        again = read_position(write_position(start))
    if again is None or not np.array_equal(_what_counts(again), _what_counts(start)):
        raise InputError(
            "this game cannot be recorded: its history starts in mid-game, as after view.sample "
            "or Batch.game, and a record starts at a deal or a position. At the start of a bout, "
            "Game.parse_position(game.position()) gives a game that can"
        )
    return lines


def _move_line(turn: Turn, is_last: bool) -> str:
    words, note = list(turn.actions), ""
    if turn.before.phase == "ring":
        note = f"drew {turn.before.drawn}"
        if turn.after.phase != "ring":
            note += ", sweeps"
    elif turn.before.phase == "defence":
        words = ["take" if word == "pass" else word for word in words]
        if len(turn.before.lead) > 1:
            words = [f"{led}/{word}" for led, word in zip(turn.before.lead, words, strict=False)]
    elif words[-1] == "pass" and not is_last:  # The defender's line shows that the lead is closed.
        words.pop()
    line = f"  {turn.seat}: {' '.join(words)}"
    return f"{line:<9}  # {note}" if note else line


def write_record(game: Game, players: Sequence[str]) -> str:
    played = list(turns(game))
    # The end is told from the history, which Ctrl-C in mid-step can leave behind the state.
    last = played[-1].after if played else rewound(game)
    fools = [str(seat) for seat, value in enumerate(last.returns) if value < 0]
    end = f"end: {last.ending or UNFINISHED}"
    if fools:
        end += f"  # lost by seat {', '.join(fools)}"
    lines = [
        f"{TITLE} {VERSION}",
        f"rules: {write_rules(game.rules)}",
        *(
            f"seat {seat}: {write_name(name)}"
            for seat, name in enumerate(players)
            if name != default_name(seat)
        ),
        *start_lines(game),
        "moves:",
        *(_move_line(turn, turn is played[-1]) for turn in played),
        end,
    ]
    return "\n".join(lines) + "\n"
