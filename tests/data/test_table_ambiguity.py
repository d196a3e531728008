"""An ambiguous table gives the correct labels, or an error that names the option to set."""

import csv
import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vltk
from tests.damaging import zipped
from tests.helpers import write_rows
from vltk import VltkError
from vltk.data.cells import from_cell, to_cell, unguard
from vltk.data.dataset import open_dataset
from vltk.errors import Problems


@pytest.fixture(autouse=True)
def image_files(private_folder):
    create_files("1.png", "2.png", "3.png")


def create_files(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def write_csv(text, encoding="utf-8", name="t.csv"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def read_labels(path, key, task=None, images=None, **options):
    task_class = vltk.TASKS.get(task) if task else None
    samples = open_dataset(path, "table", images, options, task_class).samples
    return {sample.id: getattr(sample, key) for sample in samples}


def write_workbook(sheets, hidden=(), merged=""):
    """Write `sheets`, each a list of rows. Text that starts with "#" becomes an error cell."""

    def format_cell(address, value):
        if not isinstance(value, str):
            return f'<c r="{address}"><v>{value}</v></c>'
        if value.startswith("#"):
            return f'<c r="{address}" t="e"><v>{value}</v></c>'
        return f'<c r="{address}" t="inlineStr"><is><t>{value}</t></is></c>'

    schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    parts, entries, links = {}, "", ""
    for index, (name, rows) in enumerate(sheets.items()):
        state = "hidden" if name in hidden else "visible"
        entries += f'<sheet name="{name}" sheetId="{index + 1}" state="{state}" r:id="r{index}"/>'
        links += f'<Relationship Id="r{index}" Type="{schema}/worksheet" Target="worksheets/{index}.xml"/>'  # noqa: E501
        content = ""
        for number, row in enumerate(rows, 1):
            cells = [format_cell(f"{'ABCD'[i]}{number}", v) for i, v in enumerate(row) if v != ""]
            content += f'<row r="{number}">{"".join(cells)}</row>'
        merges = f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>' if merged else ""
        parts[f"xl/worksheets/{index}.xml"] = (
            f"<worksheet><sheetData>{content}</sheetData>{merges}</worksheet>"
        )
    root = f'<Relationship Id="r" Type="{schema}/officeDocument" Target="xl/workbook.xml"/>'
    parts["_rels/.rels"] = f"<Relationships>{root}</Relationships>"
    parts["xl/_rels/workbook.xml.rels"] = f"<Relationships>{links}</Relationships>"
    parts["xl/workbook.xml"] = f'<workbook xmlns:r="{schema}"><sheets>{entries}</sheets></workbook>'
    Path("t.xlsx").write_bytes(zipped(parts))
    return "t.xlsx"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8", "utf-8-sig"])
def test_encoding_of_small_western_table_needs_no_option(encoding):
    texts = "é|£9.00|9,50 €|Größe|São João, ação|¿Qué?|5 m²|smørrebrød på Ærø|œuf|Hyvää|più così"
    texts += "|CAFÉ MÜLLER|Señor Pérez"
    for text in texts.split("|"):
        path = write_csv(f"caption;file\r\n{text};1.png\r\n", encoding)
        assert read_labels(path, "captions") == {"1.png": [text]}


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "biały koń"),
        ("cp1250", "černý pes běží"),
        ("cp1250", "fehér hűtő"),
        ("cp1251", "Итого"),
        ("cp1253", "Σύνολο"),
        ("cp1254", "yeşil ağaç"),
        ("cp1256", "المجموع"),
        ("cp1257", "žalia žolė pievoje"),
        ("gbk", "合计"),
        ("gbk", "茶"),
        ("big5", "總計金額"),
        ("shift_jis", "東京"),
        ("shift_jis", "犬が走っている"),
        ("cp949", "합계"),
        ("mac_roman", "Café"),
        ("utf-16-le", "a dog"),
    ],
)
def test_encoding_option_is_required_for_other_code_pages(encoding, text):
    path = write_csv(f"file,caption\n1.png,{text}\n", encoding)
    with pytest.raises(VltkError, match="encoding=NAME"):
        read_labels(path, "captions")
    assert read_labels(path, "captions", encoding=encoding) == {"1.png": [text]}


