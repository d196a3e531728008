"""Superscript digits are an amount's cents or a footnote marker, and never part of its integer."""

import pytest

from tests.models.fields.test_typed_spans import decode_copy, decode_span
from vltk.metrics.values import typed_value


@pytest.mark.parametrize(
    ("text", "predicted_text", "expected"),
    [
        ("$20²⁴", "20", 20.24),
        ("$20²⁴", "20²⁴", 20.24),
        ("$20 ²⁴", "20", 20.24),
        ("$20.²⁴", "20", 20.24),
        ("20²⁴EUR", "20", 20.24),
        ("$1,234⁵⁶", "1,234", 1234.56),
        ("1.234⁵⁶ €", "1.234", 1234.56),
        ("20²⁴-", "20", -20.24),
        ("$20¹", "20", 20),
        ("$20¹", "20¹", 20),
        ("20.24¹", "20.24", 20.24),
        ("20.24¹²", "20.24", 20.24),
        ("(20.24¹)", "20.24", -20.24),
        ("(20.24)¹", "20.24", -20.24),
        ("20.24¹ CR", "20.24", -20.24),
        ("¹20.24", "20.24", 20.24),
    ],
)
def test_superscript_is_cents_or_footnote(text, predicted_text, expected):
    assert typed_value(text, "amount") == expected
    for decode in (decode_span, decode_copy):
        assert decode([f"Total {text}"], predicted_text).fields["total"].value == expected


def test_predicted_cents_alone_have_no_value():
    assert decode_span(["Total $20²⁴"], "²⁴").fields["total"].value is None
