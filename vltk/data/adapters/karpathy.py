"""Karpathy and Fei-Fei's splits of COCO, Flickr8k and Flickr30k."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from vltk.data.adapters.base import Adapter, find_image_folder, find_near
from vltk.errors import VltkError
from vltk.files import read_json
from vltk.sample import Sample, Split, parse

_FILES = ("dataset_coco.json", "dataset_flickr*k.json")
_IMAGE_FOLDERS = ("[Ii]mages", "Flick*8k_[Dd]ataset", "flickr30k[-_]images")


class _Sentence(BaseModel):
    raw: str = ""
    tokens: list[str] = []


class KarpathyImage(BaseModel):
    filename: str
    filepath: str = ""
    cocoid: int | None = None
    split: Literal["train", "restval", "val", "test"]
    sentences: list[_Sentence]

    @property
    def standard_split(self) -> Split:
        return "train" if self.split == "restval" else self.split


class _File(BaseModel):
    images: list[KarpathyImage]


def read_karpathy(path: Path) -> list[KarpathyImage]:
    return parse(_File, read_json(path), str(path)).images


class Karpathy(Adapter):
    layout = "one of dataset_coco.json, dataset_flickr8k.json and dataset_flickr30k.json"

    def recognises(self, root: Path) -> bool:
        return bool(find_near(root, *_FILES))

    def read(self, root: Path) -> Iterator[Sample]:
        files = [root] if root.is_file() else find_near(root, *_FILES)
        if len(files) != 1:
            raise VltkError(f"{root} must hold just {self.layout}. Or give that file's own path.")
        images = read_karpathy(files[0])
        names = [Path(image.filepath, image.filename) for image in images]
        folder = find_image_folder(root, _IMAGE_FOLDERS, map(str, names[:50]))
        for image, name in zip(images, names, strict=True):
            yield Sample(
                id=image.filename if image.cocoid is None else str(image.cocoid),
                image=folder / name,
                split=image.standard_split,
                captions=[line.raw or " ".join(line.tokens) for line in image.sentences],
            )
