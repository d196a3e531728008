import os
from pathlib import Path

import pytest
from huggingface_hub import constants as hub_constants

import vltk
from tests import lettering, questions
from tests import receipts as generated
from tests.helpers import tiny_recipe
from vltk.data.synthetic.shapes import write_scenes


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public samples in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["VLTK_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def fixed_hub_timeout():
    """Ignore the user's metadata timeout, since a very large one overflows in the HTTP client."""
    hub_constants.HF_HUB_ETAG_TIMEOUT = 600
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "600"  # for subprocesses


@pytest.fixture(autouse=True)
def private_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A samples file of generated scenes. Tests that change it work on a copy."""
    samples = tmp_path_factory.mktemp("scenes") / "samples.jsonl"
    write_scenes(samples, {"train": 60, "val": 7, "test": 9})
    return samples


@pytest.fixture(scope="session")
def trained(scenes, tmp_path_factory):
    """A finished run, barely trained. Tests that change it work on a copy."""
    return vltk.train(tiny_recipe(scenes, tmp_path_factory.mktemp("runs") / "run"))


@pytest.fixture(scope="session")
def receipts(tmp_path_factory):
    """A samples file of generated receipts, with a tiny BERT in the folder beside it."""
    return generated.write_receipts(tmp_path_factory.mktemp("receipts"))


@pytest.fixture(scope="session")
def extractor(receipts, tmp_path_factory):
    """A finished run that has learned those receipts."""
    recipe = generated.tiny_recipe(receipts, tmp_path_factory.mktemp("runs") / "run")
    return vltk.train(recipe, {"train.max_steps": 200, "train.eval_every": 200})


@pytest.fixture(scope="session")
def signs(tmp_path_factory):
    """A samples file of small scenes of words, with a tiny mT5 in the folder beside it."""
    return questions.write_signs(tmp_path_factory.mktemp("signs"))


@pytest.fixture(scope="session")
def words(tmp_path_factory):
    """A samples file of scenes of one or two short words."""
    return lettering.write_words(tmp_path_factory.mktemp("words"))


@pytest.fixture(scope="session")
def spotter(words, tmp_path_factory):
    """A finished run that finds such words, and has learned its training ones by heart."""
    recipe = lettering.tiny_recipe(words, tmp_path_factory.mktemp("runs") / "run")
    return vltk.train(recipe, {"train.max_steps": 700, "train.lr": 0.004})
