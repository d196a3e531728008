"""ViBERTgrid's network. It takes one page at a time, so that no page is padded to fit another.

Shapes: N units, C fields, D text channels, F pyramid channels, H x W pixels.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import roi_align

from vltk.models.encoders.base import ImageEncoder
from vltk.models.encoders.stages import stage_maps, stages_of
from vltk.models.vibertgrid.config import ViBERTgridConfig
from vltk.models.vibertgrid.processor import FEATURE_SIZE, Inputs
from vltk.models.vibertgrid.text import TextEncoder, group_means

FUSED_STRIDE = 4


class Outputs(NamedTuple):
    in_any: Tensor  # (N,), the first classifier
    in_each: Tensor  # (N, C), the second
    begins: Tensor  # (N,): it starts one of a list's values
    edges: Tensor  # (N, C, 2): it is the first, and the last, unit of a single value
    fused: Tensor | None  # (1, F, H/4, W/4), the paper's P_fuse


class EarlyFusion(nn.Module):
    """A 1x1 convolution over an image's features and the BERTgrid.

    It is linear, so the N word vectors are projected before they are painted.
    """

    def __init__(self, channels: int, text_size: int) -> None:
        super().__init__()
        self.image = nn.Conv2d(channels, channels, 1)
        self.words = nn.Linear(text_size, channels, bias=False)
        with torch.no_grad():  # so that the pre-trained features pass, at first, nearly unchanged
            nn.init.dirac_(self.image.weight)
            self.image.get_parameter("bias").zero_()
            self.words.weight.mul_(0.3)

    def forward(self, features: Tensor, vectors: Tensor, cells: Tensor) -> Tensor:
        grid = F.embedding(cells, F.pad(self.words(vectors), (0, 0, 1, 0)))  # cell 0 is empty
        mixed: Tensor = self.image(features) + grid.permute(2, 0, 1)
        return mixed


class Pyramid(nn.Module):
    """The FPN. P_fuse's 1x1 convolution is applied to each level before it is enlarged."""

    def __init__(self, channels: Sequence[int], size: int) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(nn.Conv2d(each, size, 1) for each in channels)
        self.smoothing = nn.ModuleList(nn.Conv2d(size, size, 3, padding=1) for _ in channels)
        self.fuse = nn.ModuleList(nn.Conv2d(size, size, 1, bias=False) for _ in channels)

    def forward(self, stages: Sequence[Tensor]) -> Tensor:
        above = fused = None
        for level in reversed(range(len(stages))):
            above = _add_enlarged(self.laterals[level](stages[level]), above)
            fused = _add_enlarged(self.fuse[level](self.smoothing[level](above)), fused)
        assert fused is not None
        return fused


def _add_enlarged(fine: Tensor, coarse: Tensor | None) -> Tensor:
    return fine if coarse is None else fine + F.interpolate(coarse, scale_factor=2.0)


def _two_convolutions(config: ViBERTgridConfig) -> nn.Sequential:
    size, layers = config.fpn_size, nn.Sequential()
    for _ in range(2):
        norm = nn.GroupNorm(4, size) if config.head_norm == "group" else nn.BatchNorm2d(size)
        layers.extend([nn.Conv2d(size, size, 3, padding=1, bias=False), norm, nn.ReLU(True)])
    return layers


