"""CORD's receipts: words in lines that carry a category, such as menu.nm."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, Json

from vltk.data.adapters.base import Adapter, find_near
from vltk.data.adapters.hub_schema import (
    get_arrow_files,
    read_example_row,
    read_hub_rows,
)
from vltk.errors import VltkError
from vltk.files import read_json
from vltk.sample import Sample, Split, Word, parse

_FOLDERS: dict[str, Split] = {"train": "train", "dev": "val", "test": "test"}


class _Quad(BaseModel, allow_inf_nan=False):
    x1: float
    y1: float
    x2: float
    y2: float
    x3: float
    y3: float
    x4: float
    y4: float


class _Word(BaseModel):
    text: str
    quad: _Quad


class _Line(BaseModel):
    category: str
    words: list[_Word]


class _Metadata(BaseModel):
    image_id: int | str | None = None


class _Receipt(BaseModel):
    valid_line: list[_Line]
    meta: _Metadata = _Metadata()


class _HubRow(BaseModel):
    ground_truth: Json[_Receipt]


class Cord(Adapter):
    layout = "train/, dev/ and test/, each with image/ and json/, or the hub's Parquet files"

    def recognises(self, root: Path) -> bool:
        return _has_directories(root) or "valid_line" in str(
            read_example_row(self).get("ground_truth")
        )

    def read(self, root: Path) -> Iterator[Sample]:
        if _has_directories(root):
            for name, split in _FOLDERS.items():
                for file in find_near(root, f"{name}/json/*.json"):
                    words = _get_words(parse(_Receipt, read_json(file), str(file)))
                    image = file.parents[1] / "image" / f"{file.stem}.png"
                    yield Sample(id=image.name, image=image, split=split, words=words)
        elif get_arrow_files(self):
            for index, (location, row) in enumerate(read_hub_rows(self)):
                with self.problems.caught():
                    receipt = parse(_HubRow, row, location).ground_truth
                    image_id = index if receipt.meta.image_id is None else receipt.meta.image_id
                    words = _get_words(receipt)
                    yield Sample(
                        id=str(image_id), image=row["image"], split=row["split"], words=words
                    )
        else:
            raise VltkError(f"{root} has no CORD folders. Expected {self.layout}.")


def _has_directories(root: Path) -> bool:
    return root.is_dir() and bool(find_near(root, *(f"{name}/json" for name in _FOLDERS)))


def _get_words(receipt: _Receipt) -> list[Word]:
    return [
        Word(text=word.text, polygon=_corners(word.quad), label=line.category, segment=index)
        for index, line in enumerate(receipt.valid_line)
        for word in line.words
        if word.text.strip()
    ]


def _corners(quad: _Quad) -> list[tuple[float, float]]:
    return [(quad.x1, quad.y1), (quad.x2, quad.y2), (quad.x3, quad.y3), (quad.x4, quad.y4)]
