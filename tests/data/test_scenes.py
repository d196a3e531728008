import math
from random import Random

import numpy as np
import pytest

import vltk
from vltk.data.dataset import open_dataset
from vltk.data.seeding import seed_from
from vltk.data.synthetic import lettering
from vltk.data.synthetic.lettering import FONTS, Canvas, draw_scene
from vltk.data.synthetic.scenes import make_scene


@pytest.fixture(scope="module")
def held_out():
    return [make_scene("test", index, Canvas()) for index in range(150)]


def test_scenes_keep_to_their_description(held_out):
    words = [word for scene in held_out for word in scene.words]
    assert len(FONTS) >= 5 and {scene.image.size for scene in held_out} == {(224, 224)}
    assert {len(scene.words) for scene in held_out} == set(range(3, 9))
    assert {len(word.text) for word in words} == set(range(3, 9))
    english = set((lettering._ASSETS / "words.txt").read_text().split())
    assert np.mean([word.text.lower() in english for word in words]) == pytest.approx(0.5, abs=0.03)
    for word in words:
        a, b, c, _ = word.polygon
        assert 15.8 < math.dist(b, c) < 40.2
        assert abs(math.degrees(math.atan2(b[1] - a[1], b[0] - a[0]))) < 10.3
        assert 0 <= min(word.box) <= max(word.box) <= 224
    assert all(s.answers[0] in [w.text for w in s.words] + list("345678") for s in held_out)


def test_the_test_set_is_fixed_and_shares_no_string_with_train(held_out):
    texts = [word.text for scene in held_out for word in scene.words]
    assert seed_from(texts) == 7858111152175507384
    train = (make_scene("train", index, Canvas(longest=3)) for index in range(300))
    seen = {word.text.lower() for scene in train for word in scene.words}
    assert not seen & {text.lower() for text in texts}


def test_a_polygon_holds_its_words_ink(monkeypatch):
    from PIL import Image, ImageDraw

    monkeypatch.setattr(lettering, "_background", lambda *_: (Image.new("RGB", (224, 224)), 0))
    for seed in range(20):
        image, words = draw_scene(Random(seed), "val", Canvas())
        assert image.getbbox()
        for word in words:
            ImageDraw.Draw(image).polygon(word.polygon, "black")
            ImageDraw.Draw(image).line(word.polygon * 2, "black", 5, "curve")
        assert image.getbbox() is None


def test_an_unknown_option_is_named():
    with pytest.raises(vltk.VltkError, match=r"data.options.word'.*'words'"):
        open_dataset(None, "scenes", options={"word": [1, 1]})
