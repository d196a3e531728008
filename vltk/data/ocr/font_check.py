"""Detect fonts whose Unicode mapping disagrees with their glyphs, and replace their words."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from rapidfuzz.distance import Indel, Levenshtein

from vltk.data.ocr.base import Engine, Line
from vltk.data.ocr.geometry import Floats, angles, axes, heights, pad_quad
from vltk.data.ocr.glyph_shapes import Pixels, find_mismatches, match_ascii
from vltk.data.ocr.pdf_words import PdfLine, PdfWord, get_line_quad
from vltk.data.pdf_text import Font, PageText
from vltk.sample import Word

_UNMAPPED_CATEGORIES = ("Cc", "Cn", "Co")  # control, unassigned, private use
_SAMPLE_LINE_COUNT = 3  # lines that OCR reads to decide on one glyph
_MIN_GLYPH_SIZE = 8  # pixels; a smaller glyph has no shape to compare
_MIN_FONT_GLYPHS = 4  # a font with fewer on a page may hold only bullets or icons
_MIN_OCR_SCORE = 0.5
_LATIN_ONLY_SHAPES = "dfghkmqtvzFGLQRUVZ24579"  # no Greek or Cyrillic letter looks like these
_CONFUSABLES = str.maketrans("i1|0", "lllo")


class _GlyphKey(NamedTuple):
    font: Font
    character: str
    proportions: tuple[float, ...]  # separates different glyphs that map to one character


class FontChecker:
    """Checks one document. OCR decides once on each glyph that is unlike its character."""

    def __init__(self, get_engine: Callable[[], Engine]) -> None:
        self._get_engine = get_engine
        self._is_mismapped: dict[tuple[object, ...], bool] = {}

    def correct_lines(self, page: PageText, lines: list[PdfLine]) -> list[Line]:
        """Convert the visible `lines` of `page`, with OCR text for each wrongly mapped word."""
        keys = _get_glyph_keys(page, lines)
        readings: dict[int, Line] = {}

        def read_line(line_index: int) -> Line:
            if line_index not in readings:
                quad = get_line_quad(lines[line_index])
                quad = pad_quad(quad, 0.3 * heights(quad), 0.1 * heights(quad))
                readings[line_index] = self._get_engine().read_line(page.pixels, quad)
            return readings[line_index]

        line_indices: dict[_GlyphKey, dict[int, None]] = defaultdict(dict)
        for line_index, line in enumerate(lines):
            for index, _ in _iterate_characters(line):
                if index in keys:
                    line_indices[keys[index]][line_index] = None

        def is_mismapped(key: _GlyphKey) -> bool:
            votes = 0
            for line_index in list(line_indices[key])[:_SAMPLE_LINE_COUNT]:
                for index, agrees in _compare_line(lines[line_index], read_line(line_index)):
                    if keys.get(index) == key:
                        votes += -1 if agrees else 1
                if votes < 0:
                    break
            return votes > 0

        mismapped = set()
        for key in _find_suspects(page, keys):
            document_key = (key.font.name, key.character, key.proportions)
            if document_key not in self._is_mismapped:
                self._is_mismapped[document_key] = is_mismapped(key)
            if self._is_mismapped[document_key]:
                mismapped.add(key)
        invalid = _find_unmapped(page, lines)
        invalid |= {index for index, key in keys.items() if key in mismapped}
        corrected = []
        for line_index, line in enumerate(lines):
            if invalid.isdisjoint(index for index, _ in _iterate_characters(line)):
                corrected.append([word.to_word() for word in line])
            else:
                corrected.append(_replace_words(line, invalid, read_line(line_index)))
        return corrected


def _iterate_characters(line: PdfLine) -> Iterator[tuple[int, str]]:
    for word in line:
        yield from zip(word.indices, word.characters, strict=True)


def _is_unmapped(character: str) -> bool:
    return character[0] == "\ufffd" or unicodedata.category(character[0]) in _UNMAPPED_CATEGORIES


def _find_unmapped(page: PageText, lines: list[PdfLine]) -> set[int]:
    """Index the characters that have no meaning in Unicode, except for bullets and icons."""
    alphabets = defaultdict(set)
    for font, character in zip(page.fonts, page.characters, strict=True):
        alphabets[font].add(character)
    unmapped = set()
    for line in lines:
        for word in line:
            is_symbol = (
                len(word.indices) == 1
                and unicodedata.category(word.characters[0][0]) == "Co"
                and len(alphabets[page.fonts[word.indices[0]]]) < _MIN_FONT_GLYPHS
            )
            if not is_symbol:
                unmapped |= {i for i, value in _iterate_characters([word]) if _is_unmapped(value)}
    return unmapped


def _get_glyph_keys(page: PageText, lines: list[PdfLine]) -> dict[int, _GlyphKey]:
    """Map the index of each character whose shape can be compared to its glyph's identity."""
    sizes = page.glyph_boxes[:, 1] - page.glyph_boxes[:, 0]
    offsets = np.linalg.norm(page.glyph_boxes.mean(1) - page.origins, axis=1)
    proportions = np.column_stack([sizes.min(1), offsets]) / sizes.max(1, keepdims=True).clip(1e-6)
    proportions = proportions.round(3).tolist()
    shares_origin = (np.diff(page.origins, axis=0) == 0).all(1).tolist()
    shares_previous, shares_next = [False, *shares_origin], [*shares_origin, False]
    keys = {}
    for line in lines:
        for index, character in _iterate_characters(line):
            glyph = page.glyphs[index]
            is_ligature = (shares_previous[index] or shares_next[index]) and character.isalpha()
            if glyph is None or is_ligature or len(character) > 1 or _is_unmapped(character):
                continue
            if max(glyph.shape) >= _MIN_GLYPH_SIZE:
                keys[index] = _GlyphKey(page.fonts[index], character, tuple(proportions[index]))
    return keys


