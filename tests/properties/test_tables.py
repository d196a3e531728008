"""Tables as people save them: the clean samples, or a VltkError."""

import csv
import datetime
import io
import json
import string
from contextlib import suppress
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from random import Random
from xml.sax.saxutils import escape

import pytest

from tests.damaging import ROUNDS, damaged, zipped
from vltk import VltkError
from vltk.data.cells import from_cell, to_cell, unguard
from vltk.data.dataset import open_dataset
from vltk.data.tables import read_table
from vltk.errors import Problems

FILES = ["001.png", "020.png", "Café 3.png", "d.png"]
TITLES = [["Receipts"], ["Receipts, March"], ["Receipts", "March"], ["Made", "3/4/18", "by Al"]]
TEXTS = ["Café", "A, B", "x; y", 'say "hi"', "007", "9,50", "1.234,50 €", "two\nlines", "photo"]


@pytest.fixture
def photos():
    Path("scans").mkdir()
    for name in FILES:
        Path("scans", name).touch()


def fields_of(path):
    return [(sample.id, sample.fields) for sample in open_dataset(path, "table").samples]


def save_csv(rng, rows, title):
    separator, text = rng.choice(",;\t"), io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    if rng.random() < 0.2:
        text.write(f"sep={separator}\r\n")
    if title and rng.random() < 0.5:
        text.write(separator.join(title) + "\n")  # typed in an editor, with no quotes
    elif title:
        writer.writerow(title + [""] * (len(rows[0]) - len(title)))
    for row in rows:
        writer.writerows([*rng.choice([[], [], [[]], [[""] * len(row)]]), row])
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    Path("t.csv").write_bytes(text.getvalue().encode(encoding))


@pytest.mark.parametrize("file_column", ["file", "beleg"])
def test_a_saved_table_gives_the_clean_samples_or_names_its_title(photos, file_column):
    rng = Random(0)
    for _ in range(150 * ROUNDS):
        names = rng.sample(["shop", "total", "städte"], rng.randint(1, 3))
        files = rng.sample(FILES, rng.randint(1, 4))
        clean = {file: {name: rng.choice(TEXTS) for name in names} for file in files}
        rows = [[rng.choice([str, str.upper, str.title])(n) for n in [file_column, *names]]]
        for file, values in clean.items():
            forms = [file, f"scans\\{file}", f"C:\\me\\scans\\{file}", file[:-4].lstrip("0")]
            rows.append([rng.choice(forms), *values.values()])
        order = rng.sample(range(len(rows[0])), len(rows[0]))
        title = rng.choice([None, None, *TITLES])
        save_csv(rng, [[row[at] for at in order] for row in rows], title)
        try:
            found = fields_of("t.csv")
        except VltkError as error:
            assert file_column != "file" and title not in (None, ["Receipts"])
            assert "title" in str(error)
        else:
            assert found == [
                (f"scans/{file}", {name: " ".join(text.split()) for name, text in values.items()})
                for file, values in clean.items()
            ], Path("t.csv").read_bytes()


def test_a_box_may_have_decimal_commas(photos):
    rng = Random(0)
    for _ in range(20):
        box = tuple(rng.randrange(4000) / 4 for _ in range(4))
        cells = [str(side).replace(".", rng.choice(".,")) for side in box]
        save_csv(rng, [["file", "xmin", "ymin", "xmax", "ymax"], ["d", *cells]], rng.choice(TITLES))
        assert open_dataset("t.csv").samples[0].words[0].box == box


def test_long_cells(photos):
    words = [{"text": f"w{n}", "box": [n, 0, n + 1, 9]} for n in range(5000)]
    save_csv(Random(0), [["file", "words"], ["d.png", json.dumps(words)]], None)
    assert [w.text for w in open_dataset("t.csv").samples[0].words] == [w["text"] for w in words]
    Path("t.csv").write_text(f"note,foto\n{'茶' * 100},d\n", "utf-8")  # too long for a file's name
    assert fields_of("t.csv") == [("scans/d.png", {"note": "茶" * 100})]


@pytest.mark.parametrize("column", ["total", "fields", "words", "box"])
def test_deep_json_in_a_cell(photos, column):
    for depth in [*range(900, 1000, 5), 100_000]:
        nest = "[" * depth + "]" * depth
        for cell in (nest, f'["a", {nest}]', f'{{"a": {nest}}}'):
            with Path("t.csv").open("w", newline="") as file:
                csv.writer(file).writerows([["file", column], ["scans/d.png", cell]])
            with suppress(VltkError):
                fields_of("t.csv")


