"""What passes between adapters, tasks and models: samples in, predictions out."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from vltk.errors import VltkError
from vltk.in_memory_files import TemporaryPath, read_in_memory_file

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
_SPLIT_SPELLINGS = {"training": "train", "validation": "val", "valid": "val", "dev": "val"}
_SPLIT_SPELLINGS["testing"] = "test"
MAX_WORDS = 50_000  # on a page; a broadsheet's holds about 10,000
MAX_NESTING = 100  # of the values of unknown keys


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_list[Item](value: Item | list[Item] | None) -> list[Item]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _normalize_image(value: object) -> object:
    if isinstance(value, Path):
        return value
    if isinstance(value, str | os.PathLike):
        return Path(value)
    return read_in_memory_file(value)


def id_of(image: Path) -> str:
    """Bytes of a name that are not UTF-8, as from an old zip file, are spelled out."""
    return os.fsencode(image.as_posix()).decode(errors="backslashreplace")


def split_named(name: str) -> Split | None:
    """The split that a file's or a folder's name stands for, if any."""
    return next((split for split in SPLITS if split == _as_split(name)), None)


def _as_split(value: object) -> object:
    if not isinstance(value, str):
        return value
    name = value.strip().lower()
    return _SPLIT_SPELLINGS.get(name, name) or None


Texts = Annotated[list[str], BeforeValidator(_listed)]


class Record(BaseModel):
    """A row of JSON Lines. Unknown keys are kept."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, allow_inf_nan=False)

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Word(Record):
    """Text in an image. Coordinates are pixels of the image as a viewer shows it."""

    text: str = ""
    box: tuple[float, float, float, float] | None = None
    polygon: list[tuple[float, float]] | None = None
    ignore: bool = False
    label: str | None = None
    segment: int | str | None = None
    page: int | None = Field(None, ge=1)  # from 1; null is the first
    score: float | None = None  # the OCR engine's

    def outline(self) -> list[tuple[float, float]]:
        return self.polygon or (corners_of(self.box) if self.box else [])


def corners_of(box: Sequence[float]) -> list[tuple[float, float]]:
    """Clockwise from the top left."""
    left, top, right, bottom = box
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def labelled_entities(words: Sequence[Word]) -> list[tuple[str, tuple[int, ...]]]:
    """Each run of words with one label in one segment: the label, and the words' indices.

    "O" and "other" are no label. The prefixes "B-" and "I-" are understood.
    """
    entities: list[tuple[str, tuple[int, ...]]] = []
    last = None
    for index, word in enumerate(words):
        if not word.text.strip():
            continue
        tag = word.label or "O"
        label = tag[2:] if tag.startswith(("B-", "I-")) else tag
        key = (label, word.segment, word.page)
        if label.lower() not in ("o", "other"):
            earlier = entities.pop()[1] if key == last and not tag.startswith("B-") else ()
            entities.append((label, (*earlier, index)))
        last = key
    return entities


def labelled_fields(words: Sequence[Word]) -> dict[str, str | list[str] | None]:
    texts: dict[str, list[str]] = {}
    for label, indices in labelled_entities(words):
        texts.setdefault(label, []).append(
            " ".join(" ".join(words[i].text for i in indices).split())
        )
    return {label: each[0] if len(each) == 1 else each for label, each in texts.items()}


class Sample(Record):
    """An image with whatever is known of it. A task says which parts are targets."""

    id: str = ""
    image: Annotated[Any, BeforeValidator(_normalize_image)] = None  # what `load_image` takes
    split: Annotated[Split | None, BeforeValidator(_as_split)] = None
    captions: Texts | None = None
    question: str | None = None
    answers: Texts | None = None
    fields: dict[str, str | list[str] | None] | None = None
    words: list[Word] | None = None
    asked_fields: Texts | None = None  # extract only these

    @model_validator(mode="after")
    def _fill_in(self) -> Sample:
        has_own_path = isinstance(self.image, Path) and not isinstance(self.image, TemporaryPath)
        if not self.id and has_own_path:
            self.id = id_of(self.image)
        if self.words or self.model_extra:
            _check_limits(self)
        if self.fields is None and self.words and any(word.label for word in self.words):
            self.fields = labelled_fields(self.words)
        return self

    def field_values(self) -> dict[str, list[str]]:
        """Each field's values, of which an absent field has none."""
        return {
            name: [text.strip() for text in _as_list(value) if text.strip()]
            for name, value in (self.fields or {}).items()
        }


class Unusable(Sample):
    """Stands in the place of an input that could not be read, so that it costs only its own row."""

    fault: str


