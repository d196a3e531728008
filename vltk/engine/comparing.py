"""`vltk compare`: runs side by side, with paired bootstrap intervals. It needs no data."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vltk.data.seeding import seed_from
from vltk.engine.recipe_files import read_yaml
from vltk.errors import VltkError
from vltk.files import PathLike, json_line, read_json, write_text
from vltk.metrics.tallies import Floats, Tally
from vltk.report.tables import move_metric_first
from vltk.sample import Sample

RESAMPLES = 2000
_SHARED = {
    "task": "their task",
    "protocol": "their protocol",
    "labels": "the samples that they were scored on",
    "words": "the source of their words",
    "data": "their training data",
}
_TRAINING = ("words", "data")


def tallies_file(run: Path, split: str) -> Path:
    return run / f"tallies-{split}.json"


def write_tallies(
    file: Path, tallies: dict[str, Tally], samples: Sequence[Sample], target: str, **setting: str
) -> None:
    """`samples` are those tallied, in any order: rows are saved by id."""
    order = sorted(range(len(samples)), key=lambda at: samples[at].id)
    samples = [samples[at] for at in order]
    images: dict[object, int] = {}
    keys = (each.image if isinstance(each.image, Path) else each.id for each in samples)
    labels = [each.model_dump(include={"id", "question", target}) for each in samples]
    content = {
        "labels": f"{seed_from(labels):x}",
        "images": [images.setdefault(key, len(images)) for key in keys],
        "metrics": {n: [t.rule, [t.rows[at] for at in order]] for n, t in tallies.items()},
    }
    write_text(file, json_line(setting | content))


def compare(
    runs: Sequence[PathLike], *, split: str | None = None, any_training: bool = False
) -> list[dict[str, Any]]:
    """A row for each metric and run: its score and 95 % interval, and its gain on the first run.

    `any_training` allows other training data and another source of words.
    """
    if isinstance(runs, str | os.PathLike) or len(runs) < 2:
        raise VltkError("Give at least two runs to compare.")
    folders = [Path(run).expanduser() for run in runs]
    split = split or ("test" if tallies_file(folders[0], "test").exists() else "val")
    saved = [_read(folder, split) for folder in folders]
    for folder, other in zip(folders[1:], saved[1:], strict=True):
        for key, what in _SHARED.items():
            if other[key] != saved[0][key] and not (any_training and key in _TRAINING):
                mend = " If that is the question, add --any-training." * (key in _TRAINING)
                raise VltkError(f"{folders[0]} and {folder} differ in {what}.{mend}")
    rows = []
    metrics = move_metric_first(saved[0]["metrics"], _read_selection_metric(folders[0]))
    for metric in (name for name in metrics if all(name in run["metrics"] for run in saved)):
        tallies = [Tally(*each["metrics"][metric]) for each in saved]
        scores = _resampled(tallies, saved[0]["images"])
        for at, folder in enumerate(folders):
            row = {"metric": metric, "split": split, "run": str(folder)}
            gain = _summary("gain", scores[at] - scores[0]) if at else {}
            rows.append(row | _summary("score", scores[at]) | gain)
    return rows


def _read(folder: Path, split: str) -> dict[str, Any]:
    if not (folder / "metrics.json").exists():
        raise VltkError(f"{folder} is not a finished run.")
    if not tallies_file(folder, split).exists():
        raise VltkError(f"{folder} has no scores on '{split}' to compare.")
    return dict(read_json(tallies_file(folder, split)))


def _read_selection_metric(run_directory: Path) -> str | None:
    recipe_path = run_directory / "recipe.yaml"
    if not recipe_path.exists():
        return None
    return str(read_yaml(recipe_path)["train"]["metric"])


def _resampled(tallies: Sequence[Tally], images: Sequence[int]) -> Floats:
    """(runs, 1 + RESAMPLES), the true scores first. An image's questions are drawn together."""
    count, rng = max(images) + 1, np.random.default_rng(0)
    by_image = np.zeros((count, len(tallies), len(tallies[0].rows[0])))
    np.add.at(by_image, images, np.array([tally.rows for tally in tallies]).swapaxes(0, 1))
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)
    )
    sums = [by_image.sum(0), *(np.tensordot(times, by_image, 1) for times in draws)]
    return tallies[0].pool(np.array(sums)).T


def _summary(name: str, scores: Floats) -> dict[str, object]:
    interval = np.percentile(scores[1:], [2.5, 97.5]).tolist()
    return {name: float(scores[0]), f"{name}_interval": interval}
