"""From a game to the text of its record."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from fool_env.engine.dealing import RING_SIZE
from fool_env.engine.state import DEALT, State
from fool_env.errors import InputError
from fool_env.game import Game
from fool_env.positions import write_position, write_rules
from fool_env.records.syntax import (
    CENTRE_NOTE,
    DRAW_NOTE,
    FOOLS_NOTE,
    FORFEIT,
    RING_NOTE,
    SWEEP_NOTE,
    TITLE,
    UNFINISHED,
    VERSION,
    Comment,
    Place,
    Section,
    default_name,
    write_name,
)
from fool_env.setups import pack
from fool_env.turns import Turn, rewound, turns

_CARDS_IN_A_ROW = 15

_Line = tuple[Place, str]


def _comparable(game: Game) -> State:
    """The state without the order of the cards already dealt, which nothing reads again."""
    state = game._state.copy()
    pack(state)[: state[DEALT]] = 0
    return state


def _deal(start: Game) -> tuple[list[_Line], Game]:
    order = pack(start._state)[: start.rules.deck]
    cards = [start.action_name(card) for card in order]
    laid_out = [*start.ring, str(start.centre), str(start.drawn)]
    if set(cards[: len(laid_out)]) != set(laid_out):  # A sampled game does not keep this order.
        cards[: len(laid_out)] = laid_out
    lines = [((Section.DEALER, 0), f"dealer: {start.dealer}"), ((Section.START, 0), "deal:")]
    notes = {RING_SIZE: RING_NOTE, RING_SIZE + 1: CENTRE_NOTE}
    breaks = [0, RING_SIZE, *range(RING_SIZE + 1, len(cards), _CARDS_IN_A_ROW), len(cards)]
    for first, end in pairwise(breaks):
        row = f"  {' '.join(cards[first:end])}  {notes.get(end, '')}"
        lines.append(((Section.START, end), row.rstrip()))
    return lines, Game(start.rules, 0, cards=cards, dealer=start.dealer)


def start_lines(game: Game) -> list[_Line]:
    """The lines of the deal or the position. They are read back, to check that they are exact."""
    start, again = rewound(game), None
    if start.phase == "ring" and start._state[DEALT] == RING_SIZE + 2:
        lines, again = _deal(start)
    elif start.phase == "lead" and not start.lead:
        position = write_position(start.rules, start._state, with_rules=False)
        lines = [((Section.START, 0), f"position: {position}")]
        again = Game.parse_position(start.position())
    if again is None or not np.array_equal(_comparable(again), _comparable(start)):
        raise InputError(
            "this game cannot be recorded: its history starts in mid-game, as after view.sample "
            "or Batch.game, and a record starts at a deal or a position. At the start of a bout, "
            "Game.parse_position(game.position()) gives a game that can"
        )
    return lines


def _move_line(turn: Turn, is_last: bool) -> str:
    words, note = list(turn.actions), ""
    if turn.before.phase == "ring":
        note = f"{DRAW_NOTE}{turn.before.drawn}"
        if turn.after.phase != "ring":
            note += SWEEP_NOTE
    elif turn.before.phase == "defence":
        words = ["take" if word == "pass" else word for word in words]
        if len(turn.before.lead) > 1:
            words = [f"{led}/{word}" for led, word in zip(turn.before.lead, words, strict=False)]
    elif words[-1] == "pass" and not is_last:  # The defender's line shows that the lead is closed.
        words.pop()
    line = f"  {turn.seat}: {' '.join(words)}"
    return f"{line:<9}  {note}" if note else line


def _lines(game: Game, players: Sequence[str], forfeit: int | None) -> Iterator[_Line]:
    yield (Section.TITLE, 0), f"{TITLE} {VERSION}"
    yield (Section.RULES, 0), f"rules: {write_rules(game.rules)}"
    for seat, name in enumerate(players):
        if name != default_name(seat):
            yield (Section.SEATS, seat), f"seat {seat}: {write_name(name)}"
    yield from start_lines(game)
    yield (Section.MOVES, 0), "moves:"
    played, steps = list(turns(game)), 0
    for turn in played:
        steps += len(turn.actions)
        yield (Section.MOVES, steps), _move_line(turn, turn is played[-1])
    # The ending comes from the history, because Ctrl-C in mid-step can leave the state ahead of it.
    last = played[-1].after if played else rewound(game)
    end = f"end: {last.ending or UNFINISHED}"
    if forfeit is not None:
        end = f"end: {FORFEIT}  {FOOLS_NOTE}{forfeit}"
    elif fools := [str(seat) for seat, value in enumerate(last.returns) if value < 0]:
        end += f"  {FOOLS_NOTE}{', '.join(fools)}"
    yield (Section.END, 0), end


def write_record(
    game: Game, players: Sequence[str], comments: Iterable[Comment] = (), forfeit: int | None = None
) -> str:
    """Each comment goes with the first line that reaches its place."""
    lines = [*_lines(game, players, forfeit), ((Section.AFTER_END, 0), "")]
    places = [place for place, _ in lines]
    blocks = [[text] for _, text in lines]  # A line, after the comments above it.
    for comment in comments:
        block = blocks[bisect_left(places, comment.place)]
        if comment.follows:
            block[-1] += f"  {comment.text}"
        else:
            block.insert(-1, comment.text)
    return "\n".join(line for block in blocks for line in block)