def test_encoding_mixture_is_reported_with_its_line():
    Path("t.csv").write_bytes(b"file,caption\n1.png,\xe9t\xe9\n" + "2.png,Tür\n".encode())
    with pytest.raises(VltkError, match=r"line 3: .*encoding=NAME"):
        read_labels("t.csv", "captions")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["s.jsonl", "t.json"])
def test_json_must_be_utf8(encoding, name):
    row = '{"image": "1.png", "captions": "café"}'
    write_csv(row if name == "s.jsonl" else f"[{row}]", encoding, name)
    with pytest.raises(VltkError, match="Save it as UTF-8"):
        open_dataset(name)


@pytest.mark.parametrize(
    "options", [{"encoding": "rot13"}, {"delimiter": ";;"}, {"header_row": "0"}]
)
def test_invalid_option_is_named(options):
    with pytest.raises(VltkError, match=next(iter(options))):
        read_labels(write_csv("file,a\n1.png,x\n"), "fields", **options)


@pytest.mark.parametrize("title", ["Photo,captions", "Scan,March,2024", "File,list", "Image"])
@pytest.mark.parametrize("file_column", ["file", "image"])
def test_header_is_found_below_title_that_names_a_file_column(title, file_column):
    path = write_csv(f"{title}\n{file_column},caption\n1.png,photo\n2.png,file\n")
    assert read_labels(path, "captions") == {"1.png": ["photo"], "2.png": ["file"]}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Scan,March\nbeleg,total\n1.png,9\n", {"header_row": "2"}),
        ("Receipts,March\n\nbeleg,total\n1,9\n", {"header_row": "3"}),
        ("file|total\n1.png|9\n", {"delimiter": "|"}),
    ],
)
def test_ambiguous_header_is_settled_by_option(text, options):
    with pytest.raises(VltkError, match=next(iter(options))):
        read_labels(write_csv(text), "fields")
    assert read_labels("t.csv", "fields", **options) == {"1.png": {"total": "9"}}


@pytest.mark.parametrize("text", ["1.png,a\n2.png,b\n", "Title\na;1.png\nb;2.png\n", "1,a\n2,b\n"])
def test_missing_header_is_an_error(text):
    with pytest.raises(VltkError, match="no header"):
        read_labels(write_csv(text), "fields")


def test_single_column_lists_files():
    assert list(read_labels(write_csv("file\n1.png\n2.png\n"), "fields")) == ["1.png", "2.png"]


def test_pandas_index_is_not_a_field():
    expected = {"1.png": {"shop": "A"}, "2.png": {"shop": "B"}}
    frame = pd.DataFrame({"file": ["1.png", "2.png"], "shop": ["A", "B"]})
    for _ in range(3):  # each round trip adds an "Unnamed" column
        frame.to_csv("t.csv")
        assert read_labels("t.csv", "fields") == expected
        frame = pd.read_csv("t.csv")
    pd.DataFrame.from_dict(expected, orient="index").to_csv("t.csv")
    assert read_labels("t.csv", "fields") == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [("2.png,5.00", "2 cells and the header 3"), ("Total,,9.00", "'Total' names no file")],
)
def test_invalid_row_is_reported_and_others_are_read(row, message):
    problems = Problems(collect=True)
    path = write_csv(f"file,date,total\n1.png,,9.00\n{row}\n")
    assert [sample.id for sample in open_dataset(path, problems=problems).samples] == ["1.png"]
    (problem,) = problems.found
    assert "row 3" in problem and message in problem


def test_file_column_is_not_confused_with_a_number_column():
    path = write_csv("count,beleg\n2,1.png\n1,2.png\n")
    assert read_labels(path, "fields") == {"1.png": {"count": "2"}, "2.png": {"count": "1"}}
    path = write_csv("count,beleg\n2,1\n1,2\n")
    with pytest.raises(VltkError, match="--column image="):
        read_labels(path, "fields")
    assert read_labels(path, "fields", columns={"image": "beleg"})["1.png"] == {"count": "2"}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("may/7.png", "2024/may/7.png"),
        ("C:\\me\\2024\\may\\7.png", "2024/may/7.png"),
        ("2023/may/7.png", None),
        ("C:\\me\\2023\\may\\7.png", None),
        ("old/2024/may/7.png", None),
        ("june/1.png", None),
        ("001.png", None),
    ],
)
def test_directories_in_a_cell_must_match(cell, expected):
    create_files("2024/may/7.png")
    ((sample_id, image),) = read_labels(write_csv(f"file,a\n{cell},x\n"), "image").items()
    assert (sample_id if image.exists() else None) == expected


