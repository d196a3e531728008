"""CIDEr-D (Vedantam et al. 2015) under the COCO caption protocol."""

import numpy as np
from numpy.typing import NDArray

from vltk.metrics.ngrams import MAX_ORDER, Corpus, NgramCounts

_LENGTH_SIGMA = 6.0


def cider_by_image(corpus: Corpus) -> NDArray[np.float64]:
    """Each image's CIDEr-D, from 0 to 10. The corpus score is their mean."""
    similarity = sum(_similarity_to_candidate(corpus, c) for c in corpus.ngram_counts) / MAX_ORDER
    # The protocol measures length in bigrams, so an empty caption is as long as one word.
    bigrams = np.maximum(corpus.lengths - 1, 0)
    length_gap = bigrams - bigrams[corpus.candidate_of_image][corpus.image_of_caption]
    penalised = similarity * np.exp(-(length_gap**2) / (2 * _LENGTH_SIGMA**2))
    totals = np.bincount(corpus.image_of_caption, weights=penalised * corpus.is_reference)
    return np.asarray(10 * totals / corpus.reference_counts, dtype=np.float64)


def _similarity_to_candidate(corpus: Corpus, counts: NgramCounts) -> NDArray[np.float64]:
    """For each caption, the clipped cosine between its TF-IDF vector and its candidate's."""
    images_with_ngram = np.bincount(
        counts.ngram[counts.group_starts], weights=counts.most_in_a_reference > 0
    )
    idf = np.log(corpus.image_count / np.maximum(images_with_ngram, 1))[counts.ngram]
    weight = counts.count * idf
    clipped = np.minimum(counts.count_in_candidate[counts.group], counts.count) * idf

    captions = len(corpus.lengths)
    products = np.bincount(counts.caption, weights=clipped * weight, minlength=captions)
    norms = np.sqrt(np.bincount(counts.caption, weights=weight**2, minlength=captions))
    scale = norms * norms[corpus.candidate_of_image][corpus.image_of_caption]
    return np.asarray(products / np.where(scale > 0, scale, 1), dtype=np.float64)
