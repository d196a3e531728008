"""SCUT-CTW1500's curved lines of text, in the 2017 release or the later one with transcriptions."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from vltk.data.adapters.base import Adapter, find_near
from vltk.data.adapters.scene_text import orient_words, polygon_and_text
from vltk.errors import VltkError
from vltk.files import read_lines, read_text
from vltk.sample import Sample, Split, Word, parse

_SPLITS: tuple[Split, ...] = ("train", "test")
_LABEL_DIRECTORY_2017 = "text_label_curve"
_VALUE_COUNT_2017 = 32


class Ctw1500(Adapter):
    layout = (
        "train_images/ with ctw1500_train_labels/, or train/text_image/ with "
        "train/text_label_curve/; likewise test"
    )

    def recognises(self, root: Path) -> bool:
        return any(_find_directories(root, split) for split in _SPLITS)

    def read(self, root: Path) -> Iterator[Sample]:
        if not self.recognises(root):
            raise VltkError(f"{root} has no CTW1500 labels. Expected {self.layout}.")
        for split in _SPLITS:
            for image_directory, label_directory in _find_directories(root, split):
                for file in sorted(label_directory.rglob("[0-9]*.[tx][xm][tl]")):
                    if label_directory.name == _LABEL_DIRECTORY_2017:
                        image = image_directory / f"{file.stem}.jpg"
                        words = [_parse_offsets(*line) for line in read_lines(file)]
                    else:
                        image = image_directory / f"{file.stem[-4:]}.jpg"  # test adds three zeros
                        words = _words(file)
                    orient_words(words, image)
                    yield Sample(id=image.name, image=image, split=split, words=words)


def _find_directories(root: Path, split: Split) -> list[tuple[Path, Path]]:
    """Return (image directory, label directory) pairs, preferring the later release."""
    if label_directories := find_near(root, f"ctw1500_{split}_labels"):
        image_directory = (find_near(root, f"{split}_images") or [root])[0]
        return [(image_directory, directory) for directory in label_directories]
    label_directories = find_near(root, f"{split}/{_LABEL_DIRECTORY_2017}")
    return [(directory.with_name("text_image"), directory) for directory in label_directories]


def _parse_offsets(location: str, line: str) -> Word:
    """Parse the 2017 format: a box, then 14 points as offsets from its top left corner."""
    try:
        values = [float(cell) for cell in line.strip().rstrip(",").split(",")]
    except ValueError:
        values = []
    if len(values) != _VALUE_COUNT_2017:
        raise VltkError(f"{location}: expected left,top,right,bottom and 14 pairs of x,y offsets.")
    left, top = values[:2]
    polygon = [(left + x, top + y) for x, y in zip(values[4::2], values[5::2], strict=True)]
    return parse(Word, {"polygon": polygon}, location)


def _words(file: Path) -> list[Word]:
    if file.suffix == ".txt":
        rows = ((place, *line.split(",####", 1)) for place, line in read_lines(file))
        return [polygon_and_text(place, points, "".join(text)) for place, points, *text in rows]
    try:
        boxes = ElementTree.fromstring(read_text(file)).iter("box")
    except ElementTree.ParseError as error:
        raise VltkError(f"{file}: broken XML ({error}).") from None
    return [
        polygon_and_text(str(file), box.findtext("segs", ""), box.findtext("label", ""))
        for box in boxes
    ]
