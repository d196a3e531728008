"""Training views of an image: zoomed, turned and recoloured crops, mostly around its words."""

import math
from collections.abc import Sequence
from random import Random

import cv2
import numpy as np
from PIL import Image

from vltk.models.oclip.config import OclipConfig
from vltk.models.oclip.shapes import Array

_ON_TEXT = 0.8  # the share of crops that are placed on a word
_STRETCH = 0.12  # in logs, of each side
_GREY = (124, 116, 104)


def choose_view(
    rng: Random,
    size: tuple[int, int],
    words: Sequence[Array],
    zoom: float,
    config: OclipConfig,
    may_flip: bool,
) -> Array:
    """An affine map (2, 3) from the image's pixels to a crop's."""
    zoom *= math.exp(rng.uniform(*map(math.log, config.zoom_range)))
    stretch = math.exp(rng.uniform(-_STRETCH, _STRETCH))
    angle = math.radians(rng.triangular(-config.rotation, config.rotation))
    flip = -1 if may_flip and rng.random() < 0.5 else 1
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    linear = turn * (flip * zoom * stretch, zoom / stretch)
    reach, sides = config.crop_size / 2 / zoom, np.array(size)
    chance = np.array([rng.random(), rng.random()])
    if words and rng.random() < _ON_TEXT:
        centre = rng.choice(words).mean(0) + (2 * chance - 1) * 0.6 * reach
    else:
        centre = chance * sides
    margin = np.minimum(0.9 * reach, sides / 2)  # little of a crop is spent outside the image
    centre = centre.clip(margin, sides - margin)
    return np.column_stack([linear, config.crop_size / 2 - linear @ centre])


def moved(points: Array, view: Array) -> Array:
    return np.asarray(points @ view[:, :2].T + view[:, 2])


def cut(image: Image.Image, size: tuple[int, int], view: Array, side: int) -> Array:
    """The crop (side, side, 3). `image` may be a reduced copy of one of this `size`."""
    to_image = cv2.invertAffineTransform(view) * (np.array(image.size) / size)[:, None]
    corners = moved(np.array([(0, 0), (side, 0), (0, side), (side, side)]), to_image)
    low = np.floor(corners.min(0) - 2).clip(0, np.array(image.size) - 1)
    high = np.ceil(corners.max(0) + 2).clip(low + 1, image.size)
    # Reduced first, with a filter: warping alone would alias.
    reduction = max(1.0, math.sqrt(abs(np.linalg.det(to_image[:, :2]))) / 1.25)
    width, height = np.ceil((high - low) / reduction).astype(int)
    part = image.resize((width, height), Image.Resampling.BILINEAR, (*low, *high), reducing_gap=2)
    to_image[:, 2] += to_image[:, :2].sum(1) / 2 - low
    to_part = to_image * ((width, height) / (high - low))[:, None]
    to_part[:, 2] -= 0.5  # OpenCV counts from the first pixel's centre
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(np.asarray(part), to_part, (side, side), flags=flags, borderValue=_GREY)


def recoloured(pixels: Array, rng: Random, strength: float) -> Array:
    """Another contrast, saturation and brightness, and now and then another order of colours."""
    contrast, saturation = (math.exp(rng.uniform(-strength, strength) * k) for k in (1.3, 2))
    mix = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    if rng.random() < strength:
        mix = mix[rng.sample(range(3), 3)]
    shift = 110 * (1 - contrast + rng.uniform(-strength, strength))
    return cv2.transform(pixels, np.column_stack([mix, [shift] * 3]))
