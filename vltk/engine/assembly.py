"""From a recipe and its data to a model that is ready for its first step."""

from datetime import timedelta

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.state import AcceleratorState, PartialState, is_initialized
from accelerate.tracking import get_available_trackers

from vltk.engine.hardware import choose_device, tune_process
from vltk.engine.recipe import Recipe, TrainConfig
from vltk.engine.training_data import TrainingData, read_absent_words
from vltk.errors import VltkError
from vltk.models.base import Model
from vltk.models.config import OcrSettings
from vltk.models.encoders.base import ImageEncoder
from vltk.models.locate import locate_trained
from vltk.models.products import use_quick_products
from vltk.models.saving import load_model
from vltk.registry import MODELS

_LONGEST_WAIT = timedelta(hours=24)  # for another process, which may be filling a cache


def start_accelerator(config: TrainConfig) -> Accelerator:
    device = choose_device(config.device)
    if device.index is not None:
        raise VltkError("train.device takes no index. Choose GPUs with CUDA_VISIBLE_DEVICES.")
    for tracker in set(config.trackers) - set(map(str, get_available_trackers())):
        raise VltkError(f"train.trackers: '{tracker}' is not a tracker whose package is installed.")
    if is_initialized() and PartialState().device.type != device.type:
        AcceleratorState._reset_state(True)  # or it keeps the device of the process's first run
    tune_process()
    distributed = DistributedDataParallelKwargs(
        find_unused_parameters=True, broadcast_buffers=False
    )
    # Accelerate fixes its precision for a whole process; autocasting ourselves lets runs differ.
    return Accelerator(
        cpu=device.type == "cpu",
        mixed_precision="no",
        log_with=config.trackers or None,
        project_dir=".",
        kwargs_handlers=[distributed, InitProcessGroupKwargs(timeout=_LONGEST_WAIT)],
    )


def create_model(recipe: Recipe, init: str | None) -> Model:
    torch.manual_seed(recipe.train.seed)
    config = recipe.model.model_copy()  # a model may amend its own
    model = load_model(locate_trained(init), config) if init else MODELS.get(config.name)(config)
    first = recipe.data[0]
    tasks = [(each.task or recipe.task, each.words != "none") for each in recipe.data]
    wordless = sorted({task for task, _ in tasks if (task, True) not in tasks})
    model.ocr = OcrSettings(engine=first.ocr, language=first.language, wordless_tasks=wordless)
    return model


def fit_to_data(model: Model, recipe: Recipe, data: TrainingData, accelerator: Accelerator) -> None:
    with accelerator.local_main_process_first():  # the others then find the words in the cache
        read_absent_words(data, recipe, model.reads_words)
    model.training_tasks = tuple(source.task for source in data.sources)
    model.prepare(data.train + data.previews(model.stream_preview))
    for encoder in (each for each in model.modules() if isinstance(each, ImageEncoder)):
        encoder.note_training(data.summary)
    use_quick_products(model)
    model.to(accelerator.device)
