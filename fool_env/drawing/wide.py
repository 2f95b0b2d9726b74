"""The usual layout: a wide table with the seats round it."""

from fool_env.drawing.layout import (
    SMALLEST_CARD,
    Room,
    card_at,
    hand_cards,
    lead_cards,
    ring_spread,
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
    HEIGHT,
    LINE,
    PANEL,
    RIM,
    TRUMP_PAPER,
    WIDTH,
    Box,
    Card,
    Figure,
    Scene,
    Text,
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

_MARGIN, _GAP = 14, 8
_PANEL_HEIGHT, _SIDE_WIDTH, _HEADING = 142, 168, 32
_MIDDLE_X, _MIDDLE_Y = WIDTH / 2, 324
_UPPER_Y, _LOWER_Y = _MIDDLE_Y - 84, _MIDDLE_Y + 56
_CLOTH_HEIGHT = 312
_CARD = 64


def _has_sides(shot: Snapshot) -> bool:
    return len(shot.hands) > 4


def _rooms(shot: Snapshot) -> dict[int, Room]:
    """The place of each seat, clockwise from the near side."""
    near, *far = clockwise(shot)
    span = WIDTH - 2 * _MARGIN
    rooms = {near: Room(_MARGIN, HEIGHT - _MARGIN - _PANEL_HEIGHT, span, _PANEL_HEIGHT)}
    if _has_sides(shot):
        left, *far, right = far
        top = _MIDDLE_Y - _CLOTH_HEIGHT / 2
        rooms[left] = Room(_MARGIN, top, _SIDE_WIDTH, _CLOTH_HEIGHT)
        rooms[right] = Room(WIDTH - _MARGIN - _SIDE_WIDTH, top, _SIDE_WIDTH, _CLOTH_HEIGHT)
    # Only a very large hand takes room from its neighbours, so that seats seldom move.
    shares = [max(len(shot.hands[seat]), 21) for seat in far]
    x: float = _MARGIN
    for seat, share in zip(far, shares, strict=True):
        width = (span - _GAP * (len(far) - 1)) * share / sum(shares)
        rooms[seat] = Room(x, _MARGIN, width, _PANEL_HEIGHT)
        x += width + _GAP
    return rooms


def _seat(shot: Snapshot, seat: int, room: Room) -> Scene:
    x, y, width, height = room
    hand, acts = shot.hands[seat], seat == shot.table.current_player
    upright = height > width
    # The role and the count end the heading, or else have a line of their own at the foot.
    right, line = x + width, y + (height - 12 if upright else 23)
    title, name = heading(shot, seat)
    name = shortened(name, width - (80 if upright else 184))
    scene: Scene = [
        Box(*room, 12, PANEL, GOLD if acts else None, 2.5),
        Text(x + 12, y + 23, title, 16, GOLD if acts else CHALK, "start", bold=True),
        Text(x + 72, y + 23, name, 14, FAINT, "start"),
        Text(right - 12, line, str(len(hand)), 16, FAINT, "end", bold=True),
    ]
    scene += role_tag(shot, seat, x + width / 2 if upright else right - 72, line - 5.5, 13)
    free = Room(x + 10, y + _HEADING, width - 20, height - _HEADING - (34 if upright else 9))
    largest = _CARD + 4 if seat == shot.bottom else _CARD
    return scene + hand_cards(shot, seat, free, range(SMALLEST_CARD, largest + 1, 2))


def _caption(x: float, y: float, text: str) -> Text:
    """The words under a pile whose centre is given."""
    return Text(x, y + 64, text, 14, FAINT)


def _empty_place(x: float, y: float, fill: str = FELT) -> Box:
    return Box(x - _CARD / 2, y - _CARD * ASPECT / 2, _CARD, _CARD * ASPECT, 7, fill, LINE, 1.5)


def _pile(shot: Snapshot, x: float, y: float, count: int, title: str) -> Scene:
    layers = range(min(count, 1 + count // 8))
    cards = [card_at(shot, None, x - 1.5 * layer, y - 1.5 * layer, _CARD) for layer in layers]
    return [_empty_place(x, y), *cards, _caption(x, y, f"{title} {count}")]


def _cloth_width(shot: Snapshot) -> float:
    return 396 if _has_sides(shot) else 560


def _beside_cloth(shot: Snapshot) -> tuple[float, float]:
    reach = _cloth_width(shot) / 2 + (48 if _has_sides(shot) else 90)
    return _MIDDLE_X - reach, _MIDDLE_X + reach


def on_stock(shot: Snapshot, name: str) -> Card:
    return card_at(shot, name, _beside_cloth(shot)[0], _UPPER_Y, _CARD)


def on_discards(shot: Snapshot, name: str) -> Card:
    return card_at(shot, name, _beside_cloth(shot)[1], _LOWER_Y, _CARD)


def _piles(shot: Snapshot) -> Scene:
    table, (left, right) = shot.table, _beside_cloth(shot)
    scene: Scene = [
        *_pile(shot, left, _UPPER_Y, table.stock_size, stock_title(shot)),
        Box(right - 32, _UPPER_Y - 24, 64, 64, 32, TRUMP_PAPER, GOLD, 3),
        Figure(right, _UPPER_Y + 8, table.trump, 34, suit_colour(table.trump)),
        _caption(right, _UPPER_Y, "Trumps"),
    ]
    if table.phase != "ring":
        if nears_stalemate(shot):
            scene.append(Text(left, _LOWER_Y + 40, str(table.quiet_bouts), 30, CHALK, bold=True))
            scene.append(_caption(left, _LOWER_Y, "Quiet bouts"))
        return scene + _pile(shot, right, _LOWER_Y, len(table.discards), "Discards")
    if table.sweeping:
        scene += [
            Figure(right, _LOWER_Y + 28, "star", 26, GOLD),
            _caption(right, _LOWER_Y, "Sweeps"),
        ]
    drawn = card_at(shot, table.drawn, left, _LOWER_Y, _CARD)._replace(glow=GOLD)
    return [*scene, drawn, _caption(left, _LOWER_Y, "Drawn")]


def _ring(shot: Snapshot, room_width: float) -> Scene:
    cards = shot.table.ring
    size, points = ring_spread(len(cards), room_width - 24, _CLOTH_HEIGHT - 24, 58)
    return [
        card_at(shot, card, _MIDDLE_X + dx, _MIDDLE_Y + dy, size)
        for card, (dx, dy) in zip((shot.table.centre, *cards), [(0, 0), *points], strict=True)
    ]


def _bout(shot: Snapshot, room_width: float) -> Scene:
    table = shot.table
    if not table.lead:
        return [_empty_place(_MIDDLE_X, _MIDDLE_Y - 30, CLOTH)]
    step = min(104, (room_width - 14) / len(table.lead))
    return lead_cards(shot, _MIDDLE_X, _MIDDLE_Y - 30, step, min(76, step - 14))


def _result(shot: Snapshot) -> Scene:
    title, reason = ending(shot)
    return [
        Box(_MIDDLE_X - 172, _MIDDLE_Y - 58, 344, 116, 16, RIM, GOLD, 2),
        Text(_MIDDLE_X, _MIDDLE_Y - 3, title, 30, GOLD, bold=True),
        Text(_MIDDLE_X, _MIDDLE_Y + 28, reason, 17, CHALK),
    ]


def lay_out_wide(shot: Snapshot) -> Scene:
    width, top = _cloth_width(shot), _MIDDLE_Y - _CLOTH_HEIGHT / 2
    corners = _CLOTH_HEIGHT / 2 if shot.table.phase == "ring" else 48
    scene: Scene = [
        Box(0, 0, WIDTH, HEIGHT, 20, FELT, RIM, 5),
        Box(_MIDDLE_X - width / 2, top, width, _CLOTH_HEIGHT, corners, CLOTH),
        Text(_MIDDLE_X, top + _CLOTH_HEIGHT + 24, status(shot), 17, CHALK),
        *_piles(shot),
    ]
    for seat, room in _rooms(shot).items():
        scene += _seat(shot, seat, room)
    if shot.table.is_over:
        return scene + _result(shot)
    if shot.table.phase == "ring":
        return scene + _ring(shot, width)
    return scene + _bout(shot, width)
