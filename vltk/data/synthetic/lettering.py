"""Draws words on textured backgrounds. A scene is a pure function of its split and number."""

import math
import string
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vltk.data.seeding import chance_from
from vltk.sample import Split, Word

_ASSETS = Path(__file__).parent / "assets"
FONTS = tuple(sorted(path.name for path in _ASSETS.glob("*.?tf")))
LOWEST, HIGHEST = 16, 40  # a word's ink from top to bottom, in pixels, before it is turned
MOST_TURN = 10.0  # degrees
_DRAWN_AT = 48  # the font size that words are scaled from
_LEAST_CONTRAST = 60  # between the brightness of a word and of the background, out of 255
_RANDOM_CHARACTERS = string.ascii_uppercase + string.digits
_GAP = 3  # pixels between words

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Canvas:
    width: int = 224
    height: int = 224
    fewest: int = 3  # words
    most: int = 8
    longest: int = 8  # characters in a word


def draw_scene(rng: Random, split: Split, canvas: Canvas) -> tuple[Image.Image, list[Word]]:
    """The image, and its words with a box, a polygon from the top left, and a `height`."""
    count, places = rng.randint(canvas.fewest, canvas.most), None
    while places is None:
        texts = _choose_texts(rng, split, count, canvas.longest)
        inks = [_ink(text, rng.choice(FONTS)) for text in texts]
        ceilings = range(HIGHEST, LOWEST, -4)  # a crowded scene starts again with smaller words
        places = next(filter(None, (_arrange(rng, inks, canvas, top) for top in ceilings)), None)
    image, brightness = _background(rng, canvas)
    words = []
    for text, ink, place in zip(texts, inks, places, strict=True):
        turned = ink.resize(place.size, Image.Resampling.BILINEAR).rotate(
            place.turn, Image.Resampling.BILINEAR, expand=True
        )
        corner = round(place.x - turned.width / 2), round(place.y - turned.height / 2)
        image.paste(_contrasting(rng, brightness), corner, turned)
        words.append(place.word(text))
    return image, words


def split_of(text: str) -> Split:
    """Each string, in any letter case, belongs to one split alone."""
    chance = chance_from("scene text", text.lower())
    return "test" if chance < 0.15 else "val" if chance < 0.25 else "train"


@dataclass(frozen=True)
class _Place:
    x: float  # the centre
    y: float
    size: tuple[int, int]
    turn: float  # degrees, anticlockwise
    reach: tuple[float, float]  # half the width and height of the turned word's bounds

    def touches(self, other: _Place) -> bool:
        return (
            abs(self.x - other.x) < self.reach[0] + other.reach[0] + 3 * _GAP
            and abs(self.y - other.y) < self.reach[1] + other.reach[1] + _GAP
        )

    def word(self, text: str) -> Word:
        spin = complex(math.cos(angle := math.radians(self.turn)), -math.sin(angle))
        corners = [
            complex(self.x, self.y) + spin * complex(x * self.size[0], y * self.size[1]) / 2
            for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))
        ]
        polygon = [(round(corner.real, 1), round(corner.imag, 1)) for corner in corners]
        xs, ys = zip(*polygon, strict=True)
        box = (min(xs), min(ys), max(xs), max(ys))
        return Word(text=text, box=box, polygon=polygon, height=self.size[1])


def _arrange(
    rng: Random, inks: list[Image.Image], canvas: Canvas, ceiling: int
) -> list[_Place] | None:
    """Random places. A word that finds no room is drawn smaller; None if even that fails."""
    places: list[_Place] = []
    for ink in inks:
        tallest = rng.randint(LOWEST, ceiling)
        for attempt in range(40):
            height = max(LOWEST, tallest - attempt // 2)
            width = round(height * ink.width / ink.height)
            turn = rng.uniform(-MOST_TURN, MOST_TURN)
            cos, sin = math.cos(math.radians(turn)), abs(math.sin(math.radians(turn)))
            across, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
            if 2 * across + 2 > canvas.width or 2 * down + 2 > canvas.height:
                continue
            x = rng.uniform(across + 1, canvas.width - across - 1)
            y = rng.uniform(down + 1, canvas.height - down - 1)
            place = _Place(x, y, (width, height), turn, (across, down))
            if not any(place.touches(other) for other in places):
                places.append(place)
                break
        else:
            return None
    return places


def _choose_texts(rng: Random, split: Split, count: int, longest: int) -> list[str]:
    """Different strings: English words and random ones, by turns."""
    texts: dict[str, str] = {}
    first = rng.randrange(2)
    while len(texts) < count:
        text = _choose_text(rng, split, longest, english=len(texts) % 2 == first)
        texts.setdefault(text.lower(), text)
    return list(texts.values())


def _choose_text(rng: Random, split: Split, longest: int, english: bool) -> str:
    if english:
        return rng.choice([str.lower, str.title, str.upper])(rng.choice(_english(split, longest)))
    while True:
        text = "".join(rng.choices(_RANDOM_CHARACTERS, k=rng.randint(3, longest)))
        if split_of(text) == split:
            return text


@cache
def _english(split: Split, longest: int) -> list[str]:
    words = (_ASSETS / "words.txt").read_text(encoding="ascii").split()
    return [word for word in words if len(word) <= longest and split_of(word) == split]


@cache
def _glyph(character: str, font: str) -> Image.Image:
    face = ImageFont.truetype(_ASSETS / font, _DRAWN_AT, layout_engine=ImageFont.Layout.BASIC)
    right = max(face.getlength(character), face.getbbox(character)[2])
    left = min(0, face.getbbox(character)[0])
    glyph = Image.new("L", (math.ceil(right - left), round(1.25 * _DRAWN_AT)))
    ImageDraw.Draw(glyph).text((-left, 0.9 * _DRAWN_AT), character, 255, face, anchor="ls")
    return glyph


def _ink(text: str, font: str) -> Image.Image:
    """The word as a mask, cut to its ink."""
    glyphs = [_glyph(character, font) for character in text]
    mask, left = Image.new("L", (sum(glyph.width for glyph in glyphs), glyphs[0].height)), 0
    for glyph in glyphs:
        mask.paste(glyph, (left, 0))
        left += glyph.width
    return mask.crop(mask.getbbox())


def _background(rng: Random, canvas: Canvas) -> tuple[Image.Image, float]:
    """Blotches under a finer grain, both between two colours; and its mean brightness."""
    size = canvas.width, canvas.height

    def noise(finest: float, coarsest: float) -> Image.Image:
        cells = [max(2, round(side / rng.uniform(finest, coarsest))) for side in size]
        grid = Image.frombytes("L", (cells[0], cells[1]), rng.randbytes(cells[0] * cells[1]))
        return grid.resize(size, Image.Resampling.BILINEAR)

    texture = Image.blend(noise(12, 60), noise(1.5, 8), rng.uniform(0.25, 0.6))
    middle = np.array([rng.uniform(0, 255) for _ in "RGB"])
    swing = np.array([rng.choice([-1, 1]) * rng.uniform(25, 70) for _ in "RGB"])
    palette = (middle + np.linspace(-1, 1, 256)[:, None] * swing).clip(0, 255)
    texture.putpalette(palette.astype(np.uint8).tobytes())
    return texture.convert("RGB"), _brightness(tuple(middle))


def _contrasting(rng: Random, brightness: float) -> Colour:
    while True:
        red, green, blue = rng.randbytes(3)
        if abs(_brightness((red, green, blue)) - brightness) >= _LEAST_CONTRAST:
            return red, green, blue


def _brightness(colour: tuple[float, ...]) -> float:
    return 0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2]
