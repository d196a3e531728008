from collections import Counter
from itertools import islice

import pytest

from vltk import Processor, Sample
from vltk.engine.batches import Batches
from vltk.engine.training_data import Source


class Echo(Processor):
    def inputs(self, sample, task):
        return {"id": sample.id}

    def example(self, sample, task, rng):
        return {"id": sample.id, "noise": rng.random()}

    def bucket(self, sample, task):
        return len(sample.id)


def source(names, weight=None):
    return Source("caption", [Sample(id=str(name)) for name in names], weight)


def drawn(batches, count, share=(0, 1, 1), start=(0, 0)):
    steps = islice(batches.load(*start, share, workers=0, pin=False), count)
    return [
        []
        if step.is_filler
        else [pair for p in step.pieces for pair in zip(p["id"], p["noise"].tolist(), strict=True)]
        for step in steps
    ]


def test_an_epoch_holds_each_example_once_in_batches_of_one_bucket():
    steps = drawn(Batches([source(range(25))], Echo(), 4, seed=0), 14)
    for epoch in (steps[:7], steps[7:]):
        assert sorted(int(name) for batch in epoch for name, _ in batch) == list(range(25))
    assert all(len({len(name) for name, _ in batch}) == 1 for batch in steps)
    assert len({noise for batch in steps for _, noise in batch}) == 50


def test_only_the_seed_the_epoch_and_the_id_matter():
    batches = Batches([source(range(25))], Echo(), 3, seed=0)
    plain = drawn(batches, 20)
    assert drawn(Batches([source(reversed(range(25)))], Echo(), 3, seed=0), 20) == plain
    assert drawn(Batches([source(range(25))], Echo(), 3, seed=1), 20) != plain
    assert drawn(batches, 9, start=(1, 2)) == plain[11:]
    shares = [drawn(batches, 20, share=(rank, 2, 2)) for rank in (0, 1)]
    assert [sorted(a + b) for a, b in zip(*shares, strict=True)] == [sorted(s) for s in plain]


def test_a_mixture_follows_its_weights():
    batches = Batches([source(range(100, 1000), 1), source(range(10, 50), 3)], Echo(), 8, seed=0)
    counts = Counter(batches.examples[i].key[0] for batch in batches.plan(0) for i, _ in batch)
    assert counts[1] / counts.total() == pytest.approx(0.75, abs=0.03)
