"""The words of a PDF are those that a viewer shows."""

import string

import pytest
from PIL import Image, ImageDraw

from tests.data.ocr.pages import draw_page, pdf_page, pdf_text, stream, write_pdf
from tests.data.ocr.test_text_layer import unicode_map
from vltk.data.images import load_image
from vltk.data.ocr.layout import join_lines
from vltk.data.ocr.rapid import RapidOcr
from vltk.data.ocr.reader import Reader

HEADING = pdf_text("Invoice", 20, 120)
OLD_TOTAL, NEW_TOTAL = pdf_text("980.00", 100, 80), pdf_text("415.00", 100, 80)
WHITE_COVER = "q 1 g 95 75 60 16 re f Q\n"
HELVETICA = "/BaseFont /Helvetica /Encoding /WinAnsiEncoding"
FONT_RESOURCE = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Courier >> >>"
HIDDEN_LAYER = "/OCProperties << /OCGs [3 0 R] /D << /OFF [3 0 R] >> >>"


@pytest.fixture
def forbid_ocr(monkeypatch):
    monkeypatch.setattr("vltk.data.ocr.reader._load", lambda *_: pytest.fail("OCR was run"))


def read_lines(*pages, **options):
    return [line.text for line in join_lines(Reader().read(write_pdf("a.pdf", *pages, **options)))]


def render_page(content, **options):
    return load_image(write_pdf("source.pdf", pdf_page(content, **options)))


def build_raw_page(content, resources="", keys=""):
    """Return the options of `write_pdf` for a page with `resources`. Object 3 is a layer."""
    page = f"/Type /Page /Parent 6 0 R /Contents 4 0 R {keys}"
    return {
        "objects": [
            "<< /Type /OCG /Name (draft) >>",
            stream(content),
            f"<< {page} /Resources << {FONT_RESOURCE} {resources} >> >>",
            "<< /Type /Pages /Kids [5 0 R] /Count 1 /MediaBox [0 0 216 144] >>",
        ],
        "catalog": f"/Pages 6 0 R {HIDDEN_LAYER}",
    }


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(OLD_TOTAL + WHITE_COVER, id="white cover"),
        pytest.param(OLD_TOTAL + "95 75 60 16 re f", id="redaction box"),
        pytest.param(OLD_TOTAL + "99 80.8 46 6 re f", id="narrow redaction box"),
        pytest.param("95 75 60 16 re f " + OLD_TOTAL, id="black on black"),
        pytest.param("1 g " + OLD_TOTAL, id="white on white"),
        pytest.param("0.99 g " + OLD_TOTAL, id="nearly white"),
        pytest.param("20 83 m 200 83 l S 1 g " + OLD_TOTAL, id="white across a ruling"),
        pytest.param(pdf_text("980.00", 100, 80, invisible=True), id="render mode 3"),
        pytest.param(pdf_text("980.00", 20, 120, invisible=True), id="mode 3 on visible text"),
        pytest.param("0 0 50 50 re W n " + OLD_TOTAL, id="clipped"),
        pytest.param(pdf_text("980.00", 300, 80), id="off the page"),
        pytest.param(pdf_text("980.00", 100, 80, size=0.5), id="microscopic"),
        pytest.param("/Clear gs " + OLD_TOTAL, id="transparent"),
        pytest.param(f"/OC /Draft BDC {OLD_TOTAL} EMC", id="hidden layer"),
    ],
)
def test_hidden_text_is_omitted(content):
    resources = "/ExtGState << /Clear << /ca 0 >> >> /Properties << /Draft 3 0 R >>"
    assert read_lines(**build_raw_page(HEADING + content, resources)) == ["Invoice"]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(OLD_TOTAL + WHITE_COVER + NEW_TOTAL, id="printed on a cover"),
        pytest.param(NEW_TOTAL + WHITE_COVER + NEW_TOTAL, id="reprinted on a cover"),
        pytest.param(OLD_TOTAL + WHITE_COVER + NEW_TOTAL * 2, id="bold on a cover"),
        pytest.param(pdf_text("416.00", 100, 80) + WHITE_COVER + NEW_TOTAL, id="one digit"),
        pytest.param("95 75 60 16 re f 1 g " + NEW_TOTAL, id="white on black"),
        pytest.param("0.85 g " + NEW_TOTAL, id="light gray"),
        pytest.param(NEW_TOTAL + "0.5 w 95 84 m 150 84 l S", id="struck through"),
        pytest.param(pdf_text("415.00 old", 100, 80) + "1 g 146 75 60 16 re f", id="half covered"),
    ],
)
def test_visible_text_is_kept_without_ocr(forbid_ocr, content):
    assert read_lines(pdf_page(HEADING + content)) == ["Invoice", "415.00"]


