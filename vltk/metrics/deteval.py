"""Total-Text's DetEval matching: one to one, then splits, then merges."""

import numpy as np
from numpy.typing import NDArray

from vltk.metrics.polygons import Shapes, iterate_overlaps

_MIN_AREA_RECALL = 0.7  # the intersection over the reference's area
_MIN_AREA_PRECISION = 0.6  # the intersection over the detection's area
_FRAGMENT_CREDIT = 0.8
Mask = NDArray[np.bool_]


def compute_deteval_credits(references: Shapes, detections: Shapes) -> tuple[float, float]:
    """Return one image's credits to recall and to precision."""
    unmatched_references, unmatched_detections = _match_one_to_one(references, detections)
    match_count = float((~unmatched_references).sum())
    split_recall, split_precision = _match_one_to_many(
        references, detections, unmatched_references, unmatched_detections, is_merge=False
    )
    merge_precision, merge_recall = _match_one_to_many(
        detections, references, unmatched_detections, unmatched_references, is_merge=True
    )
    return (
        match_count + split_recall + merge_recall,
        match_count + split_precision + merge_precision,
    )


def _match_one_to_one(references: Shapes, detections: Shapes) -> tuple[Mask, Mask]:
    """Return the masks of the references and of the detections that remain unmatched."""
    recall_counts = np.zeros(len(detections), int)
    precision_counts = np.zeros(len(detections), int)
    candidates = []
    for row, overlaps in enumerate(iterate_overlaps(references, detections)):
        by_recall = overlaps.indices[overlaps.own_fraction.round(2) > _MIN_AREA_RECALL]
        by_precision = overlaps.indices[overlaps.other_fraction.round(2) > _MIN_AREA_PRECISION]
        recall_counts[by_recall] += 1
        precision_counts[by_precision] += 1
        if len(by_recall) == len(by_precision) == 1:
            # As in the official script, the two detections need not be the same.
            candidates.append((row, by_recall[0], by_precision[0]))
    unmatched_references = np.ones(len(references), bool)
    unmatched_detections = np.ones(len(detections), bool)
    for row, recall_column, precision_column in candidates:
        if recall_counts[recall_column] == precision_counts[precision_column] == 1:
            unmatched_references[row] = False
            unmatched_detections[recall_column] = False
    return unmatched_references, unmatched_detections


def _match_one_to_many(
    shapes: Shapes,
    fragments: Shapes,
    unmatched_shapes: Mask,
    unmatched_fragments: Mask,
    is_merge: bool,
) -> tuple[float, float]:
    """Match each unmatched shape to the `fragments` that cover it, and update both masks.

    `shapes` are the detections if `is_merge`, and else the references. Return the credits to
    `shapes` and to `fragments`.
    """
    min_own_fraction, min_other_fraction = _MIN_AREA_RECALL, _MIN_AREA_PRECISION
    if is_merge:
        min_own_fraction, min_other_fraction = _MIN_AREA_PRECISION, _MIN_AREA_RECALL
    shape_credit = fragment_credit = 0.0
    rows = np.flatnonzero(unmatched_shapes)
    row_overlaps = iterate_overlaps(shapes[rows], fragments, swap_operands=is_merge)
    for row, overlaps in zip(rows, row_overlaps, strict=True):
        own_fraction = overlaps.own_fraction.round(2)
        other_fraction = overlaps.other_fraction.round(2)
        if (own_fraction > 0).sum() < 2:
            continue
        # The official script selects fragments by the precision threshold in both passes.
        selected = (other_fraction >= _MIN_AREA_PRECISION) & unmatched_fragments[overlaps.indices]
        fragment_count = int(selected.sum())
        if own_fraction[selected].sum() < min_own_fraction:
            continue
        if fragment_count == 1 and other_fraction[selected][0] < min_other_fraction:
            continue
        unmatched_shapes[row] = False
        unmatched_fragments[overlaps.indices[selected]] = False
        credit = 1 if fragment_count == 1 else _FRAGMENT_CREDIT
        shape_credit += credit
        fragment_credit += credit * fragment_count
    return shape_credit, fragment_credit
