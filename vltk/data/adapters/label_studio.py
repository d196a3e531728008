"""Label Studio's JSON export: regions with their text and labels, captions, answers and fields."""

import cmath
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from vltk.data.adapters.base import Adapter
from vltk.data.adapters.label_studio_images import ImageResolver
from vltk.data.adapters.scene_text import is_dont_care
from vltk.data.images import ImageError, image_size
from vltk.data.records import json_start, read_entries
from vltk.errors import VltkError, name_some
from vltk.registry import DEFAULT_LANGUAGE, DEFAULT_OCR
from vltk.sample import Sample, Texts, Word, corners_of, labelled_fields, parse

_EXPORTED = re.compile(rb'(?s)\[.*?("annotations"\s*:\s*\[|"annotation_id"\s*:)')
_UNSUPPORTED_TYPES = re.compile(r"(brush|bitmask|ellipse|keypoint|vector)(labels)?")
_QUESTION = re.compile(r"(?:q|question)_?(\d*)")


class _Value(BaseModel, allow_inf_nan=False):
    """Positions are percentages of the image."""

    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    rotation: float = 0  # degrees clockwise, about the top left corner
    points: list[tuple[float, float]] = []
    text: Texts = []
    choices: Texts = []
    labels: Texts = []
    rectanglelabels: Texts = []
    polygonlabels: Texts = []
    number: int | float | str | None = None
    rating: int | None = None
    datetime: str | None = None
    taxonomy: list[list[str]] = []  # each selection's path from the root

    def get_entered_values(self) -> list[str]:
        """Return the values of a TextArea, Number, Rating or DateTime control, as text."""
        number = self.number
        if isinstance(number, float):
            number = format(Decimal(repr(number)).normalize(), "f")
        values = [*self.text, number, self.rating, self.datetime]
        return [str(value) for value in values if value is not None]

    def get_selected_values(self) -> list[str]:
        """Return the values of a Choices or Taxonomy control."""
        return self.choices + [path[-1] for path in self.taxonomy if path]

    @property
    def is_region(self) -> bool:
        return bool(self.points) or "x" in self.model_fields_set

    def outline(self, width: float, height: float) -> list[tuple[float, float]]:
        across, down = width / 100, height / 100
        points = [complex(x * across, y * down) for x, y in self.points]
        if not points:
            corner, spin = (
                complex(self.x * across, self.y * down),
                cmath.rect(1, math.radians(self.rotation)),
            )
            corners = corners_of((0, 0, self.width * across, self.height * down))
            points = [corner + spin * complex(*each) for each in corners]
        return [(round(point.real, 2), round(point.imag, 2)) for point in points]


class _Result(BaseModel, allow_inf_nan=False):
    id: str | None = None  # a region's shape, label and text share one
    from_name: str = ""
    type: str = ""
    original_width: float = 0
    original_height: float = 0
    value: _Value = _Value()


class _Annotation(BaseModel):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


