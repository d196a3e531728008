"""`predict --draw DIRECTORY`: one PNG file for each prediction."""

import re
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from vltk.console import say
from vltk.data.seeding import seed_from
from vltk.engine.input_manifest import hash_image, hash_request
from vltk.errors import VltkError, explain
from vltk.output_safety import InputPaths, save_drawing
from vltk.sample import Sample

_MAX_NAME_BYTES = 180  # leaves room for suffixes and a temporary name within 255 bytes
_MAX_NAME_CHARACTERS = 60


class DrawingDirectory:
    def __init__(self, path: Path, inputs: InputPaths) -> None:
        if path.exists() and not path.is_dir():
            raise VltkError(f"--draw {path} is a file. Name a directory.")
        path.mkdir(parents=True, exist_ok=True)
        self._path = path
        self._inputs = inputs
        self.failure_count = 0

    def save_drawing(self, sample: Sample, draw_image: Callable[[], Image.Image]) -> None:
        """Save the result of `draw_image` for `sample`. An error is printed and counted."""
        default_path = self._path / _make_file_name(sample.id)
        try:
            input_key = f"{seed_from(sample.id, hash_image(sample), hash_request(sample)):016x}"
            path = save_drawing(draw_image(), default_path, input_key, self._inputs)
        except Exception as error:
            say(f"{sample.id} could not be drawn: {explain(error)}")
            self.failure_count += 1
            return
        if path != default_path:
            say(f"{sample.id} is drawn as {path}, because {default_path} is another file.")


def _make_file_name(sample_id: str) -> str:
    """Return a name without directories, which differs for each `sample_id`."""
    stem = re.sub(r"[^\w. -]+|^\.+", "_", sample_id)[-_MAX_NAME_CHARACTERS:]
    stem = stem.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore")
    if stem != sample_id:
        stem += f"-{seed_from(sample_id) % 16**8:08x}"
    return f"{stem}.png"
