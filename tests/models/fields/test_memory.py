"""The saved field statistics help with spacing and confidence, and identify no value."""

import json
import re
from pathlib import Path
from random import Random

import pytest

from tests.saved_models import extract_released_runs
from vltk.models.fields.memory import Memory, Pair


def generate_pairs(seed, letters, digits):
    """Return pairs whose character patterns are the same for every `seed` and alphabet."""
    rng = Random(seed)

    def fill_pattern(pattern):
        alphabets = {"A": letters, "9": digits}
        return "".join(rng.choice(alphabets.get(symbol, symbol)) for symbol in pattern)

    patterns = {"total": "99.99", "date": "99/99/9999", "address": "99,AAAA AAA,AAAAA"}
    texts = [(name, fill_pattern(pattern)) for name, pattern in patterns.items() for _ in range(60)]
    return [Pair(name, text, text.replace(",", ", ")) for name, text in texts]


@pytest.mark.parametrize(
    ("letters", "digits"),
    [("abcxyz", "0123456789"), ("Q", "7"), ("請求書東京", "１２３"), ("कीमत्", "१२३")],  # noqa: RUF001
)
def test_statistics_are_independent_of_letters_and_digits(letters, digits):
    expected = Memory.learn(generate_pairs(0, "ABCDEF", "0123456789")).model_dump_json()
    assert Memory.learn(generate_pairs(1, letters, digits)).model_dump_json() == expected


def test_statistics_are_independent_of_sample_order():
    pairs = [Pair("code", text, text) for text in ("AB-12/C", "7.5 kg", "(x)")]
    assert Memory.learn(pairs).model_dump_json() == Memory.learn(pairs[::-1]).model_dump_json()


def test_spacing_generalizes_to_unseen_values_after_serialization():
    saved = Memory.learn(generate_pairs(0, "ABC", "123")).model_dump_json()
    memory = Memory.model_validate_json(saved)
    assert memory.mend_spacing("address", "48,Elm Road,Leeds") == "48, Elm Road, Leeds"
    assert memory.mend_spacing("total", "1,250.00") == "1,250.00"
    assert memory.mend_spacing("address", "") == ""


def test_match_probability_is_lower_for_patterns_of_misread_text():
    pairs = [Pair("company", "ROSE GARDEN", "ROSE GARDEN")] * 80
    pairs += [Pair("company", "R0SE GARDEN", "ROSE GARDEN")] * 20
    memory = Memory.learn(pairs)
    assert memory.trust("company", "C0RNER SHOP") < 0.5
    assert memory.trust("company", "CORNER SHOP") > 0.8
    assert Memory().trust("company", "CORNER SHOP") == pytest.approx(0.8)


def test_version_1_statistics_serialize_without_hashes():
    extract_released_runs("vibertgrid")
    content = json.loads(Path("finished/model/fields.json").read_bytes())["memory"]
    serialized = Memory.model_validate(content).model_dump_json()
    assert content["texts"] and not re.search("[0-9a-f]{8}", serialized)
    converted = Memory.model_validate_json(serialized)
    assert converted.spacing_counts["total"]["1:9x."][1] == 24  # one per training receipt
