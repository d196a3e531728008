"""Reading predictions from a list, or from any file that `predict` or a benchmark's tool writes."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from vltk.data import tables
from vltk.data.adapters.icdar import read_results
from vltk.data.adapters.results_table import ORIGINAL_VALUES_COLUMN
from vltk.data.cells import from_cell, parse_literal
from vltk.data.dataset import open_dataset
from vltk.data.records import json_start, read_entries
from vltk.data.table_header import FILE_COLUMN
from vltk.errors import Problems, VltkError
from vltk.files import PathLike, read_json_lines
from vltk.sample import Failure, Prediction, parse
from vltk.tasks.base import Task

_ID_KEYS = ("question_id", "questionId", "image_id", "id", "image")
_ID_COLUMNS = ("sample_id", "question[ _]?id", "image_id", "id", FILE_COLUMN)
_RESULT_COLUMNS = ("file", ORIGINAL_VALUES_COLUMN, "review", "error", "sample_id")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class PredictionSource(NamedTuple):
    predictions: list[Prediction]
    path: Path | None = None  # None for a list


def read_predictions(task: Task, source: PathLike | Iterable[Any]) -> PredictionSource:
    """Parse the file or list `source`. In a list, a prediction without an id has the empty id."""
    if isinstance(source, Mapping):
        raise VltkError("Give predictions as a list of rows, each with its 'id'.")
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if not (predictions := list(_read_file(task, path))):
            raise VltkError(f"{path} holds no predictions.")
        return PredictionSource(predictions, path)
    predictions = []
    for index, row in enumerate(source):
        if not isinstance(row, Prediction):
            keys = row if isinstance(row, Mapping) else {task.answer: row}
            row = _parse_prediction(task, {"id": "", **keys}, f"Prediction {index}")
        predictions.append(row)
    return PredictionSource(predictions)


def _read_file(task: Task, path: Path) -> Iterator[Prediction]:
    suffix = path.suffix.lower()
    if suffix == ".zip" and task.answer == "words":
        yield from read_results(path)
        return
    rows: Iterable[tuple[str, Mapping[str, Any]]]
    if suffix in tables.SUFFIXES:
        rows = _read_table_rows(task, path)
    elif json_start(path).startswith(b"["):  # a benchmark's results format
        rows = [
            (location, row | {"id": next((row[key] for key in _ID_KEYS if key in row), None)})
            for location, row in read_entries(path)
        ]
    else:
        rows = read_json_lines(path)
    for location, row in rows:
        if row.get("id") == "":
            raise VltkError(f"{location}: 'id' is empty.")
        yield _parse_prediction(task, row, location)


def _parse_prediction(task: Task, row: Mapping[str, Any], location: str) -> Prediction:
    if row.get("id") is None:
        raise VltkError(f"{location}: 'id' is missing.")
    return parse(Failure if row.get("error") else task.prediction, row, location)


def _read_table_rows(task: Task, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each row's location, and the row with the keys that it has in JSON Lines."""
    if task.answer == "words":
        raise VltkError(f"{path} is a table. Predictions with 'words' must be JSON Lines.")
    try:
        rows = tables.read_table(path, Problems())
    except VltkError as error:
        if "--data-option" not in str(error):
            raise
        raise VltkError(
            f"{error} For predictions, which --data-option does not apply to, save the table as "
            "'CSV UTF-8' with its header in row 1."
        ) from None
    columns = list(rows[0][1])
    if task.answer == "fields" and "sample_id" not in columns:  # not written by `predict`
        dataset = open_dataset(path, "table", task=type(task))
        for sample in dataset.samples:
            yield dataset.place_of(sample), {"id": sample.id, "fields": sample.fields or {}}
        return
    id_columns = [
        name for pattern in _ID_COLUMNS for name in columns if re.fullmatch(pattern, name)
    ]
    if not id_columns:
        raise VltkError(f"{path} has no column 'sample_id', 'id' or 'file'.")
    if task.answer != "fields" and task.answer not in columns:
        raise VltkError(f"{path} has no column '{task.answer}'. It has: {', '.join(columns)}.")
    field_names = _find_field_columns(columns)
    for location, cells in rows:
        row: dict[str, Any] = {"id": str(cells[id_columns[0]]), "error": cells.get("error") or None}
        if task.answer == "fields":
            try:
                row["fields"] = {
                    name: _parse_field(cells, name, field_names) for name in field_names
                }
            except VltkError as error:
                raise VltkError(f"{location}: {error}") from None
        else:
            row[task.answer] = str(cells[task.answer])
            row["question"] = cells.get("question") or None
        yield location, row


def _find_field_columns(columns: list[str]) -> list[str]:
    derived = {f"{name}_{suffix}" for name in columns for suffix in ("value", "confidence")}
    return [
        name
        for name in columns
        if name not in _RESULT_COLUMNS and (name not in derived or f"{name}_confidence" in columns)
    ]


def _parse_field(
    cells: Mapping[str, str], name: str, field_names: list[str]
) -> list[dict[str, Any]]:
    """Return the values of the field `name`, from its text, value and confidence columns."""
    texts = _split_cell(cells[name])
    value_cell = "" if f"{name}_value" in field_names else cells.get(f"{name}_value", "")
    values = parse_literal(value_cell) if value_cell.startswith("[") else [value_cell]
    if not isinstance(values, list) or len(values) != len(texts):
        values = [""] * len(texts)
    # The cell of a repeated field holds only the minimum of its values' confidences.
    score = _parse_number(cells.get(f"{name}_confidence", "")) if len(texts) == 1 else None
    return [
        {
            "text": text,
            "value": value if _ISO_DATE.fullmatch(value) else _parse_number(value),
            "score": score,
        }
        for text, value in zip(texts, map(str, values), strict=True)
    ]


def _split_cell(cell: str) -> list[str]:
    content = from_cell(cell)
    if isinstance(content, list):
        return content
    return [str(cell)] if content else []  # `from_cell` collapses spaces, which strict F1 compares


def _parse_number(text: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    return None
