"""Locate the parts of a rendered page that may hold text, without running a neural network."""

import cv2
import numpy as np
from numpy.typing import NDArray

from vltk.data.ocr.geometry import Floats

Pixels = NDArray[np.uint8]
Box = tuple[int, int, int, int]  # left, top, right, bottom

# Sizes are in pixels at 200 dpi.
_MIN_EDGE_CONTRAST = 32
_MIN_RULING_LENGTH = 61
_MIN_GLYPH_SIZE, _MIN_GLYPH_THICKNESS, _MAX_GLYPH_SIZE = 8, 5, 600
_MIN_MARGIN, _MAX_MARGIN = 16, 60
_MIN_OUTLINE_THICKNESS, _MAX_OUTLINE_THICKNESS = 7, 13
_MAX_REGION_COUNT = 8  # more regions are read as one, since each OCR call has a fixed cost


def find_text_regions(pixels: Pixels, excluded_quads: list[Floats]) -> list[Box]:
    """Return disjoint boxes around the glyph-like shapes that are outside `excluded_quads`.

    Rulings, rectangles, circles and smooth backgrounds are not glyph-like.
    """
    gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    gradient = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    edges = (gradient > _MIN_EDGE_CONTRAST).astype(np.uint8) * np.uint8(255)
    for quad in excluded_quads:
        cv2.fillConvexPoly(edges, quad.round().astype(np.int32), (0,))
    if not cv2.countNonZero(edges):
        return []
    edges = _remove_rulings(edges)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(edges)
    mask = np.zeros_like(edges)
    seeds, ovals = [], []
    for label, (left, top, width, height, _) in enumerate(statistics[1:].tolist(), 1):
        if max(width, height) < _MIN_GLYPH_SIZE or min(width, height) < _MIN_GLYPH_THICKNESS:
            continue
        margin = min(max(min(width, height), _MIN_MARGIN), _MAX_MARGIN)
        start, end = (left - margin, top - margin), (left + width + margin, top + height + margin)
        shape = labels[top : top + height, left : left + width] == label
        if not _is_convex_outline(shape):
            seeds.append((left, top))
        elif min(width, height) > _MAX_GLYPH_SIZE or max(width, height) > 5 * min(width, height):
            continue
        elif 1.15 < height / width < 2.5:  # such as "0" and "D"
            ovals.append((left, top))
        cv2.rectangle(mask, start, end, (255,), cv2.FILLED)
    boxes = [
        box
        for box in _merge_boxes(mask)
        if _count_points(box, seeds) >= 1 or _count_points(box, ovals) >= 2
    ]
    if len(boxes) > _MAX_REGION_COUNT:
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return [(min(lefts), min(tops), max(rights), max(bottoms))]
    return boxes


def _remove_rulings(edges: Pixels) -> Pixels:
    """Remove long horizontal and vertical edges."""
    result = edges
    for shape in ((1, _MIN_RULING_LENGTH), (_MIN_RULING_LENGTH, 1)):
        runs = cv2.morphologyEx(edges, cv2.MORPH_OPEN, np.ones(shape, np.uint8))
        runs = cv2.dilate(runs, np.ones((3, 3), np.uint8))
        result = np.asarray(cv2.subtract(result, runs))
    return result


def _is_convex_outline(shape: NDArray[np.bool_]) -> bool:
    """Test whether nearly all pixels of `shape` are close to the boundary of its convex hull."""
    interior = shape.astype(np.uint8)
    hull = cv2.convexHull(cv2.findNonZero(interior))
    thickness = min(max(min(shape.shape) // 2, _MIN_OUTLINE_THICKNESS), _MAX_OUTLINE_THICKNESS)
    cv2.polylines(interior, [hull], isClosed=True, color=(0,), thickness=thickness)
    return bool(cv2.countNonZero(interior) < 0.05 * shape.sum())


def _merge_boxes(mask: Pixels) -> list[Box]:
    """Return the bounding boxes of the components of `mask`, merged until they are disjoint."""
    previous_count = None
    while True:
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        boxes = [(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, contours)]
        if len(boxes) == previous_count:
            return boxes
        previous_count = len(boxes)
        for left, top, right, bottom in boxes:
            mask[top:bottom, left:right] = 255


def _count_points(box: Box, points: list[tuple[int, int]]) -> int:
    return sum(box[0] <= x < box[2] and box[1] <= y < box[3] for x, y in points)
