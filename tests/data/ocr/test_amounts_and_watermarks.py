"""Signs in searchable scans, superscript digits and watermarks in PDFs."""

import pytest

from tests.data.ocr.pages import pdf_page, pdf_text, write_pdf
from tests.data.ocr.test_visible_text import HELVETICA, read_lines, render_page
from vltk.data.layout import lay_out
from vltk.data.ocr.layout import join_lines
from vltk.data.ocr.reader import Reader

ROWS = [("Paper", "30.00"), ("Subtotal", "50.00"), ("VAT", "10.00"), ("Total", "60.00")]


def build_scan(shown, layer, font_keys):
    image = render_page(pdf_text(f"Total {shown}", 20, 80), font_keys=font_keys)
    content = pdf_text(f"Total {layer}", 20, 80, invisible=True)
    return pdf_page(content, picture=image, font_keys=font_keys)


@pytest.mark.parametrize("font_keys", ["", HELVETICA])
@pytest.mark.parametrize(
    ("shown", "layer"),
    [
        *(("-20.24", layer) for layer in ("20.24", "~20.24", ".20.24")),
        *(("(20.24)", layer) for layer in ("20.24", "{20.24}")),
        *(("20.24", layer) for layer in ("2024", "20 24", "-20.24")),
        ("20.24-", "20.24"),
        ("-$20.24", "$20.24"),
        ("20.24 CR", "20.24"),
        ("1,234", "1.234"),
        ("1.234", "1,234"),
    ],
)
def test_searchable_scan_has_displayed_sign_and_decimal_mark(shown, layer, font_keys):
    assert read_lines(build_scan(shown, layer, font_keys)) == [f"Total {shown}"]


@pytest.mark.parametrize("font_keys", ["", HELVETICA])
def test_searchable_scan_with_correct_punctuation_needs_no_ocr(monkeypatch, font_keys):
    monkeypatch.setattr("vltk.data.ocr.reader._load", lambda *_: pytest.fail("OCR was run"))
    assert read_lines(build_scan("-1,520.35", "-1,520.35", font_keys)) == ["Total -1,520.35"]


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize(
    ("base", "digits", "size", "rise", "gap", "expected"),
    [
        ("$20", "24", 12, 6, 0, "$20²⁴"),
        ("$20", "24", 9, 7, 4, "$20²⁴"),
        ("$20.", "24", 12, 6, 0, "$20.²⁴"),
        ("20.24", "1", 16, 7, 0, "20.24¹"),
        ("Total", "1", 12, 8, 0, "Total¹"),
        ("20.", "24", 12, 0, 0, "20.24"),
        ("CO", "2", 12, -3, 0, "CO2"),
    ],
)
def test_raised_digits_are_superscripts(base, digits, size, rise, gap, expected, rotation):
    content = pdf_text(base, 20, 80, 20)
    content += pdf_text(digits, 20 + 12 * len(base) + gap, 80 + rise, size)
    assert read_lines(pdf_page(content, keys=f"/Rotate {rotation}")) == [expected]


@pytest.mark.parametrize("is_searchable", [False, True])
@pytest.mark.parametrize(
    ("base", "digits", "rise", "expected"),
    [("$20", "24", 5, "$20²⁴"), ("1,234", "56", 5, "1,234⁵⁶"), ("20.", "24", 0, "20.24")],
)
def test_raised_digits_in_scan_are_superscripts(base, digits, rise, expected, is_searchable):
    content = pdf_text(base, 20, 80, 20) + pdf_text(digits, 20 + 12 * len(base), 80 + rise, 12)
    layer = pdf_text(base + digits, 20, 80, 18, invisible=True) if is_searchable else ""
    assert read_lines(pdf_page(layer, picture=render_page(content))) == [expected]


@pytest.mark.parametrize("degrees", [15, 25, 45, -30, 90])
@pytest.mark.parametrize(
    ("text", "size", "origins"),
    [
        ("PAID", 40, [(100, 250)]),
        ("PAID", 60, [(235, 245)]),
        ("CONFIDENTIAL", 45, [(90, 200)]),
        ("DUPLICATE", 20, [(x, y) for x in (100, 270) for y in (60, 210, 360)]),
    ],
)
def test_watermark_preserves_line_order_and_rows(text, size, origins, degrees):
    content = "".join(
        pdf_text(label, 20, 300 - 16 * index) + pdf_text(amount, 200, 300 - 16 * index)
        for index, (label, amount) in enumerate(ROWS)
    )
    watermark = "".join(pdf_text(text, x, y, size, degrees) for x, y in origins)
    page = pdf_page(f"{content} 1 0 0 rg {watermark}", size=(500, 600))
    words = Reader().read(write_pdf("a.pdf", page))
    expected = [cell for row in ROWS for cell in row] + [text] * len(origins)
    assert [line.text for line in join_lines(words)] == expected
    layout = lay_out(words)
    rows = [tuple(layout.text(row).split()) for row in layout.runs("row")]
    assert [row for row in rows if set(row) != {text}] == ROWS
