"""Rectangles of text at any angle.

A quad is four corners, clockwise from the text's own top left. Angles are in radians, clockwise
from the image's x axis. Pixel (0, 0) covers the square from (0, 0) to (1, 1).
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from vltk.sample import Word, corners_of

Floats = NDArray[np.float64]


def axes(angle: float) -> Floats:
    """The unit vectors along and down text at `angle`, as rows. `points @ axes.T` straightens."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin], [-sin, cos]])


def widths(quads: Floats) -> Floats:
    return np.asarray(np.linalg.norm(quads[..., 1, :] - quads[..., 0, :], axis=-1))


def heights(quads: Floats) -> Floats:
    return np.asarray(np.linalg.norm(quads[..., 3, :] - quads[..., 0, :], axis=-1))


def angles(quads: Floats) -> Floats:
    along = quads[..., 1, :] - quads[..., 0, :]
    return np.arctan2(along[..., 1], along[..., 0])


def turned(quads: Floats, quarters: int) -> Floats:
    """The same places, read in a direction that is `quarters` right angles further clockwise."""
    return np.roll(quads, -quarters, axis=-2)


def rectangle(left: float, top: float, right: float, bottom: float) -> Floats:
    return np.array(corners_of((left, top, right, bottom)), dtype=float)


def from_unit_square(points: Floats, quad: Floats) -> Floats:
    return np.asarray(quad[0] + points @ (quad[[1, 3]] - quad[0]))


def enclosing(points: ArrayLike, angle: float) -> Floats:
    """The smallest quad at `angle` that holds the points."""
    straight = np.reshape(points, (-1, 2)) @ axes(angle).T
    return np.asarray(rectangle(*straight.min(0), *straight.max(0)) @ axes(angle))


def text_angle(polygon: Floats) -> float:
    """The way that the text in an outline runs, taken to be rightwards."""
    first, second, third, _ = cv2.boxPoints(cv2.minAreaRect(polygon.astype(np.float32)))
    sides = [
        (np.hypot(*side), np.arctan2(*side[::-1])) for side in (second - first, third - second)
    ]
    rightwards = [(length, (angle + np.pi / 2) % np.pi - np.pi / 2) for length, angle in sides]
    level, steep = sorted(rightwards, key=lambda side: abs(side[1]))
    return float((steep if steep[0] > 1.5 * level[0] else level)[1])  # "W" is no taller than that


def main_angle(quads: Floats, period: float = 2 * np.pi) -> float:
    """The angle at which most of the text runs. With a period of pi, either way is the same."""
    each = angles(quads)
    weights = np.maximum(widths(quads) - heights(quads), 1e-3)  # a square says nothing
    candidates = np.radians(np.arange(0, 360, 5))
    apart = (each - candidates[:, None] + period / 2) % period - period / 2
    near = np.abs(apart) < np.radians(15)
    best = ((near * np.cos(apart)) @ weights).argmax()
    offsets, weights = apart[best, near[best]], weights[near[best]]
    order = offsets.argsort()
    median = offsets[order[np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]]
    return float((candidates[best] + median + period / 2) % period - period / 2)


def quad_of(words: list[Word]) -> Floats:
    """The quad around the words of a line."""
    quads = np.array([word.polygon for word in words], dtype=float)
    along = (quads[:, 1] - quads[:, 0]).sum(0)
    return enclosing(quads, np.arctan2(along[1], along[0]))


def pad_quad(quad: Floats, along: float | Floats, across: float | Floats) -> Floats:
    """Grow `quad` by `along` pixels at each end of its text, and by `across` above and below."""
    offsets = rectangle(-float(along), -float(across), float(along), float(across))
    return np.asarray(quad + offsets @ axes(float(angles(quad))))


def translate_line(words: list[Word], x: float, y: float) -> list[Word]:
    """Copy `words`, with their polygons moved by `x` and `y` pixels."""
    return [
        Word(
            text=word.text,
            polygon=np.add(np.array(word.polygon), (x, y)).tolist(),
            score=word.score,
        )
        for word in words
    ]


def crop_quad(pixels: NDArray[np.uint8], quad: Floats, scale: float) -> NDArray[np.uint8]:
    """Crop `quad` from `pixels`, deskewed and resized by `scale`, replicating the border."""
    size = np.maximum(np.round(scale * np.array([widths(quad), heights(quad)])), 1).astype(int)
    limits = np.array(pixels.shape[1::-1])
    start = np.clip(np.floor(quad.min(0)) - 2, 0, limits - 1).astype(int)
    end = np.clip(np.ceil(quad.max(0)) + 2, start + 1, limits).astype(int)
    patch, quad = pixels[start[1] : end[1], start[0] : end[0]], quad - start
    if scale < 1:  # warping alone would skip pixels, and thin strokes with them
        smaller = np.maximum(np.round((end - start) * scale), 1).astype(int)
        patch = np.asarray(cv2.resize(patch, smaller.tolist(), interpolation=cv2.INTER_AREA))
        quad = quad * smaller / (end - start)
    steps = (quad[[1, 3]] - quad[0]) / size[:, None]
    first_centre = quad[0] + steps.sum(0) / 2 - 0.5  # OpenCV puts a pixel's centre on integers
    return np.asarray(
        cv2.warpAffine(
            patch,
            np.column_stack([*steps, first_centre]),
            size.tolist(),
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
    )
