"""Reading CSV files and workbooks as rows of text."""

import csv
import io
import pickle
import re
import signal
import subprocess
import sys
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, field_validator

from vltk.data.cells import as_text, unguard
from vltk.data.table_header import (
    HEADER_ROW_HINT,
    MAX_TITLE_ROWS,
    find_header_index,
    has_file_column,
)
from vltk.errors import Problems, VltkError, name_some, suggest
from vltk.files import read_text

MAX_SHEET_CELLS = 20_000_000  # from A1 to the last filled row and column
MAX_WORKBOOK_BYTES = 1_000_000_000  # unpacked
MAX_WORKBOOK_MEMORY = 2_000_000_000

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", *_WORKBOOKS)
_DELIMITERS = "\t;,"  # commas last, as titles and values hold them too
_ENCODING_HINT = (
    "Save it as 'CSV UTF-8', or name its encoding with --data-option encoding=NAME "
    "(data.options.encoding in a recipe), such as cp1250, cp1251, cp1252, gbk or shift_jis."
)

Rows = list[tuple[int, list[str]]]

csv.field_size_limit(2**31 - 1)  # a cell may hold a page's words; the file is in memory anyway


class TableFormat(BaseModel):
    """How a CSV file or a workbook is parsed. A key that is None is taken from the file."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = Field(None, ge=1)
    sheet: str | None = None

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str | None) -> str | None:
        if encoding is not None:
            try:
                "a".encode(encoding)
            except LookupError:
                raise ValueError("expected a text encoding, such as utf-8 or cp1250") from None
        return encoding

    @field_validator("delimiter")
    @classmethod
    def _parse_delimiter(cls, delimiter: str | None) -> str | None:
        if delimiter in ("tab", "\\t"):
            return "\t"
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise ValueError("expected 'tab', or one character other than a quote")
        return delimiter


def read_table(
    path: Path, problems: Problems, table_format: TableFormat | None = None
) -> list[tuple[str, dict[str, str]]]:
    """Return the location of each non-empty row, and its cells by lower-case column name."""
    table_format = table_format or TableFormat()
    if path.suffix.lower() in _WORKBOOKS:
        all_rows = _read_workbook(path, table_format.sheet)
    else:
        all_rows = _read_csv(path, table_format)
    try:
        (header_number, header), *rows = _skip_to_header(all_rows, table_format.header_row)
    except VltkError as error:
        raise VltkError(f"{path}: {error}") from None
    names = column_names(path, header)
    if rows and not names[0] and not has_file_column(header) and _is_file_name(rows[0][1][0]):
        names[0] = "file"  # pandas' index
    hint = ""
    if not has_file_column(names):
        hint = f" If row {header_number} is a title, {HEADER_ROW_HINT}"

    records = []
    rows = [(number, cells) for number, cells in rows if cells != header]  # concatenated files
    for row_number, cells in rows:
        location = f"{path}, row {row_number}"
        with problems.caught():
            if error_message := _find_row_error(names, cells):
                raise VltkError(f"{location}: {error_message}{hint}")
            record = dict.fromkeys(names, "") | dict(zip(names, map(unguard, cells), strict=False))
            # pandas names an index "Unnamed: 0" when it reads its own file back.
            record = {
                name: cell
                for name, cell in record.items()
                if not re.fullmatch(r"(unnamed: 0(\.\d+)*)?", name)
            }
            records.append((location, record))
    if not rows:
        raise VltkError(f"{path} needs a header, and a row under it.")
    if not records:
        raise VltkError(f"No row could be read. {problems.found[-1]}")
    return records


def column_name(cell: str) -> str:
    return " ".join(unguard(cell).lower().split())


def column_names(path: Path, header: list[str]) -> list[str]:
    names = list(map(column_name, header))
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise VltkError(f"{path} has two columns named '{name}'. Rename one.")
    return names


def _is_file_name(cell: str) -> bool:
    from vltk.data.images import has_image_suffix  # writing a CSV need not import Pillow

    return has_image_suffix(cell)


def _find_row_error(names: list[str], cells: list[str]) -> str | None:
    """Return why `cells` cannot be assigned to the columns `names`, if they cannot."""
    for index, cell in enumerate(cells):
        is_pandas_index = index == 0 and cell.isdecimal()
        if cell and not is_pandas_index and not (index < len(names) and names[index]):
            return (
                f"'{cell:.40}' stands under no column name. Name its column, or put quotes "
                "around a value that holds the delimiter."
            )
    if any(names[len(cells) :]) and any(cells[1:]):
        return (
            f"the row has {len(cells)} cells and the header {len(names)}, so its values may be "
            "under the wrong columns. Add a delimiter for each empty cell."
        )
    return None


def _drop_empty_rows(rows: Iterable[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows with stripped cells, without empty rows and Markdown's code fences."""
    for row_number, cells in rows:
        if not re.fullmatch(r"\s*(```\w*\s*)?", "".join(cells)):
            yield row_number, [cell.strip() for cell in cells]


