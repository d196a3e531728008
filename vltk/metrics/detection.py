"""H-mean of text detection and spotting, by ICDAR 2015's rules and Total-Text's DetEval."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vltk.metrics.deteval import compute_deteval_credits
from vltk.metrics.polygons import Points, Shapes, build_shapes, iterate_overlaps
from vltk.metrics.tallies import hmean_from

_MARKS = "!?.:,*\"()·[]/'"
_DICTIONARY_WORD = re.compile(
    r"(?!.*[\u00d7\u00f7])[A-Za-z\u00c0-\u01bf\u01c4-\u027f\u0386-\u03ff-]{3,}"
)


class Text(NamedTuple):
    polygon: Points
    text: str = ""
    ignore: bool = False  # don't-care
    page: int = 1


class Outcomes(NamedTuple):
    """Of one image's detections, by the IoU rule."""

    is_hit: NDArray[np.bool_]
    counts: NDArray[np.bool_]  # it does not lie in don't-care text
    wanted: int

    def tally(self, kept: NDArray[np.bool_] | bool = True) -> tuple[float, ...]:
        hits = int((self.is_hit & kept).sum())
        return hits, hits, self.wanted, int((self.counts & kept).sum())


def tally_detection(
    found: Sequence[Sequence[Text]], true: Sequence[Sequence[Text]], protocol: str = "iou"
) -> list[tuple[float, ...]]:
    """Each image's counts, for `pooled`. The protocols are "iou" and "deteval"."""
    if protocol == "iou":
        return [each.tally() for each in map(outcomes, found, true, strict=True)]
    return [
        (*compute_deteval_credits(references, detections), len(references), len(detections))
        for references, detections, _ in map(_remove_ignored, found, true, strict=True)
    ]


def tally_spotting(
    found: Sequence[Sequence[Text]], true: Sequence[Sequence[Text]], protocol: str = "iou"
) -> list[tuple[float, ...]]:
    """End to end: a match must also be read rightly. "word-spotting" asks only for plain words."""
    if protocol == "word-spotting":
        true = [list(map(_as_dictionary_word, image)) for image in true]
    return [outcomes(*pair, reads=True).tally() for pair in zip(found, true, strict=True)]


def outcomes(found: Sequence[Text], true: Sequence[Text], reads: bool = False) -> Outcomes:
    true = [each._replace(ignore=each.ignore or (reads and not each.text)) for each in true]
    reference_shapes, detection_shapes, is_counted = _remove_ignored(found, true)
    references = [reference for reference in true if not reference.ignore]
    detection_indices = np.flatnonzero(is_counted)
    is_hit = np.zeros(len(found), bool)
    for row, column in _match_by_iou(reference_shapes, detection_shapes):
        index = int(detection_indices[column])
        is_hit[index] = not reads or _reads(found[index].text, references[row].text)
    return Outcomes(is_hit, is_counted, len(references))


def _remove_ignored(
    detections: Sequence[Text], references: Sequence[Text]
) -> tuple[Shapes, Shapes, NDArray[np.bool_]]:
    """Drop don't-care references, and each detection that lies mostly within one of them.

    Return the remaining references, the remaining detections, and the mask of those detections.
    """
    reference_shapes = build_shapes([reference.polygon for reference in references])
    detection_shapes = build_shapes([detection.polygon for detection in detections])
    is_ignored = np.array([reference.ignore for reference in references], bool)
    is_counted = np.ones(len(detections), bool)
    for overlaps in iterate_overlaps(reference_shapes[is_ignored], detection_shapes):
        is_counted[overlaps.indices[overlaps.other_fraction > 0.5]] = False
    return reference_shapes[~is_ignored], detection_shapes[is_counted], is_counted


def _match_by_iou(references: Shapes, detections: Shapes) -> Iterator[tuple[int, int]]:
    """Yield (reference index, detection index) pairs: one to one, greedily in list order."""
    is_unmatched = np.ones(len(detections), bool)
    for row, overlaps in enumerate(iterate_overlaps(references, detections)):
        columns = overlaps.indices[(overlaps.iou > 0.5) & is_unmatched[overlaps.indices]]
        if len(columns):
            is_unmatched[columns[0]] = False
            yield row, int(columns[0])


def _reads(made: str, true: str) -> bool:
    """But for case, and for one mark at each end of the true text."""
    made, true = made.upper(), true.upper()
    starts, ends = {0, int(true[0] in _MARKS)}, {len(true), len(true) - (true[-1] in _MARKS)}
    return any(made == true[start:end] for start in starts for end in ends)


def _as_dictionary_word(true: Text) -> Text:
    text = re.sub(r"'[sS]$", "", true.text).strip("-")
    text = text.translate(dict.fromkeys(map(ord, _MARKS), " ")).strip()
    return Text(true.polygon, text, true.ignore or not _DICTIONARY_WORD.fullmatch(text))


def pooled(counts: Sequence[tuple[float, ...]]) -> dict[str, float]:
    return {name: float(value) for name, value in hmean_from(np.sum(counts, 0)).items()}
