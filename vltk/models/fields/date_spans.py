"""Find the complete date around a span of units, for the aligner and for both decoders."""

import re
from collections.abc import Iterator, Sequence

from vltk.data.layout import Layout
from vltk.metrics.values import meanings

_MAX_DATE_UNITS = 12  # "12 มี.ค. พ.ศ. 2567" has 10
_MAX_ERA_UNITS = 4  # "中華民國"
_DAY_MARKERS = ("日", "일")


def find_dates(layout: Layout, indices: range) -> Iterator[tuple[int, ...]]:
    """Yield the shortest date span that ends at each number in `indices`, with its era."""
    units = layout.units
    for last in indices:
        if not units[last].text[-1].isdecimal():
            continue
        number_count = 0
        for first in range(last, max(-1, last - _MAX_DATE_UNITS), -1):
            number_count += len(re.findall(r"\d+", units[first].text))
            if number_count > 3 or units[first].row != units[last].row:
                break
            is_possible = number_count > 1 or len(units[last].text) == 8
            if is_possible and meanings(layout.text(range(first, last + 1)), "date"):
                yield _include_era_and_day_marker(layout, first, last)
                break


def resolve_date(layout: Layout, span: Sequence[int]) -> tuple[int, ...]:
    """Return the date that `span` is, overlaps or contains; `span` if there is not exactly one."""
    span = tuple(span)
    if not span:
        return span
    if meanings(layout.text(span), "date"):
        if span[-1] - span[0] + 1 == len(span):
            return _include_era_and_day_marker(layout, span[0], span[-1])
        return span
    nearby = range(span[0], min(len(layout.units), span[-1] + _MAX_DATE_UNITS))
    dates = [date for date in find_dates(layout, nearby) if not set(date).isdisjoint(span)]
    if not dates:
        return span

    def rank_date(date: tuple[int, ...]) -> tuple[bool, int]:
        has_full_year = bool(re.search(r"\d{4}", layout.text(date)))
        return has_full_year, len(set(date) & set(span))

    best = max(dates, key=rank_date)
    values = meanings(layout.text(best), "date")
    for other in dates:
        is_rival = set(other).isdisjoint(best) or rank_date(other) == rank_date(best)
        if is_rival and meanings(layout.text(other), "date") != values:
            return span
    return best


def is_inside_date(layout: Layout, span: Sequence[int]) -> bool:
    """Return whether `span` is the day or the year of a date with a month name or markers."""
    nearby = range(span[0], min(len(layout.units), span[-1] + _MAX_DATE_UNITS))
    for date in find_dates(layout, nearby):
        text = layout.text(date)
        if set(span) < set(date) and re.search(r"\d{4}|年", text) and re.search(r"[^\W\d]", text):
            return True
    return False


def _include_era_and_day_marker(layout: Layout, first: int, last: int) -> tuple[int, ...]:
    units = layout.units
    if last + 1 < len(units) and units[last + 1].text in _DAY_MARKERS:
        last += 1
    values = meanings(layout.text(range(first, last + 1)), "date")
    for start in range(first - 1, max(-1, first - _MAX_ERA_UNITS - 1), -1):
        if units[start].row != units[first].row or units[start].text[0].isdecimal():
            break
        values_with_era = meanings(layout.text(range(start, last + 1)), "date")
        if values_with_era and values_with_era != values:
            return tuple(range(start, last + 1))
    return tuple(range(first, last + 1))
