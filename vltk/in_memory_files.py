"""File objects and bytes as images. A PDF goes to a temporary file, since pdfium gets a path."""

import os
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from vltk.errors import VltkError


class TemporaryPath(Path):
    """The path of a private file that is deleted with this object, or when the process ends."""

    def __deepcopy__(self, memo: object) -> Self:
        return self  # a copy would not keep the file


def read_in_memory_file(source: Any) -> Any:
    """Return a file object's whole content as bytes, or a PDF's as a TemporaryPath.

    Any `source` but a file object or bytes is returned unchanged.
    """
    if hasattr(source, "read"):
        source = _read_file_object(source)
    if not isinstance(source, bytes | bytearray):
        return source
    if not source.startswith(b"%PDF-"):
        return bytes(source)
    descriptor, name = tempfile.mkstemp(prefix="vltk-", suffix=".pdf")
    path = TemporaryPath(name)
    weakref.finalize(path, _delete_file, name, os.getpid())
    with os.fdopen(descriptor, "wb") as file:
        file.write(source)
    return path


def _read_file_object(file: Any) -> bytes:
    with suppress(AttributeError, OSError, ValueError):  # a stream cannot seek
        file.seek(0)  # as Pillow does: a buffer that was just written is at its end
    try:
        content = file.read()
    except UnicodeDecodeError:
        content = None
    except (OSError, ValueError) as error:
        raise VltkError(f"The file object cannot be read: {error}") from None
    if not isinstance(content, bytes):
        raise VltkError('The file object is in text mode. Open it with "rb".')
    return content


def _delete_file(name: str, owner_process_id: int) -> None:
    if os.getpid() == owner_process_id:  # a forked data worker must not delete it
        with suppress(OSError):
            Path(name).unlink()
