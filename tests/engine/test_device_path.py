"""What can be known of the GPU path without a GPU."""

import json
import traceback
from contextlib import nullcontext

import pytest
import torch
from torch.distributed.utils import _to_kwargs
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tests.helpers import cli
from vltk.bench.generated import without_downloads, write_samples
from vltk.bench.gpu import RECIPES
from vltk.bench.rig import Rig
from vltk.engine.decoding import to_device
from vltk.models.oclip import reader


@pytest.fixture(scope="module")
def rig_for(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    data = {
        "root": write_samples(folder, {"train": 8, "val": 2}),
        "name": "jsonl",
        "words": "given",
    }
    train = {"batch_size": 3, "accumulate": 1, "precision": "fp32", "device": "cpu", "warmup": 0}

    def make(name, **changes):
        settings = without_downloads(name.partition("-")[0], folder, tiny=True)
        return Rig(RECIPES[name], settings | {"data": data, "train": train | changes})

    return make


class Waits(TorchDispatchMode):
    """Notes each copy to the device that a GPU would wait for, and each mixing of devices."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        given, made = (
            [each for each in tree_leaves(part) if isinstance(each, torch.Tensor)]
            for part in ((args, kwargs), result)
        )
        is_copy = func is torch.ops.aten._to_copy.default
        if any(t.is_cpu and (t.ndim or is_copy) for t in given) and any(t.is_meta for t in made):  # noqa: SIM102
            if not (kwargs or {}).get("non_blocking"):
                self.found.append((func, traceback.format_stack(limit=6)))
        return result


@pytest.mark.parametrize("name", RECIPES)
def test_a_loss_and_its_gradient_never_read_from_the_device(rig_for, name, monkeypatch):
    """The meta device holds no values, so any read fails."""
    monkeypatch.setattr(
        reader.F, "ctc_loss", lambda scores, *_: scores.sum()
    )  # it has no meta form
    rig = rig_for(name)
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: False)  # nor has autocast
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    model, step = rig.model.to("meta").train(), next(rig.steps)
    with Waits() as waits:
        batch = to_device(step.pieces[0], model.device) | {"largest_share": 3}
        terms = model.loss(batch, step.task)
        sum(term.sum for term in terms.values() if term.weight).backward()
    assert waits.found == []
    assert any(each.grad is not None for each in model.parameters())


@pytest.mark.parametrize("name", RECIPES)
def test_ddp_input_transfer_leaves_host_tensors_on_the_host(rig_for, name):
    def transfer_inputs(module, args):
        """Do what DDP does on a GPU. A tensor that reaches the meta device loses its values."""
        moved_args, _ = _to_kwargs(args, {}, torch.device("meta"), False)
        return moved_args[0]

    rig = rig_for(name)
    step = next(rig.steps)
    torch.manual_seed(0)
    expected_terms, _ = rig.updater._backward(step)
    rig.updater.wrapped.register_forward_pre_hook(transfer_inputs)
    torch.manual_seed(0)
    actual_terms, _ = rig.updater._backward(step)
    torch.testing.assert_close(actual_terms, expected_terms)


@pytest.mark.parametrize("name", ["vibertgrid", "prestu", "oclip"])
@pytest.mark.parametrize("key", ["gradient_checkpointing", "compile"])
def test_checkpointing_and_compilation_change_no_update(rig_for, name, key, monkeypatch):
    compile_, wrapped = torch.compile, []

    def compiling(function):  # traced as for a GPU, without the minutes of generating code
        wrapped.append(function)
        return compile_(function, backend="eager")

    monkeypatch.setattr(torch, "compile", compiling)
    outcomes, kept = [], []
    for is_on in (False, True):
        rig, sizes = rig_for(name, **{key: is_on}), []
        torch.manual_seed(0)
        with torch.autograd.graph.saved_tensors_hooks(
            lambda x, sizes=sizes: sizes.append(x.numel()) or x, lambda x: x
        ):
            rig.updater._backward(next(rig.steps))
        statistics = [each for each in rig.model.buffers() if each.is_floating_point()]
        outcomes.append([*(each.grad for each in rig.model.parameters()), *statistics])
        kept.append(sum(sizes))
    torch.testing.assert_close(*outcomes, atol=1e-4, rtol=1e-3)
    assert wrapped if key == "compile" else kept[1] < kept[0]


def test_the_gpu_benchmark_runs_on_a_cpu_too(capsys):
    options = ["--device", "cpu", "--tiny", "--batch-size", 2, "--json"]
    code, printed, _ = cli(capsys, "bench", "gpu", *options)
    rows = json.loads(printed)["rows"]
    assert code == 0 and [row["model"] for row in rows] == list(RECIPES)
    assert all(row["loss_gap"] < 0.05 and row["step_s"] > 0 for row in rows)
