import json
from pathlib import Path

import pytest

import vltk
from tests.helpers import write_rows

REFERENCES = [
    {"id": 1, "captions": ["a dog runs on the grass", "the dog is running"]},
    {"id": 2, "captions": ["a red stop sign on a pole", "a stop sign"]},
    {"id": 3, "captions": ["two men play chess"]},
]
SENTENCES = ["a dog runs on grass", "a red stop sign", "two men play"]
PREDICTIONS = [{"id": str(n), "caption": text} for n, text in enumerate(SENTENCES, 1)]


def test_every_form_gives_the_official_score():
    coco = [{"image_id": int(row["id"]), "caption": row["caption"]} for row in PREDICTIONS]
    Path("results.json").write_text(json.dumps(coco))
    file = write_rows("references.jsonl", REFERENCES)
    for predictions, references in [
        (PREDICTIONS[::-1], REFERENCES),
        (SENTENCES, [row["captions"] for row in REFERENCES]),
        (write_rows("predictions.jsonl", PREDICTIONS), file),
        ("results.json", file),
    ]:
        assert vltk.score("caption", predictions, references)["cider"] == pytest.approx(461.5116)


@pytest.mark.parametrize("absent", [[], [{"id": "3", "error": "unreadable"}]])
def test_a_missing_prediction_counts_as_wrong(absent):
    scores = vltk.score("caption", PREDICTIONS[:2] + absent, REFERENCES)
    assert scores["cider"] == pytest.approx((346.1584 + 449.2091) / 3)
    assert (scores["samples"], scores["missing"]) == (3, 1)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"id": "9", "caption": "a"}, "no id '9'"),
        ({"id": "1", "caption": "a"}, "'1' has more than one"),
        ({"id": "4", "text": "a"}, "line 4: 'caption' is missing"),
        ({"caption": "a"}, "line 4: 'id' is missing"),
    ],
)
def test_a_wrong_row_is_an_error(extra, message):
    with pytest.raises(vltk.VltkError, match=message):
        vltk.score("caption", write_rows("predictions.jsonl", [*PREDICTIONS, extra]), REFERENCES)
