"""Reading text as people save it, and writing so that a kill leaves no half file."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from vltk.errors import VltkError, first_line
from vltk.text_encoding import detect_encoding

PathLike = str | os.PathLike[str]
DRAFTS = ".*.partial"
_TOO_DEEP = "its brackets are nested hundreds deep, which no labels are."
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029]")  # a terminal obeys them, or they end a line


class WriteError(VltkError):
    """A file was left as it had been."""


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("VLTK_CACHE") or "~/.cache/vltk").expanduser() / name


def shipped_folder(name: str) -> Path:
    """A top-level folder of the project, which a wheel carries inside the package."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def read_text(
    path: Path,
    size: int | None = None,
    *,
    encoding: str | None = None,
    hint: str = "Save it as UTF-8.",
) -> str:
    """Read a text file, or its first `size` bytes, without a BOM and with "\\n" line endings.

    Without `encoding`, the file must be UTF-8, UTF-16 with a BOM, or Western text in Windows-1252.
    `hint` ends the error message for any other file.
    """
    try:
        with path.open("rb") as file:
            content = file.read(size)
    except OSError as error:
        raise VltkError(f"{path} cannot be read: {error.strerror}.") from None
    encoding = encoding or detect_encoding(path, content, hint)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line_number = content.count(b"\n", 0, error.start) + 1
        raise VltkError(
            f"{path}, line {line_number}: the encoding is not {encoding}. {hint}"
        ) from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_lines(
    path: Path, size: int | None = None, *, encoding: str | None = None
) -> Iterator[tuple[str, str]]:
    """Yield the location and the text of each line that is not blank."""
    for line_number, line in enumerate(read_text(path, size, encoding=encoding).split("\n"), 1):
        if line.strip():
            yield f"{path}, line {line_number}", line


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path, encoding="UTF-8"))
    except json.JSONDecodeError as error:
        raise VltkError(f"{path}, line {error.lineno}: broken JSON ({error.msg}).") from None
    except RecursionError:
        raise VltkError(f"{path}: {_TOO_DEEP}") from None
    except ValueError as error:  # a number of thousands of digits
        raise VltkError(f"{path}: broken JSON ({first_line(error):.60}).") from None


def read_json_lines(path: Path, size: int | None = None) -> Iterator[tuple[str, dict[str, Any]]]:
    for place, line in read_lines(path, size, encoding="UTF-8"):
        yield place, parse_json_line(place, line)


def parse_json_line(place: str, line: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except json.JSONDecodeError as error:
        raise VltkError(
            f"{place}: broken JSON at column {error.colno} ({error.msg}). "
            "Each line must be one whole JSON object."
        ) from None
    except RecursionError:
        raise VltkError(f"{place}: {_TOO_DEEP}") from None
    except ValueError as error:
        raise VltkError(f"{place}: broken JSON ({first_line(error):.60}).") from None
    if not isinstance(row, dict):
        raise VltkError(f"{place}: each line must be one JSON object, in braces.")
    return row


def json_line(row: object) -> str:
    text = json.dumps(row, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or a new folder, which becomes `path` only when whole."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        draft.replace(path)
    except VltkError:
        raise
    except Exception as error:  # on a full disk, each library raises its own kind
        cause = error.__context__ if isinstance(error.__context__, OSError) else error
        reason = getattr(cause, "strerror", None) or first_line(cause)
        raise WriteError(f"{path} could not be written: {reason}.") from error
    finally:
        with suppress(OSError):
            remove(draft)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")
