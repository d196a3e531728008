"""Opening a data set through the adapter that fits it."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vltk.console import say
from vltk.data.adapter_selection import detect_adapter, reads_own_layout, select_recipe_adapter
from vltk.data.adapters.base import Adapter, Stream
from vltk.data.arrow_files import ARROW_SUFFIXES, is_arrow_file
from vltk.data.data_files import DataFiles, HubOptions, find_data_files
from vltk.data.hf_objects import cache_hf_dataset, is_hf_dataset, read_copy_manifest
from vltk.data.hub import download_dataset, is_hub_address
from vltk.errors import Problems, VltkError, name_some, suggest
from vltk.files import PathLike
from vltk.registry import DATASETS
from vltk.sample import SPLITS, Sample, Split, Unusable, parse, split_named

if TYPE_CHECKING:
    import datasets

    from vltk.tasks.base import Task

type DataSource = PathLike | datasets.Dataset | datasets.DatasetDict


@dataclass(frozen=True)
class Dataset:
    name: str
    source: str  # where it came from, for messages
    samples: list[Sample]
    protocol: str | None = None
    notes: list[str] = field(default_factory=list)
    stream: Stream | None = None  # the train split, where `samples` holds only the others

    places: Mapping[tuple[Split | None, str], str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.samples:
            raise VltkError(f"{self.source} holds no samples.")
        counts = Counter((sample.split, sample.id) for sample in self.samples)
        if repeated := [repr(name) for (_, name), count in counts.items() if count > 1]:
            raise VltkError(f"{self.source} repeats ids: {name_some(repeated)}.")

    def place_of(self, sample: Sample) -> str:
        """Its file and line where the format has them, or else its split and id."""
        return (
            self.places.get((sample.split, sample.id)) or f"{sample.split or 'sample'} {sample.id}"
        )

    def splits(self) -> dict[str, list[Sample]]:
        """Samples that name no split are "train" beside ones that do, and else "all"."""
        if not any(sample.split for sample in self.samples):
            return {"all": self.samples}
        groups: dict[str, list[Sample]] = {split: [] for split in SPLITS}
        for sample in self.samples:
            groups[sample.split or "train"].append(sample)
        return {split: samples for split, samples in groups.items() if samples}

    def select(self, split: str | None) -> tuple[str, list[Sample]]:
        """The split asked for, or else the most held-out one."""
        splits = self.splits()
        if split is None or ("all" in splits and split in SPLITS):
            return list(splits.items())[-1]
        if split not in splits:
            raise VltkError(f"{self.source} has no split '{split}'. {suggest(split, splits)}")
        return split, splits[split]


def open_dataset(
    root: DataSource | None,
    name: str | None = None,
    images: PathLike | None = None,
    options: Mapping[str, object] = {},
    task: type[Task] | None = None,
    problems: Problems | None = None,
    *,
    ocr: tuple[str, str] | None = None,
    allow_generic_format: bool = False,
) -> Dataset:
    """Read `root` with the adapter `name`, or with the adapter that recognises it.

    Args:
        root: A path, an `hf://` address, or a `datasets.Dataset` or `DatasetDict`.
        name: The adapter. None detects it.
        images: The directory of a table's images.
        options: The keys of `data.options`.
        task: Selects the meaning of a table's columns. If it needs no labels, a directory in no
            known format is read as images.
        problems: Collects row errors. By default the first is raised.
        ocr: The engine and language for an adapter that reads labels by OCR.
        allow_generic_format: If `name` does not recognise `root`, read it as JSON Lines, a table,
            a Label Studio export or images. A benchmark's recipe thus accepts any `data.root`.
    """
    adapter, name, path = _create_adapter(root, name, images, options, task, allow_generic_format)
    adapter.problems = problems or Problems()
    if ocr is not None and hasattr(adapter, "ocr"):
        adapter.ocr = ocr
    samples = list(adapter.read(path))
    for note in adapter.notes:
        say(note)
    if not samples and adapter.problems.found:
        raise VltkError(f"No row could be read. {adapter.problems.found[0]}")
    source = str(root) if is_hub_address(root) else str(path)
    return Dataset(
        name, source, samples, adapter.protocol, adapter.notes, adapter.stream, adapter.places
    )


def is_hf_source(source: object) -> bool:
    """Return whether `predict` reads `source` as a Hugging Face data set, not as image files."""
    if is_hf_dataset(source) or is_hub_address(source):
        return True
    if not isinstance(source, str | os.PathLike):
        return False
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's raises on a name like "~1.jpg"
    if not os.path.isdir(path):  # noqa: PTH112 - Path's raises on a name that is too long
        return is_arrow_file(path)
    from vltk.data.images import find_images

    patterns = [f"{prefix}*{suffix}" for prefix in ("", "*/", "*/*/") for suffix in ARROW_SUFFIXES]
    return any(any(path.glob(pattern)) for pattern in patterns) and not find_images(path)


def read_hf_samples(
    source: DataSource, options: Mapping[str, object] | None = None
) -> list[Sample]:
    """Return the samples in order, with an `Unusable` for each invalid row.

    `options` are the keys of `data.options`, and `split` to return only that split's samples.
    """
    adapter_options = dict(options or {})
    split = adapter_options.pop("split", None)
    adapter, _, path = _create_adapter(
        source, None, None, adapter_options, task=None, allow_generic_format=False
    )
    if split is not None:
        standard_split = split_named(str(split))
        adapter.data_files = {
            file: file_split
            for file, file_split in adapter.data_files.items()
            if standard_split is not None and file_split == standard_split
        }
        if not adapter.data_files:
            raise VltkError(f"{source} has no split '{split}'. Use train, val or test.")
    adapter.problems = Problems(collect=True)
    samples: list[Sample] = []
    for sample in chain(adapter.read(path), [None]):
        for error in adapter.problems.found:
            samples.append(Unusable(id=f"row {len(samples) + 1}", fault=error))
        adapter.problems.found.clear()
        if sample is not None:
            samples.append(sample)
    if adapter.stream is not None:
        raise VltkError(f"{source} is a training stream, which `predict` does not read.")
    if not samples:
        raise VltkError(f"{source} holds no samples.")
    if isinstance(samples[0], Unusable) and all(isinstance(item, Unusable) for item in samples):
        raise VltkError(samples[0].fault)
    return samples


def _create_adapter(
    root: DataSource | None,
    name: str | None,
    images: PathLike | None,
    options: Mapping[str, object],
    task: type[Task] | None,
    allow_generic_format: bool,
) -> tuple[Adapter, str, Path]:
    """Return the configured adapter, its name, and the local path that it reads."""
    if name is not None:
        DATASETS.get(name)  # a mistyped name is reported before a path is
    adapter_options = dict(options)
    path: Path | None = None
    data_files: DataFiles = {}
    if root is not None:
        own_keys = DATASETS.get(name).Options.model_fields.keys() if name else set()
        hub_keys = (options.keys() & HubOptions.model_fields.keys()) - own_keys
        hub_values = {key: adapter_options.pop(key) for key in hub_keys}
        hub_options = parse(HubOptions, hub_values, prefix="data.options.")
        path = _get_local_path(root, hub_options.config)
        if hub_values or not reads_own_layout(name, path):
            data_files = find_data_files(path, hub_options)
        if name is None:
            name = detect_adapter(path, data_files, task)
        elif allow_generic_format:
            name = select_recipe_adapter(path, data_files, task, name)
    adapter = DATASETS.get(name or "jsonl")()
    adapter.target = task.target if task else None
    adapter.data_files = data_files
    if path is not None and name == "table":
        manifest = read_copy_manifest(path)
        images = images or manifest.image_directory
        columns = adapter_options.get("columns") or {}
        if manifest.id_column and isinstance(columns, Mapping):
            adapter_options["columns"] = {"id": manifest.id_column, **columns}
    _configure_adapter(adapter, name, adapter_options, images)
    path = path or adapter.default_root()
    if path is None or name is None:
        raise VltkError(f"Say where the data is: add data.root=PATH ({adapter.layout}).")
    return adapter, name, path


def _configure_adapter(
    adapter: Adapter, name: str | None, options: Mapping[str, object], images: PathLike | None
) -> None:
    if unknown_keys := sorted(options.keys() - adapter.Options.model_fields.keys()):
        known_keys = [*adapter.Options.model_fields, *HubOptions.model_fields]
        hint = suggest(unknown_keys[0], known_keys, otherwise=f"See `{name}` in the manual.")
        raise VltkError(f"Unknown key 'data.options.{unknown_keys[0]}'. {hint}")
    adapter.options = parse(adapter.Options, options, prefix="data.options.")
    if images is not None:
        adapter.images = Path(images).expanduser().absolute()
        if not adapter.takes_images:
            raise VltkError(f"Only a table takes a folder of images: {name} says where they are.")
        if not adapter.images.is_dir():
            raise VltkError(f"{adapter.images} is not a folder. Give the one with the images.")


def _get_local_path(root: Any, config_name: str | None) -> Path:
    if is_hf_dataset(root):
        return cache_hf_dataset(root)
    if is_hub_address(root):
        path = download_dataset(root, config_name)
    else:
        path = Path(root).expanduser().absolute()
    if not path.exists():
        missing = root if is_hub_address(root) else path
        raise VltkError(f"{missing} does not exist. Give the data's folder or samples file.")
    return path


def with_words(samples: list[Sample], source: str) -> list[Sample]:
    """The samples with the words that `data.words` asks for. OCR fills in where they are None."""
    if source not in ("given", "ocr", "none"):
        raise VltkError(f"Words cannot come from '{source}'. Choose from: given, ocr, none.")
    if source == "given":
        return samples
    return [s.model_copy(update={"words": None if source == "ocr" else []}) for s in samples]
