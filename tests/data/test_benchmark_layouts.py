import json
import tarfile
from pathlib import Path

import numpy as np
import pyarrow
import pytest
from PIL import ExifTags, Image
from pyarrow import parquet

import vltk
from vltk.data.dataset import open_dataset

BOX = (120, 16, 184, 40)
CORNERS = [[120, 16], [184, 16], [184, 40], [120, 40]]
QUAD = "120,16,184,16,184,40,120,40"


def write_file(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def write_image(path, orientation=1):
    """Write a white image whose stored pixels are black inside BOX."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image, exif = Image.new("RGB", (200, 100), "white"), Image.Exif()
    image.paste("black", BOX)
    exif[ExifTags.Base.Orientation] = orientation
    image.save(path, exif=exif)


CURVE_OFFSETS = [(x, 0) for x in (0, 9, 18, 27, 36, 45, 64)] + [
    (x, 24) for x in (64, 45, 36, 27, 18, 9, 0)
]
SCENE_TEXT_LAYOUTS = {
    "ctw1500-test": ("test_images/1001.jpg", "ctw1500_test_labels/0001001.txt", f"{QUAD},####TEA"),
    "ctw1500-train": (
        "train_images/0001.jpg",
        "ctw1500_train_labels/0001.xml",
        f"<Annotations><box><label>TEA</label><segs>{QUAD}</segs></box></Annotations>",
    ),
    "ctw1500-2017": (
        "ctw1500/test/text_image/1001.jpg",
        "ctw1500/test/text_label_curve/1001.txt",
        ",".join(map(str, [*BOX, *np.ravel(CURVE_OFFSETS)])),
    ),
    "lsvt": (
        "train_full_images_0/gt_0.jpg",
        "train_full_labels.json",
        json.dumps({"gt_0": [{"transcription": "TEA", "points": CORNERS}]}),
    ),
    "icdar2015": (
        "ch4_training_images/img_1.jpg",
        "ch4_training_localization_transcription_gt/gt_img_1.txt",
        f"{QUAD},TEA",
    ),
}


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("layout", SCENE_TEXT_LAYOUTS)
def test_polygon_encloses_text_of_oriented_image(layout, orientation):
    image_path, label_path, label = SCENE_TEXT_LAYOUTS[layout]
    write_image(image_path, orientation)
    write_file(label_path, label)
    (sample,) = open_dataset(".").samples
    dark_pixels = (
        vltk.load_image(sample.image).convert("L").point(lambda value: 255 * (value < 128))
    )
    polygon = np.array(sample.words[0].polygon)
    assert (*polygon.min(0), *polygon.max(0)) == dark_pixels.getbbox()


def test_ctw1500_2017_short_line_is_refused():
    write_file("train/text_label_curve/0001.txt", "1,2,3,4,0,0\n")
    with pytest.raises(vltk.VltkError, match=r"0001.txt, line 1: .*14 pairs"):
        open_dataset(".")


def format_ppocr_line(path, *regions):
    return f"{path}\t{json.dumps([{'points': CORNERS} | region for region in regions])}\r\n"


@pytest.mark.parametrize(
    ("label_path", "image_path"),
    [
        ("set/Label.txt", "set/images/a 1.jpg"),
        ("set/images/Label.txt", "set/images/a 1.jpg"),
        ("set/renamed/Label.txt", "set/renamed/a 1.jpg"),
    ],
)
def test_ppocrlabel_reads_words_and_fields(label_path, image_path):
    write_image(image_path)
    regions = [
        {"transcription": "9,00", "key_cls": "Total"},
        {"transcription": "TEA", "key_cls": "None", "difficult": True},
        {"transcription": "*"},
    ]
    write_file(label_path, "\ufeff" + format_ppocr_line("images/a 1.jpg", *regions))
    (sample,) = open_dataset("set").samples
    assert (sample.image, sample.fields) == (Path(image_path).absolute(), {"total": "9,00"})
    assert [word.ignore for word in sample.words] == [False, True, True]


def test_ppocrlabel_splits_follow_file_names():
    write_file("train_icdar2015_label.txt", format_ppocr_line("a.jpg"))
    write_file("val.txt", format_ppocr_line("b.jpg", {"transcription": "TEA"}))
    samples = open_dataset(".").samples
    assert [(s.split, s.id, len(s.words)) for s in samples] == [
        ("train", "a.jpg", 0),
        ("val", "b.jpg", 1),
    ]


@pytest.mark.parametrize("value_directory", ["test/entities", "SROIE_test_gt_task_3", None])
def test_sroie_official_download_includes_test_split(value_directory):
    write_file("0325updated.task1train(626p)/X1.txt", f"{QUAD},TEA")
    write_file("0325updated.task2train(626p)/X1.txt", '{"company": "TEA"}')
    write_file("text.task1&2-test\uff08361p)/X2.txt", f"{QUAD},RICE")
    write_image("task3-test 347p) -/task3-test\uff08347p)/X2.jpg")
    if value_directory:
        write_file(f"{value_directory}/X2.txt", '{"company": "RICE"}')
    train, test = open_dataset(".").samples
    assert (train.split, test.split, test.words[0].text) == ("train", "test", "RICE")
    assert test.image.is_file()
    assert test.fields == ({"company": "RICE"} if value_directory else None)


def test_img2dataset_output_is_read_as_webdataset():
    Path("set").mkdir()
    write_image("image.jpg")
    write_file("caption.txt", "\ufeffa box")
    for shard in ("00000", "00001"):
        with tarfile.open(f"set/{shard}.tar", "w") as archive:
            for index in range(3):
                archive.add("image.jpg", f"{shard}{index}.jpg")
                archive.add("caption.txt", f"{shard}{index}.txt")
        rows = [{"caption": "a box", "key": f"{shard}{index}"} for index in range(3)]
        parquet.write_table(pyarrow.Table.from_pylist(rows), f"set/{shard}.parquet")
        write_file(f"set/{shard}_stats.json", '{"count": 3}')
    dataset = open_dataset("set")
    assert (dataset.name, len(dataset.stream)) == ("webdataset", 4)
    assert dataset.stream[0].captions == ["a box"]
