"""A frozen encoder's output, kept on disk and memory-mapped."""

import hashlib
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vltk.console import progress
from vltk.data.images import image_digest
from vltk.files import atomic, cache_folder

_SHARD_ROWS = 1024
_BATCH_SIZE = 16


class FeatureCache:
    """Rows are found by the image's content, in a folder named for all else that shapes them.

    A shard is one file, written whole or not at all, so a killed build goes on where it stopped
    and several runs can share the folder.
    """

    def __init__(self) -> None:
        self._rows: dict[Path, tuple[Path, int]] = {}
        self._shards: dict[Path, NDArray[Any]] = {}

    def __getstate__(self) -> dict[str, object]:
        return {"_rows": self._rows, "_shards": {}}  # a worker maps the files for itself

    def get(self, image: object) -> NDArray[np.float16] | None:
        if not isinstance(image, Path) or image not in self._rows:
            return None
        shard, row = self._rows[image]
        if shard not in self._shards:
            self._shards[shard] = np.load(shard, mmap_mode="r")["features"]
        return np.array(self._shards[shard][row])

    def fill(
        self, key: str, images: Iterable[Path], encode: Callable[[list[Path]], NDArray[np.float16]]
    ) -> None:
        folder = cache_folder("features") / hashlib.sha256(key.encode()).hexdigest()[:32]
        digests = {image: image_digest(image) for image in images}
        known = _index(folder)
        absent = list({d: image for image, d in digests.items() if d not in known}.values())
        with progress("encoding images", len(absent)) as advance:
            for start in range(0, len(absent), _SHARD_ROWS):
                shard, parts = absent[start : start + _SHARD_ROWS], []
                for first in range(0, len(shard), _BATCH_SIZE):
                    parts.append(encode(shard[first : first + _BATCH_SIZE]))
                    advance(len(parts[-1]))
                _write_shard(folder, [digests[image] for image in shard], np.concatenate(parts))
        known = _index(folder) if absent else known
        self._rows.update({image: known[digest] for image, digest in digests.items()})


def _index(folder: Path) -> dict[str, tuple[Path, int]]:
    rows = {}
    for shard in sorted(folder.glob("*.npy")):
        with suppress(ValueError, EOFError):  # a cut-off shard's rows are simply made again
            digests = np.load(shard, mmap_mode="r")["digest"].tolist()
            rows.update({digest.decode(): (shard, row) for row, digest in enumerate(digests)})
    return rows


def _write_shard(folder: Path, digests: list[str], features: NDArray[np.float16]) -> None:
    table = np.empty(len(digests), [("digest", "S32"), ("features", "f2", features.shape[1:])])
    table["digest"], table["features"] = digests, features
    with atomic(folder / f"{uuid.uuid4().hex}.npy") as draft, draft.open("wb") as file:
        np.save(file, table)
