"""Finding where one typed value stands on a page."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from vltk.data.layout import Layout, union
from vltk.metrics.values import amount_readings, says_the_same, squeeze
from vltk.models.fields.date_spans import find_dates

Span = tuple[int, ...]  # indices of units
_MISREAD_DIGITS = str.maketrans("olisb,", "01158.")
_NUMBER_CHARACTERS = re.compile(r"[\d .,'\u2018\u2019\u066b\u066c\uff0c\uff0e]+")
_MAX_NUMBER_UNITS = 7  # four groups with non-ASCII separators
_SLACK = 3  # units that a rough match may be off by, at each end


class Match(NamedTuple):
    distance: float  # normalised edit distance, without case and spaces
    span: Span


class _Stream:
    """Some units' text in one string, without case and spaces."""

    def __init__(self, layout: Layout, units: Sequence[int], digits: bool) -> None:
        parts = [squeeze(layout.units[index].text) for index in units]
        self.units, self.starts = units, [0, *accumulate(map(len, parts))]
        self.text = "".join(parts).translate(_MISREAD_DIGITS if digits else {})

    def occurrences(self, needle: str) -> Iterator[tuple[Span, bool]]:
        """Each span that holds `needle`, and whether it holds nothing else."""
        at = self.text.find(needle)
        while at >= 0:
            first, end = (
                bisect_right(self.starts, at) - 1,
                bisect_left(self.starts, at + len(needle)),
            )
            yield tuple(self.units[first:end]), self.starts[end] - self.starts[first] == len(needle)
            at = self.text.find(needle, at + 1)

    def nearest(self, needle: str) -> Match:
        rough = fuzz.partial_ratio_alignment(needle, self.text)
        if not self.units or rough is None:
            return Match(1.0, ())
        starts, count = self.starts, len(self.units)
        first, end = bisect_right(starts, rough.dest_start) - 1, bisect_left(starts, rough.dest_end)
        distance, _, a, b = min(
            (Levenshtein.normalized_distance(needle, self.text[starts[a] : starts[b]]), a - b, a, b)
            for a in range(max(0, first - _SLACK), min(count, first + _SLACK + 1))
            for b in range(max(a + 1, end - _SLACK), min(count, max(a + 1, end + _SLACK)) + 1)
        )
        return Match(distance, tuple(self.units[a:b]))


class Search:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.everything = layout, range(len(layout.units))
        self._reading = _Stream(layout, self.everything, digits=False)

    def exact(self, value: str) -> list[Span]:
        """Where the value stands, but for case and spaces, in reading order."""
        return [span for span, whole in self._reading.occurrences(squeeze(value)) if whole]

    @cached_property
    def dates(self) -> list[Span]:
        return list(find_dates(self.layout, self.everything))

    @cached_property
    def numbers(self) -> list[Span]:
        """Every span that is a number, without its sign and currency."""
        units, spans = self.layout.units, []
        for row in self.layout.runs("row"):
            for last in (index for index in row if units[index].text[0].isdecimal()):
                for first in range(last, max(row.start - 1, last - _MAX_NUMBER_UNITS), -1):
                    span = tuple(range(first, last + 1))
                    text = self.layout.text(span)
                    if not _NUMBER_CHARACTERS.fullmatch(text):
                        break
                    if amount_readings(text):
                        spans.append(span)
        return spans

    def find_date(self, value: str) -> list[Span]:
        """Return the spans that are the date `value`, in any spelling."""
        return [span for span in self.dates if says_the_same(self.layout.text(span), value)]

    def find_number(self, value: str) -> list[Span]:
        """Return the spans that are the absolute value of the amount `value`, in any spelling."""
        expected = {abs(number) for number in amount_readings(value).values()}
        spans = [
            span
            for span in self.numbers
            if not expected.isdisjoint(amount_readings(self.layout.text(span)).values())
        ]
        return [span for span in spans if not any(set(other) < set(span) for other in spans)]

    def misread(self, value: str, kind: str) -> list[Span]:
        """Where a date or amount stands with letters for digits, or a date is glued to a time."""
        needle = squeeze(value).translate(_MISREAD_DIGITS)
        stream = _Stream(self.layout, self.everything, digits=True)
        found = [s for s, whole in stream.occurrences(needle) if whole or kind == "date"]
        if found or kind == "amount":  # an amount with one other digit is another amount
            return found if len(needle) > 2 else []
        nearest = stream.nearest(needle)
        return [nearest.span] if nearest.distance <= 1 / 8 else []

    def nearest(self, value: str, without: Sequence[int] = ()) -> Match:
        """The closest text: along the rows, down a column, or with one line between left out."""
        needle, units, taken = squeeze(value), self.layout.units, set(without)

        def search(order: Sequence[int]) -> tuple[Match, Sequence[int]]:
            return _Stream(self.layout, order, digits=False).nearest(needle), order

        def best_of(found: list[tuple[Match, Sequence[int]]]) -> tuple[Match, Sequence[int]]:
            return min(found, key=lambda each: each[0].distance)

        best, order = search([index for index in self.everything if index not in taken])
        if best.distance > 0.03 and not taken:
            best, order = best_of([(best, order), *map(search, self._columns)])
        if best.distance > 0.03 and best.span and not taken:
            lines = list(dict.fromkeys(units[index].line for index in order))
            first, last = (lines.index(units[best.span[end]].line) for end in (0, -1))
            near = lines[max(0, first - 3) : last + 4]
            around = [index for index in order if units[index].line in near]
            gapped = [search([i for i in around if units[i].line != line]) for line in near[1:-1]]
            best, _ = best_of([(best, order), *gapped])
        return best

    @cached_property
    def _columns(self) -> list[list[int]]:
        """The paths that step from a line to the next one under it."""
        units, lines = self.layout.units, self.layout.runs("line")
        boxes = [union([units[index].box for index in line]) for line in lines]
        below = {}
        for a, box in enumerate(boxes):
            for b in range(a + 1, min(len(lines), a + 40)):
                under = units[lines[b][0]].row > units[lines[a][0]].row
                if under and boxes[b][0] < box[2] and box[0] < boxes[b][2]:
                    below[a] = b
                    break
        columns = []
        for top in sorted(set(range(len(lines))) - set(below.values())):
            path = [top]
            while path[-1] in below:
                path.append(below[path[-1]])
            columns.append([index for line in path for index in lines[line]])
        return columns
