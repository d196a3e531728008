"""The same samples, from each of the ways that people keep them."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pyarrow
import pytest
from PIL import Image
from pyarrow import ipc, parquet

import vltk
from tests.helpers import cli, write_rows
from vltk.data.dataset import open_dataset
from vltk.engine.recipe import DataConfig

TASKS = {
    "caption": (
        [
            {"file": "a.png", "caption": "a dog"},
            {"file": "a.png", "caption": "ein Hund, müde"},
            {"file": "007.png", "caption": "12"},
        ],
        [
            {"id": "a.png", "captions": ["a dog", "ein Hund, müde"]},
            {"id": "007.png", "captions": ["12"]},
        ],
    ),
    "vqa": (
        [
            {"file": "a.png", "question": q, "answer": a}
            for q, a in (("Who?", "Al"), ("Age?", "07"), ("Who?", "Bo"))
        ],
        [
            {"id": "a.png#1", "question": "Who?", "answers": ["Al", "Bo"]},
            {"id": "a.png#2", "question": "Age?", "answers": ["07"]},
        ],
    ),
    "kie": (
        [
            {"file": "a.png", "question": "A", "total": 9.5},
            {"file": "007.png", "question": None, "total": 3.0},
        ],
        [
            {"id": "a.png", "fields": {"question": "A", "total": "9.5"}},
            {"id": "007.png", "fields": {"question": None, "total": "3"}},
        ],
    ),
    "spotting": (
        [
            {"file": "a.png", "x": 1.5, "y": 2, "width": 10, "height": 5, "text": "EXIT"},
            {"file": "a.png", "x": 0.0, "y": 9, "width": 4, "height": 4, "text": "0"},
            {"file": "007.png", "x": None, "y": None, "width": None, "height": None, "text": None},
        ],
        [
            {
                "id": "a.png",
                "words": [
                    {"text": "EXIT", "box": (1.5, 2, 11.5, 7)},
                    {"text": "0", "box": (0, 9, 4, 13)},
                ],
            },
            {"id": "007.png", "words": []},
        ],
    ),
}


@pytest.fixture(autouse=True)
def photos(private_folder):
    for shade, name in enumerate(("a.png", "007.png")):
        Image.new("RGB", (200, 100), (shade, 9, 9)).save(name)


def labels(root, task=None, **options):
    samples = open_dataset(root, task=task and vltk.TASKS.get(task), **options).samples
    assert all(sample.image.is_file() for sample in samples)
    return [sample.model_dump(exclude={"image"}, exclude_defaults=True) for sample in samples]


def write_text_table(path, rows, separator=",", encoding="utf-8", title=()):
    with Path(path).open("w", newline="", encoding=encoding) as file:
        cells = [[f"{v:g}" if isinstance(v, float) else v for v in row.values()] for row in rows]
        csv.writer(file, delimiter=separator).writerows(
            [title, [k.title() for k in rows[0]], *cells]
        )


def write_arrow(path, rows):
    table = pyarrow.Table.from_pylist(rows)
    with ipc.new_stream(path, table.schema) as stream:
        stream.write_table(table)


WRITERS = {
    "t.csv": write_text_table,
    "t.tsv": lambda path, rows: write_text_table(path, rows, "\t", "utf-16", ["My labels"]),
    "T.CSV": lambda path, rows: write_text_table(path, rows, ";", "cp1252"),
    "t.json": lambda path, rows: Path(path).write_text(json.dumps(rows, indent=1), "utf-8-sig"),
    "metadata.jsonl": write_rows,
    "t.parquet": lambda path, rows: parquet.write_table(pyarrow.Table.from_pylist(rows), path),
    "t.arrow": write_arrow,
}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("file", WRITERS)
def test_every_kind_of_table_gives_the_same_samples(task, file):
    rows, expected = TASKS[task]
    WRITERS[file](file, rows)
    assert labels(file, task) == labels(".", task) == expected
    assert task == "kie" or labels(".") == expected  # only the task says that "question" is a field


def test_columns_can_be_mapped():
    Path("t.csv").write_text("Foto;Satz A;Satz B;Summe;Geprüft\na;eins;zwei;9,00;ja\n", "utf-8")
    columns = {"image": "foto", "captions": ["Satz A", "Satz B"]}
    assert labels(".", options={"columns": columns})[0]["captions"] == ["eins", "zwei"]
    assert labels(".", options={"columns": {"fields": "Summe"}})[0]["fields"] == {"summe": "9,00"}
    with pytest.raises(vltk.VltkError, match="Did you mean 'summe'"):
        labels(".", options={"columns": {"fields": "Sume"}})


def test_corners_win_over_the_images_own_width_and_take_decimal_commas():
    Path("t.csv").write_text(
        "filename;width;height;xmin;ymin;xmax;ymax\na.png;200;100;1,5;2;30;40\n"
    )
    assert labels(".", "detection")[0]["words"] == [{"box": (1.5, 2, 30, 40)}]


@pytest.mark.parametrize("layout", ["image folder", "save_to_disk", "parquet shards"])
def test_hugging_faces_layouts(layout):
    import datasets

    parts = {"train": ["a.png", "007.png"], "validation": ["007.png"]}
    for split, names in parts.items():
        if layout == "image folder":
            Path("set", split).mkdir(parents=True)
            write_rows(f"set/{split}/metadata.jsonl", [{"file_name": n, "text": n} for n in names])
            for name in names:
                shutil.copy(name, f"set/{split}")
            continue
        images = [{"bytes": Path(name).read_bytes(), "path": "../x.png"} for name in names]
        part = datasets.Dataset.from_dict({"image": images, "text": names})
        part = part.cast_column("image", datasets.Image())
        if layout == "save_to_disk":
            part.save_to_disk(f"set/{split}", num_shards=len(names))
        else:
            Path("set/data").mkdir(parents=True, exist_ok=True)
            part.to_parquet(f"set/data/{split}-00000-of-00001.parquet")
    samples = open_dataset("set").samples
    assert [(s.split, *s.captions) for s in samples] == [
        ("train", "a.png"),
        ("train", "007.png"),
        ("val", "007.png"),
    ]
    assert all(s.image.read_bytes() == Path(s.captions[0]).read_bytes() for s in samples)


def region(name, place, **value):
    return {"id": name, "original_width": 400, "original_height": 200, "value": place | value}


def export(*tasks):
    rows = [
        {"data": data, "annotations": [{"result": each} for each in done]} for data, *done in tasks
    ]
    rows[0]["annotations"].append({"result": [], "was_cancelled": True})
    Path("project.json").write_text(json.dumps(rows))


def test_label_studios_regions_are_in_pixels_of_the_local_file():
    turned, triangle = (
        {"x": 50, "y": 10, "width": 20, "height": 10, "rotation": 90},
        {"points": [[0, 0], [50, 0], [50, 50]]},
    )
    results = [
        region("r", turned),
        region("r", turned, labels=["Total"]),
        region("r", turned, text=["9.00"]),
        region("p", triangle, text=["###"]),
    ]
    export(
        ({"ocr": "/data/upload/3/0a1b2c3d-a.png"}, results),
        ({"image": "/data/local-files/?d=x/007.png"},),
    )
    first, second = labels(".", "spotting")
    assert first["words"][0]["polygon"] == [(100, 10), (100, 50), (90, 50), (90, 10)]
    assert first["words"][1] == {
        "text": "###",
        "polygon": [(0, 0), (100, 0), (100, 50)],
        "ignore": True,
        "segment": 1,
    }
    assert second == {"id": "007.png"}  # not labelled yet, which is not the same as no text

    export(({"image": "s3://bucket/photos/a.png"}, results[:3]))
    assert labels(".", "kie") == [
        {"id": "a.png", "fields": {"total": "9.00"}}
    ]  # OCR reads the rest


def test_label_studios_captions_and_answers():
    def typed(name, text):
        return {"from_name": name, "value": {"text": [text]}}

    export(({"captioning": "a.png"}, [typed("caption", "one")], [typed("caption", "two")]))
    assert labels(".")[0]["captions"] == ["one", "two"]
    export(
        (
            {"image": "a.png", "q1": "Who?", "q2": "Age?"},
            [typed("answer2", "7"), typed("answer1", "Al")],
        )
    )
    assert [(each["question"], each["answers"]) for each in labels(".")] == [
        ("Who?", ["Al"]),
        ("Age?", ["7"]),
    ]
    Path("project.json").write_text('[{"image": "a.png", "annotation_id": 1}]')
    with pytest.raises(vltk.VltkError, match="JSON-MIN"):
        labels(".")


def test_a_heic_photo_is_turned_once():
    vltk.load_image("a.png")  # registers the format
    image, exif = Image.new("RGB", (64, 32), "white"), Image.Exif()
    image.paste("black", (0, 0, 32, 32))
    exif[0x0112] = 6
    image.save("photo.HEIC", exif=exif.tobytes())
    pixels = np.asarray(vltk.load_image("photo.HEIC"))
    assert pixels.shape == (64, 32, 3) and pixels[:30].max() < 30 and pixels[34:].min() > 225


def test_check_gives_every_problem_with_its_line(capsys):
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:60])
    shutil.copy("a.png", "copy.png")
    words = [{"text": "TOTAL", "box": [0, 0, 50, 9]}, {"text": "9.00", "box": [60, 0, 90, 9]}]
    row = {"fields": {"total": "9.00"}, "words": words, "split": "train"}
    rows = [
        row | {"image": "a.png"},
        row | {"image": "007.png", "fields": {"total": "31.50"}},
        row | {"image": "cut.png"},
        row
        | {"image": "copy.png", "split": "test", "words": [{"text": "x", "box": [900, 0, 990, 9]}]},
        {"image": "lost.png", "split": "val"},
        row | {"image": "b.png", "split": "trian"},
    ]
    with write_rows("s.jsonl", rows).open("a") as file:
        file.write('{"image": \n' + "[" * 100_000)
    code, out, _ = cli(capsys, "check", "s.jsonl", "--json", "--draw", "sheet.png")
    result = json.loads(out)
    assert code == 1 and Image.open("sheet.png").width > 1000
    expected = {
        "task": "kie",
        "train": 3,
        "val": 1,
        "test": 1,
        "shared_images": 1,
        "aligned/total": 50,
    }
    assert expected.items() <= result.items()
    faults = [
        "1: its image also stands in test",
        "2: its total, '31.50'",
        "3: .*cannot be read",
        "4: .*outside",
        "5: .*does not exist",
        "5: it has no 'fields'",
        "6: 'split'",
        "7: broken JSON",
        "8: .*nested",
    ]
    for fault, problem in zip(faults, sorted(result["problems"]), strict=True):
        assert re.search(f"s.jsonl, line {fault}", problem)

    write_rows("good.jsonl", rows[:1])
    assert cli(capsys, "check", "good.jsonl")[0] == 0


def test_check_goes_on_past_a_row_with_a_cell_too_many():
    Path("t.csv").write_text("Title\nfile,caption\na.png,one, two\nlost.png,a dog\nb.png,a cat\n")
    result = vltk.check("t.csv")
    stray, lost, *_ = result["problems"]
    assert "row 3: 'two' stands under no column" in stray and "title" not in stray
    assert "row 4" in lost


def test_check_finds_the_receipt_that_sroie_repeats_in_test(shared_data):
    result = vltk.check(shared_data / "sroie")
    assert (result["dataset"], result["task"], result["shared_images"]) == ("sroie", "kie", 1)
    assert result["aligned/date"] > 95


def test_a_data_set_on_the_hub_is_read_from_its_snapshot(scenes, monkeypatch):
    snapshot = Path("snapshot/english/train")
    snapshot.mkdir(parents=True)
    (snapshot / "a.png").symlink_to(scenes.parent / "val/0000.png")  # as the hub's cache links
    (snapshot / "metadata.csv").write_text("file_name,text\na.png,a square\n")
    asked = []

    def download(name, repo_type, revision, allow_patterns):
        asked.append((name, repo_type, revision, allow_patterns))
        return str(Path("snapshot").absolute())

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    root = DataConfig(root="hf://datasets/owner/shapes@v2/english").root
    (sample,) = open_dataset(root).samples
    assert asked == [("owner/shapes", "dataset", "v2", ["english", "english/*"])]
    assert (sample.id, sample.split, sample.captions) == ("a.png", "train", ["a square"])
    with pytest.raises(vltk.VltkError, match="OWNER/NAME"):
        open_dataset("hf://shapes")
