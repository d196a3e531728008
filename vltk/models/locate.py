"""From what a user calls a model to its folder: a registered name, a path or a hub id."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from vltk.console import say
from vltk.data.hub_errors import wrap_hub_errors
from vltk.errors import VltkError, suggest
from vltk.files import PathLike, read_json
from vltk.models.config import OcrSettings
from vltk.registry import MODELS, Tag
from vltk.sample import parse

FORMAT_VERSION = 2
MANIFEST = "config.json"
SPOTTER_DIRECTORY = "./ocr"  # also the saved `ocr.engine` of a model that holds its spotter
HUB_ID = r"\w[\w.-]*/[\w.-]+"


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    vltk_version: str
    tasks: list[str]  # those that it was trained for
    model: dict[str, Any]
    ocr: OcrSettings = OcrSettings()


class Located(NamedTuple):
    name: str
    folder: Path | None  # None where there are no trained weights
    tag: Tag = Tag(None)


def locate(model: PathLike) -> Located:
    name, path = os.fspath(model), Path(model).expanduser()
    if isinstance(model, str) and (registered := _registered(name)):
        return registered
    if path.is_dir():
        return Located(name, _model_folder(path))
    if path.is_file() and path.suffix in (".pt", ".pth"):
        raise VltkError(f"{name} is a bare checkpoint. Make a model of it with `vltk convert`.")
    if re.fullmatch(HUB_ID, name) and not path.parent.exists():
        return Located(name, _download(name))
    entries = MODELS.entries()
    names = [*entries, *(f"{model}.{tag}" for model in entries for tag in entries[model].tags)]
    raise VltkError(
        f"'{name}' is not a model's name, a run or model folder, or a hub id. "
        + suggest(name, names)
    )


def locate_trained(model: PathLike) -> Path:
    name, folder, _ = locate(model)
    if folder is None:
        raise VltkError(f"'{name}' has no trained weights. Give a run's folder.")
    return folder


def read_manifest(folder: Path) -> Manifest:
    file = folder / MANIFEST
    content = read_json(file)
    if not isinstance(content, dict) or not isinstance(content.get("format_version"), int):
        raise VltkError(f"{folder} is not a vltk model: {MANIFEST} has no format_version.")
    if content["format_version"] > FORMAT_VERSION:
        raise VltkError(
            f"{folder} has format version {content['format_version']}, and this vltk reads up to "
            f"{FORMAT_VERSION}. Upgrade vltk."
        )
    manifest = parse(Manifest, content, str(file))
    if manifest.ocr.engine == SPOTTER_DIRECTORY:
        manifest.ocr.engine = str(folder.absolute() / SPOTTER_DIRECTORY)
    return manifest


def _registered(name: str) -> Located | None:
    architecture, _, tag = name.partition(".")
    entry = MODELS.entries().get(architecture)
    if entry is None or (tag and tag not in entry.tags):
        return None
    if not entry.tags:
        return Located(name, None)
    if not tag:
        tag = next(iter(entry.tags))
        shadowed = f" For the folder of that name, write ./{name}." if Path(name).is_dir() else ""
        say(f"Using {name}.{tag}.{shadowed}")
    source = entry.tags[tag].source
    folder = _download(source) if isinstance(source, str) else source
    return Located(f"{architecture}.{tag}", folder, entry.tags[tag])


def _model_folder(path: Path) -> Path:
    for folder in (path / "model", path):
        if (folder / MANIFEST).is_file():
            return folder.absolute()
        if folder.is_dir() and not os.access(folder, os.R_OK | os.X_OK):
            raise VltkError(f"{folder} cannot be read: Permission denied.")
    if best := sorted(path.glob("checkpoints/best-*")):
        say(f"The run in {path} is unfinished. Using its best model so far.")
        return best[-1].absolute()
    raise VltkError(f"{path} holds no saved model. If it is a run, resume it with `vltk train`.")


def _download(hub_id: str) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download

    with wrap_hub_errors(f"'{hub_id}' is not a local directory, and could not be downloaded"):
        read_manifest(Path(hf_hub_download(hub_id, MANIFEST)).parent)  # before any large file
        return Path(snapshot_download(hub_id))
