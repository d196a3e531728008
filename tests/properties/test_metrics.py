"""Scores of random predictions, against brute force and under shuffling."""

from functools import cache
from itertools import combinations
from random import Random

import pytest

from tests.metrics.scores import score_detection, score_spotting
from vltk.metrics.answers import PROTOCOLS, anls, score_answers, vqa_accuracy
from vltk.metrics.captions import score_captions
from vltk.metrics.detection import Text
from vltk.metrics.fields import Value, score_fields
from vltk.metrics.retrieval import recall_at_1
from vltk.metrics.words import word_f1
from vltk.sample import corners_of

WORDS = ["dog", "cat", "red", "runs", "sits", "grass"]
VALUES = ["9", "9.00", "Tea", "TEA", "3/4/18", "2018-04-03"]


def sentence(rng):
    return " ".join(rng.choices(WORDS, k=rng.randint(4, 7)))


def boxes(rng):
    """In separate rows, so that only predictions overlap."""
    return [
        Text(corners_of((x, 20 * row, x + rng.randint(4, 9), 20 * row + 9)), rng.choice(WORDS))
        for row, x in enumerate(rng.choices(range(4), k=rng.randint(1, 4)))
    ]


def fields(rng):
    return {name: rng.choices(VALUES, k=rng.randint(1, 2)) for name in "ab"}


# How to score, to draw a reference, and to make the perfect prediction of one.
METRICS = {
    "captions": (score_captions, lambda rng: [sentence(rng), sentence(rng)], lambda true: true[0]),
    "answers": (score_answers, lambda rng: [rng.choice(WORDS)] * 10, lambda true: true[0]),
    "words": (word_f1, lambda rng: sentence(rng).split(), lambda true: true[::-1]),
    "detection": (score_detection, boxes, lambda true: true[::-1]),
    "deteval": (lambda *pair: score_detection(*pair, "deteval"), boxes, lambda true: true[::-1]),
    "spotting": (score_spotting, boxes, lambda true: true[::-1]),
    "fields": (
        score_fields,
        fields,
        lambda true: {name: [Value(t, len(t) / 10) for t in each] for name, each in true.items()},
    ),
}


@pytest.mark.parametrize("name", METRICS)
def test_scores_are_bounded_perfect_at_100_and_free_of_order(name):
    rng, (score, draw, perfect) = Random(0), METRICS[name]
    for _ in range(15):
        true = [draw(rng) for _ in range(rng.randint(2, 6))]
        best = score(list(map(perfect, true)), true)
        best.pop("cider", None)  # it has no such bound
        assert best == pytest.approx(dict.fromkeys(best, 100), abs=1e-4)
        made = [perfect(rng.choice([each, draw(rng)])) for each in true]
        scores, order = score(made, true), rng.sample(range(len(true)), len(true))
        assert all(0 <= scores[key] <= 100 + 1e-9 for key in best)
        assert score([made[n] for n in order], [true[n] for n in order]) == pytest.approx(scores)


@cache
def edits(a, b):
    if not a or not b:
        return len(a + b)
    return min(edits(a[1:], b) + 1, edits(a, b[1:]) + 1, edits(a[1:], b[1:]) + (a[0] != b[0]))


def test_anls_is_that_of_its_definition():
    rng = Random(0)
    for _ in range(1000):
        texts = ["".join(rng.choices("aAbé ", k=rng.randint(0, 6))) for _ in range(3)]
        made, *true = (text.strip().lower() for text in texts)
        distances = [edits(made, each) / max(1, len(made), len(each)) for each in true]
        expected = max(1 - each if each < 0.5 else 0 for each in distances)
        assert anls(texts[0], texts[1:]) == pytest.approx(expected)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_vqa_accuracy_is_the_mean_over_every_nine_annotators(protocol):
    rng = Random(0)
    for _ in range(200):
        made, *true = rng.choices(WORDS[: rng.randint(1, 6)], k=11)
        expected = sum(min(1, nine.count(made) / 3) for nine in combinations(true, 9)) / 10
        assert vqa_accuracy(made, true, protocol) == pytest.approx(expected)


@pytest.mark.parametrize("score", [score_detection, score_spotting])
def test_hmean_is_that_of_counting_pixels(score):
    rng = Random(0)

    def pixels(text):
        (left, top), _, (right, bottom), _ = text.polygon
        return {(x, y) for x in range(left, right) for y in range(top, bottom)}

    for _ in range(60):
        true = [[t._replace(ignore=rng.random() < 0.2) for t in boxes(rng)] for _ in range(3)]
        made = [boxes(rng) + boxes(rng) for _ in true]
        hits = count = 0
        for found, texts in zip(made, true, strict=True):
            for ignored in (pixels(text) for text in texts if text.ignore):
                found = [f for f in found if 2 * len(pixels(f) & ignored) <= len(pixels(f))]
            count += len(found)
            for text in (text for text in texts if not text.ignore):
                own, count = pixels(text), count + 1
                fits = [f for f in found if 2 * len(pixels(f) & own) > len(pixels(f) | own)]
                hits += bool(fits) and (score is score_detection or fits[0].text == text.text)
        assert score(made, true)["hmean"] == pytest.approx(200 * hits / count)


def test_retrieval_with_no_vectors_scores_nothing():
    assert recall_at_1([(None, None), ([1.0], None)]) == 0
