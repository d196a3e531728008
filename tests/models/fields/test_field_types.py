import pytest

from vltk.models.fields.field_types import infer_field_type


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        ("date", "date due_date InvoiceDate date_of_birth date_shipped issued_on payment_date"),
        ("amount", "total grand_total amount_due total_incl_tax sales_tax taxes total_eur tip"),
        (
            "text",
            "company address tax_id vat_number invoice_no shipping_address update credit_card",
        ),
        ("text", "date_format payment_days 7"),
    ],
)
def test_field_type_follows_head_noun(expected, names):
    assert {name: infer_field_type(name) for name in names.split()} == dict.fromkeys(
        names.split(), expected
    )
