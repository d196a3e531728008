import json
import sys
from pathlib import Path

import pytest
import torch
import yaml

import vltk
from tests.helpers import (
    fail_on_call,
    free_port,
    last_weights,
    python,
    read_rows,
    saved_weights,
    tiny_recipe,
)
from vltk.engine.checkpoints import Checkpoints
from vltk.engine.optimisation import Updater, schedule_factor
from vltk.engine.recipe import TrainConfig
from vltk.models.sat.model import ShowAttendTell
from vltk.tasks.caption import Captioning

# SGD shows a wrongly scaled gradient, which Adam or clipping would hide. The encoder has no
# batch statistics. Batches of 7 leave uneven shares, and some of a single example.
SAME_UPDATE = {
    "model": {"encoder": "test_convnext", "finetune": True, "dropout": 0, "feature_dropout": 0},
    "train": {"batch_size": 7, "max_steps": 24, "clip_norm": None},
    "train.optimizers": {part: {"name": "sgd", "lr": 0.002} for part in ("decoder", "encoder")},
}


def assert_same_weights(first, second, atol=0.0):
    torch.testing.assert_close(last_weights(first), last_weights(second), atol=atol, rtol=0)


@pytest.mark.parametrize("attention", ["soft", "hard"])
def test_accumulation_gives_the_weights_of_a_plain_run(scenes, attention):
    changes = SAME_UPDATE | {"model.attention": attention, "model.coverage_weight": 1}
    plain = vltk.train(tiny_recipe(scenes, "plain"), changes)
    split = vltk.train(tiny_recipe(scenes, "split"), changes | {"train.accumulate": 3})
    other = vltk.train(tiny_recipe(scenes, "other"), changes | {"train.max_steps": 23})
    assert_same_weights(plain, split, atol=2e-5)
    with pytest.raises(AssertionError):  # the tolerance would notice one step
        assert_same_weights(plain, other, atol=2e-5)


def test_two_processes_give_the_weights_and_scores_of_one(scenes):
    one = vltk.train(tiny_recipe(scenes, "one"), SAME_UPDATE | {"model.attention": "hard"})
    Path("two.yaml").write_text(yaml.safe_dump(one.recipe))
    train = ["-m", "vltk", "train", "two.yaml", "output=two", "train.accumulate=2", "--json"]
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
    launch += [f"--main_process_port={free_port()}"]
    printed = json.loads(python(*launch, *train))
    assert vltk.Run("two").info["processes"] == 2
    assert_same_weights(one, "two", atol=2e-5)
    assert printed == one.metrics
    captions = [
        [(row["id"], row["caption"]) for row in read_rows(f"{run}/predictions-test.jsonl")]
        for run in ("one", "two")
    ]
    assert captions[0] == captions[1]


def test_spawned_workers_change_nothing(scenes):
    plain = vltk.train(tiny_recipe(scenes, "plain"), {"model.attention": "hard"})
    program = (
        "import vltk, vltk.engine.batches as batches; batches._START_METHOD = 'spawn';"
        "vltk.train('plain/recipe.yaml', {'output': 'workers', 'train.workers': 2})"
    )
    python("-c", program)
    assert_same_weights(plain, "workers")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, a script needs a main guard")
def test_a_script_with_no_main_guard_trains_with_workers(trained):
    changes = {"output": "workers", "train.workers": 2}
    recipe = str(trained.folder / "recipe.yaml")
    Path("script.py").write_text(f"import vltk\nvltk.train({recipe!r}, {changes})\n")
    python("script.py")
    assert_same_weights(trained, "workers")


@pytest.mark.parametrize("finetune", [False, True])
@pytest.mark.parametrize(
    "stop",
    [
        (Updater, "update", 2),  # before any checkpoint
        (Updater, "update", 8),
        (Updater, "update", 12),  # in the second epoch
        (Checkpoints, "save", 2),  # between a new best model and its checkpoint
        (ShowAttendTell, "calibrate", 1),  # after the last step
    ],
    ids=lambda stop: f"{stop[1]}-{stop[2]}",
)
def test_a_resumed_run_gives_the_weights_of_a_plain_run(scenes, monkeypatch, stop, finetune):
    changes = {"model": {"attention": "hard", "finetune": finetune}}
    changes["train"] = {"max_steps": 15, "checkpoint_every": 5, "eval_every": 7, "log_every": 4}
    plain = vltk.train(tiny_recipe(scenes, "plain"), changes)
    fail_on_call(monkeypatch, *stop)
    with pytest.raises(KeyboardInterrupt):
        vltk.train(tiny_recipe(scenes, "cut"), changes)
    resumed = vltk.train(tiny_recipe(scenes, "cut"), changes)
    assert_same_weights(plain, resumed)
    torch.testing.assert_close(saved_weights(plain), saved_weights(resumed), atol=0, rtol=0)
    logs = [[r | {"seconds": 0} for r in read_rows(f"{run}/log.jsonl")] for run in ("plain", "cut")]
    assert logs[0] == logs[1]


