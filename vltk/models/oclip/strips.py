"""Unbending a word: where in the image each pixel of its straight copy lies."""

import math
from random import Random

import numpy as np

from vltk.data.ocr.geometry import axes, text_angle
from vltk.models.oclip.shapes import Array, measure, signed_distances

HEIGHT, COLUMN = 32, 4  # a strip's pixels: from top to bottom, and for each step of the reader
_COLUMNS_PER_HEIGHT, _MOST_COLUMNS = 6, 1024
_MARGIN = 0.12  # of the height, on every side
_SAMPLES = 48


def centre_line(polygon: Array) -> tuple[Array, float]:
    """Points along a word's middle from left to right, and its height. Any corner may be first."""
    frame = axes(text_angle(polygon))
    straight = polygon @ frame.T
    (left, top), (right, bottom) = straight.min(0), straight.max(0)
    line, height = (
        np.linspace((left, (top + bottom) / 2), (right, (top + bottom) / 2), _SAMPLES),
        bottom - top,
    )
    thickness = measure(polygon).height
    if len(polygon) > 4 and height / 12 < thickness < min(0.8 * height, (right - left) / 2):
        line, height = _curved_line(straight, thickness), thickness
    return line @ frame, max(float(height), 1.0)


def _curved_line(polygon: Array, thickness: float) -> Array:
    """A principal curve through the deepest points, carried straight on to the word's ends."""
    cell, corner = max(thickness / 8, np.ptp(polygon[:, 0]) / 256), polygon.min(0)
    columns, rows = np.ceil(np.ptp(polygon, axis=0) / cell).astype(int)
    depths = signed_distances((polygon - corner) / cell, range(columns), range(rows))
    is_deep = depths >= np.quantile(depths, 1 - max((depths > 0).mean() / 2, 8 / depths.size))
    points = corner + cell * (np.argwhere(is_deep)[:, ::-1] + 0.5)
    places = points[:, 0]
    for _ in range(3):
        shares = 2 * (places - places.min()) / max(np.ptp(places), 1e-9) - 1
        fitted = np.linalg.lstsq(np.vander(shares, 4), points, rcond=None)[0]
        line = _evenly(np.vander(np.linspace(-1, 1, _SAMPLES), 4) @ fitted, _SAMPLES)
        places = _places(points, line)
    reached, tangents = _places(polygon, line), _tangents(line)
    beyond = max(0, -reached.min()), max(0, reached.max() - _places(line[-1:], line)[0])
    ends = line[0] - beyond[0] * tangents[0], line[-1] + beyond[1] * tangents[-1]
    return _evenly(np.vstack([ends[0], line, ends[1]]), _SAMPLES)


def _places(points: Array, line: Array) -> Array:
    """How far along an evenly spaced line each point lies."""
    nearest = ((points[:, None] - line) ** 2).sum(2).argmin(1)
    further = ((points - line[nearest]) * _tangents(line)[nearest]).sum(1)
    return np.asarray(nearest * math.dist(line[0], line[1]) + further)


def strip_grid(line: Array, height: float, rng: Random | None = None) -> Array:
    """(HEIGHT, a multiple of COLUMN, 2). With `rng`, it misses as a detection would."""
    start, end, top, bottom, stretch = (
        [rng.uniform(-_MARGIN, _MARGIN) for _ in range(5)] if rng else [0.0] * 5
    )
    tangents = _tangents(line)
    before = line[0] - tangents[0] * height * (1.5 * _MARGIN + 1.5 * start)
    after = line[-1] + tangents[-1] * height * (1.5 * _MARGIN + 1.5 * end)
    path = np.vstack([before, line, after])
    length = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
    columns = min(
        math.ceil(_COLUMNS_PER_HEIGHT * (1 + stretch) * length / height) + 2, _MOST_COLUMNS
    )
    middle = _evenly(path, COLUMN * columns)
    down = _tangents(middle)[:, ::-1] * (-1, 1)
    rows = np.linspace(-0.5 - _MARGIN - top, 0.5 + _MARGIN + bottom, HEIGHT)
    return np.asarray(middle + height * rows[:, None, None] * down, np.float32)


def is_steep(line: Array) -> bool:
    """Such a word may run either way."""
    across, down = np.abs(line[-1] - line[0])
    return bool(down > 1.5 * across)


def _evenly(path: Array, count: int) -> Array:
    travelled = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
    stops = np.linspace(0, travelled[-1], count)
    return np.column_stack([np.interp(stops, travelled, axis) for axis in path.T])


def _tangents(line: Array) -> Array:
    steps = np.gradient(line, axis=0)
    return np.asarray(steps / np.linalg.norm(steps, axis=1, keepdims=True).clip(1e-9))
