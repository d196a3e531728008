"""Signals, full disks and damaged files cost a run nothing."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml

import vltk
from tests import helpers
from tests.helpers import fail_on_call, last_weights, saved_weights, tiny_recipe
from vltk.engine.optimisation import Updater
from vltk.models.sat.model import ShowAttendTell

killing = pytest.importorskip("tests.killing", reason="it needs signals and fork")


def saved_step():
    return torch.load("run/checkpoints/last.pt")["progress"]["step"]


def assert_ends_as_a_plain_run(recipe, changes=None):
    changes = changes or {}
    plain, resumed = (vltk.train(recipe, changes | {"output": name}) for name in ("plain", "run"))
    for weights in (last_weights, saved_weights):
        torch.testing.assert_close(weights(plain), weights(resumed), atol=0, rtol=0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_the_step_that_it_came_in(scenes, number):
    recipe = tiny_recipe(scenes)
    recipe["train"] |= {"max_steps": 60, "eval_every": 60, "log_every": 1, "workers": 1}
    trainer = killing.start(recipe)
    for _ in range(3):
        killing.wait_for_new(trainer, "run/log.jsonl")
    assert killing.finish(trainer, number) == 128 + number
    assert "Traceback" not in Path("said.txt").read_text()
    assert 0 < saved_step() == helpers.read_rows("run/log.jsonl")[-1]["step"] < 60
    assert_ends_as_a_plain_run(recipe, {"train.workers": 0})


def test_two_nodes_stop_at_one_step_when_one_is_told_to(scenes):
    recipe = tiny_recipe(scenes)
    recipe["train"] |= {"max_steps": 5000, "eval_every": 5000, "log_every": 1}
    Path("recipe.yaml").write_text(yaml.safe_dump(recipe))
    shared = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": helpers.free_port()}
    shared |= {"LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "1", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "vltk", "train", "recipe.yaml"]
    nodes = [subprocess.Popen(command, env=os.environ | shared | {"RANK": n}) for n in "01"]
    nodes[0].is_alive = lambda: nodes[0].poll() is None
    try:
        for _ in range(3):
            killing.wait_for_new(nodes[0], "run/log.jsonl")
        nodes[1].terminate()
        assert [node.wait(60) for node in nodes] == [143, 143]
    finally:
        for node in nodes:
            node.kill()
    assert saved_step() == helpers.read_rows("run/log.jsonl")[-1]["step"]


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_validation_that_breaks_off_is_saved_and_repeated(scenes, monkeypatch, error):
    def failing(*_):
        raise error

    with monkeypatch.context() as patch, pytest.raises(error):
        patch.setattr(ShowAttendTell, "decode", failing)
        vltk.train(tiny_recipe(scenes), {"train.eval_every": 5})
    assert saved_step() == 5
    assert_ends_as_a_plain_run(tiny_recipe(scenes), {"train.eval_every": 5})


@pytest.fixture
def stopped(scenes, monkeypatch):
    """A recipe whose run has checkpoints of steps 6 and 8, and a best model."""
    recipe = tiny_recipe(scenes)
    recipe["train"] |= {"checkpoint_every": 2, "eval_every": 6}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_on_call(patch, Updater, "update", 9)
        vltk.train(recipe)
    return recipe


def cut(file):
    Path(file).write_bytes(Path(file).read_bytes()[: Path(file).stat().st_size // 2])


@pytest.mark.parametrize("every", [2, 1000])  # the disk fills in a checkpoint, or in a best model
def test_a_full_disk_gets_one_message_and_leaves_the_checkpoint(stopped, every):
    stopped["train"]["checkpoint_every"] = every
    assert killing.finish(killing.start(stopped, largest_file=20_000)) == 2
    assert "could not be written" in Path("said.txt").read_text().splitlines()[-1]
    assert saved_step() == 8
    assert_ends_as_a_plain_run(stopped)


def test_a_cut_off_checkpoint_or_cache_gives_way_to_the_last_good_one(stopped, capsys):
    cut("run/checkpoints/last.pt")
    for shard in Path(os.environ["VLTK_CACHE"]).glob("features/*/*.npy"):
        cut(shard)
    assert_ends_as_a_plain_run(stopped)
    assert "Resuming at step 6" in capsys.readouterr().err


def test_with_no_whole_checkpoint_nothing_is_overwritten(stopped):
    for file in Path("run/checkpoints").glob("*.pt"):
        cut(file)
    with pytest.raises(vltk.VltkError, match=r"last\.pt is damaged .* no other is whole"):
        vltk.train(stopped)


def test_a_cut_off_best_model_is_chosen_anew(stopped):
    cut("run/checkpoints/best-000000006/model.safetensors")
    assert vltk.train(stopped).info["best_step"] in (8, 12)


def test_a_key_that_vltk_has_gained_since_is_no_other_recipe(stopped, capsys):
    saved = yaml.safe_load(Path("run/recipe.yaml").read_text())
    del saved["model"]["gate"], saved["train"]["warmup"], saved["data"]["val_share"]
    Path("run/recipe.yaml").write_text(yaml.safe_dump(saved))
    with pytest.raises(vltk.VltkError, match=r"model\.gate was True"):
        vltk.train(stopped, {"model.gate": False})
    vltk.train(stopped)
    assert "Resuming at step 8" in capsys.readouterr().err


def test_changed_data_starts_a_new_run_and_says_why(scenes, capsys):
    samples = helpers.copy_scenes(scenes)
    first = vltk.train(tiny_recipe(samples, None), {"train.max_steps": 1})
    helpers.write_rows(samples, helpers.read_rows(samples)[1:])
    assert vltk.train(tiny_recipe(samples, None), {"train.max_steps": 1}).folder != first.folder
    assert "The data has changed" in capsys.readouterr().err
