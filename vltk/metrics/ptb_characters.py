"""The classes of character that the Treebank rules tell apart."""

import unicodedata
from functools import lru_cache

# One stand-in for each class beyond ASCII keeps the rules short and quick to compile.
OTHER_LETTER = "é"
OTHER_DIGIT = "\N{ARABIC-INDIC DIGIT TWO}"
MARK = "\N{COMBINING ACUTE ACCENT}"

# Symbols that are tokens. The protocol deletes the rest, most emoji among them.
SYMBOLS = (
    r"!-~\xa1\xa5-\xa9\xac\xae-\xb4\xb6-\xb9\xbf\xd7\xf7\u037e\u0387\u0589\u05be\u05c0\u05c3"
    r"\u05c6\u05f3\u05f4\u0600-\u0603\u0606-\u060c\u0614\u061b\u061e\u061f\u066a\u066d\u06d4"
    r"\u0700-\u070d\u07f6-\u07f8\u0964\u0965\u0e3f\u0e4f\u1fbd\u2016\u2017\u201a\u201e-\u2023"
    r"\u2030-\u2038\u203b\u203e-\u2042\u2044\u20a4\u2100-\u214f\u2155-\u215e\u2190-\u2bff"
    r"\u3001\u3002\u3012\u30fb\uff01-\uff65\uffe0\uffe1\uffe5\uffe6"
)


def outline(text: str) -> str:
    """The text, as long as before, with stand-ins for spaces, other letters, digits and marks."""
    return text if text.isascii() and text.isprintable() else "".join(map(_stand_in, text))


@lru_cache(maxsize=1 << 13)
def _stand_in(character: str) -> str:
    if character.isspace():
        return " "
    if character.isascii():
        return character
    if character.isalpha():
        return OTHER_LETTER
    if character.isdecimal():
        return OTHER_DIGIT
    if unicodedata.category(character) in ("Mn", "Mc"):
        # Variation selectors style an emoji and are no part of a word.
        return character if "VARIATION" in unicodedata.name(character, "") else MARK
    return character
