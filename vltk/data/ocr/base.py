"""What an OCR engine must do."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vltk.sample import Word

# Words in reading order. Each has `text` and a `polygon` of four corners, clockwise from the
# text's own top left, and may have a `score`.
Line = list[Word]


class Engine(ABC):
    """Reads one page. It is built on the first page that the cache lacks, and threads share it."""

    languages: ClassVar[Collection[str] | None] = None  # None accepts any

    def __init__(self, language: str) -> None:
        self.language = language

    @classmethod
    def version(cls) -> str:
        """Part of the cache's key, so it changes whenever the words may."""
        return "1"

    @abstractmethod
    def read(self, image: Image.Image) -> list[Line]:
        """The lines of an RGB image, in any order, in that image's pixels."""

    def read_region(self, image: Image.Image) -> list[Line]:
        """Read a small part of a PDF page, such as a logo. An engine may do less than in `read`."""
        return self.read(image)

    def read_line(self, pixels: NDArray[np.uint8], quad: NDArray[np.float64]) -> Line:
        """Read the single line of text in `quad`, a rectangle in the RGB page `pixels`."""
        from vltk.data.ocr.geometry import crop_quad, from_unit_square

        image = Image.fromarray(crop_quad(pixels, quad, 1.0))
        words = [word for line in self.read(image) for word in line]
        return [
            Word(
                text=word.text,
                polygon=from_unit_square(np.array(word.polygon) / image.size, quad).tolist(),
                score=word.score,
            )
            for word in sorted(words, key=lambda word: np.array(word.polygon)[:, 0].mean())
        ]
