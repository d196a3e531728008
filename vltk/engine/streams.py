"""A stream as training sees it: checked, and read by OCR, one sample at a time."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vltk.console import progress, say
from vltk.data.adapters.base import Stream
from vltk.data.dataset import with_words
from vltk.data.images import ImageError, check_image, image_digest
from vltk.data.ocr.reader import Reader
from vltk.data.seeding import seed_from
from vltk.data.splits import MOST_UNREADABLE
from vltk.engine.recipe import DataConfig
from vltk.errors import VltkError
from vltk.registry import TASKS
from vltk.sample import Sample

_MOST_UNUSABLE = 1000  # in a row
MAX_VALIDATED_SAMPLES = 2000
_MAX_VALIDATED_GENERATED_SAMPLES = 20  # each must be rendered, and none has a file to be corrupt


@dataclass(frozen=True)
class Streamed:
    stream: Stream
    length: int
    config: DataConfig
    task: str
    held_out: set[str]  # digests
    with_ocr: bool = False

    def get(self, index: int) -> Sample | None:
        """None for a sample that is unreadable, unlabelled, or also in val or test."""
        index %= self.length
        try:
            (sample,) = with_words([self.stream[index]], self.config.words)
            if isinstance(sample.image, bytes | Path):
                check_image(sample.image)
                if image_digest(sample.image) in self.held_out:
                    return None
            if self.with_ocr and sample.words is None:
                sample.words = Reader(self.config.ocr, self.config.language).read(sample.image)
        except ImageError as error:
            say(f"Skipped in train: number {index} of the stream. {error}")
            return None
        return sample if TASKS.get(self.task)().is_labelled(sample) else None

    def validate_samples(self) -> int:
        """Apply the limit on unusable samples before training, and return how many were found.

        A long stream is checked at one index in each of `MAX_VALIDATED_SAMPLES` equal ranges. The
        indices depend only on `length`, so every process and every resumed run gets one verdict.

        Raises:
            VltkError: More than `MOST_UNREADABLE` of them are unreadable or have no label.
        """
        count = min(self.length, self._get_max_validated_count())
        errors = []
        with progress("checking train", count) as advance:
            for range_index in range(count):
                start = range_index * self.length // count
                end = (range_index + 1) * self.length // count
                if error := self._find_error(start + seed_from(range_index) % (end - start)):
                    errors.append(error)
                advance(1)
        scope = f"the {count}" if count == self.length else f"{count} checked"
        summary = (
            f"{len(errors)} of {scope} samples in train are unreadable or have no "
            f"{TASKS.get(self.task)().needs}"
        )
        if len(errors) > MOST_UNREADABLE * count:
            raise VltkError(
                f"{summary}, and at most {MOST_UNREADABLE:.0%} may be. Repair or remove them:\n  "
                + "\n  ".join(errors[:5])
            )
        if errors:
            say(f"{summary}. Such samples are skipped. {errors[0]}")
        return len(errors)

    def _get_max_validated_count(self) -> int:
        with suppress(ImageError):
            if not isinstance(self.stream[0].image, bytes | Path):
                return _MAX_VALIDATED_GENERATED_SAMPLES
        return MAX_VALIDATED_SAMPLES

    def _find_error(self, index: int) -> str | None:
        sample_name = f"number {index} of the stream"
        try:
            (sample,) = with_words([self.stream[index]], self.config.words)
            sample_name = sample.id
            if isinstance(sample.image, bytes | Path):
                check_image(sample.image)
        except ImageError as error:
            return f"{sample_name}: {error}"
        task = TASKS.get(self.task)()
        return None if task.is_labelled(sample) else f"{sample_name}: it has no {task.needs}."

    def first_usable(self, start: int) -> Sample:
        count = min(self.length, _MOST_UNUSABLE)
        for sample in filter(None, map(self.get, range(start, start + count))):
            return sample
        needs = TASKS.get(self.task)().needs
        raise VltkError(f"{count} training samples in a row are unreadable or have no {needs}.")
