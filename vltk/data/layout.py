"""A document's words, turned upright, put in reading order and cut into units.

A unit is a run of letters, a number with its inner marks, or one other character. So "DATE:1/2/18"
is three units, and a model that labels units can take part of a word.
"""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vltk.errors import VltkError
from vltk.sample import Word, corners_of

Box = tuple[float, float, float, float]
Granularity = Literal["words", "lines"]
MOST_WORDS = 200_000
_MIN_OBLIQUE_ANGLE = math.radians(10)

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese: each character is a unit
_MARKS = "\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e"  # accents and vowel signs, which \w omits
_UNIT = re.compile(
    rf"\d+(?:[.,:/'-]\d+)*|(?<=[\d.,])[⁰¹²³⁴-⁹]+|(?:[^\W\d_{_UNSPACED}]|[{_MARKS}])+|\S"
)


class Unit(NamedTuple):
    text: str
    spaced: bool  # a space or a line break comes before it
    box: Box  # on the upright page
    shown: Box  # on the page as a viewer shows it
    page: int
    word: int  # its index among the sample's words
    segment: int
    line: int
    row: int  # lines that stand side by side share a row
    score: float  # the OCR engine's, or 1


@dataclass(frozen=True)
class Layout:
    units: list[Unit]
    angles: dict[int, float]  # for each page with text: how far it is turned clockwise, in radians
    has_boxes: bool = True

    def text(self, indices: Sequence[int]) -> str:
        """These units, spaced as the page has them."""
        units, previous, parts = self.units, -1, []
        for index in indices:
            parts.append(" " * (units[index].spaced or index != previous + 1) + units[index].text)
            previous = index
        return "".join(parts).lstrip()

    def runs(self, key: Literal["page", "segment", "line", "row"]) -> list[range]:
        """The stretches of consecutive units that share a page, segment, line or row."""
        runs, start = [], 0
        for _, members in groupby(getattr(unit, key) for unit in self.units):
            runs.append(range(start, start := start + len(list(members))))
        return runs


def granularity_of(words: Sequence[Word]) -> Granularity:
    several = sum(" " in word.text.strip() for word in words)
    return "lines" if several > 0.1 * len(words) else "words"


def lay_out(words: Sequence[Word], granularity: Granularity = "words") -> Layout:
    """With "lines", single words give up their own boxes and share out their line's."""
    if len(words) > MOST_WORDS:
        raise VltkError(f"It has {len(words)} words, and the limit is {MOST_WORDS}. Split it.")
    pages = defaultdict(list)
    for index, word in enumerate(words):
        if word.text.strip():
            if not word.box and not word.polygon:
                raise VltkError(
                    f"The word '{word.text:.30}' has no 'box' or 'polygon'. Give each word one, "
                    "or leave 'words' out so that OCR reads the image."
                )
            pages[word.page or 1].append(index)
    merge = granularity == "lines" and granularity_of(words) == "words"
    layout = Layout([], {})
    for page, indices in sorted(pages.items()):
        layout.angles[page] = _angle([words[index] for index in indices])
        units = _page_units(words, indices, page, layout.angles[page], merge, len(layout.units))
        layout.units.extend(units)
    return layout


def lay_out_loosely(words: Sequence[Word]) -> Layout:
    """For a model that needs only an order: words without positions are one line, as given."""
    if all(word.box or word.polygon for word in words if word.text.strip()):
        return lay_out(words)
    in_a_row = [
        Word.model_construct(text=word.text, box=(at, 0, at + 1, 1), segment=0, page=word.page)
        for at, word in enumerate(words)
    ]
    return replace(lay_out(in_a_row), has_boxes=False)


def reading_order(words: Sequence[Word]) -> list[int]:
    """The indices of the words that have text, by page, row and then from the left.

    Words without positions keep their order. Lines from OCR or a form stay whole, and are read
    on the straightened page; loose words in a scene, each at its own angle, as they are shown.
    """
    indices = [index for index, word in enumerate(words) if word.text.strip()]
    if not all(words[index].box or words[index].polygon for index in indices):
        return indices
    if any(words[index].segment is not None for index in indices):
        return list(dict.fromkeys(unit.word for unit in lay_out(words).units))
    pages = defaultdict(list)
    for index in indices:
        pages[words[index].page or 1].append(_Line([index], _upright(words[index], 0), None))
    return [line.words[0] for page in sorted(pages) for row in _rows(pages[page]) for line in row]


def union(boxes: Sequence[Box]) -> Box:
    left, top, right, bottom = zip(*boxes, strict=True)
    return min(left), min(top), max(right), max(bottom)


def upright_bounds(box: Box, angle: float) -> Box:
    """Where a box of the viewer's page lies on the upright one."""
    return _turned(corners_of(box), -angle)


def find_oblique_text(angles: ArrayLike, extents: ArrayLike) -> NDArray[np.bool_]:
    """Return a mask of the text that crosses several rows at an angle, such as a watermark.

    `angles` (radians) and the vertical `extents` are measured on the deskewed page.
    """
    is_rotated = np.abs(np.sin(np.asarray(angles))) > math.sin(_MIN_OBLIQUE_ANGLE)
    if is_rotated.all():
        return np.zeros(len(is_rotated), dtype=bool)
    extents = np.asarray(extents)
    return np.asarray(is_rotated & (extents > 2 * np.median(extents[~is_rotated])))


def _angle(words: Sequence[Word]) -> float:
    """The median direction of the long words whose polygons run clockwise from their start."""
    edges = {}  # by text, so that a tiled watermark counts once
    for word in words:
        if word.polygon and len(word.polygon) == 4:
            a, b, c, _ = (complex(*corner) for corner in word.polygon)
            if abs(b - a) > 1.5 * abs(c - b) and ((c - b) / (b - a)).imag > 0:
                edges[word.text] = b - a
    if not (mean := sum(edges.values())):
        return 0.0
    angle = float(np.angle(mean) + np.median(np.angle(np.array(list(edges.values())) / mean)))
    return angle if abs(angle) > 1e-3 else 0.0


