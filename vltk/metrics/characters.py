"""The tokenizer of the `character` protocol, for scripts without spaces between words."""

import unicodedata

import regex

from vltk.metrics.ptb import tokenize

# Line_Break=SA is Thai, Lao, Khmer, Myanmar and related scripts. Script extensions add the
# characters that Japanese scripts share, such as the prolonged sound mark.
_UNSPACED_CHARACTER = regex.compile(
    r"((?=[\p{L}\p{Nl}])[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Line_Break=SA}]\p{M}*)"
)
_WIDTH_VARIANTS = regex.compile(r"\p{Block=HalfwidthAndFullwidthForms}+")
_SEPARATOR = regex.compile(
    r"(?=\p{P})[\p{scx=Han}\p{scx=Katakana}\p{Thai}\p{Khmer}\p{Myanmar}]|\N{ZERO WIDTH SPACE}"
)
_WORD = regex.compile(r"\w+")


def tokenize_characters(text: str) -> list[str]:
    """Return one token for each character of an unspaced script, with its combining marks.

    The punctuation of those scripts is dropped. All other text is tokenized as under `coco`.
    """
    text = _WIDTH_VARIANTS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _SEPARATOR.sub(" ", unicodedata.normalize("NFC", text))
    tokens = []
    for index, segment in enumerate(_UNSPACED_CHARACTER.split(text)):
        if index % 2:  # the pattern's capture group
            tokens.append(segment)
        else:
            tokens += tokenize(segment)
    return tokens


def is_mostly_unspaced(text: str) -> bool:
    """Return whether `text` has more characters of unspaced scripts than other words."""
    if text.isascii():
        return False
    remainder, character_count = _UNSPACED_CHARACTER.subn(" ", text)
    return bool(character_count > len(_WORD.findall(remainder)))
