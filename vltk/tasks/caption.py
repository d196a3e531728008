"""Captioning: an image in, a sentence out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from vltk.console import say
from vltk.metrics.captions import PROTOCOLS, detect_protocol, score_captions, tally_captions
from vltk.metrics.tallies import Tally
from vltk.sample import Caption, Sample
from vltk.tasks.base import Task, normalize_unicode

if TYPE_CHECKING:
    from PIL import Image


class Captioning(Task):
    inputs = ("words",)
    target = "captions"
    prediction = Caption
    answer = "caption"
    metrics = ("cider", "bleu1", "bleu2", "bleu3", "bleu4", "rouge_l")
    extra_metrics = ("meteor",)
    protocols = PROTOCOLS

    def get_default_protocol(self, references: Sequence[Sample]) -> str:
        return detect_protocol(sample.captions or () for sample in references)

    def is_labelled(self, sample: Sample) -> bool:
        return any(caption.strip() for caption in sample.captions or ())

    def score(
        self,
        predictions: Sequence[Caption | None],
        references: Sequence[Sample],
        protocol: str,
        extras: Sequence[str] = (),
    ) -> dict[str, float]:
        if len(references) == 1:
            say("CIDEr weighs words by their rarity among the images, so one image scores 0.")
        if protocol == "coco" and self.get_default_protocol(references) != "coco":
            say(
                "The references are in a script without spaces between words, which the protocol "
                "'coco' does not segment. Use --protocol character unless both sides are segmented."
            )
        candidates, captions = _as_texts(predictions, references)
        return score_captions(candidates, captions, meteor="meteor" in extras, protocol=protocol)

    def tallies(
        self, predictions: Sequence[Caption | None], references: Sequence[Sample], protocol: str
    ) -> dict[str, Tally]:
        return tally_captions(*_as_texts(predictions, references), protocol)

    def describe(self, prediction: Caption) -> str:
        return prediction.caption

    def draw(self, source: Any, prediction: Caption) -> Image.Image:
        from vltk.data.images import load_image  # scoring need not import Pillow
        from vltk.drawing.attention import draw_attention

        maps = prediction.attention or []
        return draw_attention(
            load_image(source), prediction.caption, maps, prediction.attention_box
        )


def _as_texts(
    predictions: Sequence[Caption | None], references: Sequence[Sample]
) -> tuple[list[str], list[list[str]]]:
    return (
        [normalize_unicode(prediction.caption) if prediction else "" for prediction in predictions],
        [
            [normalize_unicode(text) for text in sample.captions or () if text.strip()]
            for sample in references
        ],
    )
