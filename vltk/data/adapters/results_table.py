"""Reading back the fields of a table that `predict --out` wrote and a user corrected."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from typing import Literal

from vltk.data.cells import from_cell, is_absent, parse_literal
from vltk.data.records import Row
from vltk.data.tables import column_name
from vltk.errors import VltkError
from vltk.metrics.dates import parse_date
from vltk.metrics.values import meanings

CorrectedColumns = Literal["text", "value"]
Label = str | list[str] | None
# A copy of the predicted `NAME_value` cells, which shows whether a user edited `NAME` or its value.
ORIGINAL_VALUES_COLUMN = "original_values"
_STATUS_COLUMNS = (ORIGINAL_VALUES_COLUMN, "review", "error", "sample_id")


def format_original_values(values: Mapping[str, object]) -> str:
    """Return the cell of ORIGINAL_VALUES_COLUMN for the predicted `values` of each field."""
    present_values = {
        column_name(name): value for name, value in values.items() if value is not None
    }
    return json.dumps(present_values, ensure_ascii=False)


def is_results_table(names: Sequence[str]) -> bool:
    if {"file", "error", "sample_id"} <= set(names):
        return True
    has_confidence = any(f"{name}_confidence" in names for name in names)
    return has_confidence and ("review" in names or "sample_id" in names)


def find_result_columns(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the columns of predicted fields, and those that the user added."""
    derived = {f"{name}_{suffix}" for name in names for suffix in ("value", "confidence")}
    candidates = [name for name in names if name not in _STATUS_COLUMNS]
    fields = [name for name in candidates if f"{name}_confidence" in names]
    others = [name for name in candidates if name not in derived and name not in fields]
    if fields:
        fields += [name for name in others if f"{name}_value" in names]
    else:  # the confidence columns were deleted
        status_index = min(names.index(name) for name in _STATUS_COLUMNS if name in names)
        fields = [name for name in others if names.index(name) < status_index]
    fields = [name for name in names if name in fields]
    return fields, [name for name in others if name not in fields]


def infer_date_orders(rows: Sequence[Row], names: Sequence[str]) -> set[str]:
    """Return the date orders in which a spreadsheet may have saved the value columns of `names`.

    The evidence is the cells that can be read as their original value.
    """
    votes: Counter[str] = Counter()
    possible_orders = {"dmy", "mdy", "ymd"}
    has_iso_dates = False
    for row in rows:
        original_values = _parse_original_values(row) or {}
        for name in names:
            cell, original_value = str(row.get(f"{name}_value")), original_values.get(name)
            if not isinstance(original_value, str):
                continue
            readings = parse_date(cell)
            if cell == original_value:
                has_iso_dates = True
            elif orders := {r.order for r in readings if r.value.isoformat() == original_value}:
                votes.update(orders)
                possible_orders &= {reading.order for reading in readings}
    max_votes = max((votes[order] for order in possible_orders), default=0)
    if has_iso_dates and max_votes == 1:  # a user typed that cell
        return possible_orders
    return {order for order in possible_orders if votes[order] == max_votes}


def select_correction(
    row: Row, name: str, text: Label, corrected: CorrectedColumns | None, date_orders: Set[str]
) -> Label:
    """Return the label of the field `name`, given the `text` in its column and its value column.

    Raises:
        VltkError: If the two disagree, and neither `corrected` nor the row's original values
            show which the user edited.
    """
    if corrected == "text" or f"{name}_value" not in row:
        return text
    cell = row[f"{name}_value"]
    value = from_cell(parse_literal(cell) if str(cell).startswith("[") else cell)
    dates = set()
    if isinstance(value, str) and not value.isdecimal() and _is_ambiguous(value):
        dates = {reading.value for reading in parse_date(value) if reading.order in date_orders}
    if len(dates) == 1:
        value = dates.pop().isoformat()
    value_label = None if is_absent(cell, is_numeric=True) else value
    original_values = _parse_original_values(row)
    if original_values is None:
        if _are_values_of(value, text):
            return text
    else:
        original_value = from_cell(original_values.get(name))
        is_amount = isinstance(original_values.get(name), int | float)
        if is_amount and isinstance(value_label, str) and not meanings(value_label, "amount"):
            raise VltkError(
                f"'{name}_value' is {value!r:.40}, which is not an amount. A spreadsheet may have "
                f"converted the predicted {original_value} to a date. Type the amount again."
            )
        if _are_values_of(value, original_value) and _are_values_of(original_value, value):
            if dates:
                raise VltkError(
                    f"'{name}_value' is {value!r}, which may be the predicted {original_value} or "
                    "a correction of it. Write the date as YYYY-MM-DD."
                )
            return value if corrected == "value" and not _are_values_of(value, text) else text
        is_text_unedited = _are_values_of(original_value, text) and bool(original_value or not text)
        is_value_deleted = len(_as_list(value)) < len(_as_list(original_value))
        if _are_values_of(value, text) and not (is_value_deleted and is_text_unedited):
            return _disambiguate_text(text, value)
        if is_text_unedited:
            return value_label
    if corrected == "value":
        return value_label
    raise VltkError(
        f"'{name}' is {text or ''!r:.40}, but '{name}_value' is {value!r:.40}. Make them agree, or "
        "say which columns you corrected with --data-option corrected=text or corrected=value."
    )


def _parse_original_values(row: Row) -> Row | None:
    original_values = parse_literal(row.get(ORIGINAL_VALUES_COLUMN))
    return original_values if isinstance(original_values, dict) else None


def _as_list(label: Label) -> list[str]:
    return [label] if isinstance(label, str) else label or []


def _is_ambiguous(text: str) -> bool:
    return any(len(meanings(text, field_type)) > 1 for field_type in ("date", "amount"))


def _disambiguate_text(text: Label, value: Label) -> Label:
    """Replace each text that has several readings by the value that selects one."""
    labels = [
        next((each for each in _as_list(value) if _is_value_of(each, item)), item)
        if _is_ambiguous(item)
        else item
        for item in _as_list(text)
    ]
    return labels[0] if isinstance(text, str) else labels or None


def _are_values_of(values: Label, texts: Label) -> bool:
    """Return whether each of `values` is a reading of one of `texts`."""
    return all(
        any(_is_value_of(value, text) for text in _as_list(texts)) for value in _as_list(values)
    )


def _is_value_of(value: str, text: str) -> bool:
    """Compare by any reading, as a spreadsheet saves dates and numbers in its own locale."""
    return value == text or any(
        meanings(value, field_type) & meanings(text, field_type)
        for field_type in ("date", "amount")
    )
