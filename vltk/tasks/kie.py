"""Key information extraction: a page in, named fields out."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from vltk.console import say
from vltk.data.adapters.results_table import ORIGINAL_VALUES_COLUMN, format_original_values
from vltk.errors import name_some
from vltk.metrics.fields import Made, Value, Wanted, entity_f1, score_fields, tally_fields
from vltk.metrics.tallies import Tally
from vltk.sample import Extraction, Found, Sample, corners_of, labelled_entities
from vltk.tasks.base import Task

if TYPE_CHECKING:
    from PIL import Image

_MOST_PAGES_DRAWN = 12


class KeyInformation(Task):
    inputs = ("words", "asked_fields")
    target = "fields"
    prediction = Extraction
    answer = "fields"
    metrics = ("f1", "precision", "recall", "f1_no_spaces", "f1_no_case_spaces", "f1_by_value")
    protocols = ("strict",)

    def score(
        self,
        predictions: Sequence[Extraction | None],
        references: Sequence[Sample],
        protocol: str,
        extras: Sequence[str] = (),
    ) -> dict[str, float]:
        found = _by_true_names(predictions, references)
        exact = {name for sample in references for name in sample.fields or ()}
        if lacking := sorted(exact.difference(*found)):
            say(f"No prediction has the fields {name_some(lacking)}, so they count as missed.")
        scores = score_fields(*_as_values(found, references))
        true = [labelled_entities(sample.words or ()) for sample in references]
        made = [
            [(name, tuple(sorted(value.words or ()))) for name in each for value in each[name]]
            for each in found
        ]
        if any(true) and all(words for each in made for _, words in each):
            scores["entity_f1"] = entity_f1(made, true)
        return scores

    def tallies(
        self, predictions: Sequence[Extraction | None], references: Sequence[Sample], protocol: str
    ) -> dict[str, Tally]:
        return tally_fields(*_as_values(_by_true_names(predictions, references), references))

    def describe_target(self, sample: Sample) -> str:
        return _listed(sample.field_values())

    def describe(self, prediction: Extraction) -> str:
        return _listed({n: [v.text for v in each] for n, each in prediction.by_field().items()})

    def draw(self, source: Any, prediction: Extraction) -> Image.Image:
        from vltk.data.images import load_image  # scoring need not import Pillow
        from vltk.drawing.boxes import Mark, draw_boxes

        marks: dict[int, list[Mark]] = {}
        for colour, (name, values) in enumerate(prediction.by_field().items()):
            for value in values:
                if value.box:
                    title = name if value.score is None else f"{name} {value.score:.2f}"
                    mark = Mark(corners_of(value.box), title, colour)
                    marks.setdefault(value.page or 1, []).append(mark)
        pages = sorted(marks)[:_MOST_PAGES_DRAWN] or [1]
        return draw_boxes((load_image(source, page), marks.get(page, [])) for page in pages)

    def columns(self, fields: Mapping[str, str]) -> list[str]:
        columns = []
        for name, kind in fields.items():
            columns += [name, *[f"{name}_value"] * (kind != "text"), f"{name}_confidence"]
        if any(kind != "text" for kind in fields.values()):
            columns.append(ORIGINAL_VALUES_COLUMN)
        return list(dict.fromkeys([*columns, "review"]))

    def cells(self, row: Mapping[str, Any]) -> dict[str, Any]:
        cells: dict[str, Any] = {"review": ", ".join(row.get("review") or ())}
        for name, found in row["fields"].items():
            if isinstance(found, list):
                cells[f"{name}_value"] = [value.get("value") for value in found]
                cells[f"{name}_confidence"] = min(
                    (value.get("score") or 0 for value in found), default=None
                )
            elif found:
                cells[f"{name}_value"] = found.get("value")
                cells[f"{name}_confidence"] = found.get("score")
        values = {name: cells.get(f"{name}_value") for name in row["fields"]}
        cells[ORIGINAL_VALUES_COLUMN] = format_original_values(values)
        for name, found in row["fields"].items():  # last, as a field may be named like a column
            many = isinstance(found, list)
            cells[name] = [value["text"] for value in found] if many else found and found["text"]
        return cells


def _listed(fields: Wanted) -> str:
    return "\n  ".join(f"{name}: {' | '.join(texts):.90}" for name, texts in fields.items())


def _by_true_names(
    predictions: Sequence[Extraction | None], references: Sequence[Sample]
) -> list[dict[str, list[Found]]]:
    """A table's columns are read in lower case, and a samples file's keys as they are."""
    exact = {name: name for sample in references for name in sample.fields or ()}
    lower = {name.lower(): name for name in exact}
    found = (each.by_field() if each else {} for each in predictions)
    return [{exact.get(n) or lower.get(n.lower(), n): v for n, v in f.items()} for f in found]


def _as_values(
    found: Sequence[Mapping[str, list[Found]]], references: Sequence[Sample]
) -> tuple[list[Made], list[Wanted]]:
    def as_value(each: Found) -> Value:
        text = unicodedata.normalize("NFC", each.text.strip())
        if isinstance(each.value, str):
            return Value(text, each.score, date=each.value)
        return Value(text, each.score, number=each.value)

    made: list[Made] = [{n: list(map(as_value, each[n])) for n in each} for each in found]
    expected: list[Wanted] = [
        {
            name: [unicodedata.normalize("NFC", text) for text in texts]
            for name, texts in sample.field_values().items()
        }
        for sample in references
    ]
    return made, expected
