"""A document's pages as ViBERTgrid's tensors."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vltk.data.layout import Layout, Unit, lay_out, union
from vltk.errors import VltkError
from vltk.metrics.values import amount_readings
from vltk.models.fields.schema import Schema
from vltk.models.processor import Batch, Item, Processor
from vltk.models.transfer import send
from vltk.models.vibertgrid.config import ViBERTgridConfig
from vltk.models.vibertgrid.pixels import Frame, frame_for, page_pixels
from vltk.models.vibertgrid.text import TextEncoder, cut_windows
from vltk.sample import Sample, Word

_FREQUENCIES = np.pi * np.array([1, 2, 4, 8, 16])
FEATURE_SIZE = 4 * 2 * len(_FREQUENCIES) + 13
_MOST_PIECES = 16  # of one unit: a longer one is a barcode or a hash


class Inputs(NamedTuple):
    """All that the network needs of a page."""

    pixels: Tensor  # (3, H, W) uint8, upright
    boxes: Tensor  # (N, 4) in those pixels
    cells: Tensor  # (H/s, W/s): the unit in each cell of the BERTgrid, from 1
    features: Tensor  # (N, FEATURE_SIZE)
    segments: Tensor  # (N,) the segment of each unit, from 0
    pieces: Tensor  # (P,) word-piece ids
    owners: Tensor  # (P,) the unit of each piece
    windows: Tensor  # (windows, size): the pieces in each
    central: Tensor  # (P,) where, in the flattened windows, each piece is most central

    def to(self, device: torch.device) -> Inputs:
        return Inputs(*(send(each, device) for each in self))


class Page(NamedTuple):
    """Its labels stay on the host, which draws the samples while the device works."""

    inputs: Inputs
    labels: Tensor  # (N, C + 1), and empty outside training
    seed: int  # for sampling words and pixels


class ViBERTgridProcessor(Processor):
    def __init__(self, config: ViBERTgridConfig, schema: Schema, text: TextEncoder | None) -> None:
        self.config, self.schema = config, schema
        self.tokenizer: Any = text and text.tokenizer
        self.window = text.window if text else 1
        self.labels: dict[tuple[str, object], NDArray[np.int8]] = {}  # of the training samples

    def layout(self, sample: Sample) -> Layout:
        try:
            return lay_out(sample.words or (), self.schema.granularity)
        except VltkError as error:
            raise VltkError(f"{sample.id}: {error}") from None

    def inputs(self, sample: Sample, task: str) -> Item:
        layout = self.layout(sample)
        pages = [self._page(sample, layout, run, None) for run in layout.runs("page")]
        return {"layout": layout, "pages": pages, "asked": sample.asked_fields}

    def expand(self, sample: Sample, task: str) -> list[Sample]:
        return [sample] if len(self.labels[sample.id, sample.image]) else []

    def example(self, sample: Sample, task: str, rng: Random) -> Item:
        layout = self.layout(sample)
        return {"pages": [self._page(sample, layout, run, rng) for run in layout.runs("page")]}

    def collate(self, items: Sequence[Item]) -> Batch:
        return {"documents": list(items)}

    def example_inputs(self) -> Inputs:
        """Of a made-up page that fills several windows."""
        places = [(40 * (at % 20), 16 * (at // 20)) for at in range(self.window + 40)]
        words = [Word(text=f"a{x}", box=(x, y, x + 32, y + 12)) for x, y in places]
        sample = Sample(image=np.full((900, 800), 200, np.uint8), words=words)
        page: Page = self.inputs(sample, "kie")["pages"][0]
        return page.inputs

    def _page(self, sample: Sample, layout: Layout, run: range, rng: Random | None) -> Page:
        config, units = self.config, layout.units[run.start : run.stop]
        number = units[0].page
        frame = frame_for(sample.image, number, layout.angles[number], units, config)
        scale = frame.scale(
            rng.choice(config.short_sides) if rng else config.test_short_side, config
        )
        boxes = torch.tensor((np.array([u.box for u in units]) - frame.box[:2] * 2) * scale).float()
        pieces = self._pieces(units, rng)
        labels = self.labels[sample.id, sample.image][run] if rng else np.zeros(0)
        pixels = page_pixels(sample.image, frame, scale, config, cached=rng is not None)
        owners = [index for index, each in enumerate(pieces) for _ in each]
        inputs = Inputs(
            pixels,
            boxes,
            paint(boxes, pixels.shape[1:], 2**config.fusion_stage),
            torch.from_numpy(layout_features(units, frame, config.whole_segments)).float(),
            torch.tensor([unit.segment - units[0].segment for unit in units]),
            torch.tensor([piece for each in pieces for piece in each], dtype=torch.long),
            torch.tensor(owners, dtype=torch.long),
            *cut_windows(len(owners), self.window, config.window_overlap),
        )
        seed = rng.getrandbits(63) if rng else 0
        return Page(inputs, torch.tensor(labels, dtype=torch.long), seed)

    def _pieces(self, units: Sequence[Unit], rng: Random | None) -> list[list[int]]:
        if (tokenizer := self.tokenizer) is None:
            return []
        encoded = tokenizer([unit.text for unit in units], add_special_tokens=False)["input_ids"]
        pieces = [each[:_MOST_PIECES] or [tokenizer.unk_token_id] for each in encoded]
        hidden = [tokenizer.mask_token_id or tokenizer.unk_token_id]
        return [
            hidden if rng and unit.text.isalpha() and rng.random() < self.config.word_dropout else p
            for unit, p in zip(units, pieces, strict=True)
        ]


def layout_features(units: Sequence[Unit], frame: Frame, by_segment: bool) -> NDArray[np.float64]:
    """Where each unit stands, what it looks like, and how it compares with the page's others."""
    boxes = np.array([unit.box for unit in units])
    outlines = boxes
    if by_segment:
        segments = [[unit.box for unit in each] for _, each in groupby(units, lambda u: u.segment)]
        outlines = np.repeat([union(each) for each in segments], list(map(len, segments)), axis=0)
    places = (outlines - frame.box[:2] * 2) / (frame.size * 2)
    waves = (places[:, :, None] * _FREQUENCIES).reshape(len(units), -1)
    heights = np.maximum(boxes[:, 3] - boxes[:, 1], 1e-6)
    repeats = Counter(unit.text for unit in units)
    sizes = [  # of numbers with a fraction, which on most pages are the money
        float(min(found.values())) if len(found := amount_readings(unit.text)) == 1 else math.nan
        for unit in units
    ]
    ranked = sorted({size for size in sizes if not math.isnan(size)}, reverse=True)
    ranks = {size: 1 / (1 + place) for place, size in enumerate(ranked)}
    traits = []
    for index, unit in enumerate(units):
        before, after = units[index - 1], units[(index + 1) % len(units)]
        traits.append(
            [
                *(unit.spaced, after.spaced, unit.line != before.line, unit.line != after.line),
                *(unit.row != before.row, unit.row != after.row),
                *(unit.segment != before.segment, unit.segment != after.segment),
                *(unit.text.isupper(), unit.text.istitle()),
                math.log(repeats[unit.text]) * unit.text[0].isdigit(),
                2 * ranks.get(sizes[index], 0),
            ]
        )
    height = np.log(heights / np.median(heights)).clip(-1, 1)
    return np.column_stack([np.sin(waves) / 2, np.cos(waves) / 2, 2 * height, traits])


def paint(boxes: Tensor, size: Sequence[int], stride: int) -> Tensor:
    """The unit in each cell, counted from 1, or 0 for none. The smallest unit still gets a cell."""
    cells = np.zeros((size[0] // stride, size[1] // stride), np.int64)
    scaled, limits = boxes.numpy() / stride, np.array(cells.shape[::-1])
    middles = ((scaled[:, :2] + scaled[:, 2:]) // 2).clip(0, limits - 1)
    firsts = np.minimum(scaled[:, :2].round().clip(0), middles)
    lasts = np.maximum(scaled[:, 2:].round(), middles + 1)
    for index, (left, top, right, bottom) in enumerate(np.hstack([firsts, lasts]).astype(int), 1):
        cells[top:bottom, left:right] = index
    return torch.from_numpy(cells)
