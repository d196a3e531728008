"""A trained spotter as an OCR engine."""

import re
from functools import cache
from pathlib import Path
from threading import Lock
from typing import ClassVar

import numpy as np
from PIL import Image

from vltk.data.ocr.base import Engine, Line
from vltk.data.ocr.geometry import (
    Floats,
    angles,
    axes,
    enclosing,
    from_unit_square,
    heights,
    rectangle,
    text_angle,
)
from vltk.data.ocr.layout import in_reading_order
from vltk.errors import VltkError
from vltk.models.fingerprint import compute_model_fingerprint
from vltk.models.locate import locate_trained, read_manifest
from vltk.models.model_files import list_model_files, require_readable_files
from vltk.sample import Region, Word

_WIDEST_GAP = 1.2  # between the words of a line, in their heights


class SpotterOcr(Engine):
    folder: ClassVar[Path]
    digest: ClassVar[str]

    def __init__(self, language: str) -> None:
        from vltk.engine.predictor import load  # cached words need no torch

        super().__init__(language)
        self._predictor, self._busy = load(self.folder), Lock()

    @classmethod
    def version(cls) -> str:
        return cls.digest

    def read(self, image: Image.Image) -> list[Line]:
        with self._busy:
            regions = self._predictor.predict(image, task="spotting").words
        return _as_lines([word for region in regions for word in _as_words(region)])


def engine_for(model: str) -> type[SpotterOcr]:
    folder = locate_trained(Path(model))
    require_readable_files(folder)
    file_states = tuple(
        (path, path.stat().st_mtime_ns, path.stat().st_size)
        for path in list_model_files(folder).values()
    )
    return _create_engine_class(folder, file_states)


@cache
def _create_engine_class(
    model_directory: Path, file_states: tuple[tuple[Path, int, int], ...]
) -> type[SpotterOcr]:
    """Return an engine class for `model_directory`. `file_states` is only a cache key."""
    if "spotting" not in read_manifest(model_directory).tasks:
        raise VltkError(
            f"{model_directory} cannot be an OCR engine: it was not trained for spotting."
        )
    attributes = {"folder": model_directory, "digest": compute_model_fingerprint(model_directory)}
    return type("Spotter", (SpotterOcr,), attributes)


def _as_words(region: Region) -> list[Word]:
    """Each with a quad. A spotter of whole lines shares a line out by its characters."""
    points, text = np.array(region.polygon), region.text or ""
    quad = enclosing(points, text_angle(points))
    return [
        Word(
            text=word[0],
            polygon=from_unit_square(
                rectangle(word.start(), 0, word.end(), 1) / (len(text), 1), quad
            ).tolist(),
            score=region.text_score,
        )
        for word in re.finditer(r"\S+", text)
    ]


def _as_lines(words: list[Word]) -> list[Line]:
    """A word joins the one before it in reading order where it goes on from that one's end."""
    lines: list[Line] = []
    for (word,) in in_reading_order([[word] for word in words]):
        if lines and _follows(np.array(lines[-1][-1].polygon), np.array(word.polygon)):
            lines[-1].append(word)
        else:
            lines.append([word])
    return lines


def _follows(before: Floats, after: Floats) -> bool:
    gap, drop = axes(float(angles(before))) @ (after[[0, 3]].mean(0) - before[[1, 2]].mean(0))
    height = min(heights(before), heights(after))
    return bool(abs(gap) < _WIDEST_GAP * height and abs(drop) < height / 2)
