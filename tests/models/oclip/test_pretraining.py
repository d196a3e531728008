from pathlib import Path
from random import Random

import pytest
import torch
import yaml
from torch.nn import functional as F

import vltk
from tests import helpers, lettering
from tests.helpers import cli, last_weights, python, read_rows, write_rows
from vltk.data.dataset import open_dataset
from vltk.models.oclip.alphabet import END_ID, MASK_ID
from vltk.models.oclip.contrast import contrastive_loss
from vltk.models.oclip.model import Oclip
from vltk.tasks.masked_chars import MASK

TASK = "masked-chars"


def recipe(root, output="run"):
    return lettering.tiny_recipe(root, output, TASK)


def sample(image, *texts):
    return vltk.Sample(id="a", image=image, words=[{"text": text} for text in texts])


def untrained(train=(), **settings):
    torch.manual_seed(0)
    model = Oclip(Oclip.Config(**lettering.MODEL | settings))
    model.training_tasks = (TASK,)
    model.prepare(train)
    return model.eval()


@pytest.fixture
def image(words):
    return words.parent / "train" / "0000.png"


@pytest.fixture(scope="module")
def pretrained(words, tmp_path_factory):
    return vltk.train(
        recipe(words, tmp_path_factory.mktemp("runs") / "run"), {"train.max_steps": 250}
    )


def test_it_learns_which_words_go_with_which_image(pretrained, words):
    train = open_dataset(words).splits()["train"]
    scores = vltk.evaluate(pretrained.model, train)
    assert scores["char_accuracy"] > 35 and scores["retrieval_at_1"] > 60
    others = train[1:] + train[:1]
    mixed = [a.model_copy(update={"image": b.image}) for a, b in zip(train, others, strict=True)]
    assert vltk.evaluate(pretrained.model, mixed)["retrieval_at_1"] < 20


def test_a_words_prediction_does_not_depend_on_the_other_words(image):
    model = untrained()

    def first_logits(*texts):
        item = model.processor.inputs(sample(image, *texts), TASK)
        return model._pretrain(model.processor.collate([item])).logits[0]

    alone = first_logits(f"E{MASK}IT")
    torch.testing.assert_close(first_logits(f"E{MASK}IT", f"a-much-longer-w{MASK}rd", MASK), alone)
    assert not torch.allclose(first_logits(f"E{MASK}AM"), alone, atol=1e-3)


def test_an_images_text_vector_is_the_mean_of_its_own_words(image):
    model = untrained()
    items = [model.processor.inputs(sample(image, *texts), TASK) for texts in (["ab"], ["ab"] * 9)]
    one, nine = model._pretrain(model.processor.collate(items)).texts
    torch.testing.assert_close(one, nine)


def test_the_contrastive_loss_is_clips_with_a_capped_scale():
    images, texts = F.normalize(torch.randn(2, 5, 8, generator=torch.manual_seed(0)), dim=2)
    term = contrastive_loss(images, texts, torch.tensor(9.0), torch.arange(5) > 0, 5)
    scores = 100 * images[1:] @ texts[1:].T
    expected = -(scores.log_softmax(0) + scores.log_softmax(1)).diag().mean() / 2
    assert term.sum / term.count == pytest.approx(expected)


def test_two_processes_give_the_gradient_of_one_with_the_whole_batch(words):
    """Batches of 23 and 1: unequal shares, and then a process with none."""
    parts = {part: {"name": "sgd", "lr": 0.05} for part in Oclip.default_optimizers}
    changes = {"train.batch_size": 23, "train.max_steps": 3, "train.optimizers": parts}
    one = vltk.train(recipe(words), changes | {"model.batch_statistics": False})
    Path("two.yaml").write_text(yaml.safe_dump(one.recipe))
    python(*helpers.TWO_PROCESSES, "-m", "vltk", "train", "two.yaml", "output=two")
    torch.testing.assert_close(last_weights(one), last_weights("two"), atol=2e-5, rtol=1e-4)
    for key in ("contrastive", "characters", "gradient_norm"):
        first, second = (read_rows(Path(run) / "log.jsonl")[0][key] for run in (one, "two"))
        assert first == pytest.approx(second, rel=1e-4)


def test_accumulation_is_refused_where_it_would_lose_negatives(words):
    with pytest.raises(vltk.VltkError, match="fewer negatives"):
        vltk.train(recipe(words), {"train.accumulate": 2})
    run = vltk.train(recipe(words), {"train.accumulate": 2, "model.contrastive": False})
    assert "retrieval_at_1" not in run.metrics["test"]


def test_without_the_decoder_retrieval_chooses_the_model(words):
    run = vltk.train(recipe(words), {"model.decoder": False})
    assert run.recipe["train"]["metric"] == "retrieval_at_1"
    assert "char_accuracy" not in run.metrics["test"]


