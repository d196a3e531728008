"""Assign the signs, credit markers and currencies beside a number to its amount."""

import re
from typing import Literal

from vltk.data.layout import Layout
from vltk.metrics.amounts import (
    MINUS_SIGNS,
    has_cents,
    has_magnitude_suffix,
    is_currency,
    is_yen,
    normalize_amount_text,
)
from vltk.metrics.cldr import get_currency_codes
from vltk.metrics.values import amount_readings
from vltk.models.fields.unit_row import Extent, UnitRow

DashRole = Literal["sign", "separator"]
_Role = Literal["sign", "separator", "ambiguous"]
_MAX_SIGN_GAP, _MIN_GAP_DIFFERENCE = 1.5, 0.75  # horizontal distances, in line heights
_MIN_SEPARATOR_ROWS = 3


class AffixScanner:
    """Read the currencies, signs, parentheses and credit markers on both sides of a number."""

    def __init__(
        self, row: UnitRow, number: Extent, detached_dash: DashRole | None, ignore_sign: bool
    ) -> None:
        self.row, self.detached_dash, self.ignore_sign = row, detached_dash, ignore_sign
        self.number_text = row.layout.text(number.to_span())
        self.required = Extent(number.first, number.last)  # the number and its sign
        self.complete = Extent(number.first, number.last)  # with the currency and terminator
        self.currency = ""
        self.is_negative = self.is_ambiguous = self.has_magnitude = self.is_terminated = False
        if row.is_superscript(number.last + 1):  # a footnote marker, which a sign may follow
            self.complete.include(number.last + 1)
        self._scan_magnitude_and_terminator()
        self._scan_currencies()
        self._scan_parentheses()
        self._scan_currencies()
        if row.get_text(index := self.complete.last + 1) == "-":
            self._apply(self._classify_trailing_dash(index), index)
        if row.get_text(index := self._skip_unlisted_currency("-")) == "-":
            self._apply(self._classify_leading_dash(index), index)
        self._scan_currencies()
        self._scan_parentheses()
        self._scan_credit_marker()

    def _apply(self, role: _Role, *indices: int) -> None:
        if self.ignore_sign:
            return
        if role == "sign":
            self.is_negative = True
            for index in indices:
                self.required.include(index)
                self.complete.include(index)
        elif role == "ambiguous":
            self.is_ambiguous = True

    def _scan_magnitude_and_terminator(self) -> None:
        row, index = self.row, self.complete.last + 1
        if row.get_text(index) + row.get_text(index + 1) in (".-", ",-", ":-", "/-", "/="):
            if row.is_attached(index + 1):
                self.is_terminated = True
                is_doubled = row.get_text(index + 2) == "-" and row.is_attached(index + 2)
                self.complete.include(index + 1 + is_doubled)
        elif row.is_word(index) and row.get_gap(index) <= _MAX_SIGN_GAP:
            suffix = ("" if row.is_attached(index) else " ") + row.get_text(index)
            if has_magnitude_suffix(self.number_text, suffix):
                self.has_magnitude = True
                self.required.include(index)
                self.complete.include(index)

    def _scan_currencies(self) -> None:
        row, complete = self.row, self.complete
        if self.currency:
            return
        prefix_count = row.count_currency_units(complete.first - 1, -1)
        suffix_count = row.count_currency_units(complete.last + 1, 1)
        is_letter = prefix_count == 1 and re.fullmatch("[A-Z]", row.get_text(complete.first - 1))
        if is_letter and row.get_gap(complete.first) > _MAX_SIGN_GAP:
            prefix_count = 0  # a size or a tax code in another column
        suffix_end = complete.last + suffix_count
        if row.is_number(suffix_end + 1) and row.is_attached(suffix_end + 1):
            suffix_count = 0  # it is the next number's prefix
        if suffix_count and (not prefix_count or row.is_number(complete.first - prefix_count - 1)):
            self.currency = row.layout.text(range(complete.last + 1, suffix_end + 1))
            complete.last = suffix_end
        elif prefix_count:
            self.currency = row.layout.text(range(complete.first - prefix_count, complete.first))
            complete.first -= prefix_count

    def _scan_parentheses(self) -> None:
        before, after = self._skip_unlisted_currency("("), self.complete.last + 1
        if self.row.get_text(before) == "(" and self.row.get_text(after) == ")":
            self._apply("sign", before, after)

    def _skip_unlisted_currency(self, marker: str) -> int:
        """Return the index before the amount, or before "Fr." in "-Fr. 5" or "RH" in "-RH5"."""
        row, index = self.row, self.complete.first - 1
        has_period = row.get_text(index) == "."
        word_index = index - has_period
        word = row.get_text(word_index)
        if not self.currency and word.isalpha() and len(word) <= 3:
            is_abbreviation = has_period or len(word) == 2 or row.is_attached(index + 1)
            is_marked = row.get_text(word_index - 1) == marker and row.is_attached(word_index)
            if is_abbreviation and is_marked and row.get_gap(index + 1) <= _MAX_SIGN_GAP:
                return word_index - 1
        return index

    def _is_minus(self, index: int) -> bool:
        return self.row.texts[index] in MINUS_SIGNS

    def _classify_leading_dash(self, index: int) -> _Role:
        row, previous = self.row, self.row.get_text(index - 1)
        touches_left, touches_amount = row.is_attached(index), row.is_attached(index + 1)
        if touches_amount and not touches_left:
            return "sign"
        if previous == "-":  # a leader
            return "sign" if self._is_minus(index) else "separator"
        currency_count = row.count_currency_units(index - 1, -1)
        if row.ends_amount(index - 1):
            is_own_currency = currency_count and not row.is_attached(index - currency_count)
            if is_own_currency and touches_left and touches_amount and not self.currency:
                return "sign"  # "2 RM-5.00"
            if touches_left or row.get_gap(index + 1) > _MAX_SIGN_GAP:
                return "separator"  # the previous amount's sign, a range or an empty cell
            return "sign" if self._is_nearer_to_amount(index) else "separator"
        if self._is_minus(index):
            return "sign"
        if currency_count and (len(previous) > 1 or not previous.isalpha() or self._is_money()):
            return "sign"
        if touches_left:
            if not touches_amount or previous == "/":
                return "separator"
            if previous == ":" and (
                self.is_terminated or "INR" in get_currency_codes(self.currency)
            ):
                return "separator"  # "Total:-Rs. 500"
            if not row.is_word(index - 1):
                return "sign"
            return self._resolve_detached_dash() if self._is_money() else "separator"
        after = self.complete.last + 1
        if row.get_text(after) == "-" and not row.is_attached(after):
            return "separator"  # a decoration: "- 5 -"
        if row.get_gap(index + 1) > _MAX_SIGN_GAP:  # an empty cell, or an accounting format's sign
            is_label_suffix = previous and row.get_gap(index) <= _MAX_SIGN_GAP
            return "separator" if is_label_suffix else self._resolve_detached_dash()
        if previous in (":", "=") or (previous and self._is_nearer_to_amount(index)):
            return "sign"
        if not previous:
            return "sign" if self._is_money() else self._resolve_detached_dash()
        return self._resolve_detached_dash()

    def _classify_trailing_dash(self, index: int) -> _Role:
        row, following = self.row, self.row.get_text(index + 1)
        if self.is_negative or self.is_terminated or following == "-":
            return "separator"
        if is_yen(self.currency) and "." not in self.number_text:
            return "separator"
        touches_next = row.is_attached(index + 1)
        suffix = row.get_text(index - 1)
        if suffix.isalpha() and suffix.isupper() and suffix not in get_currency_codes(suffix):
            return "separator" if touches_next else "ambiguous"  # "9.00 SR-" may be a tax code
        if row.is_attached(index):
            if not touches_next or following == ")":
                return "sign"
            if row.starts_amount(index + 1) or not self._is_money():
                return "separator"  # a range or a compound: "3-pack"
            is_word = row.is_word(index + 1) and len(following) > 1
            return "ambiguous" if is_word and not is_currency(following) else "sign"
        if touches_next or row.get_gap(index) > _MAX_SIGN_GAP:
            return "separator"
        before = self.complete.first - 1
        if row.get_text(before) == "-":
            return "separator"
        end = index + 1 + (0 if self.currency else row.count_currency_units(index + 1, 1))
        if not row.get_text(end) or row.get_gap(end) > row.get_gap(index) + _MIN_GAP_DIFFERENCE:
            return "sign"
        return "sign" if self._is_minus(index) and not row.starts_amount(index + 1) else "separator"

    def _scan_credit_marker(self) -> None:
        row, after, before = self.row, self.complete.last + 1, self.complete.first - 1
        if self.is_negative:
            return
        if [row.get_text(after + offset).upper() for offset in range(3)] == ["(", "CR", ")"]:
            self._apply("sign", after + 2)
        elif row.get_text(after).upper() == "CR":
            following = row.get_text(after + 1 + (row.get_text(after + 1) == "."))
            self._apply("ambiguous" if following.upper() == "CARD" else "sign", after)
        elif row.get_text(after).upper() == "CREDIT" and not row.is_word(after + 1):
            self._apply("ambiguous")  # a credit balance, or the method of payment
        else:
            before -= row.get_text(before) == "."
            if row.get_text(before).upper() != "CR" or row.ends_amount(before - 1):
                return
            if not row.is_attached(before) or row.get_text(before - 1) == ":":
                is_near = row.get_gap(before + 1) <= _MAX_SIGN_GAP
                self._apply("sign" if is_near else "ambiguous", before)

    def _is_money(self) -> bool:
        return bool(self.currency) or has_cents(self.number_text)

    def _is_nearer_to_amount(self, index: int) -> bool:
        return self.row.get_gap(index) > self.row.get_gap(index + 1) + _MIN_GAP_DIFFERENCE

    def _resolve_detached_dash(self) -> _Role:
        if self.detached_dash:
            return self.detached_dash
        return "separator" if _uses_dash_separators(self.row.layout) else "ambiguous"


def _uses_dash_separators(layout: Layout) -> bool:
    """Return whether the document writes "label - value", and no amount without that dash."""
    separator_count, has_other_value = 0, False
    for row in layout.runs("row"):
        label, dash, value = normalize_amount_text(layout.text(row)).partition(" - ")
        if dash and label:
            separator_count += 1
            has_other_value = has_other_value or not amount_readings(value)
        elif has_cents(layout.units[row[-1]].text) and amount_readings(layout.units[row[-1]].text):
            return False
    return separator_count >= _MIN_SEPARATOR_ROWS or (separator_count > 1 and has_other_value)
