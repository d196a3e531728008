"""Dates that are stored as numbers: a spreadsheet's day counts, and pandas' milliseconds."""

import datetime
import re
from collections.abc import Iterable, Sequence

from vltk.data.records import Row
from vltk.errors import VltkError

_EPOCH = datetime.date(1899, 12, 30)
_UNIX_EPOCH = datetime.date(1970, 1, 1)
_MILLISECONDS_PER_DAY = 86_400_000
_SERIAL = re.compile(r"([2-5]\d{4})(?:[.,]\d+)?")  # from 1954 to 2064
_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?\b.*|\d\d?([-/. ])(\d\d?|[^\W\d]{3,})\2\d{2,4}\b.*")
_DATE_COLUMN = re.compile(r"(.*[ _.-])?(date|fecha)|.*datum|(date|fecha)[ _](of|de)[ _].*")


def convert_date_serials(rows: Sequence[Row], names: Iterable[str]) -> None:
    """Replace serials by ISO dates in those columns, of `names`, that are named or hold dates."""
    for name in names:
        serials = [(row, match) for row in rows if (match := _SERIAL.fullmatch(row[name]))]
        others = [row[name] for row in rows if row[name] and not _SERIAL.fullmatch(row[name])]
        if any(len(cell) == 6 and cell.isdecimal() for cell in others):
            continue  # DDMMYY, of which a spreadsheet drops the leading zero
        date_count = sum(_DATE.fullmatch(cell) is not None for cell in others)
        if _DATE_COLUMN.fullmatch(name) or 2 * date_count > len(others):
            for row, match in serials:
                row[name] = (_EPOCH + datetime.timedelta(days=int(match[1]))).isoformat()


def convert_epoch_dates(rows: Sequence[Row], names: Iterable[str]) -> None:
    """Replace epoch milliseconds, as pandas' `to_json` writes dates, by ISO dates.

    Raises:
        VltkError: If a date column has times of day, whose date depends on the time zone.
    """
    for name in names:
        filled_rows = [row for row in rows if row[name] is not None]
        cells = [row[name] for row in filled_rows]
        if not all(isinstance(cell, int) for cell in cells):
            continue
        if not 10**10 <= max(map(abs, cells), default=0) < 10**13:
            continue
        if not any(cell % _MILLISECONDS_PER_DAY for cell in cells):
            for row in filled_rows:
                row[name] = (_UNIX_EPOCH + datetime.timedelta(milliseconds=row[name])).isoformat()
        elif _DATE_COLUMN.fullmatch(name):
            raise VltkError(
                f"column '{name}' holds timestamps such as {cells[0]}, whose date depends on the "
                "time zone. Write the dates as text: YYYY-MM-DD."
            )
