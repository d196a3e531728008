"""Parse a date in any order, language and era into all of its possible values."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from vltk.metrics.cldr import (
    BUDDHIST_YEAR_OFFSET,
    ERAS,
    fold_text,
    load_locale_index,
    make_key,
    split_words,
)

_MAX_DATE_LENGTH = 60
_MIN_YEAR, _MAX_YEAR = 1900, 2099
_CENTURY_PIVOT = 69  # as in POSIX: 68 is 2068, and 69 is 1969
_MIN_BUDDHIST_SHORT_YEAR = 43  # 2543 is the Gregorian year 2000
_MIN_ABBREVIATION_LENGTH = 3
_ERA_BY_KEY = {make_key(name): era for names, era in ERAS.items() for name in names}
_ERA = re.compile(
    r"^\(?([mtshr])\.?(?=\d{1,2}(?:\.|/|-|年))|(" + "|".join(
        re.escape(fold_text(name)).replace(r"\.", r"\.? ?")
        for names in ERAS
        for name in names
        if len(name) > 1
    ) + ")"
)  # fmt: skip
_MIDNIGHT = re.compile(r"[ t]0?0:00(:00(\.0+)?)?$")
# Only after "T": with a space, a time is printed beside a date and is no part of the date's span.
_ISO_TIME = re.compile(r"(?<=^\d{4}-\d\d-\d\d)t\d\d:\d\d(:\d\d(\.\d+)?)?(z|[+-]\d\d:?\d\d)?$")
_UNEXPECTED_PUNCTUATION = re.compile(r"[!-&*+:-@\[-`{-~]")
_NUMERIC_SEPARATOR = re.compile(r"[ ,./\u2010-\u2015\u2212\u00b7-]+")
_YEAR_MARKER = re.compile(" ?[年년]")
# CLDR has these in its spell-out rules, which babel omits.
ORDINAL_SUFFIXES = frozenset({"st", "nd", "rd", "th", "er", "o", "e", "ste"})
_CONNECTORS = ORDINAL_SUFFIXES | {"of", "del", "r", "ngay", "nam"}


class DateReading(NamedTuple):
    value: date
    order: str  # "dmy", "mdy" or "ymd"
    language: str | None = None  # of the month name; None for a numeric month


class _Parts(NamedTuple):
    order: str
    day: str
    month: int
    year: str
    language: str | None = None


@lru_cache(1 << 16)
def parse_date(text: str) -> frozenset[DateReading]:
    """Return every date that the whole of `text` may denote."""
    if len(text) > _MAX_DATE_LENGTH:
        return frozenset()
    text = _MIDNIGHT.sub("", _ISO_TIME.sub("", fold_text(text).strip()))
    era = None
    if match := _ERA.search(text):
        era = _ERA_BY_KEY[make_key(match[1] or match[2])]
        text = f"{text[: match.start()]} {text[match.end() :]}".strip().replace("元年", "1年")
    if _UNEXPECTED_PUNCTUATION.search(text):
        return frozenset()
    tokens = re.split(r"([0-9]+)", text)
    gaps, numbers = tokens[::2], tokens[1::2]
    if len(numbers) == 1 and len(numbers[0]) == 8 and not "".join(gaps):
        (digits,) = numbers
        candidates = [
            *_assign_numbers([digits[:2], digits[2:4], digits[4:]], ["dmy", "mdy"]),
            *_assign_numbers([digits[:4], digits[4:6], digits[6:]], ["ymd"]),
        ]
    elif len(numbers) == 2:
        candidates = list(_parse_named_month(gaps, numbers))
    elif len(numbers) == 3:
        starts_with_year = bool(_YEAR_MARKER.match(gaps[1]) or (era and era[0] > 0))
        candidates = list(_parse_numeric_month(gaps, numbers, starts_with_year))
    else:
        return frozenset()
    readings = set()
    for parts in candidates:
        year = _resolve_year(parts, era)
        if _MIN_YEAR <= year <= _MAX_YEAR and len(parts.day) <= 2:
            with suppress(ValueError):
                value = date(year, parts.month, int(parts.day))
                readings.add(DateReading(value, parts.order, parts.language))
    return frozenset(readings)


def is_date_word(word: str) -> bool:
    """Return whether `word` is a month name, an era, an ordinal suffix or a marker such as 年."""
    key = make_key(word)
    if key in ORDINAL_SUFFIXES or key in _ERA_BY_KEY:
        return len(key) > 1
    index = load_locale_index()
    return key in index.months or (not key.isascii() and key in index.date_literals)


def _parse_numeric_month(
    gaps: Sequence[str], numbers: Sequence[str], starts_with_year: bool
) -> Iterator[_Parts]:
    orders = ["ymd"] if starts_with_year else ["dmy", "mdy", "ymd"]
    for gap in gaps[1:3]:
        if not _NUMERIC_SEPARATOR.fullmatch(gap):
            words = split_words(gap)
            if not words or not _is_filler(words):
                return
            if not starts_with_year:  # "12 tháng 3 năm 2024"
                orders = ["dmy"] if len(numbers[2]) == 4 else []
    if _is_affix(gaps[0], punctuation="(") and _is_affix(gaps[3], punctuation=".)"):
        yield from _assign_numbers(numbers, orders)


def _assign_numbers(numbers: Sequence[str], orders: Sequence[str]) -> Iterator[_Parts]:
    for order in orders:
        day, month, year = (numbers[order.index(letter)] for letter in "dmy")
        if len(month) <= 2:
            yield _Parts(order, day, int(month), year)


def _parse_named_month(gaps: Sequence[str], numbers: Sequence[str]) -> Iterator[_Parts]:
    first, second = numbers
    is_amount = gaps[1] in (".", ",") and len(second) == 2
    if max(len(first), len(second)) > 4 or is_amount:
        return
    leading_words, middle_words = split_words(gaps[0]), split_words(gaps[1])
    if not _is_affix(gaps[2], punctuation=".)"):
        has_year_literal = len(first) == 4 and middle_words and _is_filler(middle_words)
        if has_year_literal and _is_affix(gaps[0], punctuation="("):  # "2024. gada 25. dec."
            for language, month in _find_months(split_words(gaps[2]), allow_weekday=False):
                yield _Parts("ymd", second, month, first, language)
        return
    if middle_words and _is_affix(gaps[0], punctuation="("):
        for language, month in _find_months(middle_words, allow_weekday=False):
            if len(first) == 4:  # a two-digit year never precedes a month name
                yield _Parts("ymd", second, month, first, language)
            else:
                yield _Parts("dmy", first, month, second, language)
    if leading_words and _is_filler(middle_words):
        for language, month in _find_months(leading_words, allow_weekday=True):
            yield _Parts("mdy", first, month, second, language)


def _find_months(words: Sequence[str], allow_weekday: bool) -> set[tuple[str, int]]:
    """Return (language, month) for the longest run of `words` that has only filler around it."""
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            before, after = words[:start], words[start + length :]
            if not _is_filler(after):
                continue
            is_valid_prefix = _is_filler(before) or (allow_weekday and _is_weekday(before))
            if is_valid_prefix and (months := _look_up_month("".join(words[start:][:length]))):
                return months
    return set()


@lru_cache(1 << 12)
def _look_up_month(key: str) -> set[tuple[str, int]]:
    """Match `key` as a CLDR name or else as a prefix of one. An English name takes precedence."""
    months = load_locale_index().months
    is_too_short = len(key) < (_MIN_ABBREVIATION_LENGTH if key.isascii() else 2)
    if is_too_short:
        return set()
    if key not in months:
        key = _strip_literals(key)
    names = [key] if key in months else [name for name in months if name.startswith(key)]
    matches = {
        (language, month)
        for name in names
        for language, numbers in months[name].items()
        for month in numbers
    }
    english_months = {month for language, month in matches if language == "en"}
    return {match for match in matches if not english_months or match[1] in english_months}


def _strip_literals(key: str) -> str:
    """Remove a pattern literal that some scripts attach to a name, as 日 in "日水曜日"."""
    index = load_locale_index()
    for literal in () if key.isascii() else sorted(index.date_literals):
        for name in (key.removeprefix(literal), key.removesuffix(literal)):
            if name in index.months or name in index.weekdays:
                return name
    return key


def _is_filler(words: Sequence[str]) -> bool:
    return all(word in _CONNECTORS or word in load_locale_index().date_literals for word in words)


def _is_weekday(words: Sequence[str]) -> bool:
    """Return whether `words` are one weekday name, with optional filler on either side."""
    weekdays = load_locale_index().weekdays
    for start in range(len(words)):
        for end in range(start + 1, len(words) + 1):
            key = "".join(words[start:end])
            is_long_enough = len(key) >= _MIN_ABBREVIATION_LENGTH or not key.isascii()
            is_name = key in weekdays or _strip_literals(key) in weekdays
            if is_name and is_long_enough and _is_filler([*words[:start], *words[end:]]):
                return True
    return False


def _is_affix(gap: str, punctuation: str) -> bool:
    """Return whether `gap` may precede or follow a date: `punctuation`, a weekday or filler."""
    if words := split_words(gap):
        return _is_filler(words) or _is_weekday(words)
    return gap in ("", *punctuation)


def _resolve_year(parts: _Parts, era: tuple[int, int] | None) -> int:
    """Return the Gregorian year, or 0 if `parts.year` is not a year."""
    if len(parts.year) > 4:
        return 0
    year, is_short = int(parts.year), len(parts.year) == 2
    is_buddhist = era is not None and era[0] == BUDDHIST_YEAR_OFFSET
    if is_short and (is_buddhist or (parts.language == "th" and year >= _MIN_BUDDHIST_SHORT_YEAR)):
        return 2500 + year + BUDDHIST_YEAR_OFFSET
    if era is not None:
        offset, year_count = era
        return offset + year if 1 <= year <= year_count else 0
    if is_short:
        return year + (2000 if year < _CENTURY_PIVOT else 1900)
    # Without a Thai month name, a number such as 2550 is more often part of an identifier.
    if year > _MAX_YEAR and (parts.language == "th" or 2540 <= year < 2600):
        return year + BUDDHIST_YEAR_OFFSET
    return year
