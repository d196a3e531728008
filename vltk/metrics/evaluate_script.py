"""The `evaluate.Metric` behind every caption module. Its configuration name picks the scores."""

from collections.abc import Sequence
from typing import Any

import datasets
import evaluate

from vltk.errors import VltkError, suggest
from vltk.metrics.captions import score_captions
from vltk.metrics.evaluate_modules import SCORES_OF_MODULE

_INPUTS = """
Args:
    predictions: one raw caption for each image.
    references: a list of raw captions for each image.
Returns:
    A dict of scores, each multiplied by 100.
"""


class CaptionMetric(evaluate.Metric):  # type: ignore[misc]  # evaluate ships no types
    """Caption scores under the COCO protocol."""

    def add_batch(self, *, predictions: Any = None, references: Any = None, **inputs: Any) -> None:
        """Add some images' captions to the corpus that `compute` will score."""
        # evaluate checks the first row only, and would split a later string into its letters.
        if references is not None and any(isinstance(image, str) for image in references):
            raise VltkError("Give each image's references as a list, even if there is only one.")
        super().add_batch(predictions=predictions, references=references, **inputs)

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description=f"{', '.join(self._score_names())} under the COCO caption protocol.",
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features(predictions=text, references=datasets.Sequence(text)),
        )

    def _compute(
        self, *, predictions: Sequence[str], references: Sequence[Sequence[str]]
    ) -> dict[str, float]:
        names = self._score_names()
        scores = score_captions(predictions, references, meteor="meteor" in names)
        return {name: scores[name] for name in names}

    def _score_names(self) -> tuple[str, ...]:
        name = "captions" if self.config_name == "default" else self.config_name
        if name not in SCORES_OF_MODULE:
            raise VltkError(f"There is no metric '{name}'. {suggest(name, SCORES_OF_MODULE)}")
        return SCORES_OF_MODULE[name]
