"""An engine made of a line detector and a line recogniser, which reads pages at any angle."""

import math
import os
from abc import abstractmethod
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vltk.data.ocr.base import Engine, Line
from vltk.data.ocr.geometry import (
    Floats,
    angles,
    axes,
    crop_quad,
    enclosing,
    from_unit_square,
    heights,
    main_angle,
    quad_of,
    rectangle,
    turned,
    widths,
)
from vltk.sample import Word

Pixels = NDArray[np.uint8]  # (height, width, RGB)

_SURVEY_PIXELS = (1_200_000, 3_000_000)  # least and most, for the first look at the whole page
_FEW_PIXELS, _MOST_PIXELS = 100_000, 6_000_000  # for any later look
_LONGEST_SIDE = 8_000
_MOST_ENLARGEMENT = 3.0
_LEAST_LINE_HEIGHT, _GOOD_LINE_HEIGHT, _MOST_LINE_HEIGHT = 18, 28, 160  # as the detector sees them
_MOST_TILT = math.radians(4)  # that the detector bears without straightening
_LEAST_SCORE = 0.5
_SURE_SCORE = 0.9
_VOTERS = 5
_FEWEST_ON_A_PAGE = 20  # lines; an image with fewer may be a scene, and gets further looks
_SCENE_PIXELS, _SCENE_ENLARGEMENT = (100_000, 400_000, 3_500_000), 2.2
_LEAST_SCENE_SCORE = 0.65
_MOST_OVERLAP = 0.6  # of the smaller of two lines, unless they are readings of the same text


@dataclass(frozen=True)
class Span:
    """A word in a strip of one line. `start` and `end` are fractions of the strip's width."""

    text: str
    start: float
    end: float
    score: float


def thread_count() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else min(os.cpu_count() or 1, 8)


class LineEngine(Engine):
    """Finds the page's angle, then shows the two networks upright text of a size that they like."""

    strip_height = 48

    @abstractmethod
    def detect(self, pixels: Pixels) -> Floats:
        """A rectangle for each line, as (lines, 4, 2) corners, clockwise from any corner."""

    def detect_faint(self, pixels: Pixels) -> Floats:
        """Like `detect`, with lines that are less surely text."""
        return self.detect(pixels)

    @abstractmethod
    def recognise(self, strip: Pixels) -> list[Span]:
        """The words in an upright image of one line, `strip_height` pixels tall."""

    def read(self, image: Image.Image) -> list[Line]:
        pixels = np.asarray(image)
        page = rectangle(0, 0, *image.size)
        lines, angle = self._read_as_page(pixels, page)
        if len(lines) >= _FEWEST_ON_A_PAGE:
            return lines
        # In a photo, signs come in every size and need not agree on an angle.
        scales = dict.fromkeys(_fit(page, area, _SCENE_ENLARGEMENT) for area in _SCENE_PIXELS)
        for scale in scales:
            quads = self._detect_in(pixels, page, scale, faint=True)
            found = self._read_lines(pixels, _facing(quads, angle), angle)
            lines += [line for line in found if _score(line) >= _LEAST_SCENE_SCORE]
        return _best_readings(lines)

    def read_region(self, image: Image.Image) -> list[Line]:
        return self._read_as_page(np.asarray(image), rectangle(0, 0, *image.size))[0]

    def _read_as_page(self, pixels: Pixels, page: Floats) -> tuple[list[Line], float]:
        quads, scale = self._survey(pixels, page)
        if not len(quads):
            return [], 0.0
        angle = self._page_angle(pixels, _lengthwise(quads))
        quads = _facing(quads, angle)
        size = float(np.quantile(heights(quads), 0.25))
        if abs(angle) > _MOST_TILT or size * scale < _LEAST_LINE_HEIGHT:
            region = _text_region(quads, angle, page)
            scale = _fit(region, _MOST_PIXELS, min(_GOOD_LINE_HEIGHT / size, _MOST_ENLARGEMENT))
            quads = _facing(self._detect_in(pixels, region, scale), angle)
        return self._read_lines(pixels, quads, angle), angle

    def _read_lines(self, pixels: Pixels, quads: Floats, angle: float) -> list[Line]:
        with ThreadPoolExecutor(thread_count()) as pool:
            lines = pool.map(partial(self._read_any_way, pixels), _steadied(quads, angle))
            return [line for line in lines if _score(line) >= _LEAST_SCORE]

    def _survey(self, pixels: Pixels, page: Floats) -> tuple[Floats, float]:
        """A first look at the whole page, and its scale. A large page earns more pixels."""
        budget = int(np.clip(pixels[..., 0].size / 8, *_SURVEY_PIXELS))
        # If nothing is found, the text may be too large to see, or too small.
        scales = [_fit(page, most, 1.0) for most in (budget, _FEW_PIXELS, _MOST_PIXELS)]
        for scale in dict.fromkeys(scales):
            if len(quads := self._detect_in(pixels, page, scale)):
                break
        size = float(np.median(heights(_lengthwise(quads)))) if len(quads) else 0.0
        if size * scale > _MOST_LINE_HEIGHT:  # huge words fall apart into letters
            scale = 2 * _GOOD_LINE_HEIGHT / size
            quads = self._detect_in(pixels, page, scale)
        return quads, scale

    def _detect_in(
        self, pixels: Pixels, region: Floats, scale: float, faint: bool = False
    ) -> Floats:
        view = crop_quad(pixels, region, scale)
        quads = self.detect_faint(view) if faint else self.detect(view)
        return from_unit_square(quads / view.shape[1::-1], region)

    def _page_angle(self, pixels: Pixels, quads: Floats) -> float:
        """The lines' shapes give an axis. The way along it that reads better is forward."""
        has_axis = (widths(quads) > 2 * heights(quads)).any()  # lone letters have none
        angle = main_angle(quads, np.pi) if has_axis else 0.0
        quads = _facing(quads, angle)
        voters = quads[np.argsort(heights(quads) / widths(quads))[:_VOTERS]]
        samples = [_opening(quad) for quad in voters]
        forward = fmean(_score(self.read_line(pixels, quad)) for quad in samples)
        backward = fmean(_score(self.read_line(pixels, turned(quad, 2))) for quad in samples)
        return angle if forward >= backward - 0.02 else angle - math.copysign(np.pi, angle)

    def _read_any_way(self, pixels: Pixels, quad: Floats) -> Line:
        """A line runs as its page does, unless it clearly reads better another way."""
        line = self.read_line(pixels, quad)
        if heights(quad) > 2 * widths(quad):
            others = [1, 3]
        elif _score(line) < _SURE_SCORE - 0.15 and widths(quad) > 2 * heights(quad):
            others = [2]
        else:
            return line
        best = max((self.read_line(pixels, turned(quad, turn)) for turn in others), key=_score)
        is_clear = _score(best) >= _SURE_SCORE and sum(len(word.text) for word in best) >= 3
        return best if is_clear else line

    def read_line(self, pixels: Pixels, quad: Floats) -> Line:
        strip = crop_quad(pixels, quad, self.strip_height / float(heights(quad)))
        return [
            Word(
                text=span.text,
                polygon=from_unit_square(rectangle(span.start, 0, span.end, 1), quad).tolist(),
                score=span.score,
            )
            for span in self.recognise(strip)
        ]


