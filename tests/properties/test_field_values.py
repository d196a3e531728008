"""Amounts and dates in any spelling."""

import datetime
from decimal import Decimal
from random import Random

from vltk.metrics.values import meanings, says_the_same, typed_value


def test_an_amount_in_any_spelling_is_itself():
    rng = Random(0)
    for _ in range(2000):
        amount = Decimal(rng.randrange(1, 10 ** rng.randint(1, 10))).scaleb(-2)
        mark, group = rng.choice([".,", ",.", ", ", ".'", ",\u202f", (".", ""), (",", "")])
        text = f"{amount:,}".translate({ord("."): mark, ord(","): group})
        text = rng.choice(["{}", "${}", "RM {}", "{} €", "{} EUR", "Rs.{}"]).format(text)
        sign = rng.choice(["{}", "{}", "-{}", "({})", "{}-", "\u2212{}"])
        text, amount = sign.format(text), amount if sign == "{}" else -amount
        assert typed_value(text, "amount") == float(amount), text
        assert says_the_same(text, str(amount))
        assert not says_the_same(text, str(amount + Decimal("0.01")))


def test_a_date_with_its_order_is_itself():
    rng = Random(0)
    for _ in range(2000):
        day = datetime.date(1969, 1, 1) + datetime.timedelta(rng.randrange(36_000))
        order = rng.choice(["dmy", "mdy", "ymd"])
        parts = {"d": [day.day, f"{day:%d}"], "m": [day.month, f"{day:%m}"]}
        parts["y"] = [day.year, f"{day:%y}"]
        text = rng.choice("/.- ").join(str(rng.choice(parts[letter])) for letter in order)
        assert typed_value(text, "date", order) == day.isoformat(), text


def test_any_text_has_readings_or_none():
    rng, parts = Random(0), [*"0129.,-/' ()$٣²½年月日\n", "mar", "de ", "th", "2018", "9" * 12]
    for _ in range(5000):
        first, second = ("".join(rng.choices(parts, k=rng.randint(0, 7))) for _ in range(2))
        assert says_the_same(first, first)
        assert says_the_same(first, second) == says_the_same(second, first)
        for kind in ("date", "amount"):
            assert (typed_value(first, kind) is not None) == (len(meanings(first, kind)) == 1)