def test_our_csv_reads_back_and_starts_no_formula():
    rng, parts = Random(0), [*"=+-@'\",;1.a \t\r\n\u00a0\uff1dé", '["a"]', '["', "-1", "'"]

    def text():
        return "".join(rng.choices(parts, k=rng.randint(0, 5)))

    values = [text() for _ in range(5000)] + [[text(), text()] for _ in range(200)] + [[], None]
    with Path("t.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([["file", "x"], *(["a", to_cell(value)] for value in values)])
    for value, (_, row) in zip(values, read_table(Path("t.csv"), Problems()), strict=True):
        if isinstance(value, str):
            assert unguard(to_cell(value)) == value
            cell = to_cell(value).strip()
            assert not cell.startswith(tuple("=+-@\uff1d")) or set(cell[1:]) <= set("1.,")
            value = " ".join(value.split())  # as any table's text is read
        assert from_cell(row["x"]) == (value or None)


def write_xlsx(cells, padding=""):
    """`cells` by their address, row by row."""

    def cell(at, value):
        if isinstance(value, datetime.date):
            return f'<c r="{at}" s="1"><v>{(value - datetime.date(1899, 12, 30)).days}</v></c>'
        if isinstance(value, str):
            return f'<c r="{at}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c r="{at}"><v>{value}</v></c>'

    def link(kind, target):
        kind = f"http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}"
        return (
            f'<Relationships><Relationship Id="r" Type="{kind}" Target="{target}"/></Relationships>'
        )

    rows = "".join(
        f'<row r="{number}">{"".join(cell(at, cells[at]) for at in row)}</row>'
        for number, row in groupby(cells, lambda at: at.lstrip(string.ascii_uppercase))
    )
    styles = '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>'
    sheets = '<sheets><sheet name="S" sheetId="1" r:id="r"/></sheets>'
    space = 'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
    parts = {
        "_rels/.rels": link("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": link("worksheet", "worksheets/s.xml"),
        "xl/workbook.xml": f"<workbook {space}>{sheets}</workbook>",
        "xl/styles.xml": f"<styleSheet>{styles}</styleSheet>",
        "xl/worksheets/s.xml": f"<worksheet><sheetData>{rows}{padding}</sheetData></worksheet>",
    }
    Path("t.xlsx").write_bytes(zipped(parts))
    return "t.xlsx"


def write_ods(empty_rows, empty_columns):
    def row(*texts, before=""):
        cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
        return f"<table:table-row>{before}{''.join(map(cell.format, texts))}</table:table-row>"

    down = f'<table:table-row table:number-rows-repeated="{empty_rows}"><table:table-cell/>'
    across = f'<table:table-cell table:number-columns-repeated="{empty_columns}"/>'
    rows = row("file", "x") + row("d", "1") + f"{down}</table:table-row>" + row("!", before=across)
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f'<x><table:table table:name="S">{rows}</table:table></x>',
    }
    Path("t.ods").write_bytes(zipped(parts))
    return "t.ods"


def test_a_spreadsheets_dates_and_numbers_read_as_they_are_shown(photos):
    rng = Random(0)
    cells, expected = {"A1": "Receipts", "B1": "March", "B3": "File", "C3": "Day", "D3": "Sum"}, []
    for row, (cell, file) in enumerate(zip([1, 20, "café 3", "d"], FILES, strict=True), 4):
        day = datetime.date(2000, 1, 1) + datetime.timedelta(rng.randrange(12_000))
        cents = rng.randrange(10**6)
        cells |= {f"B{row}": cell, f"C{row}": day, f"D{row}": cents * 0.01}
        expected.append((f"scans/{file}", {"day": str(day), "sum": str(Decimal(cents) / 100)}))
    assert fields_of(write_xlsx(cells)) == expected


def test_a_stray_cell_or_a_bomb_is_refused(photos, monkeypatch):
    table = {"A1": "file", "B1": "x", "A2": "d", "B2": 1}
    with pytest.raises(VltkError, match="row 900: '!' stands under no column"):
        fields_of(write_xlsx(table | {"Z900": "!"}))
    with pytest.raises(VltkError, match="stray cell"):
        fields_of(write_xlsx(table | {"XFD1048576": "!"}))
    with pytest.raises(VltkError, match="stray cell"):
        fields_of(write_ods(1_048_000, 16_000))
    monkeypatch.setattr("vltk.data.tables.MAX_SHEET_CELLS", 1000)
    with pytest.raises(VltkError, match="1,000 cells"):
        fields_of(write_ods(100, 100))
    monkeypatch.setattr("vltk.data.tables.MAX_WORKBOOK_BYTES", 10_000)
    with pytest.raises(VltkError, match="unpacks to more than 10,000"):
        fields_of(write_xlsx(table, " " * 10_000))


def test_rows_without_keys_are_no_table():
    Path("t.json").write_text("[{}]")
    with pytest.raises(VltkError, match="no rows"):
        fields_of("t.json")


def test_a_damaged_workbook_gives_samples_or_an_error(photos):
    rng = Random(0)
    for name in (write_xlsx({"A1": "file", "B1": "x", "A2": "d", "B2": 1}), write_ods(1, 1)):
        whole = Path(name).read_bytes()
        for _ in range(3 * ROUNDS):
            Path(name).write_bytes(damaged(rng, whole))
            with suppress(VltkError):
                fields_of(name)
