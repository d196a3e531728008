"""Per-field statistics for spacing correction and for the match probability of an extracted text.

They are counts over character patterns, in which every letter is "A" and every digit is "9". No
letter or digit of a training value is stored, in plain text or as a hash.
"""

import math
import string
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, model_validator

from vltk.metrics.values import says_the_same, squeeze
from vltk.models.fields.memory_v1 import HashedStatistics, find_word_starts

Counts = dict[str, tuple[int, int]]  # context: (positive count, total count)

# Characters on each side of a gap; each radius backs off to the one before. Larger radii would
# store a value's whole sequence of word lengths, which can identify it in a list of candidates.
_SPACING_RADII = (1, 2)
_SPACING_PRIOR_WEIGHT = 2
_MATCH_RADIUS = 2
_MATCH_PRIOR_WEIGHT = 16
_DEFAULT_MATCH_PROBABILITY = 0.8
_DEFAULT_MATCH_WEIGHT = 2
_ANY_CONTEXT = "*"


class Pair(NamedTuple):
    name: str
    found: str  # as the page has it
    typed: str


class Memory(BaseModel):
    spacing_counts: dict[str, Counts] = {}  # by field name: gaps where the annotation has a space
    match_counts: dict[str, Counts] = {}  # by field name: texts that equal their annotation
    # Only in a loaded version 1 model, whose predictions it keeps equal. Never serialized.
    hashed_statistics: HashedStatistics | None = Field(None, exclude=True, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _convert_version_1(cls, content: Any) -> Any:
        """Keep version 1 hashes in memory, and convert the counts that identify no value."""
        if not isinstance(content, dict) or "texts" not in content:
            return content
        statistics = HashedStatistics.model_validate(content)
        match_totals = statistics.count_matches()
        return {
            "hashed_statistics": statistics,
            "match_counts": {name: {_ANY_CONTEXT: total} for name, total in match_totals.items()},
            "spacing_counts": {
                name: {
                    _format_context(1, *gap): counts
                    for gap, counts in statistics.count_spaces_by_character_class(name).items()
                }
                for name in match_totals
            },
        }

    @classmethod
    def learn(cls, pairs: Sequence[Pair]) -> Memory:
        """Count spaces and matches in `pairs` of page text and annotated value."""
        memory = cls()
        for field_name, page_text, annotated_value in pairs:
            match_counts = memory.match_counts.setdefault(field_name, {})
            is_match = says_the_same(page_text, annotated_value)
            for context in (_ANY_CONTEXT, *_list_match_contexts(page_text)):
                _increment_count(match_counts, context, is_match)

            word_starts = find_word_starts(annotated_value)
            # Case folding can change a text's length, as with "ß".
            has_equal_length = len(find_word_starts(page_text)) == len(word_starts)
            if not has_equal_length or squeeze(page_text) != squeeze(annotated_value):
                continue
            spacing_counts = memory.spacing_counts.setdefault(field_name, {})
            for radius in _SPACING_RADII:
                contexts = _iterate_contexts(page_text, radius)
                for context, has_space in zip(contexts, word_starts[1:], strict=True):
                    _increment_count(spacing_counts, context, has_space)
        for counts_by_field in (memory.spacing_counts, memory.match_counts):
            for field_name, counts in counts_by_field.items():
                # Insertion order would spell out the first value's whole pattern.
                counts_by_field[field_name] = dict(sorted(counts.items()))
        return memory

    def mend_spacing(self, name: str, text: str) -> str:
        """Return the characters of `text`, spaced like the annotations of the field `name`."""
        if self.hashed_statistics is not None:
            return self.hashed_statistics.correct_spacing(name, text)
        counts = self.spacing_counts.get(name, {})
        probabilities = [float(has_space) for has_space in find_word_starts(text)[1:]]
        for radius in _SPACING_RADII:
            probabilities = [
                _smooth_rate(counts, context, prior, _SPACING_PRIOR_WEIGHT)
                for context, prior in zip(
                    _iterate_contexts(text, radius), probabilities, strict=True
                )
            ]
        characters = "".join(text.split())
        return characters[:1] + "".join(
            f" {character}" if probability > 0.5 else character
            for character, probability in zip(characters[1:], probabilities, strict=True)
        )

    def trust(self, name: str, text: str) -> float:
        """Return the probability that `text` equals its annotation, given a correct span."""
        if self.hashed_statistics is not None:
            return self.hashed_statistics.estimate_match_probability(name, text)
        counts = self.match_counts.get(name, {})
        field_rate = _smooth_rate(
            counts, _ANY_CONTEXT, _DEFAULT_MATCH_PROBABILITY, _DEFAULT_MATCH_WEIGHT
        )
        field_logit = _compute_logit(field_rate)
        offsets = [
            _compute_logit(_smooth_rate(counts, context, field_rate, _MATCH_PRIOR_WEIGHT))
            - field_logit
            for context in _list_match_contexts(text)
        ]
        # Overlapping contexts are correlated, so naive Bayes' plain sum would be overconfident.
        logit = field_logit + sum(offsets) / math.sqrt(max(1, len(offsets)))
        return (1 + math.tanh(logit / 2)) / 2  # the sigmoid, without overflow


def _classify_character(character: str) -> str:
    """Return "A" for a letter or mark, "9" for a numeral, ASCII punctuation itself, else "S"."""
    if character in string.punctuation:
        return character
    category = unicodedata.category(character)[0]
    return {"L": "A", "M": "A", "N": "9"}.get(category, "S")


def _iterate_contexts(text: str, radius: int) -> Iterator[str]:
    """Yield the pattern around each gap between two non-space characters of `text`."""
    pattern = "".join(map(_classify_character, "".join(text.split())))
    word_starts = find_word_starts(text)
    for index in range(1, len(pattern)):
        left, right = pattern[max(0, index - radius) : index], pattern[index : index + radius]
        yield _format_context(radius, left, word_starts[index], right)


def _format_context(radius: int, left: str, has_space: bool, right: str) -> str:
    return f"{radius}:{left}{' ' if has_space else 'x'}{right}"  # "x" is in no pattern


def _list_match_contexts(text: str) -> list[str]:
    return sorted(set(_iterate_contexts(text, _MATCH_RADIUS)))


def _increment_count(counts: Counts, context: str, is_positive: bool) -> None:
    positive_count, total_count = counts.get(context, (0, 0))
    counts[context] = positive_count + is_positive, total_count + 1


def _smooth_rate(counts: Counts, context: str, prior: float, prior_weight: float) -> float:
    positive_count, total_count = counts.get(context, (0, 0))
    return (positive_count + prior_weight * prior) / (total_count + prior_weight)


def _compute_logit(probability: float) -> float:
    return math.log(probability / (1 - probability))
