"""Cells of spreadsheets, pandas and hub data sets give the intended label or an error."""

import csv
import datetime
import io
import json
import zipfile
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import vltk
from tests.data.test_table_ambiguity import create_files, read_labels, write_workbook
from vltk import VltkError
from vltk.data.cells import from_cell, to_cell, unguard
from vltk.data.dataset import open_dataset
from vltk.metrics.values import meanings

DATES = [
    {"text": "3 Apr 2021", "value": "2021-04-03"},
    {"text": "25/06/2021", "value": "2021-06-25"},
    {"text": "05/06/2021"},
]


@pytest.fixture(autouse=True)
def image_files(private_folder):
    create_files("1.png", "2.png", "3.png")


def write_table(rows, name="t.csv"):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    return name


def write_column(cells, name="x"):
    return write_table([{"file": f"{n}.png", name: cell} for n, cell in enumerate(cells, 1)])


def write_results(predictions, field_type, **edited_columns):
    """Write the CSV that `predict` does for one field `x`, with `edited_columns` replaced."""
    task = vltk.TASKS.get("kie")()
    rows = []
    for index, prediction in enumerate(predictions):
        cells = task.cells({"fields": {"x": prediction}})
        row = {name: to_cell(cells.get(name)) for name in task.columns({"x": field_type})}
        row |= {name: column[index] for name, column in edited_columns.items()}
        file_name = f"{index + 1}.png"
        rows.append({"file": file_name, **row, "error": "", "sample_id": file_name})
    return write_table(rows)


def read_column(path, name="x", **options):
    return [fields[name] for fields in read_labels(path, "fields", "kie", **options).values()]


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [("$20.24", "", None), ("$20.24", "-", None), ("", "", None), ("$7.50", "", "$7.50")],
)
def test_cleared_value_is_absent_unless_text_was_corrected(text, value, expected):
    path = write_results([{"text": "$20.24", "value": 20.24}], "amount", x=[text], x_value=[value])
    assert read_column(path) == [expected]


def test_value_deleted_from_list_is_absent():
    amounts = [{"text": "1.00", "value": 1.0}, {"text": "2.00", "value": 2.0}]
    assert read_column(write_results([amounts], "amount", x_value=["[2.0]"])) == [["2"]]


@pytest.mark.parametrize(
    "date_format",
    ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%Y/%m/%d", "%y-%m-%d", "%Y. %m. %d."],
)
@pytest.mark.parametrize("days", [[3], [4], [3, 5], [3, 25], [4, 3, 25]])
def test_results_saved_in_any_locale_keep_their_labels(date_format, days):
    dates = [datetime.date(2021, 4, day) for day in days]
    predictions = [{"text": f"{date:%d %b %Y}", "value": date.isoformat()} for date in dates]
    path = write_results(predictions, "date", x_value=[f"{date:{date_format}}" for date in dates])
    assert read_column(path) == [prediction["text"] for prediction in predictions]


@pytest.mark.parametrize(
    "values", [["04/03/2021", "25/06/2021", "05/06/2021"], ["3/4/2021", "6/25/2021", "6/5/2021"]]
)
def test_corrected_date_is_read_in_order_of_unedited_dates(values):
    path = write_results(DATES, "date", x_value=values)
    assert read_column(path) == ["2021-03-04", "25/06/2021", "2021-06-05"]


def test_eight_digit_amount_is_not_read_as_a_date():
    amount = {"text": "Rp 10.112.021", "value": 10112021.0}
    assert read_column(write_results([amount], "amount", x_value=["10112021"])) == [amount["text"]]


def test_ambiguous_date_typed_among_iso_dates_is_an_error():
    path = write_results(DATES, "date", x_value=["04/03/2021", "2021-06-25", ""])
    with pytest.raises(VltkError, match=r"row 2: 'x_value' .*YYYY-MM-DD"):
        read_column(path)


@pytest.mark.parametrize(("predicted", "expected"), [("2021-05-06", 0), ("2021-06-05", 100)])
def test_value_typed_beside_ambiguous_text_decides_score(predicted, expected):
    path = write_results([{"text": "05/06/2021"}], "date", x_value=["2021-06-05"])
    predictions = [{"id": "1.png", "fields": {"x": predicted}}]
    assert vltk.score("kie", predictions, path)["f1_by_value"] == expected


@pytest.mark.parametrize("text", ["-", "\u2013", "N/A", "$-", "NaN", "########"])
def test_results_with_predicted_marker_score_100_against_themselves(text):
    path = write_results([{"text": "1.00", "value": 1.0}, {"text": text}], "amount")
    assert vltk.score("kie", path, path)["f1"] == 100


@pytest.mark.parametrize("marker", [" $-   ", " -   € ", "CHF -", "--", "NaN", "none", "NULL"])
@pytest.mark.parametrize("value", ["2.00", "12/03/2024"])
def test_null_marker_among_amounts_or_dates_is_absent(value, marker):
    assert read_column(write_column([value, marker])) == [value, None]


