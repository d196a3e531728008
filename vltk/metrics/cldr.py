"""Month names, weekday names and currency symbols from the Unicode CLDR, as `babel` ships it."""

import pickle
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

# Gregorian year = offset + year of the era, for at most `year_count` years. These are CLDR's
# `japanese`, `roc` and `buddhist` calendars, which babel omits: it ships only `gregorian`.
BUDDHIST_YEAR_OFFSET = -543
ERAS: Mapping[tuple[str, ...], tuple[int, int]] = {
    ("明治", "m"): (1867, 45),
    ("大正", "t"): (1911, 15),
    ("昭和", "s"): (1925, 64),
    ("平成", "h"): (1988, 99),  # documents issued before 2019 name later Heisei years
    ("令和", "r"): (2018, 99),
    ("中華民國", "中华民国", "民國", "民国"): (1911, 188),
    ("พ.ศ.",): (BUDDHIST_YEAR_OFFSET, 2642),
    ("ค.ศ.",): (0, 2099),
}


@dataclass
class LocaleIndex:
    """The names of all official languages. Keys are outputs of `make_key`."""

    months: dict[str, dict[str, set[int]]] = field(  # name -> language -> month numbers
        default_factory=lambda: defaultdict(lambda: defaultdict(set))
    )
    weekdays: set[str] = field(default_factory=set)
    date_literals: set[str] = field(default_factory=set)  # words of date patterns: "de", "年"
    magnitudes: set[str] = field(default_factory=set)  # "million", "k", "万"
    currencies: dict[str, set[str]] = field(  # symbol or code -> ISO 4217 codes
        default_factory=lambda: defaultdict(set)
    )


def fold_text(text: str) -> str:
    """Remove case, accents and invisible format characters, and convert digits to ASCII."""
    if text.isascii():
        return text.lower()
    characters = (
        str(unicodedata.decimal(character, character))
        for character in unicodedata.normalize("NFKD", text.casefold())
        if not unicodedata.combining(character) and unicodedata.category(character) != "Cf"
    )
    return unicodedata.normalize("NFC", "".join(characters))


def split_words(text: str) -> list[str]:
    """Return the runs of letters, vowel signs and currency symbols in `text`."""
    return "".join(
        character if re.match("L|M|Sc", unicodedata.category(character)) else " "
        for character in text
    ).split()


def make_key(text: str) -> str:
    return "".join(split_words(fold_text(text)))


def get_currency_codes(symbol: str) -> set[str]:
    """Return the ISO 4217 codes that `symbol` may denote, such as {"MYR"} for "RM"."""
    return load_locale_index().currencies.get(make_key(symbol), set())


def get_fraction_digits(currency_code: str) -> int:
    from babel.numbers import get_currency_precision

    return get_currency_precision(currency_code)


@cache
def load_locale_index() -> LocaleIndex:
    """Build the index on first use. Numeric dates and plain amounts never need it."""
    from babel.core import get_global

    index = LocaleIndex()
    current_codes = {
        code
        for currencies in get_global("territory_currencies").values()
        for code, _, end_date, is_tender in currencies
        if is_tender and (end_date is None or end_date[0] >= 2000)
    }
    for code in current_codes:
        index.currencies[make_key(code)].add(code)
    for language, data in _read_official_locales():
        for month, name in _iterate_names(data["months"]):
            if not re.search(r"\d", name):  # "3月" and "tháng 3" are read as numbers
                index.months[make_key(name)][language].add(month)
            else:
                index.date_literals.update(split_words(fold_text(name)))
        index.weekdays.update(make_key(name) for _, name in _iterate_names(data["days"]))
        for pattern in data["date_formats"].values():
            literals = re.sub(r"%\(\w+\)s", " ", getattr(pattern, "format", ""))
            index.date_literals.update(split_words(fold_text(literals)))
        for code, symbol in data["currency_symbols"].items():
            if code in current_codes:
                index.currencies[make_key(symbol)].add(code)
        for code, name in data["currency_names_plural"].items():
            if code in current_codes and len(name.get("other", "")) == 1:  # "円"
                index.currencies[make_key(name["other"])].add(code)
        for patterns_by_plural in data["compact_decimal_formats"].values():
            if isinstance(patterns_by_plural, dict):
                for patterns in patterns_by_plural.values():
                    index.magnitudes.update(make_key(p.suffix[0]) for p in patterns.values())
    index.currencies.pop("", None)
    index.magnitudes.discard("")
    return index


def _read_official_locales() -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Yield (language, data) for each locale of a language that is official in some territory."""
    from babel.core import get_global
    from babel.localedata import locale_identifiers, resolve_locale_filename

    languages = {
        locale.partition("_")[0]
        for locales in get_global("territory_languages").values()
        for locale, properties in locales.items()
        if properties["official_status"]
    }
    for identifier in locale_identifiers():
        language = identifier.partition("_")[0]
        if language in languages:
            # `babel.Locale` would keep every locale cached, which takes over 100 MB.
            with Path(resolve_locale_filename(identifier)).open("rb") as file:
                yield language, defaultdict(dict, pickle.load(file))


def _iterate_names(contexts: Mapping[str, Any]) -> Iterator[tuple[int, str]]:
    for widths in contexts.values():
        for width in ("wide", "abbreviated"):
            if isinstance(names := widths.get(width), dict):  # an alias repeats another width
                yield from names.items()
