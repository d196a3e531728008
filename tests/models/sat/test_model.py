import pickle
from collections import Counter
from random import Random

import numpy as np
import pytest
import torch
from PIL import Image

import vltk
from tests.helpers import copy_scenes, last_weights, read_rows, tiny_recipe, write_rows
from vltk.data.dataset import open_dataset
from vltk.models.sat.config import SatConfig
from vltk.models.sat.model import ShowAttendTell


def make_model(seed=0, **keys):
    torch.manual_seed(seed)
    return ShowAttendTell(SatConfig(**tiny_recipe("")["model"] | keys)).eval()


def test_the_vocabulary_comes_from_train_alone(scenes):
    data = copy_scenes(scenes)
    rows = read_rows(data)
    for row in rows:
        row["captions"].append(f"only{row['split']}")
    words = vltk.train(tiny_recipe(write_rows(data, rows))).model.module.processor.vocabulary.words
    assert {word for word in words if word.startswith("only")} == {"onlytrain"}


def test_the_cache_is_keyed_by_content_encoder_and_preprocessing(scenes, monkeypatch, tmp_path):
    monkeypatch.setenv("VLTK_CACHE", str(tmp_path / "cache"))
    samples = open_dataset(copy_scenes(scenes)).samples[:5]

    def encoded(model, samples):
        seen = []
        hook = model.backbone.register_forward_hook(lambda _, given, __: seen.append(len(given[0])))
        model.precompute(samples)
        hook.remove()
        worker_copy = pickle.loads(pickle.dumps(model.processor))
        for sample in samples:
            plain = model.annotate(model.processor.pixels(sample.image)[0][None])[0]
            torch.testing.assert_close(worker_copy.inputs(sample, "caption")["features"], plain)
        return sum(seen)

    assert encoded(make_model(), samples) == 5
    assert encoded(make_model(), open_dataset(scenes).samples[:5]) == 0  # other paths
    Image.new("RGB", (9, 9), "red").save(samples[0].image)
    assert encoded(make_model(), samples) == 1
    assert encoded(make_model(seed=1), samples) == 5
    for change in ({"resize": "crop"}, {"grid": 1}, {"image_size": 96}):
        assert encoded(make_model(**change), samples) == 5
    for shard in (tmp_path / "cache").rglob("*.npy"):
        shard.write_bytes(shard.read_bytes()[:-100])
    assert encoded(make_model(), samples) == 5


def test_the_crop_is_the_centre_of_a_short_side_256_resize():
    image = Image.fromarray(np.random.default_rng(0).integers(0, 255, (256, 400, 3), np.uint8))
    pixels, box = make_model(resize="crop", image_size=224).processor.pixels(image)
    assert np.array_equal(pixels.permute(1, 2, 0), np.asarray(image)[16:240, 88:312])
    assert box.tolist() == pytest.approx([88 / 400, 16 / 256, 312 / 400, 240 / 256])


def test_the_coin_is_flipped_for_each_caption(scenes):
    model = make_model(attention="hard", expectation_rate=0.25)
    sample = model.processor.expand(open_dataset(scenes).samples[0], "caption")[0]
    model.precompute([sample])
    coins = Counter(model.processor.example(sample, "", Random(n))["sampled"] for n in range(400))
    assert 70 < coins[False] < 130


def test_the_baseline_is_a_moving_average_of_the_loss(scenes):
    run = vltk.train(tiny_recipe(scenes), {"model.attention": "hard", "train.log_every": 1})
    baseline = 0.0
    for row in read_rows(run.folder / "log.jsonl"):
        baseline = 0.9 * baseline + 0.1 * row["word_nll"] if "word_nll" in row else baseline
    assert baseline > 1
    assert last_weights(run)["baseline"].item() == pytest.approx(baseline, rel=1e-5)


@pytest.mark.parametrize("finetune", [False, True])
def test_the_encoder_learns_only_when_asked(scenes, finetune):
    before = make_model().backbone.state_dict()
    after = vltk.train(tiny_recipe(scenes), {"model.finetune": finetune}).model.module.backbone
    same = all(torch.equal(value, before[key]) for key, value in after.state_dict().items())
    assert same != finetune


def test_init_keeps_the_weights_and_learns_new_words(scenes, trained):
    data = copy_scenes(scenes)
    write_rows(data, [row | {"captions": ["a zebra"]} for row in read_rows(data)])
    recipe = tiny_recipe(data) | {"model": {"init": str(trained.folder)}}
    old, new = trained.model.module, vltk.train(recipe, {"train.lr": 0}).model.module
    assert new.processor.vocabulary.words == [*old.processor.vocabulary.words, "zebra"]
    assert torch.equal(new.decoder.embedding[:-1], old.decoder.embedding)
    assert torch.equal(new.decoder.lstm_recurrent.weight, old.decoder.lstm_recurrent.weight)
    with pytest.raises(vltk.VltkError, match="do not fit"):
        vltk.train(recipe, {"model.hidden_size": 17, "output": "other"})


def test_backbone_takes_only_the_encoder(scenes, trained):
    changes = {"model.backbone": str(trained.folder), "model.hidden_size": 9, "train.seed": 5}
    new = vltk.train(tiny_recipe(scenes), changes | {"model.encoder": "resnet18"}).model.module
    assert new.backbone.fingerprint() == trained.model.module.backbone.fingerprint()
    assert (new.config.encoder.partition(".")[0], new.config.hidden_size) == ("test_resnet", 9)


def test_attention_is_drawn_where_the_model_looked(trained):
    top_right = np.array([[0.0, 1.0], [0.0, 0.0]])
    caption = vltk.Caption(caption="here", attention=[("here", top_right)])
    sheet = np.asarray(trained.model.draw(Image.new("RGB", (80, 80), "lime"), caption)).astype(int)
    ys, xs = np.nonzero(sheet[..., 1] > sheet[..., 0] + 20)
    panel = sheet[ys.min() : ys.max() + 1, xs.max() - 223 : xs.max() + 1, 1]
    assert panel[20, -20] > 240
    assert max(panel[20, 20], panel[-20, 20], panel[-20, -20]) < 70
