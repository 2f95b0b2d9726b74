"""The table as one column, for a narrow screen. It grows taller to keep its cards readable."""

import math

from fool_env.drawing.layout import (
    Room,
    card_at,
    hand_cards,
    lead_cards,
    role_tag,
    shortened,
)
from fool_env.drawing.scene import (
    ASPECT,
    CHALK,
    CLOTH,
    FAINT,
    FELT,
    GOLD,
    PANEL,
    RIM,
    TRUMP_PAPER,
    Box,
    Figure,
    Scene,
    Text,
    corner,
    suit_colour,
)
from fool_env.drawing.snapshot import (
    Snapshot,
    clockwise,
    ending,
    heading,
    nears_stalemate,
    status,
    stock_title,
)

WIDTH = 300
_MARGIN, _GAP = 4, 4
_SPAN, _MIDDLE = WIDTH - 2 * _MARGIN, WIDTH / 2
_HEADING, _LINE, _TEXT = 26, 24, 13
_OWN_CARD, _OTHERS_CARD, _TABLE_CARD = 46, 30, 40
_CLOTH_HEIGHT = 156
_RING_LEFT = 63
_EASY_TO_TOUCH = 8  # Cards in one row.


def _hand_height(shot: Snapshot, seat: int, card: int) -> float:
    """Most hands get the same height, so that the rest of the table seldom moves."""
    strip, band = corner(card)
    in_a_row = (_SPAN - 12 - card) // strip + 1
    usual_rows = 2 if seat == shot.bottom or len(shot.hands) == 2 else 1
    rows = max(usual_rows, math.ceil(len(shot.hands[seat]) / in_a_row))
    return math.ceil(card * ASPECT + (rows - 1) * band)


def _seat(shot: Snapshot, seat: int, top: float) -> tuple[Scene, float]:
    """Like each part of the column, it comes with its height."""
    acts = seat == shot.table.current_player
    card = _OWN_CARD if seat == shot.bottom else _OTHERS_CARD
    room = Room(_MARGIN + 6, top + _HEADING, _SPAN - 12, _hand_height(shot, seat, card))
    height, line = _HEADING + room.height + 5, top + 17
    is_crowded = seat == shot.bottom and len(shot.hands[seat]) > _EASY_TO_TOUCH
    least_rows = 2 if is_crowded else 1
    title, name = heading(shot, seat)
    scene: Scene = [
        Box(_MARGIN, top, _SPAN, height, 8, PANEL, GOLD if acts else None, 2),
        Text(12, line, title, _TEXT, GOLD if acts else CHALK, "start", bold=True),
        Text(65, line, shortened(name, 128), _TEXT, FAINT, "start"),
        Text(WIDTH - 12, line, str(len(shot.hands[seat])), _TEXT, FAINT, "end", bold=True),
        *role_tag(shot, seat, WIDTH - 68, line - 3.5, 12),
        *hand_cards(shot, seat, room, [card], least_rows),
    ]
    return scene, height


def _counts(shot: Snapshot, top: float) -> tuple[Scene, float]:
    table, line = shot.table, top + 17
    counts = [f"{stock_title(shot)} {table.stock_size}"]
    if table.phase != "ring":
        counts.append(f"Discards {len(table.discards)}")
        if nears_stalemate(shot):
            counts[0] = f"Quiet bouts {table.quiet_bouts}"
    scene: Scene = [
        Text(12, line, "Trumps", _TEXT, CHALK, "start"),
        Box(65, top, _LINE, _LINE, _LINE / 2, TRUMP_PAPER, GOLD, 2),
        Figure(65 + _LINE / 2, top + _LINE / 2, table.trump, 14, suit_colour(table.trump)),
        Text(WIDTH - 12, line, ", ".join(counts), _TEXT, CHALK, "end"),
    ]
    return scene, _LINE


def _ring(shot: Snapshot, top: float) -> tuple[Scene, float]:
    """The drawn card and the centre card, with the ring in rows beside them."""
    table = shot.table
    columns, size = (5, _TABLE_CARD) if len(table.ring) <= 10 else (7, 28)
    across, down = (_SPAN - _RING_LEFT) / columns, size * ASPECT + 11
    rows = math.ceil(len(table.ring) / columns)
    height = max(_CLOTH_HEIGHT, rows * down + 4)
    first_row = top + (height - (rows - 1) * down) / 2
    scene: Scene = [
        card_at(shot, table.drawn, 32, top + 34, _TABLE_CARD)._replace(glow=GOLD),
        Text(32, top + 77, "Drawn", 12, CHALK),
        card_at(shot, table.centre, 32, top + 112, _TABLE_CARD),
        Text(32, top + 153, "Centre", 12, CHALK),
        Box(_RING_LEFT - 2, top, 2, height, 0, FELT),
    ]
    for index, name in enumerate(table.ring):
        row, column = divmod(index, columns)
        x = _RING_LEFT + across * (column + 0.5)
        scene.append(card_at(shot, name, x, first_row + row * down, size))
    return scene, height


def _cloth(shot: Snapshot, top: float) -> tuple[Scene, float]:
    height: float = _CLOTH_HEIGHT
    if shot.table.is_over:
        title, reason = ending(shot)
        scene: Scene = [
            Text(_MIDDLE, top + 74, title, 24, GOLD, bold=True),
            Text(_MIDDLE, top + 100, reason, 14, CHALK),
        ]
    elif shot.table.phase == "ring":
        scene, height = _ring(shot, top)
    else:
        scene = lead_cards(shot, _MIDDLE - 3, top + 58, 56, 46)
    return [Box(_MARGIN, top, _SPAN, height, 12, CLOTH), *scene], height


def _status(shot: Snapshot, top: float) -> tuple[Scene, float]:
    return [Text(_MIDDLE, top + 12, status(shot), 12, CHALK)], 16


def lay_out_narrow(shot: Snapshot) -> tuple[Scene, float]:
    """The scene, which is `WIDTH` wide, and its height."""
    scene: Scene = []
    top: float = _MARGIN

    def add(part: tuple[Scene, float]) -> None:
        nonlocal top
        scene.extend(part[0])
        top += part[1] + _GAP

    near, *far = clockwise(shot)
    for seat in far:
        add(_seat(shot, seat, top))
    add(_counts(shot, top))
    add(_cloth(shot, top))
    add(_status(shot, top))
    add(_seat(shot, near, top))
    return [Box(0, 0, WIDTH, top, 10, FELT, RIM), *scene], top
