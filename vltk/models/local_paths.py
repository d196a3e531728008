"""Removal of local paths from the metadata of a saved model."""

import re
from pathlib import Path
from typing import Any

from vltk.files import read_json, write_json
from vltk.models.locate import HUB_ID

LOCAL_MODEL_NAME = "local-model"  # replaces the path of a network that was loaded from a directory
_PATH_KEY = re.compile(r".*(name_or_path|_file|_dir|_path)")


def is_local_path(name: str) -> bool:
    """Return whether `name` is a directory, or is neither a bare model name nor a hub id."""
    return not re.fullmatch(rf"\w[\w.-]*|{HUB_ID}", name) or Path(name).is_dir()


def remove_library_paths(model_directory: Path) -> None:
    """Delete the path entries of transformers' config files in subdirectories of `model_directory`.

    transformers copies them from the source checkpoint, and resolves each file anew on loading.
    """
    for config_path in model_directory.glob("*/*config.json"):
        config = read_json(config_path)
        filtered_config = _remove_path_entries(config)
        if filtered_config != config:
            write_json(config_path, filtered_config)


def _remove_path_entries(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        key: _remove_path_entries(item)
        for key, item in value.items()
        if not (isinstance(item, str) and _PATH_KEY.fullmatch(key))
    }
