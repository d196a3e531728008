"""Corpus-level BLEU (Papineni et al. 2002) under the COCO caption protocol."""

import numpy as np
from numpy.typing import NDArray

from vltk.metrics.ngrams import MAX_ORDER, Corpus

# The protocol's guards against dividing by zero. They show in the score when nothing matches.
_ADDED_ABOVE = 1e-15
_ADDED_BELOW = 1e-9

Floats = NDArray[np.float64]


def bleu_counts(corpus: Corpus) -> Floats:
    """For each image: n-grams matched and made, by order, and its closest reference's length."""
    matched, made = [], []
    for counts in corpus.ngram_counts:
        images = corpus.image_of_caption[counts.caption[counts.group_starts]]
        clipped = np.minimum(counts.count_in_candidate, counts.most_in_a_reference)
        matched.append(np.bincount(images, clipped, corpus.image_count))
        made.append(np.bincount(images, counts.count_in_candidate, corpus.image_count))
    return np.column_stack([*matched, *made, _closest_lengths(corpus)]).astype(np.float64)


def bleu_from(sums: Floats) -> Floats:
    """BLEU-1 to BLEU-4, from 0 to 1, for sums of those counts."""
    matched, made, closest = np.split(sums, [MAX_ORDER, 2 * MAX_ORDER], -1)
    penalty = np.exp(1 - 1 / _ratio(made[..., :1], closest).clip(max=1))
    precisions = _ratio(matched, made).cumprod(-1)
    return np.asarray(penalty * precisions ** (1 / np.arange(1, MAX_ORDER + 1)))


def _closest_lengths(corpus: Corpus) -> NDArray[np.int64]:
    candidate_lengths = corpus.lengths[corpus.candidate_of_image]
    images = corpus.image_of_caption[corpus.is_reference]
    lengths = corpus.lengths[corpus.is_reference]
    # Within each image the closest reference comes first, and the shorter one on a tie.
    ranked = np.lexsort((lengths, np.abs(lengths - candidate_lengths[images]), images))
    closest = ranked[np.cumsum(corpus.reference_counts) - corpus.reference_counts]
    return np.asarray(lengths[closest])


def _ratio(above: Floats, below: Floats) -> Floats:
    return (above + _ADDED_ABOVE) / (below + _ADDED_BELOW)
