from random import Random

import pytest

import vltk


def test_strict_f1_equals_a_count_over_sets():
    rng = Random(0)
    made, true = (
        [
            {name: rng.choice(["a", "A", "a ", "b c", "bc", None, ""]) for name in "xy"}
            for _ in range(99)
        ]
        for _ in range(2)
    )
    first, second = (
        {
            (i, name, text.strip())
            for i, row in enumerate(rows)
            for name, text in row.items()
            if text
        }
        for rows in (made, true)
    )
    scores = vltk.score("kie", *([{"fields": row} for row in rows] for rows in (made, true)))
    precision, recall = len(first & second) / len(first), len(first & second) / len(second)
    assert (scores["precision"], scores["recall"]) == pytest.approx((100 * precision, 100 * recall))
    assert scores["f1"] == pytest.approx(200 * precision * recall / (precision + recall))
    assert scores["f1"] < scores["f1_no_spaces"] < scores["f1_no_case_spaces"]


def test_lists_missing_rows_and_fields_that_no_reference_has():
    made = [{"id": "1", "fields": {"item": ["tea", "tea", "tea"], "Total": "9.0", "extra": "x"}}]
    true = [
        {"id": "1", "fields": {"item": ["tea", "pen", "tea"], "total": "9.00"}},
        {"id": "2", "fields": {"total": "1.00"}},
    ]
    scores = vltk.score("kie", made, true)
    assert (scores["precision"], scores["recall"], scores["missing"]) == (50, 40, 1)
    assert scores["f1/item"] == pytest.approx(200 / 3)
    assert scores["f1_by_value"] == pytest.approx(200 * 3 / 9)


def test_precision_of_the_most_confident():
    def scored(confidences):
        made = [
            {"fields": {"x": {"text": t, "score": s}}}
            for t, s in zip("baaaa", confidences, strict=True)
        ]
        return vltk.score("kie", made, [{"fields": {"x": "a"}}] * 5)["precision_at_80"]

    assert scored([0.1, 0.9, 0.9, 0.9, 0.9]) == 100
    assert scored([0.9, 0.9, 0.9, 0.9, 0.9]) == 75


def test_an_entity_needs_its_exact_words_and_type():
    tags = ["B-q", "I-q", "O", "B-a", "B-a", "I-a"]
    true = [{"words": [{"text": "w", "label": tag} for tag in tags]}]
    fields = {
        "q": {"text": "w w", "words": [1, 0]},
        "a": [{"text": "w", "words": [2]}, {"text": "w w", "words": [4, 5]}],
    }
    scores = vltk.score("kie", [{"fields": fields}], true)
    assert (scores["f1"], scores["entity_f1"]) == pytest.approx((100, 200 / 3))


def test_a_date_read_in_the_wrong_order_is_wrong_by_value():
    made = [{"fields": {"date": {"text": "02/12/2017", "value": "2017-12-02"}}}]
    for typed, expected in (("2017-12-02", 100), ("2017-02-12", 0)):
        assert vltk.score("kie", made, [{"fields": {"date": typed}}])["f1_by_value"] == expected


def test_a_field_with_no_value_on_either_side_has_no_score():
    true = {"total": "9", "tip": None, "tax": "1"}
    scores = vltk.score("kie", [{"fields": {"total": "9"}}], [{"fields": true}])
    assert (scores["f1/total"], scores["f1/tax"]) == (100, 0) and "f1/tip" not in scores
