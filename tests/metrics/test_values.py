import datetime
from random import Random

import pytest

from vltk.metrics.values import meanings, says_the_same, typed_value


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m-%d-%y", "%Y-%m-%d", "%d %b %Y", "%B %d, %Y", "%d.%m.%y", "%Y%m%d"]
)
def test_a_typed_date_is_the_true_one_or_none(form):
    rng, typed = Random(0), 0
    for _ in range(300):
        date = datetime.date(2000, 1, 1) + datetime.timedelta(rng.randrange(12_000))
        assert date in meanings(date.strftime(form), "date")
        value = typed_value(date.strftime(form), "date")
        assert value in (None, date.isoformat())
        typed += value is not None
    assert typed


@pytest.mark.parametrize(
    ("text", "kind", "convention", "value"),
    [
        ("03/04/2018", "date", None, None),
        ("03/04/2018", "date", "dmy", "2018-04-03"),
        ("03/04/2018", "date", "mdy", "2018-03-04"),
        ("25/12/2018", "date", "mdy", "2018-12-25"),
        ("04/04/2018", "date", None, "2018-04-04"),
        ("25/12/18", "date", None, None),
        ("3rd of März 2020", "date", None, "2020-03-03"),
        ("05 MAR 18", "date", None, "2018-03-05"),
        ("31/02/2018", "date", "dmy", None),
        ("RM 1,234.50", "amount", None, 1234.5),
        ("1.234,50 €", "amount", None, 1234.5),
        ("1 234,50", "amount", None, 1234.5),
        ("1,23,456.00", "amount", None, 123456.0),
        ("(9.00)", "amount", None, -9.0),
        ("$-9.00", "amount", None, -9.0),
        ("0,500", "amount", None, 0.5),
        ("1,234", "amount", None, None),
        ("1,234", "amount", ".", 1234.0),
        ("9.00.1", "amount", None, None),
        ("9.00", "text", None, None),
    ],
)
def test_typed_values(text, kind, convention, value):
    assert typed_value(text, kind, convention) == value


@pytest.mark.parametrize(
    ("found", "typed", "same"),
    [
        ("RM9.00", "9", True),
        ("9,50", "9.5", True),
        ("25 Dec 18", "2018-12-25", True),
        ("3/4/18", "03/04/2018", True),
        ("03/04/2018", "04/03/2018", False),
        ("900", "9.00", False),
        ("-9.00", "9.00", False),
        ("A12", "B12", False),
    ],
)
def test_the_same_value_in_another_spelling(found, typed, same):
    assert says_the_same(found, typed) == same
