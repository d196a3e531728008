"""Outlines over one page or several, with their titles in a margin, where they hide no text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw

from vltk.drawing.fonts import title_font

_LONG_SIDE, _GAP = 1600, 12
_FONT_SIZE, _ROW_HEIGHT, _TITLE_PADDING = 20, 28, 5
_MAX_ROW_WIDTH = 800  # of the titles in one row of the margin, unless a single one is wider
_COLOURS = ("#d62728", "#1f5fd4", "#14853b", "#9336c7", "#c96a00", "#007f8c", "#8c564b")


class Mark(NamedTuple):
    outline: Sequence[tuple[float, float]]
    title: str
    colour: int  # marks with the same number share a colour


def draw_boxes(pages: Iterable[tuple[Image.Image, Sequence[Mark]]]) -> Image.Image:
    """The pages side by side, each scaled so that its titles can be read."""
    drawn = [_draw_page(image, marks) for image, marks in pages]
    width = sum(page.width + _GAP for page in drawn) - _GAP
    sheet, left = Image.new("RGB", (width, max(page.height for page in drawn)), "grey"), 0
    for page in drawn:
        sheet.paste(page, (left, 0))
        left += page.width + _GAP
    return sheet


def _draw_page(image: Image.Image, marks: Sequence[Mark]) -> Image.Image:
    scale = _LONG_SIDE / max(image.size)
    page = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    scaled_marks = [
        mark._replace(outline=[(x * scale, y * scale) for x, y in mark.outline]) for mark in marks
    ]
    page_draw = ImageDraw.Draw(page)
    for mark in scaled_marks:
        page_draw.line([*mark.outline, mark.outline[0]], _get_colour(mark), 2)
    titles = _lay_out_titles([mark for mark in scaled_marks if mark.title], page.size)
    if not titles:
        return page
    width = max(box[2] for _, box in titles) + _GAP
    height = max(page.height, *(box[3] for _, box in titles))
    canvas = Image.new("RGB", (width, height), "white")
    canvas.paste(page)
    canvas_draw, font = ImageDraw.Draw(canvas), title_font(_FONT_SIZE)
    for mark, (left, top, right, bottom) in titles:
        canvas_draw.rectangle((left, top, right - 1, bottom - 1), _get_colour(mark))
        origin = left + _TITLE_PADDING, (top + bottom) / 2
        canvas_draw.text(origin, mark.title, "white", font, anchor="lm")
    return canvas


def _lay_out_titles(
    marks: Sequence[Mark], page_size: tuple[int, int]
) -> list[tuple[Mark, tuple[int, int, int, int]]]:
    """Give each title a box to the right of the page, level with its outline, in reading order."""
    page_width, page_height = page_size

    def get_sort_key(mark: Mark) -> tuple[int, float]:
        xs, ys = zip(*mark.outline, strict=True)
        centre_y = min(max((min(ys) + max(ys)) / 2, 0), page_height)
        return int(centre_y // _ROW_HEIGHT), min(xs)

    font = title_font(_FONT_SIZE)
    titles = []
    row_index = row_width = 0
    for mark in sorted(marks, key=get_sort_key):
        title = " ".join(mark.title.split())
        title_width = round(font.getlength(title)) + 2 * _TITLE_PADDING
        level_row_index = get_sort_key(mark)[0]
        if level_row_index > row_index:
            row_index, row_width = level_row_index, 0
        elif row_width and row_width + title_width > _MAX_ROW_WIDTH:
            row_index, row_width = row_index + 1, 0
        left, top = page_width + _GAP + row_width, row_index * _ROW_HEIGHT
        box = left, top, left + title_width, top + _ROW_HEIGHT - 2
        titles.append((mark._replace(title=title), box))
        row_width += title_width + _TITLE_PADDING
    return titles


def _get_colour(mark: Mark) -> str:
    return _COLOURS[mark.colour % len(_COLOURS)]
