import pytest

import vltk
from vltk.metrics.answers import anls, normalise, score_answers, vqa_accuracy
from vltk.metrics.words import word_f1


def test_textvqa_scores_equal_the_official_ones(shared_data):
    folder = shared_data / "scoring"
    scores = vltk.score("vqa", folder / "textvqa-qwen.jsonl", folder / "textvqa-val.jsonl")
    assert scores["vqa_accuracy"] == pytest.approx(73.478, abs=1e-6)
    assert scores["anls"] == pytest.approx(84.184380, abs=1e-6)
    assert scores["protocol"] == "textvqa"


@pytest.mark.parametrize(("agreeing", "score"), [(0, 0), (1, 0.3), (2, 0.6), (3, 0.9), (4, 1)])
def test_each_annotator_is_left_out_in_turn(agreeing, score):
    references = ["tea"] * agreeing + ["milk"] * (10 - agreeing)
    assert vqa_accuracy("tea", references, "textvqa") == pytest.approx(score)


@pytest.mark.parametrize(
    ("answer", "references", "textvqa", "vqav2", "vizwiz"),
    [
        ("Two", ["2"] * 10, 1, 0, 1),
        ("Two", ["2"] * 9 + ["3"], 1, 1, 1),
        ("two", ["two"] * 10, 1, 1, 0),
        ("Joe's", ["joe 's"] * 9 + ["x"], 1, 0, 0),
        ("1,000", ["1000"] * 9 + ["x"], 1, 1, 1),
    ],
)
def test_the_protocols_normalise_different_sides(answer, references, textvqa, vqav2, vizwiz):
    found = [vqa_accuracy(answer, references, each) for each in ("textvqa", "vqav2", "vizwiz")]
    assert found == [textvqa, vqav2, vizwiz]


@pytest.mark.parametrize(
    ("text", "normalised"),
    [
        ("Coca-Cola", "coca cola"),
        ("a-b - c", "ab c"),
        ("a.m. 3.5 $4 10:30", "am 3.5 $4 10:30"),
        ("The None\tof 24/7", "0 of 24 7"),
        ("dont couldnt've im somebody'd", "don't couldn't've im somebodyd"),
        ("." * 34, ".."),
    ],
)
def test_normalising_keeps_the_official_quirks(text, normalised):
    assert normalise(text) == normalised


def test_anls_gives_nothing_for_exactly_half():
    assert [anls(a, ["x", " ABCD"]) for a in ("abcd", "abcx", "abxx")] == [1, 0.75, 0]
    assert anls("", [""]) == 1


def test_accuracy_needs_ten_answers_and_a_missing_one_is_wrong():
    assert score_answers(["a", None], [["A"], [""]]) == {"anls": 50, "exact_match": 50}
    assert score_answers([None], [["the"] * 10])["vqa_accuracy"] == 0


def test_word_f1_pools_counts_and_credits_a_word_once():
    scores = word_f1([["b", "a", "a"], ["C"]], [["a", "b"], ["c", "d", "e", "f"]])
    assert list(scores.values()) == pytest.approx([40, 50, 100 / 3])


def test_splitocr_scores_what_follows_the_words_that_it_gives():
    task, texts, cuts = vltk.TASKS.get("splitocr")(), list("abcde"), set()
    for name in map(str, range(40)):
        sample = vltk.Sample(id=name, words=[{"text": text} for text in texts])
        given = [word.text for word in task.without_targets(sample).words]
        assert given == texts[: len(given)]
        rest = [{"id": name, "text": " ".join(texts[len(given) :])}]
        assert vltk.score("splitocr", rest, [sample])["word_f1"] == 100
        cuts.add(len(given))
    assert cuts == set(range(5))
