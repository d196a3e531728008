"""How often an image's own text is the nearest of all the texts."""

from collections.abc import Sequence

import numpy as np

from vltk.errors import VltkError

Vector = Sequence[float] | None
_ROWS = 1024  # scored at once, so that memory grows only linearly


def recall_at_1(pairs: Sequence[tuple[Vector, Vector]]) -> float:
    """By the dot product, x100. A missing vector is a miss, and a tie shares its credit."""
    whole = [(image, text) for image, text in pairs if image and text]
    if len({len(vector) for pair in whole for vector in pair}) > 1:
        raise VltkError("The predictions' vectors differ in length.")
    if not whole:
        return 0.0
    images, texts = np.array(whole).transpose(1, 0, 2)
    credit = 0.0
    for start in range(0, len(whole), _ROWS):
        scores = images[start : start + _ROWS] @ texts.T
        is_best = scores >= scores.max(1, keepdims=True) - 1e-9
        credit += (is_best.diagonal(start) / is_best.sum(1)).sum()
    return 100 * float(credit) / len(pairs)
