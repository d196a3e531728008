"""From a detector's maps to polygons."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import cv2
import numpy as np
import shapely
from pydantic import BaseModel
from scipy import ndimage

from vltk.models.oclip.config import OclipConfig
from vltk.models.oclip.shapes import Array

_SMALLEST_KERNEL = 8  # square pixels
_UNCLIP = 1.5  # the paper's growth, in the kernel's units


class Thresholds(BaseModel, frozen=True):
    """How maps are made and read. Validation chooses them."""

    zooms: tuple[float, ...] = (1.0,)  # the maps of these are averaged
    cell: float = 0.4  # the probability that puts a cell in a kernel
    score: float = 0.6  # a word's mean probability
    growth: float = 1.0  # a factor on DBNet's
    shape: Literal["polygon", "rectangle"] = "polygon"
    reading: float = 0.0  # the spotter's confidence in a word's text


class Outline(NamedTuple):
    polygon: Array  # (N, 2), clockwise, in fractions of the image
    score: float


def outlines(
    maps: Array, extent: tuple[float, float], config: OclipConfig, chosen: Thresholds
) -> list[Outline]:
    """`maps` is (maps, H, W), of which the image covers `extent`: a width and a height in cells."""
    found = []
    for cells, corner, score, growth in _regions(maps, config, chosen):
        contours, _ = cv2.findContours(
            cells.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        centres = max(contours, key=len)[:, 0] + corner + 0.5
        polygon = _grown(centres, growth + 0.5, chosen.shape)  # half a cell reaches their edges
        found.append(Outline((polygon / extent).clip(0, 1), score))
    return found


def _regions(
    maps: Array, config: OclipConfig, chosen: Thresholds
) -> Iterator[tuple[Array, tuple[int, int], float, float]]:
    """Each word's cells, their top left corner, its score, and by how many cells it must grow."""
    is_db = config.detector == "dbnet"
    masks = maps[:1] > chosen.cell if is_db else (maps > chosen.cell) & (maps[0] > chosen.cell)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        masks[-1].astype(np.uint8), connectivity=4
    )
    is_speck = stats[:, cv2.CC_STAT_AREA] * config.map_stride**2 < _SMALLEST_KERNEL
    labels[is_speck[labels]] = 0
    for mask in masks[-2::-1]:
        labels = expand(labels, mask)
    for label, window in enumerate(ndimage.find_objects(labels), 1):
        if window is None:
            continue
        cells = labels[window] == label
        score, growth = float(maps[0][window][cells].mean()), 0.0
        if score < chosen.score:
            continue
        if is_db and config.learn_growth:
            growth = float(maps[1][window][cells].mean())
        elif is_db:
            (edge, *_), _ = cv2.findContours(
                cells.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
            )
            growth = _UNCLIP * cells.sum() / (cv2.arcLength(edge, closed=True) + 4)
        yield cells, (window[1].start, window[0].start), score, chosen.growth * growth


def expand(labels: Array, mask: Array) -> Array:
    """Progressive scale expansion: all kernels flood `mask` at once, and the first stays."""
    grid = np.pad(labels, 1)
    flat, free, width = grid.reshape(-1), np.pad(mask & (labels == 0), 1).reshape(-1), grid.shape[1]
    front = np.flatnonzero(flat)
    while len(front):
        reached = []
        for step in (-width, width, -1, 1):
            sources = front[free[front + step]]
            flat[sources + step], free[sources + step] = flat[sources], False
            reached.append(sources + step)
        front = np.concatenate(reached)
    return grid[1:-1, 1:-1]


def _grown(points: Array, growth: float, shape: str) -> Array:
    if shape == "rectangle":
        centre, (width, height), angle = cv2.minAreaRect(points.astype(np.float32))
        corners = cv2.boxPoints((centre, (width + 2 * growth, height + 2 * growth), angle))
    else:
        edge = shapely.LineString([*points, points[0]]).simplify(0.7)
        grown = edge.buffer(growth, cap_style="square", join_style="mitre", mitre_limit=1.5)
        widest = max(shapely.get_parts(grown), key=lambda part: part.area)
        ring = shapely.Polygon(widest.exterior).simplify(0.15 * growth + 0.3).exterior
        corners = np.array(ring.coords[:-1])[:: 1 if ring.is_ccw else -1]  # y points down
    top_left = (corners @ (1, 1.001)).argmin()  # the ends of a 45° edge would tie; the upper wins
    return np.roll(corners, -top_left, 0)