def _check_limits(sample: Sample) -> None:
    words = sample.words or []
    if len(words) > MAX_WORDS or sum(len(word.text) for word in words) > 10 * MAX_WORDS:
        counts: Counter[int] = Counter()
        for word in words:
            counts[word.page or 1] += 1 + len(word.text) // 10  # an entry may be a whole line
        if (most := counts.most_common(1)[0])[1] > MAX_WORDS:
            raise VltkError(f"page {most[0]} has more than {MAX_WORDS:,} words. Split it.")
    level: list[Any] = [each.model_extra for each in (sample, *words) if each.model_extra]
    for _ in range(MAX_NESTING):
        holders = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [v for each in holders for v in each if isinstance(v, dict | list)]):
            return
    raise VltkError(f"its brackets are nested more than {MAX_NESTING} deep.")


class Prediction(Record):
    id: str = ""
    error: str | None = Field(None, repr=False)
    words_dropped: int | None = Field(None, repr=False)  # the input's, where they did not all fit
    note: str | None = Field(None, repr=False)  # what a person should know about this result


class Caption(Prediction):
    caption: str
    score: float | None = None
    # A (word, map) pair for each word. A map is a 2-D array of weights over `attention_box`,
    # which is (left, top, right, bottom) in fractions of the image.
    attention: list[tuple[str, Any]] | None = Field(None, exclude=True, repr=False)
    attention_box: tuple[float, float, float, float] = Field((0, 0, 1, 1), exclude=True, repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Caption) and self.to_dict() == other.to_dict()


class Answer(Prediction):
    question: str | None = None
    answer: str
    score: float | None = None


class Transcript(Prediction):
    text: str  # the words that were read, between spaces
    score: float | None = None


class Region(Record):
    """Text that a detector found. A `box` may stand in for the polygon."""

    polygon: list[tuple[float, float]] = Field(min_length=1)
    score: float | None = None
    text: str | None = None
    text_score: float | None = None  # the spotter's confidence in the text

    @model_validator(mode="before")
    @classmethod
    def _from_box(cls, given: Any) -> Any:
        box = given.get("box") if isinstance(given, dict) and not given.get("polygon") else None
        return given | {"polygon": corners_of(box)} if isinstance(box, list | tuple) else given


class Detections(Prediction):
    words: list[Region]


class Filled(Record):
    masked: str  # the word as the model saw it
    character: str
    score: float | None = None


class Completion(Prediction):
    words: list[Filled]
    image_vector: list[float] | None = Field(None, repr=False)
    text_vector: list[float] | None = Field(None, repr=False)
    # A (title, map) pair for the image encoder, then one for each word.
    attention: list[tuple[str, Any]] = Field([], exclude=True, repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Completion) and self.to_dict() == other.to_dict()


class Found(Record):
    """One value of a field. A bare string is read as its text."""

    text: str
    value: float | str | None = None  # a number, or an ISO date, where the text has one reading
    score: float | None = None
    box: tuple[float, float, float, float] | None = None
    page: int | None = None
    words: list[int] | None = None  # indices into the sample's words, given or read by OCR

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        return {"text": given} if isinstance(given, str | int | float) else given


class Extraction(Prediction):
    fields: dict[str, Found | list[Found] | None]
    review: list[str] | None = None  # the fields that a person should check

    def by_field(self) -> dict[str, list[Found]]:
        """Each field's values, of which an absent field has none."""
        return {
            name: [found for found in _as_list(value) if found.text.strip()]
            for name, value in self.fields.items()
        }


class Failure(Prediction):
    """Stands in the place of an input that could not be predicted."""

    error: str

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"There is no '{name}' for {self.id}: {self.error}")


def parse[Parsed: BaseModel](
    kind: type[Parsed], row: Mapping[str, Any], place: str = "", prefix: str = ""
) -> Parsed:
    """Check what a user wrote, naming its `place` and its key, after `prefix`, if it is wrong."""
    try:
        return kind.model_validate(row)
    except ValidationError as error:
        problem = error.errors()[0]
    except VltkError as error:
        raise VltkError(f"{place or 'A sample'}: {error}") from None
    key = prefix + ".".join(map(str, problem["loc"]))
    reason = (
        "It should be an object, in braces" if problem["type"] == "model_type" else problem["msg"]
    )
    fault = f"{problem['input']!r:.60}. {reason}"
    subject = f"'{key}'" if key else "the content"
    message = f"{subject} is {'missing' if problem['type'] == 'missing' else fault}."
    raise VltkError(f"{place}: {message}" if place else message)