def _skip_to_header(rows: Rows, header_row: int | None) -> Rows:
    rows = list(_drop_empty_rows(rows))
    if not rows:
        raise VltkError("the table is empty.")
    if header_row is None:
        return rows[find_header_index([cells for _, cells in rows]) :]
    rows = [(row_number, cells) for row_number, cells in rows if row_number >= header_row]
    if not rows or rows[0][0] != header_row:
        raise VltkError(f"header_row is {header_row}, but that row is empty. Rows count from 1.")
    return rows


def _read_csv(path: Path, table_format: TableFormat) -> Rows:
    text = read_text(path, encoding=table_format.encoding, hint=_ENCODING_HINT)
    delimiter = table_format.delimiter
    if declared := re.match(r'"?sep=([^\w"\n])"?[,;\t]*(?=\n)', text, re.IGNORECASE):  # Excel's
        text = text[declared.end() :]
        delimiter = delimiter or declared[1]
    if delimiter is None:
        delimiter = min(
            _DELIMITERS, key=lambda each: _rank_delimiter(text, each, table_format.header_row)
        )
    rows: Rows = []
    try:
        rows.extend(_split_rows(text, delimiter, strict=True))
    except csv.Error as error:
        raise VltkError(
            f"{path}, row {len(rows) + 1}: a quote is out of place ({error})."
        ) from None
    return rows


def _split_rows(text: str, delimiter: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    file = io.StringIO(text)
    return enumerate(csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=strict), 1)


def _rank_delimiter(text: str, delimiter: str, header_row: int | None) -> tuple[bool, bool, int]:
    """Return a sort key that is lowest for the delimiter that best splits the first rows."""
    filled_rows = _drop_empty_rows(_split_rows(text, delimiter, strict=False))
    rows = list(islice(filled_rows, (header_row or 0) + 2 * MAX_TITLE_ROWS))
    unsplit_count = sum(len(cells) == 1 for _, cells in rows)
    try:
        header = _skip_to_header(rows, header_row)[0][1]
    except VltkError:
        return True, True, unsplit_count
    return len(header) == 1, not has_file_column(header), unsplit_count


def _read_workbook(path: Path, sheet_name: str | None) -> Rows:
    from vltk.data import workbook_reader

    no_zip = OSError, ValueError, RuntimeError, zipfile.BadZipFile  # .xls, or calamine will say
    with suppress(*no_zip), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise VltkError(
                f"{path} unpacks to more than {MAX_WORKBOOK_BYTES:,} bytes. Save its table as CSV."
            )
    arguments = map(str, (path, sheet_name or "", MAX_SHEET_CELLS, MAX_WORKBOOK_MEMORY))
    command = [sys.executable, "-P", workbook_reader.__file__, *arguments]
    process = subprocess.run(command, capture_output=True, check=False)
    if process.returncode:
        log = process.stderr.decode(errors="replace").strip()
        # Rust aborts when an allocation fails, and calamine has no error type for its own limits.
        is_too_large = process.returncode in (workbook_reader.EXIT_TOO_LARGE, -signal.SIGABRT)
        if is_too_large or re.search(r"memory allocation|capacity overflow|limit exceeded", log):
            raise VltkError(
                f"{path} is too large: the limits are {MAX_SHEET_CELLS:,} cells, empty ones "
                f"included, and {MAX_WORKBOOK_MEMORY:,} bytes of memory. Delete any stray cell far "
                "from the table (Ctrl+End goes there), or save the table as CSV."
            )
        cause = log.rpartition("\n")[2] or "it is damaged."
        raise VltkError(f"{path} cannot be read as a spreadsheet: {cause:.200}")
    sheets = pickle.loads(process.stdout)  # our own reader's plain values, not the file's bytes
    if sheet_name and sheet_name.casefold() not in map(str.casefold, sheets):
        raise VltkError(f"{path} has no sheet '{sheet_name}'. {suggest(sheet_name, sheets)}")
    tables = {
        name: [(row_number, list(map(as_text, row))) for row_number, row in rows]
        for name, rows in sheets.items()
        if rows
    }
    table_names = [name for name, rows in tables.items() if _may_hold_labels(rows)] or list(tables)
    if len(table_names) > 1:
        raise VltkError(
            f"{path} has the sheets {name_some(table_names)}. Choose one with --data-option "
            "sheet=NAME (data.options.sheet in a recipe)."
        )
    return tables[table_names[0]] if table_names else []


def _may_hold_labels(rows: Rows) -> bool:
    """Return False for a sheet of notes: one cell in each row, and no file name."""
    return any(sum(map(bool, cells)) > 1 or any(map(_is_file_name, cells)) for _, cells in rows)
