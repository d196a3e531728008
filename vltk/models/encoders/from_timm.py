"""Any timm network as an image encoder."""

from pathlib import Path
from typing import Any, Self

import timm
import torch
from safetensors.torch import load_model, save_model
from torch import Tensor

from vltk.data.hub_errors import wrap_hub_errors
from vltk.errors import VltkError, first_line, suggest
from vltk.models.encoders import pico  # noqa: F401  (it registers itself with timm)
from vltk.models.encoders.base import EncoderSpec, Features, ImageEncoder


class TimmEncoder(ImageEncoder):
    @classmethod
    def fetch(cls, spec: EncoderSpec, pretrained: bool) -> Self:
        network = _build(spec, pretrained)
        source = network.pretrained_cfg
        # With its tag, so that a change of timm's default cannot change a saved model.
        name = ".".join(filter(None, (source.get("architecture"), source.get("tag")))) or spec.name
        update = {"name": name, "mean": source["mean"], "std": source["std"]}
        return cls(spec.model_copy(update=update), network)

    @classmethod
    def restore(cls, spec: EncoderSpec, folder: Path) -> Self:
        network = _build(spec, pretrained=False)
        load_model(network, folder / "model.safetensors")
        return cls(spec, network)

    def resize(self, size: int) -> None:
        if size != self.spec.image_size and _has_fixed_size(self.spec.name):
            network: Any = self.network
            if not hasattr(network, "set_input_size"):
                raise VltkError(f"The encoder '{self.spec.name}' cannot change its resolution.")
            network.set_input_size(img_size=(size, size))
        super().resize(size)

    def save_network(self, folder: Path) -> None:
        save_model(self.network, str(folder / "model.safetensors"))

    def features(self, normalised: Tensor) -> Features:
        network: Any = self.network
        pixels = normalised.contiguous(memory_format=torch.channels_last)
        output = network.forward_features(pixels) if self.spec.stage is None else network(pixels)[0]
        if output.ndim == 3:
            pool = getattr(network, "attn_pool", None)
            return Features.from_tokens(output, pool and pool(output))
        # Inputs are square, so channels come last exactly where the middle sides are equal.
        channels_last = output.shape[1] == output.shape[2] != output.shape[3]
        return Features(output.permute(0, 3, 1, 2) if channels_last else output)


def _has_fixed_size(name: str) -> bool:
    source = timm.get_pretrained_cfg(name)
    return bool(source and source.fixed_input_size)


def _build(spec: EncoderSpec, pretrained: bool) -> Any:
    if not timm.is_model(spec.name):
        hint = suggest(spec.name, timm.list_models(), otherwise="See timm.list_models().")
        raise VltkError(f"model.encoder: timm has no '{spec.name}'. {hint}")
    options: dict[str, Any] = {"num_classes": 0}
    if spec.stage is not None:
        options = {"features_only": True, "out_indices": (spec.stage,)}
    summary = f"The encoder '{spec.name}' could not be {'fetched' if pretrained else 'built'}"
    try:
        with wrap_hub_errors(summary):
            if spec.image_size and _has_fixed_size(spec.name):
                options["img_size"] = spec.image_size
            return timm.create_model(spec.name, pretrained=pretrained, **options)
    except (IndexError, AssertionError, TypeError) as error:
        raise VltkError(f"{summary}: {first_line(error)}") from error
