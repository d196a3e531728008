"""A sheet of samples with their labels, to see at a glance whether they were read rightly."""

import textwrap
from collections.abc import Sequence

from PIL import Image, ImageDraw

from vltk.drawing.fonts import title_font
from vltk.sample import Sample

SHOWN = 12
_TILE, _GAP, _COLUMNS, _LINES, _LINE = 400, 10, 4, 5, 20


def draw_samples(samples: Sequence[tuple[Sample, Image.Image]], target: str) -> Image.Image:
    """Each comes with its `outlined` tile."""
    step = _TILE + _GAP, _TILE + _LINES * _LINE + 2 * _GAP
    rows, columns = -(-len(samples) // _COLUMNS), min(len(samples), _COLUMNS)
    sheet = Image.new("RGB", (columns * step[0] + _GAP, rows * step[1] + _GAP), "white")
    for index, (sample, tile) in enumerate(samples):
        left, top = _GAP + index % _COLUMNS * step[0], _GAP + index // _COLUMNS * step[1]
        sheet.paste(tile, (left, top))
        lines = [line for text in _labels(sample, target) for line in textwrap.wrap(text, 42)]
        corner = left, top + tile.height + _GAP // 2
        ImageDraw.Draw(sheet).multiline_text(
            corner, "\n".join(lines[:_LINES]), "black", title_font(15)
        )
    return sheet


def outlined(sample: Sample, image: Image.Image) -> Image.Image:
    """The first page at a tile's size, with its words' outlines. Don't-care ones are blue."""
    scale = _TILE / max(image.size)
    tile = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    for word in sample.words or ():
        if (word.page or 1) == 1 and (
            points := [(x * scale, y * scale) for x, y in word.outline()]
        ):
            ImageDraw.Draw(tile).line([*points, points[0]], "blue" if word.ignore else "red", 2)
    return tile


def _labels(sample: Sample, target: str) -> list[str]:
    labels = {
        "captions": sample.captions or [],
        "answers": [sample.question or "", " | ".join(sample.answers or ())],
        "fields": [f"{name}: {' | '.join(each)}" for name, each in sample.field_values().items()],
        "words": [" ".join(word.text for word in sample.words or () if not word.ignore)],
    }
    return [sample.id, *labels.get(target, [])]
