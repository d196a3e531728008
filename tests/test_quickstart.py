from random import Random

import vltk
from vltk.data.dataset import open_dataset


def test_the_quickstart_looks_at_the_image(monkeypatch, capsys):
    monkeypatch.setattr("socket.socket.connect", None)  # no download
    run = vltk.train("quickstart")
    _, samples = open_dataset(None, "shapes").select("test")
    assert run.model.predict(samples[0]).caption in capsys.readouterr().err
    images = Random(0).sample([sample.image for sample in samples], len(samples))
    shuffled = [s.model_copy(update={"image": i}) for s, i in zip(samples, images, strict=True)]
    blind = vltk.evaluate(run.model, shuffled)["cider"]
    assert run.metrics["test"]["cider"] > max(100, 2 * blind)
