"""An image with a text under it."""

import textwrap

from PIL import Image, ImageDraw, ImageOps

from vltk.drawing.fonts import title_font

_SIDE, _MARGIN, _LINE = 800, 10, 30


def draw_titled(image: Image.Image, title: str) -> Image.Image:
    shown, lines = ImageOps.contain(image, (_SIDE, _SIDE)), textwrap.wrap(title, 48)
    sheet = Image.new("RGB", (_SIDE, shown.height + 2 * _MARGIN + _LINE * len(lines)), "white")
    sheet.paste(shown, ((_SIDE - shown.width) // 2, 0))
    corner, font = (_MARGIN, shown.height + _MARGIN), title_font(24)
    ImageDraw.Draw(sheet).multiline_text(corner, "\n".join(lines), "black", font)
    return sheet
