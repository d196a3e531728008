"""Pre-training from words without positions: fill in each word's masked character."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from vltk.data.seeding import seed_from
from vltk.errors import VltkError
from vltk.metrics.retrieval import recall_at_1
from vltk.metrics.tallies import Tally
from vltk.sample import Completion, Sample, Word
from vltk.tasks.base import Task

if TYPE_CHECKING:
    from PIL import Image

MASK = "\N{OBJECT REPLACEMENT CHARACTER}"


def words_of(sample: Sample) -> list[str]:
    texts = (word.text.replace(MASK, "") for word in sample.words or () if not word.ignore)
    return [each for text in texts for each in unicodedata.normalize("NFC", text).split()]


def masked(word: str, at: int) -> tuple[str, str]:
    """The word with its mask, and the hidden character."""
    return word[:at] + MASK + word[at + 1 :], word[at]


def _count_solved(completion: Completion | None, puzzles: list[tuple[str, str]]) -> int:
    filled = [(word.masked, word.character) for word in completion.words] if completion else []
    return sum(made == puzzle for made, puzzle in zip(filled, puzzles, strict=False))


class MaskedCharacters(Task):
    inputs = ()
    target = "words"
    prediction = Completion
    answer = "words"
    metrics = ("char_accuracy", "retrieval_at_1")
    protocols = ("exact",)
    self_labelled = True
    needs = "'words' with a 'text'"

    def is_labelled(self, sample: Sample) -> bool:
        return sample.image is not None if sample.words is None else bool(words_of(sample))

    def without_targets(self, sample: Sample) -> Sample:
        words = [Word(text=text) for text, _ in self._puzzles(sample)]
        return Sample.model_construct(id=sample.id, image=sample.image, words=words)

    def score(
        self,
        predictions: Sequence[Completion | None],
        references: Sequence[Sample],
        protocol: str,
        extras: Sequence[str] = (),
    ) -> dict[str, float]:
        """A metric is left out where no prediction has what it needs, as after an ablation."""
        made = [prediction or Completion(words=[]) for prediction in predictions]
        puzzles = list(map(self._puzzles, references))
        hits = sum(map(_count_solved, made, puzzles, strict=True))
        pairs = [
            (each.image_vector, each.text_vector)
            for each, own in zip(made, puzzles, strict=True)
            if own
        ]
        scores = {}
        if any(each.words for each in made):
            scores["char_accuracy"] = 100 * hits / max(1, sum(map(len, puzzles)))
        if any(image and text for image, text in pairs):
            scores["retrieval_at_1"] = recall_at_1(pairs)
        return scores or dict.fromkeys(self.metrics, 0.0)

    def tallies(
        self, predictions: Sequence[Completion | None], references: Sequence[Sample], protocol: str
    ) -> dict[str, Tally]:
        pairs = zip(predictions, map(self._puzzles, references), strict=True)
        rows = [(_count_solved(made, puzzles), len(puzzles)) for made, puzzles in pairs]
        has_decoder = any(each and each.words for each in predictions)
        return {"char_accuracy": Tally("ratio", rows)} if has_decoder else {}

    def describe(self, prediction: Completion) -> str:
        return " ".join(
            word.masked.replace(MASK, f"[{word.character}]") for word in prediction.words
        )

    def draw(self, source: Any, prediction: Completion) -> Image.Image:
        from vltk.data.images import load_image  # scoring need not import Pillow
        from vltk.drawing.attention import draw_attention

        return draw_attention(load_image(source), "", prediction.attention)

    def columns(self, fields: Mapping[str, str]) -> list[str]:
        raise VltkError("Vectors and masked words do not fit a spreadsheet. Write a .jsonl file.")

    def _puzzles(self, sample: Sample) -> list[tuple[str, str]]:
        """The masks follow from the id, so that scores repeat."""
        return [
            masked(word, seed_from("masked-chars", sample.id, number) % len(word))
            for number, word in enumerate(words_of(sample))
        ]
