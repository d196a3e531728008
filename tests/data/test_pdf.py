from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from pypdfium2 import raw

from tests.data.ocr.pages import pdf_page, pdf_text, write_pdf
from vltk.data import pdf
from vltk.data.images import (
    MAX_PAGES,
    ImageError,
    check_image,
    count_pages,
    image_digest,
    load_image,
)
from vltk.data.ocr.reader import Reader

RED_CORNER = "1 0 0 rg 0 108 36 36 re f\n"  # half an inch, at the top left


def test_pages_are_rendered_at_200_dpi():
    write_pdf("a.pdf", pdf_page(), pdf_page(RED_CORNER, size=(72, 144)))
    check_image("a.pdf")
    assert count_pages("a.pdf") == 2
    assert load_image("a.pdf").size == (600, 400)
    expected = np.full((400, 200, 3), 255)
    expected[:100, :100] = (255, 0, 0)
    assert np.array_equal(load_image("a.pdf", page=2), expected)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_page_rotation_is_applied(quarters):
    write_pdf("a.pdf", pdf_page(RED_CORNER), pdf_page(RED_CORNER, keys=f"/Rotate {90 * quarters}"))
    assert np.array_equal(load_image("a.pdf", 2), np.rot90(load_image("a.pdf"), -quarters))


def test_a_pdf_is_known_by_its_content_too():
    assert load_image(write_pdf("download", pdf_page())).size == (600, 400)


def test_the_digest_covers_every_page():
    for name, last in [("a.pdf", "one"), ("b.pdf", "one"), ("c.pdf", "two")]:
        write_pdf(name, pdf_page(), pdf_page(pdf_text(last, 9, 9)))
    assert image_digest("a.pdf") == image_digest(Path("b.pdf")) != image_digest("c.pdf")


@pytest.mark.parametrize("read", [load_image, check_image, count_pages])
def test_faults_are_named(read):
    lock = f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>"
    write_pdf("locked.pdf", pdf_page(), objects=[lock], trailer="/Encrypt 3 0 R /ID [<00> <00>]")
    Path("cut.pdf").write_bytes(write_pdf("a.pdf", pdf_page()).read_bytes()[:60])
    Path("empty.pdf").touch()
    write_pdf("hollow.pdf")
    write_pdf("wide.pdf", pdf_page(size=(14400, 14400)))
    write_pdf("long.pdf", *[pdf_page()] * (MAX_PAGES + 1))
    for name, cause in {
        "locked": "locked",
        "hollow": "no page 1",
        "cut": "damaged",
        "empty": "damaged",
        "wide": "40000 x 40000 pixels",
        "long": "more than 2,000 pages",
        "absent": "does not exist",
    }.items():
        with pytest.raises(ImageError, match=rf"{name}\.pdf .*{cause}"):
            read(f"{name}.pdf")


@pytest.mark.parametrize("page", [0, 2])
def test_a_page_that_is_not_there(page):
    with pytest.raises(ImageError, match=f"no page {page}"):
        load_image(write_pdf("a.pdf", pdf_page()), page)


def test_threads_render_what_one_does():
    write_pdf("a.pdf", *(pdf_page(pdf_text(f"page {number}", 9, 60)) for number in range(8)))
    pages = [*range(1, 9)] * 4
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda page: load_image("a.pdf", page), pages))
    assert together == [load_image("a.pdf", page) for page in pages]


def test_document_is_parsed_once_for_all_pages(monkeypatch):
    calls = []
    load = raw.FPDF_LoadCustomDocument
    monkeypatch.setattr(
        raw, "FPDF_LoadCustomDocument", lambda *args: calls.append(1) or load(*args)
    )
    write_pdf("a.pdf", *(pdf_page(pdf_text(f"page {number}", 9, 60)) for number in range(12)))
    assert len(Reader().read("a.pdf")) == 24
    for number in range(1, 13):
        load_image("a.pdf", number)
    assert len(calls) == 1


def test_replaced_file_is_parsed_again():
    assert count_pages(write_pdf("a.pdf", pdf_page())) == 1
    assert count_pages(write_pdf("a.pdf", pdf_page(), pdf_page())) == 2


def test_document_over_memory_limit_is_reopened(monkeypatch):
    monkeypatch.setattr(pdf, "_MAX_CACHED_BYTES", 0)
    path = write_pdf("a.pdf", pdf_page(RED_CORNER))
    assert load_image(path).getpixel((0, 0)) == (255, 0, 0)
    assert not any(key[1] == path.stat().st_ino and key[0] == path for key in pdf._documents)
