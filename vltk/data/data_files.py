"""The files of a Hugging Face data set in a local directory, by configuration and split."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from vltk.console import say
from vltk.data import tables
from vltk.data.adapters.base import AdapterOptions
from vltk.data.arrow_files import ARROW_SUFFIXES, is_arrow_file, silence_datasets
from vltk.data.hub_errors import wrap_hub_errors
from vltk.errors import VltkError, suggest
from vltk.sample import SPLITS, Split, split_named

DataFiles = dict[Path, Split | None]
_FilesBySplit = dict[str, list[Path]]
_TABLE_SUFFIXES = (*ARROW_SUFFIXES, *tables.SUFFIXES, ".json", ".jsonl", ".ndjson")
_SHARD_NUMBER = re.compile(r"[-_]?(?<!\d)(?!(19|20)\d\d$)\d+(-of-\d+.*)?$")  # but not a year
_UNNAMED_SPLIT = ""


class HubOptions(AdapterOptions, coerce_numbers_to_str=True):
    """The keys of `data.options` that select from a Hugging Face data set."""

    config: str | None = None
    train_split: str | None = None
    val_split: str | None = None
    test_split: str | None = None


def find_data_files(root: Path, options: HubOptions) -> DataFiles:
    """Return the selected files with their splits, or `{}` if `root` has no Hugging Face layout."""
    files_by_split: _FilesBySplit = {}
    if root.is_dir():
        with wrap_hub_errors(f"{root} cannot be read"):
            files_by_split = _find_configuration_files(root, options.config)
    elif is_arrow_file(root) and options.config is None:
        files_by_split = {_UNNAMED_SPLIT: [root]}
    if files_by_split:
        return _assign_splits(root, files_by_split, options)
    if keys := list(options.model_dump(exclude_none=True)):
        raise VltkError(
            f"data.options.{keys[0]} needs a Hugging Face data set with configurations or splits, "
            f"and {root} is none."
        )
    return {}


def read_card_patterns(directory: Path, config_name: str | None) -> dict[str, list[str]] | None:
    """Return each split's glob patterns from the dataset card, or None if it declares no `configs`.

    Args:
        directory: The directory that holds README.md.
        config_name: The configuration to read. None selects the card's default.
    """
    card = directory / "README.md"
    if not card.is_file() or not re.search(rb"(?ms)\A\s*---.*?^configs:", card.read_bytes()):
        return None
    from datasets.data_files import sanitize_patterns
    from datasets.utils.metadata import MetadataConfigs
    from huggingface_hub import DatasetCard

    configs = MetadataConfigs.from_dataset_card_data(DatasetCard.load(card).data)
    if not configs:
        return None
    configs_by_name = {str(name): config for name, config in configs.items()}
    config = _select_config(configs_by_name, config_name or configs.get_default_config_name())
    base = PurePosixPath(str(config.get("data_dir") or ""))
    patterns = sanitize_patterns(config.get("data_files") or {_UNNAMED_SPLIT: "**"})
    for pattern in (str(base), *(pattern for group in patterns.values() for pattern in group)):
        if ":" in pattern or pattern.startswith("/") or ".." in PurePosixPath(pattern).parts:
            raise VltkError(f"{card}: the data file '{pattern}' is outside the data set.")
    return {
        str(split): [str(base / pattern) for pattern in group] for split, group in patterns.items()
    }


def _select_config[Config](configs: Mapping[str, Config], name: object) -> Config:
    if name is None:
        raise VltkError(
            f"The data set has several configurations: {', '.join(configs)}. Select one with "
            "--data-option config=NAME (data.options.config in a recipe)."
        )
    if str(name) not in configs:
        raise VltkError(f"There is no configuration '{name}'. {suggest(str(name), configs)}")
    return configs[str(name)]


def _find_configuration_files(root: Path, config_name: str | None) -> _FilesBySplit:
    if (patterns := read_card_patterns(root, config_name)) is not None:
        if _UNNAMED_SPLIT in patterns:  # the configuration has only a `data_dir`
            return _find_shards(root / patterns[_UNNAMED_SPLIT][0].removesuffix("**"))
        return _resolve_patterns(root, patterns)
    if config_name is None and (files_by_split := _find_shards(root)):
        return files_by_split
    if config_name is None and any(map(_is_label_file, _list_directory(root))):
        return {}
    # With no card, each subdirectory is a configuration, as in refs/convert/parquet.
    configs = {
        directory.name: files_by_split
        for directory in _list_directory(root)
        if directory.is_dir() and (files_by_split := _find_shards(directory))
    }
    if config_name is None and not any(name for files in configs.values() for name in files):
        return {}
    if not configs:
        return {}
    default_name = next(iter(configs)) if len(configs) == 1 else None
    if "default" in configs:
        default_name = "default"
    return _select_config(configs, config_name or default_name)


def _resolve_patterns(root: Path, patterns: dict[str, list[str]]) -> _FilesBySplit:
    from datasets.data_files import resolve_pattern

    base_path = glob.escape(root.as_posix())
    files_by_split: _FilesBySplit = {}
    for split, group in patterns.items():
        paths: dict[Path, None] = {}
        for pattern in group:
            try:
                paths |= dict.fromkeys(map(Path, sorted(resolve_pattern(pattern, base_path))))
            except FileNotFoundError:  # a partial download
                say(f"{root} has no file for '{pattern}', which README.md lists under '{split}'.")
        if files := [path for path in paths if path.suffix.lower() in _TABLE_SUFFIXES]:
            files_by_split[split] = files
    return files_by_split


def _find_shards(root: Path) -> _FilesBySplit:
    """Group the Parquet and Arrow files in `root`, `root/data` and `root/SPLIT` by split name."""
    if _is_saved_dataset(root):
        return {_UNNAMED_SPLIT: _list_saved_files(root)}
    entries = _list_directory(root)
    text_tables = [path for path in entries if _is_label_file(path) and not is_arrow_file(path)]
    if any(split_named(path.stem) for path in text_tables):
        return {}  # the jsonl and table adapters read train.csv, test.jsonl and the like
    subdirectories = [path for path in entries if path.is_dir() and path.name != "data"]
    # In refs/convert/parquet, "partial-" marks a split that was converted only in part.
    has_split_directories = (root / "dataset_dict.json").is_file() or any(
        split_named(path.name.removeprefix("partial-")) for path in subdirectories
    )
    files_by_split: _FilesBySplit = {}
    for directory in subdirectories if has_split_directories else ():
        if _is_saved_dataset(directory):
            files_by_split[directory.name] = _list_saved_files(directory)
        elif files := list(filter(_is_shard, _list_directory(directory))):
            files_by_split[directory.name] = files
    shards = list(filter(_is_shard, [*entries, *_list_directory(root / "data")]))
    for path in shards:
        files_by_split.setdefault(_SHARD_NUMBER.sub("", path.stem), []).append(path)
    if any(split_named(name.removeprefix("partial-")) for name in files_by_split):
        return files_by_split
    if text_tables:
        return {}
    if has_split_directories or all("-of-" in path.stem for path in shards):
        return files_by_split
    if len(files_by_split) == 1:
        return {_UNNAMED_SPLIT: shards}
    return {}  # unrelated tables


def _assign_splits(root: Path, files_by_split: _FilesBySplit, options: HubOptions) -> DataFiles:
    """Map the data set's split names to train, val and test."""
    selected: dict[Split, str] = {}
    for split in SPLITS:
        if (name := getattr(options, f"{split}_split")) is None:
            continue
        if name not in files_by_split or name in selected.values():
            unused = [other for other in files_by_split if other and other not in selected.values()]
            hint = suggest(name, unused) if unused else ""
            raise VltkError(
                f"data.options.{split}_split: {root} has no unused split '{name}'. {hint}"
            )
        selected[split] = name
    for name in files_by_split:
        standard_split = split_named(name)
        if standard_split and standard_split not in selected and name not in selected.values():
            selected[standard_split] = name
    unselected = [name for name in files_by_split if name not in selected.values()]
    if not selected and len(unselected) == 1:
        return dict.fromkeys(files_by_split[unselected[0]])
    hint = "--data-option test_split=NAME, or val_split or train_split (data.options in a recipe)"
    if not selected:
        raise VltkError(f"{root} has the splits {', '.join(unselected)}. Select with {hint}.")
    if unselected:
        say(f"These splits of {root} are not read: {', '.join(unselected)}. Select with {hint}.")
    return {
        path: split
        for split in SPLITS
        if split in selected
        for path in files_by_split[selected[split]]
    }


def _list_directory(directory: Path) -> list[Path]:
    return sorted(directory.glob("[!._~]*"))


def _is_shard(path: Path) -> bool:
    return is_arrow_file(path) and path.stem != "metadata"  # metadata.* belongs to an image folder


def _is_label_file(path: Path) -> bool:
    return path.suffix.lower() in _TABLE_SUFFIXES and path.suffix.lower() != ".json"


def _is_saved_dataset(directory: Path) -> bool:
    return all((directory / name).is_file() for name in ("state.json", "dataset_info.json"))


def _list_saved_files(directory: Path) -> list[Path]:
    """Return the shards that `save_to_disk` wrote, without the cache files that `map` adds."""
    import datasets

    with silence_datasets():
        dataset: Any = datasets.load_from_disk(str(directory), keep_in_memory=False)
    return [directory / Path(entry["filename"]).name for entry in dataset.cache_files]
