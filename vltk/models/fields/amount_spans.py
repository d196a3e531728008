"""Find the complete amount around a span of units: its number, currency and sign.

The aligner, span decoding and constrained generation all use `resolve_amount`. A model only has
to locate the digits, because negative amounts are too rare in training data to be learned.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from vltk.data.layout import Layout
from vltk.metrics.amounts import (
    DIGIT_LOOKALIKES,
    has_cents,
    is_currency,
    parse_amount,
)
from vltk.metrics.values import amount_readings
from vltk.models.fields.amount_affixes import AffixScanner, DashRole
from vltk.models.fields.unit_row import Extent, UnitRow

_MAX_GROUP_GAP = 0.8  # in line heights


class AmountSpan(NamedTuple):
    units: tuple[int, ...]  # the input span, extended or trimmed to have the sign on the page
    value_text: str  # the text to parse, with the currency and terminator that `units` may omit
    is_negative: bool = False
    is_sign_ambiguous: bool = False
    complete_units: tuple[int, ...] = ()  # the number with all of its affixes


def resolve_amount(
    layout: Layout,
    span: Sequence[int],
    *,
    detached_dash: DashRole | None = None,
    ignore_sign: bool = False,
    join_spaced_groups: bool = False,
) -> AmountSpan:
    """Return the amount whose digits are in `span`.

    Args:
        layout: The document.
        span: Unit indices. The result keeps them where they already have the right value.
        detached_dash: The role of a dash that the page leaves ambiguous, as in "Total - 5.00".
        ignore_sign: Return the absolute value.
        join_spaced_groups: Extend "234,50" to "1 234,50". In a table, "1" may be a quantity.
    """
    span, units = tuple(span), layout.units
    digit_indices = [index for index in span if units[index].text[0].isdecimal()]
    if not digit_indices or units[digit_indices[0]].row != units[digit_indices[-1]].row:
        return AmountSpan(span, layout.text(span))
    row = UnitRow(layout, digit_indices[0], digit_indices[-1])
    number = Extent(digit_indices[0], digit_indices[-1])
    _extend_number(row, number, join_spaced_groups)
    scanner = AffixScanner(row, number, detached_dash, ignore_sign)
    required, complete = scanner.required, scanner.complete
    is_negative = scanner.is_negative
    is_sign_ambiguous = scanner.is_ambiguous and not is_negative

    def has_page_value(candidate: tuple[int, ...]) -> bool:
        amount = parse_amount(layout.text(candidate))
        covers_number = set(number.to_span()) <= set(candidate) and not scanner.has_magnitude
        return covers_number and amount is not None and amount.is_negative == is_negative

    candidates = [span]
    if not any(row.get_text(index) in ("%", *DIGIT_LOOKALIKES) for index in span):
        first = min(required.first, max(span[0], complete.first))
        last = max(required.last, min(span[-1], complete.last))
        candidates += [Extent(first, last).to_span(), required.to_span()]
    for candidate in candidates:
        if has_page_value(candidate) and amount_readings(layout.text(candidate)):
            value_span = complete.to_span() if has_page_value(complete.to_span()) else candidate
            value_text = layout.text(value_span)
            return AmountSpan(candidate, value_text, is_negative, is_sign_ambiguous, value_span)
    extended_span = tuple(sorted({*span, *required.to_span()}))
    return AmountSpan(extended_span, "", is_negative, is_sign_ambiguous, complete.to_span())


def include_sign(layout: Layout, span: Sequence[int]) -> Sequence[int]:
    """Extend `span`, which may be any text, by its sign if it is a negative sum of money."""
    if parse_amount(layout.text(span)) is None:
        return span
    resolved = resolve_amount(layout, span)
    amount = parse_amount(resolved.value_text)
    if amount and amount.is_negative and (amount.currency or has_cents(amount.number)):
        return sorted({*span, *resolved.units})
    return span


def _extend_number(row: UnitRow, number: Extent, join_spaced_groups: bool) -> None:
    """Include the parts that the layout cuts off: "1 234,50", ".50", "20²⁴", non-ASCII marks."""

    def is_joined(mark: int) -> bool:
        return (
            row.get_text(mark) in ("'", ".", ",")
            and row.is_number(mark - 1)
            and row.is_number(mark + 1)
            and row.is_attached(mark)
            and row.is_attached(mark + 1)
        )

    def is_spaced_group(index: int) -> bool:
        return bool(
            re.fullmatch(r"\d{1,3}", row.get_text(index - 1))
            and re.fullmatch(r"\d{3}([.,]\d\d?)?", row.get_text(index))
            and row.units[index].line == row.units[index - 1].line
            and row.get_gap(index) <= _MAX_GROUP_GAP
        )

    while is_joined(number.first - 1):
        number.first -= 2
    while is_joined(number.last + 1):
        number.last += 2
    point = number.first - 1
    if row.get_text(point) == "." and row.is_attached(number.first):
        previous = row.get_text(point - 1)
        follows_symbol = previous in ("-", "(") or (
            is_currency(previous) and not previous.isalpha()
        )
        if row.get_text(number.first).isdecimal() and (
            not row.is_attached(point) or follows_symbol
        ):
            number.first = point
    first, last = number.first, number.last
    while is_spaced_group(first):
        first -= 1
    while is_spaced_group(last + 1):
        last += 1
    text = row.layout.text(range(first, last + 1))
    if join_spaced_groups and amount_readings(text):
        has_prefix = row.count_currency_units(first - 1, -1) or (
            row.get_text(first - 1) in ("-", "(") and row.is_attached(first)
        )
        has_suffix = "." not in text and row.count_currency_units(last + 1, 1)
        if has_prefix or has_suffix or "," in text:
            number.first, number.last = first, last
    cents = number.last + 1 + (row.get_text(number.last + 1) in (".", ","))
    if row.is_superscript(cents) and len(row.get_text(cents)) == 2:
        number.last = cents
