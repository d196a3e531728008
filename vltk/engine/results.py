"""What a run leaves about each split: predictions, tallies, and examples for its report."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from vltk.console import say
from vltk.engine.comparing import tallies_file, write_tallies
from vltk.engine.decoding import decode_samples
from vltk.engine.scoring import Scores
from vltk.errors import explain
from vltk.files import json_line, write_text
from vltk.metrics.tallies import Tally
from vltk.models.base import Model
from vltk.registry import TASKS
from vltk.report.page import Example
from vltk.sample import Prediction, Sample

_SHOWN = 4  # of the best, and of the worst


class SplitResults:
    def __init__(
        self,
        task: str,
        samples: Sequence[Sample],
        predictions: Sequence[Prediction],
        scores: Scores,
    ) -> None:
        self.task, self.rules = task, TASKS.get(task)()
        self.predictions, self.scores = predictions, scores
        pairs = [p for p in zip(samples, predictions, strict=True) if self.rules.is_labelled(p[0])]
        self.labelled = [sample for sample, _ in pairs]
        self.made = [None if prediction.error else prediction for _, prediction in pairs]
        self.tallies: dict[str, Tally] = {}
        if pairs:
            self.tallies = self.rules.tallies(self.made, self.labelled, scores["protocol"])

    def write(self, folder: Path, split: str, fingerprint: str) -> None:
        if self.predictions:
            rows = "".join(json_line(prediction.to_dict()) for prediction in self.predictions)
            write_text(folder / f"predictions-{split}.jsonl", rows)
        if self.tallies:
            words = self.scores["words"]
            setting = {"task": self.task, "protocol": self.scores["protocol"], "words": words}
            file, target = tallies_file(folder, split), self.rules.target
            write_tallies(file, self.tallies, self.labelled, target, data=fingerprint, **setting)

    def examples(self, model: Model) -> Iterator[Example]:
        """The best and the worst by the task's first metric, predicted again for their drawings."""
        for metric, tally in list(self.tallies.items())[:1]:
            rows = np.array(tally.rows)
            alone = tally.pool(rows)
            ranked = [
                at for at in np.argsort(-alone, kind="stable") if self.made[at] and rows[at].any()
            ]
            best, worst = ranked[: min(_SHOWN, (len(ranked) + 1) // 2)], ranked[::-1]
            chosen = best + [at for at in worst if at not in best][:_SHOWN]
            for at in chosen:
                sample, group = self.labelled[at], "Best" if at in best else "Worst"
                try:
                    yield Example(
                        group, f"{sample.id}: {metric} {alone[at]:.1f}", *self._shown(model, sample)
                    )
                except Exception as error:  # a picture must not cost a run its results
                    say(f"{sample.id} could not be drawn: {explain(error)}")

    def _shown(self, model: Model, sample: Sample) -> tuple[str, str, Image.Image]:
        # Not as a Path, whose cached features would lack what a drawing needs.
        image = str(sample.image) if isinstance(sample.image, Path) else sample.image
        (made,) = decode_samples(model, self.task, [sample.model_copy(update={"image": image})])
        rules = self.rules
        return rules.describe(made), rules.describe_target(sample), rules.draw(image, made)
