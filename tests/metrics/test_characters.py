import pytest

import vltk
from tests.helpers import copy_scenes, read_rows, tiny_recipe, write_rows
from vltk.metrics.captions import detect_protocol, score_captions
from vltk.metrics.characters import tokenize_characters
from vltk.metrics.ptb import tokenize

CAPTIONS = {
    "zh": (["白猫睡在沙发上", "女孩在看书"], [["一只白猫睡在沙发上"], ["小女孩在看一本书"]]),
    "ja": (
        ["ねこがソファーでねる", "本を読む人々"],
        [["ねこがソファーでねている"], ["本を読む人"]],
    ),
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("黑狗\uff0ciPhone 12。", "黑 狗 iphone 12"),
        ("「ｶﾞﾗｽ」・コーヒー１２\uff01", "ガ ラ ス コ ー ヒ ー 12"),
        ("か\u3099き", "が き"),
        ("二\u3007二四𠮷", "二 \u3007 二 四 𠮷"),
        ("หมา\u200bวิ่ง", "ห ม า วิ่ ง"),
    ],
)
def test_tokenize_characters_splits_unspaced_scripts(text, expected):
    assert tokenize_characters(text) == expected.split()


@pytest.mark.parametrize(
    "text", ["The man's dog can't swim.", "$5.99 (3 1/2)", "개가 뛴다", "café"]
)
def test_tokenize_characters_equals_coco_on_spaced_text(text):
    assert tokenize_characters(text) == tokenize(text)


@pytest.mark.parametrize("language", CAPTIONS)
def test_default_protocol_equals_coco_on_presplit_characters(language):
    candidates, references = CAPTIONS[language]
    expected = score_captions(
        [" ".join(text) for text in candidates],
        [[" ".join(text) for text in texts] for texts in references],
        protocol="coco",
    )
    scores = vltk.score("caption", candidates, references)
    assert scores["protocol"] == "character"
    assert expected["bleu4"] > 30
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_explicit_coco_protocol_keeps_whole_tokens_and_warns(capsys):
    scores = vltk.score("caption", *CAPTIONS["zh"], protocol="coco")
    assert (scores["protocol"], scores["rouge_l"]) == ("coco", 0)
    assert "--protocol character" in capsys.readouterr().err


def test_detect_protocol_ignores_sign_text_quoted_in_english():
    assert detect_protocol([["a red sign on a wall says 出口"]]) == "coco"
    assert detect_protocol([["a dog"], ["หมาวิ่งบนหญ้า"]]) == "character"


def test_training_validates_chinese_captions_by_character(scenes):
    samples = copy_scenes(scenes)
    write_rows(samples, [row | {"captions": ["一个红色的圆"]} for row in read_rows(samples)])
    run = vltk.train(tiny_recipe(samples), {"train.max_steps": 1})
    assert run.metrics["val"]["protocol"] == "character"
    assert vltk.evaluate(run.model, samples)["protocol"] == "character"
