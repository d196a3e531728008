import json
import runpy
import shutil
import tomllib
from pathlib import Path

import yaml

from tests.helpers import CHECKOUT, python

EXAMPLES = CHECKOUT / "examples"


def test_training_on_own_captions(capsys):
    runpy.run_path(EXAMPLES / "train_on_own_captions.py", run_name="__main__")
    assert capsys.readouterr().out.startswith("a plain red swatch\n")
    assert Path("attention.png").is_file()


def test_an_installed_plugin_trains_and_predicts_beside_a_broken_one(scenes):
    info = Path("site/colour-1.dist-info")
    info.mkdir(parents=True)
    shutil.copy(EXAMPLES / "colour_plugin" / "colour_plugin.py", "site")
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: colour\nVersion: 1\n")
    project = tomllib.loads((EXAMPLES / "colour_plugin" / "pyproject.toml").read_text())["project"]
    target = project["entry-points"]["vltk.plugins"]["colour"]
    (info / "entry_points.txt").write_text(f"[vltk.plugins]\nbroken = no_such\ncolour = {target}\n")
    recipe = {"task": "caption", "model": {"name": "colour"}, "data": {"root": str(scenes)}}
    recipe["train"] = {"max_steps": 5, "batch_size": 7, "precision": "fp32"}
    Path("colour.yaml").write_text(yaml.safe_dump(recipe))
    program = f"""
import json, pytest, torch, vltk
with pytest.raises(vltk.VltkError, match="vltk train"):
    vltk.load("colour").predict("any.png")
plain, split = (vltk.train("colour.yaml", {{"train.accumulate": n, "output": f"run{{n}}"}})
                for n in (1, 3))
torch.testing.assert_close(plain.model.module.state_dict(), split.model.module.state_dict())
print(json.dumps([plain.metrics["test"], vltk.evaluate("run1", {str(scenes)!r})]))
"""
    trained, reloaded = json.loads(python("-c", program, path=Path("site").absolute()))
    assert trained["bleu1"] == reloaded["bleu1"] > 0
