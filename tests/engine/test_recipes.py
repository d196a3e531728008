import re
from pathlib import Path

import pytest
import yaml

import vltk
from tests import lettering, questions
from tests.helpers import tiny_recipe
from tests.receipts import tiny_recipe as tiny_receipt_recipe
from vltk.engine.recipe_files import (
    apply_overrides,
    find_recipe,
    parse_overrides,
    read_yaml,
    shipped_recipes,
)
from vltk.engine.resolving import resolve


def resolved(recipe, *overrides):
    return resolve(apply_overrides(read_yaml(find_recipe(recipe)), parse_overrides(overrides)), "")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.epoch=2", "Unknown key 'train.epoch'. Did you mean 'train.epochs'"),
        ("epochs=2", "Did you mean 'train.epochs'"),
        ("trian.epochs=2", "Did you mean 'train'"),
        ("model.atention=hard", "Did you mean 'model.attention'"),
        ("model.attention=firm", "'model.attention' is 'firm'. .*'soft' or 'hard'"),
        ("train.optimizers.decodr.lr=1", "Did you mean 'decoder'"),
        ("train.batch_size=0", "'train.batch_size' is '0'"),
        ("train.precision=fp16", "fp16 is refused"),
        ("train.lr=nan", "finite"),
        ("train.metric=cidre", "Did you mean 'cider'"),
        ("model.name=sta", "no model 'sta'"),
        ("data.name=flikr8k", "Did you mean 'flickr8k'"),
        ("data.protocol=iou", "no protocol 'iou'"),
        ("task=captions", "Did you mean 'caption'"),
        ("task.name=caption", "cannot be set"),
        ("model.init=nowhere", "'nowhere' is not a model"),
        ("epochs", "key=value"),
    ],
)
def test_a_mistake_is_named_with_its_mend(override, message):
    with pytest.raises(vltk.VltkError, match=message):
        resolved("quickstart", override)


def test_overrides_take_their_keys_types():
    recipe = resolved(
        "quickstart",
        *("train.lr=1e-4", "data.root=007", "model.finetune=false", "model.grid=null"),
        *("train.trackers=[tensorboard]", "output=a=b"),
    )
    assert recipe.train.optimizers["decoder"].lr == 1e-4
    assert (Path(recipe.data[0].root).name, recipe.output.name) == ("007", "a=b")
    assert (recipe.model.finetune, recipe.model.grid) == (False, None)
    assert recipe.train.trackers == ["tensorboard"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task: !!python/object/apply:os.mkdir [made]", "line 1: broken YAML"),
        ("task: caption\ntrain: {seed: 1}\ntrain: {epochs: 2}", "line 3: .*'train' is given twice"),
        ("task: caption\n\tmodel: sat", "line 2: broken YAML"),
        ("", "not a recipe"),
        ("model: sat", "'task' is missing"),
    ],
)
def test_a_broken_file_is_named_and_runs_no_code(text, message):
    Path("recipe.yaml").write_text(text)
    with pytest.raises(vltk.VltkError, match=message):
        resolved("recipe.yaml")
    assert not Path("made").exists()


def test_another_model_drops_the_old_ones_keys(capsys):
    old = read_yaml(find_recipe("quickstart"))
    new = apply_overrides(old, {"model.size": 3, "model.name": "other"})
    assert new["model"] == {"name": "other", "size": 3}
    assert new["train"] == {k: v for k, v in old["train"].items() if k != "optimizers"}
    assert re.search(r"model\.encoder, .*train\.optimizers", capsys.readouterr().err)
    assert apply_overrides(old, {"model.name": "sat"}) == old
    assert resolved("vibertgrid-sroie-cpu", "model.name=prestu").model.date_order == "dmy"


@pytest.mark.parametrize("name", shipped_recipes())
def test_init_gives_the_same_recipe_even_with_its_comments_switched_on(name):
    text = vltk.init(name, "copy.yaml")
    Path("all.yaml").write_text(re.sub(r"^  # (\w+: )", r"  \1", text, flags=re.MULTILINE))
    assert resolved("copy.yaml") == resolved("all.yaml") == resolved(name)
    assert "patience" in yaml.safe_load(Path("all.yaml").read_text())["train"]
    with pytest.raises(vltk.VltkError, match="exists already"):
        vltk.init(name, "copy.yaml")


@pytest.mark.parametrize("name", shipped_recipes())
def test_every_shipped_recipe_trains_on_peoples_own_samples(name, scenes, receipts, signs, words):
    if name.startswith("vibertgrid"):
        tiny = tiny_receipt_recipe(receipts)
    elif name.startswith("prestu"):
        tiny = questions.tiny_recipe(receipts if "sroie" in name else signs)
        tiny["model"]["text_model"] = str(signs.parent / "mt5")
        tiny["data"]["words"] = "given"
    elif name.startswith("oclip"):
        tiny = lettering.tiny_recipe(words)
    else:
        tiny = tiny_recipe(scenes)
        tiny["model"]["encoder_stage"] = -2
    changes = {"model": tiny["model"], "data": tiny["data"], "stages": None}
    if len(resolved(name).data) > 1:
        changes["data"] = [tiny["data"]]
    run = vltk.train(name, changes | {"train": tiny["train"] | {"max_steps": 2}})
    assert run.metrics["test"]["samples"] == 9


def test_a_saved_model_keeps_its_own_encoder_and_says_so(trained, capsys):
    recipe = resolved("quickstart", f"model.init={trained.folder}", "model.encoder=resnet50")
    assert recipe.model.encoder == "test_resnet.r160_in1k"
    assert "replaces the encoder resnet50" in capsys.readouterr().err
