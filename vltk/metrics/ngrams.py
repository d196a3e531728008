"""Captions as integer words, and the n-gram counts that BLEU and CIDEr-D share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Tokens = Sequence[str]

MAX_ORDER = 4


@dataclass(frozen=True)
class NgramCounts:
    """One row for each distinct n-gram of each caption, sorted by n-gram and then by caption.

    The rows of one n-gram in one image form a group. The candidate's row, if any, leads it.
    """

    ngram: Integers
    caption: Integers
    count: Integers
    group: Integers
    group_starts: Integers
    count_in_candidate: Integers
    """For each group."""
    most_in_a_reference: Integers
    """For each group."""


class Corpus:
    """Tokenised captions, numbered image by image: the candidate, then its references."""

    def __init__(
        self, candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]
    ) -> None:
        captions: list[Tokens] = []
        for candidate, its_references in zip(candidates, references, strict=True):
            captions.append(candidate)
            captions.extend(its_references)
        self._words, self.lengths = _number_words([_as_words(caption) for caption in captions])

        self.image_count = len(candidates)
        self.reference_counts: Integers = np.array([len(r) for r in references], dtype=np.int64)
        sizes = self.reference_counts + 1
        self.image_of_caption: Integers = np.repeat(np.arange(self.image_count), sizes)
        self.candidate_of_image: Integers = np.cumsum(sizes) - sizes
        self.is_reference = np.ones(len(captions), dtype=np.bool_)
        self.is_reference[self.candidate_of_image] = False

    @cached_property
    def ngram_counts(self) -> list[NgramCounts]:
        """The counts for n = 1 to MAX_ORDER."""
        caption = np.repeat(np.arange(len(self.lengths)), self.lengths)
        starts = np.arange(len(self._words))
        words_left = np.cumsum(self.lengths)[caption] - starts
        ngrams = self._words
        counts = [self._count(ngrams, caption)]
        for order in range(2, MAX_ORDER + 1):
            fits = words_left[starts] >= order
            starts = starts[fits]
            ngrams = _pack(ngrams[fits], self._words[starts + order - 1])
            counts.append(self._count(ngrams, caption[starts]))
        return counts

    def _count(self, ngrams: Integers, captions: Integers) -> NgramCounts:
        keys, count = np.unique(_pack(ngrams, captions), return_counts=True)
        ngram_keys, caption = np.divmod(keys, _bound(captions))
        starts_ngram = np.diff(ngram_keys, prepend=-1) != 0
        starts_group = starts_ngram | (np.diff(self.image_of_caption[caption], prepend=-1) != 0)
        group_starts = np.flatnonzero(starts_group)
        count_in_reference = count * self.is_reference[caption]
        return NgramCounts(
            ngram=np.cumsum(starts_ngram) - 1,
            caption=caption,
            count=count,
            group=np.cumsum(starts_group) - 1,
            group_starts=group_starts,
            count_in_candidate=(count - count_in_reference)[group_starts],
            most_in_a_reference=np.maximum.reduceat(count_in_reference, group_starts),
        )


def _pack(major: Integers, minor: Integers) -> Integers:
    """One integer for each pair. The integers sort as the pairs do."""
    if _bound(major) * _bound(minor) > np.iinfo(np.int64).max:
        # Ranks are smaller than the corpus is long, so they fit. They cost a sort, hence the test.
        major = np.unique(major, return_inverse=True)[1].astype(np.int64, copy=False)
    return major * _bound(minor) + minor


def _bound(values: Integers) -> int:
    return int(values.max(initial=0)) + 1


def _as_words(caption: Tokens) -> Tokens:
    # The protocol's BLEU and CIDEr-D split "3 1/2" at its no-break space; its ROUGE-L does not.
    text = " ".join(caption)
    return text.split() if "\N{NO-BREAK SPACE}" in text else caption


def _number_words(captions: Sequence[Tokens]) -> tuple[Integers, Integers]:
    """All tokens end to end, each distinct one as its own integer, and each caption's length."""
    tokens = list(chain.from_iterable(captions))
    numbers = {token: number for number, token in enumerate(dict.fromkeys(tokens))}
    return (
        np.fromiter(map(numbers.__getitem__, tokens), dtype=np.int64, count=len(tokens)),
        np.fromiter(map(len, captions), dtype=np.int64, count=len(captions)),
    )
