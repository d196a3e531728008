"""Prediction with a trained detector: an image's views to its words, read where it can read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vltk.data.lexicon import Lexicon
from vltk.models.encoders.base import ImageEncoder
from vltk.models.encoders.stages import stage_maps
from vltk.models.oclip.alphabet import Alphabet
from vltk.models.oclip.config import OclipConfig
from vltk.models.oclip.detectors import Detector
from vltk.models.oclip.outlines import Outline, Thresholds, outlines
from vltk.models.oclip.processor import View
from vltk.models.oclip.reader import Reader, best_path
from vltk.models.oclip.strips import centre_line, is_steep, strip_grid
from vltk.models.precision import autocast, choose_precision
from vltk.sample import Region


class Seen(NamedTuple):
    view: View
    maps: Tensor  # (maps, H, W), over the padded view
    fused: Tensor | None  # for the reader


@dataclass(frozen=True)
class Finder:
    backbone: ImageEncoder
    detector: Detector
    reader: Reader | None
    alphabet: Alphabet
    lexicon: Lexicon | None = None

    @property
    def config(self) -> OclipConfig:
        return self.detector.config

    def _autocast(self) -> torch.autocast:
        device = self.backbone.mean.device
        return autocast(device, choose_precision(self.config.predict_precision, device))

    def look(self, view: View) -> Seen:
        with self._autocast():
            fused = self.detector.neck(
                stage_maps(self.backbone, view.pixels.to(self.backbone.mean.device))
            )
            return Seen(view, self.detector.maps(fused)[0].cpu(), fused if self.reader else None)

    def _outline(self, seen: Sequence[Seen], chosen: Thresholds) -> list[Outline]:
        """From the mean of the views' maps, on the largest one's cells."""
        stride, (width, height) = self.config.map_stride, max(each.view.size for each in seen)
        cells = -(-height // stride), -(-width // stride)
        total = sum(self._resampled(each, (width, height), cells) for each in seen)
        maps = np.asarray(total) / len(seen)
        if self.config.detector == "dbnet":
            maps[1:] /= maps[0].clip(1e-6)
        return outlines(maps, (width / stride, height / stride), self.config, chosen)

    def _resampled(self, seen: Seen, size: tuple[int, int], cells: tuple[int, int]) -> Tensor:
        maps, factors = seen.maps, (size[1] / seen.view.size[1], size[0] / seen.view.size[0])
        if self.config.detector == "dbnet":  # a view has a say in growth where it sees the word
            maps = torch.cat([maps[:1], maps[1:] * maps[:1] * factors[1]])
        if factors != (1, 1):
            maps = F.interpolate(maps[None], scale_factor=factors, mode="bilinear")[0]
        return F.pad(maps, (0, cells[1] - maps.shape[2], 0, cells[0] - maps.shape[1]))

    def regions(
        self, seen: Sequence[Seen], size: tuple[int, int], chosen: Thresholds
    ) -> list[Region]:
        found = self._outline(seen, chosen)
        regions = [
            Region(polygon=(polygon * size).round(1).tolist(), score=round(score, 4))
            for polygon, score in found
        ]
        if self.reader is None:
            return regions
        largest, read = max(seen, key=lambda each: each.view.size), []
        for region, (text, score) in zip(regions, self._read(largest, found), strict=True):
            expected = self.lexicon and self.lexicon.nearest(text)
            if expected or (text and score >= chosen.reading):
                region.text, region.text_score = expected or text, round(score, 4)
                read.append(region)
        return read

    def _read(self, seen: Seen, found: Sequence[Outline]) -> list[tuple[str, float]]:
        """A steep word is read both ways, and the surer reading stands."""
        assert self.reader is not None
        owners, grids = [], []
        for owner, outline in enumerate(found):
            line, height = centre_line(outline.polygon * seen.view.size)
            for way in (1, -1) if is_steep(line) else (1,):
                owners.append(owner)
                grids.append(torch.from_numpy(strip_grid(line[::way], height)))
        with self._autocast():
            words = self.reader(seen.view.pixels.to(self.backbone.mean.device), seen.fused, [grids])
        best = [("", 0.0)] * len(found)
        for owner, word in zip(owners, words, strict=True):
            ids, score = best_path(word.cpu())
            if (text := self.alphabet.decode(ids).strip()) and score >= best[owner][1]:
                best[owner] = text, score
        return best
