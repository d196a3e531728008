import json
from pathlib import Path

import pytest

import vltk
from tests.helpers import cli, tiny_recipe
from vltk.engine.recipe_files import to_yaml
from vltk.report.tables import move_metric_first


@pytest.fixture
def unwritable_cache(monkeypatch):
    """Put the cache below a regular file, where not even root can write."""
    Path("file").touch()
    monkeypatch.setenv("VLTK_CACHE", str(Path("file/cache").absolute()))


def test_check_prints_report_with_unwritable_cache(capsys, scenes, unwritable_cache):
    exit_code, stdout, stderr = cli(capsys, "check", scenes, "--json")
    report = json.loads(stdout)
    assert (exit_code, report["train"], report["problems"]) == (0, 60, [])
    assert "sheet" not in report
    assert "--draw" in stderr


def test_check_reports_unwritable_draw_path_as_problem(scenes, unwritable_cache):
    (problem,) = vltk.check(scenes, draw="file/sheet.png")["problems"]
    assert "sheet.png could not be written" in problem


def test_check_reads_embedded_images_with_unwritable_cache(scenes, unwritable_cache):
    import pyarrow
    from pyarrow import parquet

    image = {"bytes": next(scenes.parent.rglob("*.png")).read_bytes(), "path": "a.png"}
    parquet.write_table(pyarrow.table({"image": [image], "caption": ["a square"]}), "data.parquet")
    report = vltk.check("data.parquet")
    assert (report["all"], report["problems"]) == (1, [])


def test_score_and_check_accept_a_datasets_object(scenes):
    import datasets

    image = str(next(scenes.parent.rglob("*.png")))
    data = datasets.Dataset.from_list([{"id": "a", "image": image, "caption": "a red square"}])
    assert vltk.check(data)["problems"] == []
    assert vltk.score("caption", [{"id": "a", "caption": "a red square"}], data)["rouge_l"] == 100


def test_move_metric_first_keeps_per_field_scores_next():
    keys = ["f1", "f1_by_value", "f1/date", "f1_by_value/date", "samples"]
    ordered = move_metric_first(dict.fromkeys(keys, 0), "f1_by_value")
    assert list(ordered) == ["f1_by_value", "f1_by_value/date", "f1", "f1/date", "samples"]


def test_train_and_compare_show_selection_metric_first(capsys, scenes):
    Path("recipe.yaml").write_text(to_yaml(tiny_recipe(scenes)))
    _, stdout, _ = cli(capsys, "train", "recipe.yaml", "train.metric=rouge_l", "train.max_steps=1")
    assert stdout.splitlines()[1].split()[0] == "rouge_l"
    assert vltk.compare(["run", "run"])[0]["metric"] == "rouge_l"
    report = Path("run/report.html").read_text()
    assert report.index("<td>rouge_l") < report.index("<td>cider")


def test_data_option_reaches_the_reference_adapter(capsys):
    Path("truth.csv").write_bytes("file,shop\na.png,Żółw\n".encode("cp1250"))
    Path("out.jsonl").write_text(json.dumps({"id": "a.png", "fields": {"shop": "Żółw"}}))
    arguments = ["out.jsonl", "truth.csv", "--data-option", "encoding=cp1250", "--json"]
    assert json.loads(cli(capsys, "score", "kie", *arguments)[1])["f1"] == 100
