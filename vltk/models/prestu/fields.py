"""What PreSTU learns of a data set's fields apart from weights, and its tokens as their values."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from vltk.data.layout import Layout, granularity_of, lay_out_loosely
from vltk.files import json_line, read_json, write_text
from vltk.metrics.values import meanings
from vltk.models.fields.aligner import kind_of
from vltk.models.fields.amount_spans import resolve_amount
from vltk.models.fields.extraction import Proposal, build_proposal, log_odds
from vltk.models.fields.field_types import infer_field_type
from vltk.models.fields.schema import FieldSchema, Schema, learn_schema
from vltk.models.fields.search import Search, Span
from vltk.models.fields.spans import Candidate
from vltk.models.prestu.search import Hypothesis
from vltk.models.prestu.spelling import Spelling
from vltk.models.prestu.typed_copying import complete_copy, find_typed_spans, is_labelled
from vltk.sample import Sample, parse

_FILE = "fields.json"
_ALWAYS = -1e9  # a threshold that every value passes
_UNLIKELY = -4.0  # log-odds; an untrained model must write something, even for an absent field
_AS_WRITTEN = [0.0, 1.0, 0.0, 0.0, 0.0, 0.0]  # weights that make confidence the tokens' probability


class _Saved(BaseModel):
    copies: bool
    learned: Schema


class Fields:
    def __init__(self, schema: Schema | None = None, copies: bool = False) -> None:
        self.schema, self.copies = schema or Schema(), copies
        self._spans: dict[tuple[str, str, str], list[Span]] = defaultdict(list)

    @classmethod
    def learn(cls, train: Sequence[Sample], copy_words: bool) -> Self:
        """To be copied, values are placed on their pages. Otherwise they are learned as typed."""
        train = [sample for sample in train if sample.fields is not None]
        words = [word for sample in train for word in sample.words or ()]
        if not (copy_words and words):
            return cls(_as_typed(train))
        layouts = [lay_out_loosely(sample.words or ()) for sample in train]
        schema, placed = learn_schema(train, layouts, granularity_of(words))
        fields = cls(schema, copies=True)
        for sample, placements in zip(train, placed, strict=True):
            for each in placements:
                fields._spans[_key(sample, each.name)].append(each.spans[0] if each.spans else ())
        return fields

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = parse(_Saved, read_json(folder / _FILE), str(folder / _FILE))
        return cls(saved.learned, saved.copies)

    def save(self, folder: Path) -> None:
        saved = _Saved(copies=self.copies, learned=self.schema)
        write_text(folder / _FILE, json_line(saved.model_dump()))

    @property
    def known(self) -> Mapping[str, FieldSchema]:
        return self.schema.fields

    def spans(self, sample: Sample, name: str) -> list[Span]:
        """Where each of a training sample's values stands. One that does not has no units."""
        return self._spans.get(_key(sample, name), [])

    def propose(
        self, layout: Layout, written: Mapping[str, Hypothesis], spelling: Spelling
    ) -> tuple[Schema, dict[str, list[Proposal]]]:
        """Each field's values, with the schema to read them by. Untrained, that is made up here."""
        schema = self.schema if self.known else Schema(confidence=_AS_WRITTEN)
        proposals: dict[str, list[Proposal]] = {}
        for name, hypothesis in written.items():
            spans = hypothesis.state.values if hypothesis.state else ()
            texts = [layout.text(span) for span in spans]
            if not hypothesis.state:
                texts = [t.strip() for t in spelling.decode(hypothesis.tokens).split("\n") if t]
            if not self.known:
                schema.fields[name] = _field(
                    infer_field_type(name), repeated=False, expected=True, threshold=_UNLIKELY
                )
            evidence = log_odds(math.exp(hypothesis.log_prob / max(1, len(texts))))
            field, proposals[name] = schema.fields[name], []
            for span, text in zip(spans or [()] * len(texts), texts, strict=True):
                is_sign_ambiguous = False
                if not self.known and span and not re.search(r"\d", text):
                    span = complete_copy(layout, span, find_typed_spans(layout, field.kind))
                    text = layout.text(span)
                if field.kind == "amount" and not (field.repeated and span):
                    span, is_sign_ambiguous = _select_occurrence(layout, name, field, span, text)
                candidate = Candidate(list(span), evidence, evidence)
                proposal = build_proposal(schema, name, layout, candidate, generated_text=text)
                if is_sign_ambiguous:
                    proposal = proposal._replace(is_sign_ambiguous=True)
                has_value = field.kind != "text" and meanings(proposal.value_text, field.kind)
                if (
                    not self.known
                    and has_value
                    and proposal.units
                    and is_labelled(layout, proposal.units, name)
                ):
                    # Flan-T5 gives foreign notation a low probability, which the score keeps.
                    proposal = proposal._replace(evidence=max(evidence, 0.0))
                proposals[name].append(proposal)
        return schema, proposals


def _select_occurrence(
    layout: Layout, name: str, field: FieldSchema, span: Span, text: str
) -> tuple[Span, bool]:
    """Return the occurrence of the amount `text` to read, and whether its sign is ambiguous.

    The decoder generates text and no position. If occurrences differ in sign, those whose row
    contains the field's `name` decide.
    """
    signs = {}
    for occurrence in Search(layout).exact(text):
        amount = resolve_amount(
            layout, occurrence, detached_dash=field.detached_dash, ignore_sign=field.is_unsigned
        )
        signs[occurrence] = (amount.is_negative, amount.is_sign_ambiguous)
    if all(sign == (False, False) for sign in signs.values()):
        return span, False
    if len(set(signs.values())) == 1:
        return span or next(iter(signs)), False
    name_words = set(re.findall(r"[^\W\d_]+", name.casefold()))
    row_words = defaultdict(set)
    for unit in layout.units:
        row_words[unit.row].add(unit.text.casefold())
    match_counts = {
        occurrence: len(name_words & row_words[layout.units[occurrence[0]].row])
        for occurrence in signs
    }
    max_count = max(match_counts.values())
    labelled = [occurrence for occurrence in signs if match_counts[occurrence] == max_count]
    return labelled[0], len({signs[occurrence] for occurrence in labelled}) > 1


def _key(sample: Sample, name: str) -> tuple[str, str, str]:
    return sample.id, str(sample.image), name


def _field(kind: str, repeated: bool, expected: bool, threshold: float = _ALWAYS) -> FieldSchema:
    return FieldSchema.model_validate(
        {"kind": kind, "repeated": repeated, "expected": expected, "threshold": threshold}
    )


def _as_typed(train: Sequence[Sample]) -> Schema:
    texts: dict[str, list[str]] = defaultdict(list)
    listed = set()
    for sample in train:
        for name, values in sample.field_values().items():
            texts[name] += values
            listed |= {name} if isinstance((sample.fields or {})[name], list) else set()
    return Schema(
        fields={
            name: _field(kind_of(values), name in listed, expected=len(values) >= len(train))
            for name, values in texts.items()
            if values
        }
    )