def _upright(word: Word, angle: float) -> Box:
    return _turned(corners_of(word.box) if word.box and not angle else word.outline(), -angle)


def _turned(corners: Sequence[tuple[float, float]], angle: float) -> Box:
    cos, sin = math.cos(angle), math.sin(angle)
    xs, ys = [x * cos - y * sin for x, y in corners], [x * sin + y * cos for x, y in corners]
    return min(xs), min(ys), max(xs), max(ys)


class _Line(NamedTuple):
    words: list[int]
    box: Box
    segment: object  # None where the words name none


def _page_units(
    words: Sequence[Word], indices: list[int], page: int, angle: float, merge: bool, first: int
) -> Iterator[Unit]:
    """Segments, lines and rows are numbered from `first`, so that no two pages share one."""
    boxes = {index: _upright(words[index], angle) for index in indices}
    segments = defaultdict(list)
    rows = heapq.merge(
        *(_rows(_lines(words, group)) for group in _partition_oblique_words(words, boxes, angle)),
        key=lambda row: row[0].box[1] + row[0].box[3],
    )
    in_order = [(row, line) for row, members in enumerate(rows) for line in members]
    for number, (row, line) in enumerate(in_order):
        key = ("own", number) if line.segment is None else line.segment
        segments[key].append((first + number, first + row, line))
    for segment, lines in enumerate(segments.values(), first):
        for number, row, line in lines:
            texts = [" ".join(words[index].text.split()) for index in line.words]
            length, offset = sum(map(len, texts)) + len(texts) - 1, 0
            for index, text in zip(line.words, texts, strict=True):
                score = 1.0 if (given := words[index].score) is None else given
                for match in _UNIT.finditer(text):
                    start, end = match.span()
                    own = _part(boxes[index], start, end, len(text))
                    box = _part(line.box, offset + start, offset + end, length) if merge else own
                    spaced = start == 0 or text[start - 1] == " "
                    shown = _turned(corners_of(own), angle) if angle else own
                    yield Unit(
                        match[0], spaced, box, shown, page, index, segment, number, row, score
                    )
                offset += len(text) + 1


def _partition_oblique_words(
    words: Sequence[Word], boxes: dict[int, Box], page_angle: float
) -> tuple[dict[int, Box], dict[int, Box]]:
    """Split `boxes` into upright and oblique words, which share no row and no segment."""
    angles = np.zeros(len(boxes))
    for position, index in enumerate(boxes):
        if (polygon := words[index].polygon) and len(polygon) == 4:
            angles[position] = np.angle(complex(*polygon[1]) - complex(*polygon[0])) - page_angle
    extents = [bottom - top for _, top, _, bottom in boxes.values()]
    indices = set(compress(boxes, find_oblique_text(angles, extents)))
    segments = {words[index].segment for index in indices} - {None}
    oblique = {i: box for i, box in boxes.items() if i in indices or words[i].segment in segments}
    return {i: box for i, box in boxes.items() if i not in oblique}, oblique


def _part(box: Box, start: int, end: int, length: int) -> Box:
    width = box[2] - box[0]
    return box[0] + width * start / length, box[1], box[0] + width * end / length, box[3]


def _lines(words: Sequence[Word], boxes: dict[int, Box]) -> list[_Line]:
    """A segment breaks where it leaves its row. Each word that has none is a line, so far."""
    lines: list[_Line] = []
    open_lines: dict[object, int] = {}
    for index, box in boxes.items():
        segment = words[index].segment
        at = open_lines.get(segment) if segment is not None else None
        if at is not None and _overlap(boxes[lines[at].words[-1]], box, 1) > 0.3:
            lines[at].words.append(index)
            lines[at] = lines[at]._replace(box=union([lines[at].box, box]))
        else:
            open_lines[segment] = len(lines)
            lines.append(_Line([index], box, segment))
    return (
        lines if granularity_of([words[i] for i in boxes]) == "lines" else _join_loose_words(lines)
    )


def _join_loose_words(lines: list[_Line]) -> list[_Line]:
    joined = [line for line in lines if line.segment is not None]
    for row in _rows([line for line in lines if line.segment is None]):
        joined.append(row[0])
        for word in row[1:]:
            last = joined[-1]
            if word.box[0] - last.box[2] < 1.5 * (word.box[3] - word.box[1]):
                joined[-1] = _Line(last.words + word.words, union([last.box, word.box]), None)
            else:
                joined.append(word)
    return joined


def _rows(lines: list[_Line]) -> list[list[_Line]]:
    rows: list[list[_Line]] = []
    for line in sorted(lines, key=lambda line: (line.box[1] + line.box[3], line.box[0])):
        if rows:
            others: NDArray[np.float64] = np.array([other.box for other in rows[-1]])
            level = _overlap(tuple(others.mean(0)), line.box, 1) > 0.5
            if level and all(_overlap(other.box, line.box, 0) < 0.7 for other in rows[-1]):
                rows[-1].append(line)
                continue
        rows.append([line])
    return [sorted(row, key=lambda line: line.box[0]) for row in rows]


def _overlap(a: Sequence[float], b: Sequence[float], axis: int) -> float:
    """How much of the shorter extent along x (0) or y (1) two boxes share."""
    shared = min(a[axis + 2], b[axis + 2]) - max(a[axis], b[axis])
    return shared / max(1e-9, min(a[axis + 2] - a[axis], b[axis + 2] - b[axis]))
