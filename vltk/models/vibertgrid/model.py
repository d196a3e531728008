"""ViBERTgrid: a page's words, painted as BERT vectors into a CNN, and classified into fields."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vltk.console import say
from vltk.data.layout import granularity_of
from vltk.files import json_line, read_json, write_text
from vltk.models.base import Model, OnePass, Term
from vltk.models.config import OptimizerConfig
from vltk.models.encoders.base import BACKBONE_FOLDER, encoder_for
from vltk.models.fields.aligner import UNKNOWN, make_labels
from vltk.models.fields.calibration import calibrate_on
from vltk.models.fields.extraction import Proposal, extract, propose
from vltk.models.fields.schema import Schema, has_ambiguous_dates, learn_schema
from vltk.models.fields.spans import UnitScores
from vltk.models.processor import Batch, Item
from vltk.models.vibertgrid import losses
from vltk.models.vibertgrid.config import ViBERTgridConfig
from vltk.models.vibertgrid.network import Network, Outputs
from vltk.models.vibertgrid.processor import Inputs, Page, ViBERTgridProcessor, paint
from vltk.models.vibertgrid.text import TextEncoder
from vltk.sample import Extraction, Sample, parse

_SCHEMA, _TEXT = "fields.json", "text"


class ViBERTgrid(Model):
    Config = ViBERTgridConfig
    tasks = ("kie",)
    reads_words = True
    default_optimizers: ClassVar[Mapping[str, OptimizerConfig]] = {
        "head": OptimizerConfig(lr=1e-3, weight_decay=0.01),
        "cnn": OptimizerConfig(lr=1e-4, weight_decay=0.01),
        "text": OptimizerConfig(lr=1e-4, weight_decay=0.01),
    }

    config: ViBERTgridConfig
    processor: ViBERTgridProcessor

    def __init__(self, config: ViBERTgridConfig, folder: Path | None = None) -> None:
        super().__init__(config)
        text = None
        if config.text:
            name = str(folder / _TEXT) if folder else config.text_encoder
            text = TextEncoder(name, config.window, config.dropout)
            text.requires_grad_(config.joint)
        cnn = encoder_for(config, folder, config.long_side) if config.cnn else None
        self.network = Network(config, text, cnn)
        file = folder and folder / _SCHEMA
        schema = parse(Schema, read_json(file), str(file)) if file else Schema()
        self.network.set_fields(list(schema.fields), [])
        self.network.to(memory_format=torch.channels_last)
        self.processor = ViBERTgridProcessor(config, schema, text)

    @property
    def field_kinds(self) -> Mapping[str, str]:
        return {name: field.kind for name, field in self.processor.schema.fields.items()}

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.network.cnn is not None:  # one page is too few for batch statistics
            self.network.cnn.train(mode and not self.config.pretrained)
        if self.network.text is not None:
            self.network.text.train(mode and self.config.joint)
        return self

    def norms_across_samples(self) -> list[nn.Module]:
        return []  # each page is normalised on its own

    def prepare(self, train: Sequence[Sample]) -> None:
        processor, old = self.processor, list(self.field_kinds)
        granularity = granularity_of([word for sample in train for word in sample.words or ()])
        processor.schema = Schema(granularity=granularity)
        layouts = [processor.layout(sample) for sample in train]
        processor.schema, placed = learn_schema(train, layouts, granularity)
        names = list(self.field_kinds)
        processor.labels = {
            (sample.id, sample.image): make_labels(placements, len(layout.units), names)
            for sample, layout, placements in zip(train, layouts, placed, strict=True)
        }
        self.network.set_fields(names, old)
        if dropped := [name for name in old if name not in names]:
            say(f"The new data lacks the fields {', '.join(dropped)}, so the model loses them.")
        if not self.config.date_order and has_ambiguous_dates(train, processor.schema):
            say("Dates such as 03/04/18 get no typed value unless model.date_order is dmy or mdy.")

    def optimizers(self) -> dict[str, list[nn.Parameter]]:
        groups: dict[str, list[nn.Parameter]] = {name: [] for name in self.default_optimizers}
        for name, parameter in self.network.named_parameters():
            groups.get(name.partition(".")[0], groups["head"]).append(parameter)
        return groups

    def loss(self, batch: Batch, task: str) -> dict[str, Term]:
        config, sampled = self.config, defaultdict(list)
        fields = self.processor.schema.fields.values()
        single = [not field.repeated and not config.whole_segments for field in fields]
        for document in batch["documents"]:
            pages, edges = document["pages"], []
            for page in pages:
                outputs = self.network(page.inputs.to(self.device))
                edges.append(outputs.edges)
                for name, part in self._page_losses(page, outputs).items():
                    sampled[name].append(part)
            labels = torch.cat([page.labels for page in pages])  # pages compete for a value
            sampled["word_edges"].append(losses.edge_losses(torch.cat(edges), labels, single))
        weights = dict.fromkeys(("pixel_kind", "pixel_field"), config.auxiliary_weight)
        weights["word_begins"] = float(not all(single) and not config.whole_segments)
        weights["word_edges"] = config.edge_weight
        joined = {name: torch.cat(parts) for name, parts in sampled.items()}
        return {n: Term(each.sum(), len(each), weights.get(n, 1.0)) for n, each in joined.items()}

    def _page_losses(self, page: Page, outputs: Outputs) -> dict[str, Tensor]:
        config, generator = self.config, torch.Generator().manual_seed(page.seed)
        taught = page.labels
        if config.whole_segments:  # one decision each, however long
            is_later = F.pad(page.inputs.segments.diff() == 0, (1, 0))
            taught = taught.masked_fill(is_later[:, None], UNKNOWN)
        parts = losses.word_losses(config, outputs, taught, generator)
        if outputs.fused is None or not config.auxiliary_weight:
            return parts
        logits = self.network.pixel_logits(outputs.fused)
        owners = paint(page.inputs.boxes, page.inputs.pixels.shape[1:], 1)
        return parts | losses.pixel_losses(config, logits, owners, page.labels, generator)

    def decode(self, batch: Batch, task: str) -> list[Extraction]:
        return [
            extract(self.processor.schema, self.config, d["layout"], self._propose(d), d["asked"])
            for d in batch["documents"]
        ]

    def _propose(self, document: Item) -> dict[str, list[Proposal]]:
        scores = self._scores(document)
        return propose(self.processor.schema, self.config, document["layout"], scores)

    def _scores(self, document: Item) -> UnitScores:
        pages = [self.network(page.inputs.to(self.device))[:4] for page in document["pages"]]
        if not pages:
            return UnitScores(*np.zeros((4, 0), np.float32))
        in_any, in_each, begins, edges = (
            torch.cat(part).cpu() for part in zip(*pages, strict=True)
        )
        # The log-odds that both classifiers say yes.
        passes = F.logsigmoid(in_any)
        fails = F.logsigmoid(-in_any).logaddexp(passes + F.logsigmoid(-in_each.T))
        inside = passes + F.logsigmoid(in_each.T) - fails
        first, last = edges.permute(2, 1, 0) * bool(self.config.edge_weight)
        return UnitScores(inside.numpy(), first.numpy(), last.numpy(), begins.numpy())

    def calibrate(self, val: Sequence[Sample]) -> None:
        inputs = self.processor.inputs
        calibrate_on(self.processor.schema, lambda each: self._propose(inputs(each, "kie")), val)

    def one_pass(self) -> OnePass:
        inputs = self.processor.example_inputs()._asdict()
        planes = {"pixels": [1, 2], "cells": [0, 1], "windows": [0, 1]}
        return OnePass(
            lambda *given: self.network(Inputs(*given))[:4],
            inputs,
            {name: [0] for name in inputs} | planes,
            list(Outputs._fields[:4]),
            {"fields": json.dumps(list(self.field_kinds))},
        )

    def save_assets(self, folder: Path) -> None:
        write_text(folder / _SCHEMA, json_line(self.processor.schema.model_dump()))
        if self.network.text is not None:
            self.network.text.save(folder / _TEXT)
        if self.network.cnn is not None:
            self.network.cnn.save(folder / BACKBONE_FOLDER)
