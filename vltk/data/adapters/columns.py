"""What a table's columns mean, and one row's labels."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from vltk.data.adapters.base import AdapterOptions
from vltk.data.adapters.box_columns import (
    check_box_columns,
    find_box_columns,
    match_columns,
    parse_shape,
)
from vltk.data.adapters.results_table import (
    CorrectedColumns,
    find_result_columns,
    infer_date_orders,
    is_results_table,
    select_correction,
)
from vltk.data.cells import (
    UNCALCULATED_FORMULA,
    as_text,
    from_cell,
    is_absent,
    is_error_value,
    is_overflow,
    parse_literal,
)
from vltk.data.records import Row
from vltk.data.table_header import FILE_COLUMN
from vltk.data.tables import TableFormat, column_name
from vltk.errors import VltkError, prefix_errors, suggest
from vltk.metrics.values import meanings

Role = Literal[
    "image", "id", "split", "captions", "question", "answers", "fields", "words", "text", "box",
    "polygon", "ignore", "page", "left", "top", "right", "bottom", "width", "height",
]  # fmt: skip
Names = Annotated[
    list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]
_NUMBERED = r"([ _]?\d+)?"
_USUAL: dict[Role, str] = {  # the first that any column fits is taken
    "image": FILE_COLUMN,
    "id": r"question[ _]?id|id",
    "split": r"split",
    "captions": rf"captions?{_NUMBERED}|sentences_raw|sentences",
    "question": r"question",
    "answers": rf"answers?{_NUMBERED}",
    "words": r"words",
    "text": r"text|word|transcription",
    "box": r"box",
    "polygon": r"polygon|points",
    "ignore": r"ignore",
    "page": r"page|page[ _]num(ber)?",
}


class TableOptions(AdapterOptions, TableFormat):
    columns: dict[Role, Names] = Field({})
    corrected: CorrectedColumns | None = None


class Columns:
    def __init__(self, names: Sequence[str], options: TableOptions, wanted: str | None) -> None:
        """`wanted` is the task's target. A table that lacks it gives the one that it has."""
        self.names = names
        self.corrected = options.corrected
        self.is_result = is_results_table(names)  # `predict --out` wrote it
        self.mapped: dict[str, list[str]] = {
            role: list(map(column_name, each)) for role, each in options.columns.items()
        }
        taken = [name for each in self.mapped.values() for name in each]
        for name in taken:
            if name not in names:
                raise VltkError(
                    f"data.options.columns: there is no column '{name}'. {suggest(name, names)}"
                )
        free = [name for name in names if name not in taken]
        roles = {str(role): match_columns(free, usual) for role, usual in _USUAL.items()}
        self.roles = roles = roles | self.mapped
        has_shape_column = bool(roles["box"] or roles["polygon"])
        self.box_columns = find_box_columns(free, self.mapped)
        has_shapes = has_shape_column or bool(self.box_columns)
        if not has_shapes and not roles["captions"] and (wanted == "captions" or len(names) == 2):
            roles["captions"] = match_columns(free, r"text|description")  # Hugging Face's habit
        held = {
            "fields": "fields" in self.mapped or "fields" in names,
            "answers": bool(roles["question"]),
            "captions": bool(roles["captions"]),
            "words": bool(has_shapes or roles["words"] or (wanted == "words" and roles["text"])),
        }
        others = (target for target, is_held in held.items() if is_held)
        is_held = wanted == "fields" or held.get(wanted or "")
        self.target = wanted if wanted and is_held else next(others, "fields")
        if self.target == "words" and not roles["words"]:
            check_box_columns(free, self.box_columns, self.mapped)
        self.field_names: list[str] = []
        self.ignored_names: list[str] = []  # the columns that a user added to a results table
        self.numeric_names: set[str] = set()  # amount and date columns with a cell such as "none"
        self.date_orders: set[str] = set()  # of a results table's value columns

    def set_image_column(self, name: str) -> None:
        """Set the column of the files, which decides the columns that remain for the fields."""
        file_columns = {name, *self.roles["image"]}  # `filename` beside embedded images too
        self.roles["image"] = [name]
        if self.target != "fields":
            return
        if "fields" in self.mapped:
            self.field_names = self.mapped["fields"]
            return
        reserved = file_columns.union(self.roles["split"], *self.mapped.values())
        self.field_names = [each for each in self.names if each not in reserved]
        if self.is_result:
            self.field_names, self.ignored_names = find_result_columns(self.field_names)

    def infer_formats(self, rows: Sequence[Row]) -> None:
        """Set the properties of the field columns that no single row shows."""
        self.numeric_names = {name for name in self.field_names if _has_null_numbers(rows, name)}
        if self.is_result:
            self.date_orders = infer_date_orders(rows, self.field_names)

    def cell(self, row: Row, role: Role) -> Any:
        return _get_cell(row, self.roles[role][0]) if self.roles[role] else None

    def text(self, row: Row, role: Role) -> str | None:
        return _get_text(row, self.roles[role][0]) if self.roles[role] else None

    def texts(self, row: Row, role: Role) -> list[str]:
        texts = []
        for name in self.roles[role]:
            value = _get_value(row, name)
            texts += [value] if isinstance(value, str) else value or []
        return texts

    def fields(self, row: Row) -> Any:
        """Return the row's fields, or None if it is not labelled: a dash is a label."""
        names = self.field_names
        # A model's empty result is a prediction, and so is one that a user has cleared.
        is_labelled = self.is_result and not row.get("error")
        if "fields" in row and "fields" not in self.mapped:
            row = parse_literal(_get_cell(row, "fields")) or {}
            if not isinstance(row, dict):
                return row
            names = list(row)
            is_labelled = bool(row)
        fields = {}
        for name in names:
            _check_field_cell(row, name)
            value = _get_value(row, name)
            is_labelled = is_labelled or value is not None
            if is_absent(row[name], is_numeric=name in self.numeric_names):
                value = None
            if self.is_result and f"{name}_value" not in names:
                if f"{name}_value" in row and self.corrected != "text":
                    _check_field_cell(row, f"{name}_value")
                value = select_correction(row, name, value, self.corrected, self.date_orders)
            fields[name] = value
        return fields if is_labelled or any(fields.values()) else None

    def words(self, row: Row) -> Any:
        """A list of them in one cell, or else the one word that the row describes, if any."""
        if self.roles["words"]:
            listed = parse_literal(self.cell(row, "words"))
            if not isinstance(listed, list):
                return listed
            return [_without_nulls(w) if isinstance(w, dict) else {"text": w} for w in listed]
        word = {
            "text": self.text(row, "text"),
            "ignore": self.cell(row, "ignore"),
            "box": parse_literal(self.cell(row, "box")),
            "polygon": parse_literal(self.cell(row, "polygon")),
        }
        word |= parse_shape({role: _get_text(row, name) for role, name in self.box_columns.items()})
        if not _without_nulls(word):
            return []
        return [_without_nulls(word | {"page": self.cell(row, "page")})]


