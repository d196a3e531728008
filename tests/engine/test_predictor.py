import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import vltk


def test_every_kind_of_input_gives_the_same_caption(trained, scenes):
    path = scenes.parent / "test/0000.png"
    image = Image.open(path)
    forms = [str(path), path, image, np.asarray(image), vltk.Sample(image=path)]
    model = vltk.load(trained.folder)
    found = [*map(model.predict, forms), *model.predict(forms), vltk.predict(trained, path)]
    assert len({(each.caption, round(each.score, 3)) for each in found}) == 1
    assert [word for word, _ in found[0].attention] == found[0].caption.split()
    assert all(weights.sum() == pytest.approx(1, abs=1e-5) for _, weights in found[0].attention)
    assert isinstance(model.module, torch.nn.Module)
    assert model.predict([]) == []


def test_a_bad_input_raises_alone_and_costs_one_row_in_a_list(trained, scenes):
    with pytest.raises(vltk.VltkError, match=r"absent\.jpg does not exist"):
        trained.model.predict("absent.jpg")
    bad, good = trained.model.predict(["absent.jpg", scenes.parent / "test/0000.png"])
    assert (bad.id, good.error) == ("absent.jpg", None)
    with pytest.raises(AttributeError, match="does not exist"):
        _ = bad.caption


def test_ids_are_relative_to_a_folder_and_stay_distinct(trained, scenes):
    for name in ("a/2.PNG", "a/sub/1.png", "a/.hidden.png", "a/notes.txt", "b/2.PNG"):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(scenes.parent / "test/0000.png", name)
    assert [row.id for row in trained.model.predict("a")] == ["2.PNG", "sub/1.png"]
    ids = [row.id for row in trained.model.predict(["a", "b"])]
    assert ids == ["a/2.PNG", "sub/1.png", "b/2.PNG"]


@pytest.mark.parametrize("asked", [{"question": "What?"}, {"fields": ["total"]}, {"task": "kie"}])
def test_an_untrained_task_is_refused_before_any_download(asked):
    model = vltk.load("sat")
    with pytest.raises(vltk.VltkError, match=r"trained for caption.*vltk train"):
        model.predict("photo.jpg", **asked)
    assert "module" not in vars(model)
