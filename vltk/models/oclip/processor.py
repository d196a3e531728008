"""Samples to tensors, for each of oCLIP's tasks."""

import math
import unicodedata
from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from pydantic import BaseModel
from torch import Tensor

from vltk.data.images import load_image
from vltk.models.oclip.alphabet import ASCII, Alphabet
from vltk.models.oclip.config import OclipConfig
from vltk.models.oclip.crops import choose_view, cut, moved, recoloured
from vltk.models.oclip.labels import size_of_one_page
from vltk.models.oclip.outlines import Thresholds
from vltk.models.oclip.scaling import TextSize
from vltk.models.oclip.shapes import Array, measure
from vltk.models.oclip.strips import centre_line, is_steep, strip_grid
from vltk.models.oclip.targets import draw_targets
from vltk.models.oclip.words import WordInputs
from vltk.models.processor import Batch, Item, Processor
from vltk.sample import Sample, Word

PRETRAINING = "masked-chars"
_MULTIPLE = 32  # the CNN's largest stride


class Learned(BaseModel):
    """What training settles, beside the weights."""

    tasks: list[str] = []  # those that it has heads for
    characters: str = ASCII
    grid: tuple[int, int] = (1, 1)  # of pre-training's position tables
    text_size: TextSize = TextSize()
    thresholds: Thresholds = Thresholds()


class View(NamedTuple):
    """A whole image at one zoom."""

    pixels: Tensor  # (1, 3, H, W), padded to the right and below
    size: tuple[int, int]  # without the padding


class OclipProcessor(Processor):
    def __init__(self, config: OclipConfig, learned: Learned, tokenizer: Any) -> None:
        self.config, self.learned = config, learned
        self.zoom = 1.0  # the user's, in prediction
        self.words = WordInputs(config, Alphabet(learned.characters), tokenizer)

    def inputs(self, sample: Sample, task: str) -> Item:
        if task == PRETRAINING:
            return self.words.inputs(sample)
        return self.views(sample, [self.zoom * each for each in self.learned.thresholds.zooms])

    def views(self, sample: Sample, factors: Sequence[float]) -> Item:
        size = size_of_one_page(sample)
        zooms = [self.learned.text_size.zoom(size, self.config, factor) for factor in factors]
        image, views = _load(sample, size, max(zooms)), []
        for zoom in zooms:
            width, height = (max(1, round(zoom * side)) for side in size)
            pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))
            padding = (0, -height % _MULTIPLE), (0, -width % _MULTIPLE), (0, 0)
            views.append(View(_as_tensor(np.pad(pixels, padding, "edge")[None]), (width, height)))
        return {"size": size, "views": views}

    def example(self, sample: Sample, task: str, rng: Random) -> Item:
        if task == PRETRAINING:
            return self.words.example(sample, rng)
        config, size = self.config, size_of_one_page(sample)
        words = [(np.array(w.outline(), float), w) for w in sample.words or () if w.outline()]
        wanted = [polygon for polygon, word in words if not word.ignore]
        zoom, reads = self.learned.text_size.zoom(size, config), task == "spotting"
        image = _load(sample, size, zoom * max(config.zoom_range))
        crops = []
        for _ in range(config.crops):
            view = choose_view(rng, size, wanted, zoom, config, may_flip=not reads)
            placed = [(moved(polygon, view), word) for polygon, word in words]
            pixels = recoloured(cut(image, size, view, config.crop_size), rng, config.recolour)
            targets = draw_targets([(polygon, word.ignore) for polygon, word in placed], config)
            crops.append((pixels, targets, self._to_read(placed, rng) if reads else []))
        return {"crops": crops}

    def _to_read(
        self, words: list[tuple[Array, Word]], rng: Random
    ) -> list[tuple[Tensor, list[int]]]:
        """The strip and the text of the legible words that lie within the crop."""
        config, strips = self.config, []
        for polygon, word in rng.sample(words, len(words)):
            text, is_inside = (
                as_read(word),
                polygon.min() > -2 and polygon.max() < config.crop_size + 2,
            )
            if text and is_inside and measure(polygon).height > config.min_height:
                line, height = centre_line(polygon)
                if is_steep(line) and (line[-1] - line[0]) @ (polygon[1] - polygon[0]) < 0:
                    line = line[::-1]  # a label starts at its text's top left
                grid = torch.from_numpy(strip_grid(line, height, rng))
                strips.append((grid, self.words.alphabet.encode(text)))
            if len(strips) == config.max_words:
                break
        return strips

    def collate(self, items: Sequence[Item]) -> Batch:
        if "sequences" in items[0]:
            return self.words.collate(items)
        if "views" in items[0]:
            return {"images": list(items)}
        pixels, targets, strips = zip(
            *(crop for item in items for crop in item["crops"]), strict=True
        )
        return {
            "pixels": _as_tensor(np.stack(pixels)),
            "targets": torch.from_numpy(np.stack(targets)),
            "grids": [[grid for grid, _ in own] for own in strips],
            "texts": [text for own in strips for _, text in own],
        }


def as_read(word: Word) -> str:
    return "" if word.ignore else " ".join(unicodedata.normalize("NFC", word.text).split())


def _load(sample: Sample, size: tuple[int, int], zoom: float) -> Image.Image:
    return load_image(sample.image, at_least=math.ceil(zoom * min(size) / 2))


def _as_tensor(images: Array) -> Tensor:
    return torch.from_numpy(images).permute(0, 3, 1, 2)
