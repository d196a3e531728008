import math
import random
import subprocess
import sys
from collections import Counter
from statistics import fmean

import pytest

from vltk.errors import VltkError
from vltk.metrics.captions import score_captions
from vltk.metrics.cider import cider_by_image
from vltk.metrics.ngrams import Corpus

CANDIDATES = ["a dog runs on grass", "a red stop sign", "two men play"]
REFERENCES = [
    ["a dog runs on the grass", "the dog is running"],
    ["a red stop sign on a pole", "a stop sign"],
    ["two men play chess"],
]


def test_worked_example():
    expected = {
        "cider": 461.5116,
        "bleu1": 100.0,
        "bleu2": 94.2809,
        "bleu3": 90.4806,
        "bleu4": 83.8289,
        "rouge_l": 91.0015,
    }
    scores = score_captions(CANDIDATES, REFERENCES)
    assert scores == pytest.approx(expected, abs=1e-4)
    assert list(scores) == list(expected)
    assert {type(score) for score in scores.values()} == {float}


def test_cider_of_each_image():
    corpus = Corpus([c.split() for c in CANDIDATES], [[r.split() for r in i] for i in REFERENCES])
    assert cider_by_image(corpus) == pytest.approx([3.461584, 4.492091, 5.891672], abs=1e-6)


def test_official_figures_on_coco(coco_captions):
    expected = {
        "cider": 110.722098,
        "bleu1": 70.152795,
        "bleu2": 52.664396,
        "bleu3": 39.179507,
        "bleu4": 29.264309,
        "rouge_l": 52.161961,
    }
    assert score_captions(*coco_captions) == pytest.approx(expected, abs=1e-6)


def test_cider_of_a_single_image_is_zero():
    assert score_captions(["a dog"], [["a dog"]])["cider"] == 0


def test_missing_predictions_score_zero():
    assert set(score_captions(["", "", ""], REFERENCES).values()) == {0}


def test_a_fraction_is_two_words_for_bleu_and_one_for_rouge():
    scores = score_captions(["3 1/2"], [["3 cups"]])
    assert scores["bleu1"] == pytest.approx(50)
    assert scores["rouge_l"] == 0


@pytest.mark.parametrize(
    ("candidates", "references", "message"),
    [
        ([], [], "no captions"),
        (["a", "b"], [["a"]], "2 candidates and 1 lists"),
        ("a", [["a"]], "one string"),
        ([None], [["a"]], r"candidates\[0\]"),
        (["a", "b"], [["a"], []], r"references\[1\]"),
        (["a"], ["a dog"], r"references\[0\]"),
        (["a"], [[None]], r"references\[0\]"),
        (["a"], [None], r"references\[0\]"),
    ],
)
def test_bad_input_is_explained(candidates, references, message):
    with pytest.raises(VltkError, match=message):
        score_captions(candidates, references)


def test_scoring_imports_nothing_heavy():
    code = (
        "import sys, vltk.metrics.captions, vltk.metrics.evaluate_modules;"
        "assert not {'torch', 'evaluate', 'datasets'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_large_vocabulary_does_not_overflow():
    # With 2**17 words, a 4-gram packed into 64 bits would confuse first words 2**13 apart.
    words = [f"w{number}" for number in range(2**17)]
    candidate = [words[2**13], *words[1:4]]
    four_grams = Corpus([words, candidate], [[["w0"]], [words[:4]]]).ngram_counts[3]
    assert not (four_grams.count_in_candidate * four_grams.most_in_a_reference).any()


@pytest.mark.parametrize("seed", range(60))
def test_agreement_with_the_plain_definitions(seed):
    rng = random.Random(seed)
    vocabulary = [f"w{number}" for number in range(rng.choice([1, 3, 8, 40]))]
    longest = rng.choice([1, 3, 12, 25])

    def caption(shortest):
        return rng.choices(vocabulary, k=rng.randint(shortest, longest))

    candidates = [caption(0) for _ in range(rng.randint(1, 10))]
    references = [[caption(1) for _ in range(rng.randint(1, 5))] for _ in candidates]
    images = list(zip(candidates, references, strict=True))
    expected = [plain_cider(images), *plain_bleu(images), fmean(plain_rouge(*i) for i in images)]

    scores = score_captions(
        [" ".join(c) for c in candidates], [[" ".join(r) for r in image] for image in references]
    )
    assert [score / 100 for score in scores.values()] == pytest.approx(expected, abs=1e-8)


def ngrams(words, n):
    return Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))


def plain_cider(images):
    total = 0
    for n in range(1, 5):
        df = Counter(g for _, refs in images for g in {g for r in refs for g in ngrams(r, n)})
        for candidate, references in images:
            for reference in references:
                c, r = (
                    {g: k * math.log(len(images) / max(1, df[g])) for g, k in ngrams(w, n).items()}
                    for w in (candidate, reference)
                )
                overlap = sum(min(c.get(g, 0), r[g]) * r[g] for g in r)
                norms = math.hypot(*c.values()) * math.hypot(*r.values())
                gap = ngrams(candidate, 2).total() - ngrams(reference, 2).total()
                total += overlap / (norms or 1) * math.exp(-(gap**2) / 72) / len(references)
    return 10 * total / 4 / len(images)


def plain_bleu(images):
    length = sum(len(c) for c, _ in images)
    closest = sum(min((abs(len(r) - len(c)), len(r)) for r in refs)[1] for c, refs in images)
    penalty = min(1, math.exp(1 - closest / length)) if length else 0
    product = 1
    for n in range(1, 5):
        matches = sum(
            min(count, max(ngrams(r, n)[gram] for r in references))
            for candidate, references in images
            for gram, count in ngrams(candidate, n).items()
        )
        product *= (matches + 1e-15) / (sum(ngrams(c, n).total() for c, _ in images) + 1e-9)
        yield penalty * product ** (1 / n)


def plain_rouge(candidate, references):
    common = [longest_common_subsequence(candidate, r) for r in references]
    if not any(common):
        return 0
    precision = max(common) / len(candidate)
    recall = max(n / len(r) for n, r in zip(common, references, strict=True))
    return 2.44 * precision * recall / (recall + 1.44 * precision)


def longest_common_subsequence(first, second):
    table = Counter()
    for i, a in enumerate(first):
        for j, b in enumerate(second):
            table[i, j] = max(table[i - 1, j - 1] + (a == b), table[i - 1, j], table[i, j - 1])
    return table[len(first) - 1, len(second) - 1]
