"""What every image encoder gives, and how one is made, saved and loaded."""

import hashlib
import math
from abc import ABC, abstractmethod
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple, Self

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from vltk.errors import VltkError
from vltk.files import read_json, write_json
from vltk.models.base import Part
from vltk.models.local_paths import LOCAL_MODEL_NAME, is_local_path
from vltk.models.locate import locate_trained
from vltk.models.model_files import require_readable_files
from vltk.sample import parse

BACKBONE_FOLDER = "backbone"
_RANDOM_WEIGHTS = " with random weights"
ANY_SIZE = 0  # the `image_size` of a CNN that was trained at no one size
# By name, because each library takes seconds to import and a model needs only one.
_CLASSES = {
    "timm": "vltk.models.encoders.from_timm:TimmEncoder",
    "transformers": "vltk.models.encoders.from_transformers:TransformersEncoder",
}


class EncoderSpec(BaseModel):
    library: Literal["timm", "transformers"]
    name: str
    image_size: int
    stage: int | None = None
    mean: tuple[float, float, float] = (0.5, 0.5, 0.5)
    std: tuple[float, float, float] = (0.5, 0.5, 0.5)
    hub_revision: str | None = None  # set where the weights are on the hub, not in the folder
    history: list[str] = []  # where the weights started, then each training that changed them


class Features(NamedTuple):
    map: Tensor  # (B, D, H, W)
    summary: Tensor | None = None  # (B, D): the class token, or the attention-pooled vector

    @classmethod
    def from_tokens(cls, tokens: Tensor, pooled: Tensor | None = None) -> Features:
        """Fold (B, N, D) into a square. Any tokens left over come first, the class token first."""
        side = math.isqrt(tokens.shape[1])
        extra = tokens.shape[1] - side * side
        grid = tokens[:, extra:].transpose(1, 2).unflatten(2, (side, side))
        return cls(grid, tokens[:, 0] if extra else pooled)


class ImageEncoder(Part, ABC):
    """Takes uint8 pixels (B, 3, S, S) and normalises them itself, so that it happens once."""

    mean: Tensor
    std: Tensor

    def __init__(self, spec: EncoderSpec, network: nn.Module) -> None:
        super().__init__()
        self.spec, self.network = spec, network
        for name, values in (("mean", spec.mean), ("std", spec.std)):
            self.register_buffer(name, 255 * torch.tensor(values).view(3, 1, 1), persistent=False)

    @classmethod
    @abstractmethod
    def fetch(cls, spec: EncoderSpec, pretrained: bool) -> Self: ...

    @classmethod
    @abstractmethod
    def restore(cls, spec: EncoderSpec, folder: Path) -> Self: ...

    @abstractmethod
    def save_network(self, folder: Path) -> None: ...

    @abstractmethod
    def features(self, normalised: Tensor) -> Features: ...

    def resize(self, size: int) -> None:
        """Take images of another size from now on. A ViT resamples its table of positions."""
        self.spec.image_size = size

    def note_training(self, training: str) -> None:
        history = self.spec.history or [self.spec.name]
        if history[-1] != training and any(each.requires_grad for each in self.parameters()):
            self.spec.history = [*history, training]

    def forward(self, pixels: Tensor) -> Features:
        return self.features((pixels - self.mean) / self.std)

    def save(self, folder: Path) -> None:
        write_json(folder / "encoder.json", self.spec.model_dump(exclude={"hub_revision"}))
        self.save_network(folder)

    def fingerprint(self) -> str:
        """Changes with anything that changes the features, the weights included."""
        digest = hashlib.sha256(
            self.spec.model_dump_json(exclude={"hub_revision", "history"}).encode()
        )
        for tensor in self.network.state_dict().values():
            digest.update(tensor.cpu().contiguous().numpy().data)
        return digest.hexdigest()


def example_pixels(width: int, height: int) -> Tensor:
    """Two images of noise: an export would take a batch of one for a fixed size."""
    noise = torch.Generator().manual_seed(0)
    return torch.randint(256, (2, 3, height, width), dtype=torch.uint8, generator=noise)


def encoder_for(
    config: Any, folder: Path | None, size: int, stage: int | None = None
) -> ImageEncoder:
    """A saved model's, or `config.backbone`'s, or else a new one as `config.encoder` names it."""
    if not (source := folder or (config.backbone and locate_trained(config.backbone))):
        return create_encoder(config.encoder, size, stage, config.pretrained)
    encoder = load_encoder(source)
    config.encoder = encoder.spec.name  # the config that is saved next should say so
    return encoder


def create_encoder(name: str, size: int, stage: int | None, pretrained: bool) -> ImageEncoder:
    """A bare name or "timm/NAME" is timm's. Any other hub id, or a folder, is transformers'."""
    folder = Path(name).expanduser()
    if (folder / "config.json").is_file():
        spec = EncoderSpec(library="transformers", name=str(folder), image_size=size, stage=stage)
    elif "/" in name.removeprefix("timm/"):
        spec = EncoderSpec(library="transformers", name=name, image_size=size, stage=stage)
    else:
        name = name.removeprefix("timm/")
        spec = EncoderSpec(library="timm", name=name, image_size=size, stage=stage)
    encoder = _class_for(spec).fetch(spec, pretrained)
    _remove_local_path(encoder.spec)
    name = encoder.spec.name
    encoder.spec.history = [name if pretrained else name.partition(".")[0] + _RANDOM_WEIGHTS]
    return encoder


def read_spec(model_folder: Path) -> EncoderSpec:
    file = model_folder / BACKBONE_FOLDER / "encoder.json"
    if not file.is_file():
        raise VltkError(f"{model_folder} has no image encoder: {file} is missing.")
    return parse(EncoderSpec, read_json(file), str(file))


def load_encoder(model_folder: Path) -> ImageEncoder:
    spec = read_spec(model_folder)
    if spec.hub_revision:
        return _class_for(spec).fetch(spec, pretrained=True)
    require_readable_files(model_folder / BACKBONE_FOLDER)
    _remove_local_path(spec)  # format version 1 stored it
    return _class_for(spec).restore(spec, model_folder / BACKBONE_FOLDER)


def _remove_local_path(spec: EncoderSpec) -> None:
    """Replace the path of a local encoder in `spec.name` and in the first entry of its history."""
    if spec.library != "transformers":
        return
    if "/" in spec.name and not is_local_path(spec.name):
        return  # a hub id; a bare name reaches transformers only as a directory
    spec.name = LOCAL_MODEL_NAME
    if spec.history:
        suffix = _RANDOM_WEIGHTS if spec.history[0].endswith(_RANDOM_WEIGHTS) else ""
        spec.history[0] = LOCAL_MODEL_NAME + suffix


def _class_for(spec: EncoderSpec) -> type[ImageEncoder]:
    kind: type[ImageEncoder] = resolve_name(_CLASSES[spec.library])
    return kind
