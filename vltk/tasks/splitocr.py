"""Pre-training on an image's own words: given the first few in reading order, read the rest."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from vltk.data.layout import reading_order
from vltk.data.seeding import seed_from
from vltk.metrics.tallies import Tally
from vltk.metrics.words import count_hits, word_f1
from vltk.sample import Sample, Transcript, Word
from vltk.tasks.base import Task, normalize_unicode

if TYPE_CHECKING:
    from PIL import Image


def words_in_order(sample: Sample) -> list[str]:
    words = [word for word in sample.words or () if not word.ignore]
    return [text for index in reading_order(words) for text in words[index].text.split()]


class SplitOcr(Task):
    inputs = ()
    target = "words"
    prediction = Transcript
    answer = "text"
    metrics = ("word_f1", "word_precision", "word_recall")
    protocols = ("exact",)
    self_labelled = True
    needs = "'words' with a 'text'"

    def cut(self, count: int, chance: int) -> int:
        """How many of `count` words are given. At least one is left to read."""
        return chance % max(1, count)

    def is_labelled(self, sample: Sample) -> bool:
        if sample.words is None:
            return sample.image is not None
        return any(word.text.strip() and not word.ignore for word in sample.words)

    def without_targets(self, sample: Sample) -> Sample:
        given = [Word(text=text) for text in self._parts(sample)[0]]
        return Sample.model_construct(id=sample.id, image=sample.image, words=given)

    def score(
        self,
        predictions: Sequence[Transcript | None],
        references: Sequence[Sample],
        protocol: str,
        extras: Sequence[str] = (),
    ) -> dict[str, float]:
        return word_f1(*self._as_words(predictions, references))

    def tallies(
        self, predictions: Sequence[Transcript | None], references: Sequence[Sample], protocol: str
    ) -> dict[str, Tally]:
        return {
            "word_f1": Tally.f1(
                list(map(count_hits, *self._as_words(predictions, references), strict=True))
            )
        }

    def describe_target(self, sample: Sample) -> str:
        return " ".join(self._parts(sample)[1])

    def describe(self, prediction: Transcript) -> str:
        return prediction.text

    def draw(self, source: Any, prediction: Transcript) -> Image.Image:
        from vltk.data.images import load_image  # scoring need not import Pillow
        from vltk.drawing.titles import draw_titled

        return draw_titled(load_image(source), prediction.text)

    def _as_words(
        self, predictions: Sequence[Transcript | None], references: Sequence[Sample]
    ) -> tuple[list[list[str]], list[list[str]]]:
        texts = [prediction.text if prediction else "" for prediction in predictions]
        predicted = [normalize_unicode(text).split() for text in texts]
        expected = [list(map(normalize_unicode, self._parts(sample)[1])) for sample in references]
        return predicted, expected

    def _parts(self, sample: Sample) -> tuple[list[str], list[str]]:
        """The cut follows from the id, so that scores repeat."""
        texts = words_in_order(sample)
        cut = self.cut(len(texts), seed_from("splitocr", sample.id))
        return texts[:cut], texts[cut:]


class PlainOcr(SplitOcr):
    def cut(self, count: int, chance: int) -> int:
        return 0