def test_images_option_relocates_files_unless_two_collide():
    path = write_csv("file,caption\njune/1.png,a\njuly/2.png,b\n")
    assert read_labels(path, "captions", images=".") == {"1.png": ["a"], "2.png": ["b"]}
    with pytest.raises(VltkError, match=r"would both be 1\.png"):
        read_labels(write_csv("file,caption\njune/1.png,a\njuly/1.png,b\n"), "captions", images=".")


def test_dash_rows_count_false_positives():
    predictions = write_csv("file,tip\n1.png,1.00\n2.png,2.00\n3.png,3.00\n", name="p.csv")
    references = write_csv("file,tip\n1.png,1.00\n2.png,\u2013\n3.png,N/A\n")
    scores = vltk.score("kie", predictions, references)
    assert (scores["samples"], scores["f1"]) == (3, pytest.approx(50))


def write_results(name="t.csv", **changes):
    row = {
        "file": "1.png",
        "day": "25/12/18",
        "day_value": "2018-12-25",
        "day_confidence": "0.9",
        "total": "$1,234.50",
        "total_value": "1234.5",
        "total_confidence": "0.9",
        "review": "",
        "error": "",
        "sample_id": "1.png",
    } | changes
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([row.keys(), row.values()])
    return name


@pytest.mark.parametrize(
    "changes",
    [{"Checked by": "Al"}, {"day_value": "12/25/2018", "total_value": "1234,5"}, {"day_value": ""}],
)
def test_results_score_is_unchanged_by_added_columns_and_locale(changes):
    assert vltk.score("kie", write_results("p.csv"), write_results(**changes))["f1"] == 100


@pytest.mark.parametrize(
    ("changes", "corrected", "expected"),
    [
        ({"total_value": "7.5"}, "value", "7.5"),
        ({"total": "7.50"}, "text", "7.50"),
        ({"total": ""}, "text", None),
        ({"total": '["1.00", "2.00"]', "total_value": "[1.0, 3.5]"}, "value", ["1", "3.5"]),
    ],
)
def test_results_conflict_is_settled_by_corrected_option(changes, corrected, expected):
    path = write_results(**changes)
    with pytest.raises(VltkError, match=r"row 2: 'total' .*corrected=value"):
        read_labels(path, "fields")
    fields = read_labels(path, "fields", corrected=corrected)["1.png"]
    assert fields == {"day": "25/12/18", "total": expected}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"total": "7.50"}, "7.50"),
        ({"total": "7.50", "total_value": "1234,5"}, "7.50"),
        ({"total": ""}, None),
        ({"total_value": "7.5"}, "7.5"),
        ({"total": "7.50", "total_value": "8.5"}, VltkError),
        ({"total_value": "Mai 34"}, VltkError),
        ({"total": "01.05.1934", "total_value": "01.05.1934"}, VltkError),
    ],
)
def test_results_correction_of_either_column_counts(changes, expected):
    task = vltk.TASKS.get("kie")()
    columns = task.columns({"total": "amount", "shop": "text"})
    fields = {"total": {"text": "$1,234.50", "value": 1234.5}, "shop": {"text": "ACME"}}
    cells = task.cells({"fields": fields})
    row = {"file": "1.png"} | {name: to_cell(cells.get(name)) for name in columns} | changes
    with Path("t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([row.keys(), row.values()])
    if expected is VltkError:
        with pytest.raises(VltkError, match=r"Make them agree|not an amount"):
            read_labels("t.csv", "fields")
    else:
        assert read_labels("t.csv", "fields") == {"1.png": {"total": expected, "shop": "ACME"}}


def test_review_column_of_an_ordinary_table_is_a_field():
    path = write_csv("file,review\n1.png,good\n")
    assert read_labels(path, "fields") == {"1.png": {"review": "good"}}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("x0,y0,x1,y1,width,height", "10,20,40,60,640,480"),
        ("width,height,x1,y1,x2,y2", "640,480,10,20,40,60"),
        ("x,y,w,h,width,height", "10,20,30,40,640,480"),
        ("left,top,width,height", "10,20,30,40"),
        ("x1,y1,x2,y2,x3,y3,x4,y4", "10,20,40,20,40,60,10,60"),
    ],
)
def test_box_columns_give_the_same_outline_and_page(header, cells):
    path = write_csv(f"file,page,{header}\n1.png,2,{cells}\n")
    (word,) = read_labels(path, "words", "detection")["1.png"]
    assert (word.outline(), word.page) == ([(10, 20), (40, 20), (40, 60), (10, 60)], 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,x,y,x_end,y_end,width,height\n1.png,1,2,3,4,640,480\n", "--column right="),
        ("file,x,y,xmax,width,height\n1.png,1,2,3,640,480\n", "box's bottom"),
        ("file,x,y,w,h\n1.png,0.1,0.2,0.3,0.4\n", "fractions"),
    ],
)
def test_ambiguous_box_columns_are_an_error(text, message):
    with pytest.raises(VltkError, match=message):
        read_labels(write_csv(text), "words", "detection")


