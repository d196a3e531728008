"""The words of any image or PDF, read once and then taken from the cache."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock
from typing import Any

from pydantic import TypeAdapter

from vltk.console import progress, say
from vltk.data.images import ImageError, count_pages, image_digest, load_image, pdf_path
from vltk.data.ocr.base import Engine, Line
from vltk.data.ocr.layout import in_reading_order, placed
from vltk.errors import VltkError
from vltk.files import WriteError, atomic, cache_folder
from vltk.registry import DEFAULT_LANGUAGE, DEFAULT_OCR, OCR_ENGINES, SPOTTER_AS_OCR, settled_engine
from vltk.sample import Sample, Word

_VERSION = 5  # raise it with any change in this package that changes words
_WORDS = TypeAdapter(list[Word])
_LOADING = Lock()


@dataclass(frozen=True)
class Reader:
    """Cheap to make, to pickle and to share between threads. The engine loads when needed."""

    engine: str = DEFAULT_OCR
    language: str = DEFAULT_LANGUAGE

    def __post_init__(self) -> None:
        known = self._kind.languages
        if known is not None and self.language not in known:
            raise VltkError(
                f"The OCR engine '{self.engine}' has no language '{self.language}'. "
                f"Choose from: {', '.join(sorted(known))}."
            )

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return Reader, (self.engine, self.language)  # a spotter's class cannot be pickled

    @cached_property
    def _kind(self) -> type[Engine]:
        return _engine_class(self.engine)

    def read(self, source: Any) -> list[Word]:
        """The words on every page of a path, a PIL image or an array, in reading order."""
        entry = self._cache_entry(source)
        with suppress(OSError, EOFError, ValueError, zlib.error):  # absent, or fails its checksum
            return _WORDS.validate_json(gzip.decompress(entry.read_bytes()))
        words = list(self._words(source))
        with suppress(WriteError), atomic(entry) as draft:  # a full cache loses no result
            draft.write_bytes(gzip.compress(_WORDS.dump_json(words, exclude_defaults=True)))
        return words

    def get_version(self) -> list[object]:
        """Return the values that determine the words, apart from the image and the engine name."""
        return [self._kind.version(), self.language, _VERSION]

    def _cache_entry(self, source: Any) -> Path:
        key = [image_digest(source), self.engine, *self.get_version()]
        name = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
        return cache_folder("ocr") / name[:2] / f"{name}.json.gz"

    def _words(self, source: Any) -> Iterator[Word]:
        segments = count()
        for page, (lines, size) in enumerate(self._read_pages(source), 1):
            for line in in_reading_order([line for line in lines if line]):
                segment = next(segments)
                yield from (placed(word, size, page, segment) for word in line)

    def _read_pages(self, source: Any) -> Iterator[tuple[list[Line], tuple[int, int]]]:
        """Yield each page's lines, and its size in pixels."""
        pages = range(1, count_pages(source) + 1)
        if path := pdf_path(source):
            from vltk.data.ocr.text_layer import PdfReader

            yield from map(PdfReader(path, self._get_engine).read_page, pages)
            return
        for page in pages:
            image = load_image(source, page)
            yield self._get_engine().read(image), image.size

    def _get_engine(self) -> Engine:
        with _LOADING:
            return _load(self._kind, self.language)


def read_words(samples: Sequence[Sample], reader: Reader) -> None:
    """Fill in the samples that have no words."""
    absent = [sample for sample in samples if sample.words is None]
    with progress("reading text", len(absent)) as advance:
        for sample in absent:
            try:
                sample.words = reader.read(sample.image)
            except ImageError as error:
                say(f"Skipped: {error}")
                sample.words = []
            advance(1)


def _engine_class(name: str) -> type[Engine]:
    path = Path(settled_engine(name))
    if not path.is_absolute():
        return OCR_ENGINES.get(name)
    if not path.is_dir():
        raise VltkError(
            f"The spotter {name} does not exist. Name its folder or another OCR engine."
        )
    kind: type[Engine] = resolve_name(SPOTTER_AS_OCR)(str(path))
    return kind


@cache
def _load(kind: type[Engine], language: str) -> Engine:
    return kind(language)
