"""What a detector should see in a crop. Every map of DBNet and PSENet follows from these four."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from vltk.models.oclip.config import OclipConfig
from vltk.models.oclip.shapes import Array, measure, signed_distances

_GAP = 1.5  # in units; a cell this near to two words lies between them
_FAR = 9.0  # in units; no map reaches so far
_WEIGHTS = 0.3, 2.0  # the least and the most that balancing gives a word


class Targets(NamedTuple):
    """Each is (B, H, W), in cells. Where words overlap, the deeper one owns the cell."""

    depth: Tensor  # the signed distance to the owner's outline, in its units
    unit: Tensor  # the owner's area over its perimeter
    nearest: Tensor  # the distance to any outline, in that word's units
    weight: Tensor  # 0 is don't-care

    def kernel(self, ratio: float, most: float = math.inf) -> Tensor:
        """The share of each cell in the words shrunk by `ratio`, and by `most` cells at most."""
        offset = (self.unit * (1 - ratio**2)).clamp(max=most)
        return (self.depth * self.unit - offset + 0.5).clamp(0, 1)


def draw_targets(words: Iterable[tuple[Array, bool]], config: OclipConfig) -> Array:
    """The four maps (4, H, W), from each word's polygon in the crop and whether it is ignored."""
    stride = config.map_stride
    side = config.crop_size // stride
    maps = np.stack([np.full((side, side), each, np.float32) for each in (-_FAR, 1, _FAR, 1)])
    ignored = np.zeros((side, side), bool)
    second = maps[0].copy()  # the depth in the next nearest word
    for outline, ignore in words:
        polygon = outline / stride
        unit, height = measure(polygon)
        reach = _GAP * unit + 1
        low = np.floor(polygon.min(0) - reach).clip(0, side).astype(int)
        high = np.ceil(polygon.max(0) + reach).clip(0, side).astype(int)
        if (low >= high).any():
            continue
        distances = signed_distances(polygon, range(low[0], high[0]), range(low[1], high[1]))
        window = np.s_[..., low[1] : high[1], low[0] : high[0]]
        if ignore or height * stride <= config.min_height:
            ignored[window] |= distances > -0.5
            continue
        depth, units, nearest, weight = maps[window]
        own = distances / unit
        own[distances <= -reach] = -_FAR
        owned = own > depth
        second[window] = np.maximum(second[window], np.minimum(own, depth))
        depth[owned], units[owned] = own[owned], unit
        np.minimum(nearest, np.abs(own), out=nearest)
        if config.balance_words:
            weight[owned] = np.clip(config.text_height / (height * stride), *_WEIGHTS)
    maps[3][(second > -_GAP) & (maps[0] < 1 - config.shrink**2)] *= config.gap_weight
    maps[3][ignored & (maps[0] < 0)] = 0
    return maps