@pytest.mark.parametrize("convert", [list, json.dumps, lambda texts: np.array(texts, object)])
def test_list_cell_written_by_pandas_is_a_list(convert):
    captions = ["a dog's bowl, " * 6 + "empty", 'a "big" cat', "a\\b"]
    pd.DataFrame({"file": ["1.png"], "caption": [convert(captions)]}).to_csv("t.csv")
    assert read_labels("t.csv", "captions") == {"1.png": captions}


@pytest.mark.parametrize("text", ["['a', 'b']", "[1, 2]", "{'a': 1}", "[]", "#N/A", "[sic] a"])
def test_text_that_looks_like_a_structure_survives_a_round_trip(text):
    assert from_cell(unguard(to_cell(text))) == text


@pytest.mark.parametrize("value", [{"a": 1}, [{"a": 1}], [["a"]]])
def test_object_is_never_converted_to_text(value):
    rows = [{"file": "1.png", "caption": value}]
    pd.DataFrame(rows).to_csv("t.csv")
    for path in ("t.csv", write_rows("metadata.jsonl", rows)):
        with pytest.raises(VltkError, match="column 'caption': expected text"):
            read_labels(path, "captions")


def test_sheet_is_chosen_by_visibility_or_option():
    sheets = {
        "Read me": [["Typed in May"]],
        "May": [["file", "a"], ["1.png", "x"]],
        "2024": [["file", "a"], ["2.png", "y"]],
    }
    assert list(read_labels(write_workbook(sheets, hidden=["May"]), "fields")) == ["2.png"]
    path = write_workbook(sheets)
    with pytest.raises(VltkError, match=r"May, 2024\. .*sheet=NAME"):
        read_labels(path, "fields")
    assert list(read_labels(path, "fields", sheet=2024)) == ["2.png"]
    with pytest.raises(VltkError, match="Did you mean 'May'"):
        read_labels(path, "fields", sheet="Mai")


def test_merged_cell_applies_to_each_of_its_rows():
    rows = [["file", "shop"], ["1.png", "A"], ["2.png", ""]]
    fields = read_labels(write_workbook({"S": rows}, merged="B2:B3"), "fields")
    assert fields == {"1.png": {"shop": "A"}, "2.png": {"shop": "A"}}


@pytest.mark.parametrize("is_workbook", [False, True])
def test_date_serial_and_error_cell(is_workbook):
    def write_table(rows):
        if is_workbook:
            return write_workbook({"S": rows})
        return write_csv("\n".join(",".join(map(str, row)) for row in rows))

    serial = (datetime.date(2021, 3, 4) - datetime.date(1900, 1, 1)).days + 2
    rows = [
        ["file", "due_date", "paid", "zip"],
        ["1.png", serial, serial, serial],
        ["2.png", "", "1/2/2021", 10115],
    ]
    fields = read_labels(write_table(rows), "fields")["1.png"]
    assert fields == {"due_date": "2021-03-04", "paid": "2021-03-04", "zip": str(serial)}

    path = write_table([["file", "caption", "ratio"], ["1.png", "a dog", "#DIV/0!"]])
    assert read_labels(path, "captions") == {"1.png": ["a dog"]}
    with pytest.raises(VltkError, match="row 2: 'ratio' holds the spreadsheet error #DIV/0!"):
        read_labels(path, "fields", "kie")


@pytest.mark.parametrize("suffix", [",", ",remarks"])
def test_flickr_caption_excludes_further_columns(suffix):
    write_csv(f'image,caption{suffix}\na.jpg,"a dog, brown"{suffix}\n', name="captions.txt")
    assert open_dataset(".", "flickr8k").samples[0].captions == ["a dog, brown"]
