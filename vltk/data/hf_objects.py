"""`datasets.Dataset` and `DatasetDict` objects as data, through a content-addressed copy.

The copy's path stands in a recipe, so equal data resumes a run and other data is refused.
"""

import hashlib
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel

from vltk.data.arrow_files import decode_rows, silence_datasets
from vltk.data.cache import get_writable_cache_directory
from vltk.data.records import normalize_answers
from vltk.errors import VltkError, first_line
from vltk.files import json_line, read_json
from vltk.sample import parse, split_named

_MANIFEST_NAME = ".vltk-dataset.json"
_IMAGE_COLUMNS = ("image", "file", "filename", "file_name", "path")
_PARQUET_BATCH_SIZE = 100


class CopyManifest(BaseModel):
    """What the files of a copy do not record about the object."""

    image_directory: Path | None = None  # the base of relative image paths
    id_column: str | None = None


def is_hf_dataset(value: object) -> bool:
    """Return whether `value` is a `Dataset` or a `DatasetDict`, without importing `datasets`."""
    datasets = sys.modules.get("datasets")
    return datasets is not None and isinstance(value, datasets.Dataset | datasets.DatasetDict)


def replace_hf_datasets(value: Any) -> Any:
    """Return `value` with each nested data set replaced by the path of its copy."""
    if is_hf_dataset(value):
        return str(cache_hf_dataset(value))
    if isinstance(value, Mapping):
        return {key: replace_hf_datasets(item) for key, item in value.items()}
    if isinstance(value, list):
        return [replace_hf_datasets(item) for item in value]
    return value


def cache_hf_dataset(data: Any) -> Path:
    """Write `data` to the cache, and return a directory whose name depends only on the content."""
    splits = {str(name): split for name, split in data.items()} if isinstance(data, dict) else {}
    splits = {name: split for name, split in (splits or {"all": data}).items() if len(split)}
    if not splits:
        raise VltkError("The data set has no rows.")
    if any(split.format["type"] == "custom" for split in splits.values()):
        raise VltkError(
            "The data set has a transform, which vltk does not apply. Use `map` in place of "
            "`with_transform` or `set_transform`."
        )
    cache_directory = get_writable_cache_directory("datasets")
    try:
        with TemporaryDirectory(dir=cache_directory, prefix=".") as temp_directory:
            _write_copy(splits, Path(temp_directory))
            return _move_to_digest_directory(Path(temp_directory), cache_directory)
    except OSError as error:
        raise VltkError(
            f"The data set could not be copied to {cache_directory}: {first_line(error)}. "
            "Set VLTK_CACHE to a directory with more space."
        ) from None


def read_copy_manifest(root: Path) -> CopyManifest:
    """Return the manifest that `cache_hf_dataset` wrote in `root`, or an empty one."""
    path = root / _MANIFEST_NAME
    return parse(CopyManifest, read_json(path), str(path)) if path.is_file() else CopyManifest()


def _write_copy(splits: Mapping[str, Any], directory: Path) -> None:
    first_rows = [next(decode_rows(split.select([0]))) for split in splits.values()]
    image_values = [value for row in first_rows for value in _get_image_values(row)]
    if not image_values:
        _write_samples_file(splits, directory / "samples.jsonl")
        return
    manifest = CopyManifest()
    if any(isinstance(value, str) and not Path(value).is_absolute() for value in image_values):
        manifest.image_directory = Path.cwd()
    if all(map(_has_unique_ids, splits.values())):
        manifest.id_column = "id"
    (directory / _MANIFEST_NAME).write_text(manifest.model_dump_json(), encoding="utf-8")
    for name, split in splits.items():
        with silence_datasets():
            path = directory / f"{name}-00000-of-00001.parquet"
            split.to_parquet(path, batch_size=_PARQUET_BATCH_SIZE)


def _get_image_values(row: Mapping[str, Any]) -> list[Any]:
    from vltk.data.images import has_image_suffix

    return [
        value
        for name, value in row.items()
        if name.lower() in _IMAGE_COLUMNS
        or isinstance(value, Path)
        or (isinstance(value, str) and name != "id" and has_image_suffix(value))
    ]


def _has_unique_ids(dataset: Any) -> bool:
    if "id" not in dataset.column_names or "question_id" in dataset.column_names:
        return False
    ids = dataset.with_format("arrow")["id"]
    return bool(ids.null_count == 0 and len(ids.unique()) == len(dataset))


def _write_samples_file(splits: Mapping[str, Any], path: Path) -> None:
    """Write references that have no images, which only `score` accepts, as JSON Lines."""
    with path.open("w", encoding="utf-8") as file:
        for name, split in splits.items():
            if len(splits) > 1 and not split_named(name):
                raise VltkError(f"The split '{name}' is not train, val or test. Rename it.")
            for index, row in enumerate(map(normalize_answers, decode_rows(split))):
                defaults = {
                    "id": row.get("question_id", index),
                    "split": split_named(name),
                    "captions": row.get("caption"),
                    "answers": row.get("answer"),
                }
                file.write(json_line(_to_json_value(defaults | row)))


def _to_json_value(value: Any) -> Any:
    """Drop the nulls with which Arrow pads objects, and convert dates and decimals to strings."""
    if isinstance(value, dict):
        return {key: _to_json_value(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_to_json_value(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _move_to_digest_directory(source: Path, cache_directory: Path) -> Path:
    files = sorted(source.iterdir())
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    directory = cache_directory / digest.hexdigest()[:32]
    directory.mkdir(exist_ok=True)
    for path in files:  # file by file, as several processes may write the same copy at once
        path.replace(directory / path.name)
    return directory
