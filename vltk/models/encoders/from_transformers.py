"""Any transformers vision model, or the vision tower of a two-tower one, as an image encoder."""

from pathlib import Path
from typing import Any, Self

from torch import Tensor
from transformers import MODEL_MAPPING, ImageProcessingMixin

from vltk.errors import VltkError
from vltk.models.encoders.base import EncoderSpec, Features, ImageEncoder
from vltk.models.pretrained import (
    fetching,
    if_accepted,
    load_config,
    load_strictly,
    quiet,
    without_pooler,
)


class TransformersEncoder(ImageEncoder):
    @classmethod
    def fetch(cls, spec: EncoderSpec, pretrained: bool) -> Self:
        if spec.stage is not None:
            raise VltkError("model.encoder_stage is for timm encoders. Set it to null.")
        revision = spec.hub_revision or "main"
        with fetching("encoder", spec.name):
            network = _build(spec.name, revision, pretrained)
            if pretrained and not spec.hub_revision:
                source, _ = ImageProcessingMixin.get_image_processor_dict(spec.name)
                update = {key: source.get(f"image_{key}") for key in ("mean", "std")}
                spec = EncoderSpec(**spec.model_dump() | {k: v for k, v in update.items() if v})
        return cls(spec, network)

    @classmethod
    def restore(cls, spec: EncoderSpec, folder: Path) -> Self:
        return cls(spec, _build(str(folder), "main", pretrained=True))

    def save_network(self, folder: Path) -> None:
        # The library's own format outlives its renaming of modules; a state dict would not.
        network: Any = self.network
        with quiet():
            network.save_pretrained(folder)

    def features(self, normalised: Tensor) -> Features:
        resized = getattr(self.network.config, "image_size", None) != self.spec.image_size
        options = if_accepted(self.network.forward, interpolate_pos_encoding=resized)
        output = self.network(pixel_values=normalised, **options)
        if output.last_hidden_state.ndim == 4:
            return Features(output.last_hidden_state)
        return Features.from_tokens(output.last_hidden_state, output.get("pooler_output"))


def _build(name: str, revision: str, pretrained: bool) -> Any:
    with quiet():
        config = load_config(name, revision)
        config = getattr(config, "vision_config", config)
        kind: Any = MODEL_MAPPING.get(type(config), None)
        # A masked autoencoder drops and shuffles its patches, even in evaluation.
        if not kind or kind.main_input_name != "pixel_values" or hasattr(config, "mask_ratio"):
            raise VltkError(f"model.encoder: '{name}' cannot serve as an image encoder.")
    if not pretrained:
        return kind(config, **without_pooler(kind))
    return load_strictly(kind, name, config, revision)
