"""The rule for output files: never replace an input, nor a result for another input.

A writer meets the rule in one of three ways:

- `require_new_path` refuses a path that exists.
- `move_to_backup` renames the earlier file, after `InputPaths` has shown that it is no input.
- `save_drawing` replaces only its own drawing of the same input, and otherwise takes another name.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from vltk.console import say
from vltk.errors import VltkError
from vltk.files import PathLike, atomic, read_json, write_json

if TYPE_CHECKING:
    from PIL import Image

_SIGNATURE_KEY = "vltk-drawing"  # of a PNG text chunk


class InputPaths:
    """The files that a command reads, recognised under any link or letter case."""

    def __init__(self, paths: Iterable[PathLike], model_directory: Path | None = None) -> None:
        self._identities = {_get_file_identity(path) for path in paths}
        self._model_directory = model_directory

    def __contains__(self, path: PathLike) -> bool:
        return _get_file_identity(path) in self._identities

    def require_not_input(self, path: Path, option: str) -> None:
        """Raise VltkError if `path`, which `option` writes, is an input or a part of the model."""
        if path in self:
            raise VltkError(f"{option} {path} is also an input. Choose another path.")
        if self._model_directory and is_inside_directory(path, self._model_directory):
            raise VltkError(
                f"{option} {path} is inside the model directory {self._model_directory}, and "
                "would change the model's fingerprint. Choose another path."
            )


def _get_file_identity(path: PathLike) -> tuple[int, int] | str:
    """Return the device and inode, or the normalized path of a file that does not exist yet."""
    expanded_path = os.path.expanduser(path)  # noqa: PTH111 - Path's raises on "~1.jpg"
    try:
        status = os.stat(expanded_path)  # noqa: PTH116
    except OSError:
        return os.path.realpath(expanded_path).casefold()
    except ValueError:  # a NUL character: no file has this path
        return expanded_path
    if not status.st_ino:  # some network drives on Windows have no inode numbers
        return os.path.realpath(expanded_path).casefold()
    return status.st_dev, status.st_ino


def is_inside_directory(path: Path, directory: Path) -> bool:
    """Return whether `path` is `directory` or lies below it, with symbolic links resolved."""
    real_path = Path(os.path.realpath(path))
    ancestors = map(_get_file_identity, [real_path, *real_path.parents])
    return _get_file_identity(directory) in ancestors


def require_new_path(path: PathLike) -> Path:
    """Return `path` with `~` expanded, or raise VltkError if anything exists there."""
    output_path = Path(path).expanduser()
    if output_path.exists(follow_symlinks=False):
        raise VltkError(f"{output_path} exists already. Choose another name.")
    return output_path


def move_to_backup(path: Path) -> None:
    """Rename a non-empty file at `path` to the first unused `NAME.N.bak`."""
    if not path.is_file() or not path.stat().st_size:
        return
    for index in count(1):
        backup_path = path.with_name(f"{path.name}.{index}.bak")
        if not backup_path.exists(follow_symlinks=False):
            path.rename(backup_path)
            say(f"The earlier {path} is kept as {backup_path}.")
            return


def write_json_with_backup(path: Path, value: object) -> None:
    """Write `value` to `path`, and keep an earlier file with other content as a backup."""
    with suppress(VltkError):
        if read_json(path) == json.loads(json.dumps(value)):
            return
    move_to_backup(path)
    write_json(path, value)


def save_drawing(image: Image.Image, path: Path, input_key: str, inputs: InputPaths) -> Path:
    """Save `image` as a PNG file at `path`, or beside it if that is taken, and return the path.

    `input_key` is a hexadecimal digest of the input. The file holds a signature of that key and
    its own pixels, so only an unedited drawing of the same input is ever replaced.
    """
    from PIL.PngImagePlugin import PngInfo

    metadata = PngInfo()
    metadata.add_text(_SIGNATURE_KEY, _compute_signature(image, input_key))
    keyed_stem = f"{path.stem}-{input_key[:8]}"
    stems = chain([path.stem, keyed_stem], (f"{keyed_stem}-{index}" for index in count(2)))
    output_path = next(
        candidate
        for candidate in map(path.with_stem, stems)
        if candidate not in inputs and _is_replaceable(candidate, input_key)
    )
    with atomic(output_path) as temp_path:
        image.save(temp_path, "PNG", compress_level=1, pnginfo=metadata)
    return output_path


def is_drawing(path: Path) -> bool:
    """Return whether `save_drawing` wrote the file at `path`. It reads only the header."""
    from PIL.PngImagePlugin import PngImageFile

    if path.suffix == ".png" and path.is_file():
        with suppress(OSError, SyntaxError, ValueError), PngImageFile(path) as image:
            return _SIGNATURE_KEY in image.info
    return False


def _is_replaceable(path: Path, input_key: str) -> bool:
    from PIL.PngImagePlugin import PngImageFile

    if not path.exists(follow_symlinks=False):
        return True
    if is_drawing(path) and not path.is_symlink():
        with suppress(OSError, SyntaxError, ValueError), PngImageFile(path) as image:
            return bool(image.info[_SIGNATURE_KEY] == _compute_signature(image, input_key))
    return False


def _compute_signature(image: Image.Image, input_key: str) -> str:
    return hashlib.sha256(input_key.encode() + image.tobytes()).hexdigest()
