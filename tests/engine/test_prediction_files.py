import json
from pathlib import Path

import pytest

import vltk
from tests.helpers import cli, copy_scenes, read_rows, write_rows
from vltk.engine.predictor import Predictor

FAILED = {"error": "c.png cannot be read."}
TOTAL = {"text": "-$9.00", "value": -9.0, "score": 0.9}
DATE = {"text": "02/03/2024", "value": "2024-03-02", "score": 0.4}
CASES = {  # the task's predictions and references
    "caption": (
        [{"caption": '=a "dog",\nruns'}, {"caption": ""}, FAILED],
        [{"captions": ["a dog runs"]}, {"captions": ["a cat"]}, {"captions": ["a bird"]}],
    ),
    "vqa": (
        [
            {"answer": "new  york"},
            {"answer": "007"},
            {"answer": "n/a"},
            {"answer": '["a"]'},
            FAILED,
        ],
        [{"answers": [text], "question": "?"} for text in ("new york", "007", "n/a", '["a"]', "b")],
    ),
    "splitocr": (
        [{"text": "+EXIT"}, FAILED],
        [{"words": [{"text": "+EXIT"}]}, {"words": [{"text": "STOP"}]}],
    ),
    "kie": (
        [
            {"fields": {"Total": TOTAL, "date": DATE, "shop": {"text": "A  B", "score": 0.7}}},
            {"fields": {"Total": None, "date": None, "shop": {"text": "N/A", "score": 0.2}}},
            FAILED,
        ],
        [{"fields": {"Total": "-$9.00", "date": "2 March 2024", "shop": "A B"}}] * 3,
    ),
}


@pytest.mark.parametrize("task", CASES)
@pytest.mark.parametrize("output_name", ["out.csv", "out.json", "out.txt", "out"])
def test_every_output_format_scores_as_the_predictions(
    capsys, monkeypatch, trained, task, output_name
):
    rows, labels = CASES[task]
    samples = [{"id": f"-{i}", "image": f"{i}.png"} | row for i, row in enumerate(labels)]
    predictions = [
        (vltk.Failure if "error" in row else vltk.TASKS.get(task).prediction)(id=f"-{i}", **row)
        for i, row in enumerate(rows)
    ]
    field_types = {"Total": "amount", "date": "date", "shop": "text"}
    monkeypatch.setattr(Predictor, "choose_task", lambda *_: task)
    monkeypatch.setattr(Predictor, "fields", lambda *_: field_types)
    monkeypatch.setattr(Predictor, "stream", lambda *_: iter(predictions))
    references = write_rows("samples.jsonl", samples)
    assert cli(capsys, "predict", trained.folder, references, "--out", output_name)[0] == 1
    expected = vltk.score(task, predictions, references)
    assert expected["missing"] == 1
    assert vltk.score(task, output_name, references) == expected


def test_predicted_file_arguments_score_as_evaluate(capsys, scenes, trained):
    samples = copy_scenes(scenes)
    images = [f"data/{row['image']}" for row in read_rows(samples) if row["split"] == "test"]
    cli(capsys, "predict", trained.folder, *images, "--out", "out.csv")
    scores = json.loads(cli(capsys, "score", "caption", "out.csv", samples, "--json")[1])
    assert scores.items() <= vltk.evaluate(trained.model, samples).items()


@pytest.mark.parametrize(
    ("task", "metric"),
    [("caption", "rouge_l"), ("vqa", "anls"), ("spotting", "hmean"), ("splitocr", "word_f1")],
)
@pytest.mark.parametrize("texts", [("cafe\u0301", "caf\u00e9"), ("caf\u00e9", "cafe\u0301")])
def test_decomposed_accents_match_composed_ones(task, metric, texts):
    predicted, expected = texts
    prediction = dict.fromkeys(["caption", "answer", "text"], predicted)
    prediction["words"] = [{"text": predicted, "box": [0, 0, 9, 9]}]
    reference = {"captions": [expected], "answers": [expected]}
    reference["words"] = [{"text": expected, "box": [0, 0, 9, 9]}]
    assert vltk.score(task, [prediction], [reference])[metric] == pytest.approx(100)


def test_empty_predictions_file_is_rejected():
    with pytest.raises(vltk.VltkError, match="holds no predictions"):
        vltk.score("caption", write_rows("out.jsonl", []), [["a dog"]])


def test_repeated_field_in_csv_has_no_confidence_metric():
    header = "file,item,item_confidence,review,error,sample_id\n"
    Path("out.csv").write_text(header + 'a.png,"[""TEA"", ""PEN""]",0.5,,,a\n')
    scores = vltk.score("kie", "out.csv", [{"id": "a", "fields": {"item": ["TEA", "INK"]}}])
    assert scores["f1"] == 50
    assert "precision_at_80" not in scores


@pytest.mark.parametrize(
    ("task", "header", "message"),
    [
        ("caption", "file,label", "no column 'caption'"),
        ("caption", "key,caption", "no column 'sample_id'"),
        ("detection", "file,words", "must be JSON Lines"),
    ],
)
def test_table_without_required_columns_is_rejected(task, header, message):
    Path("out.csv").write_text(f"{header}\na.png,dog\n")
    with pytest.raises(vltk.VltkError, match=message):
        vltk.score(task, "out.csv", [{"id": "a.png"}])
