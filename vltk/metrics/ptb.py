"""Penn Treebank tokens as the COCO caption protocol makes them, without Java."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from vltk.metrics.ptb_characters import OTHER_LETTER, outline
from vltk.metrics.ptb_rules import SPLIT_WORDS, Rule, rules

# Brackets are missing on purpose: the protocol lists them in upper case, so they survive it.
_DROPPED = frozenset(["''", "'", "``", "`", ".", "?", "!", ",", ":", ";", "-", "--", "..."])

# Where a rule may read across a space. Opening with one character class lets the search skip ahead.
_MAY_CROSS_A_SPACE = re.compile(
    r"""[\d).<] (?:
        (?<=<)                                   # <a href>
        | \s\d                                   # 3 1/2, (555) 123 4567, no. 5
        | (?<=[A-Za-z]\.) (?<![A-Za-z]{2}\.)     # plan B. The
    )""",
    re.VERBOSE,
)
_NOT_SPACE = re.compile(r"\S")
_PLAIN_WORD = re.compile(rf"[A-Za-z{OTHER_LETTER}]+(?=\s)")
_SOFT_HYPHEN = "\xad"


def tokenize(text: str) -> list[str]:
    """Split a caption into lower-case tokens, without its punctuation."""
    if _MAY_CROSS_A_SPACE.search(text):
        # The official tokeniser reads on into the next caption to decide whether a last "B."
        # ends a sentence. The best guess at how that one begins is how this one does.
        return _scan(text, next_word=text.split(maxsplit=1)[0])
    return list(chain.from_iterable(map(_tokenize_chunk, text.split())))


@lru_cache(maxsize=1 << 16)
def _tokenize_chunk(chunk: str) -> tuple[str, ...]:
    if chunk.isalpha() and chunk.lower() not in SPLIT_WORDS:
        return (chunk.lower(),)
    return tuple(_scan(chunk))


def _scan(text: str, next_word: str = "") -> list[str]:
    spelled = (rule.spell(piece) if rule else piece for rule, piece in _pieces(text, next_word))
    return [token.lower() for token in spelled if token and token not in _DROPPED]


def _pieces(text: str, next_word: str) -> Iterator[tuple[Rule | None, str]]:
    text = text.replace(_SOFT_HYPHEN, "")
    shape = f"{outline(text)}\n{outline(next_word)}\n"
    position = 0
    while found := _NOT_SPACE.search(shape, position, len(text)):
        start = found.start()
        plain = _PLAIN_WORD.match(shape, start)
        if plain and plain[0].lower() not in SPLIT_WORDS:
            rule, position = None, plain.end()
        else:
            rule, position = _longest_match(shape, start)
        yield rule, text[start:position]


def _longest_match(shape: str, start: int) -> tuple[Rule, int]:
    """The rule that reads furthest from `start`, the first on a tie, and its token's end."""
    matches = ((rule, match) for rule in rules() if (match := rule.pattern.match(shape, start)))
    rule, match = max(matches, key=lambda pair: pair[1].end())
    return rule, match.end("token")
