"""Amounts and dates as each locale writes them, checked against babel's formatter."""

import datetime
import itertools
import subprocess
import sys
from decimal import Decimal
from random import Random

import pytest
from babel.dates import format_date
from babel.numbers import format_currency

import vltk
from vltk.metrics.fields import match
from vltk.metrics.values import meanings, says_the_same, typed_value
from vltk.tasks.kie import KeyInformation

LOCALES = """
    en_US en_GB en_IN en_ZA de_DE de_AT de_CH fr_FR fr_CA fr_CH es_ES es_MX es_PE pt_BR pt_PT it_IT
    nl_NL sv_SE da_DK nb_NO fi_FI pl_PL cs_CZ sk_SK hr_HR hu_HU ro_RO bg_BG el_GR ru_RU uk_UA tr_TR
    lt_LT lv_LV et_EE ca_ES id_ID ms_MY vi_VN th_TH hi_IN bn_BD ta_IN ja_JP zh_CN zh_TW ko_KR
    ar_EG ar_SY ar_MA he_IL fa_IR sw_KE
"""


@pytest.mark.parametrize("date_format", ["medium", "long", "full"])
def test_date_parser_reads_cldr_formats(date_format):
    misread = []
    for locale, month in itertools.product(LOCALES.split(), range(1, 13)):
        expected = datetime.date(2024, month, 13 + month)
        text = format_date(expected, date_format, locale)
        if typed_value(text, "date", languages=[locale[:2]]) != expected.isoformat():
            misread.append((locale, text))
        assert not meanings(text, "amount"), text
    assert dict(misread) == {}


@pytest.mark.parametrize("format_type", ["standard", "accounting"])
def test_amount_parser_reads_cldr_formats(format_type):
    misread = []
    numbers = [Decimal("-1234567.25"), Decimal("64.20")]
    currencies = ["USD", "EUR", "CHF", "INR", "BRL", "PLN", "SEK", "EGP", "RUB", "PEN", "CNY"]
    for locale, number, currency in itertools.product(LOCALES.split(), numbers, currencies):
        text = format_currency(
            number, currency, locale=locale, format_type=format_type, numbering_system="default"
        )
        if typed_value(text, "amount") != float(number):
            misread.append((locale, text))
    assert dict(misread) == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\u201364,20 €", -64.2),
        ("$(64.20)", -64.2),
        ("$64.20 CR", -64.2),
        ("64.20 DR", 64.2),
        ("Fr. 85.\u2013", 85),
        ("-Fr. 85.--", -85),
        ("85:-", 85),
        ("1.200,-", 1200),
        ("Rs. 2,41,865/-", 241865),
        ("¥860-", 860),
        ("\uffe51,200-", 1200),
        ("$860-", -860),
        ("Rp 25.000", 25000),
        ("Rs.50", 50),
        ("$.50", 0.5),
        ("१२३.५०", 123.5),
        *((text, None) for text in ["Feb 6", "6 mars", "14th", "2024年", "$1.5M", "3万円", "5%"]),
        *((text, None) for text in ["--5", "(5", "l2.50", "10-20", "$1.234", "1,23,456,789"]),
    ],
)
def test_amount_forms(text, expected):
    assert typed_value(text, "amount") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("令和7年2月18日", "2025-02-18"),
        ("令和元年5月1日", "2019-05-01"),
        ("H31.4.30", "2019-04-30"),
        ("昭和64年1月7日", "1989-01-07"),
        ("民國113年3月12日", "2024-03-12"),
        ("12 มีนาคม พ.ศ. 2567", "2024-03-12"),
        ("12 มี.ค. 67", "2024-03-12"),
        ("25/12/2567", "2024-12-25"),
        ("1er avril 2024", "2024-04-01"),
        ("12 marca 2024 r.", "2024-03-12"),
        ("2024-05-14T00:00:00", "2024-05-14"),
        ("12 lip 2024", None),  # July in Polish, June in Croatian
        ("7年2月18日", None),
    ],
)
def test_date_forms(text, expected):
    assert typed_value(text, "date") == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("$9.00", "9 USD", True),
        ("RM9.00", "MYR 9", True),
        ("$9.00", "€9.00", False),
        ("$9.00 CR", "-9", True),
        ("$9.00 CR", "9.00", False),
        ("Feb 6", "6", False),
    ],
)
def test_value_equality_checks_sign_and_currency(first, second, expected):
    assert says_the_same(first, second) == expected


def test_numeric_values_do_not_import_babel():
    program = """
import sys
from vltk.metrics.values import says_the_same
assert says_the_same("RM9.00", "9") and says_the_same("25/12/2018", "2018-12-25")
assert "babel" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_match_size_equals_brute_force():
    rng = Random(0)
    for _ in range(300):
        expected = rng.choices("abcd", k=rng.randint(0, 5))
        predicted = [rng.sample("abcd", rng.randint(0, 3)) for _ in range(rng.randint(0, 5))]
        hits = match(predicted, expected, lambda options, text: text in options)
        for count in range(len(predicted) + 1):  # each prefix is matched maximally
            maximum = max(
                sum(
                    text in options for options, text in zip(predicted[:count], order, strict=False)
                )
                for order in set(itertools.permutations(expected + [""] * (5 - len(expected))))
            )
            assert sum(hits[:count]) == maximum


def test_f1_by_value_uses_predicted_number():
    predictions = [{"fields": {"total": {"text": "1,234", "value": 1.234}}}]
    for typed, expected in (("1234", 0), ("1.234", 100)):
        scores = vltk.score("kie", predictions, [{"fields": {"total": typed}}])
        assert scores["f1_by_value"] == expected


def test_f1_ignores_unicode_normalization_form():
    predictions, references = ([{"fields": {"shop": text}}] for text in ("Cafe\u0301", "Caf\u00e9"))
    assert vltk.score("kie", predictions, references)["f1"] == 100


def test_csv_cells_accept_empty_list_and_missing_score():
    cells = KeyInformation().cells({"fields": {"a": [], "b": [{"text": "x", "score": None}]}})
    assert (cells["a"], cells["b"], cells["a_confidence"]) == ([], ["x"], None)
