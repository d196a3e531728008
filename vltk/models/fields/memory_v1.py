"""Read-only field statistics of format version 1, which are keyed by hashes of training text.

The hashes can be inverted by enumeration, so they are never written. The normalization here
defines the stored keys, and must not follow changes to `vltk.metrics.values`.
"""

import re
import string
from itertools import product

from pydantic import BaseModel

from vltk.data.seeding import seed_from

_MAX_NEW_WORD_FRACTION = 0.35


class HashedStatistics(BaseModel):
    spaces: dict[str, tuple[int, int]] = {}  # each value is (positive count, total count)
    texts: dict[str, tuple[int, int]] = {}
    novelty: dict[str, tuple[int, int]] = {}  # keyed by "FIELD_NAME NOVELTY_LEVEL"
    words: dict[str, int] = {}

    def correct_spacing(self, field_name: str, text: str) -> str:
        """Return the characters of `text`, spaced like the annotations of `field_name`."""
        characters, word_starts = "".join(text.split()), find_word_starts(text)
        digits_masked = re.sub(r"\d", "9", characters)
        pattern = re.sub(r"[^\W\d]", "A", digits_masked)
        sources = ((pattern, 1), (digits_masked, 2), (digits_masked, 6))
        parts = [characters[:1]]
        for index in range(1, len(characters)):
            probability = float(word_starts[index])
            for level, (source, radius) in enumerate(sources):
                left, right = source[max(0, index - radius) : index], source[index : index + radius]
                key = _hash_key(
                    field_name, word_starts[index], level, (left.lower(), right.lower())
                )
                space_count, total_count = self.spaces.get(key, (0, 0))
                probability = (space_count + 2 * probability) / (total_count + 2)
            parts.append(f" {characters[index]}" if probability > 0.5 else characters[index])
        return "".join(parts)

    def estimate_match_probability(self, field_name: str, text: str) -> float:
        """Return the probability that `text` equals its annotation, given a correct span."""
        word_keys = {_hash_key(field_name, word) for word in re.findall(r"\w+", text.casefold())}
        new_word_count = sum(key not in self.words for key in word_keys)
        level = bool(new_word_count) + (new_word_count > _MAX_NEW_WORD_FRACTION * len(word_keys))
        match_count, total_count = self.novelty.get(f"{field_name} {level}", (0, 0))
        prior = (match_count + 1.6) / (total_count + 2)
        text_key = _hash_key(field_name, "".join(text.casefold().split()))
        match_count, total_count = self.texts.get(text_key, (0, 0))
        return (match_count + prior) / (total_count + 1)

    def count_matches(self) -> dict[str, tuple[int, int]]:
        """Return (match count, total count) by field name, over the texts that occurred once."""
        totals: dict[str, tuple[int, int]] = {}
        for key, (match_count, total_count) in self.novelty.items():
            field_name = key.rpartition(" ")[0]
            previous_matches, previous_total = totals.get(field_name, (0, 0))
            totals[field_name] = previous_matches + match_count, previous_total + total_count
        return totals

    def count_spaces_by_character_class(
        self, field_name: str
    ) -> dict[tuple[str, bool, str], tuple[int, int]]:
        """Return the spacing counts by (left class, space on the page, right class)."""
        classes, counts = "A9" + string.punctuation, {}
        for left, has_space, right in product(classes, (False, True), classes):
            key = _hash_key(field_name, has_space, 0, (left.lower(), right.lower()))
            if key in self.spaces:
                counts[left, has_space, right] = self.spaces[key]
        return counts


def find_word_starts(text: str) -> list[bool]:
    """Return, for each non-space character of `text`, whether it starts a word."""
    return [index == 0 for word in text.split() for index in range(len(word))]


def _hash_key(*parts: object) -> str:
    return f"{seed_from(*parts) % 16**12:x}"
