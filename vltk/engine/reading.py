"""OCR on its own: inputs in, samples with their words out."""

from collections.abc import Mapping
from typing import Any

from vltk.data.images import ImageError
from vltk.data.ocr.layout import join_lines
from vltk.data.ocr.reader import Reader
from vltk.engine.inputs import as_samples, is_single
from vltk.errors import VltkError, explain
from vltk.registry import DEFAULT_LANGUAGE, DEFAULT_OCR, OCR_ENGINES
from vltk.sample import Failure, Sample, Unusable


def ocr(
    inputs: Any,
    *,
    engine: str = DEFAULT_OCR,
    language: str = DEFAULT_LANGUAGE,
    lines: bool = False,
    data_options: Mapping[str, object] | None = None,
) -> Any:
    """A Sample with `words` for a path, PIL image, array or Sample; a list for a list or folder.

    With `lines`, each entry of `words` is a whole line. A single bad input raises VltkError. In a
    list it gives a Failure, whose `error` says why.
    """
    reader = Reader(engine, language)
    results = [read_sample(reader, sample, lines) for sample in as_samples(inputs, data_options)]
    if not is_single(inputs):
        return results
    if isinstance(results[0], Failure):
        raise ImageError(results[0].error)
    return results[0]


def get_ocr_fingerprint(reader: Reader) -> tuple[object, ...]:
    """Return all that determines the words of `reader`. A spotter counts by content, not path."""
    engine_name = reader.engine if reader.engine in OCR_ENGINES.entries() else None
    return engine_name, reader.get_version()


def read_sample(reader: Reader, sample: Sample, lines: bool) -> Sample | Failure:
    """A copy of the sample with the words that `reader` finds, in place of any that it had."""
    if isinstance(sample, Unusable):
        return Failure(id=sample.id, error=sample.fault)
    try:
        words = reader.read(sample.image)
    except Exception as error:
        if isinstance(error, VltkError) and not isinstance(error, ImageError):
            raise  # the engine's own, which no other input would escape
        return Failure(id=sample.id, error=explain(error))
    return sample.model_copy(update={"words": join_lines(words) if lines else words})


def as_row(sample: Sample, result: Sample | Failure) -> dict[str, Any]:
    """A row of a samples file. Its image's path is absolute, so the file may go anywhere."""
    failed = isinstance(result, Failure)
    known = (sample if failed else result).model_dump(
        mode="json", exclude={"id", "image", "error", "fault"}, exclude_defaults=True
    )
    image = {"image": str(sample.image.expanduser().absolute())} if sample.image else {}
    return {"id": sample.id, **image, **known, **(result.to_dict() if failed else {})}
