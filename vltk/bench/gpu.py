"""`vltk bench gpu`: each model's training on a device, tested against the CPU and then timed."""

import gc
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import torch

from vltk.bench.generated import without_downloads, write_samples
from vltk.bench.rig import Rig
from vltk.engine.batches import Step
from vltk.engine.decoding import decode_samples, to_device
from vltk.engine.hardware import choose_device
from vltk.errors import VltkError, first_line, suggest
from vltk.models.precision import autocast

# The papers' sizes. mT5's vocabulary gives way to Flan-T5's.
RECIPES = {
    "sat": "sat-flickr8k-hard",
    "vibertgrid": "vibertgrid-sroie",
    "prestu": "prestu-textvqa",
    "oclip": "oclip-synthtext",
    "oclip-detector": "oclip-totaltext",
    "oclip-spotter": "oclip-lsvt-spotting",
}
_WARM_UP, _TIMED = 2, 5
_TOLERANCE = {"fp32": 0.01, "bf16": 0.05}  # of the loss; a GPU's fp32 convolutions are TF32


def bench_gpu(
    models: Sequence[str] = (),
    *,
    device: str = "cuda",
    batch_sizes: Sequence[int] = (2, 8, 32),
    tiny: bool = False,
    overrides: Mapping[str, Any] = {},
) -> Iterator[dict[str, Any]]:
    """A row for each model and batch size. One that went wrong has a `fault`."""
    for name in set(models) - RECIPES.keys():
        raise VltkError(f"There is no benchmark '{name}'. {suggest(name, RECIPES)}")
    choose_device(device)
    with TemporaryDirectory() as folder:
        sizes: dict[Any, int] = {"train": 4 * max(batch_sizes), "val": 2}
        data = {"data.root": write_samples(Path(folder), sizes), "data.name": "jsonl"}
        for name in models or RECIPES:
            settings = data | without_downloads(name.partition("-")[0], Path(folder), tiny)
            settings |= {"data.words": "given", "train.device": device, "train.accumulate": 1}
            for size in sorted(batch_sizes):
                row: dict[str, Any] = {"model": name, "batch": size}
                try:
                    rig = Rig(RECIPES[name], settings | {"train.batch_size": size, **overrides})
                    row |= _check(rig) if size == min(batch_sizes) else {}
                    row |= _time(rig, size)
                except torch.OutOfMemoryError:
                    row["memory_gb"] = "too much"
                except RuntimeError as error:
                    row["fault"] = first_line(error)
                rig = None  # type: ignore[assignment]
                gc.collect()
                torch.cuda.empty_cache()
                yield row


def _check(rig: Rig) -> dict[str, Any]:
    """One loss on the device and in fp32 on the CPU; then a prediction."""
    model, device, step = rig.model.eval(), rig.model.device, next(rig.steps)
    losses = []
    for where, precision in ((torch.device("cpu"), "fp32"), (device, rig.updater.precision)):
        batch = to_device(step.pieces[0], where) | {"largest_share": len(step.ids)}
        with torch.no_grad(), autocast(where, precision):
            terms = model.to(where).loss(batch, step.task).values()
        losses.append(sum(float(t.sum) * abs(t.weight) / (float(t.count) or 1) for t in terms))
    row: dict[str, Any] = {"loss_gap": abs(losses[1] / losses[0] - 1)}
    if not row["loss_gap"] <= _TOLERANCE[rig.updater.precision]:
        row["fault"] = f"The loss is {losses[1]:.4g}, and {losses[0]:.4g} on the CPU."
    for prediction in decode_samples(model, step.task, rig.data.held_out["val"]):
        row |= {"fault": prediction.error} if prediction.error else {}
    return row


def _time(rig: Rig, size: int) -> dict[str, Any]:
    is_cuda = rig.model.device.type == "cuda"
    with autocast(rig.model.device, rig.updater.precision):
        rig.model.eval().precompute(rig.data.train)
    if is_cuda:
        torch.cuda.reset_peak_memory_stats()
    full: Iterator[Step] = (step for step in rig.steps if len(step.ids) == size)
    seconds = median([rig.take(next(full)) for _ in range(_WARM_UP + _TIMED)][_WARM_UP:])
    row = {"precision": rig.updater.precision, "step_s": seconds, "samples_per_s": size / seconds}
    if not is_cuda:
        return row
    with _noting_waits() as waits:
        rig.take(next(full))
    return row | {"memory_gb": torch.cuda.max_memory_allocated() / 1e9, "waits": len(waits)}


@contextmanager
def _noting_waits() -> Iterator[list[warnings.WarningMessage]]:
    with warnings.catch_warnings(record=True) as noted:
        warnings.simplefilter("ignore")
        warnings.filterwarnings("always", ".*synchronizing CUDA operation")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield noted
        finally:
            torch.cuda.set_sync_debug_mode("default")
