"""vltk's side of the comparison with the peers. Each command prints one JSON line of seconds.

Preparing inputs is timed too. The first repeat warms up, and is left out.
"""

import json
import time
from collections.abc import Callable
from pathlib import Path

import torch
import typer
from torch.utils.flop_counter import FlopCounterMode

from vltk.bench.rig import Rig
from vltk.engine.decoding import decode_samples
from vltk.engine.hardware import tune_process
from vltk.models.precision import autocast, choose_precision
from vltk.models.products import linear, use_quick_products
from vltk.models.sat.beam import beam_search
from vltk.models.sat.config import SatConfig
from vltk.models.sat.decoder import Decoder
from vltk.models.sat.vocabulary import END

app = typer.Typer(add_completion=False)
SIZES = Path(__file__).parent / "peer_sizes"


def rig_for(model: str, data: Path, precision: str, **changes: object) -> Rig:
    settings = {"data.root": data, "train.precision": precision, "train.device": "cpu"}
    return Rig(SIZES / f"{model}.yaml", settings | changes)


def timed(work: Callable[[], object], count: int, flops: bool = False) -> dict[str, object]:
    seconds = []
    for _ in range(count + 1):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return {"seconds": seconds[1:]} | (counted(work, count) if flops else {})


def counted(work: Callable[[], object], count: int) -> dict[str, object]:
    def product(rows: torch.Size, weight: torch.Size, *_: object, **__: object) -> int:
        return 2 * rows.numel() * weight[0]

    own = {torch.ops.mkldnn._linear_pointwise: product}
    with FlopCounterMode(display=False, custom_mapping=own) as counter:
        for _ in range(count):
            work()
    return {"gflop": counter.get_total_flops() / count / 1e9}


@app.command()
def step(model: str, data: Path, count: int = 10, precision: str = "fp32", flops: bool = False):
    """A training step. Show-Attend-Tell first builds its cache, for the images that it draws."""
    rig = rig_for(model, data, precision)
    started = time.perf_counter()
    with autocast(rig.model.device, precision):
        rig.model.eval().precompute(rig.data.train)
    cache = {"cache_seconds": time.perf_counter() - started, "images": len(rig.data.train)}
    sizes = []

    def work() -> None:
        batch = next(rig.steps)
        sizes.append(len(batch.ids))
        rig.take(batch)

    print(json.dumps(timed(work, count, flops) | cache | {"examples": sizes[1 : count + 1]}))


@app.command()
def predict(
    model: str, data: Path, samples: int, count: int = 1, beam_size: int = 1, flops: bool = False
):
    """The first training samples, from their files to their predictions."""
    search = {"model.beam_size": beam_size, "model.max_output_tokens": 16}
    rig, made = rig_for(model, data, "fp32", **search if model == "prestu" else {}), []
    if model == "prestu":  # untrained image tokens would be noise, and the answers would not end
        rig.model.projection.weight.data.zero_()
        rig.model.projection.bias.data.zero_()

    def work() -> None:
        made[:] = decode_samples(rig.model, rig.recipe.task, rig.data.train[:samples])
        assert not any(each.error for each in made), made

    result = timed(work, count, flops)
    print(json.dumps(result | {"characters": sum(len(getattr(p, "answer", "")) for p in made)}))


@app.command()
def beam(images: int = 32, count: int = 5, steps: int = 12, flops: bool = False):
    """Width 3, over the tutorial's 196 x 2,048 features. No caption may end before `steps`."""
    tune_process()
    sizes = dict.fromkeys(("embedding_size", "hidden_size", "attention_size"), 512)
    config = SatConfig(name="sat", feature_norm=False, tie_embeddings=False, **sizes)
    decoder, features = Decoder(config, 2048, 2626).eval(), torch.randn(images, 196, 2048).relu()
    use_quick_products(decoder)
    decoder.output_bias.data[END] = -1e4
    with torch.inference_mode():
        print(json.dumps(timed(lambda: beam_search(decoder, features, 3, steps - 1), count, flops)))


@app.command()
def peak(count: int = 10):
    """The machine's rate for a large matrix product, in GFLOP/s."""
    tune_process()
    rates = {}
    has_bf16 = choose_precision("auto", torch.device("cpu")) == "bf16"  # emulating it takes minutes
    for dtype in (torch.float32, torch.bfloat16) if has_bf16 else (torch.float32,):
        x = torch.randn(2048, 2048, dtype=dtype)
        maps, kernel = x.view(4, 256, 64, 64), torch.randn(256, 256, 3, 3, dtype=dtype)
        maps = maps.contiguous(memory_format=torch.channels_last)
        for name, work, flop in [
            ("torch's product", lambda x=x: x @ x, 2 * 2048**3),
            ("vltk's product", lambda x=x: linear(x, x), 2 * 2048**3),
            ("convolution", lambda m=maps, k=kernel: torch.conv2d(m, k), 8 * 62**2 * 9 * 256**2),
        ]:
            rates[f"{name} {dtype}"] = flop / 1e9 / min(timed(work, count)["seconds"])
    print(json.dumps(rates))


if __name__ == "__main__":
    app()
