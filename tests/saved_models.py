"""Helpers for tests of the saved model format."""

import tarfile
from pathlib import Path

RELEASED_ROOT = "/tmp/vltk-format-v1"


def extract_released_runs(architecture):
    """Extract the version 1 `data/`, `unfinished/` and `finished/` into the working directory."""
    archive_path = Path(__file__).parent / "fixtures" / "format_v1" / f"{architecture}.tar.xz"
    with tarfile.open(archive_path) as archive:
        archive.extractall(filter="data")
    for recipe_path in Path().glob("*/recipe.yaml"):
        text = recipe_path.read_text("utf-8")
        text = text.replace(f"{RELEASED_ROOT}/{architecture}", Path.cwd().as_posix())
        recipe_path.write_text(text, "utf-8")


def find_files_containing(directory, *texts):
    """Return the files under `directory` that contain any of `texts`."""
    paths = [path for path in Path(directory).rglob("*") if path.is_file()]
    assert paths
    return [path for path in paths if any(text.encode() in path.read_bytes() for text in texts)]
