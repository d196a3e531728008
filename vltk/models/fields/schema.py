"""All that a field extractor learns from its data apart from weights."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from vltk.console import say
from vltk.data.layout import Granularity, Layout
from vltk.errors import VltkError
from vltk.metrics.dates import parse_date
from vltk.metrics.values import amount_readings, meanings, shape_of, typed_value
from vltk.models.fields.aligner import (
    CLOSE,
    Placement,
    align,
    find_unsigned_fields,
    is_negative_amount,
    kind_of,
)
from vltk.models.fields.amount_affixes import DashRole
from vltk.models.fields.amount_spans import resolve_amount
from vltk.models.fields.memory import Memory, Pair
from vltk.sample import Sample

# The weights of a proposal's features. Validation moves them, as far as its size warrants.
UNCALIBRATED = (-1.5, 0.4, 0.6, 0.35, -2.0, 1.0)
_CHANCE = 0.25  # a column of row numbers or notes may align this often by accident
_USUAL = 0.95  # a field on this share of the pages is expected on every one


class FieldSchema(BaseModel):
    kind: Literal["text", "date", "amount"]
    repeated: bool
    expected: bool
    threshold: float  # the log-odds below which it is absent
    decimal_mark: str | None = None  # where every training page agrees on one
    is_unsigned: bool = False  # its amounts are typed without the sign that the page has
    detached_dash: DashRole | None = None  # the role of the dash in "Total - 5.00"
    month_languages: list[str] = []  # to select a month where a name such as "lip" has several
    shapes: list[str] = []  # of dates and amounts, such as "99/99/9999"
    values: int = 0  # in train
    placed: int = 0
    close: int = 0


class Schema(BaseModel):
    granularity: Granularity = "words"
    fields: dict[str, FieldSchema] = {}
    confidence: list[float] = list(UNCALIBRATED)
    memory: Memory = Memory()


def learn_schema(
    samples: Sequence[Sample], layouts: Sequence[Layout], granularity: Granularity
) -> tuple[Schema, list[list[Placement]]]:
    """Place the samples' values, say how that went, and learn what the fields are like."""
    values: dict[str, list[list[str]]] = defaultdict(list)
    for sample in samples:
        for name, texts in sample.field_values().items():
            values[name].append(texts)
    flat = {name: [text for texts in values[name] for text in texts] for name in values}
    kinds = {name: kind_of(texts) for name, texts in flat.items() if texts}
    placed = align(samples, layouts, kinds)
    unsigned_names = find_unsigned_fields(samples, layouts, kinds)
    pairs, close = [], Counter[str]()
    for layout, placements in zip(layouts, placed, strict=True):
        for each in (each for each in placements if each.spans):
            pairs.append(Pair(each.name, layout.text(each.spans[0]), each.typed))
            close[each.name] += each.distance(layout) <= CLOSE

    schema = Schema(granularity=granularity, memory=Memory.learn(pairs))
    for name, texts in flat.items():
        found = [pair.found for pair in pairs if pair.name == name]
        if not found or len(found) < _CHANCE * len(texts):
            say(
                f"The field '{name}' {'rarely' if found else 'never'} aligns: {len(found)} of its "
                f"{len(texts)} values are on their pages. It is left out of the model, and counts "
                "as missed in the scores until you remove it."
            )
            continue
        listed = any(isinstance((sample.fields or {}).get(name), list) for sample in samples)
        expected = sum(map(bool, values[name])) >= _USUAL * len(samples)
        kind = kinds[name]
        schema.fields[name] = FieldSchema(
            kind=kind,
            repeated=listed,
            expected=expected,
            threshold=-3.0 if expected and not listed else -0.5,
            decimal_mark=_decimal_mark(found) if kind == "amount" else None,
            is_unsigned=name in unsigned_names,
            detached_dash=_learn_dash_role(name, layouts, placed) if kind == "amount" else None,
            month_languages=_learn_month_languages(name, pairs) if kind == "date" else [],
            shapes=sorted({shape_of(t) for t in found if kind != "text" and meanings(t, kind)}),
            values=len(texts),
            placed=len(found),
            close=close[name],
        )
    if not schema.fields:
        raise VltkError(
            "No typed value was found on its page. Check that each row names the right file, "
            "and look at what `vltk ocr` reads there."
        )
    _report(schema)
    return schema, placed


def _decimal_mark(texts: Sequence[str]) -> str | None:
    marks = {mark for text in texts if len(each := amount_readings(text)) == 1 for mark in each}
    return marks.pop() if len(marks) == 1 else None


def _learn_dash_role(
    name: str, layouts: Sequence[Layout], placed: Sequence[Sequence[Placement]]
) -> DashRole | None:
    """Return the role of an ambiguous dash, if all the values of the field `name` agree on it."""
    roles: set[DashRole] = set()
    for layout, placements in zip(layouts, placed, strict=True):
        for placement in placements:
            if placement.name != name or not placement.spans:
                continue
            if resolve_amount(layout, placement.spans[0]).is_sign_ambiguous:
                roles.add("sign" if is_negative_amount(placement.typed) else "separator")
    return roles.pop() if len(roles) == 1 else None


def _learn_month_languages(name: str, pairs: Sequence[Pair]) -> list[str]:
    """Return the languages that explain every month name of the field `name` in training."""
    language_sets = []
    for pair in (pair for pair in pairs if pair.name == name):
        expected = meanings(pair.typed, "date")
        languages = {
            r.language for r in parse_date(pair.found) if r.language and r.value in expected
        }
        if languages:
            language_sets.append(languages)
    return sorted(set.intersection(*language_sets)) if language_sets else []


def _report(schema: Schema) -> None:
    say("Values placed on their pages; the others are left out of the loss:")
    width = max(map(len, schema.fields))
    for name, field in schema.fields.items():
        say(
            f"  {name:<{width}}  {field.kind:<6}  {field.placed} of {field.values} "
            f"({field.placed / field.values:.1%}), {field.close / field.values:.1%} within an "
            f"edit distance of {CLOSE}"
        )


def has_ambiguous_dates(samples: Sequence[Sample], schema: Schema) -> bool:
    return any(
        typed_value(text, "date") is None and meanings(text, "date")
        for sample in samples
        for name, texts in sample.field_values().items()
        for text in texts
        if name in schema.fields and schema.fields[name].kind == "date"
    )
