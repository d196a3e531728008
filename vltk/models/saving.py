"""Writing a model to a folder, and building one again from it."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from vltk import __version__
from vltk.console import say
from vltk.errors import VltkError, first_line, name_some
from vltk.files import atomic, write_json
from vltk.models.base import Model, Part
from vltk.models.config import ModelConfig, OcrSettings
from vltk.models.local_paths import LOCAL_MODEL_NAME, is_local_path, remove_library_paths
from vltk.models.locate import (
    FORMAT_VERSION,
    MANIFEST,
    SPOTTER_DIRECTORY,
    Manifest,
    locate_trained,
    read_manifest,
)
from vltk.models.model_files import copy_file_mode, list_model_files, require_readable_files
from vltk.models.products import use_quick_products
from vltk.registry import MODELS, OCR_ENGINES, settled_engine
from vltk.sample import parse

WEIGHTS = "model.safetensors"


def save_model(model: Model, tasks: Sequence[str], folder: Path) -> None:
    """Write `model` to the new directory `folder`, with its spotter and without local paths."""
    # `init` and `backbone` belong to the run's recipe: loading needs neither.
    config = model.config.model_dump(mode="json", exclude={"init", "backbone"})
    for key in model.config.pretrained_keys:
        if isinstance(config.get(key), str) and is_local_path(config[key]):
            config[key] = LOCAL_MODEL_NAME
    weights = {key: value.cpu().contiguous().clone() for key, value in _own_weights(model).items()}
    with atomic(folder) as temp_directory:
        manifest = Manifest(
            vltk_version=__version__,
            tasks=model.implied_tasks(tasks),
            model=config,
            ocr=_bundle_spotter(model.ocr, temp_directory),
        )
        write_json(temp_directory / MANIFEST, manifest.model_dump())
        save_file(weights, temp_directory / WEIGHTS)
        model.save_assets(temp_directory)
        remove_library_paths(temp_directory)
        copy_file_mode(temp_directory / MANIFEST, temp_directory)


def upgrade_model(source_directory: Path, output_directory: Path) -> None:
    """Write the model in `source_directory` to `output_directory` in the current format."""
    with torch.random.fork_rng(devices=[]):  # construction draws initial weights
        model = load_model(source_directory)
    save_model(model, read_manifest(source_directory).tasks, output_directory)


def _bundle_spotter(settings: OcrSettings, model_directory: Path) -> OcrSettings:
    """Copy the spotter that `settings` names, if any, and return the settings to save."""
    spotter_path = Path(settled_engine(settings.engine))
    if settings.engine in OCR_ENGINES.entries() or not is_local_path(settings.engine):
        return settings
    if spotter_path.is_dir():
        _copy_model(locate_trained(spotter_path), model_directory / SPOTTER_DIRECTORY)
    else:
        say(
            f"The spotter {spotter_path} does not exist, so it is not saved with the model. "
            "Inputs without words will need --ocr."
        )
    return settings.model_copy(update={"engine": SPOTTER_DIRECTORY})


def _copy_model(source_directory: Path, output_directory: Path) -> None:
    if read_manifest(source_directory).format_version < FORMAT_VERSION:
        upgrade_model(source_directory, output_directory)
        return
    for relative_path, source_path in list_model_files(source_directory).items():
        output_path = output_directory / relative_path
        output_path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source_path, output_path)


def load_model(folder: Path, config: ModelConfig | None = None) -> Model:
    """Load strictly, under the saved config or under another that fits the same weights."""
    manifest = read_manifest(folder)
    require_readable_files(folder)
    saved = manifest.model
    kind = MODELS.get(str(saved.get("name")))
    with _explained(folder):
        weights = load_file(folder / WEIGHTS)
        model = kind(config or parse(kind.Config, saved, str(folder / MANIFEST)), folder)
    wanted = {key: value.shape for key, value in _own_weights(model).items()}
    found = {key: value.shape for key, value in weights.items()}
    if misfits := sorted(key for key in wanted | found if wanted.get(key) != found.get(key)):
        asked = model.config.model_dump(mode="json")
        changed = [
            f"model.{key}={json.dumps(value)}"
            for key, value in saved.items()
            if value not in (asked.get(key, value), LOCAL_MODEL_NAME)
        ]
        mend = f" It was saved with {' '.join(changed)}." if changed else ""
        raise VltkError(
            f"The weights in {folder} do not fit the model's settings: {name_some(misfits)} "
            f"differ.{mend} To take only its image encoder, use model.backbone."
        )
    model.load_state_dict(weights, strict=False)  # the parts have loaded their own
    model.ocr = manifest.ocr
    use_quick_products(model)
    return model.eval()


def saved_inputs(folder: Path | None, layer: str) -> int | None:
    """A saved linear layer's input size, which spares a trial pass through the encoder."""
    if folder is None:
        return None
    with safe_open(folder / WEIGHTS, "pt") as weights:
        key = f"{layer}.weight"
        return int(weights.get_slice(key).get_shape()[1]) if key in weights.keys() else None  # noqa: SIM118


def _own_weights(model: Model) -> dict[str, Tensor]:
    parts = tuple(f"{name}." for name, part in model.named_modules() if isinstance(part, Part))
    return {key: value for key, value in model.state_dict().items() if not key.startswith(parts)}


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise VltkError(f"The model in {folder} is damaged: {first_line(error)}") from error
