"""A script that writes a workbook's sheets to stdout as a pickle.

calamine allocates a whole sheet, and aborts its process if that fails, so `tables` runs this
script in a subprocess with a memory limit.
"""

import pickle
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

EXIT_UNREADABLE = 3
EXIT_TOO_LARGE = 4
UNCALCULATED_FORMULA = "#UNCALCULATED!"  # as in `cells`: this script does not import vltk

SheetRows = list[tuple[int, list[Any]]]


def read_sheets(path: str, sheet_name: str, max_cells: int) -> dict[str, SheetRows]:
    """Return every sheet's non-empty rows, with their numbers.

    Only `sheet_name` is loaded, or the visible sheets if it is empty. The others have no rows.
    """
    workbook = CalamineWorkbook.from_path(path)
    sheets = {}
    for sheet in workbook.sheets_metadata:
        if sheet.typ != SheetTypeEnum.WorkSheet:
            continue
        if sheet_name:
            is_selected = sheet.name.casefold() == sheet_name.casefold()
        else:
            is_selected = sheet.visible == SheetVisibleEnum.Visible
        sheets[sheet.name] = _read_rows(workbook, sheet.name, max_cells) if is_selected else []
    return sheets


def _read_rows(workbook: CalamineWorkbook, sheet_name: str, max_cells: int) -> SheetRows:
    supports_merged_cells = not str(workbook.path).lower().endswith(".ods")
    sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=supports_merged_cells)
    if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > max_cells:
        raise MemoryError
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    is_filled = [row.count("") < len(row) for row in rows]
    with suppress(zipfile.BadZipFile, KeyError):  # not .xlsx
        for row_index, column_index in _find_uncalculated_formulas(str(workbook.path), sheet_name):
            with suppress(IndexError):  # outside the table
                rows[row_index][column_index] = UNCALCULATED_FORMULA
    # A cell that is merged over several rows is shown in each, but stored only in the first.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if supports_merged_cells else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return [
        (index + 1, [cell.value if isinstance(cell, CellError) else cell for cell in row])
        for index, row in enumerate(rows)
        if is_filled[index]
    ]


def _find_uncalculated_formulas(path: str, sheet_name: str) -> Iterator[tuple[int, int]]:
    """Yield the indices of formulas with no cached result, which calamine reads as empty cells."""
    with zipfile.ZipFile(path) as archive:
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        attributes = {sheet.get("name"): sheet.attrib for sheet in sheets}[sheet_name]
        link_id = next(value for key, value in attributes.items() if key.endswith(("}id", ":id")))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = {link.get("Id"): link.get("Target", "") for link in links}[link_id]
        with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as file:
            for _, element in ElementTree.iterparse(file):
                if element.tag.rpartition("}")[2] != "row":
                    continue
                for cell in element.iterfind("{*}c/{*}f/.."):
                    # The type "str" marks a calculated text, which may be empty.
                    has_result = cell.get("t") in ("str", "inlineStr") or cell.findtext("{*}v")
                    address = re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
                    if address and not has_result:
                        column_number = 0
                        for letter in address[1]:
                            column_number = 26 * column_number + ord(letter) - ord("A") + 1
                        yield int(address[2]) - 1, column_number - 1
                element.clear()


def run_script(path: str, sheet_name: str, max_cells: int, max_memory_bytes: int) -> int:
    with suppress(ImportError, ValueError):  # Windows, or a lower limit already
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (max_memory_bytes, max_memory_bytes))
    try:
        pickle.dump(read_sheets(path, sheet_name, max_cells), sys.stdout.buffer)
    except MemoryError:
        return EXIT_TOO_LARGE
    except (CalamineError, OSError) as error:
        print(error, file=sys.stderr)
        return EXIT_UNREADABLE
    return 0


if __name__ == "__main__":
    sys.exit(run_script(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])))
