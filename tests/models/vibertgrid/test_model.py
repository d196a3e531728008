import csv
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from PIL import Image

import vltk
from tests.helpers import cli, last_weights, read_rows
from tests.receipts import draw, lines_as_words, make_receipt, receipt_sample, tiny_recipe
from vltk.data.dataset import open_dataset
from vltk.engine.optimisation import Updater


def texts(prediction):
    return {name: [found.text for found in each] for name, each in prediction.by_field().items()}


def test_it_learns_fields_from_typed_values_alone(extractor, receipts):
    assert extractor.metrics["test"]["f1"] > 95
    assert vltk.evaluate(extractor, receipts)["f1"] == extractor.metrics["test"]["f1"]
    sample = receipt_sample(100)
    prediction = extractor.model.predict(sample)
    assert texts(prediction) == sample.field_values()
    total = prediction.fields["total"]
    (word,) = (sample.words[index] for index in total.words)
    assert (total.text, total.value, total.page) == (word.text, float(word.text), 1)
    assert total.box == pytest.approx(word.box, abs=0.1)
    assert list(extractor.model.predict(sample, fields=["date"]).fields) == ["date"]
    with pytest.raises(vltk.VltkError, match="Did you mean 'total'"):
        extractor.model.predict(sample, fields=["totl"])


def test_a_field_at_the_end_of_a_2000_word_page_is_found(extractor):
    words = lines_as_words(["ACME MART", *["THANK YOU " * 4] * 250, "TOTAL|31.40", "THANK YOU"])
    found = extractor.model.predict(vltk.Sample(image=draw(words), words=words)).fields["total"]
    assert (found.text, found.words) == ("31.40", [252])


def test_a_blank_page_gives_nulls(extractor):
    row = extractor.model.predict(Image.new("RGB", (300, 400), "white")).to_dict()
    assert row["fields"] == dict.fromkeys(["shop", "date", "total", "tip", "item"])


def test_a_sideways_photo_and_a_second_page_go_through_ocr(extractor):
    sample = receipt_sample(100)
    upright, sideways = extractor.model.predict(
        [sample.image, sample.image.rotate(90, expand=True)]
    )
    blank = Image.new("RGB", (300, 300), "white")
    blank.save("two.pdf", save_all=True, append_images=[sample.image], resolution=200)
    second = extractor.model.predict("two.pdf")
    assert texts(upright)["date"] == texts(sideways)["date"] == [sample.fields["date"]]
    left, top, right, bottom = upright.fields["date"].box
    assert sideways.fields["date"].box == pytest.approx(
        (top, 400 - right, bottom, 400 - left), abs=8
    )
    assert (second.fields["date"].text, second.fields["date"].page) == (sample.fields["date"], 2)


def test_the_cnn_sees_a_turned_page_upright(extractor):
    sample, processor = receipt_sample(100), extractor.model.module.processor
    words = []
    for word in sample.words:
        left, top, right, bottom = word.box
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        words.append(vltk.Word(text=word.text, polygon=[(y, 400 - x) for x, y in corners]))
    turned = vltk.Sample(image=sample.image.rotate(90, expand=True), words=words)
    plain, straightened = (processor.inputs(s, "kie")["pages"][0].inputs for s in (sample, turned))
    torch.testing.assert_close(straightened.boxes, plain.boxes)
    ink = [page.pixels.flatten().numpy() for page in (plain, straightened)]
    assert np.corrcoef(*ink)[0, 1] > 0.85


def test_untrained_it_refuses_and_names_the_command(capsys):
    code, _, said = cli(capsys, "predict", "vibertgrid", "a.jpg")
    assert code == 2
    assert "vltk train vibertgrid-table data.root=" in said


def test_a_model_never_sees_a_words_label():
    sample = vltk.Sample(words=[{"text": "a", "label": "total", "hint": "total"}])
    assert "total" not in str(vltk.TASKS.get("kie")().without_targets(sample))