def test_image_over_text_replaces_it():
    image = render_page(HEADING + NEW_TOTAL)
    redraw = "q 95 75 60 16 re W n 216 0 0 144 0 0 cm /P Do Q"
    content = f"q 1 g 0 0 216 144 re f Q {HEADING}{OLD_TOTAL}{redraw}"
    assert read_lines(pdf_page(content, picture=image)) == ["Invoice", "415.00"]


@pytest.mark.parametrize("is_under_image", [False, True])
def test_searchable_scan_is_read_without_ocr(forbid_ocr, is_under_image):
    layer = pdf_text("Total 415.00", 20, 80, invisible=not is_under_image)
    if is_under_image:
        layer += "q 216 0 0 144 0 0 cm /P Do Q"
    scan = render_page(pdf_text("Total 415.00", 20, 80))
    assert read_lines(pdf_page(layer, picture=scan)) == ["Total 415.00"]


@pytest.mark.parametrize("layer", ["Total 980.00", "Total 416.00", "Lorem ipsumx", "Total"])
def test_searchable_scan_with_wrong_layer_uses_ocr(layer):
    scan = render_page(pdf_text("Total 415.00", 20, 80))
    page = pdf_page(pdf_text(layer, 20, 80, invisible=True), picture=scan)
    assert read_lines(page) == ["Total 415.00"]


def test_searchable_scan_with_narrow_layer_words_has_no_duplicates():
    scan = render_page(pdf_text("Total 415.00", 20, 80))
    layer = "".join(
        f"q 50 Tz {pdf_text(text, x, 80, invisible=True)} Q "
        for text, x in [("Total", 20), ("415.00", 70)]
    )
    assert " ".join(read_lines(pdf_page(layer, picture=scan))) == "Total 415.00"


def test_searchable_scan_with_typed_correction():
    layer = pdf_text("Total", 20, 80, invisible=True) + pdf_text("980.00", 100, 80, invisible=True)
    scan = render_page(pdf_text("Total", 20, 80) + OLD_TOTAL)
    page = pdf_page(layer + WHITE_COVER + NEW_TOTAL, picture=scan)
    assert read_lines(page) == ["Total", "415.00"]


@pytest.mark.parametrize(
    "mapping",
    [
        pytest.param({"4": "7"}, id="one digit"),
        pytest.param({"3": "8", "8": "3"}, id="swapped digits"),
        pytest.param({"3": "8"}, id="merged digits"),
        pytest.param({a: chr(ord(a) + 1) for a in string.ascii_letters + "1348"}, id="shifted"),
        pytest.param({a: chr(ord(a) + 0x3CF) for a in string.ascii_letters}, id="Cyrillic"),
        pytest.param({a: chr(ord(a) + 0x4E00) for a in string.ascii_letters}, id="Han"),
        pytest.param({"t": "\ue001"}, id="one private use letter"),
    ],
)
@pytest.mark.parametrize("rotation", [0, 90])
def test_wrong_unicode_map_is_corrected(mapping, rotation):
    content = pdf_text("Freight and handling", 20, 100) + pdf_text("Total 148.30", 20, 80)
    page = pdf_page(content, keys=f"/Rotate {rotation}", font_keys=f"{HELVETICA} /ToUnicode 3 0 R")
    actual = read_lines(page, objects=[unicode_map(*mapping.items())])
    assert actual == ["Freight and handling", "Total 148.30"]


