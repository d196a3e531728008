"""Locating a table's header row below any title rows."""

import re
from collections.abc import Sequence

from vltk.errors import VltkError

FILE_COLUMN = r"file|filename|file name|file_name|image|path|photo|scan|image_path|image_name"
MAX_TITLE_ROWS = 20
HEADER_ROW_HINT = "give the header's row number with --data-option header_row=N."


def find_header_index(rows: Sequence[Sequence[str]]) -> int:
    """Return the index of the header among non-empty `rows` of stripped cells.

    A title may have several cells, and may hold a word such as "Photo". So the header is the row
    whose file column has a file name directly below it, or else the one that best names that
    column, or else the first with several cells.

    Raises:
        VltkError: If no row above the first file name can be a header.
    """
    from vltk.data.images import has_image_suffix  # writing a CSV need not import Pillow

    rows = rows[: MAX_TITLE_ROWS + 1]
    widths = [sum(map(bool, cells)) for cells in rows]
    if max(widths, default=0) == 1 and _is_file_column("".join(rows[0])):
        return 0  # a list of files

    ranks: dict[int, tuple[bool, bool, int]] = {}
    for index, cells in enumerate(rows):
        if file_name := next(filter(has_image_suffix, cells), None):
            if ranks:
                break
            raise VltkError(
                f"no header of several columns is above the file name '{file_name:.40}'. Add one, "
                "such as 'file,caption', or set --data-option delimiter=CHAR or header_row=N."
            )
        next_cells = rows[index + 1] if index + 1 < len(rows) else []
        above_files = [
            name for name, cell in zip(cells, next_cells, strict=False) if has_image_suffix(cell)
        ]
        # pandas leaves an index without a name.
        has_file_index = len(cells) > 1 and not cells[0] and above_files[:1] == [""]
        if widths[index] + has_file_index < 2:
            continue
        if any(map(_is_file_column, above_files)):
            return index
        if ranks and any(re.fullmatch(r"[\d.,]+", cell) for cell in cells):
            continue  # a row of values
        names_file = any(re.fullmatch(r"file([ _]?name)?", cell.lower()) for cell in cells)
        names_synonym = any(map(_is_file_column, cells))
        # Below a row of its own width, "photo" may be a value.
        is_widest = widths[index] > max(widths[:index], default=0)
        ranks[index] = (names_file, names_synonym and is_widest, -index)
    if not ranks:
        raise VltkError(
            "no header of several columns was found. Add one, or set --data-option "
            "delimiter=CHAR or header_row=N."
        )
    return max(ranks, key=ranks.__getitem__)


def has_file_column(cells: Sequence[str]) -> bool:
    return any(map(_is_file_column, cells))


def _is_file_column(cell: str) -> bool:
    return re.fullmatch(FILE_COLUMN, " ".join(cell.lower().split())) is not None
