"""FUNSD's forms: words in labelled segments."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from vltk.data.adapters.base import Adapter, find_near
from vltk.errors import VltkError
from vltk.files import read_json
from vltk.sample import Sample, Split, Word, labelled_fields, parse

_FOLDERS: dict[str, Split] = {"training_data": "train", "testing_data": "test"}
_FIELDS = ("header", "question", "answer")


class _Segment(BaseModel):
    label: str
    words: list[Word]


class _Form(BaseModel):
    form: list[_Segment]


class Funsd(Adapter):
    layout = "training_data/ and testing_data/, each with images/ and annotations/"

    def recognises(self, root: Path) -> bool:
        return root.is_dir() and bool(find_near(root, *(f"{f}/annotations" for f in _FOLDERS)))

    def read(self, root: Path) -> Iterator[Sample]:
        if not self.recognises(root):
            raise VltkError(f"{root} has no FUNSD folders. Expected {self.layout}.")
        empty = dict.fromkeys(_FOLDERS.values(), 0)
        for name, split in _FOLDERS.items():
            for file in find_near(root, f"{name}/annotations/*.json"):
                words = []
                for number, segment in enumerate(parse(_Form, read_json(file), str(file)).form):
                    written = [word for word in segment.words if word.text.strip()]
                    empty[split] += not written and segment.label in _FIELDS
                    extra = {"label": segment.label, "segment": number}
                    words += [word.model_copy(update=extra) for word in written]
                image = file.parents[1] / "images" / f"{file.stem}.png"
                values = labelled_fields(words)
                fields = {field: values.get(field) for field in _FIELDS}
                yield Sample(id=image.name, image=image, split=split, words=words, fields=fields)
        self.notes.append(
            f"Entities that hold only empty words do not count: {empty['train']} in train and "
            f"{empty['test']} in test."
        )
