"""Text detection, which outlines an image's words, and spotting, which also reads them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from vltk.errors import VltkError
from vltk.metrics.detection import Text, pooled, tally_detection, tally_spotting
from vltk.metrics.tallies import Tally
from vltk.sample import Detections, Region, Sample, Word, parse
from vltk.tasks.base import Task, normalize_unicode

if TYPE_CHECKING:
    from PIL import Image

Texts = list[list[Text]]  # of each image


class Detection(Task):
    inputs = ()
    target = "words"
    prediction = Detections
    answer = "words"
    metrics = ("hmean", "precision", "recall")
    protocols: ClassVar[tuple[str, ...]] = ("iou", "deteval")
    needs = "'words' that each have a 'box' or a 'polygon'"

    def is_labelled(self, sample: Sample) -> bool:
        """An empty list is a label. Words with no positions are none."""
        return sample.words is not None and all(w.ignore or w.outline() for w in sample.words)

    def score(
        self,
        predictions: Sequence[Detections | None],
        references: Sequence[Sample],
        protocol: str,
        extras: Sequence[str] = (),
    ) -> dict[str, float]:
        return pooled(self._count_by_sample(predictions, references, protocol))

    def tallies(
        self, predictions: Sequence[Detections | None], references: Sequence[Sample], protocol: str
    ) -> dict[str, Tally]:
        counts = self._count_by_sample(predictions, references, protocol)
        return {"hmean": Tally("hmean", [list(map(float, row)) for row in counts])}

    def _count_by_sample(
        self, predictions: Sequence[Detections | None], references: Sequence[Sample], protocol: str
    ) -> list[tuple[float, ...]]:
        """Match each page separately, and sum the counts over each sample's pages."""
        sample_indices, predicted_pages, expected_pages = [], [], []
        texts = zip(*as_texts(predictions, references), strict=True)
        for index, (predicted, expected) in enumerate(texts):
            predicted_by_page, expected_by_page = (
                _group_by_page(predicted),
                _group_by_page(expected),
            )
            for page in sorted({1, *predicted_by_page, *expected_by_page}):
                sample_indices.append(index)
                predicted_pages.append(predicted_by_page[page])
                expected_pages.append(expected_by_page[page])
        page_counts = np.array(self._counts(predicted_pages, expected_pages, protocol), float)
        sample_counts = np.zeros((len(references), page_counts.shape[1]))
        np.add.at(sample_counts, sample_indices, page_counts)
        return list(map(tuple, sample_counts.tolist()))

    def _counts(self, found: Texts, true: Texts, protocol: str) -> list[tuple[float, ...]]:
        return tally_detection(found, true, protocol)

    def describe(self, prediction: Detections) -> str:
        texts = [region.text for region in prediction.words if region.text]
        return " ".join(texts) or f"{len(prediction.words)} regions of text"

    def draw(self, source: Any, prediction: Detections) -> Image.Image:
        from vltk.data.images import load_image  # scoring need not import Pillow
        from vltk.drawing.boxes import Mark, draw_boxes

        marks = [
            Mark(region.polygon, region.text or "", colour)
            for colour, region in enumerate(prediction.words)
        ]
        return draw_boxes([(load_image(source), marks)])

    def columns(self, fields: Mapping[str, str]) -> list[str]:
        raise VltkError("Polygons do not fit a spreadsheet. Write a .jsonl file.")


class Spotting(Detection):
    protocols = ("iou", "word-spotting")

    def _counts(self, found: Texts, true: Texts, protocol: str) -> list[tuple[float, ...]]:
        for name, side in (("references", true), ("predictions", found)):
            texts = [each.text for image in side for each in image if not each.ignore]
            if texts and not any(texts):
                raise VltkError(f"No word of the {name} has a 'text'. Score them as detection.")
        return tally_spotting(found, true, protocol)


def as_texts(
    predictions: Sequence[Detections | None], references: Sequence[Sample]
) -> tuple[Texts, Texts]:
    predicted = [
        [
            Text(word.polygon, normalize_unicode(word.text or ""), page=_get_page(word))
            for word in prediction.words
        ]
        if prediction
        else []
        for prediction in predictions
    ]
    expected = [
        [
            Text(word.outline(), normalize_unicode(word.text), word.ignore, word.page or 1)
            for word in sample.words or ()
        ]
        for sample in references
    ]
    return predicted, expected


def _get_page(region: Region) -> int:
    """Return the extra key `page`, which `vltk ocr` writes, or 1."""
    page = (region.model_extra or {}).get("page")
    if page is None:
        return 1
    return parse(Word, {"page": page}, "A predicted word").page or 1


def _group_by_page(texts: Sequence[Text]) -> defaultdict[int, list[Text]]:
    pages = defaultdict(list)
    for text in texts:
        pages[text.page].append(text)
    return pages
