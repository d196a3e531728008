import numpy as np
import pytest

import vltk
from vltk.metrics.retrieval import recall_at_1


def test_retrieval_is_that_of_a_plain_loop():
    rng = np.random.default_rng(0)
    texts = rng.normal(size=(1100, 8))
    images = texts + rng.normal(size=texts.shape) / 2
    hits = sum((texts @ image).argmax() == at for at, image in enumerate(images))
    pairs = [*zip(images.tolist(), texts.tolist(), strict=True), (None, None)]
    assert recall_at_1(pairs) == pytest.approx(100 * hits / 1101)
    assert recall_at_1([([1.0], [1.0])] * 4) == 25  # a model that says one thing earns chance


def test_a_masked_character_must_be_right_in_case_too():
    sample = vltk.Sample(
        id="a", words=[{"text": "aa bb"}, {"text": "c", "ignore": True}, {"text": "d"}]
    )
    shown = vltk.TASKS.get("masked-chars")().without_targets(sample).words
    filled = [{"masked": w.text, "character": c} for w, c in zip(shown, "aBd", strict=True)]
    scores = vltk.score("masked-chars", [{"id": "a", "words": filled}], [sample])
    assert scores["char_accuracy"] == pytest.approx(200 / 3)
