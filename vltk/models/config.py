"""Typed settings that every model shares."""

from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from vltk.registry import DEFAULT_LANGUAGE, DEFAULT_OCR


class Settings(BaseModel):
    """A section of a recipe, in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class ModelConfig(Settings):
    # Keys that name a pretrained network or tokenizer. A local path in one of them is not saved.
    pretrained_keys: ClassVar[tuple[str, ...]] = (
        "encoder",
        "text_encoder",
        "text_model",
        "tokenizer",
    )

    name: str = Field(description="see `vltk list models`")
    init: str | None = Field(None, description="start from this whole saved model")
    backbone: str | None = Field(None, description="take only this saved model's image encoder")

    def unlearned_metrics(self) -> set[str]:
        """Those that these settings leave the model with no output for."""
        return set()

    def compares_samples(self, task: str) -> bool:
        """Whether the loss sets samples against each other, so that a batch cannot be split."""
        return False


class OcrSettings(Settings):
    """How a model's training words were read, so that prediction reads them alike."""

    engine: str = DEFAULT_OCR
    language: str = DEFAULT_LANGUAGE
    wordless_tasks: list[str] = []  # those trained with `data.words: none`


class OptimizerConfig(Settings):
    name: Literal["adamw", "adam", "sgd", "rmsprop", "adafactor", "muon"] = "adamw"
    lr: float = Field(1e-3, ge=0)
    weight_decay: float = Field(0.0, ge=0, description="not applied to biases and norms")
    momentum: float = Field(0.9, ge=0, lt=1, description="Adam's first beta")
    square_decay: float = Field(0.999, ge=0, lt=1, description="Adam's second beta; RMSProp's")
    eps: float = Field(1e-8, gt=0)
