import json
from pathlib import Path

import pytest

import vltk
from tests.data.ocr.pages import LINES, assert_found, draw_page, pdf_page, pdf_text, write_pdf
from tests.helpers import cli, python, read_rows, write_rows
from vltk.engine.inputs import as_samples


@pytest.fixture(autouse=True)
def drawn():
    Path("in").mkdir()
    image, words = draw_page()
    image.save("in/a.png")
    Path("in/b.jpg").write_text("not an image")
    write_pdf("in/c.pdf", pdf_page(pdf_text("Dear Ada", 20, 100)))
    return words


def test_rows_are_samples_wherever_they_are_put(capsys, drawn):
    code, out, err = cli(capsys, "ocr", "in", "--out", "far/away/words.jsonl")
    assert (code, out) == (1, "") and "1 of 3 inputs failed" in err
    assert ["error" in row for row in read_rows("far/away/words.jsonl")] == [False, True, False]
    samples = as_samples("far/away/words.jsonl")
    assert [sample.id for sample in samples] == ["a.png", "b.jpg", "c.pdf"]
    assert all(sample.image.samefile(f"in/{sample.id}") for sample in samples)
    assert_found(samples[0].words, drawn)
    assert samples[0].words == vltk.ocr("in/a.png").words


def test_lines(capsys):
    code, out, _ = cli(capsys, "ocr", "in/c.pdf", "in/a.png", "--lines")
    found = [[line["text"] for line in json.loads(row)["words"]] for row in out.splitlines()]
    assert (code, found) == (0, [["Dear Ada"], LINES])


def test_a_samples_file_keeps_its_other_keys(capsys):
    known = {"id": "7", "fields": {"name": "Ada", "date": None}, "shop": 3}
    stale = {"words": [{"text": "old"}], "error": "it was missing"}
    write_rows("rows.jsonl", [known | stale | {"image": "in/c.pdf"}, {"id": "8"}])
    code, out, _ = cli(capsys, "ocr", "rows.jsonl")
    good, bad = map(json.loads, out.splitlines())
    assert [word["text"] for word in good.pop("words")] == ["Dear", "Ada"]
    assert good == known | {"image": str(Path("in/c.pdf").absolute())}
    assert (code, bad) == (1, {"id": "8", "error": "The sample has no 'image'."})


def test_resume_after_a_kill(capsys):
    cli(capsys, "ocr", "in", "--out", "words.jsonl")
    whole = Path("words.jsonl").read_bytes()
    Path("words.jsonl").write_bytes(whole[:-30])
    Path("in/a.png").write_text("already done, so never opened")
    assert cli(capsys, "ocr", "in", "--out", "words.jsonl", "--resume")[0] == 1
    assert Path("words.jsonl").read_bytes() == whole


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in/b.jpg"], "not an image"),
        (["in", "--language", "klingon"], "no language 'klingon'"),
        (["in", "--engine", "other"], "no OCR engine 'other'"),
        (["in", "--resume"], "--out"),
    ],
)
def test_nothing_could_run(capsys, arguments, message):
    code, _, err = cli(capsys, "ocr", *arguments)
    assert code == 2 and message in err


def test_python_raises_for_one_input_and_not_for_a_list():
    with pytest.raises(vltk.VltkError, match=r"b\.jpg"):
        vltk.ocr("in/b.jpg")
    bad, good = vltk.ocr(["in/b.jpg", draw_page()[0]], lines=True)
    assert "b.jpg" in bad.error and [line.text for line in good.words] == LINES


def test_torch_is_never_imported():
    script = (
        "import sys; from vltk.cli import app; app(['ocr', 'in/a.png'], standalone_mode=False); "
        "assert 'torch' not in sys.modules"
    )
    assert "Bakery" in python("-c", script, VLTK_CACHE="fresh")
