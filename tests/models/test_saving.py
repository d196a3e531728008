import json
import shutil
import socket
from pathlib import Path

import pytest
import transformers as tf

import vltk
from tests.helpers import read_rows, tiny_recipe


def test_a_moved_model_loads_with_no_network_and_without_its_source(scenes, monkeypatch):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    tf.ViTConfig(**sizes, image_size=64).save_pretrained("encoder")
    run = vltk.train(tiny_recipe(scenes), {"model.encoder": "encoder"})
    expected = read_rows(run.folder / "predictions-test.jsonl")
    shutil.move(run.folder / "model", "moved")
    shutil.rmtree(run.folder)
    shutil.rmtree("encoder")
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    found = vltk.load("moved").predict([scenes.parent / row["id"] for row in expected])
    assert [each.caption for each in found] == [row["caption"] for row in expected]
    assert {path.suffix for path in Path("moved").rglob("*.*")} == {".json", ".safetensors"}


def test_a_newer_format_is_refused(trained):
    manifest = Path(shutil.copytree(trained.folder / "model", "model"), "config.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(vltk.VltkError, match="format version 99"):
        vltk.load("model")


@pytest.mark.parametrize(
    "file", ["model.safetensors", "backbone/model.safetensors", "vocabulary.json"]
)
def test_a_damaged_model_is_named(trained, file):
    path = Path(shutil.copytree(trained.folder / "model", "model"), file)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(vltk.VltkError, match=r"damaged|broken"):
        vltk.load("model")


def test_a_hub_id_loads(trained, monkeypatch):
    folder = trained.folder / "model"
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, name: folder / name)
    monkeypatch.setattr("huggingface_hub.snapshot_download", {"someone/captioner": folder}.get)
    assert vltk.load("someone/captioner").folder == folder
