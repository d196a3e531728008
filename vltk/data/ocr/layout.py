"""From a page's loose lines to words in reading order, and from words back to lines."""

from itertools import compress, groupby
from statistics import fmean

import numpy as np

from vltk.data.layout import find_oblique_text
from vltk.data.ocr.base import Line
from vltk.data.ocr.columns import TextLine, order_lines
from vltk.data.ocr.geometry import Floats, angles, axes, heights, main_angle, quad_of
from vltk.sample import Word


def in_reading_order(lines: list[Line]) -> list[Line]:
    """Sort `lines` by row on the deskewed page, and by column where the columns hold prose.

    Oblique lines, such as a watermark, come last.
    """
    if not lines:
        return []
    quads = np.array([quad_of(line) for line in lines])
    texts = [" ".join(word.text for word in line) or " " for line in lines]
    # Neither the size nor the repetition of a watermark may add to its weight in the page's angle.
    distinct = np.array(list(dict(zip(texts, quads, strict=True)).values()))
    deskewed = quads @ axes(main_angle(distinct / heights(distinct).clip(1)[:, None, None])).T
    is_oblique = find_oblique_text(angles(deskewed), np.ptp(deskewed[..., 1], axis=1))
    across, down = deskewed.mean(1).T
    sizes = heights(quads)
    rows: list[list[int]] = []
    for index in down.argsort(kind="stable"):
        if is_oblique[index]:
            continue
        row = rows[-1] if rows else []
        if row and down[index] - down[row].mean() < min(sizes[index], sizes[row].mean()) / 2:
            row.append(index)
        else:
            rows.append([index])
    boxes = np.hstack([deskewed.min(1), deskewed.max(1)]).tolist()
    text_rows = [
        [
            TextLine(index, texts[index], *boxes[index])
            for index in sorted(row, key=lambda index: across[index])
        ]
        for row in rows
    ]
    upright = [lines[line.index] for line in order_lines(text_rows)]
    return upright + in_reading_order(list(compress(lines, is_oblique)))


def placed(word: Word, size: tuple[int, int], page: int, segment: int) -> Word:
    """The word with its box, and with its place in the document."""
    quad = np.array(word.polygon)
    corners = np.clip([quad.min(0), quad.max(0)], 0, size)
    return Word(
        text=word.text,
        box=corners.round(1).ravel().tolist(),
        polygon=_points(quad),  # not clipped, which would bend its direction
        segment=segment,
        page=page,
        score=None if word.score is None else round(word.score, 4),
    )


def join_lines(words: list[Word]) -> list[Word]:
    """One entry for each line, in place of its words."""
    return [_joined(list(line)) for _, line in groupby(words, lambda word: word.segment)]


def _joined(line: Line) -> Word:
    boxes = np.array([word.box for word in line])
    scores = [word.score for word in line if word.score is not None]
    return Word(
        text=" ".join(word.text for word in line),
        box=(*boxes[:, :2].min(0), *boxes[:, 2:].max(0)),
        polygon=_points(quad_of(line)),
        segment=line[0].segment,
        page=line[0].page,
        score=round(fmean(scores), 4) if scores else None,
    )


def _points(quad: Floats) -> list[tuple[float, float]]:
    return [(x, y) for x, y in quad.round(1).tolist()]