class Classifiers(nn.Module):
    """One linear layer with some shared outputs, then some for each field."""

    def __init__(self, size: int, shared: int, each: int) -> None:
        super().__init__()
        self.shared, self.each, self.layer = shared, each, nn.Linear(size, shared)

    def set_fields(self, new: Sequence[str], old: Sequence[str]) -> None:
        def rows(names: Sequence[str]) -> list[int]:
            firsts = [self.shared + self.each * names.index(n) for n in new if n in old]
            return [*range(self.shared), *(first + i for first in firsts for i in range(self.each))]

        layer = nn.Linear(self.layer.in_features, self.shared + self.each * len(new))
        for ours, earlier in zip(layer.parameters(), self.layer.parameters(), strict=True):
            ours.data[rows(new)] = earlier.data[rows(old)]
        self.layer = layer

    def forward(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self.layer(hidden).float()
        return logits


class Network(nn.Module):
    def __init__(
        self, config: ViBERTgridConfig, text: TextEncoder | None, cnn: ImageEncoder | None
    ) -> None:
        super().__init__()
        self.config, self.text, self.cnn = config, text, cnn
        self.late = text is not None and (config.late_fusion or cnn is None)
        self.layout = self.early = self.pixel_trunk = None
        if text is not None and config.layout_features:
            self.layout = nn.Linear(FEATURE_SIZE, text.input_size, bias=False)
            nn.init.zeros_(self.layout.weight)
        if cnn is not None:
            self.stages = stages_of(cnn, deepest=32)
            channels = [stage["num_chs"] for stage in self.stages]
            if text is not None and config.early_fusion:
                self.early = EarlyFusion(channels[config.fusion_stage - 2], text.size)
            self.pyramid = Pyramid(channels, config.fpn_size)
            area = config.fpn_size * config.roi_size[0] * config.roi_size[1]
            self.region = _two_convolutions(config)
            self.region.extend([nn.Flatten(), nn.Linear(area, config.head_size), nn.ReLU()])
            if config.auxiliary_weight:
                self.pixel_trunk = _two_convolutions(config)
                self.pixel_classifiers = Classifiers(config.fpn_size, shared=3, each=1)
        width = config.head_size * (cnn is not None) + (text.size if text and self.late else 0)
        width += FEATURE_SIZE * (self.late and config.layout_features)
        self.word_trunk = nn.Sequential(
            nn.Linear(width, config.head_size), nn.ReLU(), nn.Dropout(config.dropout)
        )
        self.word_classifiers = Classifiers(config.head_size, shared=2, each=3)

    def set_fields(self, new: Sequence[str], old: Sequence[str]) -> None:
        """Size the classifiers for the `new` fields, keeping what is known of the `old` ones."""
        for head in self.children():
            if isinstance(head, Classifiers):
                head.set_fields(new, old)

    def forward(self, page: Inputs) -> Outputs:
        parts, vectors, fused, units = [], None, None, page.boxes.shape[0]
        if self.text is not None:
            extra = None if self.layout is None else 0.1 * self.layout(page.features)[page.owners]
            states = self.text(page.pieces, page.windows, page.central, extra)
            vectors = group_means(states, page.owners, units)  # (N, D)
        if self.cnn is not None:
            fused = self.pyramid(self._backbone(self.cnn, page, vectors))
            regions = roi_align(
                fused.float(), [page.boxes], self.config.roi_size, 1 / FUSED_STRIDE, aligned=True
            )
            parts.append(self.region(regions))
        if vectors is not None and self.late:
            parts += [vectors, *[page.features] * self.config.layout_features]
        joined = torch.cat(parts, 1).float()
        if self.config.whole_segments:
            joined = group_means(joined, page.segments, units)[page.segments]
        logits = self.word_classifiers(self.word_trunk(joined))
        by_field = logits[:, 2:].unflatten(1, (-1, 3))
        return Outputs(logits[:, 0], by_field[..., 0], logits[:, 1], by_field[..., 1:], fused)

    def pixel_logits(self, fused: Tensor) -> Tensor:
        """(H/4, W/4, 3 + C). A pixel has its cell's: enlarging commutes with a 1x1 convolution."""
        assert self.pixel_trunk is not None
        trunk = self.pixel_trunk(fused)[0].permute(1, 2, 0)
        logits: Tensor = self.pixel_classifiers(trunk)
        return logits

    def _backbone(self, cnn: ImageEncoder, page: Inputs, vectors: Tensor | None) -> list[Tensor]:
        """C2 to C5, with the BERTgrid fused in after the first block of one of them."""
        with ExitStack() as hooks:
            if self.early is not None:
                stage = cnn.network.get_submodule(
                    self.stages[self.config.fusion_stage - 2]["module"]
                )
                blocks = getattr(stage, "blocks", stage)
                first = blocks[0] if isinstance(blocks, nn.Sequential) else stage
                fuse = partial(self.early, vectors=vectors, cells=page.cells)
                hooks.enter_context(first.register_forward_hook(lambda _, __, out: fuse(out)))
            return stage_maps(cnn, page.pixels[None])
