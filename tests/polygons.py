"""Dense matrices of the sparse polygon overlaps, for small test inputs."""

import numpy as np

from vltk.metrics.polygons import build_shapes, iterate_overlaps


def compute_overlap_matrix(polygons, other_polygons, attribute):
    matrix = np.zeros((len(polygons), len(other_polygons)))
    rows = iterate_overlaps(build_shapes(polygons), build_shapes(other_polygons))
    for row, overlaps in enumerate(rows):
        matrix[row, overlaps.indices] = getattr(overlaps, attribute)
    return matrix


def compute_iou_matrix(polygons, other_polygons):
    return compute_overlap_matrix(polygons, other_polygons, "iou")
