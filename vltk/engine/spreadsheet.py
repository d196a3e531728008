"""`predict --out results.csv`: a row for each input, to be checked and then trained on."""

import codecs
import csv
import io
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from vltk.data.cells import to_cell, unguard
from vltk.engine.row_formats import Row, SavedRow
from vltk.errors import VltkError
from vltk.sample import Sample
from vltk.tasks.base import Task

_BYTE_ORDER_MARK = "\ufeff"  # Excel needs it to detect UTF-8


class CsvFormat:
    suffixes: ClassVar[tuple[str, ...]] = (".csv",)
    is_editable: ClassVar[bool] = True

    def __init__(self, path: Path, task: Task, result_columns: Sequence[str]) -> None:
        self._directory = path.resolve().parent
        self._task = task
        self._result_columns = result_columns
        self._own_columns = ["file", *result_columns, "error", "sample_id"]
        if repeated := {name for name in self._own_columns if self._own_columns.count(name) > 1}:
            raise VltkError(f"The CSV would have two columns '{min(repeated)}'. Write .jsonl.")
        self._columns = self._own_columns  # a user may add to them, or reorder them
        self.header = _BYTE_ORDER_MARK + _format_line(map(to_cell, self._columns))

    def format_row(self, sample: Sample, row: Row, failed_row: SavedRow | None = None) -> str:
        values = {"file": self._format_image_path(sample), "error": row.get("error")}
        if not row.get("error"):
            values |= self._task.cells(row)
        values["sample_id"] = sample.id
        cells = next(csv.reader(io.StringIO(failed_row.text, ""))) if failed_row else []
        cells += [""] * (len(self._columns) - len(cells))
        for name in self._own_columns:
            cells[self._columns.index(name)] = to_cell(values.get(name))
        return _format_line(cells)

    def read_rows(self, path: Path, ids: Collection[str], last_id: str | None) -> list[SavedRow]:
        """Also adopt the file's own header, so that new rows line up with edited columns."""
        content = path.read_bytes()
        if self.header.encode().startswith(content):
            return []
        try:
            # Not final: a kill may have truncated the last character.
            text = codecs.getincrementaldecoder("utf-8-sig")().decode(content)
        except UnicodeDecodeError:
            text = ""
        records = list(_split_records(path, text))
        columns = [unguard(cell) for cell in records[0][0]] if records else []
        if not set(self._own_columns) <= set(columns):
            raise VltkError(
                f"{path} has other columns, or was not saved as 'CSV UTF-8' with commas, so it "
                "cannot be resumed. Save it so, or name a new file."
            )
        self._columns = columns
        self.header = _BYTE_ORDER_MARK + _terminate_line(records[0][1])
        rows = [
            self._parse_row(cells, line) for cells, line in records[1:] if "".join(cells).strip()
        ]
        last_cells, last_line = records[-1]
        if rows and "".join(last_cells).strip() and not last_line.endswith(("\r", "\n")):
            is_short = len(last_cells) <= max(map(columns.index, self._own_columns))
            if is_short or _has_truncated_id(rows, ids, last_id):
                rows.pop()
        return rows

    def _parse_row(self, cells: Sequence[str], line: str) -> SavedRow:
        values = dict(zip(self._columns, cells, strict=False))
        is_filled_in = any(values.get(name) for name in self._result_columns)
        has_failed = bool(values.get("error")) and not is_filled_in
        return SavedRow(unguard(values.get("sample_id", "")), has_failed, _terminate_line(line))

    def _format_image_path(self, sample: Sample) -> str | None:
        if not isinstance(sample.image, Path):
            return None
        image_path = Path(os.path.realpath(os.path.expanduser(sample.image)))  # noqa: PTH111
        with suppress(ValueError):  # on Windows, another drive has no relative path
            image_path = Path(os.path.relpath(image_path, self._directory))
        return image_path.as_posix()


def _split_records(path: Path, text: str) -> Iterator[tuple[list[str], str]]:
    """Yield each record's cells and its exact text, but not one that ends inside quotes."""
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, strict=True)
    start = 0
    try:
        for cells in reader:
            yield cells, "".join(lines[start : reader.line_num])
            start = reader.line_num
    except csv.Error as error:
        if start < len(lines) - 1 or text.endswith(("\r", "\n")):
            raise VltkError(
                f"{path}, line {start + 1} is not valid CSV ({error}). Correct its quotes."
            ) from None


def _has_truncated_id(rows: Sequence[SavedRow], ids: Collection[str], last_id: str | None) -> bool:
    """Return whether the last row's id is the start of a longer one, as "1" is of "12"."""
    sample_id = rows[-1].sample_id
    if last_id is None or any(row.sample_id == last_id for row in rows):
        return False  # the last row that was started is complete
    return sample_id not in ids or last_id.startswith(sample_id)


def _terminate_line(line: str) -> str:
    return line if line.endswith("\n") else line.removesuffix("\r") + "\r\n"


def _format_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()
