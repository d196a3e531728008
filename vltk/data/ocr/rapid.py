"""The default engine: PaddleOCR's detector and recogniser, as the rapidocr package ships them.

rapidocr's own pipeline is not used. It turns single lines over by mistake, pads short lines to
320 pixels, and shrinks a large scan until its small print is lost.
"""

import math
import re
import unicodedata
from collections.abc import Iterator
from importlib.metadata import version
from itertools import pairwise, product
from typing import Any

import cv2
import numpy as np

from vltk.data.ocr.geometry import Floats, heights, widths
from vltk.data.ocr.rapid_models import LANGUAGES, detector_file, open_session, recogniser_file
from vltk.data.ocr.straightening import LineEngine, Pixels, Span, thread_count
from vltk.data.ocr.superscripts import mark_superscripts

_STRIDE = 32  # the detector's sides are multiples of this
_BORDER = 8
_MOST_UNTILED, _TILE, _CONTEXT = 1_500_000, 1088, 64  # an area, a side and an overlap, in pixels
_LEAST_CONTRAST = 8  # grey levels; a tile with less is blank
# The least chance of a pixel and of a line, and how far a line's core is grown.
_USUAL, _FAINT = (0.3, 0.5, 1.6), (0.12, 0.2, 1.3)  # the first are rapidocr's defaults
_COLUMN = 8  # pixels of a strip for each step of the recogniser
_WORD_MARGIN = 2
_LEAST_SPACE_CHANCE = 0.1  # the recogniser tends to run words together
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


