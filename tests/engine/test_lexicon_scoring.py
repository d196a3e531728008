import json
from pathlib import Path

import pytest

import vltk
from tests.helpers import cli, read_rows, write_rows
from tests.lettering import tiny_recipe
from vltk.data.lexicon import Lexicon
from vltk.models.oclip.finding import Finder


def build_rows(texts):
    words = [{"text": text, "box": [30 * i, 0, 30 * i + 20, 10]} for i, text in enumerate(texts)]
    return [{"id": "a", "words": words}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cas", "CAT"),
        ("car", "CAR"),
        ("c", None),
        ("restaurent", "RESTAURANT"),
        ("restuarant", None),
    ],
)
def test_scoring_entry_is_first_nearest_within_one_edit(text, expected):
    assert Lexicon(["Cat", "car", "restaurant"]).find_scoring_entry(text) == expected


@pytest.mark.parametrize(
    ("protocol", "recorded"),
    [
        ([], "iou-lexicon"),
        (["--protocol", "word-spotting"], "word-spotting-lexicon"),
        (["--protocol", "word-spotting-lexicon"], "word-spotting-lexicon"),
    ],
)
def test_lexicon_protocol_drops_words_beyond_one_edit(capsys, protocol, recorded):
    write_rows("references.jsonl", build_rows(["Exit", "Hotel", "Street", "Park"]))
    write_rows("predictions.jsonl", build_rows(["EX1T", "hotel", "5treat", "bark", "zzz"]))
    Path("lexicon.txt").write_text("exit\nhotel\nstreet\npark\nbark\n")
    arguments = ["predictions.jsonl", "references.jsonl", "--lexicon", "lexicon.txt", "--json"]
    scores = json.loads(cli(capsys, "score", "spotting", *arguments, *protocol)[1])
    assert (scores["precision"], scores["recall"]) == pytest.approx((200 / 3, 50))
    assert (scores["protocol"], scores["lexicon"]) == (recorded, "5 entries")


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("spotting", {"protocol": "iou-lexicon"}, "requires --lexicon"),
        ("detection", {"lexicon": ["exit"]}, "serves spotting"),
    ],
)
def test_lexicon_protocol_rejects_inconsistent_options(task, options, message):
    with pytest.raises(vltk.VltkError, match=message):
        vltk.score(task, build_rows(["exit"]), build_rows(["exit"]), **options)


def test_evaluate_applies_lexicon_to_uncorrected_text(monkeypatch, words):
    run = vltk.train(tiny_recipe(words))
    sample = read_rows(words)[0]
    sample |= {"image": words.parent / sample["image"], **build_rows(["restaurant", "hotel"])[0]}

    def find_regions(finder, *_):
        assert finder.lexicon is None
        return [vltk.Region(**word) for word in build_rows(["restuarant", "hote1"])[0]["words"]]

    monkeypatch.setattr(Finder, "regions", find_regions)
    model = vltk.load(run.model, lexicon=["restaurant", "hotel"])
    scores = vltk.evaluate(model, [sample])
    assert (scores["precision"], scores["recall"], scores["protocol"]) == (100, 50, "iou-lexicon")
    assert model.module.lexicon is model.lexicon
