"""What can be wrong with where a word is said to be."""

import numpy as np

from vltk.sample import Word

CONVENTION = (
    "Give pixels of the image as a viewer shows it: a box is [left, top, right, bottom], and a "
    "polygon is [[x, y], ...]."
)


def position_fault(word: Word, size: tuple[int, int]) -> str | None:
    """It completes "words that ...". The word must have an outline."""
    if not word.polygon and word.box and (word.box[2] < word.box[0] or word.box[3] < word.box[1]):
        return "end before they start"
    points = np.array(word.outline())
    if np.ptp(points, axis=0).max() <= 1:
        return "are under a pixel in size"
    if (points.mean(0) < 0).any() or (points.mean(0) > size).any():
        return "lie outside their image"
    return None
