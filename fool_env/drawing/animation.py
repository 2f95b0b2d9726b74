"""A whole game as an animated GIF, in which the cards glide from step to step."""

import io
import math
import os
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from fool_env.drawing.scene import Card, Scene
from fool_env.drawing.snapshot import Snapshot, end_of_bout, snapshot
from fool_env.drawing.wide import lay_out_wide, on_discards, on_stock
from fool_env.errors import InputError, real_number, shown, switch
from fool_env.files import StrPath, check_writable, write_atomically
from fool_env.game import Game
from fool_env.records import Record
from fool_env.turns import rewound

MAX_STEPS = 1000
_MAX_FRAMES = 1500  # Pillow holds them all in memory, at 0.6 MB each.
_GLIDE_FRAMES = 4
_GLIDE_MS = 50
_ENDING_MS = 3000
_COLOURS = 96


def checked_pause(pause: Any) -> float:
    return real_number("pause", pause, low=0, high=60)


def _snapshots(game: Game, seat: int | None, players: tuple[str, ...] | None) -> list[Snapshot]:
    replay = rewound(game)

    def now() -> Snapshot:
        return snapshot(replay if seat is None else replay.view(seat), players)

    shots = [now()]
    for action in game.history:
        if last_answer := end_of_bout(shots[-1], replay.action_name(action)):
            shots.append(last_answer)
        replay.step(action)
        shots.append(now())
    return shots


def _open_cards(scene: Scene) -> dict[str, Card]:
    return {item.name: item for item in scene if isinstance(item, Card) and item.name}


def _glide(before: Snapshot, after: Snapshot, frames: int) -> Iterator[Scene]:
    """The scenes between two steps: the earlier table, with its open cards on their way."""
    scene, later = lay_out_wide(before), lay_out_wide(after)
    starts, ends = _open_cards(scene), _open_cards(later)
    backdrop: Scene = [item for item in scene if not (isinstance(item, Card) and item.name)]
    if drawn := after.table.drawn:
        starts[drawn] = on_stock(before, drawn)
    ends |= {name: on_discards(after, name) for name in starts if name not in ends}
    ways = [(starts[name], end) for name, end in ends.items() if name in starts]
    # A card that goes far passes over the others.
    ways.sort(key=lambda way: abs(way[0].y - way[1].y) > 100)
    for frame in range(1, frames + 1):
        share = (1 - math.cos(math.pi * frame / (frames + 1))) / 2
        yield backdrop + [_between(start, end, share) for start, end in ways]


def _between(start: Card, end: Card, share: float) -> Card:
    x, y, width = (a + share * (b - a) for a, b in zip(start[:3], end[:3], strict=True))
    return end._replace(x=x, y=y, width=round(width), glow=None)


def _timed_scenes(shots: list[Snapshot], pause_ms: int) -> Iterator[tuple[Scene, int]]:
    glide = min(_GLIDE_FRAMES, max(0, _MAX_FRAMES // len(shots) - 1))
    for before, after in pairwise(shots):
        yield lay_out_wide(before), pause_ms
        for scene in _glide(before, after, glide):
            yield scene, _GLIDE_MS
    yield lay_out_wide(shots[-1]), max(pause_ms, _ENDING_MS)


def _gif(shots: list[Snapshot], pause: float) -> bytes:
    from PIL import Image  # Slow to import.

    from fool_env.drawing.pixels import paint

    # With one palette for all frames, what stays still neither flickers nor is stored again.
    samples = [paint(lay_out_wide(shots[(len(shots) - 1) * part // 2])) for part in range(3)]
    width, height = samples[0].size
    sheet = Image.frombytes("RGB", (width, 3 * height), b"".join(s.tobytes() for s in samples))
    palette = sheet.quantize(_COLOURS, Image.Quantize.FASTOCTREE)
    scenes, times = zip(*_timed_scenes(shots, max(_GLIDE_MS, round(1000 * pause))), strict=True)
    frames = (paint(scene).quantize(palette=palette, dither=Image.Dither.NONE) for scene in scenes)
    file = io.BytesIO()
    next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=times, loop=0)
    return file.getvalue()


def save_animation(
    game: Game | Record,
    path: StrPath,
    *,
    seat: int | None = None,
    pause: float = 0.7,
    overwrite: bool = False,
) -> None:
    """Write the steps so far as an animated GIF.

    Args:
        game: A game or a record of at most 1,000 steps.
        path: The file to write. Its name must end in ".gif".
        seat: Show only what this seat saw. None shows every hand.
        pause: Seconds to rest on each step.
        overwrite: Replace an existing file.
    """
    game, players = (game.game, game.players) if isinstance(game, Record) else (game, None)
    if not isinstance(game, Game):
        raise InputError(f"an animation is made from a Game or a Record, not from {shown(game)}")
    if not isinstance(path, str | os.PathLike) or not os.fsdecode(path).lower().endswith(".gif"):
        raise InputError(f"an animation's path must end in .gif, not {shown(path)}")
    if len(game.history) > MAX_STEPS:
        raise InputError(f"an animation has at most {MAX_STEPS} steps, not {len(game.history)}")
    pause = checked_pause(pause)
    check_writable(path, overwrite=switch("overwrite", overwrite))
    write_atomically(path, _gif(_snapshots(game, seat, players), pause))
