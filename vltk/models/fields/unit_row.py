"""Queries on the layout units that share a row with an amount."""

import re
from dataclasses import dataclass

from vltk.data.layout import Layout
from vltk.metrics.amounts import (
    DASHES,
    MINUS_SIGNS,
    SUPERSCRIPT_DIGITS,
    is_currency,
    normalize_amount_text,
)

_MAX_CURRENCY_UNITS = 4  # "د.إ." has four
_MAX_SUPERSCRIPT_GAP = 0.8  # in line heights
_MAX_CONTEXT_UNITS = 16  # on each side of a span


@dataclass
class Extent:
    """Inclusive unit indices of an amount."""

    first: int
    last: int

    def include(self, index: int) -> None:
        self.first, self.last = min(self.first, index), max(self.last, index)

    def to_span(self) -> tuple[int, ...]:
        return tuple(range(self.first, self.last + 1))


class UnitRow:
    """The units near a span that share its row. Any other index has the text ""."""

    def __init__(self, layout: Layout, first: int, last: int) -> None:
        self.layout, self.units = layout, layout.units
        indices = range(
            max(0, first - _MAX_CONTEXT_UNITS), min(len(self.units), last + _MAX_CONTEXT_UNITS)
        )
        row = self.units[first].row
        self.texts = {i: self.units[i].text for i in indices if self.units[i].row == row}
        self.height = max(1e-9, self.units[first].box[3] - self.units[first].box[1])

    def get_text(self, index: int) -> str:
        """Return the unit's text, with "-" for any dash or minus and ASCII for wide forms."""
        return normalize_amount_text(self.texts.get(index, ""))

    def is_number(self, index: int) -> bool:
        return self.texts.get(index, "")[:1].isdecimal()

    def is_superscript(self, index: int) -> bool:
        """Return whether unit `index` is superscript digits next to the previous unit."""
        is_match = SUPERSCRIPT_DIGITS.fullmatch(self.texts.get(index, "")) is not None
        return is_match and self.get_gap(index) <= _MAX_SUPERSCRIPT_GAP

    def is_word(self, index: int) -> bool:
        return self.texts.get(index, "")[:1].isalpha()

    def is_attached(self, index: int) -> bool:
        """Return whether unit `index` follows unit `index - 1` with no space."""
        return index in self.texts and index - 1 in self.texts and not self.units[index].spaced

    def get_gap(self, index: int) -> float:
        """Return the distance between units `index - 1` and `index`, in line heights."""
        return (self.units[index].box[0] - self.units[index - 1].box[2]) / self.height

    def count_currency_units(self, index: int, step: int) -> int:
        """Return the length of the currency that starts (`step` 1) or ends (-1) at `index`."""
        for count in range(_MAX_CURRENCY_UNITS, 0, -1):
            indices = sorted(range(index, index + step * count, step))
            text = "".join(self.texts.get(i, "0") for i in indices)
            if (
                all(self.is_attached(i) for i in indices[1:])
                and re.fullmatch(r"[^\d.,:/()-]+(\.[^\d.,:/()-]+)?/?\.?", text)
                and not set(text) & set(DASHES + MINUS_SIGNS)
                and is_currency(text)
            ):
                return count
        return 0

    def ends_amount(self, index: int) -> bool:
        """Return whether unit `index` is a number, or the currency after one."""
        return self.is_number(index - self.count_currency_units(index, -1))

    def starts_amount(self, index: int) -> bool:
        return self.is_number(index + self.count_currency_units(index, 1))
