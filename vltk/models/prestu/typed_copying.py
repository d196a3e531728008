"""Restrict an untrained model's copy to the dates or the amounts of a page."""

import re
from collections.abc import Sequence

from vltk.data.layout import Layout
from vltk.models.fields.amount_spans import resolve_amount
from vltk.models.fields.search import Search, Span


def find_typed_spans(layout: Layout, field_type: str) -> list[Span]:
    """Return every complete date or amount. A number inside a date is not an amount."""
    if field_type == "text":
        return []
    search = Search(layout)
    if field_type == "date":
        return search.dates
    date_units = {
        index
        for span in search.dates
        if re.search(r"\d{4}|年", layout.text(span))
        for index in span
    }
    return [
        resolve_amount(layout, span).complete_units
        for span in search.numbers
        if date_units.isdisjoint(span)
    ]


def complete_copy(layout: Layout, span: Span, typed_spans: Sequence[Span]) -> Span:
    """Return the typed span that contains `span`, if `span` has no digit: "€" of "5,00 €"."""
    if re.search(r"\d", layout.text(span)):
        return span
    return next((typed for typed in typed_spans if set(span) <= set(typed)), span)


def is_labelled(layout: Layout, span: Sequence[int], name: str) -> bool:
    """Return whether all words of the field's `name` directly precede `span` in its row."""
    words = re.findall(r"[^\W\d_]+", name.casefold())
    units = layout.units
    preceding = [
        unit.text.casefold()
        for unit in units[max(0, span[0] - len(words) - 3) : span[0]]
        if unit.row == units[span[0]].row
    ]
    return bool(words) and set(words) <= set(preceding)
