"""The picture from Show, Attend and Tell: the image once for each word, lit where it looked."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from vltk.drawing.fonts import title_font

_TILE, _GAP, _LINE, _COLUMNS = 224, 8, 24, 5
_DARKEST = 0.2


def draw_attention(
    image: Image.Image,
    title: str,
    maps: Sequence[tuple[str, Any]],
    box: tuple[float, float, float, float] = (0, 0, 1, 1),
) -> Image.Image:
    """Each map is a 2-D array of weights over `box`, given in fractions of the image."""
    scale = _TILE / max(image.size)
    tile = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    panels = [("", tile)] + [(word, _spotlight(tile, weights, box)) for word, weights in maps]
    width = _COLUMNS * (_TILE + _GAP) + _GAP
    lines = textwrap.wrap(title, width // 11)
    top, row_height = _GAP + _LINE * len(lines), _LINE + tile.height + _GAP
    sheet = Image.new("RGB", (width, top + row_height * -(-len(panels) // _COLUMNS)), "white")
    pen, font = ImageDraw.Draw(sheet), title_font(18)
    pen.multiline_text((_GAP, _GAP), "\n".join(lines), "black", font)
    for index, (word, panel) in enumerate(panels):
        row, column = divmod(index, _COLUMNS)
        x, y = _GAP + column * (_TILE + _GAP), top + row * row_height
        pen.text((x, y), word, "black", font)
        sheet.paste(panel, (x, y + _LINE))
    return sheet


def _spotlight(tile: Image.Image, weights: Any, box: Sequence[float]) -> Image.Image:
    grid = np.asarray(weights, dtype=np.float32)
    left, top, right, bottom = (round(f * side) for f, side in zip(box, tile.size * 2, strict=True))
    size = max(1, right - left), max(1, bottom - top)
    cells = Image.fromarray((255 * grid / max(grid.max(), 1e-12)).astype(np.uint8))
    smooth = cells.resize(size, Image.Resampling.BILINEAR).filter(ImageFilter.GaussianBlur(4))
    light = Image.new("L", tile.size)
    light.paste(ImageOps.autocontrast(smooth), (left, top))
    return Image.composite(tile, tile.point(lambda value: value * _DARKEST), light)
