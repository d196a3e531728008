"""What every registered model, adapter and task must do."""

import os
import shutil
import signal
import time
from pathlib import Path
from random import Random

import pytest
import torch
import yaml

import vltk
from tests import helpers, killing, lettering, questions
from tests import receipts as generated
from tests.helpers import last_weights, python, read_rows
from vltk.data.dataset import open_dataset
from vltk.engine.optimisation import Updater
from vltk.engine.recipe_files import apply_overrides

# For each model: its data's fixture, a tiny recipe, and what makes its updates comparable.
TINY = {
    "sat": ("scenes", helpers.tiny_recipe, {"dropout": 0, "feature_dropout": 0}),
    "vibertgrid": ("receipts", generated.tiny_recipe, {"dropout": 0, "encoder": "test_convnext"}),
    "prestu": ("signs", questions.tiny_recipe, {"dropout": 0, "encoder": "vit_pico_conv16"}),
    "oclip": ("words", lettering.tiny_recipe, {}),
}


@pytest.fixture(params=vltk.MODELS.entries())
def recipe(request):
    fixture, make, steady = TINY[request.param]
    content = make(request.getfixturevalue(fixture))
    content["train"] |= {"max_steps": 6, "checkpoint_every": 2, "batch_size": 3}
    parts = vltk.MODELS.get(request.param).default_optimizers
    content["train"]["optimizers"] = {part: {"name": "sgd", "lr": 0.02} for part in parts}
    return content, {"model": steady}


def test_a_model_resumes_exactly_and_predicts_alike_after_a_move(recipe, monkeypatch):
    content, _ = recipe
    plain = vltk.train(content, {"output": "plain"})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        helpers.fail_on_call(patch, Updater, "update", 4)
        vltk.train(content)
    resumed = vltk.train(content)
    torch.testing.assert_close(last_weights(plain), last_weights(resumed), atol=0, rtol=0)

    shutil.move("plain/model", "moved")
    monkeypatch.setattr("socket.socket.connect", None)
    _, samples = open_dataset(content["data"]["root"]).select("test")
    predictions = vltk.load("moved").predict(samples, task=content["task"])
    rows = [prediction.to_dict() for prediction in predictions]
    assert rows == read_rows("plain/predictions-test.jsonl")


def test_two_processes_with_workers_give_a_model_the_same_update(recipe):
    content, steady = recipe
    one = vltk.train(content | {"task": content["task"].replace("spotting", "detection")}, steady)
    Path("two.yaml").write_text(yaml.safe_dump(one.recipe))
    python(
        *helpers.TWO_PROCESSES, "-m", "vltk", "train", "two.yaml", "output=two", "train.workers=1"
    )
    torch.testing.assert_close(last_weights(one), last_weights("two"), atol=1e-4, rtol=1e-4)


# What each model can keep frozen. Show-Attend-Tell's encoder is so by default.
FROZEN = {
    "vibertgrid": {"model.joint": False},
    "oclip": {"model": {"backbone": "start", "frozen_stride": 4}},
    "prestu": {"train.optimizers.vit.lr": 0},
}


@pytest.mark.skipif(os.name != "posix", reason="it needs signals and fork")
def test_a_run_that_is_killed_at_random_ends_with_the_same_weights(recipe):
    content, _ = recipe
    del content["train"]["optimizers"]  # the model's own, whose state must resume too
    name = content["model"]["name"].partition(".")[0]
    if name == "oclip":
        vltk.train(content, {"output": "start"})
    changes = {"train": {"max_steps": 24, "checkpoint_every": 1, "eval_every": 9, "eval_after": 0}}
    content = apply_overrides(content, changes | FROZEN.get(name, {}))
    assert killing.finish(killing.start(content | {"output": "plain"})) == 0
    rng, drafts = Random(name), 0
    for attempt in range(7):
        trainer = killing.start(content)
        killing.wait_for_new(trainer, "run/checkpoints/last.pt")
        if attempt % 2:
            killing.wait_for_new(trainer, "run/checkpoints/.*.partial")
        else:
            time.sleep(rng.uniform(0, 0.05))
        assert killing.finish(trainer, signal.SIGKILL) == -signal.SIGKILL
        drafts += any(Path("run/checkpoints").glob(".*.partial"))
    assert drafts, "no kill came in the middle of a checkpoint"
    assert killing.finish(killing.start(content)) == 0
    for weights in (last_weights, helpers.saved_weights):
        torch.testing.assert_close(weights("plain"), weights("run"), atol=0, rtol=0)
    assert read_rows("plain/predictions-test.jsonl") == read_rows("run/predictions-test.jsonl")
    assert [path.name for path in Path("run/checkpoints").iterdir()] == ["last.pt"]


@pytest.mark.parametrize("name", vltk.DATASETS.entries())
def test_an_adapter_explains_an_empty_folder(name):
    assert not vltk.DATASETS.get(name)().recognises(Path())
    with pytest.raises(vltk.VltkError, match=r"Expected|Give|give"):
        open_dataset(".", name)


@pytest.mark.parametrize("name", vltk.TASKS.entries())
def test_a_task_hides_its_target_and_scores_no_prediction_as_zero(name):
    task = vltk.TASKS.get(name)()
    samples = [
        vltk.Sample(
            id=text,
            captions=[text],
            fields={"x": text},
            answers=[text] * 10,
            words=[{"text": text[0], "box": [0, 0, 9, 9]}],
        )
        for text in ("a b", "c d")
    ]
    assert task.is_labelled(samples[0])
    assert not task.is_labelled(task.without_targets(samples[0]))
    scores = vltk.score(name, [], samples)
    assert [scores[metric] for metric in task.metrics] == pytest.approx([0] * len(task.metrics))
