import json
from pathlib import Path
from random import Random

import pytest
import torch
from PIL import Image
from transformers import ViTConfig, ViTModel

import vltk
from tests import receipts as generated
from tests.helpers import cli, read_rows, write_rows
from tests.helpers import tiny_recipe as tiny_caption_recipe
from tests.questions import tiny_recipe
from vltk.data.dataset import open_dataset
from vltk.registry import Tag


@pytest.fixture
def untrained(signs, monkeypatch):
    """The default tag, with the tiny mT5 in Flan's place."""
    tag = Tag(None, "", {"text_model": str(signs.parent / "mt5")}, ("vqa", "kie"))
    monkeypatch.setitem(vltk.MODELS.entries()["prestu"].tags, "flan-base", tag)
    return vltk.load("prestu")


@pytest.fixture(scope="module")
def answerer(signs, tmp_path_factory):
    return vltk.train(tiny_recipe(signs, tmp_path_factory.mktemp("runs") / "run"))


def with_words(*texts, **keys):
    return vltk.Sample(image=Image.new("RGB", (9, 9)), words=[{"text": t} for t in texts], **keys)


def test_untrained_it_answers_with_the_words_that_ocr_reads_and_says_so(untrained, capsys):
    generated.draw(generated.lines_as_words(["LOTUS"])).save("sign.png")
    answer = untrained.predict("sign.png", question="What shop?")
    assert answer.answer == "LOTUS" and 0 <= answer.score <= 1
    assert untrained.module.vit is None
    assert "image tokens left out" in capsys.readouterr().err
    assert untrained.draw("sign.png", answer).width == 800


def test_untrained_it_copies_characters_that_its_tokenizer_lacks(untrained):
    assert untrained.predict(with_words("Ñandú"), question="who?").answer == "Ñandú"


def test_untrained_it_passes_over_what_ocr_half_read_unless_that_is_all(untrained):
    junk = {"text": "xq", "score": 0.7, "segment": 0}
    for words, answer in (
        ([junk, {"text": "北京", "segment": 1}, {"text": "7"}], "7"),
        ([junk], "xq"),
    ):
        assert untrained.predict({"words": words}, question="what?").answer == answer


def test_untrained_it_finds_any_field(untrained, receipts, monkeypatch):
    assert untrained.predict(with_words("12.50"), fields=["tip"]).fields == {"tip": None}  # a guess
    monkeypatch.setattr("vltk.models.prestu.fields._UNLIKELY", -99)
    found = untrained.predict(with_words("12.50"), fields=["grand_total"]).fields["grand_total"]
    assert (found.text, found.value, found.box, found.words) == ("12.50", 12.5, None, [0])
    assert vltk.evaluate(untrained, receipts)["missing"] == 0


def test_no_text_a_long_question_and_another_script(untrained):
    blank = untrained.predict(Image.new("RGB", (64, 64)), question="what?")
    assert (blank.answer, blank.score) == ("", 0) and "No text" in blank.note
    assert untrained.predict(with_words(), fields=["total"]).fields == {"total": None}
    with pytest.raises(vltk.VltkError, match="never cut"):
        untrained.predict(with_words("A"), question="what " * 2000)
    with pytest.raises(vltk.VltkError, match="cannot read the script"):
        untrained.predict(with_words("A"), question="Что написано?")
    with pytest.raises(vltk.VltkError, match="no question"):
        untrained.predict(with_words("A"), question=" ")


def test_resume_refuses_the_answers_to_another_question(untrained, capsys):
    write_rows("in.jsonl", [{"id": "a", "words": [{"text": "TEA"}]}])
    command = ["predict", "prestu", "in.jsonl", "--out", "out.csv", "--resume", "--question"]
    assert [cli(capsys, *command, each)[0] for each in ("what?", "what?", "who?")] == [0, 0, 2]
    assert ",what?,TEA," in Path("out.csv").read_text("utf-8")


