import json
from pathlib import Path

import pytest
from PIL import Image

import vltk
from tests.helpers import cli, write_rows
from vltk.data.dataset import open_dataset

SIZE = {"image_width": 200, "image_height": 100}


def write(files):
    for name, content in files.items():
        (path := Path("set", name)).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("RGB", (8, 8)).save(path)
        else:
            path.write_text(json.dumps(content))
    return Path("set").absolute()


@pytest.fixture
def textvqa():
    question = {"question": "what?", "image_id": "0a", **SIZE}
    box = {"top_left_x": -0.1, "top_left_y": 0.5, "width": 0.6, "height": 0.25, "roll": 0}
    read = [{"image_id": "0a", "ocr_info": [{"word": "TEA", "bounding_box": box}]}]
    test = [question | {"question_id": number, "image_id": "0b"} for number in (7, 8)]
    return write(
        {
            "TextVQA_0.5.1_val.json": {"data": [question | {"question_id": 3, "answers": ["tea"]}]},
            "TextVQA_0.5.1_test.json": {"data": test},
            "TextVQA_Rosetta_OCR_v0.2_val.json": {"data": read},
            "TextVQA_Rosetta_OCR_v0.2_test.json": {"data": [{"image_id": "0b", "ocr_info": []}]},
            "train_images/0a.jpg": None,
            "test_images/0b.jpg": None,
        }
    )


def test_textvqa_with_rosettas_words(textvqa):
    val, test, _ = open_dataset(textvqa).samples
    assert (val.id, val.split, val.image) == ("3", "val", textvqa / "train_images/0a.jpg")
    assert [(word.text, word.box) for word in val.words] == [("TEA", (0, 50, 100, 75))]
    assert (test.answers, test.words, test.image.is_file()) == (None, [], True)
    assert open_dataset(textvqa / "TextVQA_0.5.1_val.json").samples == [val]


def test_textcaps_groups_its_rows_by_image(textvqa):
    rows = [
        {"image_id": "0a", "caption_str": c, "reference_strs": ["x", "y"], **SIZE} for c in "xy"
    ]
    write({"TextCaps_0.1_val.json": {"data": rows}})
    with pytest.raises(vltk.VltkError, match="textvqa and textcaps"):
        open_dataset(textvqa)
    (sample,) = open_dataset(textvqa, "textcaps").samples
    assert (sample.id, sample.captions, sample.words[0].text) == ("0a", ["x", "y"], "TEA")
    vltk.submit([{"id": "0a", "caption": "tea"}], textvqa, "out.json", dataset="textcaps")
    assert json.loads(Path("out.json").read_text()) == [{"image_id": "0a", "caption": "tea"}]


def test_stvqa_finds_its_images_in_their_own_folder():
    row = {"question_id": 5, "question": "what?", "file_path": "coco-text/a.jpg", "answers": ["x"]}
    root = write({"train_task_3.json": {"data": [row]}, "ST-VQA/coco-text/a.jpg": None})
    (sample,) = open_dataset(root).samples
    assert (sample.id, sample.words, sample.image) == ("5", None, root / "ST-VQA/coco-text/a.jpg")


def test_vizwiz_scores_by_its_own_protocol_and_keeps_its_file_names():
    name, answers = "VizWiz_val_00000007.jpg", [{"answer": "two", "answer_confidence": "yes"}] * 10
    rows = [{"image": name, "question": "how many?", "answers": answers}]
    root = write({"Annotations/val.json": rows, f"val/{name}": None})
    assert open_dataset(root).samples[0].image == root / "val" / name
    vltk.submit([{"id": name, "answer": "two"}], root, "out.json")
    assert json.loads(Path("out.json").read_text()) == [{"image": name, "answer": "two"}]
    scores = vltk.score("vqa", "out.json", root)
    assert (scores["protocol"], scores["vqa_accuracy"], scores["anls"]) == ("vizwiz", 0, 100)


@pytest.mark.parametrize(
    ("ids", "message"), [("87", None), ("7", "lack 1 ids"), ("788", "repeat"), ("789", "invent")]
)
def test_a_submission_has_each_id_once(textvqa, ids, message, capsys):
    write_rows("made.jsonl", [{"id": name, "answer": name} for name in ids])
    code, _, error = cli(capsys, "submit", "made.jsonl", textvqa, "--out", "out.json")
    if message:
        assert code == 2 and message in error and not Path("out.json").exists()
    else:
        expected = [{"question_id": 7, "answer": "7"}, {"question_id": 8, "answer": "8"}]
        assert json.loads(Path("out.json").read_text()) == expected
