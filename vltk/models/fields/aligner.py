"""Labels for a page's units, from the values that someone typed."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from vltk.data.layout import Layout
from vltk.metrics.values import amount_readings, meanings, says_the_same
from vltk.models.fields.amount_spans import resolve_amount
from vltk.models.fields.search import Search, Span
from vltk.sample import Sample, labelled_entities

UNKNOWN = -1  # a label that the loss leaves out
CLOSE = 0.1  # the normalised edit distance within which a placement counts as close
_FARTHEST = 0.3
_SHORTEST_INEXACT = 5  # characters
_MIN_UNSIGNED_COUNT = 3  # fewer values without their sign may be typing errors
_STRIPPED = re.compile(r"-?\d+([.,]\d)?")  # a spreadsheet makes 9 of 9.00, and 9.5 of 9.50


@dataclass
class Placement:
    """What became of one typed value."""

    name: str
    typed: str
    spans: list[Span]  # taught as the value; none if it could not be placed
    doubtful: list[Span] = field(default_factory=list)  # it also stands here: taught as nothing

    def distance(self, layout: Layout) -> float:
        """From the typed value, but for case. Another spelling of a date or amount is at 0."""
        if not self.spans:
            return 1.0
        found = layout.text(self.spans[0])
        if says_the_same(found, self.typed) and any(meanings(found, k) for k in ("date", "amount")):
            return 0.0
        return Levenshtein.normalized_distance(found.casefold(), self.typed.casefold())


def kind_of(values: Sequence[str]) -> str:
    """Whether a field with these values holds a "date", an "amount" or "text"."""
    if fmean(bool(meanings(value, "date")) for value in values) >= 0.8:
        return "date"
    if fmean(bool(meanings(value, "amount")) for value in values) < 0.8:
        return "text"
    looks_like_a_code = re.compile(r"[^\W\d]+-?\d+|\d+[^\W\d]+|0\d+")  # INV12, 12B, 007
    codes = fmean(bool(looks_like_a_code.fullmatch(value)) for value in values)
    return "text" if codes > 0.3 else "amount"


def align(
    samples: Sequence[Sample], layouts: Sequence[Layout], kinds: Mapping[str, str]
) -> list[list[Placement]]:
    """Place every sample's values. Words that carry labels are taken at their word."""
    contexts = _Contexts()
    placed, undecided = [], []
    unsigned_names = find_unsigned_fields(samples, layouts, kinds)
    for sample, layout in zip(samples, layouts, strict=True):
        if any(word.label for word in sample.words or ()):
            placed.append(_from_labels(sample, layout, kinds))
            continue
        search, placements = Search(layout), []
        for name, values in sample.field_values().items():
            used: set[int] = set()
            for typed in values if name in kinds else ():
                if kinds[name] == "amount" and amount_readings(typed):
                    placement = _place_amount(search, name, typed, used, name in unsigned_names)
                else:
                    placement = _place(search, name, typed, kinds[name], used)
                if len(values) > 1 or kinds[name] == "text":
                    placement.doubtful += placement.spans[1:]
                    del placement.spans[1:]
                    used.update(*placement.spans)
                elif placement.spans:
                    rivals = search.dates if kinds[name] == "date" else search.numbers
                    contexts.learn(layout, placement, rivals)
                    undecided.append((layout, placement))
                placements.append(placement)
        placed.append(placements)
    for layout, placement in undecided:
        contexts.choose(layout, placement)
    return placed


def find_unsigned_fields(
    samples: Sequence[Sample], layouts: Sequence[Layout], kinds: Mapping[str, str]
) -> set[str]:
    """Return the amount fields that are mostly typed as positive where the page has a negative.

    A discount is often typed so. Such a field holds absolute values.
    """
    value_counts, unsigned_counts = Counter[str](), Counter[str]()
    for sample, layout in zip(samples, layouts, strict=True):
        search = Search(layout)
        for name, values in sample.field_values().items():
            for typed in values if kinds.get(name) == "amount" else ():
                # Zero has no sign, so it is evidence for neither convention.
                if spans := any(amount_readings(typed).values()) and search.find_number(typed):
                    value_counts[name] += 1
                    unsigned_counts[name] += not is_negative_amount(typed) and all(
                        resolve_amount(layout, span).is_negative for span in spans
                    )
    return {
        name
        for name, count in unsigned_counts.items()
        if count >= _MIN_UNSIGNED_COUNT and 2 * count > value_counts[name]
    }


def is_negative_amount(text: str) -> bool:
    return any(number < 0 for number in amount_readings(text).values())


def make_labels(
    placements: Sequence[Placement], count: int, names: Sequence[str]
) -> NDArray[np.int8]:
    """(units, fields + 1) of 1, 0 or UNKNOWN. The last column marks where a value begins."""
    labels = np.zeros((count, len(names) + 1), np.int8)
    labels[:, -1] = UNKNOWN
    known = [(names.index(each.name), each) for each in placements if each.name in names]
    for column, placement in known:
        if not placement.spans:  # it may be anywhere, so no unit is taught as not being it
            labels[:, column] = UNKNOWN
        for span in placement.doubtful:
            labels[span, column] = UNKNOWN
    for column, placement in known:
        for span in placement.spans:
            labels[span, column] = 1
            labels[span, -1] = [1] + [0] * (len(span) - 1)
    return labels


