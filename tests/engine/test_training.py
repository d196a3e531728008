import shutil
from pathlib import Path

import pytest
from filelock import FileLock

import vltk
from tests.helpers import copy_scenes, read_rows, snapshot, tiny_recipe, write_rows
from vltk.data.synthetic.shapes import write_scenes
from vltk.engine.optimisation import Updater
from vltk.models.sat.processor import SatProcessor


def test_a_run_leaves_its_files(trained):
    assert {path.name for path in trained.folder.glob("[!.]*")} == {
        *("recipe.yaml", "log.jsonl", "metrics.json", "run.json", "report.html"),
        *("predictions-val.jsonl", "predictions-test.jsonl", "checkpoints", "model"),
        *("tallies-val.json", "tallies-test.json"),
    }
    assert f"{trained.metrics['test']['bleu1']:.2f}" in (trained.folder / "report.html").read_text()


@pytest.mark.parametrize("split", ["val", "test"])
def test_train_eval_predict_and_score_agree(trained, scenes, split):
    evaluated = vltk.evaluate(trained.model, scenes, split=split)
    saved = vltk.score("caption", trained.folder / f"predictions-{split}.jsonl", scenes)
    fresh = [row for row in trained.model.predict(scenes) if row.id.startswith(split)]
    assert trained.metrics[split]["bleu1"] > 0
    for scores in (evaluated, saved, vltk.score("caption", fresh, scenes)):
        assert scores.pop("split") == split
        assert scores.items() <= trained.metrics[split].items()


def test_a_model_never_sees_a_target(trained, scenes, monkeypatch):
    seen, inputs = [], SatProcessor.inputs
    monkeypatch.setattr(SatProcessor, "inputs", lambda *a: seen.append(a[1]) or inputs(*a))
    image = scenes.parent / "val/0000.png"
    vltk.evaluate(trained.model, [{"image": image, "captions": ["secret"], "note": "secret"}])
    assert len(seen) == 1
    assert "secret" not in repr(seen)


def test_no_earlier_run_is_touched(scenes):
    data = copy_scenes(scenes)
    first = vltk.train(tiny_recipe(data))
    before = snapshot("run")
    assert vltk.train(tiny_recipe(data), {"train.workers": 1}).metrics == first.metrics
    assert vltk.train("run/recipe.yaml").folder == first.folder
    with pytest.raises(vltk.VltkError, match=r"another recipe \(train.seed was 0\)"):
        vltk.train(tiny_recipe(data), {"train.seed": 1})
    with pytest.raises(vltk.VltkError, match="holds other files"):
        vltk.train(tiny_recipe(data, "run/model"))
    write_rows(data, read_rows(data)[1:])
    with pytest.raises(vltk.VltkError, match="before it changed"):
        vltk.train(tiny_recipe(data))
    assert snapshot("run") == before


def test_without_an_output_each_recipe_finds_its_own_folder(scenes):
    runs = [vltk.train(tiny_recipe(scenes, None), {"train.seed": seed}) for seed in (0, 1, 0, 1)]
    assert [run.folder.name for run in runs] == ["run", "run-2", "run", "run-2"]


def test_two_runs_cannot_share_a_folder(scenes):
    Path("run").mkdir()
    with FileLock("run/.lock"), pytest.raises(vltk.VltkError, match="Another process"):
        vltk.train(tiny_recipe(scenes))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: shutil.rmtree(data.parent), "samples.jsonl does not exist"),
        (lambda data: data.write_text(data.read_text() + '{"image": \n'), "line 77: broken JSON"),
        (lambda data: data.write_text(""), "is empty"),
        (lambda data: write_rows(data, read_rows(data)[60:]), "train split .* is empty"),
        (lambda data: data.write_text(data.read_text().replace("captions", "text")), "'text'"),
        (lambda data: shutil.rmtree(data.parent / "test"), "9 of the 9 images in test"),
        (lambda data: [p.unlink() for p in data.parent.glob("train/000[01]*")], "2 of the 60"),
    ],
)
def test_bad_data_is_named_before_any_training(scenes, monkeypatch, spoil, message):
    monkeypatch.setattr(Updater, "update", lambda *_: pytest.fail("training began"))
    data = copy_scenes(scenes)
    spoil(data)
    with pytest.raises(vltk.VltkError, match=message):
        vltk.train(tiny_recipe(data))
    assert not Path("run").exists()


def test_a_few_bad_images_are_skipped_in_train_and_wrong_in_test(capsys):
    data = Path("data/samples.jsonl")
    write_scenes(data, {"train": 50, "val": 3, "test": 50})
    Path("data/train/0007.png").write_bytes(Path("data/train/0007.png").read_bytes()[:200])
    Path("data/test/0003.png").unlink()
    shutil.copy("data/test/0001.png", "data/train/0001.png")
    scores = vltk.train(tiny_recipe(data)).metrics["test"]
    counts = {"samples": 50, "missing": 1, "train_unreadable": 1, "dropped_as_in_test": 1}
    assert counts.items() <= scores.items()
    assert "does not exist" in read_rows("run/predictions-test.jsonl")[3]["error"]
    said = capsys.readouterr().err
    assert all(name in said for name in ("0007.png", "0003.png", "train/0001.png"))


def test_a_split_without_labels_gets_predictions_and_no_score(scenes):
    data = copy_scenes(scenes)
    rows = [row for row in read_rows(data) if row["split"] != "val"]
    write_rows(data, [r | {"captions": None} if r["split"] == "test" else r for r in rows])
    run = vltk.train(tiny_recipe(data))
    assert run.metrics["test"] == {}
    assert len(read_rows("run/predictions-test.jsonl")) == 9
    assert [row["id"][:5] for row in read_rows("run/predictions-val.jsonl")] == ["train"] * 6


def test_a_mixture_trains_on_every_set_and_scores_the_first(scenes):
    other = copy_scenes(scenes)
    rows = [row | {"captions": ["a zebra"], "split": "train"} for row in read_rows(other)]
    data = [{"root": str(scenes)}, {"root": str(write_rows(other, rows))}]
    run = vltk.train(tiny_recipe(scenes) | {"data": data}, {"data.1.weight": 0.5})
    assert "zebra" in run.model.module.processor.vocabulary.words
    assert (run.metrics["test"]["samples"], run.metrics["test"]["dropped_as_in_test"]) == (9, 9)