def _score(line: Line) -> float:
    scores = [word.score or 0.0 for word in line for _ in word.text]
    return fmean(scores) if scores else 0.0


def _best_readings(lines: list[Line]) -> list[Line]:
    """Of lines in one place, the one with the most surely read letters. The earlier wins a tie."""

    def worth(line: Line) -> float:
        return sum(len(word.text) for word in line) * (_score(line) - 0.8)

    kept: list[tuple[Line, NDArray[np.float32]]] = []
    for line in sorted(lines, key=lambda line: -round(worth(line), 1)):
        quad = quad_of(line).astype(np.float32)
        is_fragment = sum(len(word.text) for word in line) <= 2  # perhaps of a huge word
        most = _MOST_OVERLAP / 3 if is_fragment else _MOST_OVERLAP
        if all(
            cv2.intersectConvexConvex(quad, other)[0]
            < most * min(cv2.contourArea(quad), cv2.contourArea(other))
            for _, other in kept
        ):
            kept.append((line, quad))
    return [line for line, _ in kept]


def _fit(region: Floats, most_pixels: int, wanted: float) -> float:
    """The scale nearest to the wanted one at which the region is not too large."""
    width, height = float(widths(region)), float(heights(region))
    return min(wanted, math.sqrt(most_pixels / width / height), _LONGEST_SIDE / max(width, height))


def _lengthwise(quads: Floats) -> Floats:
    return np.where((widths(quads) >= heights(quads))[:, None, None], quads, turned(quads, 1))


def _facing(quads: Floats, angle: float) -> Floats:
    """Start each quad at the corner that makes it run most nearly at `angle`."""
    quarters = np.round((angle - angles(quads)) / (np.pi / 2)).astype(int)
    return np.take_along_axis(quads, (quarters[:, None, None] + np.arange(4)[:, None]) % 4, 1)


def _steadied(quads: Floats, angle: float) -> list[Floats]:
    """A letter or two has no angle of its own, so it takes the page's."""
    ratios = widths(quads) / heights(quads)
    return [
        enclosing(quad, angle) if 0.4 < ratio < 1.5 else quad
        for quad, ratio in zip(quads, ratios, strict=True)
    ]


def _opening(quad: Floats) -> Floats:
    """Enough of a line to tell which way is up."""
    share = min(1.0, 6 * float(heights(quad) / widths(quad)))
    return from_unit_square(rectangle(0, 0, share, 1), quad)


def _text_region(quads: Floats, angle: float, page: Floats) -> Floats:
    """Around the lines, with a margin for those that the first look missed."""
    text, whole = (enclosing(part, angle) @ axes(angle).T for part in (quads, page))
    margin = 0.1 * (text[2] - text[0]) + 3 * np.median(heights(quads))
    start, end = np.maximum(text[0] - margin, whole[0]), np.minimum(text[2] + margin, whole[2])
    return np.asarray(rectangle(*start, *end) @ axes(angle))
