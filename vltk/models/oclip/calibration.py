"""Choosing a detector's zooms and thresholds on validation, by H-mean under the IoU rule."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from vltk.console import progress
from vltk.data.images import ImageError
from vltk.data.seeding import seed_from
from vltk.metrics.detection import outcomes, pooled
from vltk.models.oclip.finding import Finder, Seen
from vltk.models.oclip.outlines import Thresholds
from vltk.models.oclip.processor import OclipProcessor
from vltk.sample import Detections, Region, Sample
from vltk.tasks.detection import as_texts

_MOST_BYTES = 2 << 30  # of maps in memory; validation images past that are left out
_LEAST_GAIN = 0.15  # in H-mean; a smaller one is more likely chance
_SCORES = np.arange(0.3, 0.96, 0.025).round(3).tolist()
_READINGS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)


def calibrate(finder: Finder, processor: OclipProcessor, val: Sequence[Sample]) -> Thresholds:
    """One setting at a time, each with the score threshold that suits it best."""
    config, zooms = processor.config, sorted(set(processor.config.zooms))
    samples, images = _look_at(finder, processor, val, zooms)
    if not any(not word.ignore for sample in samples for word in sample.words or ()):
        return Thresholds()

    def find(finder: Finder, chosen: Thresholds) -> list[list[Region]]:
        return [
            finder.regions([seen[z] for z in chosen.zooms], size, chosen) for size, seen in images
        ]

    @cache
    def judged(chosen: Thresholds) -> tuple[float, Thresholds]:
        found = find(replace(finder, reader=None), chosen)
        value, score = _best_cut(found, samples, reads=False)
        return value, chosen.model_copy(update={"score": score})

    options: dict[str, Sequence[object]] = {
        "shape": ("polygon", "rectangle"),
        "zooms": [each for count in (1, 2, 3) for each in combinations(zooms, count)],
        "cell": (0.2, 0.3, 0.4, 0.5, 0.6),
        "growth": (0.85, 1.0, 1.15, 1.3, 1.5) if config.detector == "dbnet" else (),
    }
    best = Thresholds(zooms=(min(zooms, key=lambda zoom: abs(zoom - 1)),), score=0)
    for key, values in options.items():
        for candidate in [best.model_copy(update={key: value}) for value in values]:
            if judged(candidate)[0] > judged(best)[0] + _LEAST_GAIN:
                best = candidate
    best = judged(best)[1]
    if finder.reader is not None and any(read := find(finder, best)):
        _, reading = _best_cut(read, samples, reads=True)
        best = best.model_copy(update={"reading": reading})
    return best


def _best_cut(found: list[list[Region]], samples: list[Sample], reads: bool) -> tuple[float, float]:
    """The best H-mean, after smoothing, and its threshold. Of a flat top, the middle."""
    made, true = as_texts([Detections.model_construct(words=each) for each in found], samples)
    images = [
        (
            outcomes(texts, wanted, reads),
            np.array([r.text_score if reads else r.score for r in regions]),
        )
        for texts, wanted, regions in zip(made, true, found, strict=True)
    ]
    cuts = _READINGS if reads else _SCORES
    curve = [
        pooled([each.tally(scores >= cut) for each, scores in images])["hmean"] for cut in cuts
    ]
    smooth = np.convolve(np.pad(curve, 1, "edge"), (0.25, 0.5, 0.25), "valid")
    tops = np.flatnonzero(smooth == smooth.max())
    return float(smooth.max()), cuts[tops[len(tops) // 2]]


def _look_at(
    finder: Finder, processor: OclipProcessor, val: Sequence[Sample], zooms: Sequence[float]
) -> tuple[list[Sample], list[tuple[tuple[int, int], dict[float, Seen]]]]:
    samples, images, held = [], [], 0
    with progress("choosing thresholds", len(val)) as advance:
        for sample in sorted(val, key=lambda each: seed_from(each.id)):
            with suppress(ImageError):
                item = processor.views(sample, zooms)
                seen = list(map(finder.look, item["views"]))
                samples.append(sample)
                images.append((item["size"], dict(zip(zooms, seen, strict=True))))
                for view, maps, fused in seen:
                    held += (
                        view.pixels.nbytes + maps.nbytes + (0 if fused is None else fused.nbytes)
                    )
            advance(1)
            if held > _MOST_BYTES:
                break
    return samples, images
