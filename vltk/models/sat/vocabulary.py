"""Whole words and their ids."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from vltk.metrics.characters import is_mostly_unspaced, tokenize_characters
from vltk.metrics.ptb import tokenize

END, UNKNOWN = 0, 1

_MAX_SEGMENTED_WORD_LENGTH = 3  # mean characters per word
_BRACKET = re.compile(r"-[lr][rsc]b-")
_SPACE_BEFORE_CLITIC = re.compile(r" (?=(?:'s|'re|'ve|'ll|'d|'m|n't)(?: |$))")


def split_words(caption: str, *, split_characters: bool | None = False) -> list[str]:
    """Return the tokens that the metrics use for `caption`, without the bracket tokens."""
    tokens = tokenize_characters(caption) if split_characters else tokenize(caption)
    return [token for token in tokens if not _BRACKET.fullmatch(token)]


def needs_character_tokens(captions: Sequence[str]) -> bool:
    """Return whether most `captions` are in an unspaced script and not segmented into words."""
    unspaced_captions = [caption for caption in captions if is_mostly_unspaced(caption)]
    if 2 * len(unspaced_captions) <= len(captions):
        return False
    word_count = sum(len(caption.split()) for caption in unspaced_captions)
    character_count = sum(len(tokenize_characters(caption)) for caption in unspaced_captions)
    return character_count > _MAX_SEGMENTED_WORD_LENGTH * word_count


class Vocabulary:
    def __init__(self, words: Sequence[str] = ("<end>", "<unknown>")) -> None:
        self.words = list(words)
        self.ids = {word: index for index, word in enumerate(words) if index > UNKNOWN}

    def __len__(self) -> int:
        return len(self.words)

    def extended(self, counts: Counter[str], min_count: int, max_size: int) -> Vocabulary:
        """Add the most frequent new words. The old ones keep their ids."""
        new = [word for word in counts if counts[word] >= min_count and word not in self.ids]
        new.sort(key=lambda word: (-counts[word], word))
        return Vocabulary(self.words + new[: max(0, max_size - len(self))])

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self.ids.get(word, UNKNOWN) for word in words] + [END]

    def spell(self, ids: Iterable[int]) -> list[str]:
        return [self.words[index] for index in ids]


def join_words(words: Iterable[str], *, split_characters: bool | None = False) -> str:
    """Invert `split_words`: no space precedes a clitic or separates two character tokens."""
    if split_characters:
        words = [
            "".join(group) if is_unspaced else " ".join(group)
            for is_unspaced, group in groupby(words, key=is_mostly_unspaced)
        ]
    return _SPACE_BEFORE_CLITIC.sub("", " ".join(words))
