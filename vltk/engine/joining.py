"""Joining predictions to a data set's samples: by id, by image path, or by position."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vltk.data.dataset import Dataset
from vltk.engine.image_index import ImageIndex, Match
from vltk.engine.prediction_files import PredictionSource
from vltk.errors import VltkError, name_some
from vltk.sample import Answer, Prediction, Sample
from vltk.tasks.base import Task, normalize_unicode


class JoinedSplit(NamedTuple):
    name: str
    samples: list[Sample]
    predictions: list[Prediction]  # each has its sample's id, or its own if it matches none


def join_predictions(
    task: Task, source: PredictionSource, dataset: Dataset, split: str | None
) -> JoinedSplit:
    """Give each prediction in `source` the id of its sample in `dataset`.

    Without `split`, use the split that the predictions belong to. Raise VltkError if that split,
    or a prediction's sample, is ambiguous.
    """
    predictions = source.predictions
    if not all(prediction.id for prediction in predictions):
        return _join_by_position(predictions, *dataset.select(split))
    splits = dict([dataset.select(split)]) if split else dataset.splits()
    base_directories = [Path.cwd()]
    if source.path:
        base_directories.append(source.path.absolute().parent)
    index = ImageIndex(splits, Path(dataset.source), base_directories)
    # A pre-training task derives its masks from the id, so the id must not change.
    if task.self_labelled or _has_positional_ids(dataset):
        matches = [index.find_by_id(prediction.id) for prediction in predictions]
    else:
        matches = [_find_matches(prediction, index) for prediction in predictions]
    split = _select_split(splits, predictions, matches, dataset.source)
    joined = []
    for prediction, candidates in zip(predictions, matches, strict=True):
        sample_ids = [match.sample.id for match in candidates if match.split == split]
        if len(sample_ids) > 1:
            raise VltkError(
                f"The prediction id '{prediction.id}' is ambiguous: it matches the samples "
                f"{name_some(list(map(repr, sample_ids)))}. Predict the data set's samples file, "
                "or give each prediction its sample's id."
            )
        if sample_ids and sample_ids[0] != prediction.id:
            prediction = prediction.model_copy(update={"id": sample_ids[0]})
        joined.append(prediction)
    _validate_questions(joined, splits[split])
    return JoinedSplit(split, splits[split], joined)


def _has_positional_ids(dataset: Dataset) -> bool:
    """Return whether `dataset` is a list without images whose ids are only its indices."""
    return dataset.name == "memory" and all(
        sample.id == str(index) and sample.image is None
        for index, sample in enumerate(dataset.samples)
    )


def _join_by_position(
    predictions: Sequence[Prediction], split: str, samples: list[Sample]
) -> JoinedSplit:
    if any(prediction.id for prediction in predictions):
        raise VltkError("Only some predictions have an 'id'. Give one to all of them, or to none.")
    if len(predictions) != len(samples):
        raise VltkError(
            f"Predictions without an 'id' are joined by position, but there are {len(predictions)} "
            f"predictions and {len(samples)} references."
        )
    joined = [
        prediction.model_copy(update={"id": sample.id})
        for prediction, sample in zip(predictions, samples, strict=True)
    ]
    return JoinedSplit(split, samples, joined)


def _find_matches(prediction: Prediction, index: ImageIndex) -> list[Match]:
    if matches := index.find_by_id(prediction.id):
        return matches
    matches = index.find_by_path(prediction.id)
    if question := _normalize_question(prediction):
        return [match for match in matches if _normalize_question(match.sample) in (question, "")]
    return matches


def _normalize_question(record: Prediction | Sample) -> str:
    question = record.question if isinstance(record, Answer | Sample) else None
    return " ".join(normalize_unicode(question or "").casefold().split())


def _validate_questions(predictions: Sequence[Prediction], samples: Sequence[Sample]) -> None:
    """Raise VltkError if a prediction answers the question of a sample with another id.

    A table without an id column numbers each image's questions, so sorting it changes the ids.
    """
    questions = {sample.id: _normalize_question(sample) for sample in samples}
    known_questions = set(questions.values())
    for prediction in predictions:
        actual, expected = _normalize_question(prediction), questions.get(prediction.id)
        if actual and expected and actual != expected and actual in known_questions:
            raise VltkError(
                f"The prediction '{prediction.id}' answers '{actual}', but the sample with that id "
                f"asks '{expected}'. The ids have changed since `predict` ran: predict again."
            )


def _select_split(
    splits: Mapping[str, Sequence[Sample]],
    predictions: Sequence[Prediction],
    matches: Sequence[Sequence[Match]],
    source: str,
) -> str:
    """Return the split with the most matches, or the last of `splits` if nothing matches."""
    counts = Counter(split for row in matches for split in {match.split for match in row})
    if not counts:
        return list(splits)[-1]
    max_count = max(counts.values())
    if max_count < len(matches) and all(matches):
        raise VltkError(
            f"The predictions span several splits of {source}. Score one split's at a time."
        )
    candidates = [split for split in splits if counts[split] == max_count]
    if len(candidates) == 1:
        return candidates[0]
    # Splits that each number their ids from 0 can still be told apart by their sizes.
    ids = {prediction.id for prediction in predictions}
    complete = [split for split in candidates if {sample.id for sample in splits[split]} == ids]
    if len(complete) != 1:
        raise VltkError(
            f"The prediction ids are ambiguous: they match the splits {' and '.join(candidates)} "
            f"of {source}. Select one with --split (split= in Python)."
        )
    return complete[0]
