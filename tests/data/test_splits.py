from random import Random

import pytest

from vltk import Sample, VltkError
from vltk.data.splits import Inspected, make_splits


def items(digests):
    return [Inspected(Sample(id=str(n)), str(digest)) for n, digest in enumerate(digests)]


@pytest.mark.parametrize("seed", range(10))
def test_no_image_stands_in_two_splits_and_none_is_lost(seed):
    rng = Random(seed)
    train, test = items(rng.choices(range(60), k=150)), {"1", "2", "3"}
    splits = make_splits([train], [], test, 0.2)
    kept, held = ({item.digest for item in part} for part in (splits.train[0], splits.val))
    assert not (kept & held or kept & test or held & test)
    assert len(held) == round(0.2 * len(kept | held))
    assert len(splits.train[0]) + len(splits.val) + splits.leaked == 150
    rng.shuffle(train)
    assert {item.digest for item in make_splits([train], [], test, 0.2).val} == held


def test_too_little_data_is_named():
    with pytest.raises(VltkError, match="too few"):
        make_splits([items("aab")], [], set(), 0.1)
    with pytest.raises(VltkError, match="No training samples are left"):
        make_splits([items("ab")], [], {"a", "b"}, 0.1)
