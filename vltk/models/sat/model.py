"""Show-Attend-Tell: an image encoder's annotation vectors, read by an attending LSTM."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from vltk.console import say
from vltk.errors import VltkError, first_line
from vltk.files import read_json, write_json
from vltk.models.base import Model, OnePass, Term
from vltk.models.config import OptimizerConfig
from vltk.models.encoders.base import BACKBONE_FOLDER, ImageEncoder, encoder_for, example_pixels
from vltk.models.processor import Batch
from vltk.models.sat import losses
from vltk.models.sat.beam import Hypothesis, beam_search
from vltk.models.sat.config import SatConfig
from vltk.models.sat.decoder import Decoder, Draws
from vltk.models.sat.processor import SatProcessor
from vltk.models.sat.vocabulary import Vocabulary, join_words, needs_character_tokens
from vltk.models.saving import saved_inputs
from vltk.sample import Caption, Sample

_VOCABULARY = "vocabulary.json"
_HALF_MAX = torch.finfo(torch.float16).max


class ShowAttendTell(Model):
    Config = SatConfig
    tasks = ("caption",)
    default_optimizers: ClassVar[Mapping[str, OptimizerConfig]] = {
        "decoder": OptimizerConfig(lr=2e-3, weight_decay=0.1),
        "encoder": OptimizerConfig(lr=2e-5, weight_decay=0.01),
    }

    config: SatConfig
    processor: SatProcessor
    baseline: Tensor

    def __init__(self, config: SatConfig, folder: Path | None = None) -> None:
        super().__init__(config)
        self.backbone = _get_backbone(config, folder).requires_grad_(config.finetune).eval()
        vocabulary = Vocabulary(read_json(folder / _VOCABULARY)) if folder else Vocabulary()
        self.processor = SatProcessor(config, vocabulary)
        size = saved_inputs(folder, "decoder.attention.keys.0") or self._feature_size()
        self.decoder = Decoder(config, size, len(vocabulary))
        self.register_buffer("baseline", torch.zeros(()))  # hard attention's, per word

    def _feature_size(self) -> int:
        blank = torch.zeros(1, 3, self.config.image_size, self.config.image_size)
        try:
            with torch.no_grad():
                return self.annotate(blank).shape[-1]
        except (RuntimeError, ValueError, AssertionError) as error:
            raise VltkError(
                f"The encoder '{self.backbone.spec.name}' does not work with "
                f"model.image_size={self.config.image_size}: {first_line(error)}"
            ) from error

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        # A pre-trained encoder keeps its batch statistics, so the batch's size cannot matter.
        self.backbone.train(mode and self.config.finetune and not self.config.pretrained)
        return self

    def annotate(self, pixels: Tensor) -> Tensor:
        """The annotation vectors (B, L, D): a square grid, then perhaps one summary."""
        grid, summary = self.backbone(pixels)
        if self.config.grid and self.config.grid < grid.shape[-1]:
            grid = F.adaptive_avg_pool2d(grid, self.config.grid)
        vectors: Tensor = grid.flatten(2).transpose(1, 2)
        if self.config.summary_token and summary is not None:
            vectors = torch.cat([vectors, summary[:, None]], 1)
        # Frozen features are rounded as the cache stores them, so it changes no caption.
        return vectors if self.config.finetune else vectors.clamp(-_HALF_MAX, _HALF_MAX).half()

    def _features(self, batch: Batch) -> Tensor:
        features = batch["features"] if "features" in batch else self.annotate(batch["pixels"])
        return features.float()

    def prepare(self, train: Sequence[Sample]) -> None:
        config = self.config
        texts = [text for sample in train for text in sample.captions or ()]
        if config.split_characters is None and needs_character_tokens(texts):
            config.split_characters = True
        captions = [self.processor.tokenize_caption(text) for text in texts]
        counts = Counter(word for words in captions for word in words)
        vocabulary = self.processor.vocabulary.extended(
            counts, config.min_word_count, config.max_vocabulary
        )
        if not vocabulary.ids:
            raise VltkError(
                f"No word stands {config.min_word_count} times in the training captions. "
                "Add captions, or set model.min_word_count=1."
            )
        known = sum(counts[word] for word in vocabulary.ids) / max(1, counts.total())
        say(f"The vocabulary's {len(vocabulary.ids)} words cover {known:.1%} of the captions.")
        if cut := sum(len(words) > config.max_training_words for words in captions):
            say(f"{cut} captions are cut to model.max_training_words={config.max_training_words}.")
        self.processor.vocabulary = vocabulary
        self.decoder.grow_vocabulary(len(vocabulary))

    def precompute(self, samples: Sequence[Sample]) -> None:
        images = [sample.image for sample in samples]
        if self.config.finetune or not all(isinstance(image, Path) for image in images):
            return

        def encode(paths: list[Path]) -> NDArray[np.float16]:
            pixels = torch.stack([self.processor.pixels(path)[0] for path in paths])
            with torch.inference_mode():
                return self.annotate(pixels.to(self.device)).cpu().numpy()

        shaping = self.config.model_dump_json(include={"resize", "grid", "summary_token"})
        reduced = torch.is_autocast_enabled(self.device.type)
        key = f"sat 2 {self.backbone.fingerprint()} {shaping} {reduced}"
        self.processor.cache.fill(key, images, encode)

    def optimizers(self) -> dict[str, list[nn.Parameter]]:
        parts = {"decoder": self.decoder, "encoder": self.backbone}
        return {name: list(part.parameters()) for name, part in parts.items()}

    def loss(self, batch: Batch, task: str) -> dict[str, Term]:
        config, words = self.config, batch["words"]
        draws = Draws(batch["uniform"], batch["sampled"]) if config.attention == "hard" else None
        unrolled = self.decoder(self._features(batch), words, draws)
        nll, smoothed = losses.word_losses(unrolled.logits, words, config.label_smoothing)
        terms = {
            "word_nll": Term(nll.sum(), words.numel(), weight=0),
            "caption": Term(smoothed.sum(), len(words)),
        }
        if draws is None:
            coverage = losses.coverage_penalty(unrolled)
            return terms | {"coverage": Term(coverage, len(words), config.coverage_weight)}
        reinforce = losses.reinforce_loss(unrolled, nll, self.baseline, draws.sampled)
        return terms | {
            "reinforce": Term(reinforce, len(words), config.reinforce_weight),
            "entropy": Term(losses.attention_entropy(unrolled), len(words), -config.entropy_weight),
        }

    def after_step(self, means: Mapping[str, float]) -> None:
        decay = self.config.baseline_decay
        self.baseline.mul_(decay).add_((1 - decay) * means["word_nll"])

    def decode(self, batch: Batch, task: str) -> list[Caption]:
        config, features = self.config, self._features(batch)
        hypotheses = beam_search(
            self.decoder, features, config.beam_size, config.max_length, config.length_penalty
        )
        captions = [self._caption(hypothesis) for hypothesis in hypotheses]
        for caption, box in zip(captions, batch.get("box", ()), strict=False):
            caption.attention_box = tuple(box.tolist())
        return captions

    def _caption(self, hypothesis: Hypothesis) -> Caption:
        words = self.processor.vocabulary.spell(hypothesis.words)
        side = math.isqrt(hypothesis.alpha.shape[1])
        on_grid, on_summary = hypothesis.alpha[:, : side**2], hypothesis.alpha[:, side**2 :]
        maps = on_grid + on_summary.sum(1, keepdim=True) / side**2  # a summary sees everywhere
        return Caption(
            caption=join_words(words, split_characters=self.config.split_characters),
            score=round(math.exp(hypothesis.mean_log_prob), 4),
            attention=list(zip(words, maps.view(-1, side, side).numpy(), strict=True)),
        )

    def one_pass(self) -> OnePass:
        pixels = {"pixels": example_pixels(self.config.image_size, self.config.image_size)}
        return OnePass(lambda x: [self.annotate(x).float()], pixels, {"pixels": [0]}, ["features"])

    def save_assets(self, folder: Path) -> None:
        write_json(folder / _VOCABULARY, self.processor.vocabulary.words)
        self.backbone.save(folder / BACKBONE_FOLDER)


def _get_backbone(config: SatConfig, folder: Path | None) -> ImageEncoder:
    encoder = encoder_for(config, folder, config.image_size, config.encoder_stage)
    encoder.resize(encoder.spec.image_size or config.image_size)
    config.image_size, config.encoder_stage = encoder.spec.image_size, encoder.spec.stage
    return encoder
