from random import Random

import pytest
from huggingface_hub import model_info

import vltk
from vltk.data.dataset import open_dataset


@pytest.mark.parametrize("name", ["sat.coco", "sat.flickr8k"])
def test_the_shipped_decoder_is_small(name):
    files = vltk.load(name).folder.rglob("*")
    assert sum(file.stat().st_size for file in files) < 10_000_000


@pytest.mark.parametrize("name", ["sat.coco", "sat.flickr8k"])
def test_the_shipped_model_describes_real_photos(shared_data, name):
    try:
        model_info("google/siglip-base-patch16-224")
    except Exception as error:
        pytest.skip(f"the encoder's hub cannot be reached: {error}")
    _, samples = open_dataset(shared_data / "flickr8k").select("val")
    captions = [prediction.caption for prediction in vltk.load(name).predict(samples)]
    references = [sample.captions for sample in samples]
    shuffled = Random(0).sample(captions, len(captions))
    assert vltk.score("caption", captions, references)["cider"] > 60
    assert vltk.score("caption", shuffled, references)["cider"] < 30
