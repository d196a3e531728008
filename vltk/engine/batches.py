"""Which examples make each step's batch, and which of them are this process's."""

import math
import sys
from collections import defaultdict
from collections.abc import Generator, Hashable, Iterator, Sequence
from itertools import count
from random import Random
from typing import Any, NamedTuple

from torch.utils.data import DataLoader, Dataset

from vltk.data.seeding import chance_from, seed_from
from vltk.engine.interruptions import outlive_signals
from vltk.engine.training_data import Source
from vltk.errors import VltkError
from vltk.models.processor import Batch, Item, Processor
from vltk.sample import Sample

# Python's default would run the user's script again in each worker, and copy every sample to it.
_START_METHOD = "fork" if sys.platform == "linux" else None


class Example(NamedTuple):
    sample: Sample
    task: str
    key: tuple[int, str, int]  # its data set, its sample's id, and its place within that sample
    bucket: Hashable
    repeats: float  # how often an epoch holds it


class Stretch(NamedTuple):
    """Neighbours in a stream, which make one batch."""

    source: int
    numbers: range  # past the stream's end, they start again


Draws = list[tuple[int, int]] | Stretch  # (example, which repeat of it) for each member


class Planned(NamedTuple):
    epoch: int
    draws: Draws
    ends_epoch: bool


class Step(NamedTuple):
    epoch: int
    ends_epoch: bool
    task: str
    ids: list[str]  # of the whole global batch; from a stream, of this process's share
    pieces: list[Batch]  # this process's share, split for accumulation
    is_filler: bool  # the batch was too small to leave this process a share


class Batches(Dataset[Step]):
    """Order and randomness follow from the seed, the epoch and the samples' ids alone."""

    def __init__(
        self, sources: Sequence[Source], processor: Processor, batch_size: int, seed: int
    ) -> None:
        self.processor, self.batch_size, self.seed = processor, batch_size, seed
        self.sources = sources
        self.examples, self.stream_draws = _make_examples(sources, processor)
        self.tasks = list(dict.fromkeys(source.task for source in sources))
        self.rank, self.processes, self.accumulate = 0, 1, 1

    def plan(self, epoch: int) -> list[Draws]:
        buckets = defaultdict(list)
        for index, example in enumerate(self.examples):
            whole, fraction = divmod(example.repeats, 1)
            extra = fraction and chance_from(self.seed, epoch, example.key, "extra") < fraction
            for repeat in range(int(whole + extra)):
                place = seed_from(self.seed, epoch, example.key, repeat, "order")
                buckets[example.task, example.bucket].append((place, index, repeat))
        batches = [
            members[start : start + self.batch_size]
            for members in map(sorted, buckets.values())
            for start in range(0, len(members), self.batch_size)
        ]
        placed: list[tuple[int, Draws]] = [
            (seed_from(batch[0][0]), [(index, repeat) for _, index, repeat in batch])
            for batch in batches
        ]
        for source, draws in self.stream_draws.items():
            offset = seed_from(self.seed, epoch, source) % 2**32  # so that batches differ by epoch
            numbers = range(offset, offset + draws)
            for start in range(0, draws, self.batch_size):
                stretch = Stretch(source, numbers[start : start + self.batch_size])
                placed.append((seed_from(self.seed, epoch, source, start), stretch))
        return [draws for _, draws in sorted(placed, key=lambda each: each[0])]

    def load(
        self, epoch: int, position: int, share: tuple[int, int, int], workers: int, pin: bool
    ) -> Generator[Step]:
        """Steps without end, from `position` in `epoch`, for a (rank, processes, accumulate)."""
        self.rank, self.processes, self.accumulate = share
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=self._planned(epoch, position),
            collate_fn=_unchanged,
            num_workers=workers,
            multiprocessing_context=_START_METHOD if workers else None,
            pin_memory=pin,
            worker_init_fn=outlive_signals,
        )
        yield from loader  # closing this ends the workers

    def _planned(self, first_epoch: int, position: int) -> Iterator[Planned]:
        for epoch in count(first_epoch):
            plan = self.plan(epoch)
            for index in range(position if epoch == first_epoch else 0, len(plan)):
                yield Planned(epoch, plan[index], index == len(plan) - 1)

    def __getitem__(self, planned: Planned) -> Step:
        epoch, draws = planned.epoch, planned.draws
        if isinstance(draws, Stretch):
            task, ids, items, is_filler = self._from_stream(epoch, draws)
        else:
            mine, items = draws[self.rank :: self.processes], []
            for index, repeat in mine or draws[:1]:
                sample, task, key, *_ = self.examples[index]
                rng = Random(seed_from(self.seed, epoch, key, repeat))
                items.append(self.processor.example(sample, task, rng))
            ids, is_filler = [self.examples[index].sample.id for index, _ in draws], not mine
        size = math.ceil(len(items) / self.accumulate)
        pieces = [self.processor.collate(items[i : i + size]) for i in range(0, len(items), size)]
        return Step(epoch, planned.ends_epoch, task, ids, pieces, is_filler)

    def _from_stream(self, epoch: int, stretch: Stretch) -> tuple[str, list[str], list[Item], bool]:
        """Unusable samples leave a batch smaller. An empty share borrows the next usable one."""
        source, numbers = self.sources[stretch.source], stretch.numbers
        streamed = source.streamed
        assert streamed is not None

        share = numbers[self.rank :: self.processes]
        mine = [(number, sample) for number in share if (sample := streamed.get(number))]
        ids, items = [], []
        for number, sample in mine or [(numbers[0], streamed.first_usable(numbers[0]))]:
            rng = Random(seed_from(self.seed, epoch, stretch.source, number))
            part = rng.choice(self.processor.expand(sample, source.task))
            items.append(self.processor.example(part, source.task, rng))
            ids.append(sample.id)
        return source.task, ids, items, not mine


def _make_examples(
    sources: Sequence[Source], processor: Processor
) -> tuple[list[Example], dict[int, int]]:
    """The examples of the lists, and how many an epoch draws from each stream."""
    expanded = [
        [
            (part, source.task, (number, sample.id, place), processor.bucket(part, source.task))
            for sample in source.samples
            for place, part in enumerate(processor.expand(sample, source.task))
        ]
        for number, source in enumerate(sources)
    ]
    sizes = [
        source.streamed.length if source.streamed else len(examples)
        for source, examples in zip(sources, expanded, strict=True)
    ]
    if not all(sizes):
        raise VltkError("The training samples hold nothing that the model can learn from.")
    weighted = any(source.weight for source in sources)
    shares = [source.weight or 1.0 for source in sources] if weighted else sizes
    examples = [
        Example(*example, repeats=share * sum(sizes) / (sum(shares) * len(examples)))
        for examples, share in zip(expanded, shares, strict=True)
        for example in examples
    ]
    return examples, {
        number: math.ceil(share * sum(sizes) / sum(shares))
        for number, (source, share) in enumerate(zip(sources, shares, strict=True))
        if source.streamed
    }


def _unchanged(step: Any) -> Any:
    return step
