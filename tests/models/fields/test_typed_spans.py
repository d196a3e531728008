"""Signs and complete dates in the aligner, in span decoding and in constrained generation."""

import numpy as np
import pytest

from tests.receipts import lines_as_words
from vltk import Sample, Word
from vltk.data.layout import lay_out, lay_out_loosely
from vltk.models.fields.aligner import align
from vltk.models.fields.amount_spans import include_sign
from vltk.models.fields.extraction import ExtractionConfig, extract, propose
from vltk.models.fields.schema import learn_schema
from vltk.models.fields.search import Search
from vltk.models.fields.spans import UnitScores
from vltk.models.prestu.copying import Copied
from vltk.models.prestu.fields import Fields
from vltk.models.prestu.search import Hypothesis
from vltk.models.prestu.typed_copying import find_typed_spans

CONFIG = ExtractionConfig(name="any", review_below=0)
NEGATIVE_ROWS = [
    *(f"Total {dash}64.20" for dash in "-\u2010\u2013\u2014\u2212\uff0d\u25b2"),
    *(
        f"Total{separator}{amount}"
        for separator in (" ", "|", ": ")
        for amount in [
            *("-$64.20", "$-64.20", "-$ 64.20", "$ - 64.20", "-RM64.20", "RM -64.20", "RM-64.20"),
            *("-US$64.20", "-Fr. 64.20", "Rs.-64.20", "-64.20 €", "\u2212 64.20", "-RH64.20"),
            *("64.20-", "$64.20-", "64.20 -", "64.20- EUR", "64.20€-", "64.20 € -", "64.20-X"),
            *("(64.20)", "($64.20)", "$(64.20)", "( 64.20 )", "(64.20 €)", "(USD 64.20)"),
            *("$64.20 CR", "64.20CR", "64.20 Cr.", "64.20 (CR)", "CR 64.20", "64.20 USD CR"),
        ]
    ),
    *("Total|- 64.20", "Total: - 64.20", "Total:-64.20", "Total ----- -64.20", "Total....-64.20"),
    *("Total 64.20|CR", "Total -$|64.20", "2 RM-64.20", "10.00 -64.20", "64.20- 10.00"),
]
POSITIVE_ROWS = [
    *("Total 64.20", "Total------64.20", "Total - - - 64.20", "Total 64.20------", "- 64.20 -"),
    *("Total:- 64.20", "Total- 64.20", "Total -|64.20", "Total 64.20|-", "Total 64.20 - paid"),
    *("10.00 - 64.20", "64.20 - 70.00", "$10.00-$64.20", "$64.20-$70.00", "10.00\u201364.20"),
    *("10.00- 64.20", "64.20 -10.00", "10.00 CR 64.20", "10.00 € - 64.20 €", "Total 64.20 DR"),
    *("(incl. tax 64.20)", "Total (RM) 64.20", "- Tea 64.20", "Total 64.20 CREDIT CARD"),
    *("Total:-Rs. 64.20", "Total Rs. 64.20/-", "Total CRC 64.20", "CHIPS SOUR/CR 64.20"),
    *("LATTE -S|64.20", "FILE-TS|64.20"),
]


def learn_field(pages, name="total"):
    samples = [Sample(words=lines_as_words(rows), fields={name: typed}) for rows, typed in pages]
    return learn_schema(samples, [lay_out(sample.words) for sample in samples], "lines")[0]


def decode_span(rows, predicted_text, name="total", schema=None):
    """Extract with a network that selects the last occurrence of `predicted_text`."""
    typed = "25/12/2018" if name == "date" else "9.00"
    schema = schema or learn_field([([f"Item {typed}"], typed)], name)
    layout = lay_out(lines_as_words(rows))
    odds = np.full((1, len(layout.units)), -60, np.float32)
    odds[0, Search(layout).exact(predicted_text)[-1]] = 60
    scores = UnitScores(odds, 0 * odds, 0 * odds, odds[0])
    return extract(schema, CONFIG, layout, propose(schema, CONFIG, layout, scores))


def decode_copy(rows, predicted_text, name="total"):
    """Extract with an untrained PreSTU that copies the first occurrence of `predicted_text`."""
    layout = lay_out(lines_as_words(rows))
    hypothesis = Hypothesis(state=Copied(values=(Search(layout).exact(predicted_text)[0],)))
    schema, proposals = Fields().propose(layout, {name: hypothesis}, spelling=None)
    return extract(schema, CONFIG, layout, proposals)


def align_value(rows, typed, field_type="amount"):
    sample = Sample(words=lines_as_words(rows), fields={"x": typed})
    layout = lay_out(sample.words)
    ((placement,),) = align([sample], [layout], {"x": field_type})
    return [layout.text(span) for span in placement.spans]


@pytest.mark.parametrize("decode", [decode_span, decode_copy])
def test_decoding_keeps_sign(decode):
    for rows, expected in ((NEGATIVE_ROWS, -64.2), (POSITIVE_ROWS, 64.2)):
        values = {row: decode([row], "64.20").fields["total"].value for row in rows}
        assert {row: value for row, value in values.items() if value != expected} == {}


def test_aligner_requires_equal_sign():
    assert [row for row in NEGATIVE_ROWS if not align_value([row], "-64.2")] == []
    assert [row for row in NEGATIVE_ROWS if align_value([row], "64.20")] == []
    assert [row for row in POSITIVE_ROWS if not align_value([row], "64.2")] == []
    assert [row for row in POSITIVE_ROWS if align_value([row], "(64.2)")] == []
    assert align_value(["Tea 64.20", "Total -$64.20"], "-64.2") == ["-$64.20"]


