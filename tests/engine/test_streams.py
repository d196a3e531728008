import io
import shutil
import tarfile
from pathlib import Path

import pytest
import torch
import yaml

import vltk
from tests import helpers
from tests.helpers import last_weights, read_rows
from tests.questions import tiny_recipe
from vltk.data.dataset import open_dataset
from vltk.data.images import load_image
from vltk.engine.batches import Batches
from vltk.engine.optimisation import Updater
from vltk.engine.resolving import resolve
from vltk.engine.training_data import load_training_data

SMALL = {"size": [112, 80], "words": [2, 3], "longest": 4, "train": 30, "val": 4, "test": 3}


def write_shards(signs, count=3, size=20, corrupt=(2,), uncaptioned=()):
    images = sorted((signs.parent / "train").iterdir())
    Path("shards").mkdir()
    for shard in range(count):
        with tarfile.open(f"shards/{shard:05}.tar", "w") as archive:
            for number in range(shard * size, (shard + 1) * size):
                # The trailing bytes give a reused image its own digest.
                image = images[number % len(images)].read_bytes() + bytes(number)
                members = {"json": b"{}", "png": b"not an image" if number in corrupt else image}
                if number not in uncaptioned:
                    members["txt"] = b"n%d" % number
                for suffix, content in members.items():
                    member = tarfile.TarInfo(f"{number:09}.{suffix}")
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))
    return images


class Names(vltk.Processor):
    def inputs(self, sample, task): ...

    def example(self, sample, task, rng):
        return {"name": sample.id}


def epoch_of(content, epoch=0):
    data = load_training_data(resolve(content, ""))
    batches = Batches(data.sources, Names(), 4, 0)
    steps = batches.load(epoch, 0, (0, 1, 1), 0, False)
    return [(s.task, name) for s in (next(steps) for _ in batches.plan(epoch)) for name in s.ids]


def test_shards_are_read_in_place_and_a_cut_one_as_far_as_it_goes(signs, capsys):
    images = write_shards(signs)
    data = open_dataset("shards")
    assert len(data.stream) == 54
    assert [s.captions for s in data.samples] == [[f"n{number}"] for number in range(54, 60)]
    assert data.stream[9].captions == ["n9"]
    assert load_image(data.stream[9].image).tobytes() == load_image(images[9]).tobytes()
    cut = Path("shards/00001.tar")
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    assert 36 < len(open_dataset("shards").stream) < 54
    assert capsys.readouterr().err.count("is cut off") == 1


def test_an_epoch_holds_each_usable_sample_once_in_a_new_order(signs):
    write_shards(signs)
    content = tiny_recipe(signs) | {"task": "caption", "data": {"root": "shards"}}
    first, second = epoch_of(content), epoch_of(content, 1)
    assert len(set(first)) == len(first) == 53 and first != second and set(first) == set(second)


@pytest.mark.parametrize(
    ("corrupt", "uncaptioned", "message"),
    [
        ((), range(3, 54), "51 of the 54 samples in train .* have no 'captions'"),
        ((2,), (7,), "2 of the 54 samples in train .* at most 2%"),
    ],
)
def test_stream_over_unusable_limit_is_refused(signs, corrupt, uncaptioned, message):
    write_shards(signs, corrupt=corrupt, uncaptioned=uncaptioned)
    content = tiny_recipe(signs) | {"task": "caption", "data": {"root": "shards"}}
    with pytest.raises(vltk.VltkError, match=message):
        vltk.train(content)
    assert not Path("run").exists()


def test_stream_within_unusable_limit_reports_skipped_samples(signs, capsys):
    write_shards(signs, corrupt=(), uncaptioned=(7,))
    content = tiny_recipe(signs) | {"task": "caption", "data": {"root": "shards"}}
    assert load_training_data(resolve(content, "")).counts["train_unreadable"] == 1
    assert "00000.tar#7: it has no 'captions'" in capsys.readouterr().err


def test_long_stream_validation_covers_last_shard(signs, monkeypatch):
    monkeypatch.setattr("vltk.engine.streams.MAX_VALIDATED_SAMPLES", 9)
    write_shards(signs, corrupt=(), uncaptioned=range(42, 54))
    content = tiny_recipe(signs) | {"task": "caption", "data": {"root": "shards"}}
    with pytest.raises(vltk.VltkError, match="2 of 9 checked samples"):
        load_training_data(resolve(content, ""))


