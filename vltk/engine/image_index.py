"""Finding the samples that a prediction's id refers to, where that id may be an image path."""

import hashlib
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from vltk.data.adapters.base import is_file
from vltk.errors import VltkError
from vltk.sample import Sample

Components = tuple[str, ...]


class Match(NamedTuple):
    split: str
    sample: Sample


class _PathTables:
    def __init__(self) -> None:
        # These two hold only the samples whose image file exists.
        self.by_real_path: dict[str, list[Match]] = defaultdict(list)
        self.by_file_name: dict[str, list[Match]] = defaultdict(list)
        # By every suffix of a sample's path, for a prediction path that is the shorter one.
        self.by_any_suffix: dict[Components, list[Match]] = defaultdict(list)
        # By the suffix that identifies a sample, for a prediction path that is the longer one.
        self.by_key_suffix: dict[Components, list[Match]] = defaultdict(list)


class ImageIndex:
    """The samples of `splits`, by id and by image.

    `root` is the data set's file or directory. A relative path is resolved against each of
    `base_directories`.
    """

    def __init__(
        self, splits: Mapping[str, Sequence[Sample]], root: Path, base_directories: Sequence[Path]
    ) -> None:
        self._root = root.parent if is_file(root) else root
        self._base_directories = base_directories
        self._by_id: dict[str, list[Match]] = defaultdict(list)
        self._by_digest: dict[str, dict[bytes, list[Match]]] = {}  # the outer key is a file name
        for split, samples in splits.items():
            for sample in samples:
                self._by_id[sample.id].append(Match(split, sample))

    def find_by_id(self, sample_id: str) -> list[Match]:
        return self._by_id.get(sample_id, [])

    def find_by_path(self, path: str) -> list[Match]:
        """Return the samples whose image is the file `path`.

        Where both files exist, they must be one file, or equal in name and content. Otherwise
        the trailing components of their paths must agree.
        """
        if not (components := _split_path(path)):
            return []
        file = self._resolve_file(path)
        if file is None:
            return self._find_by_suffix(components)
        return (
            self._tables.by_real_path.get(os.path.realpath(file))
            or self._find_copies(file, components[-1])
            or [match for match in self._find_by_suffix(components) if not _has_file(match.sample)]
        )

    def _resolve_file(self, path: str) -> Path | None:
        files = [base / path for base in self._base_directories if is_file(base / path)]
        real_paths = {os.path.realpath(file) for file in files}
        if len(real_paths) > 1 and len(set(map(_hash_file, files))) > 1:
            raise VltkError(
                f"The prediction id '{path}' is ambiguous: it could be {files[0]} or "
                f"{files[1]}. Move the predictions file to the directory that `predict` ran "
                "in, and score it there."
            )
        return files[0] if files else None

    def _find_copies(self, file: Path, name: str) -> list[Match]:
        if name not in self._tables.by_file_name:
            return []
        if name not in self._by_digest:
            self._by_digest[name] = defaultdict(list)
            for match in self._tables.by_file_name[name]:
                self._by_digest[name][_hash_file(match.sample.image)].append(match)
        return self._by_digest[name].get(_hash_file(file), [])

    def _find_by_suffix(self, components: Components) -> list[Match]:
        matches = []
        stem = PurePosixPath(components[-1]).stem
        names = [components[-1], stem]
        if stem.isdecimal():
            names.append(stem.lstrip("0") or "0")
        for name in names:
            spelling = (*components[:-1], name)
            matches += self._tables.by_any_suffix.get(spelling, [])
            for suffix in _iterate_suffixes(spelling):
                matches += self._tables.by_key_suffix.get(suffix, [])
        return list({(match.split, match.sample.id): match for match in matches}.values())

    @cached_property
    def _tables(self) -> _PathTables:
        tables = _PathTables()
        for match in (match for matches in self._by_id.values() for match in matches):
            image = match.sample.image
            if isinstance(image, Path):
                image = image.absolute()
                components = _split_path(image.as_posix())
                key_length = 2  # the file name and its directory
                if image.is_relative_to(self._root):
                    key_length = len(_split_path(image.relative_to(self._root).as_posix()))
                if is_file(image):
                    key_length = max(2, key_length)
                    tables.by_real_path[os.path.realpath(image)].append(match)
                    tables.by_file_name[components[-1]].append(match)
            else:
                components = _split_path(match.sample.id)
                key_length = len(components)
            tables.by_key_suffix[components[-key_length:]].append(match)
            for suffix in _iterate_suffixes(components):
                tables.by_any_suffix[suffix].append(match)
        return tables


def _split_path(path: str) -> Components:
    """Return the components after the last "..", whichever system wrote `path`."""
    components = unicodedata.normalize("NFC", path).replace("\\", "/").rpartition("../")[2]
    return tuple(name for name in components.split("/") if name not in ("", "."))


def _iterate_suffixes(components: Components) -> Iterator[Components]:
    return (components[start:] for start in range(len(components)))


def _has_file(sample: Sample) -> bool:
    return isinstance(sample.image, Path) and is_file(sample.image)


def _hash_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise VltkError(f"{path} cannot be read: {error.strerror}.") from None
