"""Converting between values and the text of a table's cells."""

import ast
import datetime
import json
import math
import re
import warnings
from contextlib import suppress
from typing import Any

from vltk.errors import VltkError

# A failed formula's result, as Excel writes it in English, German, French and Spanish.
_ERROR_VALUE = (
    r"#(?:N/A|NV|N/D|[¡¿]?(?:DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC|ERROR|WERT|BEZUG|ZAHL|VALEUR"
    r"|NOMBRE|VALOR|NAME|NOM)[!?])\s*$"
)
UNCALCULATED_FORMULA = "#UNCALCULATED!"  # `workbook_reader` gives it for a formula with no result
_OVERFLOW = r"#{3,}\s*$"  # Excel's display of a number or date that does not fit its cell
_DASHES = r"[-\u2010-\u2015\u2212]+"
_CURRENCY_SYMBOL = r"[$\u00a2-\u00a5\u20a0-\u20cf]"
# Excel's Accounting format writes a dash beside the currency.
_ABSENT = rf"(?:(?i:n/a)|NaN|(?:{_CURRENCY_SYMBOL}\s*)?{_DASHES}(?:\s*{_CURRENCY_SYMBOL})?)\s*$"
# In a column of text, "None" and "AB-" are values.
_ABSENT_NUMBER = rf"(?i:none|null|nil|nan|nat|<?na>?|[^\d-]{{0,6}}{_DASHES}[^\d-]{{0,6}})$"
_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_NUMBER = r"-?\d+(?:\.\d+)?"
# The start of a list or an object, in JSON's or Python's syntax. "[1]" and "[sic]" are text.
_STRUCTURE = (
    rf"""\[[\s\[]*(?:["'{{\]]|np\.|(?:None|null|nan|{_NUMBER}), )|\{{\s*["']"""
    rf"|\((?:{_STRING},\s*+)++{_STRING}?\)$"  # a whole tuple, as text has parentheses too
)
# The start of a formula, which a negative number is not; a structure; an error; or an absent value.
_NEEDS_GUARD = re.compile(
    rf"""['\s]*(?!-[\d.,]+\s*$)([=+@\uff1d\uff0b\uff20\uff0d-]|{_STRUCTURE}|{_ERROR_VALUE}"""
    rf"|{_OVERFLOW}|{_ABSENT})"
)


class _Guarded(str):
    """A cell that had a leading apostrophe: it is text, even if it looks like a list."""


def to_cell(value: object) -> str:
    """A list becomes JSON. Text that would pass for a formula or a list gets an apostrophe."""
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False) if value else ""
    text = "" if value is None else str(value)
    return "'" + text if _NEEDS_GUARD.match(text) else text


def unguard(cell: str) -> str:
    return _Guarded(cell[1:]) if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell


def is_error_value(cell: str) -> bool:
    return _matches_unguarded(_ERROR_VALUE, cell)


def is_overflow(cell: object) -> bool:
    return _matches_unguarded(_OVERFLOW, cell)


def is_absent(cell: object, *, is_numeric: bool = False) -> bool:
    """Return whether `cell` means "no value". `is_numeric` is for a column of amounts or dates."""
    return _matches_unguarded(f"{_ABSENT}|{_ABSENT_NUMBER}" if is_numeric else _ABSENT, cell)


def _matches_unguarded(pattern: str, cell: object) -> bool:
    is_plain_text = isinstance(cell, str) and not isinstance(cell, _Guarded)
    return is_plain_text and re.match(pattern, str(cell).strip()) is not None


def from_cell(cell: object) -> str | list[str] | None:
    """Return a cell's text, or the texts of a list, which may be written as JSON or by pandas.

    Raises:
        VltkError: If the cell holds an object, a nested list or a malformed list.
    """
    if isinstance(cell, float) and math.isnan(cell):
        return None
    if _matches_unguarded(_STRUCTURE, cell) and str(cell).endswith(("]", "}", '")', "')", ",)")):
        cell = parse_literal(cell)
        if isinstance(cell, str):
            raise VltkError(
                f"'{cell:.40}' is a malformed list or object. Write a JSON list, or put an "
                "apostrophe before text."
            )
    if isinstance(cell, list | tuple):
        return [as_text(item) for item in cell if item is not None]
    return None if cell is None else " ".join(as_text(cell).split()) or None


def parse_literal(cell: Any) -> Any:
    """Return the value of a JSON or Python literal, and any other cell unchanged."""
    if not isinstance(cell, str):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    source = cell
    # NumPy prints ['a' 'b'], which Python would concatenate.
    if re.fullmatch(rf"\[(?:{_STRING}\s*+)++\]", cell):
        source = "[" + ", ".join(re.findall(_STRING, cell)) + "]"
    errors = ValueError, TypeError, SyntaxError, RecursionError, MemoryError
    with suppress(*errors), warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(source)
    return cell


def as_text(cell: object) -> str:
    """Return a single value as a spreadsheet shows it.

    Raises:
        VltkError: If `cell` is not a single value.
    """
    if isinstance(cell, str):
        return cell
    if isinstance(cell, dict | list | tuple | set | bytes | type(...)):
        raise VltkError(
            f"expected text or a list of texts, but found a value of type {type(cell).__name__}."
        )
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        cell = cell.date()
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)  # the digits that Excel keeps
