"""From a sample to PreSTU's inputs: pixels, a prompt with the words, and what to write."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from vltk.data.images import load_image
from vltk.data.layout import Layout, lay_out_loosely
from vltk.errors import VltkError, suggest
from vltk.models.fields.field_types import infer_field_type
from vltk.models.prestu import untrained
from vltk.models.prestu.config import PreSTUConfig
from vltk.models.prestu.copying import CopyGuide, PageTokens
from vltk.models.prestu.fields import Fields
from vltk.models.prestu.prompts import DOCUMENT_QUESTION, END, STYLES, fill
from vltk.models.prestu.search import Request
from vltk.models.prestu.spelling import Spelling
from vltk.models.prestu.typed_copying import find_typed_spans
from vltk.models.processor import Batch, Item, Processor
from vltk.sample import Sample
from vltk.tasks.splitocr import PlainOcr, SplitOcr, words_in_order

_READING_TASKS = {"splitocr": SplitOcr(), "ocr": PlainOcr()}


class Target(NamedTuple):
    opening: list[int]  # given to the decoder, and not learned
    tokens: list[int]


@dataclass
class Query:
    """One input of the encoder, with all that the decoder writes from it."""

    tokens: list[int]
    page: PageTokens | None = None  # the units that fit
    words_dropped: int = 0
    requests: list[Request] = field(default_factory=lambda: [Request()])
    targets: list[Target] = field(default_factory=list)


class PreSTUProcessor(Processor):
    def __init__(self, config: PreSTUConfig, spelling: Spelling, fields: Fields) -> None:
        self.config, self.spelling, self.fields = config, spelling, fields
        self.style = STYLES[config.prompts]
        self.is_untrained = False

    def expand(self, sample: Sample, task: str) -> list[Sample]:
        if task != "caption":
            return [sample]
        captions = [caption for caption in sample.captions or () if caption.strip()]
        return [sample.model_copy(update={"captions": [caption]}) for caption in captions]

    def check_question(self, sample: Sample) -> None:
        question = _question(sample, "vqa")
        try:
            self._fill("vqa", question, [])
        except VltkError as error:
            raise VltkError(f"The sample {sample.id}: {error}") from None

    def inputs(self, sample: Sample, task: str) -> Item:
        if task in _READING_TASKS:
            return self._item(sample, [self._continuation(task, words_in_order(sample))])
        if self.is_untrained:
            return self._untrained_inputs(sample, task)
        layout, copies = lay_out_loosely(sample.words or ()), self.fields.copies and task == "kie"
        query = self._ask(task, _question(sample, task), layout, copies)
        if task != "kie":
            return self._item(sample, [query])
        names = list(dict.fromkeys(sample.asked_fields or self.fields.known))
        for name in set(names) - self.fields.known.keys():
            raise VltkError(f"The model has no field '{name}'. {suggest(name, self.fields.known)}")
        query.requests = [self._request(name, query.page) for name in names]
        return self._item(sample, [query], layout=layout, names=names)

    def example(self, sample: Sample, task: str, rng: Random) -> Item:
        if task in _READING_TASKS:
            texts = words_in_order(sample)
            cut = _READING_TASKS[task].cut(len(texts), rng.getrandbits(62))
            query, text = self._continuation(task, texts[:cut]), " ".join(texts[cut:])
        else:
            layout, copies = lay_out_loosely(sample.words or ()), self.fields.copies
            query = self._ask(task, _question(sample, task), layout, copies and task == "kie")
            if task == "kie":
                query.targets = self._field_targets(sample, query.page)
                return self._item(sample, [query])
            text = rng.choice((sample.answers if task == "vqa" else sample.captions) or [""])
        tokens = [*self.spelling.encode(text), self.spelling.end]
        query.targets = [Target([], tokens[: self.config.max_output_tokens + 1])]
        return self._item(sample, [query])

    def collate(self, items: Sequence[Item]) -> Batch:
        pixels = [item.pop("pixels") for item in items if "pixels" in item]
        images = torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2) if pixels else None
        return {"pixels": images, "items": list(items)}

    def _item(self, sample: Sample, queries: list[Query], **context: object) -> Item:
        item = {"queries": queries, **context}
        if self.config.image_tokens:
            size = self.config.image_size
            image = load_image(sample.image, at_least=max(size))
            item["pixels"] = np.asarray(image.resize(size, Image.Resampling.BICUBIC))
        return item

    def _untrained_inputs(self, sample: Sample, task: str) -> Item:
        """A question for each field, or the sample's own. Each answer is copied from the words."""
        words, names = sample.words or [], list(dict.fromkeys(sample.asked_fields or ()))
        if task == "kie" and not names:
            raise VltkError("Say which fields to find: add --field NAME, or fields= in Python.")
        is_sign = task == "vqa" and untrained.is_a_scene(words)
        layout = lay_out_loosely(untrained.legible(words) if is_sign else words)
        questions = (
            map(untrained.question_for, map(untrained.in_latin, names))
            if task == "kie"
            else [_question(sample, task)]
        )
        template = "vqa" if is_sign else DOCUMENT_QUESTION
        queries = [self._ask(template, untrained.in_latin(q), layout, True) for q in questions]
        for name, query in zip(names if task == "kie" else (), queries, strict=False):
            spans = find_typed_spans(layout, infer_field_type(name))
            if spans and query.page is not None:  # with none, any text is copied, without a value
                allowed_units = {index for span in spans for index in span}
                guide = CopyGuide(query.page, self.spelling, allowed_units=allowed_units)
                query.requests = [Request(guide=guide)]
        return self._item(sample, queries, layout=layout, names=names)

    def _continuation(self, task: str, texts: list[str]) -> Query:
        words = [self._break(self.style.word_break) + self.spelling.encode_word(t) for t in texts]
        tokens, count = self._fill(task, "", words)
        return Query(tokens, words_dropped=len(words) - count)

    def _ask(self, task: str, question: str, layout: Layout, copies: bool) -> Query:
        """A copy takes its letter case from the page, so the model may read the easier one."""
        case = untrained.without_capitals if self.is_untrained else str.lower if copies else str
        page, units, words = PageTokens.of(layout, self.spelling, case), layout.units, []
        for at, unit in enumerate(units):
            mark = self.style.word_break if unit.spaced else ""
            if at and unit.line != units[at - 1].line and task != "kie":
                mark = self.style.line_break or mark
            words.append(self._break(mark) + page.inside[at])
        tokens, count = self._fill(task, question, words)
        query = Query(tokens, words_dropped=sum(unit.spaced for unit in units[count:]))
        if copies:
            query.page = page.first(count)
            query.requests = [Request(guide=CopyGuide(query.page, self.spelling))]
        return query

    def _fill(self, task: str, question: str, words: list[list[int]]) -> tuple[list[int], int]:
        return fill(self.style, self.spelling, task, question, words, self.config.max_input_tokens)

    def _break(self, mark: str) -> list[int]:
        return [self.spelling.end] if mark == END else self.spelling.encode_word(mark, False)

    def _request(self, name: str, page: PageTokens | None) -> Request:
        repeated = self.fields.known[name].repeated
        guide = page and CopyGuide(page, self.spelling, optional=True, repeated=repeated)
        return Request(self.spelling.encode(f"{name}:"), guide)

    def _field_targets(self, sample: Sample, page: PageTokens | None) -> list[Target]:
        """A field teaches nothing if one of its values is not within the input."""
        targets, spelling = [], self.spelling
        for name in self.fields.known:
            if page is None:
                values = [spelling.encode(text) for text in sample.field_values().get(name, ())]
            else:
                spans = self.fields.spans(sample, name)
                if not all(span and max(span) < len(page.lines) for span in spans):
                    continue
                values = [page.spell(span) for span in sorted(spans)]
            joined = [token for value in values for token in (spelling.separator, *value)]
            targets.append(Target(spelling.encode(f"{name}:"), [*joined[1:], spelling.end]))
        return targets


def _question(sample: Sample, task: str) -> str:
    question = (sample.question or "").strip() if task == "vqa" else ""
    if task == "vqa" and not question:
        raise VltkError(f"{sample.id} has no 'question'.")
    return question
