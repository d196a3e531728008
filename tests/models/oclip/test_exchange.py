import os
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.nn import functional as F

import vltk
from tests.helpers import cli
from vltk.models.encoders.base import load_encoder

BLOCKS = (3, 4, 6, 3)


def official_backbone():
    """Random weights under the official names: each convolution with its normalisation."""
    shapes = {"conv1": (32, 3, 3), "conv2": (32, 32, 3), "conv3": (64, 32, 3)}
    inputs = 64
    for stage, count in enumerate(BLOCKS):
        for block in range(count):
            name, size = f"layer{stage + 1}.{block}.", 64 << stage
            shapes |= {name + "conv1": (size, inputs, 1), name + "conv2": (size, size, 3)}
            shapes |= {name + "conv3": (4 * size, size, 1)}
            shapes |= {} if block else {name + "downsample.0": (4 * size, inputs, 1)}
            inputs = 4 * size
    weights = {}
    for name, (outputs, inputs, side) in shapes.items():
        weights[f"{name}.weight"] = torch.randn(outputs, inputs, side, side) / side / inputs**0.5
        norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        for leaf, middle in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            weights[f"{norm}.{leaf}"] = middle + 0.1 * torch.randn(outputs)
    return weights


def plain_resnet(weights, x):
    def conv(name, x, stride=1):
        kernel = weights[f"{name}.weight"]
        norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        statistics = (
            weights[f"{norm}.{k}"] for k in ("running_mean", "running_var", "weight", "bias")
        )
        return F.batch_norm(F.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2), *statistics)

    x = F.avg_pool2d(conv("conv3", conv("conv2", conv("conv1", x, 2).relu()).relu()).relu(), 2)
    for stage, count in enumerate(BLOCKS):
        for block in range(count):
            name, pool = f"layer{stage + 1}.{block}.", 2 if stage and not block else 1
            inner = conv(name + "conv2", conv(name + "conv1", x).relu()).relu()
            shortcut = x if block else conv(name + "downsample.0", F.avg_pool2d(x, pool))
            x = (conv(name + "conv3", F.avg_pool2d(inner, pool)) + shortcut).relu()
    return x


def official_heads(characters):
    def layer(size):
        mlp = nn.ModuleDict(
            {"c_fc": nn.Linear(size, 4 * size), "c_proj": nn.Linear(4 * size, size)}
        )
        norms = {name: nn.LayerNorm(size) for name in ("ln_1", "ln_2")}
        return nn.ModuleDict({"attn": nn.MultiheadAttention(size, 8), "mlp": mlp, **norms})

    modules = {
        f"visual.attnpool.{n}_proj": nn.Linear(2048, 32 if n == "c" else 2048) for n in "qkvc"
    }
    modules |= {
        "transformer.resblocks.0": layer(16),
        "transformer_decoder.resblocks.0": layer(32),
        "token_embedding": nn.Embedding(characters + 3, 16),
        "ln_final": nn.LayerNorm(16),
        "ln_final_decoder": nn.LayerNorm(32),
        "text_class": nn.Linear(32, characters + 3),
    }
    shapes = {
        "visual.attnpool.positional_embedding": (5, 2048),
        "positional_embedding": (25, 16),
        "text_projection": (16, 32),
        "image_pos": (4, 32),
        "logit_scale": (),
    }
    weights = {
        f"{name}.{k}": w for name, each in modules.items() for k, w in each.state_dict().items()
    }
    return weights | {name: torch.randn(shape) for name, shape in shapes.items()}


@pytest.fixture(scope="module")
def backbone():
    torch.manual_seed(0)
    return official_backbone()


def assert_same_network(folder, backbone):
    pixels, encoder = torch.randn(1, 3, 64, 96), load_encoder(Path(folder)).eval()
    found, expected = encoder.features(pixels).map, plain_resnet(backbone, pixels)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_official_checkpoint_comes_in_whole_and_goes_out_to_mmocr(backbone, words, capsys):
    weights = {f"visual.{key}": value for key, value in backbone.items()} | official_heads(3)
    torch.save({"epoch": 1, "state_dict": {f"module.{k}": w for k, w in weights.items()}}, "a.pt")
    with pytest.raises(vltk.VltkError, match=r"knows 3 characters.*--alphabet"):
        vltk.convert("a.pt", "model")
    Path("alphabet.txt").write_text("出\n口\na\n", "utf-8")
    assert cli(capsys, "convert", "a.pt", "--out", "model", "--alphabet", "alphabet.txt")[0] == 0
    assert_same_network("model", backbone)
    model = vltk.load("model")
    (row,) = model.module.processor.words.alphabet.encode("口")
    assert torch.equal(
        model.module.pretrainer.text.embedding.weight[row], weights["token_embedding.weight"][2]
    )
    sample = vltk.Sample(image=words.parent / "val/0000.png", words=[{"text": "出口"}])
    assert model.predict(sample).words[0].character in "出口a"

    assert cli(capsys, "export", "model", "--format", "mmocr", "--out", "mmocr.pth")[0] == 0
    exported = torch.load("mmocr.pth")
    for theirs, official in {
        "stem.0.weight": "conv1.weight",
        "stem.4.bias": "bn2.bias",
        "stem.7.running_var": "bn3.running_var",
        "layer2.0.downsample.1.weight": "layer2.0.downsample.0.weight",
        "layer2.0.downsample.2.weight": "layer2.0.downsample.1.weight",
        "layer3.5.conv2.weight": "layer3.5.conv2.weight",
    }.items():
        assert torch.equal(exported[theirs], backbone[official])

    detector = {f"backbone.{key}": value for key, value in exported.items()}
    torch.save({"state_dict": detector | {"neck.weight": torch.zeros(1)}}, "detector.pth")
    for name, red in (("mmocr", 0.48145466), ("detector", 0.485)):
        assert_same_network(vltk.convert(f"{name}.pth", name), backbone)
        assert load_encoder(Path(name)).spec.mean[0] == red
    with pytest.raises(vltk.VltkError, match=r"only a backbone.*model.backbone=mmocr"):
        vltk.load("mmocr").predict(sample)
    with pytest.raises(vltk.VltkError, match="exists already"):
        vltk.export("model", "mmocr.pth", format="mmocr")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("made",)


def test_other_files_are_refused_and_run_no_code(backbone, trained):
    torch.save({"state_dict": Trap()}, "code.pt")
    torch.save({"fc.weight": torch.zeros(1)}, "other.pt")
    torch.save({key: w for key, w in backbone.items() if "bn1.bias" in key}, "part.pt")
    Path("cut.pt").write_bytes(Path("other.pt").read_bytes()[:200])
    for name, message in {
        "code": "could run code",
        "other": "no ResNet",
        "part": "lacks",
        "cut": "cannot be read",
    }.items():
        with pytest.raises(vltk.VltkError, match=message):
            vltk.convert(f"{name}.pt", "model")
    assert not Path("made").exists() and not Path("model").exists()
    with pytest.raises(vltk.VltkError, match="resnet50_clip_gap"):
        vltk.export(trained.model, "a.pth", format="mmocr")
