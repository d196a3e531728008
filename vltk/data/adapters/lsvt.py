"""LSVT's street views in Chinese: 30,000 with polygons, and 400,000 with only their main text."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from pydantic import BaseModel, RootModel

from vltk.data.adapters.base import Adapter, find_near
from vltk.data.adapters.scene_text import is_dont_care, orient_words
from vltk.errors import VltkError
from vltk.files import read_json
from vltk.sample import Sample, Word, parse


class _Label(BaseModel, allow_inf_nan=False):
    transcription: str
    points: list[tuple[float, float]] | None = None
    illegibility: bool = False


class Lsvt(Adapter):
    part: ClassVar[str] = "full"
    layout = "train_full_labels.json, with the images in folders named train_full_images*/"

    def recognises(self, root: Path) -> bool:
        return bool(find_near(root, f"train_{self.part}_labels.json"))

    def read(self, root: Path) -> Iterator[Sample]:
        if not (files := find_near(root, f"train_{self.part}_labels.json")):
            raise VltkError(f"{root} has no LSVT labels. Expected {self.layout}.")
        base, folders = files[0].parent, f"train_{self.part}_images*"
        labels = parse(RootModel[dict[str, list[_Label]]], read_json(files[0]), str(files[0])).root
        images = {image.stem: image for f in base.glob(folders) for image in f.rglob("*.jpg")}
        for stem, rows in labels.items():
            words = [
                Word(
                    text=row.transcription,
                    polygon=row.points,
                    ignore=row.illegibility or is_dont_care(row.transcription),
                )
                for row in rows
            ]
            image = images.get(stem, base / folders[:-1] / f"{stem}.jpg")
            orient_words(words, image)
            yield Sample(id=image.name, image=image, split="train", words=words)


class LsvtWeak(Lsvt):
    part = "weak"
    layout = "train_weak_labels.json, with the images in folders named train_weak_images*/"