def test_test_shards_are_excluded_from_training_stream(signs):
    images = write_shards(signs)
    Path("shards/00001.tar").rename("shards/cc-test-00000.tar")
    data = open_dataset("shards")
    test_samples = data.splits()["test"]
    assert [s.captions for s in test_samples] == [[f"n{number}"] for number in range(20, 40)]
    assert load_image(test_samples[0].image).tobytes() == load_image(images[20]).tobytes()
    assert len(data.stream) == 36


def test_shards_are_indexed_without_writable_cache(signs, monkeypatch):
    write_shards(signs)
    Path("file").touch()
    monkeypatch.setenv("VLTK_CACHE", "file/cache")
    assert open_dataset("shards").stream[9].captions == ["n9"]


def test_weights_and_shares_hold_for_streams_and_lists(signs):
    scenes = {"name": "scenes", "options": SMALL, "task": "splitocr", "weight": 3, "share": 0.5}
    data = [{"root": str(signs), "weight": 1, "share": 0.625}, scenes]
    drawn = epoch_of(tiny_recipe(signs) | {"data": data})
    streamed = [name for task, name in drawn if task == "splitocr"]
    assert (len(streamed), len(set(streamed))) == (30, 15)  # of an epoch of 25 + 15
    shares = [
        set(epoch_of(tiny_recipe(signs) | {"data": {"root": str(signs), "share": share}}))
        for share in (0.1, 0.5)
    ]
    assert [len(each) for each in shares] == [4, 20] and shares[0] < shares[1]


@pytest.mark.parametrize("source", ["shards", "folder"])
def test_images_alone_become_pre_training_data_through_ocr(signs, source, monkeypatch):
    def read(reader, image):  # a third of the images have no text
        return [vltk.Word(text="TEA")] * (sum(load_image(image).getpixel((0, 0))) % 3)

    monkeypatch.setattr("vltk.data.ocr.reader.Reader.read", read)
    write_shards(signs)
    shutil.copytree(signs.parent / "train", "folder")
    run = vltk.train(tiny_recipe(signs), {"task": "splitocr", "data.root": source})
    assert run.metrics["val"]["words"] == "ocr"
    assert vltk.evaluate(run.model, source)["samples"] > 0


def test_stages_chain_resume_and_leave_test_to_the_end(signs, monkeypatch):
    content = tiny_recipe(signs) | {"data": {"name": "scenes", "options": SMALL}}
    content["stages"] = [{"task": "splitocr", "model.resolution": 16, "train": {"max_steps": 3}}]
    content["train"]["checkpoint_every"] = 1
    plain = vltk.train(content, {"output": "plain"})
    stage = vltk.Run("plain/stages/1")
    assert stage.metrics["test"] == {} and plain.metrics["test"]["samples"] == 3
    assert "word_f1" in vltk.evaluate(stage, signs)  # although the samples have questions too
    by_hand = {"stages": None, "model.init": str(stage.folder), "output": "by-hand"}
    torch.testing.assert_close(last_weights(vltk.train(content, by_hand)), last_weights(plain))

    for call in (2, 5):  # the stage's second step; then, after its last two, the main run's third
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            helpers.fail_on_call(patch, Updater, "update", call)
            vltk.train(content)
    resumed = vltk.train(content)
    torch.testing.assert_close(last_weights(resumed), last_weights(plain), atol=0, rtol=0)
    assert read_rows("run/predictions-test.jsonl") == read_rows("plain/predictions-test.jsonl")


def test_two_processes_take_the_same_update_from_a_stream_in_stages(signs):
    write_shards(signs)
    content = tiny_recipe(signs) | {"task": "caption", "data": {"root": "shards", "words": "none"}}
    parts = vltk.MODELS.get("prestu").default_optimizers
    content["train"]["optimizers"] = {part: {"name": "sgd", "lr": 0.02} for part in parts}
    one = vltk.train(content | {"stages": [{"train.max_steps": 7}]}, {"model.dropout": 0})
    Path("two.yaml").write_text(yaml.safe_dump(one.recipe))
    helpers.python(*helpers.TWO_PROCESSES, "-m", "vltk", "train", "two.yaml", "output=two")
    torch.testing.assert_close(last_weights(one), last_weights("two"), atol=1e-4, rtol=1e-4)


def test_a_model_that_needs_a_list_takes_a_small_stream_and_refuses_a_large_one(scenes):
    content = helpers.tiny_recipe(scenes) | {"data": {"name": "scenes", "options": SMALL}}
    assert vltk.train(content, {"train.max_steps": 2}).metrics["test"]["samples"] == 3
    with pytest.raises(vltk.VltkError, match=r"data.share=0.02\b"):
        vltk.train(content, {"data.options.train": 10**6, "output": "large"})
