"""Does SPLITOCR teach PreSTU to read? On generated scenes, so every result is synthetic."""

from itertools import product
from pathlib import Path
from statistics import fmean, stdev
from typing import Annotated

import typer

import vltk
from vltk.files import write_json

OBJECTIVES, WORDS, SEEDS = ("none", "ocr", "splitocr"), ("given", "none"), (0, 1, 2)


def claim(
    runs: Path,
    objective: Annotated[list[str] | None, typer.Option(help="Only this. Repeatable.")] = None,
    words: Annotated[list[str] | None, typer.Option(help="Only this. Repeatable.")] = None,
) -> None:
    """Pre-train, then fine-tune on questions. It resumes; with no option it writes results/."""
    rows = []
    for before, source in product(objective or OBJECTIVES, words or WORDS):
        settings = {"data.words": source}
        if before != "none":
            first = vltk.train("prestu-scenes-cpu", {"task": before, "output": runs / before})
            settings["model.init"] = str(first.folder)
        tuned = [
            vltk.train(
                "prestu-scenes-vqa-cpu",
                settings | {"train.seed": seed, "output": runs / f"vqa-{before}-{source}-{seed}"},
            )
            for seed in SEEDS
        ]
        row = {"pre_training": before, "words": source}
        for metric in ("anls", "exact_match"):
            scores = [run.metrics["test"][metric] for run in tuned]
            row[metric] = {"mean": fmean(scores), "stdev": stdev(scores), "seeds": scores}
        rows.append(row | {"runs": [run.info for run in tuned]})
    if not (objective or words):
        result = {"recipe": "prestu-scenes-vqa-cpu", "notes": ["Synthetic data."], "rows": rows}
        write_json(Path(__file__).parent / "results" / "prestu-scenes-claim.json", result)


if __name__ == "__main__":
    typer.run(claim)
