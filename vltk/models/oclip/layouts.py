"""The names that the official checkpoint and MMOCR give to oCLIP's weights."""

import re
from collections.abc import Mapping

from torch import Tensor

from vltk.errors import VltkError

Weights = dict[str, Tensor]
ENCODERS = {6: "resnet50_clip_gap", 23: "resnet101_clip_gap"}  # by the third stage's blocks

_STEM = {
    f"stem.conv{n}.{ours}": {"official": f"{theirs}{n}", "mmocr": f"stem.{3 * n - 3 + place}"}
    for n in (1, 2, 3)
    for place, (ours, theirs) in enumerate([("conv", "conv"), ("bn", "bn")])
}
_HEAD_NAMES = {
    r"visual\.attnpool\.q_proj": "pool.attention.query",
    r"visual\.attnpool\.k_proj": "pool.attention.key",
    r"visual\.attnpool\.v_proj": "pool.attention.value",
    r"visual\.attnpool\.c_proj": "pool.attention.output",
    r"^transformer\.resblocks": "text.layers",
    r"^transformer_decoder\.resblocks": "decoder.layers",
    r"\.attn\.out_proj": ".attention.output",
    r"\.ln_1\.": ".attention_norm.",
    r"\.ln_2\.": ".mlp_norm.",
    r"\.mlp\.c_fc": ".widen",
    r"\.mlp\.c_proj": ".narrow",
    r"^token_embedding": "text.embedding",
    r"^positional_embedding": "text.positions",
    r"^ln_final\.": "text.norm.",
    r"^ln_final_decoder": "decoder.norm",
    r"^text_class": "decoder.classifier",
    r"^logit_scale": "log_scale",
}


def backbone_key(ours: str, layout: str) -> str:
    """From timm's name for a weight of CLIP's ResNet to the "official" or the "mmocr" one."""
    module, _, leaf = ours.rpartition(".")
    if module in _STEM:
        return f"{_STEM[module][layout]}.{leaf}"
    _, stage, block, part, *_, kind = module.split(".")
    if part == "shortcut":  # MMOCR counts the pooling before it
        name = f"downsample.{(kind == 'bn') + (layout == 'mmocr')}"
    else:
        name = kind + part[len("conv")]
    return f"layer{int(stage) + 1}.{block}.{name}.{leaf}"


def encoder_of(backbone: Mapping[str, Tensor]) -> str:
    blocks = {key.split(".")[1] for key in backbone if key.startswith("layer3.")}
    if len(blocks) not in ENCODERS:
        raise VltkError("it holds no ResNet-50 or ResNet-101 in oCLIP's or MMOCR's layout.")
    return ENCODERS[len(blocks)]


def official_settings(official: Mapping[str, Tensor]) -> dict[str, object]:
    """The model's keys, from its weights. Every official config has 8 heads, which they hide."""

    def layers(prefix: str) -> int:
        return len({key.split(".")[2] for key in official if key.startswith(prefix + ".")})

    side = 32 * round((len(official["visual.attnpool.positional_embedding"]) - 1) ** 0.5)
    text_width, width = official["text_projection"].shape
    return {
        "resolution": (side, side),
        "width": width,
        "text_width": text_width,
        "text_layers": layers("transformer"),
        "decoder": "text_class.weight" in official,
        "decoder_layers": layers("transformer_decoder") or 1,
        "word_length": len(official["positional_embedding"]),
        "official_norm": True,
    }


def official_heads(official: Mapping[str, Tensor], grid: tuple[int, int]) -> Weights:
    """All but the CNN, under `Pretrainer`'s names."""
    ours: Weights = {}
    for key, value in official.items():
        if key.startswith("visual.") and ".attnpool." not in key:
            continue
        for pattern, name in _HEAD_NAMES.items():
            key = re.sub(pattern, name, key)
        layer, _, leaf = key.partition(".attn.in_proj_")
        if leaf:
            for name, part in zip(("query", "key", "value"), value.chunk(3), strict=True):
                ours[f"{layer}.attention.{name}.{leaf}"] = part
        elif key == "visual.attnpool.positional_embedding":
            ours["pool.mean_position"] = value[0]
            ours["pool.positions.table"] = value[1:].unflatten(0, grid)
        elif key == "image_pos":
            ours["decoder.positions.table"] = value.unflatten(0, grid)
        elif key == "text_projection":
            ours["text.projection.weight"] = value.T
        elif key.startswith(("text.embedding", "decoder.classifier")):
            # Theirs: padding, the characters, mask, end. An unknown one is read as the mask.
            ours[key] = value[[0, -2, -1, -2, *range(1, len(value) - 2)]]
        else:
            ours[key] = value
    return ours
