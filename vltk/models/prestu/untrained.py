"""What makes a Flan-T5 that never saw an image useful on OCR words."""

import unicodedata
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean

from vltk.errors import VltkError
from vltk.sample import Word

_MOST_SCENE_LINES, _MOST_SCENE_WORDS = 30, 80
_LEAST_SCORE = 0.85


def is_a_scene(words: Sequence[Word]) -> bool:
    """As against a document."""
    count = sum(len(word.text.split()) for word in words)
    return len({word.segment for word in words}) < _MOST_SCENE_LINES and count < _MOST_SCENE_WORDS


def legible(words: Sequence[Word]) -> Sequence[Word]:
    """Without doubtful lines, lone letters and other scripts, unless nothing else is left."""
    kept = []
    for _, group in groupby(words, lambda word: word.segment):
        line = list(group)
        text = "".join(word.text for word in line)
        is_sure = fmean(1 if word.score is None else word.score for word in line) >= _LEAST_SCORE
        is_readable = any(each.isascii() and each.isalnum() for each in text)
        if is_sure and is_readable and (len(text) > 1 or text.isdigit()):
            kept += line
    return kept or words


def without_capitals(text: str) -> str:
    """Flan-T5 cuts "CAFE" into letters, and takes "Cafe" for a name."""
    return text.title() if text.isupper() else text


def question_for(field: str) -> str:
    return f"What is the {field.replace('_', ' ')}?"


def in_latin(question: str) -> str:
    letters = [unicodedata.name(each, "") for each in question if each.isalpha()]
    if 2 * sum("LATIN" in name for name in letters) < len(letters):
        raise VltkError(
            f"Untrained, this model cannot read the script of '{question:.40}'. Ask in English, "
            "or train prestu.mt5-base on questions in that language."
        )
    return question
