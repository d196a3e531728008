"""What a date or an amount, as people write it, may mean."""

import re
from collections.abc import Collection
from datetime import date
from decimal import Decimal
from functools import lru_cache

from vltk.metrics.amounts import are_compatible_currencies, parse_amount
from vltk.metrics.dates import parse_date

_GROUPED = re.compile(r"\d*|(?!0)\d{1,3}([.,' ])(?:(?:\d{2}\1)*|(?:\d{3}\1)*)\d{3}")


@lru_cache(1 << 16)
def amount_readings(text: str) -> dict[str, Decimal]:
    """The numbers that `text` may mean, by the decimal mark ("." or ",") that gives each."""
    amount = parse_amount(text)
    if amount is None:
        return {}
    sign = "-" if amount.is_negative else ""
    readings = {}
    for mark in ".,":
        whole, _, fraction = amount.number.partition(mark)
        if fraction and (amount.is_integer or not fraction.isdecimal()):
            continue
        if _GROUPED.fullmatch(whole):
            readings[mark] = Decimal(sign + re.sub(r"\D", "", whole) + "." + fraction)
    return readings


def meanings(text: str, kind: str) -> set[date | Decimal]:
    """Every value that `text` may have as a "date" or an "amount"."""
    if kind == "date":
        return {reading.value for reading in parse_date(text)}
    return set(amount_readings(text).values())


def typed_value(
    text: str, kind: str, convention: str | None = None, languages: Collection[str] = ()
) -> str | float | None:
    """Return an ISO date or a number, or None if `text` has no value or several.

    `convention` (a date order or a decimal mark) and `languages` (of month names) select among
    several values.
    """
    if kind == "date":
        readings = parse_date(text)
        readings = frozenset(r for r in readings if r.order == convention) or readings
        readings = frozenset(r for r in readings if r.language in languages) or readings
        dates = {reading.value for reading in readings}
        return dates.pop().isoformat() if len(dates) == 1 else None
    if kind == "amount":
        by_mark = amount_readings(text)
        numbers = {by_mark[convention]} if convention in by_mark else set(by_mark.values())
        return float(numbers.pop()) + 0.0 if len(numbers) == 1 else None  # + 0.0 removes -0.0
    return None


def shape_of(text: str) -> str:
    """With "9" for each digit and "A" for each letter."""
    return re.sub(r"[^\W\d]", "A", re.sub(r"\d", "9", text))


def squeeze(text: str) -> str:
    """Without case and spaces."""
    return "".join(text.casefold().split())


def says_the_same(found: str, typed: str) -> bool:
    """Equal but for case and spaces, or the same date or amount in another spelling."""
    if squeeze(found) == squeeze(typed):
        return True
    found_dates, typed_dates = meanings(found, "date"), meanings(typed, "date")
    if len(found_dates) > 1 and len(typed_dates) > 1:  # 03/04 does not match 04/03
        found_readings = {(reading.value, reading.order) for reading in parse_date(found)}
        return any((r.value, r.order) in found_readings for r in parse_date(typed))
    if found_dates & typed_dates:
        return True
    if not meanings(found, "amount") & meanings(typed, "amount"):
        return False
    first, second = parse_amount(found), parse_amount(typed)
    assert first is not None and second is not None
    return are_compatible_currencies(first.currency, second.currency)
