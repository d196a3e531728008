import socket

import evaluate
import pytest

from vltk.errors import VltkError
from vltk.metrics.captions import score_captions
from vltk.metrics.evaluate_modules import SCRIPT, load

INPUTS = {
    "predictions": ["A dog runs on grass.", "", "Two men play."],
    "references": [["A dog runs.", "The dog is running."], ["A sign."], ["Two men play chess."]],
}
SCORES = score_captions(*INPUTS.values())


@pytest.fixture(autouse=True)
def no_network_and_no_home_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("used the network"))
    monkeypatch.setattr(evaluate.config, "HF_METRICS_CACHE", tmp_path)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("cider", ["cider"]),
        ("bleu", ["bleu1", "bleu2", "bleu3", "bleu4"]),
        ("rouge_l", ["rouge_l"]),
        ("captions", list(SCORES)),
    ],
)
def test_each_module_gives_its_scores(name, keys):
    module = load(name)
    assert isinstance(module, evaluate.Metric)
    assert module.compute(**INPUTS) == {key: SCORES[key] for key in keys}


def test_batches_are_scored_as_one_corpus():
    module = load("captions")
    module.add_batch(predictions=INPUTS["predictions"][:2], references=INPUTS["references"][:2])
    module.add(prediction=INPUTS["predictions"][2], reference=INPUTS["references"][2])
    assert module.compute() == SCORES
    assert module.compute(**INPUTS) == SCORES


def test_modules_combine():
    assert (
        evaluate.combine([load("cider"), load("bleu"), load("rouge_l")]).compute(**INPUTS) == SCORES
    )


def test_evaluate_loads_the_script():
    assert evaluate.load(SCRIPT).compute(**INPUTS) == SCORES
    assert evaluate.load(SCRIPT, "cider").compute(**INPUTS) == {"cider": SCORES["cider"]}


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(VltkError, match="Did you mean 'rouge_l'"):
        load("rouge")


@pytest.mark.parametrize("references", [["a dog", "a cat"], [["a dog"], "a cat"]])
def test_a_bare_string_is_not_read_as_a_list_of_letters(references):
    with pytest.raises(VltkError, match="as a list"):
        load("bleu").compute(predictions=["a dog", "a cat"], references=references)
