"""The part of a page that the CNN sees: upright, cut to its text, and scaled."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from vltk.data.images import image_digest, load_image
from vltk.data.layout import Box, Unit, union, upright_bounds
from vltk.data.seeding import seed_from
from vltk.files import WriteError, atomic, cache_folder
from vltk.models.vibertgrid.config import ViBERTgridConfig

_MULTIPLE = 32
_TALLEST_TEXT = 32  # pixels: a page with three words is not blown up further


class Frame(NamedTuple):
    page: int
    angle: float
    box: Box  # on the upright page
    text_height: float

    @property
    def size(self) -> tuple[float, float]:
        return self.box[2] - self.box[0], self.box[3] - self.box[1]

    def scale(self, short_side: int, config: ViBERTgridConfig) -> float:
        # Where the long side is what limits a page, it varies with the short one all the same.
        share = short_side / config.largest_short_side if config.crop else 1
        return min(
            short_side / min(self.size),
            share * config.long_side / max(self.size),
            _TALLEST_TEXT / self.text_height,
        )

    def pixels(self, scale: float) -> tuple[int, int]:
        return max(1, round(self.size[0] * scale)), max(1, round(self.size[1] * scale))


def frame_for(
    source: Any, page: int, angle: float, units: Sequence[Unit], config: ViBERTgridConfig
) -> Frame:
    height = max(1e-3, median(unit.box[3] - unit.box[1] for unit in units))
    left, top, right, bottom = union([unit.box for unit in units])
    box = (left - height, top - height, right + height, bottom + height)
    if not config.crop:
        box = upright_bounds((0, 0, *load_image(source, page).size), angle)
    return Frame(page, angle, box, height)


def page_pixels(
    source: Any, frame: Frame, scale: float, config: ViBERTgridConfig, cached: bool
) -> Tensor:
    """(3, H, W) uint8, padded with white to a multiple of 32."""
    size = frame.pixels(scale)
    width, height = (side + -side % _MULTIPLE for side in size)
    canvas = Image.new("RGB", (width, height), "white")
    if config.image and config.cnn:
        largest = frame.pixels(frame.scale(config.largest_short_side, config))
        cut = (_cached_cut if cached and isinstance(source, Path) else _cut)(source, frame, largest)
        canvas.paste(cut.resize(size, Image.Resampling.BILINEAR))
    return torch.from_numpy(np.array(canvas)).permute(2, 0, 1)


def _cut(source: Any, frame: Frame, size: tuple[int, int]) -> Image.Image:
    image = load_image(source, frame.page)
    # Averaging first keeps thin strokes, which the transform's sampling alone would skip.
    factor = max(1, min(int(frame.size[0] / size[0] + 0.5), *image.size))
    cos, sin = math.cos(frame.angle) / factor, math.sin(frame.angle) / factor
    across, down = frame.size[0] / size[0], frame.size[1] / size[1]
    left, top = frame.box[:2]
    to_source = (
        *(cos * across, -sin * down, cos * left - sin * top),
        *(sin * across, cos * down, sin * left + cos * top),
    )
    return image.reduce(factor).transform(
        size, Image.Transform.AFFINE, to_source, Image.Resampling.BILINEAR, fillcolor="white"
    )


def _cached_cut(source: Path, frame: Frame, size: tuple[int, int]) -> Image.Image:
    """Decoding a large scan takes longer than training on it, so it is done once."""
    digest = _digest(source, source.stat().st_mtime_ns)
    file = cache_folder("pages-1") / f"{digest}-{seed_from(tuple(frame), size):x}.npy"
    with suppress(OSError, ValueError, EOFError):
        return Image.fromarray(np.load(file))
    cut = _cut(source, frame, size)
    with suppress(WriteError), atomic(file) as draft, draft.open("wb") as out:
        np.save(out, np.asarray(cut))
    return cut


@lru_cache(1 << 16)
def _digest(source: Path, changed: int) -> str:
    return image_digest(source)
