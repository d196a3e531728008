"""oCLIP: one CNN, under the heads that its tasks need."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import nn
from torch.nn import functional as F

from vltk.console import say
from vltk.errors import VltkError
from vltk.files import json_line, read_json, write_text
from vltk.models.base import Model, OnePass, Term, batch_norms
from vltk.models.config import OptimizerConfig
from vltk.models.encoders.base import ANY_SIZE, BACKBONE_FOLDER, encoder_for, example_pixels
from vltk.models.encoders.stages import layers_up_to, stage_maps, stages_of
from vltk.models.oclip.alphabet import SPECIALS, Alphabet
from vltk.models.oclip.calibration import calibrate
from vltk.models.oclip.completions import completions
from vltk.models.oclip.config import OclipConfig
from vltk.models.oclip.contrast import contrastive_loss
from vltk.models.oclip.detectors import DBNet, Detector, PSENet
from vltk.models.oclip.finding import Finder
from vltk.models.oclip.labels import check_positions
from vltk.models.oclip.outlines import Thresholds
from vltk.models.oclip.pretraining import Outputs, Positions, Pretrainer
from vltk.models.oclip.processor import PRETRAINING, Learned, OclipProcessor, as_read
from vltk.models.oclip.reader import Reader, reading_loss
from vltk.models.oclip.scaling import fit_text_size
from vltk.models.oclip.targets import Targets
from vltk.models.processor import Batch
from vltk.sample import Detections, Prediction, Sample, parse

_LEARNED, _TOKENIZER = "learned.json", "tokenizer"


class Oclip(Model):
    Config = OclipConfig
    tasks = (PRETRAINING, "detection", "spotting")
    takes_streams = True
    stream_preview = 1000
    default_optimizers: ClassVar[Mapping[str, OptimizerConfig]] = {
        "head": OptimizerConfig(name="muon", lr=2e-3, weight_decay=0.05),
        "backbone": OptimizerConfig(name="muon", lr=3e-3, weight_decay=0.05),
        "last_stage": OptimizerConfig(lr=1.5e-3, weight_decay=0.05),  # too wide for Muon on a CPU
        "embeddings": OptimizerConfig(lr=4e-3, square_decay=0.98),
    }

    config: OclipConfig
    processor: OclipProcessor
    pretrainer: Pretrainer | None
    detector: Detector | None
    reader: Reader | None

    def __init__(self, config: OclipConfig, folder: Path | None = None) -> None:
        super().__init__(config)
        if config.frozen_stride and not (config.pretrained or folder or config.backbone):
            raise VltkError("Random weights would stay frozen. Set model.frozen_stride=0.")
        self.backbone = encoder_for(config, folder, ANY_SIZE)
        self.stages = stages_of(self.backbone)
        self._frozen = layers_up_to(self.backbone, config.frozen_stride)
        for layer in self._frozen:
            layer.requires_grad_(False)
        file = folder and folder / _LEARNED
        learned = parse(Learned, read_json(file), str(file)) if file else Learned()
        self.processor = OclipProcessor(config, learned, _get_tokenizer(config, folder))
        self._build_heads()

    def _build_heads(self) -> None:
        config, learned, words = self.config, self.processor.learned, self.processor.words
        channels = [stage["num_chs"] for stage in self.stages]
        self.pretrainer = self.detector = self.reader = None
        if PRETRAINING in learned.tasks:
            self.pretrainer = Pretrainer(config, channels[-1], learned.grid, words.sizes)
        if {"detection", "spotting"} & set(learned.tasks):
            self.detector = (DBNet if config.detector == "dbnet" else PSENet)(config, channels)
            if "spotting" in learned.tasks:
                self.reader = Reader(
                    self.detector.neck.size, config.reader_size, len(words.alphabet)
                )
        self.to(memory_format=torch.channels_last)

    def prepare(self, train: Sequence[Sample]) -> None:
        """Heads that the tasks need keep their weights, and grow with the alphabet. Others go."""
        processor, tasks = self.processor, list(dict.fromkeys(self.training_tasks))
        texts = [as_read(word) for sample in train for word in sample.words or ()]
        if "spotting" in tasks and not any(texts):
            raise VltkError("No training word has a 'text' to read. Train with task=detection.")
        learned = processor.learned.model_copy(update={"tasks": tasks, "thresholds": Thresholds()})
        learned.characters = Alphabet(learned.characters).extended(texts).characters
        if PRETRAINING in tasks:
            learned.grid = self._grid()
        if tasks != [PRETRAINING]:
            check_positions(train)
            learned.text_size = fit_text_size(train) or learned.text_size
            if not self.config.short_side:
                size = learned.text_size
                say(
                    f"A typical word is {size.height:.0f} pixels high, so a typical image is "
                    f"scaled by {self.config.text_height / size.height:.2f}."
                )
        self.processor = OclipProcessor(self.config, learned, processor.words.tokenizer)
        for table in (each for each in self.modules() if isinstance(each, Positions)):
            table.resize(learned.grid)
        before = {k: v for k, v in self.state_dict().items() if not k.startswith("backbone.")}
        self._build_heads()
        for key, value in self.state_dict().items():
            if key in before:
                value[tuple(map(slice, before[key].shape))] = before[key]

    def _grid(self) -> tuple[int, int]:
        with torch.no_grad():
            blank = torch.zeros(1, 3, *self.config.resolution[::-1])
            height, width = stage_maps(self.backbone.eval(), blank)[-1].shape[2:]
        return height, width

    def magnify(self, factor: float) -> None:
        if self.detector is None:
            super().magnify(factor)
        self.processor.zoom = factor

    def implied_tasks(self, trained: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([*trained, *["detection"] * ("spotting" in trained)]))

    @property
    def provenance(self) -> dict[str, str]:
        history = self.backbone.spec.history or [self.config.encoder]
        lexicon = {"lexicon": f"{len(self.lexicon)} entries"} if self.lexicon else {}
        zoom = {"zoom": f"{self.processor.zoom:g}"} if self.processor.zoom != 1 else {}
        return {"backbone": ", then ".join(history)} | lexicon | zoom

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self._frozen:
            layer.eval()
        if not self.config.batch_statistics:
            for norm in batch_norms(self):
                norm.eval()
        return self

    def norms_across_samples(self) -> list[nn.Module]:
        """Not the reader's: a process may have no word to read."""
        return [n for part in self.children() if part is not self.reader for n in batch_norms(part)]

    def optimizers(self) -> dict[str, list[nn.Parameter]]:
        groups: dict[str, list[nn.Parameter]] = {name: [] for name in self.default_optimizers}
        last = f"backbone.network.{self.stages[-1]['module']}."
        for name, parameter in self.named_parameters():
            if name.startswith("backbone."):
                groups["last_stage" if name.startswith(last) else "backbone"].append(parameter)
            else:
                is_table = "embedding" in name or "position" in name or "classifier" in name
                groups["embeddings" if is_table else "head"].append(parameter)
        return groups

    def loss(self, batch: Batch, task: str) -> dict[str, Term]:
        if task == PRETRAINING:
            return self._pretraining_loss(batch)
        assert self.detector is not None
        fused = self.detector.neck(stage_maps(self.backbone, batch["pixels"]))
        terms = self.detector.loss(fused, Targets(*batch["targets"].unbind(1)))
        if task == "spotting":
            assert self.reader is not None
            words = self.reader(batch["pixels"], fused, batch["grids"])
            terms["reading"] = reading_loss(words, batch["texts"])
        return terms

    def _pretrain(self, batch: Batch) -> Outputs:
        assert self.pretrainer is not None
        features = stage_maps(self.backbone, batch["pixels"])[-1]
        words = batch["tokens"], batch["ends"], batch["slots"], batch["is_word"].shape[1]
        outputs: Outputs = self.pretrainer(features, *words)
        return outputs

    def _pretraining_loss(self, batch: Batch) -> dict[str, Term]:
        assert self.pretrainer is not None
        outputs, terms = self._pretrain(batch), {}
        if outputs.logits is not None:
            known = batch["hidden"] >= SPECIALS
            losses = F.cross_entropy(outputs.logits, batch["hidden"], reduction="none")
            terms["characters"] = Term((losses * known).sum(), known.sum())
        if self.config.contrastive:
            counts = batch["is_word"][:, 0] & (not batch.get("is_filler"))
            pairs, scale = (outputs.images, outputs.texts), self.pretrainer.log_scale
            terms["contrastive"] = contrastive_loss(*pairs, scale, counts, batch["largest_share"])
        return terms

    def decode(self, batch: Batch, task: str) -> Sequence[Prediction]:
        if task == PRETRAINING:
            outputs, learned = self._pretrain(batch), self.processor.learned
            return list(completions(outputs, batch["texts"], learned, self.config.contrastive))
        finder, chosen = self._finder(task == "spotting"), self.processor.learned.thresholds
        return [
            Detections(
                words=finder.regions(list(map(finder.look, each["views"])), each["size"], chosen)
            )
            for each in batch["images"]
        ]

    def _finder(self, reads: bool) -> Finder:
        assert self.detector is not None
        reader = self.reader if reads else None
        return Finder(
            self.backbone, self.detector, reader, self.processor.words.alphabet, self.lexicon
        )

    def calibrate(self, val: Sequence[Sample]) -> None:
        if self.detector is not None:
            with torch.inference_mode():
                chosen = calibrate(self._finder(reads=True), self.processor, val)
            self.processor.learned.thresholds = chosen

    def one_pass(self) -> OnePass:
        """The detector, or without one the backbone."""
        pixels, axes = {"pixels": example_pixels(192, 128)}, {"pixels": [0, 2, 3]}
        if (detector := self.detector) is None:
            names = [f"stride_{stage['reduction']}" for stage in self.stages]
            return OnePass(partial(stage_maps, self.backbone), pixels, axes, names)
        learned = self.processor.learned.model_dump_json(include={"text_size", "thresholds"})
        return OnePass(
            lambda x: [detector.maps(detector.neck(stage_maps(self.backbone, x)))],
            pixels,
            axes,
            ["maps"],
            {"learned": learned},
        )

    def save_assets(self, folder: Path) -> None:
        self.backbone.save(folder / BACKBONE_FOLDER)
        write_text(folder / _LEARNED, json_line(self.processor.learned.model_dump()))
        if tokenizer := self.processor.words.tokenizer:
            tokenizer.save_pretrained(folder / _TOKENIZER)


def _get_tokenizer(config: OclipConfig, folder: Path | None) -> Any:
    if config.character_aware:
        return None
    from vltk.models.pretrained import fetching, load_tokenizer  # transformers is slow to import

    name = str(folder / _TOKENIZER) if folder else config.tokenizer
    with fetching("tokenizer", name):
        return load_tokenizer(name)
