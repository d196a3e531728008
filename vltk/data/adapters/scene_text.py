"""Label formats that the scene-text data sets share."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

from vltk.errors import VltkError, first_line
from vltk.sample import Word, parse

_NUMBER = re.compile(r"\s*-?\d+(\.\d+)?\s*")


def is_dont_care(text: str) -> bool:
    return set(text) == {"#"}  # "#05-11" is a word


def orient_words(words: list[Word] | None, image: Path) -> None:
    """Apply the EXIF orientation of `image`, in place, to polygons drawn on its stored pixels."""
    from vltk.data.images import to_viewer

    outlined_words = [word for word in words or () if word.polygon]
    if not outlined_words:
        return
    transform_point = to_viewer(image)
    for word in outlined_words:
        word.polygon = [transform_point(x, y) for x, y in word.polygon or ()]


def polygon_and_text(place: str, row: str, text: str | None = None) -> Word:
    """From "x,y,x,y,...,text", whose text may be a number or hold commas, or from its two parts."""
    cells = row.split(",")
    if text is None:
        count = len(list(takewhile(_NUMBER.fullmatch, cells[:-1]))) // 2 * 2
        cells, text = cells[:count], ",".join(cells[count:])
    if not cells or len(cells) % 2:
        raise VltkError(f"{place}: expected pairs of x,y, and then the text.")
    polygon, text = list(zip(cells[::2], cells[1::2], strict=True)), text.strip()
    return parse(Word, {"text": text, "polygon": polygon, "ignore": is_dont_care(text)}, place)


@contextmanager
def read_matlab(path: Path, *names: str) -> Iterator[dict[str, Any]]:
    """The variables. Arrays of another shape than the block expects are the file's fault."""
    from scipy.io.matlab import MatReadError, loadmat

    faults = OSError, ValueError, TypeError, LookupError, AttributeError, NotImplementedError
    try:
        content = loadmat(path, variable_names=names)
        for name in set(names) - content.keys():
            raise VltkError(f"{path} has no variable '{name}'.")
        yield content
    except (*faults, MatReadError, zlib.error) as error:
        raise VltkError(f"{path} cannot be read as MATLAB labels: {first_line(error)}") from None
