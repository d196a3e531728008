import csv
import json
import zipfile
from pathlib import Path
from random import Random

import pytest

from vltk import VltkError
from vltk.data.cells import from_cell, to_cell
from vltk.data.dataset import open_dataset
from vltk.data.tables import read_table
from vltk.errors import Problems


@pytest.fixture
def photos():
    for name in ("photos/001.jpg", "photos/Café 2.JPG"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()


def test_the_real_sroie(shared_data):
    dataset = open_dataset(shared_data / "sroie")
    splits = dataset.splits()
    assert (dataset.name, len(splits["train"]), len(splits["test"])) == ("sroie", 40, 16)
    assert all(s.image.is_file() and s.words and s.fields["date"] for s in dataset.samples)
    assert any(word.text.count(",") > 1 for word in splits["train"][0].words)


def test_the_real_funsd(shared_data):
    dataset = open_dataset(shared_data / "funsd")
    assert {name: len(part) for name, part in dataset.splits().items()} == {"train": 16, "test": 8}
    for sample in dataset.samples:
        file = sample.image.parents[1] / "annotations" / f"{sample.image.stem}.json"
        form = json.loads(file.read_text("utf-8"))["form"]
        written = [e["label"] for e in form if any(word["text"].strip() for word in e["words"])]
        assert len(sample.field_values()["answer"]) == written.count("answer")


def test_cord():
    quad = {"x1": 0, "y1": 0, "x2": 9, "y2": 0, "x3": 9, "y3": 4, "x4": 0, "y4": 4}
    lines = [("menu.nm", "ICE TEA"), ("menu.nm", "RICE"), ("total.total_price", "60.000")]
    content = [
        {"category": name, "words": [{"text": word, "quad": quad} for word in text.split()]}
        for name, text in lines
    ]
    Path("dev/json").mkdir(parents=True)
    Path("dev/json/receipt_00000.json").write_text(json.dumps({"valid_line": content}))
    (sample,) = open_dataset(".").samples
    assert (sample.split, sample.image) == ("val", Path("dev/image/receipt_00000.png").absolute())
    assert sample.fields == {"menu.nm": ["ICE TEA", "RICE"], "total.total_price": "60.000"}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('file,shop,total\nphotos/001.jpg,"A, B",9.00\nphotos/Café 2.JPG,Café,\n', "utf-8"),
        ("File;Shop ;TOTAL\r\n001.jpg;A, B;9.00\r\n;;\r\ncafé 2.jpg;Café;\r\n", "cp1252"),
        ('Receipts\n\nshop\treceipt\ttotal\n"A,\nB"\t1\t9.00\nCafé\tCafé 2\t-\n', "utf-16"),
        (
            ',file,shop,total\n0,C:\\me\\photos\\001.jpg,"A, B",9.00\n1,Cafe\u0301 2,Café,',
            "utf-8-sig",
        ),
    ],
)
def test_a_table_as_people_save_it(photos, text, encoding):
    Path("values.csv").write_bytes(text.encode(encoding))
    assert [(s.id, s.image.is_file(), s.fields) for s in open_dataset(".").samples] == [
        ("photos/001.jpg", True, {"shop": "A, B", "total": "9.00"}),
        ("photos/Café 2.JPG", True, {"shop": "Café", "total": None}),
    ]


def test_a_spreadsheet_with_its_images_elsewhere(photos):
    def cell(kind, value):
        text = f"<text:p>{value}</text:p>"
        key = {"date": "date-value", "float": "value", "string": "string-value"}[kind]
        return f'<table:table-cell office:value-type="{kind}" office:{key}="{value}">{text}</table:table-cell>'  # noqa: E501

    header = "".join(cell("string", name) for name in ("file", "date", "total"))
    row = cell("float", 1) + cell("date", "2018-12-25") + cell("float", 9)
    rows = "".join(f"<table:table-row>{each}</table:table-row>" for each in (header, row))
    Path("sheets").mkdir()
    with zipfile.ZipFile("sheets/values.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<x><table:table table:name="S">{rows}</table:table></x>')
    (sample,) = open_dataset("sheets/values.ods", images="photos").samples
    assert (sample.id, sample.fields) == ("001.jpg", {"date": "2018-12-25", "total": "9"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,total\n001.jpg,9,00\n", "row 2: '00' stands under no column"),
        ("file,total\n001.jpg,1\n1,2\n", "row 3: photos/001.jpg already has row 2"),
        ("file,total,Total\n001.jpg,1,2\n", "two columns named 'total'"),
        ('file,shop\n001.jpg,"A\nb.jpg,B\n', "row 2: a quote is out of place"),
        ("file,total\n,9\n", "row 2: 'file' is empty"),
        ("name,total\nx.jpg,9\n", "No column .* names files"),
        ("file,total\n", "a row under it"),
    ],
)
def test_a_wrong_table_is_named_by_its_row(photos, text, message):
    Path("values.csv").write_text(text)
    with pytest.raises(VltkError, match=message):
        open_dataset("values.csv")


def test_cells_stay_text_and_read_back():
    rng = Random(0)
    values = ["".join(rng.choices("=+-@'\",a1.", k=rng.randint(1, 5))) for _ in range(500)]
    values += [["a", "=b"], "-9.00"]
    with Path("values.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["file", "x"], *(["a", to_cell(value)] for value in values)])
    assert [from_cell(row["x"]) for _, row in read_table(Path("values.csv"), Problems())] == values
    for cell in map(to_cell, values):
        assert cell[0] not in "=+@-" or not cell[1:].strip("1.,90")


def test_sroies_original_folders():
    boxes, keys = (Path(f"0325updated.task{number}train(626p)") for number in (1, 2))
    for folder, text in ((boxes, "1,2,9,2,9,8,1,8,1,000\r\n"), (keys, '{"total": "1,000"}')):
        folder.mkdir()
        for name in ("X51.txt", "X51(1).txt"):
            (folder / name).write_text(text)
    (sample,) = open_dataset(".").samples
    assert sample.image == boxes.absolute() / "X51.jpg"
    assert sample.words[0].text == sample.fields["total"] == "1,000"


def test_a_spreadsheet_may_drop_every_leading_zero():
    Path("000.jpg").touch()
    Path("values.csv").write_text("file,total\n0,9\n")
    assert open_dataset(".").samples[0].id == "000.jpg"
