"""`vit_pico_conv16` and `cnn_pico`: small enough to learn reading from random weights on a CPU."""

from typing import Any

import torch
from timm.layers.conv_bn_act import ConvNormAct
from timm.layers.pos_embed_sincos import build_sincos2d_pos_embed
from timm.models import register_model
from timm.models.vision_transformer import Block
from timm.models.vision_transformer_hybrid import ConvStem
from torch import Tensor, nn

_SIZE = 128
_NORMALISATION = {"mean": (0.5, 0.5, 0.5), "std": (0.25, 0.25, 0.25)}


class PicoViT(nn.Module):
    """Convolutions embed the 16-pixel patches. Positions are fixed waves, so any size will do."""

    takes_any_shape = True

    def __init__(self) -> None:
        super().__init__()
        self.pretrained_cfg = _NORMALISATION
        self.stem = ConvStem(
            depth=6,
            channels=(32, 64, 64, 128, 128, _SIZE),
            kernel_size=(4, 3, 3, 3, 3, 1),
            stride=(4, 2, 1, 2, 1, 1),
            padding=(0, 1, 1, 1, 1, 0),
        ).to(memory_format=torch.channels_last)
        self.block, self.norm = Block(_SIZE, num_heads=4, mlp_ratio=2), nn.LayerNorm(_SIZE)
        attention: Any = self.block.attn
        attention.fused_attn = False  # its backward pass is the slower one on a CPU

    def forward_features(self, pixels: Tensor) -> Tensor:
        patches = self.stem(pixels)  # (B, D, H, W)
        grid = list(patches.shape[2:])
        positions = build_sincos2d_pos_embed(grid, _SIZE, temperature=30.0, device=pixels.device)
        tokens: Tensor = self.norm(self.block(patches.flatten(2).mT + positions / 2))
        return tokens.mT.reshape(patches.shape)


@register_model
def vit_pico_conv16(pretrained: bool = False, **_: Any) -> PicoViT:
    _refuse(pretrained)
    return PicoViT()


class PicoCnn(nn.Module):
    """Five convolutions in three stages, to stride 16."""

    def __init__(self) -> None:
        super().__init__()
        self.pretrained_cfg = _NORMALISATION
        self.stages = nn.Sequential(
            ConvNormAct(3, 32, 4, stride=4, padding=0),
            nn.Sequential(ConvNormAct(32, 64, 3, stride=2), ConvNormAct(64, 64, 3)),
            nn.Sequential(ConvNormAct(64, _SIZE, 3, stride=2), ConvNormAct(_SIZE, _SIZE, 3)),
        )
        self.feature_info = [
            {"module": f"stages.{at}", "reduction": 4 << at, "num_chs": 32 << at} for at in range(3)
        ]

    def forward_features(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.stages(pixels)
        return features


@register_model
def cnn_pico(pretrained: bool = False, **_: Any) -> PicoCnn:
    _refuse(pretrained)
    return PicoCnn()


def _refuse(pretrained: bool) -> None:
    if pretrained:
        raise RuntimeError("it has no pretrained weights. Set model.pretrained=false.")
