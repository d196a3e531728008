"""The encoding of a user's text file: Unicode, Windows-1252, or an error."""

import codecs
import re
from contextlib import suppress
from pathlib import Path

from vltk.errors import VltkError

_WINDOWS_CODE_PAGES = (
    *("cp874", "cp932", "gb18030", "cp949", "big5hkscs"),
    *(f"cp{number}" for number in range(1250, 1259)),
)
_MIN_CONFIDENCE_RATIO = 0.6  # of Windows-1252 to the most probable code page
_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
# What chardet accepts as Windows-1252 but is not: UTF-8 in a mixed file, Mac Roman and Turkish.
_MOJIBAKE = re.compile("[ÂÃ][^\x00-\x7fÀ-ÿ]|â[€\u201a]|[a-z][ŽŸŒ]|[ðþýÐÞÝ]")


def detect_encoding(path: Path, content: bytes, hint: str) -> str:
    """Return "utf-8", "utf-16" or "cp1252" for `content`, the bytes of the file at `path`.

    Raises:
        VltkError: If another encoding is more probable. The message ends with `hint`.
    """
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in content:
        raise VltkError(f"{path} holds NUL characters, as UTF-16 without a BOM does. {hint}")
    with suppress(UnicodeDecodeError):
        content.decode("utf-8")
        return "utf-8"
    western_text = content.decode("cp1252", "replace")
    if match := _MOJIBAKE.search(western_text):
        line_number = western_text.count("\n", 0, match.start()) + 1
        raise VltkError(
            f"{path}, line {line_number}: the encoding is not UTF-8, and Windows-1252 gives "
            f"{match[0]!r}, which suggests another encoding or a mixture. {hint}"
        )
    if not _is_probably_windows_1252(content):
        raise VltkError(
            f"{path}: the encoding is not UTF-8 or UTF-16, and probably not Windows-1252. {hint}"
        )
    return "cp1252"


def _is_probably_windows_1252(content: bytes) -> bool:
    from chardet import detect_all

    # ASCII words would dilute chardet's statistics, which are also poor for upper-case text.
    sample = b" ".join(
        word.decode("latin-1").lower().encode("latin-1") if word.isupper() else word
        for word in dict.fromkeys(_WORD.findall(content))
        if len(word) > 1 and not word.isascii()
    )
    if not sample:  # only isolated characters, such as currency symbols
        return True
    candidates = detect_all(sample, ignore_threshold=True, include_encodings=_WINDOWS_CODE_PAGES)
    min_confidence = _MIN_CONFIDENCE_RATIO * candidates[0]["confidence"]
    return any(
        sample.decode(candidate["encoding"], "replace") == sample.decode("cp1252", "replace")
        for candidate in candidates
        if candidate["encoding"] and candidate["confidence"] >= min_confidence
    )
