"""SROIE's receipts: boxes of text lines, and four typed values."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from vltk.data.adapters.base import Adapter, find_near
from vltk.data.adapters.icdar import read_quads
from vltk.errors import VltkError
from vltk.files import read_json
from vltk.sample import SPLITS, Sample, Word, parse

_ORIGINAL = "0325updated.task1train(626p)", "0325updated.task2train(626p)"
# The official test directories' names vary in their parentheses, some of which are full-width.
_TEST_IMAGE_PATTERNS = ("task3?test*", "*test_images*", "task1*test*")
_TEST_BOX_PATTERNS = ("text.task1*test*",)
_TEST_VALUE_PATTERNS = ("test/entities", "entities", "*test_gt*")
_Part = tuple[str | None, Path, Path, Path | None]
_COPY = re.compile(r".*\(\d+\)")  # the original download repeats files as "X(1).txt"


class Sroie(Adapter):
    layout = "train/ and test/, each with img/, box/ and entities/, or the original task folders"

    def recognises(self, root: Path) -> bool:
        return bool(_parts(root))

    def read(self, root: Path) -> Iterator[Sample]:
        if not (parts := _parts(root)):
            raise VltkError(f"{root} has no SROIE folders. Expected {self.layout}.")
        for split, image_directory, box_directory, value_directory in parts:
            if value_directory is None:  # the test split without its labels
                files = sorted(image_directory.glob("[!.]*.jpg"))
            else:
                files = sorted(value_directory.glob("[!.]*.txt"))
            for file in files:
                if _COPY.fullmatch(file.stem):
                    continue
                name, box_file = f"{file.stem}.jpg", box_directory / f"{file.stem}.txt"
                row = {
                    "id": name,
                    "image": image_directory / name,
                    "split": split,
                    "fields": None if value_directory is None else read_json(file),
                    "words": _read_words(box_file) if box_file.exists() else None,
                }
                yield parse(Sample, row, str(file))


def _parts(root: Path) -> list[_Part]:
    """Each split, with its folders of images, boxes and values."""
    if root.is_file():
        return []
    original_parts = _find_original_parts(root)
    original_splits = {split for split, *_ in original_parts}
    found = find_near(root, "entities") or sorted(root.glob("*/*/entities"))
    parts: list[_Part] = [
        (f.name if f.name in SPLITS else None, f / "img", f / "box", f / "entities")
        for f in (keys.parent for keys in found)
    ]
    if not original_parts:
        return parts
    return original_parts + [part for part in parts if part[0] and part[0] not in original_splits]


def _find_original_parts(root: Path) -> list[_Part]:
    parts: list[_Part] = []
    if train_directories := find_near(root, _ORIGINAL[0]):
        directory = train_directories[0]
        parts.append(("train", directory, directory, directory.with_name(_ORIGINAL[1])))
    box_directory = _find_directory(root, _TEST_BOX_PATTERNS, ".txt")
    value_directory = _find_directory(root, _TEST_VALUE_PATTERNS, ".txt")
    image_directory = _find_directory(root, _TEST_IMAGE_PATTERNS, ".jpg")
    is_sroie = bool(parts or box_directory or find_near(root, _TEST_IMAGE_PATTERNS[0]))
    if is_sroie and image_directory is not None:
        parts.append(("test", image_directory, box_directory or image_directory, value_directory))
    return parts


def _find_directory(root: Path, patterns: Sequence[str], suffix: str) -> Path | None:
    """Return the directory of the first `suffix` file below a match; archives nest directories."""
    for pattern in patterns:
        for directory in find_near(root, pattern):
            if file := min(directory.rglob(f"[!.]*{suffix}"), default=None):
                return file.parent
    return None


def _read_words(box_file: Path) -> list[Word]:
    # One official test file ends a line with a GBK comma. Decoding it differently would change the
    # data fingerprint of saved runs.
    has_stray_bytes = b"KEPONG BARU\xa3\xac" in box_file.read_bytes()
    return read_quads(box_file, encoding="cp1252" if has_stray_bytes else None)
