"""A scene as SVG. It has no ids and no style sheet, so that many can share a page."""

from html import escape
from urllib.parse import quote

from fool_env.drawing.faces import Card, Scene
from fool_env.drawing.shapes import FIGURES, HEIGHT, WIDTH, Box, Figure, Shape

_SHOWN_AT = 0.75  # Of the full size: this fits a notebook's cell.
_FONTS = "Helvetica,Arial,'Liberation Sans',sans-serif"


def _element(tag: str, content: str = "", **attributes: str | float | None) -> str:
    written = ""
    for name, value in attributes.items():
        if value is not None:
            text = value if isinstance(value, str) else f"{value:.4g}"
            written += f' {name.replace("_", "-")}="{text}"'
    return f"<{tag}{written}>{content}</{tag}>" if content else f"<{tag}{written}/>"


def _box(box: Box) -> str:
    inset = box.edge_width / 2 if box.edge else 0  # SVG centres an edge on the outline.
    return _element(
        "rect",
        x=box.x + inset,
        y=box.y + inset,
        width=box.width - 2 * inset,
        height=box.height - 2 * inset,
        rx=box.radius - inset,
        fill=box.fill,
        stroke=box.edge,
        stroke_width=box.edge_width if box.edge else None,
    )


def _item(item: Shape | Card) -> str:
    if isinstance(item, Card):
        return _element("g", "".join(map(_item, item.shapes())), data_card=item.name)
    if isinstance(item, Box):
        return _box(item)
    if isinstance(item, Figure):
        left, top = item.x - item.size / 2, item.y - item.size / 2
        place = f"translate({left:.1f} {top:.1f})scale({item.size / 100:.3f})"
        return _element("path", d=FIGURES[item.name], transform=place, fill=item.fill)
    return _element(
        "text",
        escape(item.text),
        x=item.x,
        y=item.y,
        font_size=item.size,
        font_weight="bold" if item.bold else None,
        text_anchor=item.anchor,
        fill=item.fill,
    )


def as_image(svg: str) -> str:
    """An HTML image. A notebook that is not trusted hides SVG, but shows this."""
    address = "data:image/svg+xml," + quote(svg, safe=" /=:,()")
    return f'<img src="{address}" alt="The card table" style="max-width:100%">'


def write_svg(scene: Scene, width: float = WIDTH, height: float = HEIGHT) -> str:
    """Each open card is a group whose `data-card` is its name."""
    return _element(
        "svg",
        "".join(map(_item, scene)),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        width=width * _SHOWN_AT,
        height=height * _SHOWN_AT,
        style="max-width:100%;height:auto",
        font_family=_FONTS,
    )
