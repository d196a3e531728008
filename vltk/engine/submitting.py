"""A benchmark server's submission file, checked against the annotations' ids."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from vltk.console import say
from vltk.data.dataset import DataSource, open_dataset
from vltk.engine.joining import join_predictions
from vltk.engine.prediction_files import read_predictions
from vltk.engine.scoring import DataOptions
from vltk.errors import VltkError, name_some
from vltk.files import PathLike
from vltk.output_safety import require_new_path
from vltk.registry import DATASETS, TASKS
from vltk.sample import Failure


def submit(
    predictions: PathLike | Iterable[Any],
    data: DataSource,
    out: PathLike,
    *,
    dataset: str | None = None,
    data_options: DataOptions | None = None,
    split: str | None = None,
    task: str | None = None,
    device: str | None = None,
) -> Path:
    """Write one split's predictions as its server wants them. Given a model, it predicts first."""
    path = require_new_path(out)
    source = open_dataset(data, dataset, options=data_options or {})
    adapter = DATASETS.get(source.name)()
    if not adapter.server_tasks:
        served = [name for name in DATASETS.entries() if DATASETS.get(name).server_tasks]
        raise VltkError(f"{source.name} has no server. These have: {', '.join(served)}.")
    if (task := task or adapter.server_tasks[0]) not in adapter.server_tasks:
        raise VltkError(f"The server scores {' and '.join(adapter.server_tasks)}, not {task}.")
    rules = TASKS.get(task)()
    if isinstance(predictions, str | os.PathLike) and not _is_prediction_file(predictions):
        from vltk.engine.evaluator import predict_split  # only a model needs torch
        from vltk.engine.predictor import load

        predictor, (split, samples) = load(predictions, device), source.select(split)
        predictor.choose_task(task)
        predictions = predict_split(predictor.module, task, samples, split)
    prediction_source = read_predictions(rules, predictions)
    split, samples, found = join_predictions(rules, prediction_source, source, split)
    made, wanted = Counter(each.id for each in found), Counter(sample.id for sample in samples)
    for problem, names in (("lack", wanted - made), ("repeat or invent", made - wanted)):
        if names:
            raise VltkError(
                f"The predictions {problem} {len(names)} ids of {split}, which the server would "
                f"refuse: {name_some(list(names))}."
            )
    for failed in (each for each in found if isinstance(each, Failure)):
        say(f"{failed.id} is sent empty: {failed.error}")
    by_id = {each.id: each for each in found}
    adapter.write_submission(path, task, [(sample, by_id[sample.id]) for sample in samples])
    say(f"Wrote {len(samples)} rows for the {split} split of {source.name} to {path}.")
    return path


def _is_prediction_file(source: PathLike) -> bool:
    """Return whether `source` names a predictions file, even a missing one, and not a model."""
    path = Path(source).expanduser()
    return path.is_file() or path.suffix.lower() in (".jsonl", ".json", ".csv", ".zip")