class RapidOcr(LineEngine):
    languages = LANGUAGES

    def __init__(self, language: str) -> None:
        super().__init__(language)
        self._detector = open_session(detector_file(), thread_count())
        self._recogniser = open_session(recogniser_file(language), 1)  # lines run side by side
        letters = self._recogniser.get_modelmeta().custom_metadata_map["character"].splitlines()
        if not language.startswith(("zh", "ja")):  # the model mixes the two widths of punctuation
            letters = [letter.translate(_HALF_WIDTH) for letter in letters]
        self._alphabet = ["", *letters, " "]  # CTC's blank comes first
        # In English, a dot above a letter is far more often dirt than an accent.
        rare = [language == "en" and _is_accented(letter) for letter in self._alphabet]
        self._prior = np.where(rare, 0.05, 1).astype(np.float32)

    @classmethod
    def version(cls) -> str:
        return version("rapidocr")

    def detect_faint(self, pixels: Pixels) -> Floats:
        return self.detect(pixels, _FAINT)

    def detect(self, pixels: Pixels, limits: tuple[float, float, float] = _USUAL) -> Floats:
        least_ink, least_line, growth = limits
        padding = [
            (_BORDER, _BORDER + -(side + 2 * _BORDER) % _STRIDE) for side in pixels.shape[:2]
        ]
        chance = self._text_chance(np.pad(pixels, [*padding, (0, 0)], "edge"))
        mask = cv2.dilate((chance > least_ink).astype(np.uint8), np.ones((2, 2), np.uint8))
        outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cores = np.array([cv2.boxPoints(cv2.minAreaRect(outline)) for outline in outlines], float)
        cores = cores.reshape(-1, 4, 2)
        cores = cores[np.minimum(widths(cores), heights(cores)) >= 3]
        cores = cores[[_mean_inside(chance, core) >= least_line for core in cores]]
        return _unclip(cores, growth) - _BORDER

    def _text_chance(self, pixels: Pixels) -> np.ndarray:
        """In tiles, since the detector overlooks a little text on a large, empty page."""
        height, width = pixels.shape[:2]
        side = max(height, width) if height * width <= _MOST_UNTILED else _TILE
        chance = np.zeros((height, width), np.float32)
        for (top, bottom), (left, right) in product(_tiles(height, side), _tiles(width, side)):
            y, x = max(top - _CONTEXT, 0), max(left - _CONTEXT, 0)
            tile = pixels[y : bottom + _CONTEXT, x : right + _CONTEXT]
            if np.ptp(tile) >= _LEAST_CONTRAST:
                seen = _run(self._detector, tile)[0]
                chance[top:bottom, left:right] = seen[top - y : bottom - y, left - x : right - x]
        return chance

    def recognise(self, strip: Pixels) -> list[Span]:
        width = strip.shape[1]
        chances = _run(self._recogniser, strip, max(width + -width % _COLUMN, 48))
        best = (chances * self._prior).argmax(1)
        best[(best == 0) & (chances[:, -1] > _LEAST_SPACE_CHANCE)] = len(self._alphabet) - 1
        starts = np.flatnonzero(np.diff(best, prepend=-1))
        starts = starts[best[starts] > 0]
        letters = [self._alphabet[index] for index in best[starts]]
        scores = chances[starts, best[starts]]
        places = np.minimum(starts * _COLUMN + _COLUMN // 2, width - 1)
        spaced = "".join(" " if letter.isspace() else "x" for letter in letters)
        words = [slice(*word.span()) for word in re.finditer("x+", spaced)]
        extents = _extents(strip, [(places[word][0], places[word][-1]) for word in words])
        return [
            Span(
                mark_superscripts("".join(letters[word]), strip[:, start:end]),
                start / width,
                end / width,
                float(scores[word].mean()),
            )
            for word, (start, end) in zip(words, extents, strict=True)
        ]


def _tiles(length: int, most: int) -> Iterator[tuple[int, int]]:
    cuts = np.linspace(0, length // _STRIDE, math.ceil(length / most) + 1).round().astype(int)
    return pairwise((cuts * _STRIDE).tolist())


def _is_accented(letter: str) -> bool:
    return not letter.isascii() and unicodedata.normalize("NFD", letter)[0].isascii()


def _extents(strip: Pixels, words: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Where each word's ink starts and ends, given a column in its first and its last letter."""
    height, width = strip.shape[:2]
    ink = np.ptp(strip[height // 5 : -height // 6].mean(2), axis=0)  # clear of the next lines
    is_inked = ink > (ink.min() + ink.max()) / 2.5
    nearby = np.convolve(ink, np.bartlett(17))[8:]  # lowest in the widest gap
    gaps = [end + int(nearby[end : start + 1].argmin()) for (_, end), (start, _) in pairwise(words)]
    for (first, last), left, right in zip(words, [0, *gaps], [*gaps, width], strict=False):
        left, right = max(left, first - height // 2), min(right, last + height * 3 // 4)
        inked = left + np.flatnonzero(is_inked[left:right])
        start, end = int(inked.min(initial=first)), int(inked.max(initial=last)) + 1
        yield max(start - _WORD_MARGIN, 0), min(end + _WORD_MARGIN, width)


def _run(session: Any, pixels: Pixels, width: int | None = None) -> np.ndarray:
    """Run a network on BGR values from -1 to 1, padded with zeros to `width`."""
    batch = np.zeros((1, 3, len(pixels), width or pixels.shape[1]), np.float32)
    batch[0, :, :, : pixels.shape[1]] = pixels.transpose(2, 0, 1)[::-1] / np.float32(127.5) - 1
    return np.asarray(session.run(None, {session.get_inputs()[0].name: batch})[0][0])


def _mean_inside(chance: np.ndarray, quad: Floats) -> float:
    corners = quad.round().astype(np.int32)
    start = corners.min(0).clip(0)
    patch = chance[start[1] : corners[:, 1].max() + 1, start[0] : corners[:, 0].max() + 1]
    inside = cv2.fillConvexPoly(np.zeros(patch.shape, np.uint8), corners - start, (1,))
    return float(cv2.mean(patch, inside)[0])


def _unclip(cores: Floats, ratio: float) -> Floats:
    """The detector marks a shrunken core of each line. Grow it back, as the DB paper does."""
    width, height = widths(cores)[:, None], heights(cores)[:, None]
    offset = ratio * width * height / (2 * (width + height))
    along = (cores[:, 1] - cores[:, 0]) / width * offset
    down = (cores[:, 3] - cores[:, 0]) / height * offset
    return np.asarray(
        cores + np.stack([-along - down, along - down, along + down, down - along], 1)
    )
