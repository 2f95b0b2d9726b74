"""A scene as pixels. It needs no display, and the font is the one inside Pillow.

Pillow draws jagged edges, so each shape is drawn large once, shrunk to a stencil, and cached.
"""

import re
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fool_env.drawing.scene import (
    FIGURES,
    HEIGHT,
    RIM,
    WIDTH,
    Box,
    Card,
    Figure,
    Scene,
    Shape,
    Text,
)

_SCALE = 4  # How many times larger a shape is drawn.
_ANCHORS = {"start": 0, "middle": 0.5, "end": 1}


def _outline(path: str) -> np.ndarray:
    """Points along an SVG path of the commands M, L and C."""
    points: list[np.ndarray] = []
    t = np.linspace(0, 1, 17)[1:, None]
    for command, numbers in re.findall(r"([MLC])([^MLC]+)", path):
        given = np.array(numbers.split(), float).reshape(-1, 2)
        if command == "C":
            bezier = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
            given = bezier @ np.vstack([points[-1], given])
        points.extend(given)
    return np.array(points)


@lru_cache(512)
def _figure_stencil(name: str, size: int) -> Image.Image:
    stencil = Image.new("L", (size * _SCALE, size * _SCALE))
    points = _outline(FIGURES[name]) * (size * _SCALE - 1) / 100
    ImageDraw.Draw(stencil).polygon(points.ravel().tolist(), 255)
    return stencil.reduce(_SCALE)


@lru_cache(512)
def _box_stencil(width: int, height: int, radius: float, inset: float) -> Image.Image:
    stencil, gap = (
        Image.new("L", (width * _SCALE, height * _SCALE)),
        round(inset * _SCALE),
    )
    bounds = (gap, gap, stencil.width - 1 - gap, stencil.height - 1 - gap)
    ImageDraw.Draw(stencil).rounded_rectangle(bounds, round(radius * _SCALE) - gap, 255)
    return stencil.reduce(_SCALE)


@lru_cache(1024)
def _text_stencil(text: str, size: float, bold: bool) -> Image.Image:
    """The text is centred, with its baseline at half the height."""
    font = ImageFont.load_default(size * _SCALE)
    width, height = round(font.getlength(text) / _SCALE) + 4, 2 * round(size)
    stencil = Image.new("L", (width * _SCALE, height * _SCALE))
    middle, weight = (stencil.width / 2, stencil.height / 2), round(size / 9) if bold else 0
    ImageDraw.Draw(stencil).text(middle, text, 255, font, "ms", stroke_width=weight)
    return stencil.reduce(_SCALE)


def _paint(image: Image.Image, shape: Shape) -> None:
    def stamp(stencil: Image.Image, colour: str, left: float, top: float) -> None:
        image.paste(colour, (round(left), round(top)), stencil)

    match shape:
        case Box(x, y, width, height, radius, fill, edge, edge_width):
            outline = round(width), round(height), round(radius)
            if edge:
                stamp(_box_stencil(*outline, 0), edge, x, y)
            stamp(_box_stencil(*outline, edge_width if edge else 0), fill, x, y)
        case Figure(x, y, name, size, fill):
            stencil = _figure_stencil(name, round(size))
            stamp(stencil, fill, x - stencil.width / 2, y - stencil.height / 2)
        case Text(x, y, text, size, fill, anchor, bold):
            # The font has little beyond ASCII.
            stencil = _text_stencil(text.encode("ascii", "replace").decode(), round(size), bold)
            left = x - 2 - (stencil.width - 4) * _ANCHORS[anchor]
            stamp(stencil, fill, left, y - stencil.height / 2)


def paint(scene: Scene) -> Image.Image:
    image = Image.new("RGB", (WIDTH, HEIGHT), RIM)
    for item in scene:
        for shape in item.shapes() if isinstance(item, Card) else [item]:
            _paint(image, shape)
    return image