def _has_null_numbers(rows: Sequence[Row], name: str) -> bool:
    """Return whether a column has a cell such as "none", and otherwise mostly amounts or dates."""
    cells = [row[name] for row in rows if row[name] not in (None, "") and not is_absent(row[name])]
    texts = [str(cell) for cell in cells if not is_absent(cell, is_numeric=True)]
    if len(texts) == len(cells):
        return False
    number_count = sum(bool(meanings(text, "amount") or meanings(text, "date")) for text in texts)
    return 2 * number_count > len(texts)


def _get_cell(row: Row, name: str) -> Any:
    """Return None for a blank cell. A failed formula is an error only in a column that is used."""
    cell = row[name]
    if cell == UNCALCULATED_FORMULA:
        raise VltkError(
            f"'{name}' holds a formula with no saved result. Open the workbook in a spreadsheet "
            "program and save it, or write the value itself."
        )
    if isinstance(cell, str) and is_error_value(cell):
        raise VltkError(
            f"'{name}' holds the spreadsheet error {cell}. Correct the cell, or put an apostrophe "
            "before text."
        )
    return None if isinstance(cell, str) and not cell.strip() else cell


def _check_field_cell(row: Row, name: str) -> None:
    """Raise VltkError for a failed formula, or for "###", which is valid only as a word's text."""
    if is_overflow(_get_cell(row, name)):
        raise VltkError(
            f"'{name}' holds {row[name]:.20}, which a spreadsheet shows where a value does not "
            "fit. Type the value again, or put an apostrophe before text."
        )


def _get_text(row: Row, name: str) -> str | None:
    if (cell := _get_cell(row, name)) is None:
        return None
    with prefix_errors(f"column '{name}'"):
        return as_text(cell).strip()


def _get_value(row: Row, name: str) -> str | list[str] | None:
    cell = _get_cell(row, name)
    with prefix_errors(f"column '{name}'"):
        return from_cell(cell)


def _without_nulls(row: Row) -> Row:
    return {key: value for key, value in row.items() if value is not None}
