"""Detect superscript cents in an image. The recognizer reads "$20²⁴" as "$2024"."""

import re

import cv2
import numpy as np
from numpy.typing import NDArray

TO_SUPERSCRIPT = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
# Fractions of the height of the digit before the superscript.
_MIN_RISE, _MIN_HEIGHT, _MAX_HEIGHT, _MAX_HEIGHT_DIFFERENCE = 0.2, 0.35, 0.85, 0.1


def mark_superscripts(text: str, pixels: NDArray[np.uint8]) -> str:
    """Convert the last two digits of `text` if its RGB image `pixels` shows them raised.

    One digit is not converted: on real receipts, faded or skewed print is mistaken for it.
    """
    match = re.search(r"[0-9]([0-9]{2})[^0-9]*$", text)
    if match is None or not pixels.size:
        return text
    glyphs = _split_glyphs(pixels)
    # Index from the end, because the glyphs of a currency or a label may touch.
    base_index = match.start() + len(glyphs) - len(text)
    if not 0 <= base_index <= match.start():
        return text
    # Only the base's longest run of rows counts: ink from the next line would lower it.
    base_top, baseline = max(_find_runs(glyphs[base_index].any(1)), key=np.ptp)
    digits = glyphs[base_index + 1 : base_index + 3]
    tops, bottoms = np.array([np.flatnonzero(mask.any(1))[[0, -1]] for mask in digits]).T
    rises = (baseline - bottoms - 1) / (baseline - base_top)
    heights = (bottoms + 1 - tops) / (baseline - base_top)
    is_superscript = (rises > _MIN_RISE) & (heights > _MIN_HEIGHT) & (heights < _MAX_HEIGHT)
    if not is_superscript.all() or np.ptp(heights) > _MAX_HEIGHT_DIFFERENCE:
        return text
    return text[: match.start(1)] + match[1].translate(TO_SUPERSCRIPT) + text[match.end(1) :]


def _split_glyphs(pixels: NDArray[np.uint8]) -> list[NDArray[np.bool_]]:
    """Split `pixels` at blank columns, and return the ink mask of each part."""
    gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    is_ink = gray <= cv2.threshold(gray, 0, 255, cv2.THRESH_OTSU)[0]
    if is_ink.mean() > 0.5:  # light text on a dark background
        is_ink = ~is_ink
    return [is_ink[:, left:right] for left, right in _find_runs(is_ink.any(0))]


def _find_runs(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the start and the exclusive end of each run of True in `mask`."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
