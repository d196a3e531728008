from random import Random

import numpy as np
import pytest

from tests.receipts import lines_as_words
from vltk import Sample
from vltk.data.layout import lay_out
from vltk.models.fields.calibration import fit_logistic
from vltk.models.fields.extraction import ExtractionConfig, extract, propose
from vltk.models.fields.memory import Memory, Pair
from vltk.models.fields.schema import learn_schema
from vltk.models.fields.spans import UnitScores

ROWS = ["ACME MART", "1,HIGH ROAD", "25/12/2018", "TOTAL|9.00"]
FIELDS = {"shop": "ACME MART", "road": "1, HIGH ROAD", "date": "25/12/2018", "total": "9.00"}


def decode(rows, name, likely):
    """Extract with a network that is sure of the units whose text is in `likely`."""
    train = [Sample(words=lines_as_words(ROWS), fields=FIELDS)] * 3
    schema, _ = learn_schema(train, [lay_out(sample.words) for sample in train], "lines")
    layout = lay_out(lines_as_words(rows))
    odds = np.full((4, len(layout.units)), -19, np.float32)
    odds[list(FIELDS).index(name), [unit.text in likely.split() for unit in layout.units]] = 19
    scores = UnitScores(odds, 0 * odds, 0 * odds, odds[0])
    config = ExtractionConfig(name="any")
    return extract(schema, config, layout, propose(schema, config, layout, scores))


@pytest.mark.parametrize(
    ("rows", "name", "likely", "text", "value"),
    [
        (["ACNE MART"], "shop", "ACNE MART", "ACNE MART", None),
        (["7,LOW", "ROAD"], "road", "7 , LOW ROAD", "7, LOW ROAD", None),
        (["AT 13/01/20198:13"], "date", "13/01/20198:13", "13/01/2019", "2019-01-13"),
        (["7, LOW|PAID", "ROAD|CASH"], "road", "7 , LOW ROAD", "7, LOW ROAD", None),
        (["03/04/2019"], "date", "03/04/2019", "03/04/2019", None),
        (["TOTAL:RM1,200"], "total", "1,200", "1,200", 1200.0),
        (["TOTAL -4.50"], "total", "4.50", "-4.50", -4.5),
    ],
)
def test_a_value_comes_from_the_page(rows, name, likely, text, value):
    extraction = decode(rows, name, likely)
    assert (extraction.fields[name].text, extraction.fields[name].value) == (text, value)
    assert [other for other, found in extraction.fields.items() if found] == [name]
    assert set(FIELDS) - {name} <= set(extraction.review)


def test_a_rival_lowers_the_confidence_unless_it_says_the_same():
    same, other = (
        decode(["9.00", x], "total", f"9.00 {x}").fields["total"] for x in ("9.00", "7.00")
    )
    assert other.score < 0.9 < same.score


def test_mending_changes_nothing_but_spaces():
    rng = Random(0)
    texts = ["".join(rng.choices("aAb1ß., ", k=12)).strip() + "a" for _ in range(300)]
    memory = Memory.learn([Pair("x", text, text.replace(",", ", ")) for text in texts[:200]])
    mended = [memory.mend_spacing("x", text) for text in texts]
    assert [text.replace(" ", "") for text in mended] == [text.replace(" ", "") for text in texts]
    assert memory.mend_spacing("x", "a,b") == "a, b"
    assert Memory().mend_spacing("x", "a,b c") == "a,b c"


def test_calibration_finds_the_true_odds():
    rng = np.random.default_rng(0)
    features = np.column_stack([np.ones(20_000), rng.normal(size=(20_000, 5))])
    true = np.array([1.0, 1.5, -0.5, 0.0, 0.3, 0.5])
    right = rng.random(20_000) < 1 / (1 + np.exp(-features @ true))
    assert fit_logistic(features, right) == pytest.approx(true, abs=0.07)
