"""A timm CNN's stages, for the models that read more than its last."""

from contextlib import ExitStack
from typing import Any

from torch import Tensor, nn

from vltk.errors import VltkError
from vltk.models.encoders.base import ImageEncoder


def stages_of(cnn: ImageEncoder, deepest: int = 16) -> list[dict[str, Any]]:
    """timm's description of each stage from stride 4 to 32. It must reach `deepest`."""
    by_stride = _by_stride(cnn)
    source = getattr(cnn.network, "pretrained_cfg", {})
    if not {4, 8, 16, deepest} <= by_stride.keys() or source.get("fixed_input_size"):
        raise VltkError(
            f"This model needs a whole timm CNN with strides 4 to {deepest}, and "
            f"'{cnn.spec.name}' is not one. Try model.encoder=resnet18.a1_in1k."
        )
    return [by_stride[stride] for stride in (4, 8, 16, 32) if stride in by_stride]


def stage_maps(cnn: ImageEncoder, pixels: Tensor) -> list[Tensor]:
    outputs: list[Tensor] = []
    with ExitStack() as hooks:
        for stage in stages_of(cnn):
            module = cnn.network.get_submodule(stage["module"])
            hooks.enter_context(
                module.register_forward_hook(lambda _, __, out: outputs.append(out))
            )
        cnn(pixels)
    return outputs


def layers_up_to(cnn: ImageEncoder, stride: int) -> list[nn.Module]:
    """The innermost modules, from the first to the end of the last stage within `stride`."""
    ends = [stage["module"] for each, stage in _by_stride(cnn).items() if each <= stride]
    named = [
        (name, m)
        for name, m in cnn.network.named_modules()
        if list(m.parameters(False)) or not list(m.children())
    ]
    within = [
        at for at, (name, _) in enumerate(named) for end in ends if f"{name}.".startswith(f"{end}.")
    ]
    return [module for _, module in named[: max(within, default=-1) + 1]]


def _by_stride(cnn: ImageEncoder) -> dict[int, dict[str, Any]]:
    found = getattr(cnn.network, "feature_info", None)
    return {each["reduction"]: each for each in found} if isinstance(found, list) else {}
