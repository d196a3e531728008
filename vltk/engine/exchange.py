"""Weights to and from other toolkits."""

from pathlib import Path
from pkgutil import resolve_name

from vltk.console import say
from vltk.errors import VltkError, suggest
from vltk.files import PathLike
from vltk.models.locate import locate_trained
from vltk.output_safety import require_new_path
from vltk.registry import EXPORTERS, IMPORTER


def export(model: PathLike, out: PathLike, *, format: str = "onnx") -> Path:
    """Write the part of a model that `format` holds: its one-pass network, or its backbone."""
    if format not in EXPORTERS:
        raise VltkError(f"There is no format '{format}'. {suggest(format, EXPORTERS)}")
    folder, file = locate_trained(model), require_new_path(out)
    resolve_name(EXPORTERS[format])(folder, file)
    say(f"Wrote {file}.")
    return file


def convert(checkpoint: PathLike, out: PathLike, *, alphabet: PathLike | None = None) -> Path:
    """Make a model folder from oCLIP's official checkpoint, or from one in MMOCR's layout."""
    folder, characters = require_new_path(out), Path(alphabet).expanduser() if alphabet else None
    tasks = resolve_name(IMPORTER)(Path(checkpoint).expanduser(), folder, characters)
    held = "the whole model" if tasks else "the backbone"
    say(f"Wrote {held} to {folder}. To train from it, add model.backbone={folder}")
    return folder
