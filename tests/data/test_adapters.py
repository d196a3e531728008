import csv
import json
from pathlib import Path

import pytest

from tests.helpers import write_rows
from vltk import VltkError
from vltk.data.dataset import open_dataset

CAPTIONS = {f"{n}.jpg": [f'A dog, "Rex" {n} .', "A café; open"] for n in range(16)}
SPLITS = {name: ["train", "train", "val", "test"][n % 4] for n, name in enumerate(CAPTIONS)}
PAIRS = [(name, k, text) for name, texts in CAPTIONS.items() for k, text in enumerate(texts)]


def put(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")


def put_images(folder):
    for name in CAPTIONS:
        put(Path(folder, name))


def put_karpathy(path, **extra):
    images = [
        {"filename": name, "split": SPLITS[name], "sentences": [{"raw": t} for t in texts], **extra}
        for name, texts in CAPTIONS.items()
    ]
    images[0]["split"] = "restval"
    put(path, json.dumps({"images": images}))


def check(dataset, name, splits=SPLITS):
    assert dataset.name == name
    assert {sample.image.name: sample.captions for sample in dataset.samples} == CAPTIONS
    assert all(sample.image.is_file() for sample in dataset.samples)
    assert splits is None or {s.image.name: s.split for s in dataset.samples} == splits


def test_the_real_flickr8k(shared_data):
    splits = open_dataset(shared_data / "flickr8k").splits()
    assert [len(samples) for samples in splits.values()] == [160, 20, 20]
    assert all(len(s.captions) == 5 and s.image.is_file() for v in splits.values() for s in v)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_kaggles_flickr8k_says_that_its_splits_are_not_official(separator):
    put_images("set/Images")
    with Path("set/captions.txt").open("w", newline="", encoding="utf-8-sig") as file:
        rows = [("image", "caption"), *((name, text) for name, _, text in PAIRS)]
        csv.writer(file, delimiter=separator).writerows(rows)
    dataset = open_dataset("set")
    check(dataset, "flickr8k", splits=None)
    assert [len(samples) for samples in dataset.splits().values()] == [12, 2, 2]
    assert "not comparable" in dataset.notes[0]
    put_karpathy("set/dataset_flickr8k.json")
    check(open_dataset("set", "flickr8k"), "flickr8k")
    with pytest.raises(VltkError, match="fits flickr8k and karpathy"):
        open_dataset("set")


def test_flickr30k():
    put_images("set/flickr30k-images")
    put("set/results_20130124.token", "".join(f"{n}#{k}\t{text}\n" for n, k, text in PAIRS))
    for split in ("train", "val", "test"):
        put(f"set/{split}.txt", "".join(f"{n[:-4]}\n" for n in SPLITS if SPLITS[n] == split))
    check(open_dataset("set"), "flickr30k")
    put("set/val.txt")
    with pytest.raises(VltkError, match=r"val\.txt is empty"):
        open_dataset("set")
    put("set/results_20130124.token", "0.jpg#0\tfine\nno name here\n")
    with pytest.raises(VltkError, match="line 2: expected"):
        open_dataset("set")


def test_kaggles_flickr30k():
    put_images("set/flickr30k_images/flickr30k_images")
    rows = "".join(f"{name}| {k}| {text}\n" for name, k, text in PAIRS).replace("| 1|", "| 1  ", 1)
    put("set/flickr30k_images/results.csv", "image_name| comment_number| comment\n" + rows)
    check(open_dataset("set"), "flickr30k", splits=None)


def test_karpathy():
    put_images("set/images/val2014")
    put_karpathy("set/dataset_coco.json", filepath="val2014")
    check(open_dataset("set"), "karpathy")
    check(open_dataset("set/dataset_coco.json"), "karpathy")


def test_coco():
    for split in ("train", "val", "test"):
        names = [name for name in SPLITS if SPLITS[name] == split]
        content = {
            "images": [{"id": int(name[:-4]), "file_name": name} for name in names],
            "annotations": [
                {"image_id": int(name[:-4]), "caption": text + "\n"}
                for name, _, text in PAIRS
                if name in names
            ],
        }
        put(f"set/annotations/captions_{split}2014.json", json.dumps(content))
        put_images(f"set/{split}2014")
    dataset = open_dataset("set")
    check(dataset, "coco")
    assert all(sample.image.parent.name == f"{sample.split}2014" for sample in dataset.samples)
    put("set/annotations/captions_val2017.json")
    with pytest.raises(VltkError, match="mixes releases"):
        open_dataset("set")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n\r\n", "\r"])
def test_json_lines_as_people_save_them(encoding, line_end):
    put_images("set/my photos")
    rows = [
        {"image": f"my photos\\{name}", "captions": texts, "split": SPLITS[name].title(), "by": 1}
        for name, texts in CAPTIONS.items()
    ]
    text = line_end.join(json.dumps(row, ensure_ascii=False) for row in rows)
    Path("set/samples.jsonl").write_bytes(text.encode(encoding))
    dataset = open_dataset("set")
    check(dataset, "jsonl")
    assert (dataset.samples[0].id, dataset.samples[0].by) == ("my photos/0.jpg", 1)


def test_a_folder_with_a_file_for_each_split():
    for name in ("train", "validation"):
        write_rows(f"{name}.jsonl", [{"id": 1, "captions": "one"}])
    assert {s.split: s.captions for s in open_dataset(".").samples} == {
        "train": ["one"],
        "val": ["one"],
    }


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"image": "a.jpg"}, "'a.jpg' was already used on line 1"),
        ({"image": "b.jpg", "split": "tset"}, "'split' is 'tset'"),
        ({"image": "b.jpg", "captions": [None]}, "'captions.0' is None"),
        ({"image": ["b.jpg"]}, "'image' must be a path"),
        ({"captions": ["a"]}, "needs an 'image' or an 'id'"),
        (["b.jpg"], "one JSON object"),
    ],
)
def test_a_wrong_row_is_named_by_its_line(row, message):
    with pytest.raises(VltkError, match=f"samples.jsonl, line 2: .*{message}"):
        open_dataset(write_rows("samples.jsonl", [{"image": "a.jpg"}, row]))
