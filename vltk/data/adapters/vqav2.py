"""VQAv2's questions, as the Hugging Face hub stores them."""

from collections.abc import Iterator
from pathlib import Path

from vltk.data.adapters.base import Adapter, as_number
from vltk.data.adapters.hub_schema import (
    get_arrow_files,
    parse_hub_question,
    read_example_row,
    read_hub_rows,
)
from vltk.errors import VltkError
from vltk.sample import Sample

_COLUMNS = {"question_id", "question", "multiple_choice_answer"}


class VqaV2(Adapter):
    layout = "Parquet or Arrow files with question_id, question, answers and image"
    protocol = "vqav2"
    server_tasks = ("vqa",)

    def recognises(self, root: Path) -> bool:
        return read_example_row(self).keys() >= _COLUMNS

    def read(self, root: Path) -> Iterator[Sample]:
        if not get_arrow_files(self):
            raise VltkError(f"{root} has no VQAv2 file. Expected {self.layout}.")
        for location, row in read_hub_rows(self):
            with self.problems.caught():
                yield parse_hub_question(row, location)

    def submission_row(self, sample: Sample, text: str) -> dict[str, object]:
        return {"question_id": as_number(sample.id), "answer": text}
