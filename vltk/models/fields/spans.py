"""From a network's scores for each unit to the spans that may be a field's values."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vltk.data.layout import Layout
from vltk.metrics.values import meanings, squeeze

_REACH = 3.0  # line heights over which one value may continue
_EDGES = 6  # starts, and ends, that each kind of evidence may propose
_LONGEST_TYPED = 7  # units in a date or an amount
# Log-odds. Neighbouring units err together, so each counts for less than an edge.
_INSIDE_WEIGHT, _MALFORMED, _ROW_SKIPPED = 0.15, 6.0, 1.0


class UnitScores(NamedTuple):
    inside: NDArray[np.float32]  # (C, N): the log-odds of being in each field
    first: NDArray[np.float32]  # (C, N): logits, over a document, of starting its one value
    last: NDArray[np.float32]  # (C, N): and of ending it
    begins: NDArray[np.float32]  # (N,): the log-odds of starting one of a list's values


class Candidate(NamedTuple):
    units: list[int]
    evidence: float  # that there is a value at all: the log-odds of its surest unit
    margin: float  # the log-odds that it is this one


def single_value(layout: Layout, scores: UnitScores, column: int, kind: str) -> Candidate:
    """The likeliest span, however unlikely. Places with the same text pool their chances."""
    odds, first, last = (each[column].tolist() for each in scores[:3])
    options = defaultdict(list)
    for span in _spans(layout, odds, first, last, kind):
        rows = {layout.units[index].row for index in span}
        text = layout.text(span)
        score = (
            first[span[0]]
            + last[span[-1]]
            + _INSIDE_WEIGHT * sum(odds[index] for index in span)
            - _ROW_SKIPPED * (max(rows) - min(rows) + 1 - len(rows))
            - _MALFORMED * (kind != "text" and not meanings(text, kind))
        )
        options[squeeze(text)].append((score, span))
    pooled = {text: np.logaddexp.reduce([s for s, _ in each]) for text, each in options.items()}
    text = max(pooled, key=lambda text: pooled[text])
    _, best = max(options[text])
    margin = pooled.pop(text) - np.logaddexp.reduce([-math.inf, *pooled.values()])
    evidence = max(odds[index] for index in best)
    return Candidate(best, evidence, float(margin))


def repeated_values(layout: Layout, scores: UnitScores, column: int) -> list[Candidate]:
    """The likely units, cut wherever a new value begins."""
    odds, begins = scores.inside[column].tolist(), scores.begins.tolist()
    spans: list[list[int]] = []
    for index in (index for index, each in enumerate(odds) if each > 0):
        if spans and begins[index] <= 0 and _continues(layout, spans[-1][-1], index):
            spans[-1].append(index)
        else:
            spans.append([index])
    return [
        Candidate(s, max(odds[i] for i in s), min(min(odds[i], abs(begins[i])) for i in s))
        for s in spans
    ]


def whole_segments(layout: Layout, scores: UnitScores) -> list[list[Candidate]]:
    """For each field, the segments that are likelier to be it than any other field."""
    found: list[list[Candidate]] = [[] for _ in scores.inside]
    for segment in layout.runs("segment"):
        means = scores.inside[:, segment].mean(1)
        best = float(means.max())
        found[means.argmax()].append(Candidate(list(segment), best, best))
    return found


def _spans(
    layout: Layout, odds: Sequence[float], first: Sequence[float], last: Sequence[float], kind: str
) -> Iterator[list[int]]:
    """From each likely start to each likely end, without the unlikely lines between."""
    units, everything = layout.units, range(len(odds))
    likely = set(nlargest(_EDGES, everything, key=lambda index: odds[index]))
    runs = [list(run) for sure, run in groupby(everything, lambda index: odds[index] > 0) if sure]
    runs = nlargest(_EDGES, runs, key=lambda run: sum(odds[index] for index in run))
    starts, ends = (
        likely | {run[side] for run in runs} | set(nlargest(_EDGES, everything, edge.__getitem__))
        for side, edge in ((0, first), (-1, last))
    )
    for start in sorted(starts):
        for end in sorted(end for end in ends if end >= start):
            if kind != "text" and (
                end - start >= _LONGEST_TYPED or units[start].row != units[end].row
            ):
                break
            lines = [list(g) for _, g in groupby(range(start, end + 1), lambda i: units[i].line)]
            kept = [
                line
                for line in lines
                if line[0] == start or line[-1] == end or sum(odds[index] for index in line) > 0
            ]
            if all(_continues(layout, a[-1], b[0]) for a, b in pairwise(kept)):
                yield [index for line in kept for index in line]


def _continues(layout: Layout, before: int, after: int) -> bool:
    a, b = layout.units[before], layout.units[after]
    return a.page == b.page and b.box[1] - a.box[3] <= _REACH * (a.box[3] - a.box[1])
