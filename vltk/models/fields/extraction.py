"""From the units' scores to fields with their text, value, place and confidence."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from vltk.data.layout import Layout, union
from vltk.metrics.values import meanings, shape_of, typed_value
from vltk.models.config import ModelConfig
from vltk.models.fields import spans
from vltk.models.fields.amount_spans import resolve_amount
from vltk.models.fields.date_spans import is_inside_date, resolve_date
from vltk.models.fields.schema import FieldSchema, Schema
from vltk.sample import Extraction, Found

_SURE = 8.0  # log-odds beyond this tell no more
_NEARLY = 1.5  # an absent field this close to its threshold is worth a look


class FieldsConfig(ModelConfig):
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        None, description="dmy, mdy or ymd; null gives 03/04/18 no typed value"
    )
    review_below: float = Field(0.9, ge=0, le=1, description="less confident fields need review")


class ExtractionConfig(FieldsConfig):
    whole_segments: bool = Field(False, description="a value is always one given segment")


class Proposal(NamedTuple):
    text: str
    units: list[int]
    evidence: float
    features: list[float]  # what its confidence is made from
    value_text: str  # what its typed value is parsed from; "" for no value
    is_sign_ambiguous: bool = False


def propose(
    schema: Schema, config: ExtractionConfig, layout: Layout, scores: spans.UnitScores
) -> dict[str, list[Proposal]]:
    """Each field's possible values, before any threshold."""
    if not layout.units:
        return {name: [] for name in schema.fields}
    segments = spans.whole_segments(layout, scores) if config.whole_segments else []
    proposals = {}
    for column, (name, field) in enumerate(schema.fields.items()):
        if config.whole_segments:
            candidates = segments[column]
            if not field.repeated:
                candidates = sorted(candidates, key=lambda each: each.evidence)[-1:]
        elif field.repeated:
            candidates = spans.repeated_values(layout, scores, column)
        else:
            candidates = [spans.single_value(layout, scores, column, field.kind)]
        proposals[name] = [
            build_proposal(schema, name, layout, candidate, keep_units=config.whole_segments)
            for candidate in candidates
        ]
    return proposals


def extract(
    schema: Schema,
    config: FieldsConfig,
    layout: Layout,
    proposed: Mapping[str, list[Proposal]],
    asked: Sequence[str] | None = None,
) -> Extraction:
    fields: dict[str, Found | list[Found] | None] = {}
    review = []
    for name, proposals in proposed.items():
        if asked and name not in asked:
            continue
        field = schema.fields[name]
        convention = config.date_order if field.kind == "date" else field.decimal_mark
        accepted = [proposal for proposal in proposals if proposal.evidence > field.threshold]
        values = []
        for proposal in accepted:
            value = typed_value(proposal.value_text, field.kind, convention, field.month_languages)
            if proposal.is_sign_ambiguous:
                value = None
            values.append(_found(layout, proposal, schema.confidence, value))
        fields[name] = None if not values else values if field.repeated else values[0]
        nearly = any(each.evidence > field.threshold - _NEARLY for each in proposals)
        unsure = any((value.score or 0) < config.review_below for value in values)
        is_sign_ambiguous = any(proposal.is_sign_ambiguous for proposal in accepted)
        if unsure or is_sign_ambiguous or (not values and (field.expected or nearly)):
            review.append(name)
    return Extraction(fields=fields, review=review)


def build_proposal(
    schema: Schema,
    name: str,
    layout: Layout,
    candidate: spans.Candidate,
    *,
    generated_text: str = "",
    keep_units: bool = False,
) -> Proposal:
    """Complete `candidate` to a whole date or amount, and compute its confidence features.

    A candidate that was generated and not copied has `generated_text` and no units. With
    `keep_units`, the candidate may gain a sign but loses no unit.
    """
    field, units = schema.fields[name], candidate.units
    value_text, is_sign_ambiguous = None, False
    if units and field.kind == "date" and not keep_units:
        units = list(resolve_date(layout, units))
    elif units and field.kind == "amount":
        amount = resolve_amount(
            layout,
            units,
            detached_dash=field.detached_dash,
            ignore_sign=field.is_unsigned,
            join_spaced_groups=not field.repeated,
        )
        units = sorted({*amount.units, *(units if keep_units else ())})
        value_text, is_sign_ambiguous = amount.value_text, amount.is_sign_ambiguous
        if shape_of(layout.text(units)) not in field.shapes and is_inside_date(layout, units):
            units, value_text = candidate.units, ""
    scores = [layout.units[index].score for index in units]
    on_page = _trimmed(layout.text(units) if units else generated_text, field)
    text = schema.memory.mend_spacing(name, on_page)
    if field.kind != "text" and meanings(on_page, field.kind) != meanings(text, field.kind):
        text = on_page if meanings(on_page, field.kind) else text
    if value_text is None or not meanings(on_page, field.kind):
        value_text = text  # correct spacing may make it readable: "9 .00"
    features = [
        1.0,
        max(-_SURE, min(_SURE, candidate.margin)),
        log_odds(schema.memory.trust(name, on_page)),
        log_odds(min(scores, default=1)) - log_odds(1),
        float(field.kind != "text" and not meanings(text, field.kind)),
        max(-_SURE, min(0, candidate.evidence - 1)),  # the best of bad candidates is still bad
    ]
    return Proposal(text, units, candidate.evidence, features, value_text, is_sign_ambiguous)


def _trimmed(text: str, field: FieldSchema) -> str:
    """A date that is glued to its time keeps the end that has a shape known from train."""
    if field.kind != "date" or meanings(text, "date"):
        return text
    ends = (end for size in range(len(text) - 1, 5, -1) for end in (text[:size], text[-size:]))
    return next((e for e in ends if shape_of(e) in field.shapes and meanings(e, "date")), text)


def _found(
    layout: Layout, proposal: Proposal, weights: Sequence[float], value: str | float | None
) -> Found:
    units = [layout.units[index] for index in proposal.units]
    score = round(1 / (1 + math.exp(-np.dot(weights, proposal.features))), 4)
    found = Found(text=proposal.text, value=value, score=score)
    if units:
        found.page, found.words = units[0].page, list(dict.fromkeys(unit.word for unit in units))
    if units and layout.has_boxes:
        left, top, right, bottom = (round(max(0, x), 1) for x in union([u.shown for u in units]))
        found.box = left, top, right, bottom
    return found


def log_odds(chance: float) -> float:
    chance = min(0.999, max(0.001, chance))
    return math.log(chance / (1 - chance))
