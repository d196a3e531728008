"""Choosing, on validation, when a field is absent and what its confidence means."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np
import torch
from numpy.typing import NDArray

from vltk.console import progress
from vltk.errors import VltkError
from vltk.metrics.fields import match
from vltk.metrics.values import says_the_same
from vltk.models.fields.extraction import Proposal
from vltk.models.fields.schema import UNCALIBRATED, Schema
from vltk.sample import Sample

_THRESHOLDS = (-5.0, -3.0, -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0)
_FEWEST_MENDED = 3  # a smaller gain could be luck
_STIFFNESS = (0.5, 16.0, 16.0, 16.0, 0.5, 8.0)  # 1 / variance of each weight around its default


def calibrate_on(
    schema: Schema, propose: Callable[[Sample], dict[str, list[Proposal]]], val: Sequence[Sample]
) -> None:
    """Calibrate on what a model proposes for the validation samples that it can read."""
    proposed, readable = [], []
    with torch.inference_mode(), progress("calibrating", len(val)) as advance:
        for sample in val:
            with suppress(VltkError):  # it was named when the data was checked
                proposed.append(propose(sample))
                readable.append(sample)
            advance(1)
    calibrate(schema, proposed, readable)


def calibrate(
    schema: Schema, proposed: Sequence[Mapping[str, list[Proposal]]], samples: Sequence[Sample]
) -> None:
    """A value is right if it says what was typed, whatever its case, spaces or spelling."""
    features, outcomes = [], []
    for name, field in schema.fields.items():
        judged: list[tuple[Proposal, bool]] = []
        for proposals, sample in zip(proposed, samples, strict=True):
            ranked = sorted(proposals[name], key=lambda each: -each.evidence)
            true = sample.field_values().get(name, [])
            judged += zip(ranked, match([p.text for p in ranked], true, says_the_same), strict=True)
        # For F1 near 1, a value is worth giving when it is more likely right than wrong.
        gains = {
            threshold: sum(2 * hit - 1 for each, hit in judged if each.evidence > threshold)
            for threshold in _THRESHOLDS
        }
        best = max(gains, key=lambda each: (gains[each], -abs(each - field.threshold)))
        if gains[best] - gains.get(field.threshold, 0) >= _FEWEST_MENDED:
            field.threshold = best
        kept = [(each, hit) for each, hit in judged if each.evidence > field.threshold]
        features += [each.features for each, _ in kept]
        outcomes += [hit for _, hit in kept]
    if outcomes:
        schema.confidence = fit_logistic(np.array(features), np.array(outcomes, float)).tolist()


def fit_logistic(features: NDArray[np.float64], right: NDArray[np.float64]) -> NDArray[np.float64]:
    """Logistic regression, drawn towards the defaults so that ten pages cannot mislead it."""
    prior, stiffness = np.array(UNCALIBRATED), np.diag(_STIFFNESS)
    # Böhning's bound on the curvature: slower than Newton's steps, but it never overshoots.
    step = np.linalg.inv(features.T @ features / 4 + stiffness)
    weights = prior
    for _ in range(500):
        chances = 1 / (1 + np.exp(-features @ weights))
        weights = weights + step @ (features.T @ (right - chances) - stiffness @ (weights - prior))
    return weights
