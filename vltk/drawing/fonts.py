"""The font of every title. Pillow's own has little beyond ASCII."""

from contextlib import suppress
from functools import cache

from PIL import ImageFont

# Pillow looks for these in the system's font folders. Those with Chinese come first.
_NAMES = ("NotoSansCJK-Regular.ttc", "Arial Unicode.ttf", "msyh.ttc", "DejaVuSans.ttf", "arial.ttf")


@cache
def title_font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in _NAMES:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)
