"""Predicting a labelled split and scoring it."""

from collections.abc import Iterable, Sequence
from typing import Any

from vltk.console import progress, say
from vltk.data.dataset import DataSource, with_words
from vltk.data.ocr.reader import Reader, read_words
from vltk.engine.decoding import BATCH_SIZE, decode_samples
from vltk.engine.lexicon_scoring import get_base_protocol
from vltk.engine.predictor import load
from vltk.engine.scoring import (
    ColumnNames,
    DataOptions,
    Scores,
    as_dataset,
    choose_extras,
    require_labels,
    score_samples,
)
from vltk.errors import VltkError
from vltk.files import PathLike
from vltk.models.base import Model
from vltk.registry import TASKS
from vltk.sample import Failure, Prediction, Sample


def evaluate(
    model: PathLike,
    data: DataSource | Iterable[Any] | None,
    *,
    dataset: str | None = None,
    images: PathLike | None = None,
    columns: ColumnNames | None = None,
    data_options: DataOptions | None = None,
    split: str | None = None,
    task: str | None = None,
    words: str = "given",
    protocol: str | None = None,
    device: str | None = None,
    batch_size: int = BATCH_SIZE,
    **extra_metrics: bool,
) -> Scores:
    """Score a model on one split of a data set: test by default, or else val, or else all."""
    predictor = load(model, device)
    default_task = TASKS.get(predictor.choose_task(task))()
    module = predictor.module
    ocr = module.ocr.engine, module.ocr.language
    source = as_dataset(default_task, data, dataset, images, columns, data_options, ocr)
    split, samples = source.select(split)
    task = predictor.choose_task(task or predictor.task_labelled_in(samples))
    rules = TASKS.get(task)()
    extras = choose_extras(rules, extra_metrics)
    protocol = get_base_protocol(task, protocol, predictor.lexicon)
    protocol = rules.choose_protocol(protocol, source.protocol, samples)
    samples = [sample.model_copy() for sample in with_words(samples, words)]
    require_labels(rules, samples, f"the {split} split of {source.source}")
    provenance = words_used(module, task, samples, words)
    if rules.self_labelled:
        read_words(samples, Reader(module.ocr.engine, module.ocr.language))
    if task == "kie" and not module.field_kinds:  # a model with no fields of its own must be asked
        names = list(dict.fromkeys(name for sample in samples for name in sample.fields or ()))
        for sample in samples:
            sample.asked_fields = sample.asked_fields or names
    module.lexicon = None  # the protocol applies the lexicon to uncorrected text
    try:
        predictions = predict_split(module, task, samples, split, batch_size)
    finally:
        module.lexicon = predictor.lexicon
    failures = [prediction.error for prediction in predictions if isinstance(prediction, Failure)]
    if len(failures) == len(samples):
        raise VltkError(f"None of the {len(samples)} samples could be predicted. {failures[0]}")
    for error in failures:
        say(error)
    scores = score_samples(rules, predictions, samples, protocol, extras, predictor.lexicon)
    return scores | provenance | module.provenance | {"split": split}


def predict_split(
    model: Model, task: str, samples: Sequence[Sample], split: str, batch_size: int = BATCH_SIZE
) -> list[Prediction]:
    predictions = []
    with progress(f"predicting {split}", len(samples), batch_size=batch_size) as advance:
        for prediction in decode_samples(model, task, samples, batch_size):
            # Through its row: what only a drawing needs would add up over a whole split.
            predictions.append(type(prediction).model_validate(prediction.to_dict()))
            advance(1)
    return predictions


def words_used(model: Model, task: str, samples: Sequence[Sample], offered: str) -> dict[str, str]:
    """Where a score's words came from, for samples that OCR has not filled yet."""
    reads = model.reads_words and task not in model.ocr.wordless_tasks
    if not (reads or TASKS.get(task).self_labelled) or offered == "none":
        return {"words": "none"}
    sources = {"ocr" if sample.words is None else "given" for sample in samples}
    engine = {"ocr": f"{model.ocr.engine} ({model.ocr.language})"} if "ocr" in sources else {}
    return {"words": "+".join(sorted(sources))} | engine