@pytest.mark.parametrize("decode", [decode_span, decode_copy])
@pytest.mark.parametrize(
    ("row", "predicted_text", "expected"),
    [
        ("Total Fr. 85.\u2013", "85", 85),
        ("Total Rs. 2,41,865/-", "2,41,865", 241865),
        ("合計 ¥860-", "860", 860),
        ("合計 ¥860-", "860-", 860),
        ("合計 ¥1,200-", "1,200", 1200),
        ("合計 -¥860", "860", -860),
        ("合計 ▲1,200円", "1,200", -1200),
        ("Total CHF 1\u2019234.50", "234.50", 1234.5),
        ("Total \u20131 234,50 €", "234,50", -1234.5),
        ("Total 12 500 €", "12", 12500),
        ("Total ١٬٢٣٤٫٥٠", "٢٣٤", 1234.5),  # noqa: RUF001
        ("Total $.50", "50", 0.5),
        ("Total----64.20", "-64.20", 64.2),
        ("Total $1.5M", "1.5", None),
        ("Date Feb 6, 2023", "6", None),
        ("Date Feb 6, 2023", "Feb 6", None),
    ],
)
def test_decoding_reads_complete_amount(decode, row, predicted_text, expected):
    assert decode([row], predicted_text).fields["total"].value == expected


def test_ambiguous_dash_gives_no_value_and_needs_review():
    extraction = decode_span(["Tea 3.00", "Total - 64.20"], "64.20")
    assert (extraction.fields["total"].value, extraction.review) == (None, ["total"])


def test_ambiguous_dash_follows_other_rows():
    assert (
        decode_span(["Date - 2024-05-14", "Total - 64.20"], "64.20").fields["total"].value == 64.2
    )


@pytest.mark.parametrize(("typed", "expected"), [("9.00", 64.2), ("-9.00", -64.2)])
def test_ambiguous_dash_follows_training_values(typed, expected):
    schema = learn_field([(["Total - 9.00"], typed)])
    assert decode_span(["Total - 64.20"], "64.20", schema=schema).fields["total"].value == expected


def test_field_typed_without_signs_stays_unsigned():
    schema = learn_field([([f"Discount -{n}.50"], f"{n}.50") for n in range(3)], "discount")
    assert schema.fields["discount"].placed == 3
    found = decode_span(["Discount -7.25"], "7.25", "discount", schema).fields["discount"]
    assert (found.text, found.value) == ("7.25", 7.25)


def test_copy_candidates_have_field_type():
    layout = lay_out(lines_as_words(["Date 6 Feb 2023", "Total -64,20 €"]))
    for field_type, expected in (("date", "6 Feb 2023"), ("amount", "-64,20 €")):
        assert [layout.text(span) for span in find_typed_spans(layout, field_type)] == [expected]
    assert decode_copy(["Total -64,20 €"], "€").fields["total"].value == -64.2


def test_copied_amount_takes_sign_of_labelled_row():
    assert decode_copy(["Tea 64.20", "Total -64.20"], "64.20").fields["total"].value == -64.2
    assert decode_copy(["Card -64.20", "Total 64.20"], "64.20").fields["total"].value == 64.2
    extraction = decode_copy(["Tea 64.20", "Due -64.20"], "64.20")
    assert (extraction.fields["total"].value, extraction.review) == (None, ["total"])


@pytest.mark.parametrize(
    ("text", "answer", "expected"),
    [("Total -$64.20", "64.20", "-$64.20"), ("Route (66)", "66", "66"), ("- EXIT", "EXIT", "EXIT")],
)
def test_answer_keeps_sign_of_money(text, answer, expected):
    layout = lay_out_loosely([Word(text=word) for word in text.split()])
    assert layout.text(include_sign(layout, Search(layout).exact(answer)[0])) == expected


@pytest.mark.parametrize("decode", [decode_span, decode_copy])
@pytest.mark.parametrize(
    ("row", "predicted_text", "expected"),
    [
        ("Date Feb 6, 2023", "Feb 6", "2023-02-06"),
        ("Date 6 February 2023 10:30", "2023", "2023-02-06"),
        ("Date 2024-05-14 10:30", "2024-05-14 10:30", "2024-05-14"),
        ("日付 令和7年2月18日", "2月18", "2025-02-18"),
        ("日付 平成31年4月30日", "31年4月30", "2019-04-30"),
        ("Date R7.2.18", "7.2.18", "2025-02-18"),
        ("Date 1er avril 2024", "avril", "2024-04-01"),
        ("Date Feb 6", "Feb 6", None),
    ],
)
def test_decoding_reads_complete_date(decode, row, predicted_text, expected):
    assert decode([row], predicted_text, "date").fields["date"].value == expected


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("令和7年2月18日", "2025-02-18"),
        ("1er avril 2024", "2024-04-01"),
        ("12 marca 2024", "2024-03-12"),
        ("12 มี.ค. พ.ศ. 2567", "2024-03-12"),
        ("12 de marzo de 2024", "12/03/2024"),
    ],
)
def test_aligner_finds_date_in_any_language(text, typed):
    assert align_value([f"Date: {text}"], typed, "date") == [text]


@pytest.mark.parametrize(
    ("text", "expected"), [("5 stycznia 2024", "2024-11-12"), ("5. siječnja 2024", "2024-10-12")]
)
def test_ambiguous_month_follows_training_language(text, expected):
    schema = learn_field([([text], "2024-01-05")], "date")
    extraction = decode_span(["12 listopada 2024"], "12 listopada 2024", "date", schema)
    assert extraction.fields["date"].value == expected
