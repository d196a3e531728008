"""The recipe keys of oCLIP, its detectors and its spotter."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from vltk.models.config import ModelConfig

Side = Annotated[int, Field(ge=32, le=4096)]
Factor = Annotated[float, Field(gt=0, le=8)]
# The command line gives text, which a Literal does not convert.
_AS_NUMBER = BeforeValidator(lambda given: int(given) if str(given).isdecimal() else given)


class OclipConfig(ModelConfig):
    encoder: str = Field("resnet18.a1_in1k", description="a timm CNN; resnet50_clip_gap is CLIP's")
    pretrained: bool = Field(True, description="false starts the CNN from random weights")
    frozen_stride: Annotated[Literal[0, 2, 4, 8, 16, 32], _AS_NUMBER] = Field(
        0, description="the CNN's layers up to this stride do not learn"
    )
    batch_statistics: bool = Field(True, description="false normalises by the stored ones")
    recolour: float = Field(0.3, ge=0, le=1, description="the strength of colour changes")

    resolution: tuple[Side, Side] = Field((512, 512), description="pre-training: width, height")
    width: int = Field(384, ge=8, description="of the image's and the words' vectors")
    heads: int = Field(8, ge=1, description="in the text encoder and the decoder")
    text_width: int = Field(64, ge=8)
    text_layers: int = Field(6, ge=1)
    decoder_layers: int = Field(6, ge=1)
    word_length: int = Field(25, ge=3, description="slots for a word and its end")
    max_words: int = Field(32, ge=1, description="drawn from an image at each training step")
    pool_residual: bool = Field(False, description="a cell keeps its own features in the pool")
    official_norm: bool = Field(False, description="the decoder normalises attention's output")
    character_aware: bool = Field(True, description="false: one sub-word sequence for all words")
    tokenizer: str = Field("openai-community/gpt2", description="makes those sub-words")
    decoder: bool = Field(True, description="false drops the decoder and its loss")
    contrastive: bool = Field(True, description="false drops the batch contrastive loss")
    word_share: float = Field(1.0, gt=0, le=1, description="of an image's words that are labelled")

    detector: Literal["dbnet", "psenet"] = Field("dbnet", description="dbnet or psenet")
    neck_size: int = Field(128, ge=16, multiple_of=16, description="the FPN's channels")
    map_stride: Annotated[Literal[1, 2, 4], _AS_NUMBER] = Field(
        2, description="pixels for each cell of the maps"
    )
    shrink: float = Field(0.5, gt=0, lt=1, description="the ratio of a word's smallest kernel")
    kernels: int = Field(7, ge=2, description="PSENet's maps")
    learn_growth: bool = Field(True, description="DBNet predicts how far a kernel grows back")
    balance_words: bool = Field(True, description="a small word's pixels weigh more")
    gap_weight: float = Field(4.0, gt=0, description="of the pixels that keep two words apart")
    text_height: float = Field(24.0, ge=8, le=256, description="a typical word is scaled to this")
    short_side: Side | None = Field(None, description="scale images to this instead")
    min_height: float = Field(6.0, ge=0, description="smaller words are don't-care in training")
    crop_size: Side = Field(192, multiple_of=32)
    crops: int = Field(2, ge=1, description="from each image at each step")
    zoom_range: tuple[Factor, Factor] = Field((0.45, 1.45), description="in training")
    rotation: float = Field(10.0, ge=0, le=180, description="in training; degrees either way")
    zooms: list[Factor] = Field([0.7, 1.0, 1.4], min_length=1, description="tried on validation")
    reader_size: int = Field(192, ge=16, multiple_of=16, description="the spotter's channels")
    predict_precision: Literal["auto", "fp32", "bf16"] = Field(
        "fp32", description="of the detector; auto is bf16 where the hardware has it"
    )

    @model_validator(mode="after")
    def _fits_together(self) -> OclipConfig:
        if not self.decoder and not self.contrastive:
            raise ValueError("without the decoder and the contrastive loss, nothing is learned")
        if self.width % self.heads or self.text_width % self.heads:
            raise ValueError("width and text_width must be multiples of heads")
        return self

    def unlearned_metrics(self) -> set[str]:
        learned = {"char_accuracy": self.decoder, "retrieval_at_1": self.contrastive}
        return {metric for metric, is_learned in learned.items() if not is_learned}

    def compares_samples(self, task: str) -> bool:
        return task == "masked-chars" and self.contrastive