def test_a_checkpoint_that_fails_half_way_leaves_the_last_one(scenes, monkeypatch):
    save = torch.save

    def full_disk(state, file):
        if state["progress"]["step"] == 6:
            file.write(b"half")
            raise OSError(28, "No space left on device")
        save(state, file)

    monkeypatch.setattr(torch, "save", full_disk)
    with pytest.raises(vltk.VltkError, match=r"last\.pt could not be written: No space"):
        vltk.train(tiny_recipe(scenes), {"train.checkpoint_every": 3})
    assert torch.load("run/checkpoints/last.pt")["progress"]["step"] == 3


def test_validation_chooses_the_model_and_test_is_scored_once(scenes, monkeypatch):
    scripted, scored = iter([1.0, 5.0, 4.0, 5.0, 0.0, 0.0]), []

    def score(self, predictions, references, *_):
        scored.append(references[0].split)
        return {"bleu4": next(scripted)}

    changes = {"train": {"eval_every": 2, "metric": "bleu4", "schedule": "constant", "warmup": 0}}
    four_steps = vltk.train(
        tiny_recipe(scenes, "four"), changes | {"train.max_steps": 4, "train.eval_every": 4}
    )
    monkeypatch.setattr(Captioning, "score", score)
    run = vltk.train(tiny_recipe(scenes), changes | {"train.patience": 2})
    assert (run.info["steps"], run.info["best_step"]) == (8, 4)
    assert scored == ["val"] * 5 + ["test"]
    torch.testing.assert_close(saved_weights(run), saved_weights(four_steps), atol=0, rtol=0)


def test_a_loss_that_is_not_finite_stops_the_run_with_its_cause(scenes):
    with pytest.raises(vltk.VltkError, match=r"step \d+: .* not finite .*train/00.*train\.lr"):
        vltk.train(tiny_recipe(scenes), {"train.lr": 1e30})
    assert not vltk.Run("run").is_finished


@pytest.mark.parametrize("name", ["adamw", "adam", "sgd", "rmsprop"])
def test_every_optimiser_lowers_the_loss(scenes, name):
    changes = {"train.optimizers.decoder": {"name": name, "lr": 0.005}, "train.log_every": 10}
    run = vltk.train(tiny_recipe(scenes), changes | {"train.max_steps": 40})
    losses = [row["word_nll"] for row in read_rows(run.folder / "log.jsonl") if "loss" in row]
    assert losses[-1] < losses[0] - 0.1


def test_clipping_bounds_the_step(scenes):
    step = {"train": {"max_steps": 1, "clip_norm": 0.01, "warmup": 0}}
    step["train.optimizers.decoder"] = {"name": "sgd", "weight_decay": 0}
    before, after = (
        last_weights(vltk.train(tiny_recipe(scenes, f"lr{lr}"), step | {"train.lr": lr}))
        for lr in (0, 2)
    )
    moved = torch.cat([(after[key] - before[key]).flatten() for key in before]).norm()
    assert moved.item() == pytest.approx(0.02, rel=1e-3)


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("constant", [1, 1, 1, 1]),
        ("linear", [1, 0.75, 0.5, 0.25]),
        ("cosine", [1, 0.854, 0.5, 0.146]),
    ],
)
def test_schedules(schedule, expected):
    config = TrainConfig(schedule=schedule, warmup=1 / 3)
    factors = [schedule_factor(config, step, 6) for step in range(6)]
    assert factors == pytest.approx([0.5, 1, *expected], abs=1e-3)


def test_the_step_schedule_falls_tenfold_every_so_many_epochs():
    config = TrainConfig(schedule="step", decay_every=2, warmup=0)
    factors = [schedule_factor(config, 0, 1, epoch) for epoch in range(5)]
    assert factors == pytest.approx([1, 1, 0.1, 0.1, 0.01])


@pytest.mark.parametrize(("native", "expected"), [(True, "bf16"), (False, "fp32")])
def test_auto_precision_follows_the_processor(scenes, monkeypatch, native, expected):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    run = vltk.train(tiny_recipe(scenes), {"train.precision": "auto", "train.max_steps": 2})
    assert run.info["precision"] == expected
    assert run.info["processor"]


def test_a_tracker_gets_the_log_only_when_asked(scenes, monkeypatch):
    logged = []

    class Tracker:
        name, requires_logging_directory, main_process_only = "wandb", False, True

        def __init__(self, *_, **__):
            self.start = self.store_init_configuration = self.finish = lambda *_: None

        def log(self, values, step):
            logged.append((step, values))

    monkeypatch.setattr("accelerate.tracking._available_trackers", [])
    with pytest.raises(vltk.VltkError, match="'wandb' is not a tracker"):
        vltk.train(tiny_recipe(scenes), {"train.trackers": ["wandb"]})
    from accelerate import tracking

    monkeypatch.setattr(tracking, "_available_trackers", [tracking.LoggerType.WANDB])
    monkeypatch.setitem(tracking.LOGGER_TYPE_TO_CLASS, "wandb", Tracker)
    vltk.train(tiny_recipe(scenes, "quiet"))
    assert not logged
    run = vltk.train(tiny_recipe(scenes), {"train.trackers": ["wandb"]})
    assert [step for step, _ in logged] == [r["step"] for r in read_rows(run.folder / "log.jsonl")]


def test_validation_can_start_late(scenes):
    run = vltk.train(tiny_recipe(scenes), {"train.eval_every": 2, "train.eval_after": 0.7})
    assert [r["step"] for r in read_rows(run.folder / "log.jsonl") if "val/cider" in r] == [10, 12]
