import json
from pathlib import Path

import pytest
from PIL import Image

import vltk
from vltk.data.dataset import open_dataset

REGION = {"x": 50, "y": 0, "width": 50, "height": 50}


def write_image(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (200, 100), "white").save(path, "PNG")


def write_export(results, address="a.png", **data):
    task = {"data": {"image": address, **data}, "annotations": [{"result": results}]}
    Path("export.json").write_text(json.dumps([task]))


def create_result(name, **value):
    return {"id": name, "from_name": name, "value": value}


def read_sample(task, **keywords):
    (sample,) = open_dataset("export.json", task=vltk.TASKS.get(task), **keywords).samples
    return sample


def test_every_control_becomes_a_field():
    write_image("a.png")
    write_export(
        [
            create_result("total", number=9.5),
            create_result("tip", number=0),
            create_result("count", number=1200.0),
            create_result("date", datetime="2020-01-01"),
            create_result("stars", rating=4),
            create_result("kind", taxonomy=[["bill", "receipt"]]),
            create_result("region", **REGION, rectanglelabels=["Tax"]),
            create_result("region", **REGION, number=1.25),
        ]
    )
    assert read_sample("kie").fields == {
        "total": "9.5",
        "tip": "0",
        "count": "1200",
        "date": "2020-01-01",
        "stars": "4",
        "kind": "receipt",
        "tax": "1.25",
    }


def test_quality_controls_are_not_captions_or_answers():
    quality = [create_result("stars", rating=4), create_result("quality", choices=["blurred"])]
    write_export([create_result("description", text=["a dog"]), *quality])
    assert read_sample("caption").captions == ["a dog"]
    write_export([create_result("answer", number=2), *quality], question="How many?")
    assert read_sample("vqa").answers == ["2"]


@pytest.mark.parametrize(
    ("address", "file"),
    [
        ("/data/upload/1/8e1a2b3c-scan_2.png", "scan (2).png"),
        ("/data/upload/1/8e1a2b3c-B%C3%BCro__Co_1.png", "scans/Büro & Co, #1.png"),
        ("upload/4/0a1b2c3d-till.png", "images/0a1b2c3d-till.png"),
        ("http://localhost:8080/data/upload/4/0a1b2c3d-till.png", "media/upload/till.png"),
        ("/data/local-files/?d=scans/march/a%201.png", "march/a 1.png"),
        ("s3://bucket/2023/march/1.png", "2023/march/1.png"),
    ],
)
def test_image_address_resolves_to_local_file(address, file):
    write_image(file)
    write_image("2024/march/1.png")
    write_export([], address)
    assert read_sample("detection").image == Path(file).absolute()


@pytest.mark.parametrize("prefix", ["s3://bucket/", "/data/local-files/?d="])
def test_image_in_other_directory_is_not_substituted(prefix):
    write_image("2024/march/1.png")
    write_export([], f"{prefix}2023/march/1.png")
    assert not read_sample("detection").image.exists()


def test_ambiguous_upload_name_is_refused():
    write_image("scan 1.png")
    write_image("scan_(1).png")
    write_export([], "/data/upload/1/8e1a2b3c-scan_1.png")
    with pytest.raises(vltk.VltkError, match=r"could be scan 1.png, scan_\(1\).png"):
        read_sample("detection")


def test_untranscribed_region_is_read_by_ocr(monkeypatch):
    languages = []

    def read_words(reader, image):
        languages.append(reader.language)
        boxes = {"Total": (10, 10, 104, 30), "23.80": (96, 10, 150, 30), "EUR": (160, 10, 190, 30)}
        return [vltk.Word(text=text, box=box) for text, box in boxes.items()]

    monkeypatch.setattr("vltk.data.ocr.reader.Reader.read", read_words)
    write_image("a.png")
    write_export([create_result("region", **REGION, rectanglelabels=["Total"])])
    sample = read_sample("kie", ocr=("rapidocr", "de"))
    assert (sample.fields, sample.words, languages) == ({"total": "23.80 EUR"}, None, ["de"])
    write_export([create_result("region", **REGION | {"y": 50}, rectanglelabels=["Total"])])
    with pytest.raises(vltk.VltkError, match=r"entry 1: OCR finds no text .* 'total'"):
        read_sample("kie")


def test_unsupported_region_type_is_refused():
    write_export(
        [create_result("region", rle=[1], brushlabels=["Total"]) | {"type": "brushlabels"}]
    )
    with pytest.raises(vltk.VltkError, match="'brushlabels' are not supported"):
        read_sample("kie")
