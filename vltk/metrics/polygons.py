"""Areas and overlaps of polygons as people draw them: some cross themselves, and some are a dot."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

Points = Sequence[tuple[float, float]]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Shapes = NDArray[Any]  # of shapely geometries
_MAX_PAIRS_PER_CHUNK = 2**17


class Overlaps(NamedTuple):
    """The intersections of one shape with the other shapes that it overlaps."""

    indices: Indices  # of those other shapes, ascending
    intersection_areas: Floats
    area: float
    other_areas: Floats

    @property
    def own_fraction(self) -> Floats:
        return self.intersection_areas / self.area

    @property
    def other_fraction(self) -> Floats:
        return self.intersection_areas / self.other_areas

    @property
    def iou(self) -> Floats:
        return self.intersection_areas / (self.area + self.other_areas - self.intersection_areas)


def iterate_overlaps(
    shapes: Shapes, other_shapes: Shapes, *, swap_operands: bool = False
) -> Iterator[Overlaps]:
    """Yield the Overlaps of each of `shapes`, in order, in memory linear in the number of shapes.

    An intersection's rounding error depends on the order of its operands. With `swap_operands`,
    the areas equal those of `iterate_overlaps(other_shapes, shapes)` exactly.
    """
    tree = shapely.STRtree(other_shapes)
    other_areas = shapely.area(other_shapes)
    chunk_size = max(1, _MAX_PAIRS_PER_CHUNK // max(1, len(other_shapes)))
    for start in range(0, len(shapes), chunk_size):
        chunk = shapes[start : start + chunk_size]
        rows, columns = tree.query(chunk)
        if swap_operands:
            intersection_areas = shapely.area(
                shapely.intersection(other_shapes[columns], chunk[rows])
            )
        else:
            intersection_areas = shapely.area(
                shapely.intersection(chunk[rows], other_shapes[columns])
            )
        order = np.lexsort((columns, rows))
        order = order[intersection_areas[order] > 0]
        bounds = np.searchsorted(rows[order], np.arange(len(chunk) + 1))
        for row, area in enumerate(shapely.area(chunk)):
            pairs = order[bounds[row] : bounds[row + 1]]
            indices = columns[pairs]
            yield Overlaps(indices, intersection_areas[pairs], area, other_areas[indices])


def build_shapes(polygons: Sequence[Points]) -> Shapes:
    """A polygon that crosses itself covers what an even-odd fill does."""
    shapes = [shapely.Polygon(points if len(points) >= 3 else None) for points in polygons]
    return np.asarray(shapely.make_valid(np.array(shapes, object)))
