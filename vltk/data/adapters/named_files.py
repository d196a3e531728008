"""From what people write for a file to the file."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from vltk.data.adapters.base import is_file
from vltk.data.images import find_images
from vltk.errors import VltkError, name_some


class NamedFiles:
    """Finds the file that a cell means, with or without its folder, suffix, case or zeros."""

    def __init__(self, beside: Path, images: Path | None) -> None:
        self.beside, self.folder = beside, images or beside
        self.is_directory_explicit = images is not None
        self.mismatched_cells: list[str] = []  # not found, though another directory has that name
        self._written_directories: dict[Path, tuple[str, ...]] = {}

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in find_images(self.folder):
            names = {_normalize_name(path.name), _normalize_name(path.stem)}
            for key in names | {re.sub(r"^0+(?=\d)", "", name) for name in names}:
                index[key].append(path)
        return index

    def find(self, cell: str) -> list[Path]:
        written = _parse_path(cell)
        for base in (self.folder, self.beside):
            if is_file(base / written):
                return [base / written]
        candidates = self._by_name.get(_normalize_name(written.name), [])
        return [path for path in candidates if self._matches_directory(written, path)]

    def _matches_directory(self, written: Path, path: Path) -> bool:
        """Return whether the directories in the cell `written` can be those of `path`."""
        directories = _split_directories(written)
        if _ends_with(_split_directories(path.absolute()), directories):
            return True
        # The files may have moved: the cell then has more directories than lie below the root.
        below_root = _split_directories(path.relative_to(self.folder))
        if not _ends_with(directories, below_root):
            return False
        if self.is_directory_explicit:
            return True
        is_absolute = re.match(r"/|[A-Za-z]:/", written.as_posix()) is not None
        if not is_absolute or os.path.isdir(written.parent):  # noqa: PTH112  (Path's may raise)
            return False
        return directories[-1:] == _split_directories(path.absolute())[-1:]

    def one(self, cell: str, place: str) -> Path:
        """A file that is not found keeps its written name, and is reported when it is used."""
        written = _parse_path(cell)
        if len(matches := self.find(cell)) > 1:
            names = name_some([self.name(path) for path in matches])
            raise VltkError(f"{place}: '{cell}' could be {names}. Write which.")
        if not matches:
            if _normalize_name(written.name) in self._by_name:
                self.mismatched_cells.append(cell)
            return self.folder / written
        if matches[0] in (self.folder / written, self.beside / written):
            return matches[0]
        directories = _split_directories(written)
        earlier = self._written_directories.get(matches[0], ())
        shorter, longer = sorted((earlier, directories), key=len)
        if not _ends_with(longer, shorter):
            raise VltkError(
                f"{place}: '{cell}' and an earlier row's file in '{'/'.join(earlier)}' would both "
                f"be {self.name(matches[0])}. Write the paths relative to {self.folder}."
            )
        self._written_directories[matches[0]] = longer
        return matches[0]

    def name(self, path: Path) -> str:
        base = self.folder if path.is_relative_to(self.folder) else self.beside
        return (path.relative_to(base) if path.is_relative_to(base) else path).as_posix()


def _parse_path(cell: str) -> Path:
    return Path(cell.replace("\\", "/"))


def _normalize_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _split_directories(path: Path) -> tuple[str, ...]:
    return tuple(_normalize_name(part) for part in path.parent.parts if part != "..")


def _ends_with(parts: tuple[str, ...], suffix: tuple[str, ...]) -> bool:
    return not suffix or parts[-len(suffix) :] == suffix
