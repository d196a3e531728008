"""WebDataset shards, as img2dataset writes CC3M and CC12M. They are read in place, as a stream."""

import codecs
import re
import tarfile
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vltk.console import progress, say
from vltk.data.adapters.base import Adapter, Stream, find_near
from vltk.data.arrow_files import cache_image_bytes
from vltk.data.cache import get_writable_cache_directory
from vltk.data.images import explained, image_digest
from vltk.data.seeding import seed_from
from vltk.errors import VltkError, first_line
from vltk.files import atomic
from vltk.sample import SPLITS, Sample, Split, split_named

_IMAGES = ("jpg", "jpeg", "png", "webp")
_MOST_VAL, _VAL_SHARE = 1000, 0.1
_LONGEST_CAPTION = 65_536  # bytes


class WebDataset(Adapter):
    layout = "a folder of uncompressed .tar shards, each holding KEY.jpg and, for captions, KEY.txt"

    def recognises(self, root: Path) -> bool:
        return bool(find_near(root, "*[0-9].tar", "*[0-9].tar.gz"))

    def read(self, root: Path) -> Iterator[Sample]:
        if not (files := find_near(root, "*.tar")):
            raise VltkError(f"{root} has no shards. Expected {self.layout}.")
        base = root.parent if root.is_file() else root
        files_by_split: dict[Split, list[Path]] = {split: [] for split in SPLITS}
        for file in files:
            files_by_split[_get_split(file.relative_to(base))].append(file)
        train, val, test = (_Shards(files_by_split[split], base) for split in SPLITS)
        val_indices = range(min(len(val), _MOST_VAL))
        if not files_by_split["val"]:  # the stream's last samples
            end = len(train)
            train.length -= max(2, min(_MOST_VAL, round(_VAL_SHARE * end)))
            val, val_indices = train, range(train.length, end)
        if train.length >= 1:
            self.stream = train
        elif files_by_split["train"]:
            raise VltkError(f"The shards in {root} hold too few training images.")
        elif not files_by_split["val"]:
            val_indices = range(0)
        for index in val_indices:
            yield val[index].model_copy(update={"split": "val"})
        for index in range(len(test)):  # all of them, so their images go to disk
            sample = test[index]
            yield sample.model_copy(
                update={"split": "test", "image": cache_image_bytes(sample.image)}
            )


def _get_split(relative_path: Path) -> Split:
    """Return the split that the innermost word of a shard's path names, or train if none does."""
    words = re.findall(r"[a-z]+", relative_path.as_posix().lower())
    return next(filter(None, map(split_named, reversed(words))), "train")


class _Shards(Stream):
    def __init__(self, files: Sequence[Path], base: Path) -> None:
        self.files, self.names = files, [file.relative_to(base).as_posix() for file in files]
        self.indexes, counts = [], []
        with progress("indexing shards", len(files)) as advance:
            for file in files:
                self.indexes.append(_index_of(file))
                counts.append(len(np.load(self.indexes[-1], mmap_mode="r")))
                if _is_cut(file):
                    say(f"{file} is cut off. Its first {counts[-1]} images are used.")
                advance(1)
        self.starts = [0, *accumulate(counts)]
        self.length = self.starts[-1]
        # Every member's place and size: reading terabytes of pixels for a digest would take hours.
        self.identity = ascii([self.names, list(map(image_digest, self.indexes))])

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> Sample:
        shard = bisect_right(self.starts, index) - 1
        number = index - self.starts[shard]
        places = np.load(self.indexes[shard], mmap_mode="r")[number].tolist()
        with explained(self.files[shard]), self.files[shard].open("rb") as file:
            image, text = (file.read(size) for start, size in places if file.seek(start) >= 0)
        try:
            # An incremental decoder omits the last character if `_LONGEST_CAPTION` has split it.
            is_complete = len(text) < _LONGEST_CAPTION
            caption = codecs.getincrementaldecoder("utf-8-sig")().decode(text, is_complete).strip()
        except UnicodeDecodeError:
            caption = ""  # counted as missing
        name = f"{self.names[shard]}#{number}"
        return Sample(id=name, image=image, captions=[caption] if caption else None)


def _is_cut(shard: Path) -> bool:
    """A whole archive ends with two blocks of zeros."""
    with shard.open("rb") as file:
        file.seek(max(0, shard.stat().st_size - 2 * tarfile.BLOCKSIZE))
        return any(file.read())


def _index_of(shard: Path) -> Path:
    """A file of (samples, 2, 2): where each one's image and caption start, and their sizes."""
    status = shard.stat()
    key = seed_from(str(shard.resolve()), status.st_size, status.st_mtime_ns)
    index = get_writable_cache_directory("shards") / f"{key:016x}.npy"
    with suppress(OSError, ValueError, EOFError):  # absent, or cut off
        np.load(index, mmap_mode="r")
        return index
    with atomic(index) as draft, draft.open("wb") as file:
        np.save(file, _scan(shard, status.st_size))
    return index


def _scan(shard: Path, size: int) -> NDArray[Any]:
    images, texts = {}, {}
    try:
        with tarfile.open(shard, "r:") as archive:
            for member in archive:
                folder, _, name = member.name.rpartition("/")
                key, _, suffix = name.partition(".")
                if not (key and member.isfile() and member.offset_data + member.size <= size):
                    continue
                if suffix.lower() in _IMAGES:
                    images[folder, key] = member.offset_data, member.size
                elif suffix.lower() == "txt":
                    texts[folder, key] = member.offset_data, min(member.size, _LONGEST_CAPTION)
    except tarfile.TarError as error:
        if not images:
            raise VltkError(
                f"{shard} is not an uncompressed tar file: {first_line(error)}"
            ) from None
    places = [(image, texts.get(key, (0, 0))) for key, image in images.items()]
    return np.array(places, np.int64).reshape(-1, 2, 2)
