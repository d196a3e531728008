"""The half of a model that has no weights, and that data workers can therefore own."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from random import Random
from typing import Any

from torch.utils.data import default_collate

from vltk.sample import Sample

Item = dict[str, Any]
Batch = dict[str, Any]


class Processor(ABC):
    """Turns samples into tensors, for training, evaluation and prediction alike."""

    @abstractmethod
    def inputs(self, sample: Sample, task: str) -> Item:
        """What `decode` needs of one sample. A VltkError here fails only that sample."""

    @abstractmethod
    def example(self, sample: Sample, task: str, rng: Random) -> Item:
        """What `loss` needs of one sample. Take all randomness from `rng`."""

    def expand(self, sample: Sample, task: str) -> list[Sample]:
        """The training examples in one sample, such as one for each of its captions."""
        return [sample]

    def bucket(self, sample: Sample, task: str) -> Hashable:
        """Examples share a training batch only if this is equal."""
        return None

    def collate(self, items: Sequence[Item]) -> Batch:
        batch: Batch = default_collate(list(items))
        return batch
