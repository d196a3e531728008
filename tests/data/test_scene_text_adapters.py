import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from PIL import Image

import vltk
from vltk.data.adapters.totaltext import read_labels
from vltk.data.dataset import open_dataset
from vltk.data.images import load_image, to_viewer


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")


def summary(sample):
    return [(word.text, len(word.polygon or ()), word.ignore) for word in sample.words]


@pytest.mark.parametrize(("name", "sizes"), [("icdar2015", [24, 12]), ("totaltext", [14, 8])])
def test_real_labels_lie_in_their_images_and_match_themselves(shared_data, name, sizes):
    data = open_dataset(shared_data / name)
    assert (data.name, list(map(len, data.splits().values()))) == (name, sizes)
    for sample in data.samples:
        points = np.concatenate([word.polygon for word in sample.words])
        assert (points.max(0) <= np.array(load_image(sample.image).size) + 2).all()
    test = data.select("test")[1]
    rows = [{"id": s.id, "words": [w.to_dict() for w in s.words if not w.ignore]} for s in test]
    assert vltk.score("spotting", rows, shared_data / name)["recall"] > 97


def test_real_matlab_labels(shared_data):
    folder = shared_data / "formats" / "totaltext-mat"
    (word,) = read_labels(folder / "poly_gt_img1.mat")
    assert (word.text, word.polygon[0], len(word.polygon)) == ("PETROSAINS", (206, 633), 10)
    assert read_labels(folder / "poly_gt_img2.mat")[-1].ignore


@pytest.mark.parametrize("orientation", range(9))
def test_a_stored_point_goes_where_a_viewer_shows_it(orientation):
    image, exif = Image.new("L", (7, 4)), Image.Exif()
    image.putpixel((1, 0), 255)
    exif[0x0112] = orientation
    image.save("a.png", exif=exif)
    x, y = to_viewer("a.png")(1.5, 0.5)
    assert load_image("a.png").getbbox()[:2] == (x - 0.5, y - 0.5)


def test_total_texts_rows():
    rows = ["1,2,3,4,5,6,565", "1,2,3,4,5,6,Tea,Milk", "1,2,3,4,5,6,1,000", "5,9,##", "1,2,#05-11"]
    write("set/train_gts/img1.JPG.txt", "\n".join(rows))
    (sample,) = open_dataset("set").samples
    assert summary(sample) == [
        ("565", 3, False),
        ("Tea,Milk", 3, False),
        ("1,000", 3, False),
        ("##", 1, True),
        ("#05-11", 1, False),
    ]


def test_total_texts_official_records_may_wrap():
    text = "x: [[1 2\n 3]], y: [[4 5 6]], ornt: [u'c'], transcriptions: [u\"Joe's[1]\"]\n"
    text += "x: [[1]], y: [[4]], ornt: [u'#'], transcriptions: []\n"
    text += "x: [[1 2 3]], y: [[4 5 6]], ornt: [u'h'], transcriptions: [u'caf\\xe9']\n"
    write("set/txt_format/Test/poly_gt_img7.txt", text)
    write("set/Images/Test/img7.JPG", "")
    (sample,) = open_dataset("set").samples
    assert (sample.id, sample.split) == ("img7.JPG", "test")
    assert summary(sample) == [("Joe's[1]", 3, False), ("", 1, True), ("café", 3, False)]
    write("set/txt_format/Test/poly_gt_img7.txt", text[:-30])
    with pytest.raises(vltk.VltkError, match="poly_gt_img7"):
        open_dataset("set")


def test_ctw1500():
    points = ",".join(map(str, range(28)))
    box = f"<box><label>A &amp; B</label><segs>{points}</segs></box>"
    write("set/ctw1500_train_labels/0001.xml", f"<Annotations><image>{box}</image></Annotations>")
    write("set/ctw1500_test_labels/0001001.txt", f"{points},####12,5\n{points},#######\n")
    write("set/test_images/1001.jpg", "")
    train, test = open_dataset("set").samples
    assert summary(train) == [("A & B", 14, False)]
    assert summary(test) == [("12,5", 14, False), ("###", 14, True)] and test.image.is_file()


def test_lsvt_with_full_and_weak_labels():
    full = {
        "gt_1": [
            {"points": [[0, 0], [9, 0], [9, 9]], "transcription": "北京", "illegibility": True}
        ]
    }
    write("set/train_full_labels.json", json.dumps(full))
    write("set/train_weak_labels.json", json.dumps({"9": [{"transcription": "茶"}]}))
    write("set/train_full_images_1/gt_1.jpg", "")
    (sample,), (weak,) = (open_dataset("set", name).samples for name in ("lsvt", "lsvt-weak"))
    assert summary(sample) == [("北京", 3, True)] and sample.image.is_file()
    assert summary(weak) == [("茶", 0, False)]
    assert not vltk.TASKS.get("detection")().is_labelled(weak)


def test_synthtext_aligns_lines_of_words_with_their_boxes():
    quad = np.array([[0, 9, 9, 0], [0, 0, 4, 4]], np.float32)

    def cells(*values):
        row = np.empty((1, len(values)), object)
        for at, value in enumerate(values):
            row[0, at] = value
        return row

    content = {
        "imnames": cells("8/a.jpg", "8/b.jpg"),
        "wordBB": cells(np.stack([quad, quad + 10, quad + 20], -1), quad),
        "txt": cells(np.array(["one\ntwo", "six"]), np.array(["tea"])),
    }
    scipy.io.savemat("gt.mat", content)
    data = open_dataset(".")
    assert [(word.text, word.polygon[1]) for word in data.stream[0].words] == [
        ("one", (9, 0)),
        ("two", (19, 10)),
        ("six", (29, 20)),
    ]
    assert (len(data.stream), summary(data.samples[0])) == (1, [("tea", 4, False)])


def test_icdars_zip_takes_clockwise_rectangles_and_texts():
    with zipfile.ZipFile("gt.zip", "w") as archive:
        archive.writestr("gt/gt_img_1.txt", "\ufeff0,0,20,0,20,10,0,10,1,000\r\n")
    bent = [[0, 0], [0, 10], [20.2, 10], [20.2, 0], [10, 2]]
    rows = [{"id": "img_1.jpg", "words": [{"polygon": bent, "text": "1,000"}]}]
    vltk.submit(rows, "gt.zip", "out.zip", task="spotting")
    cells = zipfile.ZipFile("out.zip").read("res_img_1.txt").decode().split(",")
    corners = list(zip(map(int, cells[:8:2]), map(int, cells[1:8:2]), strict=True))
    first = corners.index((0, 0))
    assert corners[first:] + corners[:first] == [(0, 0), (20, 0), (20, 10), (0, 10)]
    assert vltk.score("spotting", "out.zip", "gt.zip")["hmean"] == 100
    vltk.submit(rows, "gt.zip", "outlines.zip")
    assert zipfile.ZipFile("outlines.zip").read("res_img_1.txt").count(b",") == 7
    with pytest.raises(vltk.VltkError, match="no res_NAME"):
        vltk.score("detection", "gt.zip", "gt.zip")