def _from_labels(sample: Sample, layout: Layout, kinds: Mapping[str, str]) -> list[Placement]:
    units_of = defaultdict(list)
    for index, unit in enumerate(layout.units):
        units_of[unit.word].append(index)
    placements = []
    for name, words in labelled_entities(sample.words or ()):
        span = tuple(sorted(index for word in words for index in units_of[word]))
        if name in kinds:
            placements.append(Placement(name, layout.text(span), [span]))
    return placements


def _place_amount(
    search: Search, name: str, typed: str, used: set[int], ignore_sign: bool
) -> Placement:
    """Place `typed` where the page has the same number with the same sign."""
    is_negative = is_negative_amount(typed)
    ignore_sign = (ignore_sign and not is_negative) or not any(amount_readings(typed).values())

    def select_spans(spans: Sequence[Span]) -> list[Span]:
        selected = []
        for span in spans:
            amount = resolve_amount(
                search.layout,
                span,
                detached_dash="sign" if is_negative else "separator",
                ignore_sign=ignore_sign,
            )
            if amount.is_negative != is_negative or not used.isdisjoint(amount.units):
                continue
            is_part_of_number = _count_digits(search.layout, amount.units) > _count_digits(
                search.layout, span
            )
            if not is_part_of_number:
                selected.append(amount.units if is_negative else span)
        return selected

    literal_spans = [span for span in search.exact(typed) if used.isdisjoint(span)]
    exact = select_spans(literal_spans)
    others = [span for span in select_spans(search.find_number(typed)) if span not in exact]
    if exact and not _STRIPPED.fullmatch(typed):
        return Placement(name, typed, exact, others)
    spans = exact + others or select_spans(search.misread(typed, "amount"))
    if not spans and is_negative:  # the typed sign shows that the dash is not a separator
        spans = literal_spans
    return Placement(name, typed, spans)


def _count_digits(layout: Layout, span: Span) -> int:
    return sum(character.isdecimal() for character in layout.text(span))


def _get_last_number(layout: Layout, span: Span) -> int:
    """Return the index of the last unit of `span` with a digit, before any trailing marker."""
    indices = (index for index in reversed(span) if layout.units[index].text[0].isdecimal())
    return next(indices, span[-1])


def _place(search: Search, name: str, typed: str, kind: str, used: set[int]) -> Placement:
    def free(spans: Sequence[Span]) -> list[Span]:
        return [span for span in spans if used.isdisjoint(span)]

    units, exact = search.layout.units, free(search.exact(typed))
    if kind == "date" and meanings(typed, kind):
        others = [span for span in free(search.find_date(typed)) if span not in exact]
        if exact and not _STRIPPED.fullmatch(typed):
            return Placement(name, typed, exact, others)
        return Placement(name, typed, exact + others or free(search.misread(typed, kind)))
    exact.sort(key=lambda span: not units[span[0]].spaced)  # a word's start before its middle
    placement = Placement(name, typed, exact)
    if len(typed) >= _SHORTEST_INEXACT:
        if not exact and (first := search.nearest(typed, list(used))).distance <= _FARTHEST:
            placement.spans.append(first.span)
        taken = [*used, *(index for span in placement.spans for index in span)]
        if placement.spans and (again := search.nearest(typed, taken)).distance <= _FARTHEST:
            placement.doubtful.append(again.span)
    return placement


class _Contexts:
    """Which words stand before a field's value, and which before other dates or amounts.

    A total is often also the cash paid, but only on some pages. Over all of them, "total" foretells
    the value better than "cash" does.
    """

    def __init__(self) -> None:
        self.seen: Counter[tuple[str, str]] = Counter()
        self.right: Counter[tuple[str, str]] = Counter()

    def learn(self, layout: Layout, placement: Placement, rivals: Sequence[Span]) -> None:
        true = {_get_last_number(layout, span) for span in placement.spans + placement.doubtful}
        for last in true | {_get_last_number(layout, span) for span in rivals}:
            words, whole = self._around(layout, last)
            keys = [(placement.name, key) for key in {*words, whole}]
            self.seen.update(keys)
            self.right.update(keys * (last in true))

    def choose(self, layout: Layout, placement: Placement) -> None:
        def chance(span: Span) -> float:
            words, whole = self._around(layout, _get_last_number(layout, span))
            keys = [(placement.name, word) for word in words]
            prior = fmean(self.right[key] / (self.seen[key] + 1) for key in keys)
            key = placement.name, whole
            return (self.right[key] + 3 * prior) / (self.seen[key] + 3)

        chances = {span: chance(span) for span in placement.spans}
        ranked = sorted(chances, key=lambda span: -chances[span])
        placement.spans = [span for span in ranked if chances[span] >= 0.97 * chances[ranked[0]]]
        placement.doubtful += ranked[len(placement.spans) :]

    @staticmethod
    def _around(layout: Layout, last: int) -> tuple[list[str], str]:
        """The words to a number's left, with the shape of its end; and all of that as one key."""
        units = layout.units
        before = [unit for unit in units[max(0, last - 12) : last] if unit.row == units[last].row]
        words = [unit.text.casefold() for unit in before if unit.text.isalpha()][-4:] or [""]
        words.append(re.sub(r"\d", "9", re.sub(r"^\d+", "", units[last].text)) + "#")
        return words, " ".join(words)
