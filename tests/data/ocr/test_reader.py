import pickle
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from vltk.data.ocr import reader
from vltk.data.ocr.base import Engine
from vltk.data.ocr.reader import Reader
from vltk.errors import VltkError
from vltk.registry import OCR_ENGINES, Entry
from vltk.sample import Word


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    """What happens to the engine "shade", which reads a page as its grey level."""
    log = []

    class Shade(Engine):
        def __init__(self, language):
            log.append("load")
            time.sleep(0.02)

        def read(self, image):
            log.append("read")
            corners = [(-2, 1), (5, 1), (5, 3), (-2, 3)]
            return [[Word(text=str(image.getpixel((0, 0))[0]), polygon=corners)]]

    monkeypatch.setenv("VLTK_CACHE", "cache")
    for name in ("shade", "twin"):
        monkeypatch.setitem(OCR_ENGINES.entries(), name, Entry(Shade, ""))
    reader._load.cache_clear()
    return log


def page(shade):
    return Image.new("L", (4, 4), shade)


def test_the_cache_goes_by_content(calls):
    page(1).save("a.png")
    first = Reader("shade").read("a.png")
    assert (first[0].text, first[0].box) == ("1", (0, 1, 4, 3))
    reader._load.cache_clear()
    assert Reader("shade").read(shutil.copy("a.png", "b.png")) == first
    assert calls == ["load", "read"]
    page(2).save("a.png")
    assert Reader("shade").read("a.png")[0].text == "2"


def test_an_array_and_its_image_share_an_entry(calls):
    assert Reader("shade").read(page(3)) == Reader("shade").read(np.array(page(3)))
    assert calls.count("read") == 1


def test_the_key_holds_engine_language_and_versions(calls, monkeypatch):
    for each in (Reader("shade"), Reader("twin"), Reader("shade", "de")):
        each.read(page(1))
    monkeypatch.setattr(Engine, "version", lambda: "newer")
    Reader("shade").read(page(1))
    monkeypatch.setattr(reader, "_VERSION", -1)
    Reader("shade").read(page(1))
    assert calls.count("read") == 5


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda old: old[:-9], lambda old: old[:20] + b"xx" + old[22:]]
)
def test_a_damaged_entry_is_remade(calls, damage):
    first = Reader("shade").read(page(1))
    [entry] = Path("cache").rglob("*.gz")
    entry.write_bytes(damage(entry.read_bytes()))
    assert Reader("shade").read(page(1)) == Reader("shade").read(page(1)) == first
    assert calls.count("read") == 2


def test_every_page_of_a_tiff():
    page(1).save("a.tif", save_all=True, append_images=[page(2)])
    words = Reader("shade").read("a.tif")
    assert [(word.text, word.page, word.segment) for word in words] == [("1", 1, 0), ("2", 2, 1)]


def test_threads_share_one_engine(calls):
    shared = pickle.loads(pickle.dumps(Reader("shade")))
    shades = [1, 1, 2, 3] * 4
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(shared.read, map(page, shades))
    assert [int(words[0].text) for words in results] == shades
    assert calls.count("load") == 1


def test_wrong_names_are_refused_at_once():
    with pytest.raises(VltkError, match="Did you mean 'rapidocr'"):
        Reader("rapid-ocr")
    with pytest.raises(VltkError, match=r"no language 'english'.* en, "):
        Reader(language="english")
