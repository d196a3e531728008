"""The type of a field that has no training values, inferred from its English name."""

import re
from typing import Literal

FieldType = Literal["text", "date", "amount"]

_DATE_WORDS = "date dated day birthday birthdate dob deadline expiry expiration expires issued"
_AMOUNT_WORDS = """
    amount total subtotal sum price cost charge fee fare tax vat gst hst pst duty tip gratuity
    discount rebate refund balance cash change deposit credit debit rounding surcharge shipping
    freight postage net gross rent salary wage premium interest value quantity qty count
"""
_TYPE_BY_WORD: dict[str, FieldType] = {
    **dict.fromkeys(_DATE_WORDS.split(), "date"),
    **dict.fromkeys(_AMOUNT_WORDS.split(), "amount"),
}
# These introduce or are a qualifier of the head noun: "date of issue", "amount due".
_QUALIFIERS = re.compile(
    r" (of|in|for|to|on|at|per|with|without|before|after|incl\w*|excl\w*|inc|ex"
    r"|due|paid|payable|owed|owing|received|tendered|outstanding)\b.*"
)
_IDENTIFIER_WORDS = {"id", "no", "number", "code", "name", "type", "format", "label", "currency"}


def infer_field_type(name: str) -> FieldType:
    """Return the type of the head noun of `name`: `due_date` is a date and `tax_id` is text."""
    separated_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    phrase = " ".join(re.findall(r"[^\W\d_]+", separated_name.casefold()))
    words = _QUALIFIERS.sub("", phrase).split()
    if not words or words[-1] in _IDENTIFIER_WORDS:
        return "text"
    head = words[-1]
    for form in (head, head.removesuffix("s"), head.removesuffix("es")):
        if form in _TYPE_BY_WORD and head != "days":
            return _TYPE_BY_WORD[form]
    if words[0] in ("date", "total", "amount"):  # "date_shipped", "total_eur"
        return _TYPE_BY_WORD[words[0]]
    return "text"
