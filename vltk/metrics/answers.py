"""VQA accuracy, ANLS and exact match, with the quirks of each benchmark's own scorer."""

import re
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean

from rapidfuzz.distance import Levenshtein

PROTOCOLS = ("textvqa", "vqav2", "vizwiz")
ANNOTATORS = 10
_PUNCTUATION = ';/[]"{}()=+\\_-><@`,?!'
_GROUPED_DIGITS = re.compile(r"\d,\d")
_LOOSE_PERIOD = re.compile(r"\.(?!\d)")
_MOST_PERIODS = 32  # the official scorers pass a flag of this value as the count
_NUMBERS = {"none": "0"} | {
    word: str(value)
    for value, word in enumerate("zero one two three four five six seven eight nine ten".split())  # noqa: SIM905
}
# The official table restores any one missing apostrophe of these words.
_WITH_APOSTROPHES = """
    ain't aren't can't could've couldn't couldn't've didn't doesn't don't hadn't hadn't've hasn't
    haven't he'd he'd've he's how'd how'll how's isn't it'd it'd've it'll ma'am mightn't
    mightn't've might've mustn't must've needn't not've o'clock oughtn't 'ow's'at shan't she'd've
    should've shouldn't shouldn't've somebody'd've somebody'll somebody's someone'd someone'd've
    someone'll someone's something'd something'd've something'll that's there'd there'd've there're
    there's they'd they'd've they'll they're they've 'twas wasn't we'd've we've weren't what'll
    what're what's what've when's where'd where's where've who'd who'd've who'll who's who've why'll
    why're why's won't would've wouldn't wouldn't've y'all y'all'll y'all'd've you'd you'd've you'll
    you're you've
"""
_CONTRACTIONS = (
    {"somebody'd": "somebodyd"}
    | {  # it has that one backwards
        word[:at] + word[at + 1 :]: word
        for word in _WITH_APOSTROPHES.split()
        for at, character in enumerate(word)
        if character == "'"
    }
)


def score_answers(
    answers: Sequence[str | None], references: Sequence[Sequence[str]], protocol: str = "textvqa"
) -> dict[str, float]:
    """Means x100. None is a missing answer. Accuracy needs ten references for every question."""
    pairs = [(a, true) for a, true in zip(answers, references, strict=True) if a is not None]
    scores = {}
    if all(len(true) == ANNOTATORS for true in references):
        scores["vqa_accuracy"] = sum(vqa_accuracy(a, true, protocol) for a, true in pairs)
    scores["anls"] = sum(anls(a, true) for a, true in pairs)
    scores["exact_match"] = sum(_plain(a) in map(_plain, true) for a, true in pairs)
    return {name: 100 * total / len(references) for name, total in scores.items()}


def vqa_accuracy(answer: str, references: Sequence[str], protocol: str) -> float:
    """The mean, with each annotator left out in turn, of a third for each other who agrees."""
    if protocol == "textvqa":
        answer, *references = map(_normalise_for_textvqa, (answer, *references))
    elif protocol == "vizwiz":
        answer = normalise(answer)
    else:
        answer, *references = map(_on_one_line, (answer, *references))
        if len(set(references)) > 1:
            answer, *references = map(normalise, (answer, *references))
    agreeing = references.count(answer)
    return fmean(min(1, (agreeing - (left_out == answer)) / 3) for left_out in references)


def anls(answer: str, references: Sequence[str]) -> float:
    """The best similarity to a reference, or 0 unless that is above a half."""
    nearest = min(Levenshtein.normalized_distance(_plain(answer), _plain(r)) for r in references)
    return 1 - nearest if nearest < 0.5 else 0.0


def normalise(answer: str) -> str:
    answer = _on_one_line(answer)
    grouped = _GROUPED_DIGITS.search(answer)
    marks = {
        ord(mark): "" if grouped or f"{mark} " in answer or f" {mark}" in answer else " "
        for mark in _PUNCTUATION
        if mark in answer
    }
    words = _LOOSE_PERIOD.sub("", answer.translate(marks), _MOST_PERIODS).lower().split()
    kept = (_NUMBERS.get(word, word) for word in words if word not in ("a", "an", "the"))
    return " ".join(_CONTRACTIONS.get(word, word) for word in kept)


@lru_cache(4096)  # annotators mostly agree
def _normalise_for_textvqa(answer: str) -> str:
    return normalise(answer.lower().replace(",", "").replace("?", "").replace("'s", " 's"))


def _on_one_line(answer: str) -> str:
    return answer.replace("\n", " ").replace("\t", " ").strip()


def _plain(answer: str) -> str:
    return answer.lower().strip()
