"""Weights in from the official checkpoint or MMOCR, and a backbone out to MMOCR."""

import hashlib
import pickle
import re
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from timm.data.constants import (
    IMAGENET_DEFAULT_MEAN,
    IMAGENET_DEFAULT_STD,
    OPENAI_CLIP_MEAN,
    OPENAI_CLIP_STD,
)
from torch import Tensor

from vltk.errors import VltkError, first_line, name_some
from vltk.files import atomic, read_text
from vltk.models.encoders.base import load_encoder
from vltk.models.oclip import layouts
from vltk.models.oclip.alphabet import ASCII
from vltk.models.oclip.config import OclipConfig
from vltk.models.oclip.layouts import Weights
from vltk.models.oclip.model import Oclip
from vltk.models.oclip.processor import PRETRAINING
from vltk.models.saving import save_model


def export_mmocr(model_folder: Path, out: Path) -> None:
    encoder = load_encoder(model_folder)
    if encoder.spec.name.partition(".")[0] not in layouts.ENCODERS.values():
        raise VltkError(
            f"MMOCR's layout holds CLIP's ResNet, and this backbone is '{encoder.spec.name}'. "
            "Train with model.encoder=resnet50_clip_gap."
        )
    weights = encoder.network.state_dict()
    renamed = {layouts.backbone_key(key, "mmocr"): w.contiguous() for key, w in weights.items()}
    with atomic(out) as draft:
        torch.save(renamed, draft)


def import_checkpoint(file: Path, out: Path, alphabet: Path | None) -> list[str]:
    """Write a model folder, and return its tasks. MMOCR's files give only a backbone."""
    weights = _read(file)
    layout = "official" if "text_projection" in weights else "mmocr"
    prefix = next(
        (p for p in ("visual.", "backbone.") if any(k.startswith(p) for k in weights)), ""
    )
    backbone = {key.removeprefix(prefix): w for key, w in weights.items() if key.startswith(prefix)}
    try:
        settings = layouts.official_settings(weights) if layout == "official" else {}
        name = layouts.encoder_of(backbone)
        model = Oclip(OclipConfig(name="oclip", encoder=name, pretrained=False, **settings))
        keys = {
            key: layouts.backbone_key(key, layout) for key in model.backbone.network.state_dict()
        }
        if absent := [key for key in keys.values() if key not in backbone and "batches" not in key]:
            raise VltkError(f"it lacks {name_some(absent)}.")
        found = {ours: backbone[theirs] for ours, theirs in keys.items() if theirs in backbone}
        model.backbone.network.load_state_dict(found, strict=False)
        if layout == "official":
            _add_heads(model, weights, alphabet)
    except (VltkError, KeyError, RuntimeError) as error:
        raise VltkError(f"{file} cannot be imported: {first_line(error)}") from None
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    spec = model.backbone.spec
    spec.history = [f"{name} from {file.name} (sha256 {digest[:16]})"]
    # As each was trained: pre-training with CLIP's statistics, MMOCR's detectors with ImageNet's.
    spec.mean, spec.std = (
        (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        if prefix == "backbone."
        else (OPENAI_CLIP_MEAN, OPENAI_CLIP_STD)
    )
    save_model(model, model.training_tasks, out)
    return list(model.training_tasks)


def _add_heads(model: Oclip, official: Weights, alphabet: Path | None) -> None:
    characters = re.sub(r"[\r\n]", "", read_text(alphabet)) if alphabet else ASCII
    if len(characters) != (count := len(official["token_embedding.weight"]) - 3):
        raise VltkError(
            f"it knows {count} characters, not {len(characters)}. Give them, in order, in a text "
            "file: --alphabet FILE."
        )
    model.processor.learned.characters, model.training_tasks = characters, (PRETRAINING,)
    model.prepare([])
    assert model.pretrainer is not None
    model.pretrainer.load_state_dict(layouts.official_heads(official, model.processor.learned.grid))


def _read(file: Path) -> Weights:
    """Tensors alone: nothing in the file is run."""
    try:
        if file.suffix == ".safetensors":
            content = load_file(file)
        else:
            content = torch.load(file, "cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise VltkError(
            f"{file} is no checkpoint, or holds Python objects, which could run code. Where you "
            "trust it, save its 'state_dict' alone with torch.save, and import that."
        ) from None
    except FileNotFoundError:
        raise VltkError(f"{file} does not exist.") from None
    except Exception as error:  # a damaged file can raise anything from either library
        raise VltkError(f"{file} cannot be read as a checkpoint: {first_line(error)}") from None
    weights: Any = content.get("state_dict", content) if isinstance(content, dict) else {}
    return {str(k).removeprefix("module."): w for k, w in weights.items() if isinstance(w, Tensor)}
