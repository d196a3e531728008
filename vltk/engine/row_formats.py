"""How an output file's rows are written and read back, and the default format: JSON Lines."""

import codecs
import json
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

from vltk.errors import VltkError
from vltk.files import json_line, parse_json_line
from vltk.sample import Sample

Row = dict[str, Any]


class SavedRow(NamedTuple):
    sample_id: str  # empty in a row that a user added, such as a total
    has_failed: bool  # the row holds an error and no result, so a resumed command retries it
    text: str  # as in the file, with a final line break


class RowFormat(Protocol):
    suffixes: ClassVar[tuple[str, ...]]
    is_editable: ClassVar[bool]  # people correct such files, so a resume never starts one again
    header: str

    def format_row(self, sample: Sample, row: Row, failed_row: SavedRow | None = None) -> str:
        """Return the text of `row`, which replaces `failed_row` if one is given."""

    def read_rows(self, path: Path, ids: Collection[str], last_id: str | None) -> list[SavedRow]:
        """Return the rows of `path`, without a last one that a kill truncated.

        `ids` are those of the inputs, and `last_id` is that of the last row that was started.
        """


class JsonLinesFormat:
    suffixes: ClassVar[tuple[str, ...]] = (".jsonl", ".ndjson", ".json", ".txt", "")
    is_editable: ClassVar[bool] = False
    header = ""

    def format_row(self, sample: Sample, row: Row, failed_row: SavedRow | None = None) -> str:
        return json_line(row)

    def read_rows(self, path: Path, ids: Collection[str], last_id: str | None) -> list[SavedRow]:
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        lines = re.split(r"\r\n?|\n", content.decode(errors="surrogateescape"))
        if _is_truncated_row(lines[-1]):
            lines.pop()
        rows = []
        for line_number, line in enumerate(lines, 1):
            if line.strip():
                row = parse_json_line(f"{path}, line {line_number}", line)
                if "id" not in row:
                    raise VltkError(f"{path}, line {line_number} has no 'id'. Name a new file.")
                rows.append(SavedRow(str(row["id"]), bool(row.get("error")), line + "\n"))
        return rows


def _is_truncated_row(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        json.loads(line)
        return False  # an editor dropped only the line break
    return '{"id": '.startswith(line[:7])
