"""The keys of a recipe, and their types."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny

from vltk.data.hub import is_hub_address
from vltk.models.config import ModelConfig, OptimizerConfig, Settings
from vltk.registry import DEFAULT_LANGUAGE, DEFAULT_OCR, settled_engine

AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]


def _settled_root(root: object) -> str:
    text = os.fspath(root) if isinstance(root, os.PathLike) else str(root)
    return text if is_hub_address(text) else str(Path(text).expanduser().resolve())


class DataConfig(Settings):
    name: str | None = Field(None, description="see `vltk list datasets`; null recognises it")
    root: Annotated[str, BeforeValidator(_settled_root)] | None = Field(
        None, description="a folder, a samples file, or hf://datasets/OWNER/NAME"
    )
    task: str | None = Field(None, description="in a mixture; null is the recipe's task")
    weight: float | None = Field(None, gt=0, description="this set's share of a mixture")
    images: AbsolutePath | None = Field(None, description="a table's files, if not beside it")
    words: Literal["given", "ocr", "none"] = Field(
        "given", description="text in the image: given (OCR where absent), ocr or none"
    )
    ocr: Annotated[str, AfterValidator(settled_engine)] = Field(
        DEFAULT_OCR, description="the OCR engine, or a spotter's run; the model remembers it"
    )
    language: str = Field(
        DEFAULT_LANGUAGE, description="of the text, for OCR; the model remembers it"
    )
    protocol: str | None = Field(None, description="the scoring rule; null is the data set's")
    share: float | None = Field(None, gt=0, le=1, description="train on this share of the images")
    options: Annotated[dict[str, Any], BeforeValidator(lambda given: given or {})] = Field(
        {}, description="the data set's own keys"
    )
    val_share: float = Field(
        0.1, gt=0, lt=1, description="taken from train if there is no val; 1,000 images at most"
    )


class TrainConfig(Settings):
    epochs: int | None = Field(None, ge=1, description="10 if max_steps is null too")
    max_steps: int | None = Field(None, ge=1, description="the earlier of the two limits holds")
    batch_size: int = Field(64, ge=1, description="global: across processes and accumulation")
    accumulate: int = Field(1, ge=1, description="split each batch into this many, to save memory")
    seed: int = 0
    lr: float | None = Field(None, ge=0, description="short for the first optimiser's lr")
    optimizers: dict[str, OptimizerConfig] = Field({}, description="by the model's part")
    schedule: Literal["cosine", "linear", "constant", "step"] = Field(
        "cosine", description="cosine, linear, constant or step"
    )
    decay_every: int = Field(15, ge=1, description="step: epochs between cuts to a tenth")
    warmup: float = Field(0.03, ge=0, lt=1, description="the share of steps that warm up")
    clip_norm: float | None = Field(5.0, gt=0, description="of the whole gradient")
    precision: Literal["auto", "fp32", "bf16"] = Field(
        "auto", description="auto is bf16 where the hardware has it, else fp32"
    )
    gradient_checkpointing: bool = Field(False, description="saves memory, and costs time")
    compile: bool = Field(False, description="torch.compile each of the model's blocks")
    metric: str | None = Field(None, description="chooses the model; null is the task's first")
    eval_every: int | None = Field(None, ge=1, description="in steps; null is every epoch")
    eval_after: float = Field(0.0, ge=0, le=1, description="the share of steps with no validation")
    patience: int | None = Field(None, ge=1, description="stop after this many fruitless checks")
    checkpoint_every: int = Field(1000, ge=1, description="in steps, and at every validation")
    log_every: int = Field(50, ge=1, description="in steps")
    device: str = Field("auto", description="auto, cpu, cuda or mps")
    workers: int | None = Field(None, ge=0, description="null is none on a CPU, 4 on a GPU")
    trackers: list[str] = Field([], description="accelerate's, such as tensorboard or wandb")


class Recipe(Settings):
    task: str
    model: SerializeAsAny[ModelConfig]
    data: list[DataConfig] = Field(min_length=1)
    train: TrainConfig = TrainConfig()
    stages: list[dict[str, Any]] | None = None  # earlier runs, each as overrides of this recipe
    output: AbsolutePath | None = None

    def to_dict(self) -> dict[str, Any]:
        content = self.model_dump(mode="json", exclude={"train": {"lr"}})
        return content | {"data": content["data"][0]} if len(self.data) == 1 else content


# A run may be resumed with other values of these: they fit it to a machine.
INCIDENTAL_KEYS = {"output"} | {
    f"train.{key}"
    for key in (
        *("accumulate", "checkpoint_every", "log_every", "device", "workers", "trackers"),
        *("gradient_checkpointing", "compile"),
    )
}
