"""A saved model is self-contained, holds no local path, and can be read by other accounts."""

import errno
import json
import os
import shutil
import stat
from pathlib import Path

import pytest

import vltk
from tests import receipts as receipt_data
from tests.helpers import read_rows, tiny_recipe
from tests.saved_models import RELEASED_ROOT, extract_released_runs, find_files_containing
from vltk.data.dataset import open_dataset
from vltk.models.fingerprint import compute_model_fingerprint
from vltk.models.saving import upgrade_model


def update_json(path, **entries):
    path = Path(path)
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | entries), "utf-8")


def load_test_samples():
    return open_dataset("data/samples.jsonl").select("test")[1]


def predict_rows(model, inputs):
    return [prediction.to_dict() for prediction in vltk.load(model).predict(inputs)]


@pytest.mark.parametrize("architecture", ["sat", "vibertgrid", "prestu", "oclip"])
@pytest.mark.parametrize("source", ["recipe", "init", "resume"])
def test_saved_model_has_no_local_path(architecture, source):
    extract_released_runs(architecture)
    for config_path in Path("data").glob("*/*config.json"):  # as older transformers wrote them
        update_json(config_path, _name_or_path="/home/robin/a", tokenizer_file="/home/robin/b")
    overrides = {"output": "new", "train.max_steps": 1}
    if source == "init":
        overrides["model.init"] = "finished"
    elif source == "resume":
        overrides = {"output": "unfinished"}
    run = vltk.train("unfinished/recipe.yaml", overrides)
    local_paths = (Path.cwd().name, RELEASED_ROOT, "/home/robin")
    assert not find_files_containing(run.folder / "model", *local_paths)
    assert json.loads((run.folder / "model/config.json").read_bytes())["format_version"] == 2


def test_saved_model_has_no_relative_encoder_path(scenes):
    extract_released_runs("sat")
    shutil.copytree("data/vit", "customer/v1.2")
    run = vltk.train(tiny_recipe(scenes), {"model.encoder": "customer/v1.2", "train.max_steps": 1})
    assert not find_files_containing(run.folder / "model", "customer")


def test_saved_model_holds_its_spotter(tmp_path_factory):
    extract_released_runs("oclip")
    image_paths = [sample.image for sample in open_dataset("data/samples.jsonl").splits()["train"]]
    expected_words = [sample.words for sample in vltk.ocr(image_paths, engine="finished")]
    assert any(expected_words)
    samples_path = receipt_data.write_receipts(tmp_path_factory.mktemp("receipts"))
    overrides = {"data.ocr": "finished", "train.max_steps": 1}
    vltk.train(receipt_data.tiny_recipe(samples_path), overrides)
    expected_rows = predict_rows("run", image_paths)
    assert not any("error" in row for row in expected_rows)

    shutil.move("run/model", "moved")
    for directory in ("run", "finished", "unfinished", "initial", samples_path.parent / "bert"):
        shutil.rmtree(directory)
    assert not find_files_containing("moved", Path.cwd().name, samples_path.parent.name + "/")
    assert predict_rows("moved", image_paths) == expected_rows
    engine = vltk.load("moved").module.ocr.engine
    assert [sample.words for sample in vltk.ocr(image_paths, engine=engine)] == expected_words

    run = vltk.train(
        receipt_data.tiny_recipe(samples_path), {"model.init": "moved", "train.max_steps": 1}
    )
    expected_fingerprint = compute_model_fingerprint(Path("moved/ocr"))
    assert compute_model_fingerprint(run.folder / "model/ocr") == expected_fingerprint


def test_version_1_model_without_its_spotter_works_on_given_words():
    extract_released_runs("vibertgrid")
    expected_rows = predict_rows("finished", load_test_samples())
    spotter_path = str(Path("deleted-spotter").absolute())
    update_json("finished/model/config.json", ocr={"engine": spotter_path})
    assert predict_rows("finished", load_test_samples()) == expected_rows
    with pytest.raises(vltk.VltkError, match="deleted-spotter does not exist"):
        vltk.load("finished").predict(load_test_samples()[0].image)

    upgrade_model(Path("finished/model"), Path("upgraded"))
    assert not find_files_containing("upgraded", "deleted-spotter")
    assert not any("error" in row for row in predict_rows("upgraded", load_test_samples()))

    recipe = {"task": "kie", "model": {"init": "finished"}, "data": {"root": "data/samples.jsonl"}}
    run = vltk.train(recipe, {"output": "new", "train.max_steps": 1, "train.batch_size": 2})
    assert run.recipe["data"]["ocr"] == "rapidocr"


def test_resumed_version_1_run_saves_the_model_that_it_scored():
    extract_released_runs("vibertgrid")
    vltk.train("unfinished/recipe.yaml", {"output": "unfinished"})
    assert not find_files_containing("unfinished/model", '"novelty"')
    expected_rows = read_rows("unfinished/predictions-test.jsonl")
    assert predict_rows("unfinished", load_test_samples()) == expected_rows


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes")
@pytest.mark.parametrize("architecture", ["prestu", "vibertgrid"])
@pytest.mark.parametrize("umask", [0o022, 0o007, 0o077])
def test_saved_files_follow_umask(architecture, umask):
    extract_released_runs(architecture)
    previous_umask = os.umask(umask)
    try:
        upgrade_model(Path("finished/model"), Path("saved"))
    finally:
        os.umask(previous_umask)
    assert len(list(Path("saved").rglob("*.safetensors"))) == 3
    for path in (Path("saved"), *Path("saved").rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o777 if path.is_dir() else 0o666) & ~umask


@pytest.mark.parametrize("file_name", ["model.safetensors", "backbone/model.safetensors"])
def test_load_reports_permission_error(trained, monkeypatch, file_name):
    unreadable_path, open_path = trained.folder / "model" / file_name, Path.open

    def open_unless_unreadable(path, *args, **kwargs):  # chmod has no effect on root
        if path == unreadable_path:
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return open_path(path, *args, **kwargs)

    monkeypatch.setattr(Path, "open", open_unless_unreadable)
    with pytest.raises(vltk.VltkError, match="safetensors cannot be read: Permission denied"):
        vltk.load(trained.folder)


def test_fingerprint_covers_every_model_file_and_ignores_stray_files():
    extract_released_runs("prestu")
    model_directory = Path(shutil.copytree("finished/model", ".cache/model"))
    model_paths = [path for path in model_directory.rglob("*") if path.is_file()]
    expected_fingerprint = compute_model_fingerprint(Path("finished/model"))
    for name in (".DS_Store", "text/._config.json", "Thumbs.db", "README.md", ".git/HEAD"):
        (model_directory / name).parent.mkdir(exist_ok=True)
        (model_directory / name).write_bytes(b"stray")
    assert compute_model_fingerprint(model_directory) == expected_fingerprint
    for path in model_paths:
        content = path.read_bytes()
        path.write_bytes(content + b" ")
        assert compute_model_fingerprint(model_directory) != expected_fingerprint
        path.write_bytes(content)
