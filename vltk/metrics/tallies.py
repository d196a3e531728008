"""A metric as counts that add up over samples, so that any sample or resample can be scored."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vltk.metrics.bleu import bleu_from

Floats = NDArray[np.float64]


class Tally(NamedTuple):
    rule: Literal["ratio", "hmean", "bleu4"]
    rows: Sequence[Sequence[float]]  # for each sample

    @classmethod
    def mean(cls, values: Sequence[float] | Floats) -> Tally:
        return cls("ratio", [(float(value), 1) for value in values])

    @classmethod
    def f1(cls, rows: Sequence[tuple[int, int, int]]) -> Tally:
        """From each sample's hits, predictions and true values."""
        return cls("ratio", [(2 * hits, made + true) for hits, made, true in rows])

    def pool(self, sums: Floats) -> Floats:
        """The metric x100, for sums of rows (..., counts)."""
        if self.rule == "bleu4":
            return 100 * bleu_from(sums)[..., -1]
        if self.rule == "hmean":
            return hmean_from(sums)["hmean"]
        return 100 * _share(sums[..., 0], sums[..., 1])


def hmean_from(sums: Floats) -> dict[str, Floats]:
    """From the credits to recall and to precision, the true words and the detections."""
    recalled, precise, true, found = np.moveaxis(sums, -1, 0)
    recall = np.where(true > 0, _share(recalled, true), 1)
    precision = np.where(found > 0, _share(precise, found), true == 0)
    hmean = _share(2 * precision * recall, precision + recall)
    return {"hmean": 100 * hmean, "precision": 100 * precision, "recall": 100 * recall}


def _share(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, 1)
