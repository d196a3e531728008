"""Rows from any kind of table: text and spreadsheets, JSON, Parquet and Arrow."""

from pathlib import Path
from typing import Any

from vltk.data import tables
from vltk.data.arrow_files import ARROW_SUFFIXES, read_arrow_rows
from vltk.errors import Problems, VltkError
from vltk.files import read_json, read_json_lines

COLUMNAR = ARROW_SUFFIXES
SUFFIXES = (*tables.SUFFIXES, *COLUMNAR)
Row = dict[str, Any]


def read_records(path: Path, problems: Problems) -> list[tuple[str, Row]]:
    """Each row after its place for a message. All have the same keys, in lower case."""
    suffix = path.suffix.lower()
    if suffix in COLUMNAR:
        found = [(f"{path}, row {n}", row) for n, row in enumerate(read_arrow_rows(path), 1)]
    elif suffix == ".json":
        found = read_entries(path)
    elif suffix in (".jsonl", ".ndjson"):
        found = list(read_json_lines(path))
    else:
        return tables.read_table(path, problems)
    if not (keys := list(dict.fromkeys(key for _, row in found for key in row))):
        raise VltkError(f"{path} holds no rows.")
    names = tables.column_names(path, keys)
    return [
        (location, _normalize_row(dict(zip(names, map(row.get, keys), strict=True))))
        for location, row in found
    ]


def _normalize_row(row: Row) -> Row:
    """Flatten `answers`, and the `sentences` of Karpathy's schema to their `raw` text."""
    sentences = row.get("sentences")
    if isinstance(sentences, dict) and "raw" in sentences:
        row["sentences"] = sentences["raw"]
    elif isinstance(sentences, list):
        row["sentences"] = [s.get("raw", s) if isinstance(s, dict) else s for s in sentences]
    return normalize_answers(row)


def normalize_answers(row: Row) -> Row:
    """Return `row` with its `answers` as a list of strings, or None if all of them are blank.

    VQAv2 and VizWiz store `{"answer": ...}` objects; `datasets` may transpose those into one
    object of lists. TextVQA's test split has ten empty strings in place of labels.
    """
    answers = row.get("answers")
    if isinstance(answers, dict) and isinstance(answers.get("answer"), list):
        answers = answers["answer"]
    if not isinstance(answers, list):
        return row
    answers = [item.get("answer", item) if isinstance(item, dict) else item for item in answers]
    if all(answer is None or not str(answer).strip() for answer in answers):
        answers = None
    return row | {"answers": answers}


def read_entries(path: Path) -> list[tuple[str, Row]]:
    content = read_json(path)
    if not isinstance(content, list) or not all(isinstance(row, dict) for row in content):
        raise VltkError(f"{path} must hold a list of objects: [{{...}}, {{...}}].")
    return [(f"{path}, entry {number}", row) for number, row in enumerate(content, 1)]


def json_start(path: Path) -> bytes:
    """Enough of a JSON file to tell its kind, as ASCII whatever its encoding."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(1 << 16).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
