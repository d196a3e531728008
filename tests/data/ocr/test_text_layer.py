import numpy as np
import pytest
from PIL import Image

from tests.data.ocr.pages import assert_found, draw_page, pdf_page, pdf_text, stream, write_pdf
from vltk.data.images import load_image
from vltk.data.ocr.reader import Reader

PIXELS = 200 / 72  # in a point


@pytest.fixture
def no_engine(monkeypatch):
    monkeypatch.setattr("vltk.data.ocr.reader._load", lambda *_: pytest.fail("OCR was run"))


def read(*pages, **options):
    return Reader().read(write_pdf("a.pdf", *pages, **options))


def texts(words):
    return [word.text for word in words]


def test_own_text_in_reading_order(no_engine):
    shuffled = pdf_text("9.00", 150, 60) + pdf_text("Total due", 20, 60) + pdf_text("Bill", 20, 99)
    words = read(pdf_page(shuffled), pdf_page(), pdf_page(pdf_text("The end", 20, 60)))
    assert [(word.text, word.page, word.segment) for word in words] == [
        ("Bill", 1, 0),
        ("Total", 1, 1),
        ("due", 1, 1),
        ("9.00", 1, 2),
        ("The", 3, 3),
        ("end", 3, 3),
    ]
    left, top, right, bottom = np.divide(words[1].box, PIXELS)
    assert (left, right) == pytest.approx((20, 20 + 5 * 0.6 * 12), abs=0.5)
    assert 144 - 60 - 12 < top < 144 - 60 - 6 and 144 - 60 < bottom < 144 - 60 + 5


@pytest.mark.parametrize("crop", ["", "/CropBox [30 10 200 140]"])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("degrees", [0, 20, 45, 90, 180])
def test_words_lie_on_their_ink(no_engine, degrees, rotation, crop):
    content = pdf_text("HOUSE", 100, 70, size=16, degrees=degrees)
    words = read(pdf_page(content, keys=f"/Rotate {rotation} {crop}"))
    ink = np.argwhere(np.asarray(load_image("a.pdf").convert("L")) < 128)[:, ::-1]
    assert_found(words, [("HOUSE", (ink.min(0) + ink.max(0)) / 2)], degrees - rotation)
    corners = np.array(words[0].polygon)
    width, height = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1) / PIXELS
    assert width == pytest.approx(5 * 0.6 * 16, abs=2) and 10 < height < 20


def test_text_outside_the_crop_box_is_left_out(no_engine):
    content = pdf_text("shown", 20, 100) + pdf_text("hidden", 20, 20)
    assert texts(read(pdf_page(content, keys="/CropBox [0 72 216 144]"))) == ["shown"]


def test_a_hyphen_at_the_end_of_a_line(no_engine):
    content = pdf_text("some docu-", 20, 100) + pdf_text("ments here", 20, 86)
    assert texts(read(pdf_page(content))) == ["some", "docu-", "ments", "here"]


def test_a_filled_in_form(no_engine):
    field = "/Type /Annot /Subtype /Widget /FT /Tx /F 4 /T (name) /V (Ada) /DA (/Helv 12 Tf 0 g)"
    words = read(
        pdf_page(pdf_text("Name:", 20, 100), keys="/Annots [3 0 R]"),
        objects=[f"<< {field} /Rect [90 95 190 113] >>"],
        catalog="/AcroForm << /Fields [3 0 R] >>",
    )
    assert texts(words) == ["Name:", "Ada"]


def unicode_map(*pairs):
    entries = " ".join(
        f"<{ord(code):02x}> <{text.encode('utf-16-be').hex()}>" for code, text in pairs
    )
    space = "1 begincodespacerange <00> <ff> endcodespacerange"
    return stream(f"begincmap {space} {len(pairs)} beginbfchar {entries} endbfchar endcmap")


def test_characters_of_every_plane(no_engine):
    page = pdf_page(pdf_text("cafe x", 20, 100), font_keys="/ToUnicode 3 0 R")
    assert texts(read(page, objects=[unicode_map(("e", "é"), ("x", "𠮷"))])) == ["café", "𠮷"]


def test_a_background_picture_needs_no_ocr(no_engine):
    background = Image.linear_gradient("L").point(lambda value: 200 + value // 5).convert("RGB")
    assert texts(read(pdf_page(pdf_text("Dear Ada", 20, 100), picture=background))) == [
        "Dear",
        "Ada",
    ]


def test_a_searchable_scan_needs_no_ocr(no_engine):
    scan = load_image(write_pdf("b.pdf", pdf_page(pdf_text("Total due", 20, 100))))
    page = pdf_page(pdf_text("Total due", 20, 100, invisible=True), picture=scan)
    assert texts(read(page)) == ["Total", "due"]


def test_ocr_reads_a_scan_among_pages_of_text():
    scan, drawn = draw_page(size=(600, 400))
    words = read(pdf_page(pdf_text("Cover", 20, 100)), pdf_page(picture=scan))
    assert [word.page for word in words] == [1] + [2] * len(drawn)
    assert_found(words[1:], drawn)


def test_ocr_reads_a_scan_that_has_a_stamp_and_the_stamp_is_not_doubled():
    scan, drawn = draw_page(size=(600, 400))
    *words, stamp = read(pdf_page(pdf_text("No.0O1l", 20, 10, size=8), picture=scan))
    assert_found(words, drawn)
    assert stamp.text == "No.0O1l"


def test_ocr_reads_a_font_without_meanings():
    page = pdf_page(pdf_text("Total due", 20, 100), font_keys="/ToUnicode 3 0 R")
    private = unicode_map(*((letter, chr(0xE000 + ord(letter))) for letter in "Totaldue"))
    assert texts(read(page, objects=[private])) == ["Total", "due"]


def test_a_watermark_on_a_scan_is_not_doubled():
    scan, drawn = draw_page(size=(600, 400))
    watermark = "0.8 g " + pdf_text("COPY", 30, 15, size=70, degrees=10)
    words = read(pdf_page(watermark, picture=scan))
    assert sorted(texts(words)) == sorted(["COPY", *(text for text, _ in drawn)])