@pytest.mark.parametrize("asked", [{"question": ["a?", "b?"]}, {"question": "a?", "fields": ["b"]}])
def test_nothing_that_is_asked_is_dropped(untrained, asked):
    with pytest.raises(vltk.VltkError, match="question"):
        untrained.predict(with_words("A"), **asked)


def test_a_question_that_is_too_long_is_named_before_training(signs):
    rows = [row | {"image": str(signs.parent / row["image"])} for row in read_rows(signs)]
    rows[7] |= {"id": "wordy", "question": "what " * 2000}
    with pytest.raises(vltk.VltkError, match=r"wordy.*never cut"):
        vltk.train(tiny_recipe(signs), {"data.root": write_rows("long.jsonl", rows)})
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("name", "options"), [("prestu", []), ("prestu.flan-small", ["--task", "caption"])]
)
def test_untrained_it_refuses_to_caption_before_any_download(name, options, capsys, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", None)
    code, _, error = cli(capsys, "predict", name, "absent.jpg", *options)
    assert code == 2 and "vltk train" in error and "caption" in error
    with pytest.raises(vltk.VltkError, match=r"vltk train .*model.name=prestu.mt5-base"):
        vltk.load("prestu.mt5-base").predict("absent.jpg", question="what?")


def test_words_give_way_to_the_question_and_are_counted(answerer):
    model = vltk.load(answerer.folder)
    processor, question = model.module.processor, "which word is at the top " * 5
    model.module.config.max_input_tokens = 120
    sample = with_words(*["TEA"] * 100, question=question, answers=["TEA"], id="a")
    (query,) = processor.inputs(sample, "vqa")["queries"]
    text = processor.spelling.decode(query.tokens)
    assert len(query.tokens) <= 120 and question.strip() in text
    assert 0 < text.count("TEA") == 100 - model.predict(sample).words_dropped
    assert vltk.evaluate(model, [sample])["words_dropped"] == query.words_dropped


def test_splitocr_cuts_anew_between_words_in_reading_order(answerer):
    processor = vltk.load(answerer.folder).module.processor
    processor.config.max_output_tokens = 99
    words = generated.lines_as_words(["TEA|MILK", "RICE PEN"])[::-1]
    sample, decode = (
        vltk.Sample(image=Image.new("RGB", (9, 9)), words=words),
        processor.spelling.decode,
    )

    def parts(task, seed):
        (query,) = processor.example(sample, task, Random(seed))["queries"]
        return decode(query.tokens).partition(":")[2].strip(), decode(query.targets[0].tokens)

    assert {parts("splitocr", seed) for seed in range(40)} == {
        ("", "TEA MILK RICE PEN"),
        ("TEA", "MILK RICE PEN"),
        ("TEA MILK", "RICE PEN"),
        ("TEA MILK RICE", "PEN"),
    }
    assert {parts("ocr", seed) for seed in range(9)} == {("", "TEA MILK RICE PEN")}


def test_the_loss_is_transformers_loss_on_the_patches_and_the_prompt(answerer, signs):
    model, samples = answerer.model.module, open_dataset(signs).samples[:5]
    items = [model.processor.example(sample, "splitocr", Random(0)) for sample in samples]
    batch, expected = model.processor.collate(items), 0
    for pixels, item in zip(batch["pixels"], items, strict=True):
        (query,) = item["queries"]
        patches = model.projection(model.vit(pixels[None]).map.flatten(2).mT)
        inputs = torch.cat([patches, model.t5.embed(torch.tensor([query.tokens]))], 1)
        labels = torch.tensor([query.targets[0].tokens])
        expected += model.t5.network(inputs_embeds=inputs, labels=labels).loss * labels.numel()
    torch.testing.assert_close(model.loss(batch, "splitocr")["tokens"].sum, expected)
    with pytest.raises(vltk.VltkError, match="fp16"), torch.autocast("cpu", torch.float16):
        model.loss(batch, "splitocr")


def test_a_saved_model_goes_on_at_another_resolution_and_without_words(
    answerer, signs, monkeypatch
):
    changes = {"model.init": str(answerer.folder), "model.resolution": 64, "data.words": "none"}
    run = vltk.train(tiny_recipe(signs), changes)
    assert run.model.module.vit(torch.zeros(1, 3, 64, 64)).map.shape[2:] == (4, 4)
    assert run.metrics["test"]["words"] == "none"
    monkeypatch.setattr("vltk.data.ocr.reader.Reader.read", None)
    rows = [each.to_dict() for each in run.model.predict(open_dataset(signs).select("test")[1])]
    assert rows == read_rows("run/predictions-test.jsonl")
    assert run.model.predict(Image.new("RGB", (9, 9)), question="Что?").error is None


def test_a_mixture_on_a_transformers_vit_does_each_of_its_tasks(signs):
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    ViTModel(ViTConfig(num_hidden_layers=1, image_size=64, **sizes)).save_pretrained("vit")
    data = [{"root": str(signs), "task": task, "weight": 1} for task in ("vqa", "caption", "ocr")]
    run = vltk.train(tiny_recipe(signs) | {"data": data}, {"model.encoder": "vit"})
    assert isinstance(run.model.predict(with_words("A")), vltk.Caption)
    assert isinstance(run.model.predict(with_words("A"), question="what?"), vltk.Answer)
    assert isinstance(run.model.predict(with_words("A"), task="ocr"), vltk.Transcript)


def test_it_takes_a_captioners_place_by_its_name(scenes, capsys):
    Path("recipe.yaml").write_text(json.dumps(tiny_caption_recipe(scenes)))
    short = ["train.max_steps=2", "data.words=none", "model.max_output_tokens=8"]
    code, out, _ = cli(capsys, "train", "recipe.yaml", "model.name=prestu.pico", *short, "--json")
    assert code == 0 and "cider" in json.loads(out)["test"]


@pytest.mark.parametrize("words", ["given", "none"])
def test_it_takes_an_extractors_place_and_learns_the_fields(receipts, signs, words):
    model = {"name": "prestu", "text_model": str(signs.parent / "mt5"), "image_tokens": False}
    model |= {"dropout": 0, "beam_size": 2, "max_output_tokens": 20}
    steps = 350 if words == "given" else 4
    train = {"max_steps": steps, "eval_every": steps, "batch_size": 6, "lr": 0.004}
    train["optimizers"] = {"embeddings": {"lr": 0.02}, "positions": {"lr": 0.1}}
    changes = {"model": model, "train": train, "data.words": words}
    run = vltk.train(generated.tiny_recipe(receipts), changes)
    sample = generated.receipt_sample(500)
    assert list(run.model.predict(sample).fields) == list(sample.fields)
    if words == "given":
        assert run.metrics["test"]["f1"] > 30  # from random weights
        others = list(map(generated.receipt_sample, range(501, 509)))
        shops = [each.fields["shop"] for each in run.model.predict(others, fields=["shop"])]
        found = [(s.text, s.words, s.box[1]) for s in shops if s]
        assert found and found == [
            (other.fields["shop"], [0], 20) for other, s in zip(others, shops, strict=True) if s
        ]


def test_it_learns_to_read_from_pixels():
    stage = {"size": [64, 32], "words": [1, 1], "longest": 3, "val": 100, "test": 0}
    train = {"max_steps": 330, "batch_size": 48, "eval_every": 330, "schedule": "constant"}
    changes = {"stages": None, "model.resolution": [64, 32], "data.options": stage, "train": train}
    run = vltk.train("prestu-scenes-cpu", changes)
    # Three random letters or digits cost 2.7 nats a token, and English words little less.
    assert [row["loss"] for row in read_rows(run.folder / "log.jsonl") if "loss" in row][-1] < 2.0
