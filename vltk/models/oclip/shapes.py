"""Measures of one polygon, given as an array (N, 2). It may be degenerate or cross itself."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Measures(NamedTuple):
    unit: float  # area over perimeter, in which the papers give every offset
    height: float  # of the rectangle with the same area and perimeter, so it fits curved text


def measure(polygon: Array) -> Measures:
    points = polygon.astype(np.float32)
    if len(points) < 3 or not (area := cv2.contourArea(points)):
        return Measures(0.0, 0.0)
    perimeter = cv2.arcLength(points, closed=True)
    return Measures(area / perimeter, perimeter / 4 - math.sqrt(max(0, perimeter**2 / 16 - area)))


def signed_distances(polygon: Array, columns: range, rows: range) -> Array:
    """From each cell's centre to the outline, positive inside: (rows, columns)."""
    x = np.array(columns, np.float32) + 0.5
    y = np.array(rows, np.float32)[:, None] + 0.5
    squares = np.full((len(rows), len(columns)), np.inf, np.float32)
    inside = np.zeros(squares.shape, bool)
    corners = polygon.tolist()
    for (x0, y0), (x1, y1) in zip(corners, corners[1:] + corners[:1], strict=True):
        across, down, dx, dy = x1 - x0, y1 - y0, x - x0, y - y0
        length = max(across**2 + down**2, 1e-9)
        along = (dx * (across / length) + dy * (down / length)).clip(0, 1)
        np.minimum(squares, (dx - along * across) ** 2 + (dy - along * down) ** 2, out=squares)
        if down:
            inside ^= ((y0 > y) != (y1 > y)) & (dx < dy * (across / down))
    return np.where(inside, 1, -1).astype(np.float32) * np.sqrt(squares)
