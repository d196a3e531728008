import json
import shutil
from pathlib import Path

import pytest

import vltk
from tests.helpers import write_rows


def write_images(*paths):
    """Write a distinct placeholder for each path: scoring never decodes an image."""
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(path.as_posix().encode())


def score_ids(ids, references, **options):
    """Score predictions whose captions are "word0", "word1" and so on."""
    rows = [{"id": name, "caption": f"word{index}"} for index, name in enumerate(ids)]
    return vltk.score("caption", write_rows("predictions.jsonl", rows), references, **options)


def write_references(path, rows):
    return write_rows(path, [row | {"captions": [f"word{i}"]} for i, row in enumerate(rows)])


@pytest.mark.parametrize("ids", [None, ("a", "b"), (7, 3)])
@pytest.mark.parametrize(
    "prefix",
    ["data/photos/", "./data/photos/", "{cwd}/data/photos/", "", "C:\\old\\photos\\", "copy/"],
)
def test_image_paths_join_any_reference_ids(ids, prefix):
    write_images("data/photos/a.png", "data/photos/b.png")
    shutil.copytree("data/photos", "copy")
    rows = [{"image": "photos/a.png"}, {"image": "photos/b.png"}]
    if ids:
        rows = [row | {"id": name} for row, name in zip(rows, ids, strict=True)]
    paths = [prefix.format(cwd=Path.cwd()) + name for name in ("a.png", "b.png")]
    scores = score_ids(paths, write_references("data/samples.jsonl", rows))
    assert (scores["rouge_l"], scores["missing"]) == (100, 0)


@pytest.mark.parametrize("ids", [("007.png", "012.png"), ("007", "012"), (7, 12)])
def test_image_paths_join_references_without_images(ids):
    references = write_references("samples.jsonl", [{"id": name} for name in ids])
    assert score_ids(["photos/007.png", "photos/012.png"], references)["rouge_l"] == 100


@pytest.mark.parametrize("other_exists", [True, False])
def test_same_file_name_in_another_directory_does_not_join(other_exists):
    write_images("test/1.png", *["train/1.png"] * other_exists)
    with pytest.raises(vltk.VltkError, match=r"no id 'train/1\.png'"):
        score_ids(["train/1.png"], write_references("test/samples.jsonl", [{"image": "1.png"}]))


def test_different_file_with_matching_path_suffix_does_not_join():
    write_images("2023/march/1.png", "2024/march/1.png")
    references = write_references("2024/samples.jsonl", [{"image": "march/1.png"}])
    with pytest.raises(vltk.VltkError, match="no id"):
        score_ids(["2023/march/1.png"], references)


def test_file_name_shared_by_two_samples_is_ambiguous():
    write_images("a/1.png", "b/1.png")
    references = write_references("samples.jsonl", [{"image": "a/1.png"}, {"image": "b/1.png"}])
    with pytest.raises(vltk.VltkError, match=r"ambiguous.*'a/1\.png', 'b/1\.png'"):
        score_ids(["1.png"], references)


def test_path_that_resolves_to_two_files_is_ambiguous():
    write_images("photos/1.png", "old/photos/1.png")
    references = write_references("photos/samples.jsonl", [{"image": "1.png"}])
    predictions = write_rows("old/out.jsonl", [{"id": "photos/1.png", "caption": "a"}])
    with pytest.raises(vltk.VltkError, match="ambiguous"):
        vltk.score("caption", predictions, references)


@pytest.mark.parametrize("key", ["id", "image"])
def test_ids_that_fit_two_splits_require_split_option(key):
    names = {split: "1.png" if key == "id" else f"{split}/1.png" for split in ("val", "test")}
    rows = [{key: name, "split": split} for split, name in names.items()]
    references = write_references("samples.jsonl", rows)
    with pytest.raises(vltk.VltkError, match=r"val and test.*--split"):
        score_ids(["1.png"], references)
    assert score_ids(["1.png"], references, split="val")["rouge_l"] == 100


def test_ids_that_cover_one_split_select_it():
    rows = [{"id": 0, "split": "val"}, {"id": 0, "split": "test"}, {"id": 1, "split": "test"}]
    assert score_ids(["0"], write_references("samples.jsonl", rows))["split"] == "val"


def test_bare_predictions_join_by_position_despite_numeric_ids():
    references = [{"id": 1, "answers": ["red"]}, {"id": 0, "answers": ["blue"]}]
    assert vltk.score("vqa", ["red", "blue"], references)["exact_match"] == 100
    with pytest.raises(vltk.VltkError, match="1 predictions and 2 references"):
        vltk.score("vqa", ["blue"], references)


def test_image_numbers_do_not_join_positional_references():
    with pytest.raises(vltk.VltkError, match="no id"):
        score_ids(["1.png", "0.png"], [["word0"], ["word1"]])


QUESTIONS = [
    {"id": 1, "image": "a.png", "question": "What color?", "answers": ["red"]},
    {"id": 2, "image": "a.png", "question": "What shape?", "answers": ["round"]},
]


def test_question_selects_among_samples_of_one_image():
    predictions = [{"id": "a.png", "question": "what shape?", "answer": "round"}]
    assert vltk.score("vqa", predictions, QUESTIONS)["exact_match"] == 50


def test_prediction_for_another_samples_question_is_rejected():
    with pytest.raises(vltk.VltkError, match="ids have changed"):
        vltk.score("vqa", [{"id": 1, "question": "What shape?", "answer": "round"}], QUESTIONS)


def test_empty_reference_answers_give_no_score():
    with pytest.raises(vltk.VltkError, match="No sample"):
        vltk.score("vqa", [""], [[""] * 10])


def test_submit_joins_image_paths_from_csv():
    write_images("data/test_images/abc.jpg")
    annotations = {"data": [{"image_id": "abc", "question_id": 7, "question": "what?"}]}
    Path("data/TextVQA_0.5.1_test.json").write_text(json.dumps(annotations))
    Path("out.csv").write_text("file,question,answer\ndata/test_images/abc.jpg,what?,stop\n")
    submission = vltk.submit("out.csv", "data", "submission.json")
    assert json.loads(submission.read_text()) == [{"question_id": 7, "answer": "stop"}]