def _get_upright_glyph(page: PageText, index: int) -> Pixels:
    x, y = page.directions[index]
    glyph = np.asarray(page.glyphs[index])
    degrees = round(float(np.degrees(np.arctan2(y, x))))
    if degrees % 90:  # the axis-aligned box also holds parts of the neighboring glyphs
        _, labels = cv2.connectedComponents((glyph > glyph.max() // 4).view(np.uint8))
        glyph = glyph * (labels == 1 + np.bincount(labels.ravel())[1:].argmax())
    image = Image.fromarray(glyph)
    return np.array(image.rotate(degrees, Image.Resampling.BILINEAR, expand=True))


def _find_suspects(page: PageText, keys: dict[int, _GlyphKey]) -> list[_GlyphKey]:
    """Return the glyphs among `keys` that need an OCR check."""
    fonts: dict[Font, dict[_GlyphKey, int]] = defaultdict(dict)
    sizes = (page.glyph_boxes[:, 1] - page.glyph_boxes[:, 0]).max(1)
    for index in sorted(keys, key=lambda index: sizes[index]):  # the largest instance wins
        fonts[keys[index].font][keys[index]] = index
    suspects: list[_GlyphKey] = []
    for examples in fonts.values():
        glyphs = {key: _get_upright_glyph(page, index) for key, index in examples.items()}
        mismatches = find_mismatches(list(glyphs.values()), [key.character for key in glyphs])
        mismatched = [key for key, mismatch in zip(glyphs, mismatches, strict=True) if mismatch]
        if sum(mismatches) >= max(_MIN_FONT_GLYPHS, len(glyphs) / 3):
            suspects += glyphs  # the remaining glyphs of this font probably match by chance
        else:
            suspects += mismatched + _find_script_mismatches(glyphs)
    return suspects


def _find_script_mismatches(glyphs: dict[_GlyphKey, Pixels]) -> list[_GlyphKey]:
    """Return one font's non-ASCII glyphs, if together they indicate a wrong script or code page."""
    keys = [key for key in glyphs if not key.character.isascii()]
    if len(keys) < _MIN_FONT_GLYPHS:
        return []
    matches = [match for match in match_ascii([glyphs[key] for key in keys]) if match]
    is_latin = len(matches) > 0.6 * len(keys) and sum(m in _LATIN_ONLY_SHAPES for m in matches) > 1
    # No language is written mainly in accented Latin-1 letters, but misdecoded Cyrillic is.
    is_latin1 = Counter(
        "\u00c0" <= key.character <= "\u00ff" for key in glyphs if key.character.isalpha()
    )
    return keys if is_latin or is_latin1[True] > 2 * is_latin1[False] + _MIN_FONT_GLYPHS else []


def _fold_character(character: str) -> str:
    """Remove the distinctions that OCR cannot make reliably."""
    return unicodedata.normalize("NFKD", character)[0].lower().translate(_CONFUSABLES)


def _compare_line(line: PdfLine, reading: Line) -> Iterator[tuple[int, bool]]:
    """Yield each character's index, and whether the OCR `reading` has the same character."""
    if not reading:
        return
    indices, characters = zip(*_iterate_characters(line), strict=True)
    expected = [_fold_character(character) for character in characters]
    actual = [_fold_character(character) for word in reading for character in word.text]
    for operation in Levenshtein.opcodes(expected, actual):
        for index in indices[operation.src_start : operation.src_end]:
            yield index, operation.tag == "equal"


def _replace_words(line: PdfLine, invalid: set[int], reading: Line) -> Line:
    """Replace each word of `line` that has an `invalid` index with the OCR words on it."""
    reading = [word for word in reading if word.score is None or word.score >= _MIN_OCR_SCORE]
    indices = [index for index, _ in _iterate_characters(line)]
    if len(invalid.intersection(indices)) > len(indices) / 3:
        return reading
    direction = axes(float(angles(line[0].quad)))[0]

    def get_extent(quad: Floats) -> tuple[float, float]:
        return float((quad @ direction).min()), float((quad @ direction).max())

    # OCR may join or split words, so both are compared in groups that overlap along the line.
    extents: list[tuple[float, float, PdfWord | Word]] = []
    extents += [(*get_extent(word.quad), word) for word in line]
    extents += [(*get_extent(np.array(word.polygon)), word) for word in reading]
    groups: list[list[PdfWord | Word]] = []
    group_end = -np.inf
    for start, end, word in sorted(extents, key=lambda extent: extent[0]):
        if start >= group_end - min(0.1 * float(heights(line[0].quad)), (end - start) / 2):
            groups.append([])
        groups[-1].append(word)
        group_end = max(group_end, end)
    result: Line = []
    for group in groups:
        pdf_words = [word for word in group if isinstance(word, PdfWord)]
        ocr_words = [word for word in group if isinstance(word, Word)]
        if _should_use_ocr(pdf_words, ocr_words, invalid):
            result += ocr_words
        else:
            result += [word.to_word() for word in pdf_words]
    return result


def _should_use_ocr(pdf_words: PdfLine, ocr_words: Line, invalid: set[int]) -> bool:
    characters = list(_iterate_characters(pdf_words))
    valid_text = "".join(character for index, character in characters if index not in invalid)
    if all(index not in invalid for index, _ in characters):
        return False
    if len(valid_text) < len(characters) * 2 / 3:
        return True
    # The engine may not support the word's script, and then the valid characters are better.
    return Indel.normalized_similarity(valid_text, "".join(w.text for w in ocr_words)) >= 0.5
