"""With the exported network in the place of its own, each model predicts the same."""

import pytest
import torch
from onnxruntime import InferenceSession

import vltk
from tests import questions
from tests.helpers import CHECKOUT, cli
from vltk.data.dataset import open_dataset

pytest.importorskip("onnxscript")


def exported(run, capsys):
    assert cli(capsys, "export", run.folder, "--out", "network.onnx")[0] == 0
    session = InferenceSession("network.onnx")

    def network(**given):
        feed = {each.name: given[each.name].numpy() for each in session.get_inputs()}
        network.calls += 1
        return list(map(torch.from_numpy, session.run(None, feed)))

    network.calls = 0
    return network


def numbers_apart(value, numbers):
    if isinstance(value, float):
        return numbers.append(value)
    if isinstance(value, dict):
        return {key: numbers_apart(each, numbers) for key, each in value.items()}
    return [numbers_apart(each, numbers) for each in value] if isinstance(value, list) else value


def assert_alike(run, network, replace, **options):
    samples = open_dataset(run.recipe["data"]["root"]).splits()["train"][:5]
    model, numbers = vltk.load(run.folder, zoom=options.pop("zoom", None)), ([], [])
    before = [each.to_dict() for each in model.predict(samples, **options)]
    replace(model.module)
    after = [each.to_dict() for each in model.predict(samples, **options)]
    assert network.calls and not any("error" in row for row in after)
    assert numbers_apart(before, numbers[0]) == numbers_apart(after, numbers[1])
    assert numbers[0] and numbers[1] == pytest.approx(numbers[0], rel=5e-3, abs=2e-3)


def test_the_captioners_encoder(trained, capsys):
    network = exported(trained, capsys)
    assert_alike(trained, network, lambda m: setattr(m, "annotate", lambda x: network(pixels=x)[0]))
    with open("network.onnx", "rb") as file:  # noqa: PTH123
        assert bytes(CHECKOUT) not in file.read()


def test_prestus_encoder(signs, capsys):
    run = vltk.train(questions.tiny_recipe(signs))
    network = exported(run, capsys)
    assert_alike(run, network, lambda m: setattr(m, "patches", lambda x: network(pixels=x)[0]))


def test_vibertgrid_on_pages_of_other_sizes(extractor, capsys):
    network = exported(extractor, capsys)

    def replace(model):
        model.network.forward = lambda page: network(**page._asdict())

    assert_alike(extractor, network, replace)


def test_the_detector_at_another_size(spotter, capsys, monkeypatch):
    network = exported(spotter, capsys)

    def replace(model):
        monkeypatch.setattr("vltk.models.oclip.finding.stage_maps", lambda _, pixels: pixels)
        model.detector.neck.forward = lambda pixels: pixels
        model.detector.maps = lambda pixels: network(pixels=pixels)[0]

    assert_alike(spotter, network, replace, task="detection", zoom=1.1)