@pytest.mark.parametrize(
    ("switches", "unchanged"),
    [
        ({}, []),
        ({"joint": False}, ["text"]),
        ({"late_fusion": False, "fusion_stage": 2}, []),  # the grid alone carries the gradient
        ({"early_fusion": False, "auxiliary_weight": 0}, []),
        ({"text": False, "head_norm": "batch", "crop": False}, []),
        ({"image": False, "fusion_stage": 5, "encoder": "test_convnext"}, []),
        ({"cnn": False, "layout_features": False}, []),
    ],
)
def test_each_ablation_trains_just_its_parts(receipts, monkeypatch, switches, unchanged):
    moved, update = {}, Updater.update

    def watch(updater, *arguments):
        parts = dict(updater.model.network.named_children())
        before = {name: [p.clone() for p in part.parameters()] for name, part in parts.items()}
        logged = update(updater, *arguments)
        for name, part in parts.items():
            moved[name] = not all(map(torch.equal, before[name], part.parameters(), strict=True))
        return logged

    monkeypatch.setattr(Updater, "update", watch)
    plain = {
        part: {"name": "sgd", "weight_decay": 0, "lr": 0.1} for part in ("head", "cnn", "text")
    }
    changes = {"model": switches, "train.max_steps": 2, "train.optimizers": plain}
    assert vltk.train(tiny_recipe(receipts), changes).metrics["test"]["samples"] == 9
    assert [name for name in moved if not moved[name]] == unchanged
    for switch, part in (("text", "text"), ("cnn", "cnn"), ("auxiliary_weight", "pixel_trunk")):
        assert switches.get(switch, True) or part not in moved


def test_accumulation_gives_the_weights_of_a_plain_run(receipts):
    sgd = {part: {"name": "sgd", "lr": 0.05} for part in ("head", "cnn", "text")}
    steady = {"dropout": 0, "encoder": "test_convnext"}  # it has no batch statistics
    changes = {"model": steady, "train.batch_size": 3, "train.optimizers": sgd}
    plain = vltk.train(tiny_recipe(receipts, "plain"), changes)
    split = vltk.train(tiny_recipe(receipts, "split"), changes | {"train.accumulate": 3})
    torch.testing.assert_close(last_weights(plain), last_weights(split), atol=1e-5, rtol=1e-4)


def test_given_segments_are_classified_whole(shared_data, receipts):
    changes = {"data.root": shared_data / "funsd", "model.whole_segments": True}
    run = vltk.train(tiny_recipe(receipts), changes | {"train.max_steps": 40, "model.cnn": False})
    assert run.metrics["test"]["entity_f1"] > 35


def test_photos_and_a_table_give_a_spreadsheet_that_trains_again(extractor, receipts, capsys):
    Path("new").mkdir()
    for seed in range(6):
        draw(lines_as_words(make_receipt(Random(200 + seed))[0])).save(f"new/={seed}.png")
    Path("new/broken.png").write_text("no image")
    predict = ["predict", extractor.folder, "new", "--out", "out/results.csv"]
    assert cli(capsys, *predict, "--draw", "drawn")[0] == 1
    assert len(list(Path("drawn").iterdir())) == 6
    file, whole = Path("out/results.csv"), Path("out/results.csv").read_bytes()
    for size in (0, 9, len(whole) // 2, len(whole) - 5, len(whole) - 2, len(whole) - 1):
        file.write_bytes(whole[:size])
        assert cli(capsys, *predict, "--resume")[0] == 1
        assert file.read_bytes() == whole
    rows = list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))
    assert {"total", "total_value", "total_confidence", "review"} <= rows[0].keys()
    assert (rows[0]["file"], rows[0]["sample_id"]) == ("../new/=0.png", "'=0.png")
    assert "broken.png" in rows[-1]["error"]

    assert vltk.score("kie", file, file)["f1"] == 100
    samples = open_dataset(file).samples
    assert [s.field_values() for s in samples[:6]] == list(
        map(texts, extractor.model.predict("new")[:6])
    )
    changes = {"data.root": file, "model.init": str(extractor.folder), "train.max_steps": 1}
    again = vltk.train(tiny_recipe(receipts), changes | {"train.optimizers": {"head": {"lr": 0}}})
    assert again.metrics["val"]["words"] == "ocr"
    assert again.metrics["val"]["f1"] > 80  # the classifiers came along


def test_a_row_whose_file_is_missing_is_named_before_ocr(receipts, capsys):
    shutil.copy(receipts.parent / "000.png", "a.png")
    Path("values.csv").write_text("file,total\na.png,1.00\nlost.png,2.00\n")
    code, _, said = cli(capsys, "train", "vibertgrid-table", "data.root=.")
    assert code == 2
    assert "lost.png does not exist" in said
    assert not Path("runs").exists()


def test_the_saved_model_holds_no_training_value(extractor, receipts):
    saved = (extractor.folder / "model" / "fields.json").read_text().casefold()
    for row in read_rows(receipts):
        assert row["fields"]["shop"].split()[0].casefold() not in saved
        assert row["fields"]["date"] not in saved


def test_training_again_keeps_the_order_of_dates_and_the_language(receipts):
    first = vltk.train(tiny_recipe(receipts), {"model.date_order": "dmy", "data.language": "de"})
    changes = {"data.root": receipts, "model.init": str(first.folder), "train.max_steps": 1}
    model = vltk.train("vibertgrid-table", changes).model.module
    assert (model.config.date_order, model.ocr.language) == ("dmy", "de")
