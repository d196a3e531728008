"""vltk's own format: a JSON object for each sample, one to a line."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vltk.data.adapters.base import Adapter
from vltk.errors import VltkError, name_some
from vltk.files import parse_json_line, read_lines
from vltk.sample import Sample, Split, parse, split_named

SUFFIXES = (".jsonl", ".ndjson")


class JsonLines(Adapter):
    layout = "a .jsonl file, or a folder with one, or with train.jsonl, val.jsonl and test.jsonl"

    def recognises(self, root: Path) -> bool:
        files = [root] if root.is_file() else _files_in(root)
        return any(f.suffix.lower() in SUFFIXES and f.name != "metadata.jsonl" for f in files)

    def read(self, root: Path) -> Iterator[Sample]:
        if root.is_file():
            yield from self.read_file(root)
            return
        files = _files_in(root)
        by_split = [file for file in files if split_named(file.stem)]
        if not by_split and len(files) != 1:
            held = name_some([file.name for file in files]) or "no .jsonl file"
            raise VltkError(f"{root} holds {held}. Give the path of the samples file itself.")
        for file in by_split or files:
            yield from self.read_file(file, split_named(file.stem))

    def read_file(self, path: Path, default_split: Split | None = None) -> Iterator[Sample]:
        place = None
        for place, line in read_lines(path, encoding="UTF-8"):
            with self.problems.caught():
                sample = _as_sample(parse_json_line(place, line), path.parent, place)
                sample.split = sample.split or default_split
                if (first := self.places.setdefault((sample.split, sample.id), place)) != place:
                    raise VltkError(
                        f"{place}: the id '{sample.id}' was already used on "
                        f"{first.removeprefix(f'{path}, ')}. Give rows that share an image each "
                        "their own 'id', or merge them into one."
                    )
                yield sample
        if place is None:
            raise VltkError(f"{path} is empty: it holds no samples.")


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES)


def _as_sample(row: dict[str, Any], folder: Path, place: str) -> Sample:
    image = row.get("image")
    if image is not None and not isinstance(image, str):
        raise VltkError(f"{place}: 'image' must be a path, in quotes.")
    name = Path(image.replace("\\", "/")) if image else None
    row["image"] = name and folder / name
    if row.get("id") in (None, ""):
        if name is None:
            raise VltkError(f"{place}: a sample needs an 'image' or an 'id'.")
        row["id"] = (name.relative_to(folder) if name.is_relative_to(folder) else name).as_posix()
    return parse(Sample, row, place)
