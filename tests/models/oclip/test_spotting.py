import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import vltk
from tests import lettering
from tests.helpers import cli, read_rows, write_rows
from tests.polygons import compute_iou_matrix
from tests.receipts import tiny_recipe as for_receipts
from vltk.data.dataset import open_dataset
from vltk.data.lexicon import Lexicon
from vltk.models.oclip.config import OclipConfig
from vltk.models.oclip.reader import Reader
from vltk.models.oclip.scaling import fit_text_size
from vltk.models.oclip.strips import strip_grid


@pytest.fixture
def train(words):
    return open_dataset(words).splits()["train"]


def absolute_rows(words):
    return [row | {"image": str(words.parent / row["image"])} for row in read_rows(words)]


def test_it_finds_new_words_and_reads_those_it_knows(spotter, words):
    assert vltk.evaluate(spotter.model, words, task="detection")["hmean"] > 75
    assert vltk.evaluate(spotter.model, words, split="train")["hmean"] > 60


@pytest.mark.parametrize(
    "settings", [{"detector": "psenet", "kernels": 3}, {"learn_growth": False, "map_stride": 1}]
)
def test_the_papers_detectors_learn(words, settings):
    changes = {"model": settings, "train.max_steps": 250, "train.lr": 0.004}
    run = vltk.train(lettering.tiny_recipe(words, task="detection"), changes)
    assert run.metrics["test"]["hmean"] > 70


def test_polygons_are_in_the_pixels_that_a_viewer_shows(spotter, train):
    large = Image.open(train[0].image).resize((960, 640), Image.Resampling.BICUBIC)
    exif = Image.Exif()
    exif[0x0112] = 6
    large.transpose(Image.Transpose.ROTATE_90).save("turned.jpg", exif=exif, quality=95)
    found = vltk.load(spotter.model).predict("turned.jpg", task="detection").words
    true = [10 * np.array(word.polygon) for word in train[0].words]
    assert compute_iou_matrix(true, [each.polygon for each in found]).max(1).min() > 0.6


def test_an_image_with_no_text_gives_an_empty_list(spotter):
    blanks = [Image.new("RGB", size, "grey") for size in ((96, 64), (1, 1), (3000, 2))]
    assert [each.to_dict()["words"] for each in vltk.load(spotter.model).predict(blanks)] == [
        []
    ] * 3


def test_no_page_is_passed_over_in_silence(spotter):
    page = Image.new("RGB", (96, 64))
    page.save("two.tiff", save_all=True, append_images=[page])
    with pytest.raises(vltk.VltkError, match="2 pages"):
        vltk.load(spotter.model).predict("two.tiff")


def test_a_words_reading_does_not_depend_on_its_neighbours():
    torch.manual_seed(0)
    reader, pixels, fused = (
        Reader(8, 48, 10).eval(),
        255 * torch.rand(1, 3, 64, 96),
        torch.rand(1, 8, 16, 24),
    )
    for norm in (each for each in reader.modules() if isinstance(each, torch.nn.BatchNorm2d)):
        torch.nn.init.normal_(norm.bias)
    a, b = (torch.from_numpy(strip_grid(np.array([(9.0, y), (y + 30, y)]), 16)) for y in (20, 40))
    torch.testing.assert_close(
        reader(pixels, fused, [[b, a, b]])[1], reader(pixels, fused, [[a]])[0]
    )


@pytest.mark.parametrize(("grows", "zooms"), [(True, (4.8, 0.3)), (False, (1.2, 1.2))])
def test_images_are_scaled_to_suit_the_training_text(grows, zooms):
    sides = [100, 400, 1600] * 40
    samples = [
        vltk.Sample(
            image=Image.new("1", (side, side)),
            words=[{"box": [0, 0, 999, side / 20 if grows else 20]}],
        )
        for side in sides
    ]
    fitted, config = fit_text_size(samples), OclipConfig(name="oclip")
    assert [fitted.zoom((side, side), config) for side in (100, 1600)] == pytest.approx(
        zooms, rel=0.03
    )


