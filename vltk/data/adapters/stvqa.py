"""ST-VQA's questions. It has no val split, and no OCR."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from vltk.data.adapters.base import Adapter, as_number, find_image_folder, find_near
from vltk.errors import VltkError
from vltk.files import read_json
from vltk.sample import Sample, Split, parse

_SPLITS: tuple[Split, ...] = ("train", "test")


class _Row(BaseModel):
    question_id: int | str
    question: str
    file_path: str
    answers: list[str] | None = None


class _File(BaseModel):
    data: list[_Row]


class StVqa(Adapter):
    layout = "train_task_3.json and test_task_3.json, beside folders such as coco-text/"
    server_tasks = ("vqa",)

    def recognises(self, root: Path) -> bool:
        return bool(_files(root))

    def read(self, root: Path) -> Iterator[Sample]:
        if not (files := _files(root)):
            raise VltkError(f"{root} has no ST-VQA file. Expected {self.layout}.")
        for split, file in files:
            rows = parse(_File, read_json(file), str(file)).data
            folder = find_image_folder(file, ("*",), [row.file_path for row in rows[:50]])
            for row in rows:
                name, image = str(row.question_id), folder / row.file_path
                yield Sample(
                    id=name, image=image, split=split, question=row.question, answers=row.answers
                )

    def submission_row(self, sample: Sample, text: str) -> dict[str, object]:
        return {"question_id": as_number(sample.id), "answer": text}


def _files(root: Path) -> list[tuple[Split, Path]]:
    """Task 3 holds the questions of tasks 1 and 2, so the highest task present is read."""
    return [(s, file) for s in _SPLITS for file in find_near(root, f"{s}_task_[123].json")[-1:]]
