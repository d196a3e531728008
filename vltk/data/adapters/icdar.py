"""ICDAR 2015's scenes, and its zip files of labels and results."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vltk.data.adapters.base import Adapter, find_near
from vltk.data.adapters.scene_text import is_dont_care, orient_words
from vltk.errors import VltkError, first_line
from vltk.files import atomic, read_lines
from vltk.sample import Detections, Prediction, Sample, Split, Word, parse

_FOLDERS: dict[Split, tuple[str, str]] = {
    "train": ("ch4_training_images", "ch4_training_localization_transcription_gt"),
    "test": ("ch4_test_images", "Challenge4_Test_Task[14]_GT"),
}
MAX_MEMBER_BYTES = 2_000_000  # unpacked: some 50,000 words in one image
MAX_ZIP_BYTES = 100_000_000
MAX_ZIP_LINES = 1_000_000


class Icdar2015(Adapter):
    layout = "ch4_training_images/ and ch4_test_images/ with their label folders, or a gt.zip"
    server_tasks = ("detection", "spotting")

    def recognises(self, root: Path) -> bool:
        if root.is_file():
            return root.suffix.lower() == ".zip"
        return bool(find_near(root, *(name for names in _FOLDERS.values() for name in names)))

    def read(self, root: Path) -> Iterator[Sample]:
        if root.is_file():
            with _members(root, "gt_") as packed:
                yield from (Sample(id=n, words=read_quads(f, True)) for n, f in packed.items())
            return
        if not self.recognises(root):
            raise VltkError(f"{root} has no ICDAR 2015 folders. Expected {self.layout}.")
        for split, names in _FOLDERS.items():
            images, labels = ((find_near(root, name) or [root / name])[-1] for name in names)
            files = {f"{f.stem.removeprefix('gt_')}.jpg": f for f in labels.glob("gt_*.txt")}
            for name in sorted(files or (image.name for image in images.glob("[!.]*.jpg"))):
                words = read_quads(files[name], True) if files else None
                orient_words(words, images / name)
                yield Sample(id=name, image=images / name, split=split, words=words)

    def write_submission(
        self, path: Path, task: str, rows: Sequence[tuple[Sample, Prediction]]
    ) -> None:
        if path.suffix.lower() != ".zip":
            raise VltkError(f"ICDAR's server takes a .zip file, not {path.name}.")
        with atomic(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            for sample, prediction in rows:
                regions = prediction.words if isinstance(prediction, Detections) else []
                lines = (
                    [
                        *map(str, _clockwise_quad(each.polygon)),
                        *[each.text or ""] * (task == "spotting"),
                    ]
                    for each in regions
                )
                text = "".join(" ".join(",".join(line).split()) + "\r\n" for line in lines)
                archive.writestr(f"res_{Path(sample.id).stem}.txt", text)


def read_quads(
    path: Any, with_dont_care: bool = False, *, encoding: str | None = None
) -> list[Word]:
    """ICDAR's lines of four corners and a text, which may itself hold commas."""
    words = []
    for place, line in read_lines(path, encoding=encoding):
        cells = line.split(",", 8)
        try:
            x1, y1, x2, y2, x3, y3, x4, y4 = map(float, cells[:8])
        except ValueError:
            raise VltkError(f"{place}: expected x1,y1,x2,y2,x3,y3,x4,y4,text.") from None
        text, polygon = "".join(cells[8:]).strip(), [(x1, y1), (x2, y2), (x3, y3), (x4, y4)]
        row = {"text": text, "polygon": polygon, "ignore": with_dont_care and is_dont_care(text)}
        words.append(parse(Word, row, place))
    return words


def read_results(path: Path) -> Iterator[Detections]:
    with _members(path, "res_") as files:
        for name, file in files.items():
            words = [{"polygon": w.polygon, "text": w.text or None} for w in read_quads(file)]
            yield parse(Detections, {"id": name, "words": words}, str(file))


class _Member(zipfile.Path):
    def open(self, *_: Any, **__: Any) -> Any:
        """A bare read() would unpack all there is, even past a false stated size."""
        with super().open("rb") as file:
            return io.BytesIO(file.read(MAX_MEMBER_BYTES))


@contextmanager
def _members(path: Path, prefix: str) -> Iterator[dict[str, _Member]]:
    """By the name of their image. Nothing is unpacked to disk."""
    try:
        with zipfile.ZipFile(path) as archive:
            files, size, lines = {}, 0, 0
            for member in archive.infolist():
                if named := re.fullmatch(rf"(?:.*/)?{prefix}([^/]+)\.txt", member.filename):
                    _check_member(path, member, f"{named[1]}.jpg" in files)
                    file = files[f"{named[1]}.jpg"] = _Member(archive, member.filename)
                    size += member.file_size
                    lines += len(file.read_bytes().splitlines())
                    if size > MAX_ZIP_BYTES or lines > MAX_ZIP_LINES:
                        raise VltkError(
                            f"{path} is too large: the limits are {MAX_ZIP_LINES:,} lines and "
                            f"{MAX_ZIP_BYTES:,} bytes, unpacked. Split it."
                        )
            if not files:
                raise VltkError(f"{path} holds no {prefix}NAME.txt files. Expected ICDAR's format.")
            yield files
    # RuntimeError: it is encrypted.
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise VltkError(f"{path} cannot be read as a zip file: {first_line(error)}") from None


def _check_member(path: Path, member: zipfile.ZipInfo, is_repeated: bool) -> None:
    place = f"{path}: {member.filename}"
    if is_repeated:
        raise VltkError(f"{place} is there twice.")
    if member.file_size > MAX_MEMBER_BYTES:
        raise VltkError(f"{place} is too large: the limit is {MAX_MEMBER_BYTES:,} bytes, unpacked.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile unpacks the other kinds without any bound.
        raise VltkError(f"{place} has an unusual compression. Zip it again, with Deflate.")


def _clockwise_quad(polygon: Sequence[tuple[float, float]]) -> list[int]:
    """All that the server takes. Any other polygon gives its tightest rectangle."""
    import cv2
    import numpy as np

    points = np.array(polygon, np.float32)
    if len(points) != 4 or not cv2.isContourConvex(points):
        points = np.array(cv2.boxPoints(cv2.minAreaRect(points)), np.float32)
    if cv2.contourArea(points, oriented=True) < 0:
        points = points[[0, 3, 2, 1]]
    return [round(value) for value in points.ravel().tolist()]
