import hashlib
import io
import socket
from pathlib import Path

import numpy as np
import pytest
import requests
from PIL import Image

from tests.data.ocr.pages import LINES, assert_found, draw_page, rotate
from vltk.data.ocr import rapid_models
from vltk.data.ocr.layout import join_lines
from vltk.data.ocr.rapid import RapidOcr
from vltk.data.ocr.reader import Reader
from vltk.errors import VltkError


@pytest.mark.parametrize("degrees", [0, 90, 180, 270, 3, -8, 30, 45, 115, 200])
def test_a_page_at_any_angle(degrees):
    image, drawn = rotate(*draw_page(), degrees)
    words = Reader().read(image)
    assert_found(words, drawn, degrees)
    assert [line.text for line in join_lines(words)] == LINES
    assert all(0.8 < word.score <= 1 and word.page == 1 for word in words)


def test_boxes_are_in_the_frame_that_a_viewer_shows():
    image, drawn = draw_page()
    exif = Image.Exif()
    exif[0x0112] = 6
    image.rotate(90, expand=True).save("a.jpg", exif=exif, quality=95)
    assert_found(Reader().read("a.jpg"), drawn)


def test_boxes_hold_their_words_ink_and_stay_inside_the_image():
    image, drawn = draw_page(["Market Street"], size=(180, 28), start=(0, -3))
    words = Reader().read(image)
    assert_found(words, drawn)
    remaining = np.array(image.convert("L"))
    for left, top, right, bottom in (np.round(word.box).astype(int) for word in words):
        assert 0 <= left < right <= 180 and 0 <= top < bottom <= 28
        remaining[top:bottom, left:right] = 255
    assert (remaining < 128).sum() < 0.03 * (np.array(image.convert("L")) < 128).sum()


def test_small_print_on_a_large_scan():
    image, drawn = draw_page(size=(4961, 7016), start=(3000, 900), font_size=36)
    assert_found(Reader().read(image), drawn, within=9)


def test_a_word_that_fills_the_image():
    image, drawn = draw_page(["STOP"], size=(1200, 800), start=(90, 200), font_size=360)
    assert_found(Reader().read(image), drawn, within=90)


def test_a_line_up_the_margin_of_an_upright_page():
    image, _ = draw_page(size=(360, 200))
    image.paste(draw_page(["Copy 2291"], (180, 44), (16, 4))[0].rotate(90, expand=True), (310, 10))
    assert {line.text for line in join_lines(Reader().read(image))} == {*LINES, "Copy 2291"}


@pytest.mark.parametrize("text", ["7", "42", "906", "NO"])
def test_a_lone_short_word_stays_upright(text):
    image, drawn = draw_page([text], size=(120, 90), font_size=40)
    assert_found(Reader().read(image), drawn, within=12)


@pytest.mark.parametrize("size", [(200, 300), (1, 1), (40000, 2)])
def test_a_blank_page(size):
    assert Reader().read(Image.new("RGB", size, "white")) == []


def test_the_default_language_needs_no_network(monkeypatch):
    monkeypatch.setattr(socket, "socket", lambda *_: pytest.fail("the network was used"))
    assert len(RapidOcr("en").read(draw_page()[0])) == len(LINES)


def test_the_languages_agree_with_rapidocr():
    from rapidocr import ModelType, OCRVersion
    from rapidocr.inference_engine.base import InferSession
    from rapidocr.utils.model_resolver import TaskType, list_supported_langs

    theirs = list_supported_langs(TaskType.REC, OCRVersion.PPOCRV6, ModelType.SMALL)
    renamed = {"zh": "ch", "zh-tw": "chinese_cht", "ja": "japan", "sr-latn": "rs_latin"}
    assert {renamed.get(code, code) for code in rapid_models.BUNDLED} <= set(theirs)
    listed = InferSession.model_info["onnxruntime"]["PP-OCRv5"]["rec"]
    assert all(f"{name}_PP-OCRv5_rec_mobile" in listed for name in rapid_models.DOWNLOADED.values())


def test_a_download_is_kept_only_when_whole(monkeypatch):
    from rapidocr.inference_engine.base import InferSession

    def serve(content):
        response = requests.Response()
        response.status_code, response.raw = 200, io.BytesIO(content)
        monkeypatch.setattr(requests, "get", lambda *_, **__: response)

    monkeypatch.setenv("VLTK_CACHE", "cache")
    listed = InferSession.model_info["onnxruntime"]["PP-OCRv5"]["rec"]["th_PP-OCRv5_rec_mobile"]
    monkeypatch.setitem(listed, "SHA256", hashlib.sha256(b"weights").hexdigest())
    serve(b"wei")
    with pytest.raises(VltkError, match=r"could not be downloaded.*th_PP-OCRv5_rec_mobile\.onnx"):
        rapid_models.recogniser_file("th")
    assert not any(Path("cache/rapidocr").iterdir())
    serve(b"weights")
    assert rapid_models.recogniser_file("th").read_bytes() == b"weights"
