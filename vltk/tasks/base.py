"""What a task defines."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from vltk.errors import VltkError, suggest
from vltk.sample import Prediction, Sample, Word

if TYPE_CHECKING:
    from PIL import Image

    from vltk.metrics.tallies import Tally

_WORD_INPUTS = Word.model_fields.keys() - {"label"}


def normalize_unicode(text: str) -> str:
    """Return `text` in NFC, so that composed and decomposed accents compare equal."""
    return unicodedata.normalize("NFC", text)


class Task(ABC):
    """Which parts of a sample are inputs and targets, and how a prediction is scored and drawn."""

    inputs: ClassVar[tuple[str, ...]]  # the keys that a model may see, beside `id` and `image`
    target: ClassVar[str]
    prediction: ClassVar[type[Prediction]]
    answer: ClassVar[str]  # the key of a prediction that is compared with the target
    metrics: ClassVar[tuple[str, ...]]  # higher is better; the first chooses the best model
    extra_metrics: ClassVar[tuple[str, ...]] = ()  # computed only on request
    protocols: ClassVar[tuple[str, ...]]  # the first is the default
    self_labelled: ClassVar[bool] = False  # the target is the image's words, which OCR can supply

    @property
    def needs(self) -> str:
        """What makes a sample labelled, for messages."""
        return f"'{self.target}'"

    def is_labelled(self, sample: Sample) -> bool:
        return getattr(sample, self.target, None) is not None

    def without_targets(self, sample: Sample) -> Sample:
        """Keep only the inputs: an unknown key, too, could give the answer away."""
        keys = ("id", "image", *self.inputs)
        kept: dict[str, Any] = {key: getattr(sample, key, None) for key in keys}
        if kept.get("words"):
            kept["words"] = [
                Word.model_construct(**{key: getattr(word, key) for key in _WORD_INPUTS})
                if word.label or word.model_extra
                else word
                for word in kept["words"]
            ]
        return Sample.model_construct(**kept)

    def metrics_for(self, references: Sequence[Sample]) -> tuple[str, ...]:
        """Those of `metrics` that these references allow."""
        return self.metrics

    def choose_protocol(
        self, asked: str | None, of_dataset: str | None = None, references: Sequence[Sample] = ()
    ) -> str:
        """Return `asked`, or else the data set's protocol, or else the default for `references`."""
        if asked is not None and asked not in self.protocols:
            raise VltkError(f"There is no protocol '{asked}'. {suggest(asked, self.protocols)}")
        if asked:
            return asked
        if of_dataset in self.protocols:
            return of_dataset
        return self.get_default_protocol(references)

    def get_default_protocol(self, references: Sequence[Sample]) -> str:
        return self.protocols[0]

    @abstractmethod
    def score(
        self,
        predictions: Sequence[Any | None],
        references: Sequence[Sample],
        protocol: str,
        extras: Sequence[str] = (),
    ) -> dict[str, float]:
        """Metrics x100 for predictions in the references' order, with None for a missing one."""

    def tallies(
        self, predictions: Sequence[Any | None], references: Sequence[Sample], protocol: str
    ) -> dict[str, Tally]:
        """The main metrics by sample, for `vltk compare` and a report's best and worst."""
        return {}

    def describe_target(self, sample: Sample) -> str:
        if self.target == "words":
            return " ".join(word.text for word in sample.words or () if not word.ignore)
        target = getattr(sample, self.target)
        return (
            " | ".join(dict.fromkeys(map(str, target))) if isinstance(target, list) else str(target)
        )

    @abstractmethod
    def describe(self, prediction: Any) -> str:
        """The prediction in one line."""

    @abstractmethod
    def draw(self, source: Any, prediction: Any) -> Image.Image:
        """The prediction over its input, which is anything that `load_image` takes."""

    def columns(self, fields: Mapping[str, str]) -> list[str]:
        """A spreadsheet's columns, for a model that has fields of these names and kinds."""
        return [self.answer, "score"]

    def cells(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """A prediction's row by those columns."""
        return {key: row.get(key) for key in self.columns({})}
