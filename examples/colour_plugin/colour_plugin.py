"""A model from outside vltk: it picks a training caption from an image's mean colour.

After `pip install examples/colour_plugin`: vltk train quickstart model.name=colour
"""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

import vltk


class ColourConfig(vltk.ModelConfig):
    captions: list[str] = []  # noqa: RUF012  (`prepare` fills it, and it is saved with the model)


class ColourProcessor(vltk.Processor):
    def __init__(self, config: ColourConfig) -> None:
        self.config = config

    def inputs(self, sample: vltk.Sample, task: str) -> dict[str, Any]:
        colour = np.asarray(vltk.load_image(sample.image)).mean((0, 1)) / 255
        return {"colour": torch.tensor(colour, dtype=torch.float32)}

    def example(self, sample: vltk.Sample, task: str, rng: Random) -> dict[str, Any]:
        caption = rng.choice(sample.captions)
        return self.inputs(sample, task) | {"label": self.config.captions.index(caption)}


class ColourModel(vltk.Model):
    Config = ColourConfig
    tasks = ("caption",)

    def __init__(self, config: ColourConfig, folder: Path | None = None) -> None:
        super().__init__(config)
        self.processor = ColourProcessor(config)
        self.layer = torch.nn.Linear(3, max(1, len(config.captions)))

    def prepare(self, train: Sequence[vltk.Sample]) -> None:
        self.config.captions = sorted({text for sample in train for text in sample.captions})
        self.layer = torch.nn.Linear(3, len(self.config.captions))

    def loss(self, batch: dict[str, Any], task: str) -> dict[str, vltk.Term]:
        total = F.cross_entropy(self.layer(batch["colour"]), batch["label"], reduction="sum")
        return {"choice": vltk.Term(total, len(batch["label"]))}

    def decode(self, batch: dict[str, Any], task: str) -> list[vltk.Caption]:
        choices = self.layer(batch["colour"]).argmax(1).tolist()
        return [vltk.Caption(caption=self.config.captions[choice]) for choice in choices]


def register() -> None:
    vltk.MODELS.register("colour", ColourModel, "picks a caption by the mean colour")
