import pytest

from tests.receipts import lines_as_words
from vltk import Sample, VltkError
from vltk.data.dataset import open_dataset
from vltk.data.layout import lay_out
from vltk.models.fields.aligner import UNKNOWN, make_labels
from vltk.models.fields.schema import learn_schema


def learn(*pages):
    samples = [Sample(words=lines_as_words(rows), fields=fields) for rows, fields in pages]
    layouts = [lay_out(sample.words) for sample in samples]
    return (*learn_schema(samples, layouts, "lines"), layouts)


@pytest.mark.parametrize(
    ("rows", "typed", "found"),
    [
        (["HELLO", "B00K TAK SDN BND (77-W)"], "Book Tak Sdn Bhd", "B00K TAK SDN BND"),
        (["27,JALAN DEDAP,", "JOHOR.", "TEL"], "27, JALAN DEDAP, JOHOR.", "27,JALAN DEDAP, JOHOR."),
        (["12 HIGH ROAD|INVOICE 7", "LEEDS|PAID"], "12 High Road Leeds", "12 HIGH ROAD LEEDS"),
        (
            ["12 HIGH ROAD", "(REG 55512-X)", "LEEDS LS1"],
            "12 HIGH ROAD LEEDS LS1",
            "12 HIGH ROAD LEEDS LS1",
        ),
        (["DATE:25 DEC 18 10:30"], "2018-12-25", "25 DEC 18"),
        (["04/03/2018", "3/4/18"], "03/04/2018", "3/4/18"),
        (["DATE 25/12/20188:13"], "25/12/2018", "25/12/20188:13"),
        (["19.00", "TOTAL:RM9.00"], "9", "9.00"),
        (["SUMME|1.234,50"], "1234.5", "1.234,50"),
        (["TOTAL|1O.5O"], "10.50", "1O.5O"),
    ],
)
def test_a_value_is_found(rows, typed, found):
    _, ((placement,),), (layout,) = learn((rows, {"x": typed}))
    assert [layout.text(span) for span in placement.spans] == [found]


def test_other_pages_tell_which_of_equal_amounts_is_meant():
    pages = [
        ([f"CASH|{cash}", f"TOTAL|{total}"], {"total": total})
        for cash, total in [("9.00", "9.00"), ("10.00", "7.50"), ("20.00", "12.00")]
    ]
    _, placed, layouts = learn(*pages)
    assert make_labels(placed[0], len(layouts[0].units), ["total"])[:, 0].tolist() == [
        0,
        UNKNOWN,
        0,
        1,
    ]


def test_a_value_that_is_not_found_is_masked_and_an_absent_one_is_taught(capsys):
    pages = [
        (["TOTAL|9.80"], {"total": typed, "mood": "cheerful"}) for typed in ("9.00", None, "9.80")
    ]
    schema, placed, _ = learn(*pages)
    labels = [make_labels(each, 2, ["total"])[:, 0].tolist() for each in placed]
    assert labels == [[UNKNOWN, UNKNOWN], [0, 0], [0, 1]]
    said = capsys.readouterr().err
    assert "'mood' never aligns" in said
    assert "1 of 2 (50.0%)" in said
    assert list(schema.fields) == ["total"]
    with pytest.raises(VltkError, match="No typed value was found"):
        learn(pages[0])


def test_each_of_a_list_gets_its_own_place():
    _, (placed,), _ = learn((["TEA", "PEN", "TEA"], {"item": ["TEA", "TEA"]}))
    assert make_labels(placed, 3, ["item"]).tolist() == [[1, 1], [0, UNKNOWN], [1, 1]]


def test_real_receipts_are_covered(shared_data):
    _, samples = open_dataset(shared_data / "sroie").select("train")
    schema, _ = learn_schema(samples, [lay_out(sample.words) for sample in samples], "lines")
    fields = schema.fields.values()
    assert [field.kind for field in fields] == ["text", "date", "text", "amount"]
    assert sum(field.close for field in fields) >= 0.98 * sum(field.values for field in fields)
