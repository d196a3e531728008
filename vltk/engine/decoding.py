"""The one path from samples to predictions, for validation, evaluation and prediction."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from vltk.data.ocr.reader import Reader
from vltk.data.pages import SINGLE_PAGE_TASKS, require_single_page
from vltk.errors import VltkError, explain
from vltk.models.base import Model
from vltk.models.processor import Batch, Item
from vltk.models.transfer import send
from vltk.registry import TASKS
from vltk.sample import Answer, Failure, Prediction, Sample, Unusable
from vltk.tasks.base import Task

BATCH_SIZE = 32


def decode_samples(
    model: Model, task: str, samples: Sequence[Sample], batch_size: int = BATCH_SIZE
) -> Iterator[Prediction]:
    """A prediction or a Failure for each sample, in order. The model never sees a target."""
    if batch_size < 1:
        raise VltkError("The batch size must be at least 1.")
    rules = TASKS.get(task)()
    # Pages after the first reach a model only through their words.
    uses_words = model.reads_words and task not in model.ocr.wordless_tasks
    reads_all_pages = uses_words and task not in SINGLE_PAGE_TASKS
    reader = None
    if uses_words and any(_lacks_words(sample, rules) for sample in samples):
        reader = Reader(model.ocr.engine, model.ocr.language)

    def prepare(sample: Sample) -> Item | Failure:
        if isinstance(sample, Unusable):
            return Failure(error=sample.fault)
        try:
            if not reads_all_pages:
                require_single_page(sample.image, task)
            sample = rules.without_targets(sample)
            if task in model.ocr.wordless_tasks:
                sample.words = []
            if reader and sample.words is None:
                sample.words = reader.read(sample.image)
            if reads_all_pages and task == "vqa" and not sample.words:
                require_single_page(sample.image, task)
            return model.processor.inputs(sample, task)
        except Exception as error:
            return Failure(error=explain(error))

    model.eval()
    with ThreadPoolExecutor(min(8, torch.get_num_threads())) as pool:
        for start in range(0, len(samples), batch_size):
            chunk = samples[start : start + batch_size]
            items = list(pool.map(prepare, chunk))
            decoded = iter(_decode(model, task, [i for i in items if isinstance(i, dict)]))
            for sample, item in zip(chunk, items, strict=True):
                prediction = next(decoded) if isinstance(item, dict) else item
                prediction.id = sample.id
                if isinstance(prediction, Answer):
                    prediction.question = sample.question
                yield prediction


def _lacks_words(sample: Sample, task: Task) -> bool:
    return not isinstance(sample, Unusable) and (sample.words is None or "words" not in task.inputs)


def _decode(model: Model, task: str, items: list[Item]) -> Sequence[Prediction]:
    if not items:
        return []
    try:
        with torch.inference_mode():
            return model.decode(to_device(model.processor.collate(items), model.device), task)
    except Exception as error:
        if len(items) == 1:
            return [Failure(error=explain(error))]
        singly = [prediction for item in items for prediction in _decode(model, task, [item])]
        if all(isinstance(prediction, Failure) for prediction in singly):
            raise  # no input is to blame
        return singly


def to_device(batch: Batch, device: torch.device) -> Batch:
    return {k: send(v, device) if isinstance(v, torch.Tensor) else v for k, v in batch.items()}