@pytest.mark.parametrize("text", ["None", "Null", "AB-"])
def test_null_word_among_texts_is_a_value(text):
    assert read_column(write_column(["Peanuts", text])) == ["Peanuts", text]


def test_overflow_is_an_error_only_in_a_field():
    path = write_column(["########"], name="text")
    with pytest.raises(VltkError, match="row 2: 'text' holds ########"):
        read_column(path)
    assert read_labels(path, "captions") == {"1.png": ["########"]}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("><f>9+0.5</f><v/>", VltkError),
        ("><f>9+0.5</f>", VltkError),
        ("><f>9+0.5</f><v>9.5</v>", "9.5"),
        (' t="str"><f>""</f><v></v>', None),
    ],
)
def test_formula_without_cached_result_is_an_error(cell, expected):
    source = write_workbook({"S": [["file", "shop", "x"], ["1.png", "Acme", 7]]})
    with zipfile.ZipFile(source) as original, zipfile.ZipFile("formula.xlsx", "w") as edited:
        for name in original.namelist():
            edited.writestr(name, original.read(name).replace(b"><v>7</v>", cell.encode()))
    if expected is VltkError:
        with pytest.raises(VltkError, match="row 2: 'x' holds a formula with no saved result"):
            read_column("formula.xlsx")
    else:
        assert read_column("formula.xlsx") == [expected]


def test_float32_is_read_as_its_shortest_decimal():
    amounts = np.array([9.1, 1234.56], np.float32)
    pd.DataFrame({"file": ["1.png", "2.png"], "x": amounts}).to_parquet("t.parquet")
    assert read_column("t.parquet") == ["9.1", "1234.56"]


def test_epoch_milliseconds_are_a_date_or_an_error():
    midnight = int(datetime.datetime(2024, 3, 12, tzinfo=datetime.UTC).timestamp()) * 1000
    row = {"file": "1.png", "issued": midnight, "barcode": 4006381333931}
    Path("t.json").write_text(json.dumps([row]))
    expected = {"issued": "2024-03-12", "barcode": "4006381333931"}
    assert read_labels("t.json", "fields") == {"1.png": expected}
    Path("t.json").write_text(json.dumps([row | {"date": midnight - 3_600_000}]))
    with pytest.raises(VltkError, match="column 'date' holds timestamps"):
        read_labels("t.json", "fields")


@pytest.mark.parametrize("time", ["T10:30", "T10:30:00.000Z", " 10:30:00"])
@pytest.mark.parametrize(("predicted", "expected"), [("12 Mar 2024", 100), ("2024-03-13", 0)])
def test_timestamp_label_matches_its_date_by_value(time, predicted, expected):
    predictions = [{"id": "1.png", "fields": {"x": predicted}}]
    path = write_column([f"2024-03-12{time}"])
    assert vltk.score("kie", predictions, path)["f1_by_value"] == expected


def test_label_studio_datetime_is_a_date():
    assert meanings("2024-03-12T10:30", "date") == {datetime.date(2024, 3, 12)}


@pytest.mark.parametrize("captions", [("a dog's ball", 'a "big" dog, running'), ("a cat",)])
def test_tuple_cell_is_a_list(captions):
    pd.DataFrame({"file": ["1.png"], "caption": [captions]}).to_csv("t.csv")
    assert read_labels("t.csv", "captions") == {"1.png": list(captions)}
    assert from_cell(unguard(to_cell(str(captions)))) == str(captions)


@pytest.mark.parametrize("text", ['("Stop")', "('Tis) a sign ('old')"])
def test_text_in_parentheses_is_not_a_tuple(text):
    assert from_cell(text) == text


def write_embedded(**columns):
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8)).save(buffer, "PNG")
    row = {"image": {"bytes": buffer.getvalue(), "path": None}, **columns}
    datasets.Dataset.from_list([row]).cast_column("image", datasets.Image()).to_parquet("t.parquet")
    return "t.parquet"


@pytest.mark.parametrize(
    "columns",
    [
        {"caption": ["a dog"]},
        {"sentences": {"raw": "a dog", "tokens": ["a", "dog"]}},
        {"sentences": [{"raw": "a dog", "tokens": ["a", "dog"]}]},
        {"sentences_raw": ["a dog"]},
    ],
)
def test_embedded_image_takes_precedence_over_filename(columns):
    (sample,) = open_dataset(write_embedded(filename="missing.png", **columns)).samples
    with Image.open(sample.image) as image:
        assert (image.size, sample.captions) == ((8, 8), ["a dog"])


def test_filename_beside_embedded_image_is_not_a_field():
    path = write_embedded(filename="missing.png", total="9.00")
    assert list(read_labels(path, "fields").values()) == [{"total": "9.00"}]


def test_camel_case_question_id_is_the_sample_id():
    path = write_embedded(questionId=49153, question="Which shop?", answers=["Delta"])
    Path("p.json").write_text(json.dumps([{"questionId": 49153, "answer": "Delta"}]))
    assert vltk.score("vqa", "p.json", path)["anls"] == 100