def test_without_the_character_aware_encoder_words_share_a_sequence(words, image):
    run = vltk.train(recipe(words), {"model.character_aware": False})
    processor = vltk.load(run.model).module.processor
    (tokens,) = processor.inputs(sample(image, f"wond{MASK}rful", f"{MASK}海"), TASK)["sequences"]
    assert (tokens.count(END_ID), tokens.count(MASK_ID)) == (2, 2)
    assert tokens.index(END_ID) < len("wonderful")
    many = sample(image, *["海" * 30] * 20)
    assert len(vltk.load(run.model).predict(many).words) == 20


def test_every_word_and_every_character_gets_its_turn(image):
    texts = [chr(0x4E00 + n) for n in range(40)] + ["".join(chr(0x5E00 + n) for n in range(30))]
    crowded = sample(image, *texts, "", "  ")
    model, hidden = untrained([crowded]), set()
    for seed in range(400):
        item = model.processor.example(crowded, TASK, Random(seed))
        assert len(item["sequences"]) == 32
        assert all(
            len(s) <= 25 and s.count(MASK_ID) == 1 and s[-1] == END_ID for s in item["sequences"]
        )
        hidden |= set(model.processor.words.alphabet.decode(item["hidden"]))
    assert hidden == set("".join(texts))


def test_the_labelled_share_of_words_stays_the_same_in_every_epoch(image):
    processor, eight = untrained(word_share=0.25).processor, sample(image, *"abcdefgh")
    seen = {each for n in range(20) for each in processor.example(eight, TASK, Random(n))["hidden"]}
    assert len(seen) == 2


def test_a_new_alphabet_and_size_keep_what_was_learned(pretrained, words):
    rows = read_rows(words)
    for row in rows:
        row |= {
            "image": str(words.parent / row["image"]),
            "words": [{"text": "出口"}, {"text": "e\u0301"}],
        }
    changes = {"model.init": str(pretrained.folder), "model.resolution": [100, 70]}
    frozen = {part: {"lr": 0} for part in Oclip.default_optimizers}
    run = vltk.train(recipe(write_rows("zh.jsonl", rows)), changes | {"train.optimizers": frozen})
    old, new = (vltk.load(each.model).module for each in (pretrained, run))
    assert new.processor.learned.characters == old.processor.learned.characters + "é出口"
    before, after = (each.pretrainer.decoder.classifier.weight for each in (old, new))
    torch.testing.assert_close(after[: len(before)], before)


def test_attention_is_drawn_for_the_image_and_for_each_word(pretrained, image, capsys):
    write_rows("a.jsonl", [{"id": "a", "image": str(image), "words": [{"text": "ab €9"}]}])
    assert cli(capsys, "predict", pretrained.folder, "a.jsonl", image, "--draw", "out")[0] == 0
    assert len(list(Path("out").rglob("*.*g"))) == 2
    maps = vltk.load(pretrained.model).predict(sample(image, "ab", "€9")).attention
    assert [each.shape for _, each in maps] == [(4, 6)] * 3
    assert [each.sum() for _, each in maps[1:]] == pytest.approx([1, 1])


def test_a_head_that_was_never_trained_is_refused(pretrained, image):
    with pytest.raises(vltk.VltkError, match="vltk train oclip-totaltext-cpu"):
        vltk.load("oclip").predict(image)
    with pytest.raises(vltk.VltkError, match=r"vltk train oclip-totaltext-cpu .*model.backbone="):
        vltk.load(pretrained.model).predict(image, task="detection")


@pytest.mark.parametrize("user", ["oclip", "sat", "vibertgrid"])
def test_the_backbone_moves_into_other_models(user, words, scenes, receipts):
    from tests.receipts import tiny_recipe as for_receipts

    source = vltk.train(recipe(words, "source"), {"model.encoder": "test_resnet"})
    content = {
        "oclip": lettering.tiny_recipe(words),
        "sat": helpers.tiny_recipe(scenes),
        "vibertgrid": for_receipts(receipts),
    }[user]
    frozen = {part: {"lr": 0} for part in vltk.MODELS.get(user).default_optimizers}
    changes = {"model.backbone": "source", "train.max_steps": 1, "train.optimizers": frozen}
    run = vltk.train(content, changes)
    before, after = (
        helpers.load_file(Path(each) / "model/backbone/model.safetensors") for each in (source, run)
    )
    assert all(torch.equal(before[key], after[key]) for key in before if key.endswith("weight"))
    if user == "sat":
        assert vltk.load(run.model).module.config.image_size == content["model"]["image_size"]
    if user == "oclip":
        assert run.metrics["test"]["backbone"] == (
            "test_resnet with random weights, then masked-chars on jsonl, then spotting on jsonl"
        )
