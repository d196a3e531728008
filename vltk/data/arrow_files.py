"""Rows of Parquet and Arrow files, read through `datasets` and decoded by their features."""

import glob
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vltk.data.cache import get_writable_cache_directory
from vltk.errors import VltkError, first_line
from vltk.files import atomic

ARROW_SUFFIXES = (".parquet", ".arrow")
_BATCH_SIZE = 64


def is_arrow_file(path: Path) -> bool:
    return path.suffix.lower() in ARROW_SUFFIXES


def read_arrow_rows(path: Path) -> Iterator[dict[str, Any]]:
    """Yield each row, with a ClassLabel as its name and an embedded image as a cache file."""
    import datasets

    with _wrap_read_errors(path), TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        if path.suffix.lower() == ".arrow":
            dataset = datasets.Dataset.from_file(str(path))
        elif _count_parquet_rows(path) == 0:  # `from_parquet` rejects an empty file
            return
        else:
            with silence_datasets():
                pattern = glob.escape(str(path.absolute()))
                dataset = datasets.Dataset.from_parquet(pattern, cache_dir=directory)
        yield from decode_rows(dataset)


def read_first_row(path: Path) -> dict[str, Any]:
    """Return the first row as stored, for format detection; `{}` if `path` is empty or corrupt."""
    import pyarrow
    from pyarrow import ipc, parquet

    try:
        with pyarrow.memory_map(str(path)) as file:
            if path.suffix.lower() == ".parquet":
                batches = parquet.ParquetFile(file).iter_batches(batch_size=1)
            else:
                batches = ipc.open_stream(file)
            for batch in batches:
                batch.validate(full=True)
                if batch.num_rows:
                    return dict(batch.slice(0, 1).to_pylist()[0])
    except pyarrow.ArrowException, OSError, ValueError, OverflowError:
        pass  # `read_arrow_rows` reports the error
    return {}


def decode_rows(dataset: Any) -> Iterator[dict[str, Any]]:
    """Yield the rows of a `datasets.Dataset` without decoding any image's pixels."""
    features = {
        name: feature
        for name, feature in dataset.features.items()
        if not name.startswith("__")  # pandas stores its index as __index_level_0__
    }
    for batch in dataset.with_format("arrow").iter(_BATCH_SIZE):
        batch.validate(full=True)  # corrupt offsets would cause out-of-bounds reads
        for row in batch.to_pylist():
            yield _decode_value(row, features)


def cache_image_bytes(content: bytes) -> Path:
    """Return a cache file that holds `content`, so that memory does not hold every image."""
    path = get_writable_cache_directory("embedded") / hashlib.sha256(content).hexdigest()[:32]
    if not path.is_file():
        with atomic(path) as temp_path:
            temp_path.write_bytes(content)
    return path


@contextmanager
def silence_datasets() -> Iterator[None]:
    """Disable the progress bars and the log of `datasets` for the block."""
    import datasets

    verbosity = datasets.logging.get_verbosity()
    bars_were_disabled = datasets.are_progress_bars_disabled()
    datasets.logging.set_verbosity(datasets.logging.CRITICAL)
    datasets.disable_progress_bars()
    try:
        yield
    finally:
        datasets.logging.set_verbosity(verbosity)
        if not bars_were_disabled:
            datasets.enable_progress_bars()


@contextmanager
def _wrap_read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except VltkError:
        raise
    except Exception as error:  # corrupt feature metadata raises arbitrary exception types
        raise VltkError(f"{path} cannot be read: {first_line(error.__cause__ or error)}") from None


def _count_parquet_rows(path: Path) -> int:
    from pyarrow import parquet

    return int(parquet.read_metadata(path).num_rows)


def _decode_value(value: Any, feature: Any) -> Any:
    import datasets
    import numpy as np

    if isinstance(value, dict) and value.keys() == {"bytes", "path"}:  # Image and Pdf features
        return cache_image_bytes(value["bytes"]) if value["bytes"] else value["path"]
    if isinstance(value, bytes):
        return cache_image_bytes(value)
    if isinstance(value, dict) and isinstance(feature, Mapping):
        return {name: _decode_value(value[name], child) for name, child in feature.items()}
    if isinstance(value, list) and hasattr(feature, "feature"):
        return [_decode_value(item, feature.feature) for item in value]
    if isinstance(value, float) and getattr(feature, "dtype", None) == "float32":
        return float(str(np.float32(value)))  # the shortest decimal: 9.1, not 9.100000381469727
    if value is not None and isinstance(feature, datasets.ClassLabel):
        return feature.int2str(value) if value >= 0 else None  # -1 means unlabelled
    if value is not None and isinstance(feature, datasets.Json):
        return json.loads(value)
    return value
