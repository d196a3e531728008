"""Scoring predictions against references. No model, and no torch."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from vltk.console import say
from vltk.data.dataset import Dataset, DataSource, open_dataset
from vltk.data.hf_objects import is_hf_dataset
from vltk.data.lexicon import Lexicon
from vltk.engine.joining import join_predictions
from vltk.engine.lexicon_scoring import apply_lexicon, describe_lexicon_protocol, get_base_protocol
from vltk.engine.prediction_files import read_predictions
from vltk.errors import VltkError, name_some, suggest
from vltk.files import PathLike
from vltk.registry import TASKS
from vltk.sample import Failure, Prediction, Sample, parse
from vltk.tasks.base import Task

Scores = dict[str, Any]  # the metrics, then what they were measured on
ColumnNames = Mapping[str, str | Sequence[str]]  # a table's, by their role
DataOptions = Mapping[str, object]  # the keys of `data.options` in a recipe


def score(
    task: str,
    predictions: PathLike | Iterable[Any],
    references: DataSource | Iterable[Any],
    *,
    dataset: str | None = None,
    images: PathLike | None = None,
    columns: ColumnNames | None = None,
    data_options: DataOptions | None = None,
    split: str | None = None,
    protocol: str | None = None,
    lexicon: PathLike | Iterable[str] | None = None,
    **extra_metrics: bool,
) -> Scores:
    """Score a file or list of predictions against a data set or a list of samples.

    Rows are joined on `id`, which may also be the path of a sample's image. Bare values, such as
    sentences and lists of sentences, are joined by position. Without `split`, the one that the
    predictions belong to is scored. `lexicon`, a file or a list, applies to spotting.
    """
    rules = TASKS.get(task)()
    extras = choose_extras(rules, extra_metrics)
    entries = None if lexicon is None else Lexicon(lexicon)
    protocol = get_base_protocol(task, protocol, entries)
    prediction_source = read_predictions(rules, predictions)
    data = as_dataset(rules, references, dataset, images, columns, data_options)
    name, samples, joined = join_predictions(rules, prediction_source, data, split)
    protocol = rules.choose_protocol(protocol, data.protocol, samples)
    if rules.self_labelled:
        from vltk.data.ocr.reader import Reader, read_words  # other tasks need not import Pillow

        samples = [sample.model_copy() for sample in samples]
        read_words(samples, Reader())
    require_labels(rules, samples, "the references" if name == "all" else f"the {name} split")
    return score_samples(rules, joined, samples, protocol, extras, entries) | {"split": name}


def score_samples(
    task: Task,
    predictions: Iterable[Prediction],
    samples: Sequence[Sample],
    protocol: str,
    extras: Sequence[str] = (),
    lexicon: Lexicon | None = None,
) -> Scores:
    """Walk the references, so that a missing prediction counts as wrong."""
    by_id: dict[str, Prediction] = {}
    for prediction in predictions:
        if prediction.id in by_id:
            raise VltkError(f"The id '{prediction.id}' has more than one prediction.")
        by_id[prediction.id] = prediction
    known = {sample.id for sample in samples}
    if unknown := [repr(name) for name in by_id if name not in known]:
        raise VltkError(
            f"The references have no id {name_some(unknown)}. Theirs look like '{samples[0].id}'. "
            "A prediction's id must be a sample's id, or the path of its image. If you removed "
            "a reference, remove its prediction too."
        )
    labelled = require_labels(task, samples, "the references")
    joined = [by_id.get(sample.id) for sample in labelled]
    joined = [None if isinstance(prediction, Failure) else prediction for prediction in joined]
    missing = [sample.id for sample, made in zip(labelled, joined, strict=True) if made is None]
    if missing:
        say(f"{len(missing)} samples have no prediction and count as wrong: {name_some(missing)}.")
    counts = {"samples": len(labelled), "missing": len(missing)}
    if unlabelled := len(samples) - len(labelled):
        counts["unlabelled"] = unlabelled
    if dropped := sum(made.words_dropped or 0 for made in joined if made):
        counts["words_dropped"] = dropped
    settings = {"protocol": protocol}
    if lexicon:
        joined = apply_lexicon(joined, lexicon)
        settings = describe_lexicon_protocol(protocol, lexicon)
    return task.score(joined, labelled, protocol, extras) | counts | settings


def require_labels(task: Task, samples: Sequence[Sample], name: str) -> list[Sample]:
    if labelled := [sample for sample in samples if task.is_labelled(sample)]:
        return labelled
    keys = samples[0].model_extra or {}
    hint = (
        f" The first has the keys {name_some(list(map(repr, keys)))}: rename one?" if keys else ""
    )
    if fields := list(map(repr, samples[0].fields or ())):
        hint = f" The first has {name_some(fields)}. In a table, rename or map the right column."
    raise VltkError(f"No sample in {name} has {task.needs}.{hint}")


def choose_extras(task: Task, asked: Mapping[str, bool]) -> list[str]:
    extras = [name for name, wanted in asked.items() if wanted]
    for name in set(extras) - set(task.extra_metrics):
        raise VltkError(
            f"This task has no extra metric '{name}'. {suggest(name, task.extra_metrics)}"
        )
    return extras


def merge_data_options(
    data_options: DataOptions | None, columns: ColumnNames | None
) -> dict[str, object]:
    """Return the adapter's options, with `columns` under the key "columns"."""
    options = dict(data_options or {})
    if columns:
        if "columns" in options:
            raise VltkError("`columns` and data_options['columns'] are both set. Set only one.")
        options["columns"] = columns
    return options


def as_dataset(
    task: Task,
    data: DataSource | Iterable[Any] | None,
    name: str | None,
    images: PathLike | None = None,
    columns: ColumnNames | None = None,
    data_options: DataOptions | None = None,
    ocr: tuple[str, str] | None = None,
) -> Dataset:
    if data is None or isinstance(data, str | os.PathLike) or is_hf_dataset(data):
        options = merge_data_options(data_options, columns)
        return open_dataset(data, name, images, options, type(task), ocr=ocr)
    samples = []
    for index, row in enumerate(data):
        if not isinstance(row, Sample):
            keys = row if isinstance(row, Mapping) else {task.target: row}
            row = parse(Sample, keys, f"Sample {index}")
        samples.append(row if row.id else row.model_copy(update={"id": str(index)}))
    return Dataset("memory", "The list of samples", samples)
