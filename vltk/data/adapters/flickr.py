"""Flickr8k and Flickr30k, as their makers and as Kaggle lay them out."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import ClassVar

from vltk.data.adapters.base import Adapter, find_image_folder, find_near
from vltk.data.adapters.karpathy import read_karpathy
from vltk.data.seeding import seed_from
from vltk.errors import VltkError, name_some
from vltk.files import read_lines
from vltk.sample import Sample, Split

# "a.jpg#0<TAB>caption", or Kaggle's "a.jpg| 0| caption", where one real row lacks its second bar.
_NUMBERED = re.compile(r"\s*([^\t|,]+?)(?:#\d+(?:\s|$)|\| *\d+ *\|?)(.*)")
_HEADER = re.compile(r'\W*(image|file)\w*"?\s*[,;|\t].*(caption|comment)', re.IGNORECASE)
_TABLE_ROW = re.compile(r'\s*("[^"]+"|[^",;\t]+\.[\w.]+) *([,;\t])(.*)')
_HELD_OUT = 1000  # the size of the official validation and test splits


class _Flickr(Adapter):
    caption_files: ClassVar[tuple[str, ...]]
    image_folders: ClassVar[tuple[str, ...]]
    split_lists: ClassVar[dict[Split, str]]
    karpathy_file: ClassVar[str]

    def recognises(self, root: Path) -> bool:
        return bool(find_near(root, *self.caption_files))

    def read(self, root: Path) -> Iterator[Sample]:
        # Kaggle's copies of both sets may call the file captions.txt.
        files = find_near(root, *self.caption_files, "captions.txt")
        if not files:
            raise VltkError(f"{root} has no captions file. Expected {self.layout}.")
        captions = _read_captions(files[0])
        folder = find_image_folder(root, self.image_folders, list(captions)[:50])
        splits = self._official_splits(root.parent if root.is_file() else root)
        if uncaptioned := [name for name in splits if name not in captions]:
            raise VltkError(f"{files[0]} has no caption for the listed {name_some(uncaptioned)}.")
        for name, split in (splits or self._own_splits(captions)).items():
            yield Sample(id=name, image=folder / name, split=split, captions=captions[name])

    def _official_splits(self, root: Path) -> dict[str, Split]:
        splits: dict[str, Split] = {}
        for split, pattern in self.split_lists.items():
            for file in find_near(root, pattern)[:1]:
                names = [line.strip().removesuffix(".jpg") + ".jpg" for _, line in read_lines(file)]
                if not names:
                    raise VltkError(
                        f"{file} is empty. List the {split} images in it, or remove it."
                    )
                splits.update(dict.fromkeys(names, split))
        if not splits and (files := find_near(root, self.karpathy_file)):
            return {image.filename: image.standard_split for image in read_karpathy(files[0])}
        return splits

    def _own_splits(self, names: Iterable[str]) -> dict[str, Split]:
        shuffled = sorted(names, key=seed_from)
        size = min(_HELD_OUT, len(shuffled) // 8)
        self.notes.append(
            f"No official split lists were found, so {size} images each were held out for val and "
            "test. The scores are not comparable with published ones. For those, add "
            f"{self.karpathy_file} or {', '.join(self.split_lists.values())}."
        )
        splits: dict[str, Split] = dict.fromkeys(sorted(shuffled), "train")
        splits.update(dict.fromkeys(shuffled[:size], "test"))
        splits.update(dict.fromkeys(shuffled[size : 2 * size], "val"))
        return splits


class Flickr8k(_Flickr):
    layout = "Flickr8k.token.txt with Flicker8k_Dataset/, or captions.txt with Images/"
    caption_files = ("Flickr8k.token.txt", "captions.txt")
    image_folders = ("Flick*8k_[Dd]ataset", "[Ii]mages")
    split_lists: ClassVar[dict[Split, str]] = {
        "train": "Flickr_8k.trainImages.txt",
        "val": "Flickr_8k.devImages.txt",
        "test": "Flickr_8k.testImages.txt",
    }
    karpathy_file = "dataset_flickr8k.json"


class Flickr30k(_Flickr):
    layout = "results_20130124.token with flickr30k-images/, or results.csv with flickr30k_images/"
    caption_files = ("results_20130124.token", "results.csv")
    image_folders = ("flickr30k[-_]images", "[Ii]mages")
    split_lists: ClassVar[dict[Split, str]] = {
        "train": "train.txt",
        "val": "val.txt",
        "test": "test.txt",
    }
    karpathy_file = "dataset_flickr30k.json"

    def recognises(self, root: Path) -> bool:
        files = find_near(root, *self.caption_files)  # many a table is called results.csv
        return any(file.suffix != ".csv" or b"|" in _first_line(file) for file in files)


def _first_line(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.readline(200)


def _read_captions(path: Path) -> dict[str, list[str]]:
    captions: dict[str, list[str]] = {}
    header: list[str] = []
    for index, (place, line) in enumerate(read_lines(path)):
        if index == 0 and _HEADER.match(line) and ".jp" not in line:
            header = re.split(r"[,;\t]", line.lower())
            continue
        if not line.strip(',;\t "'):
            continue
        if numbered := _NUMBERED.match(line):
            name, caption = numbered.groups()
        elif row := _TABLE_ROW.match(line):
            name, separator = row[1].strip('" '), row[2]
            cells = next(csv.reader([row[3].lstrip(" ")], delimiter=separator))
            caption = separator.join(cells)  # of two columns, the caption may be unquoted
            if len(header) > 2:
                caption = _select_caption(place, header[1:], cells)
        else:
            raise VltkError(f"{place}: expected 'name.jpg#0<TAB>caption' or 'name.jpg,caption'.")
        captions.setdefault(name, [])
        if caption.strip():
            captions[name].append(caption.strip())
    return captions


def _select_caption(location: str, names: list[str], cells: list[str]) -> str:
    """Return the caption among a row's `cells`, under the column `names` after the image's."""
    if len(cells) != len(names):
        raise VltkError(
            f"{location}: the row has {len(cells) + 1} cells and the header {len(names) + 1}. Put "
            "quotes around a caption that holds the delimiter."
        )
    for name, cell in zip(names, cells, strict=True):
        if name.strip('" ') in ("caption", "comment"):
            return cell
    raise VltkError(f"{location}: the header has several columns, and none is named 'caption'.")