@pytest.mark.parametrize("font", ["Helvetica-BoldOblique", "Times-Italic", "Courier-Bold"])
@pytest.mark.parametrize("size", [7, 9, 11])
def test_correct_font_needs_no_ocr(forbid_ocr, font, size):
    expected = [string.ascii_lowercase, string.ascii_uppercase, "0123456789 $1,2.3 (4%) -5/6 #7"]
    content = "".join(pdf_text(text, 5, 100 - 20 * i, size) for i, text in enumerate(expected))
    assert read_lines(pdf_page(content, font_keys=f"/BaseFont /{font}")) == expected


def build_annotation(subtype, keys="/F 4 /AP << /N 4 0 R >>"):
    return [
        f"<< /Type /Annot /Subtype /{subtype} /Rect [100 70 200 90] {keys} >>",
        stream(
            pdf_text("86.40", 2, 5),
            f"/Subtype /Form /BBox [0 0 100 20] /Resources << {FONT_RESOURCE} >>",
        ),
    ]


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize(
    "objects",
    [
        build_annotation("FreeText"),
        build_annotation("Stamp"),
        build_annotation("Widget"),
        build_annotation("FreeText", "/Contents (86.40) /DA (/Helv 11 Tf 0 g)"),
    ],
)
def test_annotation_text_is_read(forbid_ocr, objects, rotation):
    page = pdf_page(HEADING, keys=f"/Annots [3 0 R] /Rotate {rotation}")
    assert read_lines(page, objects=objects) == ["Invoice", "86.40"]


@pytest.mark.parametrize("keys", ["/F 2", "/F 36"])
def test_hidden_annotation_is_omitted(forbid_ocr, keys):
    options = build_raw_page(HEADING, keys="/Annots [7 0 R]")
    options["objects"] += build_annotation("FreeText", f"{keys} /AP << /N 8 0 R >>")
    assert read_lines(**options) == ["Invoice"]
    assert load_image("a.pdf").size == (600, 400)  # the inherited media box


def test_opaque_annotation_hides_text(forbid_ocr):
    square = "<< /Type /Annot /Subtype /Square /Rect [90 70 200 95] /IC [0 0 0] /C [0 0 0] >>"
    page = pdf_page(HEADING + OLD_TOTAL, keys="/Annots [3 0 R]")
    assert read_lines(page, objects=[square]) == ["Invoice"]


def test_highlight_keeps_text(forbid_ocr):
    area = "/Rect [95 75 155 91] /QuadPoints [95 91 155 91 95 75 155 75]"
    highlight = f"<< /Type /Annot /Subtype /Highlight {area} /C [1 1 0] >>"
    page = pdf_page(NEW_TOTAL, keys="/Annots [3 0 R]")
    assert read_lines(page, objects=[highlight]) == ["415.00"]


@pytest.mark.parametrize("text", ["VAT no. GB 000 1111 22", "100.00"])
@pytest.mark.parametrize("font_size", [16, 40])
def test_image_text_is_read_once_per_document(monkeypatch, text, font_size):
    calls = []
    recognize = RapidOcr.read_region
    monkeypatch.setattr(RapidOcr, "read_region", lambda *args: calls.append(1) or recognize(*args))
    image, _ = draw_page([text], size=(600, 400), start=(24, 330), font_size=font_size)
    body = ["Printer paper, five reams", "Black ink cartridge", "Ballpoint pens, one box"]
    content = "".join(pdf_text(line, 10, 120 - 16 * index) for index, line in enumerate(body))
    assert read_lines(*[pdf_page(content, picture=image)] * 3) == [*body, text] * 3
    assert len(calls) == 1


