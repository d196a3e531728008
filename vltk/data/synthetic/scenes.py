"""Generated scenes of words, each with boxes, a question and captions. Train is a stream."""

from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from random import Random

from pydantic import Field

from vltk.data.adapters.base import AdapterOptions, Stream
from vltk.data.seeding import seed_from
from vltk.data.synthetic.base import Generated
from vltk.data.synthetic.lettering import Canvas, draw_scene
from vltk.files import json_line, write_text
from vltk.sample import Sample, Split, Word

_VERSION = 1  # a new number for new scenes
_CLEAR_LEAD = 10  # pixels by which a word must be the highest or the leftmost to be asked for
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight")


class SceneOptions(AdapterOptions):
    size: tuple[int, int] = (224, 224)  # width, height
    words: tuple[int, int] = (3, 8)  # the fewest and the most in a scene
    longest: int = Field(8, ge=3, le=8)  # characters in a word
    train: int = Field(1_000_000, ge=1)  # scenes
    val: int = Field(300, ge=1)
    test: int = Field(1000, ge=0)

    @property
    def canvas(self) -> Canvas:
        return Canvas(*self.size, *self.words, self.longest)


class Scenes(Generated):
    Options = SceneOptions
    options: SceneOptions

    def default_root(self) -> Path:
        options, canvas = self.options, self.options.canvas
        name = "-".join(map(str, (_VERSION, *astuple(canvas), options.val, options.test)))
        sizes: dict[Split, int] = {"val": options.val, "test": options.test}
        self.stream = _Train(options.train, canvas)
        self.notes.append("The data is synthetic: generated scenes of words.")
        return self.written_once(f"scenes-{name}", lambda file: write_scenes(file, sizes, canvas))


class _Train(Stream):
    def __init__(self, length: int, canvas: Canvas) -> None:
        self.length, self.canvas = length, canvas
        self.identity = f"scenes {_VERSION} {length} {astuple(canvas)}"

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> Sample:
        return make_scene("train", index, self.canvas)


def write_scenes(samples: Path, sizes: dict[Split, int], canvas: Canvas) -> None:
    """Write a samples file, and a folder of images for each split beside it."""
    rows = []
    for split, size in sizes.items():
        (samples.parent / split).mkdir(parents=True, exist_ok=True)
        for scene in (make_scene(split, index, canvas) for index in range(size)):
            scene.image.save(samples.parent / scene.id, compress_level=1)
            row = scene.model_dump(exclude={"id", "image"}, exclude_defaults=True)
            rows.append(json_line({"image": scene.id} | row))
    write_text(samples, "".join(rows))


def make_scene(split: Split, index: int, canvas: Canvas) -> Sample:
    rng = Random(seed_from("scene", split, index, astuple(canvas)))
    image, words = draw_scene(rng, split, canvas)
    downwards = sorted(words, key=lambda word: _bounds(word)[1] + _bounds(word)[3])
    questions = list(_questions(rng, words))
    question, answer = rng.choice(questions or [("How many words are there?", str(len(words)))])
    count = f"{_NUMBERS[len(words)]} word{'s' * (len(words) > 1)}"
    return Sample(
        id=f"{split}/{index:04}.png",
        image=image,
        split=split,
        words=words,
        question=question,
        answers=[answer],
        captions=[
            f"{count} with {downwards[0].text} at the top",
            f"{count} with {downwards[-1].text} at the bottom",
        ],
    )


def _questions(rng: Random, words: list[Word]) -> Iterator[tuple[str, str]]:
    """Those with one clear answer. Some follow from the words in order; others need the image."""
    for side, (place, sign) in enumerate((("left", 1), ("top", 1), ("right", -1), ("bottom", -1))):
        first, *others = sorted(words, key=lambda word: sign * _bounds(word)[side])
        if all(abs(_bounds(each)[side] - _bounds(first)[side]) >= _CLEAR_LEAD for each in others):
            yield f"Which word is at the {place}?", first.text
    initials = [word.text[0].upper() for word in words]
    if alone := [at for at, initial in enumerate(initials) if initials.count(initial) == 1]:
        text = words[rng.choice(alone)].text
        yield f"Which word starts with {text[0]}?", text


def _bounds(word: Word) -> tuple[float, float, float, float]:
    assert word.box is not None
    return word.box
