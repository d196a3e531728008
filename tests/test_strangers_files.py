"""Files from other people run no code, stay within limits, and stay text."""

import json
import pickle
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import torch

import vltk
from tests import helpers
from tests.helpers import cli, tiny_recipe, write_rows
from vltk.files import json_line
from vltk.models.prestu.t5 import T5
from vltk.models.pretrained import load_config


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("ran").absolute(),)


def edit(file, **keys):
    Path(file).write_text(json.dumps(json.loads(Path(file).read_text()) | keys))


@pytest.fixture(autouse=True)
def nothing_ran(monkeypatch):
    monkeypatch.setattr("builtins.input", lambda *_: "y")  # transformers would ask
    yield
    assert not Path("ran").exists()


def test_a_checkpoint_is_not_unpickled(trained):
    shutil.copytree(trained.folder, "run")
    Path("run/metrics.json").unlink()
    torch.save({"format_version": 1, "model": Payload()}, "run/checkpoints/last.pt")
    with pytest.raises(vltk.VltkError, match="damaged"):
        vltk.train("run/recipe.yaml", {"output": "run"})
    with pytest.raises(vltk.VltkError, match="could run code"):
        vltk.convert("run/checkpoints/last.pt", "converted")


@pytest.mark.parametrize("trick", ["tokenizer", "config", "weights"])
def test_a_models_folder_runs_no_code(signs, trick):
    text = Path(shutil.copytree(signs.parent / "mt5", "mt5")).absolute()
    (text / "code.py").write_text(f"open({str(Path('ran').absolute())!r}, 'w')")
    if trick == "tokenizer":
        own = {"AutoTokenizer": ["code.Own", "code.Own"]}
        edit(text / "tokenizer_config.json", auto_map=own, tokenizer_class="Own")
    elif trick == "config":
        edit(text / "config.json", auto_map={"AutoConfig": "code.Own"}, model_type="own")
    else:
        (text / "model.safetensors").unlink()
        torch.save({"shared.weight": Payload()}, text / "pytorch_model.bin")
    with suppress(vltk.VltkError):  # refused, or loaded with the library's own class
        T5(str(text), pretrained=True, dropout=0)
    assert not Path("ran").exists()


def test_a_config_cannot_ask_for_a_kernel_from_the_hub(signs):
    shutil.copytree(signs.parent / "mt5", "mt5")
    for key in ("attn_implementation", "_attn_implementation", "_attn_implementation_internal"):
        edit("mt5/config.json", **{key: "someone/kernel"})
    assert load_config("mt5")._attn_implementation is None


def test_a_cache_is_not_unpickled(scenes, monkeypatch):
    monkeypatch.setenv("VLTK_CACHE", str(Path("cache").absolute()))
    vltk.train(tiny_recipe(scenes, "first"), {"train.max_steps": 1})
    first, second, *_ = Path("cache").glob("features/*/*.npy")
    np.save(first, np.array([Payload()]), allow_pickle=True)
    second.write_bytes(pickle.dumps(Payload()))
    assert vltk.train(tiny_recipe(scenes, "second"), {"train.max_steps": 1}).is_finished


def test_control_characters_reach_no_terminal(capsys):
    name = "a\x1b[2J\x9b2J\u2028b"
    assert json.loads(json_line(name)) == name and json_line(name)[:-1].isprintable()
    write_rows("rows.jsonl", [{"id": name, "image": name, "fields": {name: "1"}}])
    for command in (["score", "kie", "rows.jsonl", "rows.jsonl"], ["check", "rows.jsonl"]):
        _, printed, said = cli(capsys, *command)
        assert "2J" in printed and not {"\x1b", "\x9b"} & set(printed + said)


def test_a_report_shows_markup_as_text(scenes):
    run = vltk.train(tiny_recipe(scenes, "<img src=x>"), {"train.max_steps": 1})
    page = (run.folder / "report.html").read_text()
    assert "&lt;img src=x&gt;" in page and "<img src=x>" not in page


_UNDER_CAPS = """
import json, resource, struct, zlib
from pathlib import Path
import pypdfium2
from PIL import Image
import vltk
from vltk.engine.recipe_files import read_yaml

def chunk(kind, content):
    body = kind + content
    return struct.pack(">I", len(content)) + body + struct.pack(">I", zlib.crc32(body))

header = chunk(b"IHDR", struct.pack(">IIBBBBB", 60000, 60000, 8, 2, 0, 0, 0))
Path("huge.png").write_bytes(b"\\x89PNG\\r\\n\\x1a\\n" + header + chunk(b"IDAT", b"x"))
for name, pages, side in [("long.pdf", 2001, 99), ("wide.pdf", 1, 14400)]:
    document = pypdfium2.PdfDocument.new()
    for _ in range(pages):
        document.new_page(side, side)
    document.save(name)
rows = {
    "wordy": json.dumps([{"text": "a"}] * 50_001),
    "lengthy": json.dumps([{"text": "a " * 300_000}]),
    "deep": '[{"note": ' + "[" * 300 + "]" * 300 + "}]",
    "deeper": "[" * 100_000,
}
for name, words in rows.items():
    Path(f"{name}.jsonl").write_text('{"id": 1, "words": ' + words + "}")
aliases = "".join(f"k{n + 1}: &k{n + 1} {{a: *k{n}, b: *k{n}, c: *k{n}}}\\n" for n in range(18))
recipes = {"aliases": "k0: &k0 1\\n" + aliases, "loop": "a: &a {b: *a}", "deep": "[" * 5000}
for name, text in (recipes | {"large": "a: 1\\n" * 10**6}).items():
    Path(f"{name}.yaml").write_text(text)

resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sorted(Path().iterdir()):
    try:
        read_yaml(path) if path.suffix == ".yaml" else vltk.ocr(path)
    except vltk.VltkError as error:
        print(json.dumps([path.name, str(error)]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's resource limits")
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time():
    said = dict(map(json.loads, helpers.python("-c", _UNDER_CAPS).splitlines()))
    causes = {"huge.png": "pixels", "wide.pdf": "pixels", "long.pdf": "2,000 pages"}
    causes |= dict.fromkeys(["wordy.jsonl", "lengthy.jsonl"], "50,000 words")
    causes |= dict.fromkeys(["deep.jsonl", "deeper.jsonl", "deep.yaml", "loop.yaml"], "nested")
    causes |= {"aliases.yaml": "10,000 values", "large.yaml": "1 MB"}
    assert {name: cause for name, cause in causes.items() if cause not in said[name]} == {}
