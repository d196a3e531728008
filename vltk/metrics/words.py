"""How many of an image's words were read, in any order."""

from collections import Counter
from collections.abc import Hashable, Sequence


def count_hits(made: Sequence[Hashable], true: Sequence[Hashable]) -> tuple[int, int, int]:
    """How many are in both, how many were made, and how many are true."""
    return (Counter(made) & Counter(true)).total(), len(made), len(true)


def word_f1(read: Sequence[Sequence[str]], true: Sequence[Sequence[str]]) -> dict[str, float]:
    """Pooled over the images, x100. A word is right if it is identical, letter case included."""
    counts = map(count_hits, read, true, strict=True)
    hits, made, wanted = map(sum, zip((0, 0, 0), *counts, strict=True))
    return {
        "word_f1": 200 * hits / max(1, made + wanted),
        "word_precision": 100 * hits / max(1, made),
        "word_recall": 100 * hits / max(1, wanted),
    }
