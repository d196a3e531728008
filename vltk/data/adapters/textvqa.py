"""TextVQA's questions and TextCaps' captions. They share their images and Rosetta's OCR."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel

from vltk.data.adapters.base import Adapter, as_number, find_image_folder, find_near
from vltk.data.adapters.hub_schema import (
    get_arrow_files,
    parse_hub_question,
    read_example_row,
    read_hub_rows,
)
from vltk.errors import VltkError, name_some
from vltk.files import read_json
from vltk.sample import SPLITS, Sample, Split, Texts, Word, parse

_CAPTION_COLUMNS = {"caption_str", "reference_strs"}


class _Box(BaseModel, allow_inf_nan=False):  # in fractions of the image, which it may overstep
    top_left_x: float
    top_left_y: float
    width: float
    height: float


class _Read(BaseModel):
    word: str
    bounding_box: _Box


class _Row(BaseModel, allow_inf_nan=False, coerce_numbers_to_str=True):
    image_id: str
    image_width: float | None = None
    image_height: float | None = None
    ocr_info: list[_Read] | None = None  # version 0.5 has it beside the question
    ocr_tokens: list[str] | None = None
    question_id: int | str | None = None
    question: str | None = None
    answers: list[str] | None = None
    caption_str: Texts | None = None
    reference_strs: list[str] | None = None


class _File(BaseModel):
    data: list[_Row]


class _OpenImagesText(Adapter):
    benchmark: ClassVar[str]

    def recognises(self, root: Path) -> bool:
        return bool(self._files(root)) or self._matches_columns(set(read_example_row(self)))

    def read(self, root: Path) -> Iterator[Sample]:
        files = self._files(root)
        if not files and get_arrow_files(self):
            yield from self._read_hub_files()
            return
        if not files:
            raise VltkError(f"{root} has no {self.benchmark} file. Expected {self.layout}.")
        if len({split for split, _ in files}) < len(files):
            names = name_some([file.name for _, file in files])
            raise VltkError(f"{root} holds several versions: {names}. Keep one.")
        for split, file in files:
            rows = parse(_File, read_json(file), str(file)).data
            usual = "test_images" if split == "test" else "train_images"  # val's are there too
            examples = [f"{row.image_id}.jpg" for row in rows[:50]]
            folder = find_image_folder(file, (usual, "train_val_images", "images"), examples)
            read = self._rosetta(file, split)
            for row, keys in self._samples(rows, file):
                info = read.get(row.image_id, row.ocr_info)
                image, words = folder / f"{row.image_id}.jpg", _words(row, info)
                yield parse(Sample, {"image": image, "split": split, "words": words} | keys)

    def _files(self, root: Path) -> list[tuple[Split, Path]]:
        return [
            (s, f) for s in SPLITS for f in find_near(root, f"{self.benchmark}_[0-9]*_{s}.json")
        ]

    def _rosetta(self, file: Path, split: Split) -> dict[str, list[_Read] | None]:
        found = find_near(file.parent, f"TextVQA_Rosetta_OCR_*_{split}.json")
        if not found:
            return {}
        self.notes.append(f"The given words of {split} are Rosetta's, from {found[-1].name}.")
        rows = parse(_File, read_json(found[-1]), str(found[-1])).data
        return {row.image_id: row.ocr_info for row in rows}

    def _samples(self, rows: list[_Row], file: Path) -> Iterator[tuple[_Row, dict[str, object]]]:
        raise NotImplementedError

    def _matches_columns(self, columns: set[str]) -> bool:
        raise NotImplementedError

    def _read_hub_files(self) -> Iterator[Sample]:
        raise NotImplementedError


class TextVqa(_OpenImagesText):
    benchmark, protocol = "TextVQA", "textvqa"
    server_tasks = ("vqa",)
    layout = (
        "TextVQA_0.5.1_train.json with train_images/, likewise val and test, and Rosetta's files"
    )

    def _samples(self, rows: list[_Row], file: Path) -> Iterator[tuple[_Row, dict[str, object]]]:
        for number, row in enumerate(rows, 1):
            if row.question_id is None or row.question is None:
                raise VltkError(f"{file}, item {number}: 'question_id' or 'question' is missing.")
            yield row, {"id": row.question_id, "question": row.question, "answers": row.answers}

    def _matches_columns(self, columns: set[str]) -> bool:
        has_question = {"image_id", "question_id", "question", "image_classes"} <= columns
        return has_question and not columns & _CAPTION_COLUMNS

    def _read_hub_files(self) -> Iterator[Sample]:
        for location, row in read_hub_rows(self):
            with self.problems.caught():
                yield parse_hub_question(row, location, words=_get_hub_words(row, location))

    def submission_row(self, sample: Sample, text: str) -> dict[str, object]:
        return {"question_id": as_number(sample.id), "answer": text}


class TextCaps(_OpenImagesText):
    benchmark = "TextCaps"
    server_tasks = ("caption",)
    layout = (
        "TextCaps_0.1_train.json with train_images/, likewise val and test, and Rosetta's files"
    )

    def _samples(self, rows: list[_Row], file: Path) -> Iterator[tuple[_Row, dict[str, object]]]:
        by_image = defaultdict(list)  # the file has a row for each caption
        for row in rows:
            by_image[row.image_id].append(row)
        for name, (first, *others) in by_image.items():
            own = [caption for row in (first, *others) for caption in row.caption_str or ()]
            yield (
                first,
                {"id": name, "captions": _drop_blank(first.reference_strs) or _drop_blank(own)},
            )

    def _matches_columns(self, columns: set[str]) -> bool:
        return "image_id" in columns and bool(columns & _CAPTION_COLUMNS)

    def _read_hub_files(self) -> Iterator[Sample]:
        samples: dict[tuple[Split | None, str], Sample] = {}  # an image may have several rows
        for location, hub_row in read_hub_rows(self):
            with self.problems.caught():
                row = parse(_Row, hub_row, location)
                key = hub_row["split"], row.image_id
                if key not in samples:
                    words = _get_hub_words(hub_row, location)
                    samples[key] = Sample(
                        id=row.image_id, image=hub_row["image"], split=key[0], words=words
                    )
                sample = samples[key]
                row_captions = [*(sample.captions or ()), *(row.caption_str or ())]
                sample.captions = _drop_blank(row.reference_strs) or _drop_blank(row_captions)
        yield from samples.values()

    def submission_row(self, sample: Sample, text: str) -> dict[str, object]:
        return {"image_id": sample.id, "caption": text}


def _drop_blank(captions: list[str] | None) -> list[str] | None:
    return [caption for caption in captions or () if caption.strip()] or None


def _get_hub_words(hub_row: dict[str, Any], location: str) -> list[Word] | None:
    """Return Rosetta's words, with boxes if the row has `ocr_info`."""
    row = parse(_Row, {"image_id": ""} | hub_row, location)
    if row.ocr_info is None and row.ocr_tokens is not None:
        return [Word(text=token) for token in row.ocr_tokens]
    return _words(row, row.ocr_info)


def _words(row: _Row, info: list[_Read] | None) -> list[Word] | None:
    if info is None:
        return None
    if not (row.image_width and row.image_height):
        return [Word(text=each.word) for each in info]
    words = []
    for each in info:
        box, size = each.bounding_box, (row.image_width, row.image_height) * 2
        x, y = box.top_left_x, box.top_left_y
        corners = zip((x, y, x + box.width, y + box.height), size, strict=True)
        left, top, right, bottom = (round(min(1, max(0, at)) * side, 1) for at, side in corners)
        words.append(Word(text=each.word, box=(left, top, right, bottom)))
    return words