@pytest.mark.parametrize("task", ["masked-chars", "detection", "spotting"])
def test_odd_labels_never_stop_a_run(words, task):
    odd = [
        {"text": "dot", "polygon": [[5, 5]]},
        {"text": "line", "polygon": [[5, 5], [40, 5], [20, 5]]},
        {"text": "crossed", "polygon": [[0, 0], [60, 30], [60, 0], [0, 40]]},
        {"text": "", "box": [10, 10, 50, 30]},
        {"text": "long" * 200, "box": [10, 10, 50, 30]},
        {"text": "outside", "box": [-900, 900, 9000, 990]},
        {"ignore": True},
    ]
    rows = absolute_rows(words)
    for number, row in enumerate(rows):
        unknown = [{"text": "Ω😀", "box": [10, 10, 50, 30]}] * (row["split"] != "train")
        row["words"] = (6 * row["words"] + odd + unknown, row["words"], [])[number % 3]
    run = vltk.train(
        lettering.tiny_recipe(write_rows("odd.jsonl", rows), task=task),
        {"train": {"max_steps": 24, "batch_size": 1}},
    )
    assert not any("error" in row for row in read_rows("run/predictions-test.jsonl"))
    assert run.info["steps"] == 24


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda left, top, right, bottom: [left / 96, top / 64, right / 96, bottom / 64],
            "under a pixel",
        ),
        (
            lambda left, top, right, bottom: [left, top, right - left, bottom - top],
            "end before they start",
        ),
        (lambda *box: [4 * each for each in box], "outside their image"),
        (lambda *box: None, "each have a 'box' or a 'polygon'"),
    ],
)
def test_positions_in_another_convention_are_named_before_training(words, change, message):
    rows = [
        row | {"words": [{"box": change(*w["box"])} for w in row["words"]]}
        for row in absolute_rows(words)
    ]
    with pytest.raises(vltk.VltkError, match=message):
        vltk.train(lettering.tiny_recipe(write_rows("boxes.jsonl", rows), task="detection"))


def test_a_zoom_finds_text_that_takes_a_small_part_of_the_image(spotter, train):
    tiled = np.tile(np.asarray(Image.open(train[0].image)), (6, 6, 1))
    plain, zoomed = (
        vltk.load(spotter.model, zoom=z).predict(tiled, task="detection") for z in (None, 6)
    )
    assert len(plain.words) < 18 < len(zoomed.words)


def test_a_detector_is_told_how_to_become_a_spotter(words, train, capsys):
    Path("r.yaml").write_text(json.dumps(lettering.tiny_recipe(words, task="detection")))
    assert cli(capsys, "train", "r.yaml", "model.map_stride=4")[0] == 0
    with pytest.raises(vltk.VltkError, match=r"oclip-totaltext-spotting-cpu .*model.init=run"):
        vltk.load("run").predict(train[0].image, task="spotting")
    with pytest.raises(vltk.VltkError, match=r"saved with model.map_stride=4.*model.backbone"):
        vltk.train("r.yaml", {"model.init": "run", "model.map_stride": 1, "output": "next"})


def test_spotting_needs_texts_where_detection_does_not(words):
    rows = [
        row | {"words": [{"box": w["box"]} for w in row["words"]]} for row in absolute_rows(words)
    ]
    with pytest.raises(vltk.VltkError, match="task=detection"):
        vltk.train(lettering.tiny_recipe(write_rows("boxes.jsonl", rows)))


def test_a_lexicon_mends_near_readings_alone(spotter, train, capsys):
    lexicon = Lexicon(["Exit", "STRASSE", " entry "])
    assert list(map(lexicon.nearest, ["EX1T", "straße", "Entrv", "9.00"])) == [
        "Exit",
        "STRASSE",
        "entry",
        None,
    ]

    read = [word.text for word in vltk.load(spotter.model).predict(train[0].image).words]
    Path("lexicon.txt").write_text("\r\n".join(text + "s" for text in read), "utf-16")
    _, out, _ = cli(capsys, "predict", spotter.folder, train[0].image, "--lexicon", "lexicon.txt")
    assert read and [word["text"] for word in json.loads(out)["words"]] == [
        text + "s" for text in read
    ]
    with pytest.raises(vltk.VltkError, match="serves spotting"):
        vltk.load(spotter.model, lexicon=read).predict(train[0], task="detection")


def test_a_spotter_is_an_ocr_engine(spotter, trained, train, receipts):
    shutil.copytree(spotter.folder / "model", "spotter")
    read = vltk.ocr([each.image for each in train], engine="spotter")
    found = [{"id": a.id, "words": b.to_dict()["words"]} for a, b in zip(train, read, strict=True)]
    assert vltk.score("spotting", found, train)["hmean"] > 60

    run = vltk.train(for_receipts(receipts), {"data.ocr": "spotter", "train.max_steps": 1})
    assert vltk.load(run.model).module.ocr.engine == str(run.folder / "model" / "ocr")
    assert not vltk.load(run.model).predict(train[0].image).error
    with pytest.raises(vltk.VltkError, match="not trained for spotting"):
        vltk.ocr(train[0].image, engine=str(trained.folder))
