"""Read a PDF as a viewer shows it: its text layer where that is correct, and OCR for the rest."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import shapely
from PIL import Image

from vltk.data.images import explained
from vltk.data.ocr.base import Engine, Line
from vltk.data.ocr.font_check import FontChecker
from vltk.data.ocr.geometry import Floats, translate_line
from vltk.data.ocr.invisible_text import get_center, match_invisible_lines
from vltk.data.ocr.pdf_words import PdfLine, build_lines
from vltk.data.ocr.regions import Pixels, find_text_regions
from vltk.data.pdf_text import read_page_text

_MAX_REGION_FRACTION = 0.25  # of the page's area; a larger region is read like a whole image


class PdfReader:
    """Reads the pages of one PDF. `get_engine` is called only when a page needs OCR."""

    def __init__(self, path: Path, get_engine: Callable[[], Engine]) -> None:
        self._path = path
        self._get_engine = get_engine
        self._font_checker = FontChecker(get_engine)
        self._region_cache: dict[object, list[Line]] = {}  # a logo repeats on every page

    def read_page(self, number: int) -> tuple[list[Line], tuple[int, int]]:
        """Return the lines of page `number`, in any order, and its width and height in pixels."""
        with explained(self._path):
            page = read_page_text(self._path, number)
        height, width = page.pixels.shape[:2]
        visible, invisible = build_lines(page)
        lines = self._font_checker.correct_lines(page, visible)
        is_scan = _count_characters(invisible) > _count_characters(visible)
        shown, ink_quads = match_invisible_lines(
            invisible, page.background, is_scan, self._get_engine
        )
        lines += shown
        if any(lines):
            lines += self._read_graphics(page.background, ink_quads)
        elif (page.background != page.background[0, 0]).any():
            lines = self._get_engine().read(Image.fromarray(page.background))
        return lines, (width, height)

    def _read_graphics(self, background: Pixels, ink_quads: list[Floats]) -> list[Line]:
        """Run OCR on the images and outlines in `background`, except within `ink_quads`."""
        lines = []
        for left, top, right, bottom in find_text_regions(background, ink_quads):
            region = background[top:bottom, left:right]
            key = (region.shape, hashlib.sha256(region.tobytes()).digest())
            if key not in self._region_cache:
                engine = self._get_engine()
                is_large = region.size > _MAX_REGION_FRACTION * background.size
                read = engine.read if is_large else engine.read_region
                self._region_cache[key] = read(Image.fromarray(region))
            lines += [translate_line(line, left, top) for line in self._region_cache[key]]
        known = shapely.STRtree([shapely.Polygon(quad) for quad in ink_quads])
        return [
            [word for word in line if not len(known.query(get_center(word), "within"))]
            for line in lines
        ]


def _count_characters(lines: list[PdfLine]) -> int:
    return sum(len(word.indices) for line in lines for word in line)
