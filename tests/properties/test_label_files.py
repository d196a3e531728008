"""Damaged and oversized label files: samples or a VltkError, and nothing else."""

import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
import pyarrow
import pytest
import scipy.io
from pyarrow import parquet

from tests.damaging import ROUNDS, damaged, zipped
from vltk import VltkError
from vltk.data.dataset import open_dataset

QUAD = "0,0,20,0,20,10,0,10,"


@pytest.mark.parametrize(
    ("members", "lines", "method", "cause"),
    [
        (1, 100_000, zipfile.ZIP_DEFLATED, "gt_0.txt is too large"),
        (21, 50_000, zipfile.ZIP_DEFLATED, "1,000,000 lines"),
        (1, 1, zipfile.ZIP_BZIP2, "compression"),
    ],
)
def test_a_huge_zip_of_labels_is_refused(members, lines, method, cause):
    parts = {f"gt_{n}.txt": f"{QUAD}a\n" * lines for n in range(members)}
    Path("gt.zip").write_bytes(zipped(parts, method))
    with pytest.raises(VltkError, match=cause):
        open_dataset("gt.zip")


ODD = [None, True, -1, 1e308, float("nan"), float("inf"), "", "x", "\0", [], {}, [[]], [None]]


def with_an_odd_value(rng, value):
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(ODD)
    value, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else [0, -1])
    if rng.random() < 0.05:
        del value[key]
    else:
        value[key] = with_an_odd_value(rng, value[key])
    return value


def as_parquet(rows):
    parquet.write_table(pyarrow.Table.from_pylist(rows), content := io.BytesIO())
    return content.getvalue()


def as_arrow(rows):
    table = pyarrow.Table.from_pylist(rows)
    with pyarrow.ipc.new_stream(content := io.BytesIO(), table.schema) as stream:
        stream.write_table(table)
    return content.getvalue()


WORD = {"text": "a", "box": [0, 0, 9, 9]}
ROW = {"image": "a.jpg", "fields": {"total": "9"}, "words": [WORD]}
READ = {"word": "a", "bounding_box": {"top_left_x": 0, "top_left_y": 0, "width": 1, "height": 1}}
TEXTVQA = {"image_id": "a", "image_width": 9, "image_height": 9, "ocr_info": [READ]}
ASKED = {"question_id": 1, "question": "q", "answers": ["a"]}
CORNERS = {f"{axis}{n}": n for axis in "xy" for n in range(1, 5)}
VALUE = {"x": 1, "y": 2, "width": 3, "height": 4, "rotation": 5, "text": ["a"], "labels": ["b"]}
REGION = {"id": "r", "original_width": 900, "original_height": 900, "value": VALUE}
LABELS = [
    ("jsonl", "s.jsonl", ROW),
    ("table", "t.csv", 'file,text,x,y,w,h\na.jpg,"A, B",1,2,3,4\nb.jpg,C,1,2,3,4\n'),
    ("table", "t.json", [ROW, ROW | {"image": "b.jpg"}]),
    ("table", "q.json", [{"file": "a.jpg", "id": 1, "question": "q", "answers": ["a"]}] * 2),
    ("table", "t.parquet", as_parquet([ROW])),
    ("table", "t.arrow", as_arrow([ROW])),
    ("label-studio", "p.json", [{"data": {"i": "a.jpg"}, "annotations": [{"result": [REGION]}]}]),
    (
        "coco",
        "captions_val2014.json",
        {
            "images": [{"id": 1, "file_name": "a.jpg"}],
            "annotations": [{"image_id": 1, "caption": "a"}],
        },
    ),
    (
        "karpathy",
        "dataset_coco.json",
        {"images": [{"filename": "a.jpg", "split": "val", "sentences": [{"raw": "a"}]}]},
    ),
    ("flickr8k", "captions.txt", 'image,caption\na.jpg,"a, b"\nb.jpg,c\n'),
    ("flickr30k", "results_20130124.token", "a.jpg#0\ta dog\nb.jpg#0\ta cat\n"),
    ("sroie", "train/entities/a.txt", {"total": "9"}),
    ("funsd", "testing_data/annotations/a.json", {"form": [{"label": "answer", "words": [WORD]}]}),
    (
        "cord",
        "dev/json/a.json",
        {"valid_line": [{"category": "c", "words": [{"text": "a", "quad": CORNERS}]}]},
    ),
    ("textvqa", "TextVQA_0.5_val.json", {"data": [TEXTVQA | ASKED]}),
    ("textcaps", "TextCaps_0.1_val.json", {"data": [TEXTVQA | {"caption_str": "a"}]}),
    ("stvqa", "train_task_3.json", {"data": [ASKED | {"file_path": "a.jpg"}]}),
    ("vizwiz", "val.json", [{"image": "a.jpg", "question": "q", "answers": [{"answer": "a"}]}]),
    ("lsvt", "train_full_labels.json", {"a": [{"transcription": "a", "points": [[0, 0], [9, 9]]}]}),
    ("icdar2015", "Challenge4_Test_Task1_GT/gt_a.txt", f"{QUAD}a\n{QUAD}###\n"),
    ("icdar2015", "gt.zip", zipped({"gt_a.txt": f"{QUAD}a\n" * 9})),
    ("totaltext", "test_gts/img1.txt", f"{QUAD}a\n"),
    (
        "totaltext",
        "t/Test/poly_gt_img1.txt",
        "x: [[1 2 3]], y: [[4 5 6]], ornt: [u'h'], transcriptions: [u'a']",
    ),
    ("ctw1500", "ctw1500_test_labels/0001.txt", f"{QUAD}####a\n"),
    (
        "ctw1500",
        "ctw1500_train_labels/0001.xml",
        "<a><box><label>a</label><segs>1,2,3,4</segs></box></a>",
    ),
]


@pytest.mark.parametrize(("adapter", "name", "content"), LABELS, ids=[row[1] for row in LABELS])
def test_a_damaged_label_file_gives_samples_or_an_error(adapter, name, content):
    rng, file, is_json = Random(0), Path("set", name), isinstance(content, dict | list)
    root = file if adapter in ("table", "label-studio") or file.suffix == ".zip" else "set"
    whole = json.dumps(content) if is_json else content
    whole = whole.encode() if isinstance(whole, str) else whole
    file.parent.mkdir(parents=True)
    file.write_bytes(whole)
    assert open_dataset(root, adapter).samples
    for _ in range(50 * ROUNDS):
        is_odd = is_json and rng.random() < 0.7
        odd = json.dumps(with_an_odd_value(rng, content)).encode()
        file.write_bytes(odd if is_odd else damaged(rng, whole))
        with suppress(VltkError):
            open_dataset(root, adapter)


@pytest.mark.parametrize("name", ["gt.mat", "t/Test/poly_gt_img1.mat"])
def test_a_matlab_file_of_other_content_is_an_error(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    for value in (1, "a", [], np.zeros((2, 6)), np.array([[1, "a"]], object), {"a": 1}):
        content = dict.fromkeys(["polygt", "imnames", "wordBB", "txt"], value)
        scipy.io.savemat(name, content, do_compression=True)
        with suppress(VltkError):
            open_dataset(".")
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[:140] + bytes(9) + whole[149:])
    with pytest.raises(VltkError, match="MATLAB"):
        open_dataset(".")
