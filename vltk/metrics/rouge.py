"""ROUGE-L (Lin 2004) under the COCO caption protocol."""

from collections.abc import Sequence

from rapidfuzz.distance import LCSseq

_RECALL_WEIGHT = 1.2**2


def rouge_l(candidate: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """One image's ROUGE-L, from 0 to 1. The corpus score is the mean over images."""
    if not candidate:
        # The protocol reads an empty caption as one empty word, which matches its like.
        return float(not all(references))
    common = [LCSseq.similarity(candidate, reference) for reference in references]
    if not any(common):
        return 0.0
    # Precision and recall may each come from a different reference.
    precision = max(common) / len(candidate)
    recall = max(n / len(reference) for n, reference in zip(common, references, strict=True) if n)
    return (1 + _RECALL_WEIGHT) * precision * recall / (recall + _RECALL_WEIGHT * precision)
