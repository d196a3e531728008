"""PreSTU: a ViT's patch vectors, a prompt and the OCR words go into a T5, which writes text."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vltk.console import say
from vltk.errors import VltkError
from vltk.models.base import Model, OnePass, Term, repeated_blocks
from vltk.models.config import ModelConfig, OptimizerConfig
from vltk.models.encoders.base import BACKBONE_FOLDER, ImageEncoder, encoder_for, example_pixels
from vltk.models.fields.amount_spans import include_sign
from vltk.models.fields.calibration import calibrate_on
from vltk.models.fields.extraction import Proposal, extract
from vltk.models.fields.schema import Schema
from vltk.models.prestu.batching import grouped, padded, rounded, teacher_forced
from vltk.models.prestu.config import PreSTUConfig
from vltk.models.prestu.fields import Fields
from vltk.models.prestu.processor import PreSTUProcessor, Query
from vltk.models.prestu.search import Beam, Hypothesis, generate
from vltk.models.prestu.t5 import T5, Memory
from vltk.models.processor import Batch, Item
from vltk.models.transfer import send, take
from vltk.sample import Answer, Caption, Extraction, Prediction, Sample, Transcript

_TEXT = "text"
_MOST_PADDING = 400 * 512**2  # tokens x width squared; past this, a CPU is faster on two batches


class PreSTU(Model):
    Config = PreSTUConfig
    tasks = ("vqa", "caption", "kie", "splitocr", "ocr")
    reads_words = True
    takes_streams = True
    default_optimizers: ClassVar[Mapping[str, OptimizerConfig]] = {
        "text": OptimizerConfig(lr=3e-4, weight_decay=0.01),
        "embeddings": OptimizerConfig(lr=3e-4),
        "positions": OptimizerConfig(lr=3e-4),
        "projection": OptimizerConfig(lr=1e-3, weight_decay=0.01),
        "vit": OptimizerConfig(lr=3e-5, weight_decay=0.01),
    }

    config: PreSTUConfig
    processor: PreSTUProcessor

    def __init__(self, config: PreSTUConfig, folder: Path | None = None) -> None:
        super().__init__(config)
        name = str(folder / _TEXT) if folder else config.text_model
        self.t5 = T5(name, config.pretrained or folder is not None, config.dropout)
        self.vit = _get_vit(config, folder) if config.image_tokens else None
        if self.vit is not None:
            self.projection = nn.Linear(_width_of(self.vit, config), self.t5.size)
        fields = Fields.load(folder) if folder else Fields()
        self.processor = PreSTUProcessor(config, self.t5.spelling, fields)

    @classmethod
    def untrained(cls, config: ModelConfig) -> Self:
        say("This model is untrained: it answers from the OCR words, with image tokens left out.")
        model = cls(
            PreSTUConfig(**config.model_dump() | {"image_tokens": False, "length_penalty": 0})
        )
        model.processor.is_untrained = True
        return model

    @property
    def field_kinds(self) -> Mapping[str, str]:
        return {name: field.kind for name, field in self.processor.fields.known.items()}

    def prepare(self, train: Sequence[Sample]) -> None:
        if "vqa" in self.training_tasks:  # now, and not hours into the run
            for sample in (sample for sample in train if sample.answers):
                self.processor.check_question(sample)
        with_fields = "kie" in self.training_tasks
        copies = self.config.copy_words
        self.processor.fields = Fields.learn(train, copies) if with_fields else Fields()

    def optimizers(self) -> dict[str, list[nn.Parameter]]:
        groups: dict[str, list[nn.Parameter]] = {name: [] for name in self.default_optimizers}
        for name, parameter in self.named_parameters():
            part = name.partition(".")[0].replace("t5", "text")
            if name.endswith(("shared.weight", "lm_head.weight")):
                part = "embeddings"
            groups["positions" if "relative_attention_bias" in name else part].append(parameter)
        return groups

    def blocks(self) -> list[tuple[object, str]]:
        vit = repeated_blocks(self.vit) if self.vit else []
        return [(self.t5, "encoder_layer"), (self.t5, "decoder_layer")] + [
            (block, "forward") for block in vit
        ]

    def loss(self, batch: Batch, task: str) -> dict[str, Term]:
        total, counts = torch.zeros((), device=self.device), self.loss_counts(batch, task)
        for queries, memory in self._encode(batch):
            tokens, labels = teacher_forced(queries, self.t5.spelling.pad, self.device)
            states, labels = self.t5.decode(tokens, memory).flatten(0, 2), labels.flatten()
            # The output layer is the largest, so it skips most of the padding.
            count = rounded(sum(len(t.tokens) for query in queries for t in query.targets))
            kept = labels.argsort(descending=True)[: max(1, count)]
            logits = self.t5.logits(states[kept])
            total = total + F.cross_entropy(logits, labels[kept], reduction="sum")
        dropped = sum(item["queries"][0].words_dropped for item in batch["items"])
        return {
            "tokens": Term(total, counts["tokens"]),
            "words_dropped": Term(torch.tensor(dropped), counts["words_dropped"], weight=0),
        }

    def loss_counts(self, batch: Batch, task: str) -> Mapping[str, float]:
        targets = (target for item in batch["items"] for target in item["queries"][0].targets)
        return {"tokens": sum(len(t.tokens) for t in targets), "words_dropped": len(batch["items"])}

    def decode(self, batch: Batch, task: str) -> list[Prediction]:
        predictions = []
        for item, written in zip(batch["items"], self._write(batch), strict=True):
            prediction = self._read(item, written, task)
            if dropped := max(query.words_dropped for query in item["queries"]):
                prediction.words_dropped = dropped
                prediction.note = f"{dropped} words did not fit model.max_input_tokens."
                if isinstance(prediction, Extraction):  # any value may have stood among them
                    prediction.review = item["names"]
            if any(ranked[0].is_cut for ranked in written):
                prediction.note = "The output was cut at model.max_output_tokens."
            elif self.processor.is_untrained and not item["layout"].units:
                prediction.note = "No text was found, and untrained, the model reads nothing else."
            predictions.append(prediction)
        return predictions

    def calibrate(self, val: Sequence[Sample]) -> None:
        def propose(sample: Sample) -> dict[str, list[Proposal]]:
            item = self.processor.inputs(sample, "kie")
            (written,) = self._write(self.processor.collate([item]))
            return self._propose(item, written)[1]

        val = [sample for sample in val if sample.fields is not None and self.field_kinds]
        calibrate_on(self.processor.fields.schema, propose, val)

    def one_pass(self) -> OnePass:
        if self.vit is None:
            return super().one_pass()
        pixels = {"pixels": example_pixels(*self.config.image_size)}
        return OnePass(lambda x: [self.patches(x)], pixels, {"pixels": [0]}, ["patches"])

    def patches(self, pixels: Tensor) -> Tensor:
        """(B, N, D), as the T5 takes them."""
        assert self.vit is not None
        vectors: Tensor = self.projection(self.vit(pixels).map.flatten(2).mT)
        return vectors

    def save_assets(self, folder: Path) -> None:
        self.t5.save(folder / _TEXT)
        self.processor.fields.save(folder)
        if self.vit is not None:
            self.vit.save(folder / BACKBONE_FOLDER)

    def _encode(self, batch: Batch) -> Iterator[tuple[list[Query], Memory]]:
        """The batch's queries in groups of like length, each with its encoding."""
        device, patches = self.device, None
        half = torch.is_autocast_enabled(device.type) and torch.get_autocast_dtype(device.type)
        if torch.float16 in (half, self.t5.network.dtype):
            raise VltkError("fp16 is refused, as T5 overflows in it. Use bf16 or fp32.")
        if self.vit is not None:
            patches = self.patches(send(batch["pixels"], device))
        owned = [(at, query) for at, item in enumerate(batch["items"]) for query in item["queries"]]
        count = 0 if patches is None else patches.shape[1]
        most_padding = _MOST_PADDING / self.t5.size**2 if device.type == "cpu" else math.inf
        for group in grouped(owned, count, most_padding):
            queries = [query for _, query in group]
            tokens = padded([query.tokens for query in queries], -1, device)
            x, present = self.t5.embed(tokens.clamp(min=0)), tokens >= 0
            if patches is not None:
                x = torch.cat([take(patches, torch.tensor([at for at, _ in group])), x], 1)
                present = F.pad(present, (count, 0), value=True)
            yield queries, self.t5.encode(x, present)

    def _write(self, batch: Batch) -> list[list[list[Hypothesis]]]:
        """For each item and each of its requests, the hypotheses, the best first."""
        config = self.config
        found: dict[int, list[list[Hypothesis]]] = {}
        for queries, memory in self._encode(batch):
            requests = [query.requests for query in queries]
            # A copy ends with its page, however long a list of values it is.
            longest = max(
                config.max_output_tokens, *(3 * len(q.tokens) * bool(q.page) for q in queries)
            )
            beam = Beam(config.beam_size, longest, config.length_penalty)
            ranked = generate(self.t5, memory, requests, beam)
            found.update(zip(map(id, queries), ranked, strict=True))
        return [
            [each for query in item["queries"] for each in found[id(query)]]
            for item in batch["items"]
        ]

    def _read(self, item: Item, written: list[list[Hypothesis]], task: str) -> Prediction:
        if task == "kie":
            schema, proposals = self._propose(item, written)
            return extract(schema, self.config, item["layout"], proposals)
        best = written[0][0]
        text = " ".join(self.t5.spelling.decode(best.tokens).split())
        if task == "vqa":
            if best.state is not None:
                if not best.state.values:
                    return Answer(answer="", score=0.0)
                text = item["layout"].text(include_sign(item["layout"], best.state.values[0]))
            return Answer(answer=text, score=round(math.exp(best.log_prob), 4))
        score = round(math.exp(best.rank(length_penalty=1)), 4)
        if task == "caption":
            return Caption(caption=text, score=score)
        return Transcript(text=text, score=score)

    def _propose(
        self, item: Item, written: list[list[Hypothesis]]
    ) -> tuple[Schema, dict[str, list[Proposal]]]:
        best = {name: ranked[0] for name, ranked in zip(item["names"], written, strict=True)}
        return self.processor.fields.propose(item["layout"], best, self.t5.spelling)


def _get_vit(config: PreSTUConfig, folder: Path | None) -> ImageEncoder:
    side = max(config.image_size)
    vit = encoder_for(config, folder, side)
    vit.resize(side)
    return vit


def _width_of(vit: ImageEncoder, config: PreSTUConfig) -> int:
    width, height = config.image_size
    if width != height and not getattr(vit.network, "takes_any_shape", False):
        raise VltkError(f"model.resolution: '{config.encoder}' takes squares. Give one number.")
    with torch.no_grad():
        return int(vit.eval()(torch.zeros(1, 3, height, width)).map.shape[1])