class LabelStudio(Adapter):
    layout = "a file that Label Studio exported as JSON, or a folder with one"
    takes_images = True
    ocr = DEFAULT_OCR, DEFAULT_LANGUAGE  # reads labelled regions that have no transcription

    def recognises(self, root: Path) -> bool:
        return bool(_exports(root))

    def read(self, root: Path) -> Iterator[Sample]:
        exports = [root] if root.is_file() else _exports(root)
        if len(exports) != 1:
            held = name_some([each.name for each in exports]) or "no export of Label Studio"
            raise VltkError(f"{root} holds {held}. Give the path of the .json file itself.")
        resolver = ImageResolver(exports[0].parent, self.images)
        for place, entry in read_entries(exports[0]):
            if "annotation_id" in entry:
                raise VltkError(f"{exports[0]} is a JSON-MIN export. Export the project as JSON.")
            with self.problems.caught():
                for sample in self._samples(parse(_Task, entry, place), place, resolver):
                    self.places[sample.split, sample.id] = place
                    yield sample

    def _samples(self, task: _Task, place: str, resolver: ImageResolver) -> Iterator[Sample]:
        image = resolver.resolve_image(task.data, place)
        keys = {
            "id": resolver.get_sample_id(image),
            "image": image,
            "split": task.data.get("split"),
        }
        done = [each for each in task.annotations if not each.was_cancelled]
        done = [each for each in done if each.ground_truth] or done
        if questions := {
            m[1]: q for key, q in task.data.items() if (m := _QUESTION.fullmatch(key))
        }:
            for count, (number, question) in enumerate(questions.items(), 1):
                answers = [
                    text
                    for name, texts in _select_controls(_get_control_values(done), "answer").items()
                    if len(questions) == 1 or re.sub(r"\D", "", name) == number
                    for text in texts
                ]
                name = f"{keys['id']}#{place.rpartition(' ')[2]}.{count}"
                yield parse(
                    Sample,
                    keys | {"id": name, "question": question, "answers": answers or None},
                    place,
                )
        elif not done:
            yield parse(Sample, keys, place)
        else:
            yield parse(Sample, keys | self._labels(done, image, place), place)

    def _labels(self, annotations: list[_Annotation], image: Path, location: str) -> dict[str, Any]:
        """Return the captions of every annotation, or the regions and fields of the last."""
        has_captions = any(name.startswith("caption") for name in _get_control_values(annotations))
        if self.target == "captions" or (has_captions and self.target is None):
            return {"captions": _get_captions(annotations) or None}
        words = _words(annotations[-1], image, location)
        fields = {
            name: values[0] if len(values) == 1 else values
            for name, values in _get_control_values(annotations[-1:]).items()
        }
        if self.target != "fields" and (words or not fields):
            return {"words": words}
        # Unless every word is outlined and transcribed, OCR must supply the page's words.
        has_all_words = any(map(_is_background, words)) and all(
            word.text for word in words if not word.ignore
        )
        self._transcribe_regions(words, image, location)
        return {
            "fields": labelled_fields(words) | fields or None,
            "words": words if has_all_words else None,
        }

    def _transcribe_regions(self, regions: list[Word], image: Path, location: str) -> None:
        """Set the text of each labelled region that has none to the OCR words centred in it."""
        blank_regions = [word for word in regions if not word.text and not _is_background(word)]
        if not blank_regions:
            return
        from shapely import MultiPoint, Polygon

        from vltk.data.ocr.reader import Reader

        try:
            ocr_words = Reader(*self.ocr).read(image)
        except ImageError as error:
            raise VltkError(f"{location}: OCR must read its regions, but {error}") from None
        centres = [(word.text, MultiPoint(word.outline()).centroid) for word in ocr_words]
        for region in blank_regions:
            if len(region.outline()) >= 3:
                polygon = Polygon(region.outline())
                region.text = " ".join(text for text, centre in centres if polygon.covers(centre))
            if not region.text:
                raise VltkError(
                    f"{location}: OCR finds no text in the region labelled '{region.label}'. "
                    "Add a transcription to that region, or delete it."
                )


def _is_background(word: Word) -> bool:
    return (word.label or "other") in ("other", "o")


def _get_control_values(annotations: list[_Annotation]) -> dict[str, list[str]]:
    """Return the values that were entered or selected for the whole image, by control name."""
    values: dict[str, list[str]] = defaultdict(list)
    for annotation in annotations:
        for result in annotation.result:
            texts = result.value.get_entered_values() + result.value.get_selected_values()
            if texts and not result.value.is_region:
                values[result.from_name.lower()] += [text.strip() for text in texts if text.strip()]
    return values


def _select_controls(values: dict[str, list[str]], prefix: str) -> dict[str, list[str]]:
    """Return the controls whose name starts with `prefix`, or all of them if there is none."""
    return {name: texts for name, texts in values.items() if name.startswith(prefix)} or values


def _get_captions(annotations: list[_Annotation]) -> list[str]:
    """Return the values of the controls named caption*; else of the TextAreas; else the choices."""
    values = _get_control_values(annotations)
    results = [result for annotation in annotations for result in annotation.result]
    names = (
        {name for name in values if name.startswith("caption")}
        or {result.from_name.lower() for result in results if result.value.text} & values.keys()
        or {result.from_name.lower() for result in results if result.value.choices}
    )
    return [text for name, texts in values.items() if name in names for text in texts]


def _words(annotation: _Annotation, image: Path, place: str) -> list[Word]:
    regions = defaultdict(list)
    for number, result in enumerate(annotation.result):
        if _UNSUPPORTED_TYPES.fullmatch(result.type):
            raise VltkError(
                f"{place}: regions of type '{result.type}' are not supported. "
                "Use rectangles or polygons."
            )
        if result.value.is_region:
            regions[result.id or number].append(result)
    if not regions:
        return []
    size: tuple[float, float]
    try:
        size = image_size(image)  # it may have been scaled since
    except ImageError:
        first = next(iter(regions.values()))[0]
        size = first.original_width, first.original_height
    words = []
    for segment, results in enumerate(regions.values()):
        values = [result.value for result in results]
        text = " ".join(
            " ".join(text for value in values for text in value.get_entered_values()).split()
        )
        labels = (each for v in values for each in v.labels + v.rectanglelabels + v.polygonlabels)
        label = next(labels, "").lower() or None
        ignore = is_dont_care(text) or label == "ignore"
        word = {"text": text, "polygon": values[0].outline(*size), "ignore": ignore}
        word |= {"label": None if ignore else label, "segment": segment}
        words.append(parse(Word, word, place))
    return words


def _exports(root: Path) -> list[Path]:
    files = [root] if root.is_file() else sorted(root.glob("[!.]*.json"))
    return [file for file in files if _EXPORTED.match(json_start(file))]
