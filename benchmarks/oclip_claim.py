"""Does oCLIP's pre-training give a better backbone? One detector on each of four, on photos."""

from pathlib import Path
from statistics import fmean, stdev
from typing import Annotated

import typer

import vltk
from vltk.data.dataset import open_dataset
from vltk.data.splits import inspect_images, make_splits
from vltk.files import json_line, write_json, write_text

BACKBONES, SEEDS = ("random", "imagenet", "supervised", "oclip"), (0, 1, 2)
PRETRAINING = {
    "supervised": (
        "oclip-totaltext-cpu",
        {"train.max_steps": 4200, "train.eval_after": 1.0, "model.zooms": [1.0]},
    ),
    "oclip": ("oclip-words-cpu", {}),
}
FINE_TUNING = {
    "model.frozen_stride": 0,  # a random stem must learn, so all do
    "model.zooms": [1.0],
    "train.max_steps": 500,
    "train.warmup": 0.05,
}
IMAGES, VAL_IMAGES = 125, 40


def write_samples(totaltext: Path, icdar2015: Path, runs: Path) -> None:
    """Pre-training sees no test image, and none of the fine-tunes' validation images."""
    curved, incidental = (open_dataset(root).splits() for root in (totaltext, icdar2015))
    digests = {each.digest for each in inspect_images(curved["test"], "test") if each.digest}
    both = [inspect_images(each["train"], "train") for each in (curved, incidental)]
    splits = make_splits(both, [], digests, val_share=0.1)
    usable = [each.sample for each in splits.train[0] + splits.val]
    first = sorted(usable, key=lambda sample: int(Path(sample.id).stem[3:]))[:IMAGES]
    val = [each.sample for each in splits.val if each.sample not in first][:VAL_IMAGES]
    everything = [each.sample for part in splits.train for each in part]
    for name, parts in {
        "pre-training": {"train": everything, "val": val},
        "fine-tuning": {"train": first, "val": val, "test": curved["test"]},
    }.items():
        rows = (
            sample.model_dump(mode="json", exclude_defaults=True) | {"split": split}
            for split, samples in parts.items()
            for sample in samples
        )
        write_text(runs / f"{name}.jsonl", "".join(map(json_line, rows)))


def claim(
    totaltext: Path,
    icdar2015: Path,
    runs: Path,
    backbone: Annotated[list[str] | None, typer.Option(help="Only this. Repeatable.")] = None,
    seed: Annotated[list[int] | None, typer.Option(help="Only this. Repeatable.")] = None,
) -> None:
    """Pre-train, then fine-tune. It resumes; with no option it writes results/."""
    if not (runs / "fine-tuning.jsonl").exists():
        write_samples(totaltext, icdar2015, runs)
    rows = []
    for name in backbone or BACKBONES:
        row, settings = {"backbone": name}, {"model.pretrained": name != "random"}
        if name in PRETRAINING:
            recipe, changes = PRETRAINING[name]
            place = {"data.root": runs / "pre-training.jsonl", "output": runs / name}
            first = vltk.train(recipe, changes | place)
            row["pre_training"] = {"val": first.metrics["val"], **first.info}
            settings["model.backbone"] = str(first.folder)
        settings |= FINE_TUNING | {"data.root": runs / "fine-tuning.jsonl"}
        tuned = [
            vltk.train(
                "oclip-totaltext-cpu", settings | {"train.seed": n, "output": runs / f"{name}-{n}"}
            )
            for n in seed or SEEDS
        ]
        rows.append((row, tuned))
    if not (backbone or seed):
        result = {
            "recipe": "oclip-totaltext-cpu",
            "changes": FINE_TUNING,
            "rows": [summary(*each) for each in rows],
        }
        write_json(Path(__file__).parent / "results" / "oclip-totaltext-claim.json", result)


def summary(row: dict[str, object], runs: list[vltk.Run]) -> dict[str, object]:
    for metric in ("hmean", "precision", "recall"):
        scores = [run.metrics["test"][metric] for run in runs]
        row[metric] = {"mean": fmean(scores), "stdev": stdev(scores), "seeds": scores}
    return row | {"runs": [run.info for run in runs]}


if __name__ == "__main__":
    typer.run(claim)
