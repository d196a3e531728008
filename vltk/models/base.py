"""What the trainer, the predictor and the evaluator ask of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn

from vltk.data.lexicon import Lexicon
from vltk.errors import VltkError
from vltk.models.config import ModelConfig, OcrSettings, OptimizerConfig
from vltk.models.processor import Batch, Processor
from vltk.sample import Prediction, Sample


@dataclass(frozen=True)
class Term:
    """A part of the loss. The trainer divides `sum` by the `count` of the whole global batch."""

    sum: Tensor
    count: Tensor | float
    weight: float = 1.0  # 0 only logs the term


class OnePass(NamedTuple):
    """A network without a search or a loop, for export."""

    run: Callable[..., Sequence[Tensor]]
    inputs: dict[str, Tensor]  # an example of each
    free_axes: Mapping[str, Sequence[int]]  # those of each input that may have any size
    outputs: list[str]
    about: Mapping[str, str] = {}  # what else a reader of the outputs needs


class Part(nn.Module):
    """A sub-network that the model saves in its own library's format, apart from its weights."""


def batch_norms(module: nn.Module) -> list[nn.Module]:
    return [each for each in module.modules() if isinstance(each, nn.modules.batchnorm._BatchNorm)]


def repeated_blocks(module: nn.Module) -> list[nn.Module]:
    """The members of the innermost lists of one kind of module, such as a ResNet's or a ViT's."""
    members = list(module.children())
    if inner := [block for member in members for block in repeated_blocks(member)]:
        return inner
    kinds = set(map(type, members)) if isinstance(module, nn.Sequential | nn.ModuleList) else set()
    return members if len(kinds) == 1 and not kinds.pop().__module__.startswith("torch.") else []


class Model(nn.Module, ABC):
    Config: ClassVar[type[ModelConfig]] = ModelConfig
    tasks: ClassVar[tuple[str, ...]]
    reads_words: ClassVar[bool] = False
    takes_streams: ClassVar[bool] = False  # it has no buckets, and needs no list of all samples
    stream_preview: ClassVar[int] = 0  # how many of a stream's samples `prepare` then gets
    default_optimizers: ClassVar[Mapping[str, OptimizerConfig]] = {"main": OptimizerConfig()}

    processor: Processor

    def __init__(self, config: ModelConfig, folder: Path | None = None) -> None:
        """Build a new model, or, with no network, the one that `save_assets` left in `folder`."""
        super().__init__()
        self.config = config
        self.ocr = OcrSettings()
        self.lexicon: Lexicon | None = None  # the words that a spotter may expect
        self.training_tasks: tuple[str, ...] = ()  # set before `prepare`

    @classmethod
    def untrained(cls, config: ModelConfig) -> Self:
        """The model that predicts where its tag says that it can without training."""
        return cls(config)

    @abstractmethod
    def loss(self, batch: Batch, task: str) -> dict[str, Term]:
        """The same named terms for every batch of a task."""

    @abstractmethod
    def decode(self, batch: Batch, task: str) -> Sequence[Prediction]:
        """A prediction for each item. The predictor fills in the ids."""

    def prepare(self, train: Sequence[Sample]) -> None:
        """Learn from the training samples what is not a weight, such as a vocabulary."""

    def precompute(self, samples: Sequence[Sample]) -> None:
        """Fill caches for samples that training will see again and again."""

    def optimizers(self) -> dict[str, list[nn.Parameter]]:
        """The parameters that each of `default_optimizers` updates."""
        return {"main": list(self.parameters())}

    def loss_counts(self, batch: Batch, task: str) -> Mapping[str, Tensor | float]:
        """Each term's count, which accumulation needs first. Override it to save a forward pass."""
        buffers = [buffer.clone() for buffer in self.buffers()]
        with torch.no_grad():
            terms = self.loss(batch, task)
            for buffer, before in zip(self.buffers(), buffers, strict=True):
                buffer.copy_(before)
        return {name: term.count for name, term in terms.items()}

    def blocks(self) -> list[tuple[object, str]]:
        """What checkpointing and compilation apply to: each an object, and its method's name."""
        return [(block, "forward") for block in repeated_blocks(self)]

    def norms_across_samples(self) -> list[nn.Module]:
        """The batch norms that see a whole batch at once. Processes share their statistics."""
        return batch_norms(self)

    def after_step(self, means: Mapping[str, float]) -> None:
        """Update buffers from the terms' means over the global batch."""

    def calibrate(self, val: Sequence[Sample]) -> None:
        """Choose thresholds and confidence on validation, before the model is saved."""

    def magnify(self, factor: float) -> None:
        """Predict from images that are this much larger than it would choose."""
        raise VltkError("Only a detector or a spotter takes a zoom.")

    def implied_tasks(self, trained: Sequence[str]) -> list[str]:
        """All that it can do after training for these."""
        return list(trained)

    def one_pass(self) -> OnePass:
        raise VltkError("This model has no network that could be written as ONNX.")

    def save_assets(self, folder: Path) -> None:
        """Write whatever `__init__` needs beside the config, and every `Part`."""

    def forward(self, batch: Batch, task: str) -> dict[str, Term]:
        return self.loss(batch, task)  # distributed wrappers only intercept `forward`

    @property
    def field_kinds(self) -> Mapping[str, str]:
        """The only fields that it can extract, if so limited: each a "text", "date" or "amount"."""
        return {}

    @property
    def provenance(self) -> dict[str, str]:
        """What is recorded beside each of its scores."""
        return {}

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device
