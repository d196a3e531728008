"""VizWiz-VQA: a question for each photo, which its file name identifies."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, RootModel

from vltk.data.adapters.base import Adapter, find_image_folder, find_near
from vltk.data.adapters.hub_schema import (
    get_arrow_files,
    parse_hub_question,
    read_example_row,
    read_hub_rows,
)
from vltk.data.records import json_start
from vltk.errors import VltkError
from vltk.files import read_json
from vltk.sample import SPLITS, Sample, Split, parse


class _Answer(BaseModel):
    answer: str


class _Row(BaseModel):
    image: str
    question: str
    answers: list[_Answer] = []


class VizWiz(Adapter):
    layout = "train.json with the images in train/, and likewise val and test"
    protocol = "vizwiz"
    server_tasks = ("vqa",)

    def recognises(self, root: Path) -> bool:
        for _, file in _files(root):
            return b"VizWiz_" in json_start(file)
        return str(read_example_row(self).get("question_id")).startswith("VizWiz_")

    def read(self, root: Path) -> Iterator[Sample]:
        if not _files(root) and get_arrow_files(self):
            for location, hub_row in read_hub_rows(self):
                with self.problems.caught():
                    yield parse_hub_question(hub_row, location)
            return
        if not (files := _files(root)):
            raise VltkError(f"{root} has no VizWiz file. Expected {self.layout}.")
        for split, file in files:
            rows = parse(RootModel[list[_Row]], read_json(file), str(file)).root
            folder = find_image_folder(file, (split, "[Ii]mages"), [row.image for row in rows[:50]])
            for row in rows:
                answers = [each.answer for each in row.answers] or None
                name, image = row.image, folder / row.image
                yield Sample(
                    id=name, image=image, split=split, question=row.question, answers=answers
                )

    def submission_row(self, sample: Sample, text: str) -> dict[str, object]:
        file_name = sample.id if Path(sample.id).suffix else f"{sample.id}.jpg"  # the hub omits it
        return {"image": file_name, "answer": text}


def _files(root: Path) -> list[tuple[Split, Path]]:
    return [(split, file) for split in SPLITS for file in find_near(root, f"{split}.json")[:1]]
