"""Compare glyph images with the standard PDF fonts, to select text for an OCR check.

A mismatch is no proof of an error: an unusual typeface also causes one. It only costs OCR time.
"""

import ctypes
import string
from collections.abc import Sequence
from contextlib import closing
from functools import cache

import cv2
import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from vltk.data import pdf

Pixels = NDArray[np.uint8]

ALPHABET = string.ascii_letters + string.digits + string.punctuation
_FONT_NAMES = (
    *("Helvetica", "Helvetica-Bold", "Helvetica-Oblique", "Courier", "Courier-Bold"),
    *("Courier-Oblique", "Times-Roman", "Times-Bold", "Times-Italic", "Times-BoldItalic"),
)
_LOOKALIKES = ("il1|![]", "o0", ",'`", ".-_")  # lowercase; their shapes alone do not identify them
_FEATURE_SIDE = 16
_FONT_SIZE, _CELL_POINTS, _CELL_PIXELS = 12, 18, 50
# A ratio to the nearest character's distance, and a margin. A wrong digit does the most harm.
_DIGIT_TOLERANCE, _LETTER_TOLERANCE = (1.2, 0.01), (1.8, 0.04)
_MAX_DISTANCE = 0.45
_MAX_EXACT_DISTANCE = 0.1


def find_mismatches(glyphs: Sequence[Pixels], characters: Sequence[str]) -> list[bool]:
    """Return whether each of `glyphs` is unlike its character. Only ASCII is compared."""
    mismatches = []
    for distances, character in zip(_compute_distances(glyphs), characters, strict=True):
        if len(character) != 1 or character not in ALPHABET:
            mismatches.append(False)
            continue
        distance = distances[_get_equivalent_indices(character)].min()
        if character.isalnum():
            ratio, margin = _DIGIT_TOLERANCE if character.isdigit() else _LETTER_TOLERANCE
            limit = min(ratio * distances.min() + margin, _MAX_DISTANCE)
            mismatches.append(bool(distance > limit))
        else:  # punctuation varies widely between typefaces, and has few pixels
            nearest = ALPHABET[distances.argmin()]
            is_other = nearest.isalnum() and nearest.lower() not in _LOOKALIKES[0]
            mismatches.append(bool(is_other and distance > 2 * distances.min() + 0.15))
    return mismatches


def match_ascii(glyphs: Sequence[Pixels]) -> list[str | None]:
    """Return the ASCII character that each of `glyphs` closely matches, or None."""
    return [
        ALPHABET[distances.argmin()] if distances.min() < _MAX_EXACT_DISTANCE else None
        for distances in _compute_distances(glyphs)
    ]


@cache
def _get_equivalent_indices(character: str) -> list[int]:
    """Index the characters that may share a glyph with `character`, as in small capitals."""
    lowercase = character.lower()
    group = next((group for group in _LOOKALIKES if lowercase in group), lowercase)
    return [index for index, other in enumerate(ALPHABET) if other.lower() in group]


def _compute_distances(glyphs: Sequence[Pixels]) -> NDArray[np.float32]:
    """Compute cosine distances of shape (glyphs, alphabet), each to the nearest font."""
    if not glyphs:
        return np.zeros((0, len(ALPHABET)), np.float32)
    features = np.array([_compute_features(glyph) for glyph in glyphs])
    return np.asarray(1 - (_render_templates() @ features.T).max(0).T)


def _compute_features(glyph: Pixels) -> NDArray[np.float32]:
    """Compute a unit vector that is independent of the glyph's size and contrast."""
    left, top, width, height = cv2.boundingRect((glyph > glyph.max() // 3).view(np.uint8))
    canvas = np.zeros((_FEATURE_SIDE + 4, _FEATURE_SIDE + 4), np.float32)
    if not width:
        return canvas.ravel()
    # Ordinary letters fill the square, so that condensed typefaces match. Thin glyphs stay thin.
    new_width = max(round(_FEATURE_SIDE * min(1, 2 * width / height)), 1)
    new_height = max(round(_FEATURE_SIDE * min(1, 2 * height / width)), 1)
    x, y = (len(canvas) - new_width) // 2, (len(canvas) - new_height) // 2
    canvas[y : y + new_height, x : x + new_width] = cv2.resize(
        glyph[top : top + height, left : left + width],
        (new_width, new_height),
        interpolation=cv2.INTER_AREA,
    )
    features = np.asarray(cv2.GaussianBlur(canvas, (5, 5), 1.0), np.float32).ravel()
    features -= features.mean()
    return np.asarray(features / np.linalg.norm(features), np.float32)


@cache
def _render_templates() -> NDArray[np.float32]:
    """Render the alphabet in pdfium's built-in fonts, to features of (fonts, alphabet, size)."""
    page_size = len(ALPHABET) * _CELL_POINTS, len(_FONT_NAMES) * _CELL_POINTS
    with pdf.PDFIUM_LOCK, closing(pdfium.PdfDocument.new()) as document:
        page = document.new_page(*page_size)
        for row, font_name in enumerate(_FONT_NAMES):
            for column, character in enumerate(ALPHABET):
                item = raw.FPDFPageObj_NewTextObj(document, font_name.encode(), _FONT_SIZE)
                raw.FPDFText_SetText(item, (ctypes.c_ushort * 2)(ord(character), 0))
                x, y = column * _CELL_POINTS + 3, row * _CELL_POINTS + 5
                raw.FPDFPageObj_Transform(item, 1, 0, 0, 1, x, y)
                raw.FPDFPage_InsertObject(page, item)
        ink = 255 - pdf.render_pixels(page)[..., 0]
    ink = ink[: len(_FONT_NAMES) * _CELL_PIXELS, : len(ALPHABET) * _CELL_PIXELS]
    rows = [np.hsplit(row, len(ALPHABET)) for row in np.vsplit(ink, len(_FONT_NAMES))]
    return np.array([[_compute_features(cell) for cell in row] for row in rows])
