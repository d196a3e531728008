"""PaddleOCR's label files, as PPOCRLabel writes them: an image path, a tab and a JSON list."""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, Json

from vltk.data.adapters.base import Adapter, find_near, is_file
from vltk.data.adapters.scene_text import is_dont_care
from vltk.errors import VltkError, name_some
from vltk.files import read_lines
from vltk.sample import Sample, Split, Word, parse, split_named

_FIRST_LINE = re.compile(rb'\s*[^\t\n]+\t\[\s*(\]|\{[^\n]*"(points|transcription)")')
_PROBE_BYTES = 4096
_LABEL_FILE_PATTERNS = ("*[Ll]abel*.txt", "*train*.txt", "*val*.txt", "*test*.txt")


class _Region(BaseModel, allow_inf_nan=False, coerce_numbers_to_str=True):
    transcription: str = ""
    points: list[tuple[float, float]]
    difficult: bool = False
    key_cls: str | None = None  # the field, in PPOCRLabel's KIE mode
    label: str | None = None  # the field, in PaddleOCR's KIE training data


class _Line(BaseModel):
    regions: Json[list[_Region]]


class PpocrLabel(Adapter):
    layout = "Label.txt, or train.txt, val.txt and test.txt, with lines of PATH, a tab and JSON"
    takes_images = True

    def recognises(self, root: Path) -> bool:
        return bool(_find_label_files(root))

    def read(self, root: Path) -> Iterator[Sample]:
        files = {root: None} if root.is_file() else _find_label_files(root)
        if not files:
            raise VltkError(f"{root} has no PaddleOCR label file. Expected {self.layout}.")
        if len({file.parent for file in files}) < len(files) and not all(files.values()):
            names = name_some([file.name for file in files])
            raise VltkError(f"{root} holds {names}. Give the path of one label file.")
        root_directory = root.parent if root.is_file() else root
        for file, split in files.items():
            for location, line in read_lines(file):
                with self.problems.caught():
                    sample = self._parse_line(line, location, file.parent, root_directory, split)
                    self.places[split, sample.id] = location
                    yield sample

    def _parse_line(
        self, line: str, location: str, directory: Path, root_directory: Path, split: Split | None
    ) -> Sample:
        path_text, tab, regions_text = line.partition("\t")
        if not tab:
            raise VltkError(f"{location}: expected an image path, a tab and a JSON list.")
        regions = parse(_Line, {"regions": regions_text}, location).regions
        path = Path(path_text.strip().replace("\\", "/"))
        base = self.images or directory
        # PPOCRLabel saves Label.txt beside the images, and prefixes each with that directory's
        # name, which the user may have changed since.
        candidates = [base / path, base.parent / path]
        if path.parent.name in ("", base.name) or not (base.parent / path.parent).exists():
            candidates.append(base / path.name)
        if (base / path.parent).is_dir():
            candidates = candidates[:1]
        image = next(filter(is_file, candidates), candidates[0])
        id_base = self.images or root_directory
        sample_id = image.relative_to(id_base) if image.is_relative_to(id_base) else path
        words = [_to_word(region, index) for index, region in enumerate(regions)]
        return Sample(id=sample_id.as_posix(), image=image, split=split, words=words)


def _to_word(region: _Region, segment: int) -> Word:
    text = region.transcription.strip()
    label = (region.key_cls or region.label or "none").lower()
    return Word(
        text=text,
        polygon=region.points,  # PaddleOCR decodes images with their EXIF orientation applied
        ignore=region.difficult or text == "*" or is_dont_care(text),
        label=None if label == "none" else label,
        segment=segment,
    )


def _find_label_files(root: Path) -> dict[Path, Split | None]:
    """Return the label files with their splits. If some name a split, the others are omitted."""
    if root.is_file():
        return {root: None} if _is_label_file(root) else {}
    paths = {path for pattern in _LABEL_FILE_PATTERNS for path in find_near(root, pattern)}
    files = {path: _get_split(path, root) for path in sorted(paths) if _is_label_file(path)}
    if any(files.values()):
        return {path: split for path, split in files.items() if split}
    return files


def _get_split(path: Path, root: Path) -> Split | None:
    name_parts = re.split(r"[\W_]+", str(path.relative_to(root)))
    return next(filter(None, map(split_named, reversed(name_parts))), None)


def _is_label_file(path: Path) -> bool:
    if path.suffix.lower() != ".txt" or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_FIRST_LINE.match(file.read(_PROBE_BYTES)))
