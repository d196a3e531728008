"""Captions in scripts without spaces between words."""

import pytest

import vltk
from tests.helpers import read_rows, tiny_recipe, write_rows
from vltk.models.sat.vocabulary import join_words, needs_character_tokens, split_words


@pytest.mark.parametrize(
    ("captions", "expected"),
    [
        (["一只狗在草地上奔跑", "两个孩子在海边玩"], True),
        (["一只 狗 在 草地 上 奔跑", "两个 孩子 在 海边 玩"], False),
        (["a dog runs", "a sign that says 出口", "一只狗在草地上奔跑"], False),
    ],
)
def test_character_tokens_are_selected_for_unsegmented_captions(captions, expected):
    assert needs_character_tokens(captions) is expected


def test_join_words_inverts_character_tokenization():
    caption = "一只狗叼着 red ball 跑"
    tokens = split_words(caption, split_characters=True)
    assert tokens == [*"一只狗叼着", "red", "ball", "跑"]
    assert join_words(tokens, split_characters=True) == caption


def test_saved_captioner_generates_chinese_when_no_caption_repeats(scenes):
    rows = [row | {"image": str(scenes.parent / row["image"])} for row in read_rows(scenes)]
    for index, row in enumerate(rows):
        row["captions"] = ["图中有形状" + chr(ord("丁") + index)]
    recipe = tiny_recipe(write_rows("chinese.jsonl", rows))
    run = vltk.train(recipe, {"train.max_steps": 80, "train.lr": 0.02, "train.eval_after": 1})
    assert vltk.load(run).predict(rows[0]["image"]).caption.startswith("图中有形状")
