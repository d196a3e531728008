"""Open PDF documents and render their pages. An invalid file raises ValueError."""

import atexit
import ctypes
import math
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, BinaryIO

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from PIL import Image
from pypdfium2 import raw

from vltk.data.pdf_annotations import flatten_annotations

DPI = 200
SCALE = DPI / 72  # pixels per point
PDFIUM_LOCK = RLock()  # pdfium is not thread-safe, even across documents

_MAX_CACHED_DOCUMENTS = 4
_MAX_CACHED_BYTES = 64 * 2**20  # pdfium keeps every stream that it has read until it is closed


class _CachedDocument:
    """A parsed document that holds no file descriptor between uses.

    The file can therefore be deleted or replaced, and a forked process shares no file offset.
    """

    def __init__(self, file: BinaryIO, size: int) -> None:
        self.file = file
        self.bytes_read = 0
        self._access = raw.FPDF_FILEACCESS(m_FileLen=size)
        self._access.m_GetBlock = type(self._access.m_GetBlock)(self._read_block)
        # PdfDocument(path) reports the previous file's error code for a file without pages.
        handle = raw.FPDF_LoadCustomDocument(self._access, None)
        if not handle:
            if raw.FPDF_GetLastError() in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise ValueError("the PDF is locked. Save a copy without its password.")
            raise ValueError("it is a damaged PDF, or not a PDF at all.")
        self.document = pdfium.PdfDocument(handle)
        self.document.init_forms()

    def _read_block(self, _: Any, offset: int, buffer: Any, size: int) -> bool:
        try:
            self.file.seek(offset)
            block = self.file.read(size)
        except OSError:  # an exception cannot propagate through pdfium
            return False
        ctypes.memmove(buffer, block, len(block))
        self.bytes_read += len(block)
        return len(block) == size


_documents: dict[tuple[object, ...], _CachedDocument] = {}  # least recently used first


def count_pages(path: Path) -> int:
    with _open_document(path) as document:
        return len(document)


def page_sizes(path: Path) -> list[tuple[int, int]]:
    with _open_document(path) as document:
        return [to_pixel_size(document.get_page_size(index)) for index in range(len(document))]


def page_size(path: Path, number: int) -> tuple[int, int]:
    with _open_document(path) as document:
        return to_pixel_size(document.get_page_size(number - 1))


def render(path: Path, number: int) -> Image.Image:
    with open_page(path, number) as page:
        return Image.fromarray(render_pixels(page))


def render_pixels(page: Any) -> NDArray[np.uint8]:
    """Render an open `page` to an RGB array at `DPI`."""
    with closing(page.render(scale=SCALE, rev_byteorder=True)) as bitmap:
        return np.array(bitmap.to_numpy()[..., :3])


def to_pixel_size(points: tuple[float, float]) -> tuple[int, int]:
    """Convert a page size in `points` to pixels, rounding up as `render_pixels` does."""
    return math.ceil(points[0] * SCALE), math.ceil(points[1] * SCALE)


@contextmanager
def open_page(path: Path, number: int) -> Iterator[Any]:
    """Open page `number`, counted from 1, with its annotations merged into its content."""
    with _open_document(path) as document:
        with closing(document[number - 1]) as page:
            if not raw.FPDFPage_GetAnnotCount(page):
                yield page
                return
            flatten_annotations(page)
        with closing(document[number - 1]) as page:  # flattening takes effect on the next load
            yield page


@contextmanager
def _open_document(path: Path) -> Iterator[Any]:
    """Open `path` through a cache, because parsing takes time linear in the page count."""
    with PDFIUM_LOCK, path.open("rb") as file:
        status = os.fstat(file.fileno())
        key = (path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        cached = _documents.pop(key, None) or _CachedDocument(file, status.st_size)
        cached.file = file
        is_reusable = False
        try:
            yield cached.document
            is_reusable = cached.bytes_read <= _MAX_CACHED_BYTES
        except pdfium.PdfiumError as error:
            raise ValueError(f"the PDF is damaged. {error}") from None
        finally:
            if is_reusable:
                _documents[key] = cached
            else:
                cached.document.close()
            if len(_documents) > _MAX_CACHED_DOCUMENTS:
                _documents.pop(next(iter(_documents))).document.close()


@atexit.register
def _close_documents() -> None:
    """Close the cached documents, which pypdfium2 would otherwise report on stderr at exit."""
    with PDFIUM_LOCK:
        while _documents:
            _documents.popitem()[1].document.close()
