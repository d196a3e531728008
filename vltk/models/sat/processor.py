"""Images and captions as Show-Attend-Tell's tensors."""

from random import Random

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from vltk.data.images import load_image
from vltk.models.feature_cache import FeatureCache
from vltk.models.processor import Item, Processor
from vltk.models.sat.config import SatConfig
from vltk.models.sat.vocabulary import Vocabulary, split_words
from vltk.sample import Sample

_CROP = 224 / 256


class SatProcessor(Processor):
    def __init__(self, config: SatConfig, vocabulary: Vocabulary) -> None:
        self.config, self.vocabulary = config, vocabulary
        self.cache = FeatureCache()

    def pixels(self, source: object) -> tuple[Tensor, Tensor]:
        """The encoder's uint8 input (3, S, S), and the box that it shows, in fractions."""
        image = load_image(source, at_least=self.config.image_size)
        box = np.array([0.0, 0.0, 1.0, 1.0])
        if self.config.resize == "crop":
            half = _CROP * min(image.size) / np.array(image.size) / 2
            box = np.concatenate([0.5 - half, 0.5 + half])
        size = (self.config.image_size,) * 2
        image = image.resize(size, Image.Resampling.BICUBIC, tuple(box * (image.size * 2)))
        return torch.from_numpy(np.array(image)).permute(2, 0, 1), torch.from_numpy(box).float()

    def inputs(self, sample: Sample, task: str) -> Item:
        if (features := self.cache.get(sample.image)) is not None:
            return {"features": torch.from_numpy(features)}
        pixels, box = self.pixels(sample.image)
        return {"pixels": pixels, "box": box}

    def expand(self, sample: Sample, task: str) -> list[Sample]:
        captions = filter(self.tokenize_caption, sample.captions or ())
        return [sample.model_copy(update={"captions": [caption]}) for caption in captions]

    def bucket(self, sample: Sample, task: str) -> int:
        return len(self._word_ids(sample))  # so that no batch needs padding

    def example(self, sample: Sample, task: str, rng: Random) -> Item:
        words = self._word_ids(sample)
        item = self.inputs(sample, task) | {"words": torch.tensor(words)}
        if self.config.attention == "hard":
            item["sampled"] = rng.random() >= self.config.expectation_rate
            item["uniform"] = torch.tensor([rng.random() for _ in words])
        return item

    def tokenize_caption(self, caption: str) -> list[str]:
        return split_words(caption, split_characters=self.config.split_characters)

    def _word_ids(self, sample: Sample) -> list[int]:
        (caption,) = sample.captions or [""]
        tokens = self.tokenize_caption(caption)
        return self.vocabulary.encode(tokens[: self.config.max_training_words])
