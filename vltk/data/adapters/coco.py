"""COCO's caption annotations, with its own splits."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from vltk.data.adapters.base import Adapter, find_image_folder, find_near
from vltk.data.records import json_start
from vltk.errors import VltkError, name_some
from vltk.files import read_json
from vltk.sample import SPLITS, Sample, parse

_FILES = ("captions_train*.json", "captions_val*.json", "captions_test*.json")
_UNLABELLED_FILES = ("image_info_test20??.json",)
_OTHER_FORMATS = re.compile(r"dataset_|Text(VQA|Caps)_\d|(train|test)_task_\d")


class _Image(BaseModel):
    id: int | str
    file_name: str = ""


class _Annotation(BaseModel):
    image_id: int | str
    caption: str


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation] = []


class Coco(Adapter):
    layout = "annotations/captions_train2014.json with train2014/, and likewise val, for any year"

    def recognises(self, root: Path) -> bool:
        if root.is_file():
            return json_start(root).startswith(b"{") and not _OTHER_FORMATS.match(root.name)
        return bool(_files(root))

    def read(self, root: Path) -> Iterator[Sample]:
        files = [root] if root.is_file() else _files(root)
        if not files:
            raise VltkError(f"{root} has no captions file. Expected {self.layout}.")
        if len({re.sub(r"\D", "", file.stem) for file in files}) > 1:
            names = name_some([file.name for file in files])
            raise VltkError(f"{root} mixes releases whose splits overlap: {names}. Keep one year.")
        for file in files:
            yield from _read_file(file)


def _files(root: Path) -> list[Path]:
    labelled = [file for file in find_near(root, *_FILES) if not file.stem.endswith("_results")]
    return labelled and labelled + find_near(root, *_UNLABELLED_FILES)


def _read_file(path: Path) -> Iterator[Sample]:
    content = parse(_File, read_json(path), str(path))
    captions = defaultdict(list)
    for annotation in content.annotations:
        captions[str(annotation.image_id)].append(annotation.caption.strip())
    if strays := sorted(captions.keys() - {str(image.id) for image in content.images}):
        raise VltkError(f"{path} has captions for ids not in its 'images': {name_some(strays)}.")
    part = path.stem.rpartition("_")[2]  # "train2014"
    split = next((split for split in SPLITS if part.startswith(split)), None)
    examples = [image.file_name for image in content.images[:50]]
    folder = find_image_folder(path, (part or "images", "[Ii]mages"), examples)
    for image in content.images:
        name = str(image.id)
        yield Sample(id=name, image=folder / image.file_name, split=split, captions=captions[name])
