"""DBNet and PSENet: from a CNN's stages to maps of text, and their losses.

Shapes: B crops, F channels of the neck, H x W cells of the maps.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vltk.models.base import Term
from vltk.models.oclip.config import OclipConfig
from vltk.models.oclip.targets import Targets

NECK_STRIDE = 4
_STEEPNESS = 50  # of the differentiable binarisation
_NEGATIVES = 3  # hard ones, for each positive
_FEWEST_NEGATIVES = 0.02  # of a crop's cells, so that one with no text still teaches
_MOST_SHRINKING = 20  # PSENet's, in pixels


def convolution(inputs: int, outputs: int, stride: tuple[int, int] = (1, 1)) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Neck(nn.Module):
    """An FPN whose levels are enlarged to stride 4 and concatenated."""

    def __init__(self, channels: Sequence[int], size: int, level_size: int) -> None:
        super().__init__()
        self.size = level_size * len(channels)
        self.laterals = nn.ModuleList(nn.Conv2d(each, size, 1, bias=False) for each in channels)
        self.smoothing = nn.ModuleList(convolution(size, level_size) for _ in channels)

    def forward(self, stages: Sequence[Tensor]) -> Tensor:
        levels, above = [], None
        for level in reversed(range(len(stages))):
            lateral = self.laterals[level](stages[level])
            above = lateral if above is None else lateral + F.interpolate(above, scale_factor=2.0)
            smooth = self.smoothing[level](above)
            levels.append(F.interpolate(smooth, scale_factor=2.0**level) if level else smooth)
        return torch.cat(levels, 1)


class Detector(nn.Module, ABC):
    neck: Neck

    def __init__(self, config: OclipConfig) -> None:
        super().__init__()
        self.config = config

    @abstractmethod
    def maps(self, fused: Tensor) -> Tensor:
        """(B, maps, H, W), for `outlines`."""

    @abstractmethod
    def loss(self, fused: Tensor, targets: Targets) -> dict[str, Term]: ...


class DBNet(Detector):
    """Its maps are the probability of a kernel and, if that is learned, its growth in cells."""

    def __init__(self, config: OclipConfig, channels: Sequence[int]) -> None:
        super().__init__(config)
        self.neck = Neck(channels, config.neck_size, config.neck_size // 4)
        self.probability = self._head(1 + config.learn_growth)
        self.threshold = self._head(1)
        self.probability[-1].get_parameter("bias").data[0] = -2.0  # most cells hold no text

    def _head(self, outputs: int) -> nn.Sequential:
        size, stride = self.config.neck_size // 4, self.config.map_stride
        head = convolution(self.neck.size, size)
        if stride == 1:
            head.extend([nn.ConvTranspose2d(size, size, 2, 2), nn.BatchNorm2d(size), nn.ReLU(True)])
        enlarging = 1 if stride == NECK_STRIDE else 2
        head.append(nn.ConvTranspose2d(size, outputs, enlarging, enlarging))
        head[-1].get_parameter("weight").data.mul_(0.1)
        return head

    def maps(self, fused: Tensor) -> Tensor:
        outputs = self.probability(fused).float()
        return torch.cat([outputs[:, :1].sigmoid(), self._log_growth(outputs[:, 1:]).exp()], 1)

    def _log_growth(self, output: Tensor) -> Tensor:
        return output + float(np.log(8 / self.config.map_stride))  # it starts at 8 pixels

    def loss(self, fused: Tensor, targets: Targets) -> dict[str, Term]:
        outputs, offset = self.probability(fused).float(), 1 - self.config.shrink**2
        logits, threshold = outputs[:, 0], self.threshold(fused)[:, 0].float().sigmoid()
        kernel, weight = targets.kernel(self.config.shrink), targets.weight
        errors = F.binary_cross_entropy_with_logits(logits, kernel, reduction="none")
        mined = weight * with_hard_negatives(errors, kernel > 0, weight > 0)
        border = 0.3 + 0.4 * (1 - targets.nearest / offset).clamp(min=0)
        binary = torch.sigmoid(_STEEPNESS * (logits.sigmoid() - threshold))
        terms = {
            "probability": _weighted(errors, mined, 5.0),
            "threshold": _weighted(
                (threshold - border).abs(), weight * (targets.depth > -offset), 10.0
            ),
            "binary": Term(dice(binary, kernel, weight).sum(), len(fused)),
        }
        if self.config.learn_growth:
            misses = self._log_growth(outputs[:, 1]) - (offset * targets.unit).log()
            terms["growth"] = _weighted(misses.abs(), weight * (targets.depth > offset / 2), 1.0)
        return terms


class PSENet(Detector):
    """Its maps are the probabilities of the whole words, and then of ever smaller kernels."""

    def __init__(self, config: OclipConfig, channels: Sequence[int]) -> None:
        super().__init__(config)
        self.neck = Neck(channels, config.neck_size, config.neck_size)
        self.head = convolution(self.neck.size, config.neck_size)
        self.head.append(nn.Conv2d(config.neck_size, config.kernels, 1))

    def maps(self, fused: Tensor) -> Tensor:
        logits, factor = self.head(fused).float(), NECK_STRIDE / self.config.map_stride
        return F.interpolate(logits, scale_factor=factor, mode="bilinear").sigmoid()

    def loss(self, fused: Tensor, targets: Targets) -> dict[str, Term]:
        config, (text, *kernels) = self.config, self.maps(fused).unbind(1)
        whole, *shrunk = (
            targets.kernel(ratio, _MOST_SHRINKING / config.map_stride)
            for ratio in np.linspace(1, config.shrink, config.kernels).tolist()
        )
        mined = targets.weight * with_hard_negatives(text, whole > 0, targets.weight > 0)
        in_text = targets.weight * (text > 0.5)
        each = [dice(found, true, in_text) for found, true in zip(kernels, shrunk, strict=True)]
        return {
            "text": Term(dice(text, whole, mined).sum(), len(fused), 0.7),
            "kernels": Term(torch.stack(each).mean(0).sum(), len(fused), 0.3),
        }


def with_hard_negatives(errors: Tensor, positive: Tensor, cared: Tensor) -> Tensor:
    """The positives and the worst negatives, chosen within each crop so that no batch matters."""
    positive, negative = positive & cared, ~positive & cared
    candidates = errors.detach().masked_fill(~negative, -1).flatten(1)
    cells = candidates.shape[1]
    wanted = (_NEGATIVES * positive.sum((1, 2))).clamp(int(_FEWEST_NEGATIVES * cells) + 1, cells)
    least = candidates.sort(1).values.gather(1, cells - wanted[:, None])
    return positive | (negative & (errors >= least[..., None]))


def dice(found: Tensor, true: Tensor, weight: Tensor) -> Tensor:
    """(B,). One cell is added to both sides, which keeps it finite for a crop with no text."""
    shared, total = 2 * found * true * weight, (found**2 + true**2) * weight
    return 1 - (shared.sum((1, 2)) + 1) / (total.sum((1, 2)) + 1)


def _weighted(errors: Tensor, weights: Tensor, weight: float) -> Term:
    return Term((errors * weights).sum(), weights.sum(), weight)
