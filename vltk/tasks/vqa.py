"""Visual question answering: an image and a question in, a short answer out."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from vltk.console import say
from vltk.errors import name_some
from vltk.metrics.answers import ANNOTATORS, PROTOCOLS, score_answers
from vltk.metrics.tallies import Tally
from vltk.sample import Answer, Sample
from vltk.tasks.base import Task, normalize_unicode

if TYPE_CHECKING:
    from PIL import Image


class QuestionAnswering(Task):
    inputs = ("question", "words")
    target = "answers"
    prediction = Answer
    answer = "answer"
    metrics = ("anls", "vqa_accuracy", "exact_match")  # ANLS first: it needs only one answer
    protocols = PROTOCOLS

    def is_labelled(self, sample: Sample) -> bool:
        return any(answer.strip() for answer in sample.answers or ())

    def metrics_for(self, references: Sequence[Sample]) -> tuple[str, ...]:
        is_full = all(len(sample.answers or ()) == ANNOTATORS for sample in references)
        return self.metrics if is_full else ("anls", "exact_match")

    def score(
        self,
        predictions: Sequence[Answer | None],
        references: Sequence[Sample],
        protocol: str,
        extras: Sequence[str] = (),
    ) -> dict[str, float]:
        odd = [sample.id for sample in references if len(sample.answers or ()) != ANNOTATORS]
        if 0 < len(odd) < len(references):
            say(f"There is no vqa_accuracy, as these lack exactly ten answers: {name_some(odd)}.")
        return score_answers(
            [
                normalize_unicode(prediction.answer) if prediction else None
                for prediction in predictions
            ],
            [list(map(normalize_unicode, sample.answers or ())) for sample in references],
            protocol,
        )

    def tallies(
        self, predictions: Sequence[Answer | None], references: Sequence[Sample], protocol: str
    ) -> dict[str, Tally]:
        pairs = zip(predictions, references, strict=True)
        alone = [self.score([made], [sample], protocol) for made, sample in pairs]
        names = self.metrics_for(references)
        return {name: Tally.mean([each[name] / 100 for each in alone]) for name in names}

    def describe(self, prediction: Answer) -> str:
        return f"{prediction.question or ''} {prediction.answer}".strip()

    def columns(self, fields: Mapping[str, str]) -> list[str]:
        return ["question", "answer", "score", "note"]

    def draw(self, source: Any, prediction: Answer) -> Image.Image:
        from vltk.data.images import load_image  # scoring need not import Pillow
        from vltk.drawing.titles import draw_titled

        return draw_titled(load_image(source), self.describe(prediction))
