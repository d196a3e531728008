"""Models, checkpoints and run directories written by a release open with equal results."""

import shutil
import tarfile
from pathlib import Path

import pytest
import torch

import vltk
from tests.helpers import read_rows, saved_weights
from vltk.data.dataset import open_dataset

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures" / "format_v1"
RECORDED_ROOT = "/tmp/vltk-format-v1"


@pytest.fixture(params=["sat", "vibertgrid", "prestu", "oclip"])
def released_runs(request):
    """Extract `data/`, `unfinished/` and `finished/`, and point the recipes at their new paths."""
    with tarfile.open(FIXTURE_DIRECTORY / f"{request.param}.tar.xz") as archive:
        archive.extractall(filter="data")
    for recipe_path in Path().glob("*/recipe.yaml"):
        text = recipe_path.read_text("utf-8")
        text = text.replace(f"{RECORDED_ROOT}/{request.param}", Path.cwd().as_posix())
        recipe_path.write_text(text, "utf-8")


def assert_json_close(actual, expected):
    """Compare JSON values, with a tolerance for floating-point differences between CPUs."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for key in expected:
            assert_json_close(actual[key], expected[key])
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_json_close(actual_item, expected_item)
    elif isinstance(expected, float) and expected > 1:  # pixel coordinates have one decimal place
        assert actual == pytest.approx(expected, abs=0.11)
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, abs=1e-3)
    else:
        assert actual == expected


@pytest.mark.parametrize("split", ["val", "test"])
def test_released_model_gives_recorded_predictions(released_runs, split):
    shutil.move("finished/model", "moved")
    _, samples = open_dataset("data/samples.jsonl").select(split)
    predictions = vltk.load("moved").predict(samples, task=vltk.Run("finished").recipe["task"])
    actual = [prediction.to_dict() for prediction in predictions]
    assert_json_close(actual, read_rows(f"finished/predictions-{split}.jsonl"))


def test_released_checkpoint_resumes_to_recorded_weights(released_runs):
    run = vltk.train("unfinished/recipe.yaml", {"output": "unfinished"})
    expected_run = vltk.Run("finished")
    assert run.info["steps"] == expected_run.info["steps"]
    torch.testing.assert_close(saved_weights(run), saved_weights("finished"), atol=1e-4, rtol=1e-3)
    assert_json_close(
        read_rows("unfinished/log.jsonl")[0], read_rows("finished/log.jsonl")[0]
    )  # a restart from step 0 would record another duration


def test_released_finished_run_is_not_trained_again(released_runs):
    expected_metrics = Path("finished/metrics.json").read_bytes()
    run = vltk.train("finished/recipe.yaml")
    assert Path(run).name == "finished"
    assert not Path("finished/checkpoints").exists()
    assert Path("finished/metrics.json").read_bytes() == expected_metrics
