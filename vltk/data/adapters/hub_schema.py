"""Helpers for benchmarks that the Hugging Face hub stores as Parquet or Arrow."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from vltk.data.adapters.base import Adapter
from vltk.data.arrow_files import is_arrow_file, read_arrow_rows, read_first_row
from vltk.data.records import normalize_answers
from vltk.sample import Sample, Split, parse


def get_arrow_files(adapter: Adapter) -> dict[Path, Split | None]:
    return {path: split for path, split in adapter.data_files.items() if is_arrow_file(path)}


def read_example_row(adapter: Adapter) -> dict[str, Any]:
    """Return the first row of `adapter.data_files`, or `{}`, for format detection."""
    return next(filter(None, map(read_first_row, get_arrow_files(adapter))), {})


def read_hub_rows(adapter: Adapter) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each row's location, and the row with its `split` and with `image` as a path."""
    for path, split in get_arrow_files(adapter).items():
        for number, row in enumerate(read_arrow_rows(path), 1):
            image = path.parent / row["image"] if row.get("image") else None
            yield f"{path}, row {number}", normalize_answers(row) | {"image": image, "split": split}


def parse_hub_question(row: dict[str, Any], location: str, **other_keys: object) -> Sample:
    """Build a sample from a row with `question_id`, `question` and optional `answers`."""
    question = parse(_Question, row, location)
    keys = {"id": question.question_id, "question": question.question, "answers": question.answers}
    return parse(
        Sample, keys | {"image": row["image"], "split": row["split"]} | other_keys, location
    )


class _Question(BaseModel):
    question_id: int | str
    question: str
    answers: list[str] | None = None
