"""The zoom at which an image's text has the height that the detector expects."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from vltk.data.images import image_size
from vltk.models.oclip.config import OclipConfig
from vltk.models.oclip.shapes import measure
from vltk.sample import Sample

_MOST_PIXELS = 4096**2
_MOST_MEASURED = 2000  # images
_FIRMNESS = 2.0  # the variation in size that it takes to move the slope half-way from 1


class TextSize(BaseModel):
    """A line through the training images: a word's height against the image's side, in logs.

    The slope is 1 where text grows with the image, as in photos, and 0 where it does not.
    """

    side: float = 640.0  # the square root of the area
    height: float = 24.0
    slope: float = 1.0

    def zoom(self, size: tuple[int, int], config: OclipConfig, factor: float = 1.0) -> float:
        side = math.sqrt(size[0] * size[1])
        if config.short_side:
            zoom = config.short_side / min(size)
        else:
            zoom = config.text_height / (self.height * (side / self.side) ** self.slope)
        return min(factor * zoom, math.sqrt(_MOST_PIXELS) / side, _MOST_PIXELS / 512 / max(size))


def fit_text_size(samples: Sequence[Sample]) -> TextSize | None:
    rows = []
    for sample in sorted(samples, key=lambda each: each.id)[:: 1 + len(samples) // _MOST_MEASURED]:
        outlines = [word.outline() for word in sample.words or () if not word.ignore]
        if heights := [h for each in outlines if (h := measure(np.array(each)).height) >= 1]:
            side = math.sqrt(math.prod(image_size(sample.image)))
            rows.append((math.log(side), np.median(np.log(heights)), len(heights)))
    if not rows:
        return None
    sides, logs, counts = np.array(rows).T
    spread = sides - sides.mean()
    slope = float(np.clip((spread @ logs + _FIRMNESS) / (spread @ spread + _FIRMNESS), 0, 1))
    typical = np.median(np.repeat(logs - slope * spread, counts.astype(int)))  # each word counts
    return TextSize(side=math.exp(sides.mean()), height=math.exp(typical), slope=slope)
