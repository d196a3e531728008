"""Split the text of an amount into its number, sign and currency."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from vltk.metrics.cldr import get_currency_codes, get_fraction_digits, load_locale_index, make_key
from vltk.metrics.dates import is_date_word

_MAX_AMOUNT_LENGTH = 40
_MAX_UNLISTED_CURRENCY_LENGTH = 3  # letters; CLDR lacks some symbols, and OCR misreads others
DASHES = "-\u2010\u2011\u2012\u2013\u2014\u2015\ufe58\ufe63\uff0d"
MINUS_SIGNS = "\u2212\u25b2\u25b3"  # Japanese accounts write a triangle
DIGIT_LOOKALIKES = frozenset("OoIl")
SUPERSCRIPT_DIGITS = re.compile("[⁰¹²³⁴-⁹]+")
_NUMBER_WITH_SUPERSCRIPT = re.compile(rf"(\d(?:[\d.,]*\d)?)([.,]?) ?({SUPERSCRIPT_DIGITS.pattern})")
_CANONICAL_CHARACTERS = str.maketrans(
    dict.fromkeys(DASHES + MINUS_SIGNS, "-")
    | dict.fromkeys("\u2018\u2019\u02bc\u066c", "'")
    | {"\u066b": "."}
    | dict.fromkeys("\u200b\u200e\u200f\u061c\u202a\u202b\u202c\u2066\u2067\u2068\u2069")
)
_WORD = r"[^\s\d().,:;/=+'%-]+"
_SYMBOL_WITH_REGION = r"[$£¥] ?(?![CD]R)[A-Z]{2}\b"  # "$ US"
_CURRENCY = rf"{_SYMBOL_WITH_REGION}|{_WORD}(?:\.{_WORD})*(?:/?\.|/)?(?: ?[$€£¥])?"
_AMOUNT = re.compile(
    r"""
    (?P<prefix>[^\d]*?)
    (?P<number>(?:(?<![^\W\d])(?<![./])\.)?\d(?:[\d.,'\ ]*\d)?)
    (?P<terminator>\ ?[.,:/]--?|\ ?/=)?
    (?P<suffix>[^\d]*)
    """,
    re.VERBOSE,
)
_AFFIX_TOKEN = re.compile(
    r" ?(?:(?P<marker>(?i:\([cd]r\.?\)|[cd]r\b(?!\$)\.?))"
    rf"|[-+()]|{_CURRENCY})"
)


class Amount(NamedTuple):
    number: str  # digits with their group separators and decimal mark
    is_negative: bool
    currency: str
    is_integer: bool  # the notation excludes a fraction, so "1,200" has one value


def normalize_amount_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text.translate(_CANONICAL_CHARACTERS)).split())


@lru_cache(1 << 16)
def parse_amount(text: str) -> Amount | None:
    """Return the parts of `text`, or None if the whole of `text` is not one amount."""
    if len(text) > _MAX_AMOUNT_LENGTH:
        return None
    # NFKC would append superscripts to the number. Those that are not cents are footnote markers.
    text = SUPERSCRIPT_DIGITS.sub(" ", _NUMBER_WITH_SUPERSCRIPT.sub(_convert_superscript, text))
    match = _AMOUNT.fullmatch(normalize_amount_text(text))
    if match is None:
        return None
    prefix, suffix = _tokenize_affix(match["prefix"]), _tokenize_affix(match["suffix"])
    if prefix is None or suffix is None:
        return None
    number, tokens = match["number"], prefix + suffix
    currencies = [token for token in tokens if token not in ("-", "+", "(", ")", "CR", "DR")]
    has_parentheses = "(" in prefix and ")" in suffix
    if (
        tokens.count("(") + tokens.count(")") != 2 * has_parentheses
        or max(prefix.count("-"), suffix.count("-")) > 1
        or any(sum(token in currencies for token in affix) > 1 for affix in (prefix, suffix))
        or not all(_is_valid_currency(currency, number) for currency in currencies)
        or has_magnitude_suffix(number, match["suffix"])
    ):
        return None
    currency = currencies[0] if currencies else ""
    is_terminated = bool(match["terminator"])
    if (
        is_yen(currency) and "-" in suffix and "." not in number
    ):  # "¥860-" ends in a guard against forgery
        suffix.remove("-")
    is_negative = has_parentheses or "-" in prefix + suffix or "CR" in tokens
    is_integer = False
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", number):
        codes = get_currency_codes(currency) if currency else set()
        is_integer = (
            is_terminated
            or (is_yen(currency) and "," in number)
            or (bool(codes) and not any(map(get_fraction_digits, codes)))
        )
    return Amount(number, is_negative, currency, is_integer)


def _convert_superscript(match: re.Match[str]) -> str:
    """Return the number in `match`, with two superscript digits after an integer as its cents."""
    number, mark, superscript = match.groups()
    if len(superscript) != 2 or re.search(r"[.,]\d\d?$", number):
        return number
    return (
        number
        + (mark or ("," if "." in number else "."))
        + unicodedata.normalize("NFKC", superscript)
    )


def has_cents(number: str) -> bool:
    return bool(re.search(r"[.,\u066b]\d\d$", number))


def is_yen(currency: str) -> bool:
    return bool(re.search("[¥\uffe5円]|JPY", currency))


def is_currency(text: str) -> bool:
    """Return whether `text` is a currency symbol or an ISO 4217 code."""
    key = make_key(text)
    if not key or (len(text) == 1 and text.isascii() and text.islower()):
        return False
    if len(key) == 1 and unicodedata.category(key) == "Sc":
        return len(text) == 1
    codes = get_currency_codes(text)
    # Codes such as ALL, TOP and TRY are also words.
    return bool(codes) and not (text.istitle() and text.upper() in codes)


def are_compatible_currencies(first: str, second: str) -> bool:
    """Return whether both may denote one currency, as "$" and "USD" do. "" matches any."""
    first_key, second_key = make_key(first), make_key(second)
    if not first_key or not second_key or first_key == second_key:
        return True
    return bool(get_currency_codes(first) & get_currency_codes(second))


def has_magnitude_suffix(number: str, suffix: str) -> bool:
    """Return whether `suffix` multiplies `number`, as in "1.5M", "2 million" and "3万円"."""
    match = re.match(rf" ?({_WORD})", suffix)
    if match is None:
        return False
    word, key = match[1], make_key(match[1])
    if key == "cr":  # in title case after a short number, it may be crore and not credit
        return word == "Cr" and len(number) <= 4 and not has_cents(number)
    if key.isascii() and len(key) < 3:
        is_attached = not suffix.startswith(" ")
        is_tax_code = word == "B" and has_cents(number)
        return is_attached and key in ("k", "m", "b", "mn", "bn") and not is_tax_code
    if get_currency_codes(word):
        return False
    magnitudes = load_locale_index().magnitudes
    return key in magnitudes or (
        unicodedata.east_asian_width(word[0]) == "W" and key[:1] in magnitudes
    )


def _is_valid_currency(currency: str, number: str) -> bool:
    letters = currency.rstrip("./")
    if letters in DIGIT_LOOKALIKES:
        return False
    if re.fullmatch(_SYMBOL_WITH_REGION, letters):
        return True
    is_short_word = re.fullmatch(rf"[^\W\d_]{{1,{_MAX_UNLISTED_CURRENCY_LENGTH}}}", letters)
    if is_short_word and has_cents(number):
        return True
    if re.fullmatch(r"[^\W\d_]{0,3}\.? ?\W", letters) and is_currency(letters[-1]):
        return True
    if re.search(r"[^\w.\u0900-\u0dff$]", letters):
        return False
    if get_currency_codes(letters):
        return True
    return bool(is_short_word) and not is_date_word(letters)


def _tokenize_affix(affix: str) -> list[str] | None:
    """Return the signs, parentheses, "CR", "DR" and currencies, or None for any other text."""
    affix, tokens, offset = affix.strip(), [], 0
    while offset < len(affix):
        match = _AFFIX_TOKEN.match(affix, offset)
        if match is None:
            return None
        marker = match["marker"]
        tokens.append(marker.strip("(.)").upper() if marker else match[0].strip())
        offset = match.end()
    return tokens
