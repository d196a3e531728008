"""Selecting the adapter that reads a path."""

from pathlib import Path
from typing import TYPE_CHECKING

from vltk.console import say
from vltk.data.adapters.base import Adapter
from vltk.data.data_files import DataFiles
from vltk.errors import VltkError
from vltk.registry import DATASETS
from vltk.sample import split_named

if TYPE_CHECKING:
    from vltk.tasks.base import Task

_GENERIC_FORMATS = ("jsonl", "table", "label-studio", "ppocrlabel", "images")


def _recognises(name: str, path: Path, data_files: DataFiles) -> bool:
    adapter = DATASETS.get(name)()
    adapter.data_files = data_files
    return adapter.recognises(path)


def _has_detection(name: str) -> bool:
    return DATASETS.get(name).recognises is not Adapter.recognises


def reads_own_layout(name: str | None, path: Path) -> bool:
    """Return whether the adapter `name` reads `path` regardless of a dataset card or shards."""
    if name is None or name == "table":
        return False
    return not _has_detection(name) or _recognises(name, path, {})


def _find_adapters(path: Path, data_files: DataFiles, task: type[Task] | None) -> list[str]:
    """Return the adapters of the highest priority among those that recognise `path`."""
    if path.is_file() and _recognises("jsonl", path, data_files):  # avoids importing the others
        return ["jsonl"]
    entries = DATASETS.entries()
    names = [name for name in entries if _recognises(name, path, data_files)]
    if "jsonl" in names and any(data_files.values()) and not _is_samples_layout(path, data_files):
        names.remove("jsonl")  # such as predictions.jsonl beside the shards
    if not names:
        return ["images"] if task and task.self_labelled and path.is_dir() else []
    max_priority = max(entries[name].priority for name in names)
    return [name for name in names if entries[name].priority == max_priority]


def _is_samples_layout(root: Path, data_files: DataFiles) -> bool:
    """Return whether `data_files` are the SPLIT.jsonl files that the jsonl adapter reads."""
    files = {path: split_named(path.stem) for path in root.glob("*.jsonl")}
    return data_files == {path: split for path, split in files.items() if split}


def detect_adapter(path: Path, data_files: DataFiles, task: type[Task] | None) -> str:
    names = _find_adapters(path, data_files, task)
    if len(names) != 1:
        problem = f"fits {' and '.join(names)}" if names else "has no layout that vltk recognises"
        raise VltkError(
            f"{path} {problem}. Name the format with --dataset (data.name in a recipe); "
            "`vltk list datasets` shows them."
        )
    if names != ["jsonl"]:
        say(f"Reading {path} as the data set '{names[0]}'.")
    return names[0]


def select_recipe_adapter(
    path: Path, data_files: DataFiles, task: type[Task] | None, name: str
) -> str:
    """Return `name`, unless it does not recognise `path` and a generic format does."""
    if not _has_detection(name) or _recognises(name, path, data_files):
        return name
    names = _find_adapters(path, data_files, task)
    if len(names) != 1 or not (names[0] in _GENERIC_FORMATS or data_files):
        return name
    say(f"Reading {path} as the data set '{names[0]}'.")
    return names[0]