def test_outlined_text_is_read():
    corners = [
        [(0, 14), (0, 0), (8, 0)],
        [(21, 14), (13, 14), (13, 0), (21, 0)],
        [(13, 7), (20, 7)],
    ]
    corners += [[(25, 14), (35, 14)], [(30, 14), (30, 0)]]
    paths = "".join(
        " ".join(f"{x + 20} {y + 40} {'l' if index else 'm'}" for index, (x, y) in enumerate(path))
        + " S "
        for path in corners
    )
    assert read_lines(pdf_page(f"{HEADING} 2 w {paths}")) == ["Invoice", "LET"]


def test_rulings_and_plain_shapes_need_no_ocr(forbid_ocr):
    image = Image.new("RGB", (600, 400), "white")
    ImageDraw.Draw(image).ellipse((500, 10, 570, 80), "navy")
    grid = "".join(f"{x} {y} 60 18 re S " for x in (35, 95) for y in (39, 57, 75))
    content = f"{HEADING}{grid} 20 10 8 8 re S 40 10 8 8 re S {NEW_TOTAL}"
    assert read_lines(pdf_page(content, picture=image)) == ["Invoice", "415.00"]


@pytest.mark.parametrize("order", ["before", "after", "last"])
def test_detached_accents_are_composed(forbid_ocr, order):
    # Octal 303, 302, 313 and 365 are circumflex, acute, cedilla and dotless i in StandardEncoding.
    letters = [*"aout re", "c", "u ", "\\365", "le"]
    accents = {2: "\\303", 6: "\\302", 7: "\\313", 9: "\\303"}
    content, remainder, x = "", "", 20
    for index, letter in enumerate(letters):
        base = pdf_text(letter, x, 80)
        accent = pdf_text(accents[index], x, 80) if index in accents else ""
        content += {"before": accent + base, "after": base + accent, "last": base}[order]
        remainder += accent if order == "last" else ""
        x += 7.2 * (1 if letter.startswith("\\") else len(letter))
    assert read_lines(pdf_page(content + remainder)) == ["août réçu île"]


def test_standalone_accent_characters_are_kept(forbid_ocr):
    assert read_lines(pdf_page(pdf_text("x^2 ~a", 20, 80), font_keys=HELVETICA)) == ["x^2 ~a"]


@pytest.mark.parametrize("offset", [0, 0.3, 1.2])
@pytest.mark.parametrize("copy_count", [2, 4])
def test_overprinted_text_is_read_once(offset, copy_count):
    expected = [f"Small bill {number}00.11" for number in range(1, 8)]
    content = "".join(
        pdf_text(text, 20 + offset * (copy % 2), 130 - 17 * row - offset * (copy // 2))
        for copy in range(copy_count)
        for row, text in enumerate(expected)
    )
    assert read_lines(pdf_page(content, font_keys=HELVETICA)) == expected


def test_ligatures_and_hyphens_are_normalized(forbid_ocr):
    encoding = "/Encoding << /Differences [1 /fi /hyphen /minus] >> /ToUnicode 3 0 R"
    content = pdf_text("of\\001ce \\00264.20 \\0035", 20, 80)
    mapping = unicode_map(("\1", "\ufb01"), ("\2", "\u00ad"), ("\3", "\u2212"))
    actual = read_lines(pdf_page(content, font_keys=encoding), objects=[mapping])
    assert actual == ["office -64.20 \u22125"]


def test_right_to_left_text_is_in_logical_order(forbid_ocr):
    mapping = unicode_map(*zip("abc", "אבג", strict=True))
    page = pdf_page(pdf_text("ab cba", 20, 80), font_keys="/ToUnicode 3 0 R")
    assert read_lines(page, objects=[mapping]) == ["אבג בא"]
